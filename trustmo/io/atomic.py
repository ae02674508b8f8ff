"""Writes that leave either the old file or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from trustmo.core.errors import InputError

FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> Path:
    """Refuse, before any long work, a place where no file can be written."""
    target = Path(path).expanduser()
    try:
        if target.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
        if target.exists() and not target.is_file():
            # A device or pipe needs nothing of its folder.
            return target
        folder = next(parent for parent in target.resolve().parents if parent.exists())
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder.")
    return target


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that cannot be written, or that would replace another of the files."""
    taken = [path.expanduser().resolve() for path in inputs if path is not None]
    for path in filter(None, outputs):
        target = check_writable(path).resolve()
        if target in taken and not target.is_char_device():
            raise InputError(f"Cannot write {path}: this command also reads or writes that file.")
        taken.append(target)


def written(text: str, path: FilePath | None) -> str | Path:
    return text if path is None else write_text(path, text)


def write_text(path: FilePath, text: str) -> Path:
    return write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: FilePath, content: bytes) -> Path:
    given = check_writable(path)
    target = given.resolve()
    draft = target.with_name(f".trustmo-{secrets.token_hex(6)}.tmp")
    try:
        if given.exists() and not given.is_file():
            # A device or pipe must be written to, not replaced.
            given.write_bytes(content)
            return given
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror}.") from error
    return given
