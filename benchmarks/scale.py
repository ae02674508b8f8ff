"""Chunked audits, two workers beside one, and growth at ten times the usual size.

python benchmarks/scale.py [--only chunks workers growth]
"""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, load, network, timed
from pyarrow import Table, parquet
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import trustmo as tm


def alone(function, *args):
    """Runs it in a new process, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_megabytes():
    """On Linux. getrusage would count the peak of the parent too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def write_files(folder):
    rng = np.random.default_rng(0)
    levels = {
        "sex": ["female", "male"],
        "race": list("abcde"),
        "y": ["no", "yes"],
        "d": ["no", "yes"],
    }
    part = Table.from_pydict({name: rng.choice(own, 1_000_000) for name, own in levels.items()})
    for millions in (10, 100):
        with parquet.ParquetWriter(folder / f"{millions}.parquet", part.schema) as writer:
            for _ in range(millions):
                writer.write_table(part)
    text = part.to_pandas().to_csv(index=False, header=False)
    (folder / "10.csv").write_text("sex,race,y,d\n" + text * 10)


def chunked(path):
    options = {"sensitive_features": ["sex", "race"], "favorable_label": "yes"}
    result, seconds = timed(tm.audit_chunks, path, "y", "d", **options)
    return f"{path.suffix}, {result.fairness.n_rows:,} rows: {seconds:.1f} s, {peak_megabytes():.0f} MB"


def chunks():
    with tempfile.TemporaryDirectory() as folder:
        alone(write_files, Path(folder))
        for path in sorted(Path(folder).iterdir()):
            print(alone(chunked, path))


def workers():
    X, y = load("adult")
    model = network(len(X)).fit(X, y)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        path = tm.MOFAE(model, X).fit().save(Path(folder, "recipes.json"))
        one, two = (tm.MOFAE.load(path, model, X, n_jobs=n_jobs) for n_jobs in (1, 2))
        alone_s, cold, warm = (timed(mofae.explain, X.head(12_000))[1] for mofae in (one, two, two))
    print(
        f"12,000 rows explained: {alone_s:.1f} s by one worker. Two are {alone_s / cold:.2f} times "
        f"as fast with their start, and {alone_s / warm:.2f} once started."
    )


def grown(job, n_rows, n_features, n_groups):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")
    y, groups = (
        X["x0"] + rng.normal(size=n_rows) > 0,
        rng.integers(n_groups, size=n_rows).astype(str),
    )
    model = LogisticRegression().fit(X.head(2_000), y.head(2_000))
    mofae = tm.MOFAE(model, X.head(300)).fit(X.head(5)) if job == "explain" else None

    def run(rows):
        if mofae:
            return mofae.explain(X[rows])
        return tm.audit(model, X[rows], y[rows], sensitive_features=groups[rows], explainers=[])

    with threadpool_limits(1):
        run(slice(50))
        return timed(run, slice(None))[1], peak_megabytes()


def growth():
    for job, usual in (("audit", (50_000, 14, 6)), ("explain", (300, 14, 1))):
        seconds, memory = alone(grown, job, *usual)
        print(f"{job}, rows × features × groups of {usual}: {seconds:.2f} s, {memory:.0f} MB")
        for k, name in enumerate(["rows", "features", "groups"][: 2 + (job == "audit")]):
            more = alone(
                grown, job, *(size * (10 if j == k else 1) for j, size in enumerate(usual))
            )
            print(f"  ten times the {name}: time × {more[0] / seconds:.1f}, {more[1]:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (chunks, workers, growth)}
    for part in arguments(__doc__, list(parts)).only:
        parts[part]()
