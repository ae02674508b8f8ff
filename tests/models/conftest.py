import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Model files and reports go here."""
    monkeypatch.chdir(tmp_path)
