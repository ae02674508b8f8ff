"""MOFAE's fronts against the six baselines, for the demo's network on 20 Adult test rows.

python benchmarks/adult_fronts.py [SEED ...]
"""

import sys

import trustmo as tm
from trustmo.cli.demo import demo_model


def main(seeds):
    model = demo_model().fit(*tm.datasets.load_adult(return_X_y=True, split="train"))
    X, _ = tm.datasets.load_adult(return_X_y=True, split="test")
    for seed in seeds:
        result = tm.compare_explainers(
            model, X, n_rows=20, random_state=seed, n_jobs=-1
        ).explanations
        table = result.scores[["faithfulness", "sensitivity", "effective_features"]]
        table = table.join(result.dominance[["dominates", "dominated"]]).join(result.diversity)
        print(f"\nSeed {seed}\n{table.round(4).to_string()}\n{result.front_extremes.round(4)}")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2])
