"""Writes that leave either the old file or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from trustmo.core.errors import InputError, file_errors
from trustmo.core.interrupts import stop_if_interrupted

FilePath = str | os.PathLike[str]

# Each finished draft with the file that it will replace, while `written_together` is open.
_DRAFTS: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


def check_writable(path: FilePath) -> Path:
    """Refuse, before any long work, a place where no file can be written."""
    target = Path(path).expanduser()
    with file_errors("write", target):
        if target.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
        if target.exists() and not target.is_file():
            # A device or pipe needs nothing of its folder.
            return target
        folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder.")
    return target


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that cannot be written, or that would replace another of the files."""
    taken = [path.expanduser().resolve() for path in inputs if path is not None]
    made: list[Path] = []
    for path in filter(None, outputs):
        target = check_writable(path).resolve()
        if any(_same_file(target, other) for other in taken) and not target.is_char_device():
            raise InputError(f"Cannot write {path}: this command also reads or writes that file.")
        for other in made:
            if other in target.parents or target in other.parents:
                raise InputError(
                    f"Cannot write both {other} and {target}: one is the other's folder."
                )
        taken.append(target)
        made.append(target)


def _same_file(one: Path, other: Path) -> bool:
    """Two names can be one file, as where the file system ignores letter case."""
    try:
        return one == other or one.samefile(other)
    except OSError:
        return False


def written(text: str, path: FilePath | None) -> str | Path:
    return text if path is None else write_text(path, text)


def write_text(path: FilePath, text: str) -> Path:
    return write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: FilePath, content: bytes) -> Path:
    stop_if_interrupted()
    given = check_writable(path)
    with written_together() as drafts, file_errors("write", given):
        if given.exists() and not given.is_file():
            # A device or pipe must be written to, not replaced.
            given.write_bytes(content)
        else:
            target = given.resolve()
            drafts[_draft(target, content)] = target
    return given


@contextmanager
def written_together() -> Iterator[dict[Path, Path]]:
    """Files written in the block take their places at its end, so Ctrl-C leaves every old one.

    After an error the finished files are kept, since they may hold long work.
    """
    if (drafts := _DRAFTS.get()) is not None:
        yield drafts
        return
    drafts = {}
    token = _DRAFTS.set(drafts)
    try:
        yield drafts
    except Exception:
        _replace(drafts)
        raise
    else:
        _replace(drafts)
    finally:
        _DRAFTS.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _draft(target: Path, content: bytes) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".trustmo-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    return draft


def _replace(drafts: dict[Path, Path]) -> None:
    stop_if_interrupted()
    for draft, target in drafts.items():
        with file_errors("write", target):
            draft.replace(target)
