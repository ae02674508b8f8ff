"""Prints a page to PDF with an installed Chromium."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from trustmo.core.errors import InputError

_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
_FLAGS = (
    *("--headless", "--disable-gpu", "--no-first-run", "--no-pdf-header-footer", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
)
_SECONDS = 180


def find_chromium() -> str:
    named = os.environ.get("TRUSTMO_CHROMIUM")
    found = next(filter(None, map(shutil.which, [named] if named else _NAMES)), None)
    if found is None:
        raise InputError(
            "A PDF needs Chromium or Chrome, and none was found. Install one, or set "
            "TRUSTMO_CHROMIUM to its path. You can also print the HTML report from any browser."
        )
    return found


def printed(page: str) -> bytes:
    browser = find_chromium()
    # Chromium refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, target = Path(folder, "report.html"), Path(folder, "report.pdf")
        source.write_text(page, encoding="utf-8")
        command = [
            browser,
            *_FLAGS,
            *as_root,
            f"--user-data-dir={folder}",
            f"--print-to-pdf={target}",
        ]
        try:
            run = subprocess.run([*command, source.as_uri()], capture_output=True, timeout=_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"{browser} could not print the report: {error}") from error
        if run.returncode or not target.exists():
            said = run.stderr.decode(errors="replace")[-300:]
            raise InputError(f"{browser} could not print the report: {said}")
        return target.read_bytes()
