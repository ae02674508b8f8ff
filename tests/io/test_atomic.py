import os
from pathlib import Path

import pytest

from trustmo import InputError
from trustmo.io.atomic import check_writable, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    return path


def test_writes_exact_utf8_into_new_folders(tmp_path):
    path = write_text(str(tmp_path / "a" / "b" / "out.txt"), "sex × race\r\n\n")
    assert path.read_bytes() == "sex × race\r\n\n".encode()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("owner", "step"), [(os, "fsync"), (Path, "replace")])
def test_a_failed_write_leaves_the_old_file_alone(old, monkeypatch, owner, step):
    def full_disk(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(owner, step, full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_text(old, "new")
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@posix_only
def test_keeps_links_and_permissions(old):
    old.chmod(0o600)
    link = old.with_name("link.html")
    link.symlink_to(old)
    write_text(link, "new")
    assert link.is_symlink()
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)


@posix_only
def test_a_pipe_is_written_to_even_in_a_read_only_folder(tmp_path, monkeypatch):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) == pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "new")
        assert reader.read() == "new"
    with pytest.raises(InputError, match="not a writable folder"):
        check_writable(tmp_path / "file")


def test_impossible_places(old):
    with pytest.raises(InputError, match="it is a folder"):
        check_writable(old.parent)
    with pytest.raises(InputError, match="not a writable folder"):
        check_writable(old / "inside.html")
    with pytest.raises(InputError, match="Cannot write"):
        write_text(old.with_name("x" * 400), "new")
