"""Sends steps to a Dask cluster, with each model and large table travelling only once."""

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from joblib import parallel_config
from joblib.parallel import get_active_backend

from trustmo.core.errors import InputError

_LARGE_TABLE = 500
_CONNECT_SECONDS = 10


def active_client() -> Any:
    """The Dask client behind joblib's current backend, if that is what it is."""
    return getattr(get_active_backend()[0], "client", None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask: install trustmo's dask extra.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield


class Cargo:
    """The heavy objects that have been sent. A class marks itself with `travels_once`.

    Each is the result of a task and not scattered, so Dask can make it again if its worker dies.
    """

    def __init__(self) -> None:
        # Each object is kept beside its future, so that its id is not given to another.
        self._sent: dict[int, tuple[Any, Any]] = {}

    def packed(self, step: Callable[[], Any], client: Any) -> tuple[bytes, list[Any]]:
        """The step without its heavy objects, and their futures."""
        import cloudpickle

        futures: list[Any] = []

        def heavy(part: Any) -> int | None:
            large = isinstance(part, pd.DataFrame) and len(part) > _LARGE_TABLE
            if not large and not getattr(type(part), "travels_once", False):
                return None
            if id(part) not in self._sent:
                self._sent[id(part)] = (
                    part,
                    client.submit(pickle.loads, cloudpickle.dumps(part), pure=False),
                )
            futures.append(self._sent[id(part)][1])
            return len(futures) - 1

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                return heavy(part)

        buffer = io.BytesIO()
        try:
            Pickler(buffer).dump(step)
        except TypeError as error:
            raise pickle.PicklingError(str(error)) from error
        return buffer.getvalue(), futures


def unpacked(step: bytes, heavy: list[Any]) -> Callable[[], Any]:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return heavy[place]

    return Unpickler(io.BytesIO(step)).load()
