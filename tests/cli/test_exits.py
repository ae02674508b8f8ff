import pytest
from click.testing import CliRunner

from trustmo.cli import main


def test_the_demo_refuses_a_bad_path_before_it_trains(tmp_path, monkeypatch):
    monkeypatch.delattr("trustmo.datasets.load_adult")
    result = CliRunner().invoke(main, ["demo", "--out", str(tmp_path)])
    assert result.exit_code == 2
    assert "it is a folder" in result.output


@pytest.mark.parametrize(("error", "code"), [(ZeroDivisionError, 4), (KeyboardInterrupt, 130)])
def test_a_crash_is_not_mistaken_for_a_verdict(error, code, tmp_path, monkeypatch):
    def crash(**options):
        raise error

    monkeypatch.setattr("trustmo.datasets.load_adult", crash)
    assert CliRunner().invoke(main, ["demo", "--out", str(tmp_path / "a.html")]).exit_code == code
