"""Keeps a Ctrl-C from being lost in a library."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A list, as a signal handler must take no lock.
_PRESSES: list[int] = []


class _Interrupt(BaseException):
    """Unlike KeyboardInterrupt, scikit-learn does not catch it and go on with a half-fitted model."""


def stop_if_interrupted() -> None:
    """Python drops what is raised in a finaliser or a callback from C, so long work asks again."""
    if _PRESSES:
        raise _Interrupt


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """Ctrl-C ends the block with KeyboardInterrupt, whatever a library has turned it into."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(number: int, frame: object) -> None:
        _PRESSES.append(number)
        raise _Interrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if _PRESSES:
            _PRESSES.clear()
            raise KeyboardInterrupt
