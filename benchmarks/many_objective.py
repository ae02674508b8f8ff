"""IGD and time of each algorithm beside pymoo's NSGA-III, at 90,000 evaluations.

python benchmarks/many_objective.py [RUNS]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from common import timed
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from trustmo.optimize.algorithms.registry import ALGORITHMS

NAMES = ["nsga3", "two_arch2", "theta_dea", "two_arch", "moead_du", "sra", "ibea", "spmode"]
# Wang, Jiao and Yao (2015), for 3, 5 and 10 objectives. Their DTLZ1 is twice the usual one.
PUBLISHED = {
    "two_arch2": [0.0644 / 2, 0.1527 / 2, 0.2879 / 2, 0.0556, 0.2063, 0.4805],
    "two_arch": [0.0541 / 2, 0.2095 / 2, 0.7517 / 2, 0.0636, 0.2321, 0.4936],
    "nsga3": [0.0409 / 2, 0.1554 / 2, 0.3931 / 2, 0.0541, 0.2340, 0.5551],
}


def even_points(problem, n_objectives, count=200_000):
    rng = np.random.default_rng(0)
    if problem == "dtlz1":
        return rng.dirichlet(np.ones(n_objectives), count) / 2
    normal = np.abs(rng.normal(size=(count, n_objectives)))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def measured(name, n_objectives, runs):
    n_genes = n_objectives + {"dtlz1": 4, "dtlz2": 9}[name]
    problem, front = (
        get_problem(name, n_var=n_genes, n_obj=n_objectives),
        even_points(name, n_objectives),
    )
    for algorithm, seed in product(NAMES, range(runs)):
        # The archive of sp-MODE is raised to the others' size, on which IGD depends.
        options = {"archive_size": 100} if algorithm == "spmode" else {}
        made = ALGORITHMS[algorithm](n_objectives, 100, **options)
        result, seconds = timed(minimize, problem, made, ("n_eval", 90_000), seed=seed)
        igd = KDTree(result.F).query(front)[0].mean()
        yield {"problem": name, "m": n_objectives, "algorithm": algorithm, "igd": igd, "s": seconds}


if __name__ == "__main__":
    runs, cases = int(sys.argv[1]) if sys.argv[1:] else 1, product(["dtlz1", "dtlz2"], [3, 5, 10])
    with threadpool_limits(1):
        rows = pd.DataFrame([row for case in cases for row in measured(*case, runs)])
    table = rows.pivot_table(["igd", "s"], ["problem", "m"], "algorithm")
    published = pd.DataFrame(PUBLISHED, table.index).add_suffix(" published")
    print(f"Mean IGD of {runs} runs\n{table['igd'][NAMES].join(published).round(4).T.to_string()}")
    ratios = table["s"][NAMES].div(table["s"]["nsga3"], axis=0).assign(nsga3_s=table["s"]["nsga3"])
    print(f"\nTime over that of NSGA-III\n{ratios.round(2).T.to_string()}")
