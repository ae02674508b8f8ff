import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import trustmo as tm
from trustmo.cli import main
from trustmo.core.interrupts import interrupts_kept
from trustmo.parallel.workers import Workers

ROWS = pd.DataFrame(
    {
        "race": ["a"] * 100 + ["b"] * 100 + ["tiny"] * 2,
        "hired": [0, 1] * 50 + [0, 0, 0, 1] * 25 + [1, 1],
    }
)
OUTPUTS = {"--out": "o.html", "--json": "o.json", "--junit": "o.xml", "--markdown": "o.md"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tabs").mkdir()
    ROWS.to_csv("rows.csv", index=False)
    Path("policy.toml").write_text('[[rule]]\nmetric = "selection_rate_ratio"\nmin = 0.8\n')


@pytest.fixture
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def audit(data, *options):
    words = ["audit", data, "--prediction", "hired", "--sensitive", "race", *options]
    return CliRunner().invoke(main, words)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("tabs/fairness_counts.csv", ["--csv", "tabs"]),
        ("tabs/findings.csv", ["--csv", "tabs/../tabs"]),
        ("tabs/policy.csv", ["--csv", "tabs"]),
        ("rows.csv", ["--csv", "tabs", "--json", "tabs/fairness_summary.csv"]),
        ("rows.csv", ["--csv", "new", "--out", "new"]),
        *(("rows.csv", [flag, name]) for flag in OUTPUTS for name in ("rows.csv", "policy.toml")),
    ],
)
def test_no_output_replaces_an_input_or_another_output(data, options):
    ROWS.to_csv(data, index=False)
    before = files()
    result = audit(data, "--policy", "policy.toml", *options)
    assert result.exit_code == 2 and "Cannot write" in result.output
    assert files() == before


def test_an_input_is_known_under_another_name():
    Path("linked.html").hardlink_to("rows.csv")
    assert "also reads" in audit("rows.csv", "--out", "linked.html").output


def test_an_input_may_have_the_name_of_a_table_that_is_not_written():
    ROWS.to_csv("tabs/policy.csv", index=False)
    assert audit("tabs/policy.csv", "--csv", "tabs").exit_code == 0
    assert pd.read_csv("tabs/policy.csv").equals(ROWS)


def test_the_tables_leave_out_the_same_small_categories_as_the_page():
    options = ["--template", "nyc-ll144", "--text", "Omit-small-categories=Too few."]
    assert audit("rows.csv", "--csv", "tabs", "--out", "o.html", *options).exit_code == 0
    ratios = pd.read_csv("tabs/fairness_impact_ratios.csv")["ratio"]
    assert ratios.tolist() == pytest.approx([1, 0.5, float("nan")], nan_ok=True)
    assert "<td>0.500</td>" in Path("o.html").read_text(encoding="utf-8")


def lose_a_ctrl_c():
    """As Python does in a finaliser, and some libraries in a callback."""
    with suppress(BaseException):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("press", [lose_a_ctrl_c, lambda: signal.raise_signal(signal.SIGINT)])
@pytest.mark.parametrize("step", ["with_policy", "to_html", "to_csv"])
def test_ctrl_c_leaves_every_old_file(step, press, monkeypatch, usual_ctrl_c):
    original = getattr(tm.Audit, step)

    def interrupted(*args, **options):
        press()
        return original(*args, **options)

    monkeypatch.setattr(tm.Audit, step, interrupted)
    for name in OUTPUTS.values():
        Path(name).write_text("old")
    before, flags = files(), [word for pair in OUTPUTS.items() for word in pair]
    assert audit("rows.csv", "--policy", "policy.toml", "--csv", "tabs", *flags).exit_code == 130
    assert files() == before


def test_no_step_starts_after_a_lost_ctrl_c(usual_ctrl_c):
    done = []
    with pytest.raises(KeyboardInterrupt), interrupts_kept():
        Workers().run("Steps", [lambda: done.append(1), lose_a_ctrl_c, lambda: done.append(2)])
    assert done == [1]
    assert Workers().run("Later", [lambda: 3]) == [3]


def test_the_result_is_saved_even_if_the_report_fails():
    Path("own.html").write_text("{{ nothing }}")
    assert audit("rows.csv", "--json", "o.json", "--template", "own.html").exit_code == 2
    assert tm.load_audit("o.json").provenance.n_rows == len(ROWS)


def test_a_time_limit_with_nothing_to_cut_is_not_silently_ignored():
    result = audit("rows.csv", "--time-limit", "5")
    assert result.exit_code == 0 and "no effect without a model" in result.stderr
    assert "time limit" not in audit("rows.csv").output
