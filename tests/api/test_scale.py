import signal
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVR
from skops import io as skops

import trustmo as tm
from trustmo.cli import main
from trustmo.io import delimited, typed

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": rng.choice(np.array(["yes", "no", None]), 900),
        "d": rng.choice(["yes", "no"], 900),
        "sex": rng.choice(np.array(["f", "m", None]), 900),
        "age": rng.integers(18, 80, 900),
        "pay": rng.exponential(30, 900).round(2),
        "w": rng.integers(1, 9, 900) / 4,
    }
)
OPTIONS = {"favorable_label": "yes", "bands": {"pay": [20, 50]}, "intersections": [("sex", "age")]}
NAMES = {"sensitive_features": ["sex", "age"], "legitimate_features": ["pay"], "sample_weight": "w"}
WHOLE = tm.audit_predictions(
    TABLE.y, TABLE.d, **{key: TABLE[own] for key, own in NAMES.items()}, **OPTIONS
)
NUMBERS = pd.DataFrame(rng.normal(size=(700, 3)), columns=list("abc"))


def assert_same(result):
    for table in ("by_group", "disparities", "summary", "counts", "conditional", "recalls"):
        pd.testing.assert_frame_equal(
            getattr(result.fairness, table), getattr(WHOLE.fairness, table)
        )
    assert result.provenance.n_rows == result.fairness.n_rows == 900
    assert [f for f in result.findings if f.code != "file.reading"] == list(WHOLE.findings)


@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 900), max_size=5))
def test_any_chunks_give_the_audit_of_the_whole(cuts):
    chunks = (TABLE.iloc[rows] for rows in np.split(np.arange(900), sorted(cuts)))
    assert_same(tm.audit_chunks(chunks, "y", "d", **NAMES, **OPTIONS))


def test_files_as_people_save_them_are_read_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 2_000)
    monkeypatch.setattr(typed, "_PARQUET_ROWS_AT_ONCE", 200)
    messy = TABLE.assign(d=TABLE.d.where(TABLE.index % 9 > 0, TABLE.d.str.upper())).rename(
        columns=str.upper
    )
    (tmp_path / "t.csv").write_text(
        "Decisions\n\n" + messy.to_csv(sep=";", decimal=",", index=False)
    )
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_parquet(tmp_path / "parts", partition_cols=["d"])
    for name in ("t.csv", "t.parquet", "parts"):
        assert_same(tm.audit_chunks(tmp_path / name, "y", "d", **NAMES, **OPTIONS))
    monkeypatch.chdir(tmp_path)
    command = "audit t.csv --target y --prediction d --sensitive sex --favorable YES"
    plain, chunked = (
        CliRunner().invoke(main, command + flag).stdout for flag in ("", " --chunked")
    )
    assert plain == chunked and "900 rows" in plain


def test_what_counts_cannot_give_is_refused():
    with pytest.raises(tm.InputError, match="say where to cut it"):
        tm.audit_chunks([TABLE], "y", "d", sensitive_features="pay", favorable_label="yes")
    with pytest.raises(tm.InputError, match="look like probabilities"):
        tm.audit_chunks([TABLE], None, "w", sensitive_features="sex")
    with pytest.raises(tm.InputError, match="dtype=str"):
        tm.audit_chunks(
            [pd.DataFrame({"g": g, "d": [0, 1]}) for g in ([1, 2], ["1", "x"])],
            None,
            "d",
            sensitive_features="g",
        )
    with pytest.raises(tm.InputError, match="is empty"):
        tm.audit_chunks([], "y", "d", sensitive_features="sex")


def make_fragile(folder):
    """A model that logs each arrival in a process, and kills the first worker to find its cue."""

    class Fragile:
        def __init__(self):
            self.folder = str(folder)

        def __setstate__(self, state):
            import os

            vars(self).update(state, travelled=True)
            with Path(self.folder, "arrivals").open("a") as log:
                log.write(f"{os.getpid()}\n")

        def predict(self, X):
            import os

            if hasattr(self, "travelled") and Path(self.folder, "cue").exists():
                try:
                    Path(self.folder, "cue").rename(Path(self.folder, "killed"))
                    os._exit(1)
                except FileNotFoundError:
                    pass
            return X.a * X.b + X.c

    return Fragile()


def test_a_cluster_gives_the_same_results_even_when_a_worker_is_killed(tmp_path):
    def compared():
        noisy = {
            "noisy": lambda predict, rows, _: rows * predict(rows)[:, None] + np.random.rand(3)
        }
        options = {"explainers": noisy, "n_rows": 6, "diversity_rows": 2}
        return tm.compare_explainers(make_fragile(tmp_path), NUMBERS, **options).scores

    local = compared()
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        with joblib.parallel_config(backend="dask"):
            pd.testing.assert_frame_equal(compared(), local, check_exact=True)
            arrivals = (tmp_path / "arrivals").read_text().split()
            assert 0 < len(arrivals) == len(set(arrivals))
            (tmp_path / "cue").touch()
            pd.testing.assert_frame_equal(compared(), local, check_exact=True)
            assert (tmp_path / "killed").exists() and not Client.current().list_datasets()
        assert_same(
            tm.audit_chunks(dd.from_pandas(TABLE, npartitions=11), "y", "d", **NAMES, **OPTIONS)
        )
        # With no closed form, each row is a step of its own.
        skops.dump(SVR().fit(NUMBERS, NUMBERS.a), tmp_path / "m.skops")
        NUMBERS.head(40).assign(g=["x", "y"] * 20).to_csv(tmp_path / "d.csv", index=False)
        # With the one worker that is left, joblib would run the steps here.
        cluster.wait_for_workers(2)
        before = cluster.scheduler.n_tasks
        command = (
            f"audit {tmp_path}/d.csv --model {tmp_path}/m.skops --sensitive g --explainer random"
        )
        done = CliRunner().invoke(
            main, f"{command} --out {tmp_path}/o.html --scheduler {cluster.scheduler_address}"
        )
        assert done.exit_code == 0 and cluster.scheduler.n_tasks >= before + 20, done.output


def audited(explainers, **options):
    groups = NUMBERS.a > 0
    return tm.audit(
        lambda X: X.a + X.b,
        NUMBERS,
        sensitive_features=groups,
        explainers=explainers,
        n_rows=4,
        **options,
    )


@pytest.mark.parametrize("good_calls", [0, 2, 6])
def test_a_failing_explainer_is_a_finding_and_the_rest_is_kept(good_calls):
    calls = iter(range(good_calls))

    def brittle(predict, rows, background):
        return rows + 1 / (next(calls, None) is not None)

    result = audited(["shap", brittle], diversity_rows=1)
    (finding,) = (found for found in result.findings if found.code == "explanations.failed")
    assert "brittle" in finding.title and "ZeroDivisionError" in finding.detail
    assert result.explanations.scores.loc["shap", "faithfulness"] == pytest.approx(1)
    assert (
        list(result.explanations.diversity.index) == ["shap"] and finding.title in result.to_html()
    )


def test_a_model_that_fails_on_mixed_rows_keeps_its_fairness_audit():
    def picky(X):
        return X.a.where((X.a + X.b).isin(NUMBERS.a + NUMBERS.b))

    result = tm.audit(
        picky, NUMBERS, sensitive_features=NUMBERS.a.gt(0).rename("g"), explainers="shap", n_rows=2
    )
    assert result.explanations is None and "explanations.failed" in {
        f.code for f in result.findings
    }


def test_a_time_limit_keeps_what_was_done_and_says_so():
    result = audited("shap", time_limit=1e-6)
    assert result.explanations is None and "time.limit" in {found.code for found in result.findings}
    cut = tm.compare_explainers(lambda X: X.a, NUMBERS, explainers=["mofae"], time_limit=1e-6)
    assert len(cut.explanations.rows) == 1 and "time.limit" in {
        found.code for found in cut.findings
    }


@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGINT.")
def test_ctrl_c_stops_and_leaves_the_old_file(tmp_path):
    (tmp_path / "out.html").write_text("old")
    command = [sys.executable, "-m", "trustmo", "demo", "--out", "out.html"]
    options = {
        "cwd": tmp_path,
        "stderr": subprocess.PIPE,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command, **options) as demo:
        demo.stderr.readline()
        time.sleep(4)
        demo.send_signal(signal.SIGINT)
        assert b"Interrupted" in demo.communicate()[1] and demo.returncode == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
