"""Times the reading of a large CSV file, up to the typed columns of an audit, against pandas."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from trustmo.io.columns import Columns
from trustmo.io.tables import DataFile

LABELS = ["outcome", "decision"]


def tables(n_rows):
    rng = np.random.default_rng(0)

    def words(*choices):
        return pa.array(choices).take(rng.integers(len(choices), size=n_rows))

    yield (
        "words and scores",
        {
            "sex": words("Female", "Male"),
            "race": words("White", "Black", "Asian", "Native American", "Other"),
            "age": rng.integers(18, 90, n_rows),
            "outcome": words("yes", "no"),
            "decision": words("yes", "no"),
            "score": rng.random(n_rows),
        },
    )
    codes = {name: rng.integers(0, 2, n_rows) for name in ("sex", "race", *LABELS)}
    yield "numbers only", codes | {"score": rng.random(n_rows).round(4)}


def with_trustmo(path, names):
    read = Columns(DataFile(path).read(names))
    groups = [read.groups(name) for name in names if name not in (*LABELS, "score")]
    return [*groups, *read.labels(LABELS, (), ()), read.numbers("score")]


def with_pandas(path, names):
    return pd.read_csv(path)


def with_pandas_in_one_thread(path, names):
    """From version 3.1, pandas reads a path in several threads, but an open file in one."""
    with path.open("rb") as file:
        return pd.read_csv(file)


def seconds(reader, path, names):
    """On the clock, and of the processor in all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    reader(path, names)
    return time.perf_counter() - wall, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=7, help="The quickest run counts.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decisions.csv")
        for title, columns in tables(options.rows):
            unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), path, unquoted)
            readers = (with_trustmo, with_pandas, with_pandas_in_one_thread)
            runs = [
                [seconds(reader, path, list(columns)) for reader in readers]
                for _ in range(options.repeats)
            ]
            print(f"{options.rows:,} rows, {title}, {path.stat().st_size / 1e6:.0f} MB")
            for clock, own, peer, single in zip(
                ("wall", "CPU"), *np.min(runs, axis=0), strict=True
            ):
                print(
                    f"  {clock}: trustmo {own:.2f} s; pandas {peer:.2f} s, ratio {own / peer:.2f}; "
                    f"pandas in one thread {single:.2f} s, ratio {own / single:.2f}"
                )


if __name__ == "__main__":
    main()
