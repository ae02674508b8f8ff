"""Is the recommended explainer the same under another seed?

Each run is `compare_explainers(model, X_test, random_state=seed)`, with every other default. The
seed draws the explained rows and the background, and seeds every sampler and search.
"""

import time
from collections import Counter

from common import arguments, boosted_trees, encoder, load, network, split
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import trustmo as tm

SEEDS = range(10)
MODELS = {
    "booster": boosted_trees,
    "linear": lambda n_rows: make_pipeline(encoder(), LogisticRegression(max_iter=500)),
    "network": network,
}
CASES = [f"{data}-{model}" for data in ("adult", "german", "bank") for model in MODELS]


def advice(model, X, seed):
    found = tm.compare_explainers(model, X, random_state=seed).recommendation
    if found.method is not None:
        return f"{found.method} by {found.measure}"
    return f"tie of {', '.join(found.tied)}" if found.tied else "none"


def main():
    given = arguments(__doc__, CASES)
    for case in given.only:
        name, kind = case.split("-")
        if (data := load(name, given.data)) is None:
            continue
        train, test, y_train, _ = split(*data)
        model = MODELS[kind](len(train)).fit(train, y_train)
        start = time.process_time()
        counts = Counter(advice(model, test, seed) for seed in SEEDS)
        seconds = (time.process_time() - start) / len(SEEDS)
        print(f"{case}: {dict(counts.most_common())}; {seconds:.1f} CPU s a run", flush=True)


if __name__ == "__main__":
    main()
