"""Sends steps to a Dask cluster, with each model and large table travelling only once."""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from uuid import uuid4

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


class SharedData:
    """The heavy objects of one call. A class marks itself as heavy with `travels_once`.

    They wait on the scheduler, from which a worker fetches each when it first needs it. Scattered
    data would be lost with its worker, and a task's result is dropped and sent again.
    """

    def __init__(self) -> None:
        # Each object is kept beside its name, so that its id is not given to another.
        self._sent: dict[int, tuple[Any, str, Any]] = {}

    def packed(self, step: object, client: Any) -> bytes:
        """The step, with names in place of its heavy objects, and of those that they hold."""
        import cloudpickle

        sent, packed = self._sent, self.packed

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> str | None:
                large = isinstance(part, pd.DataFrame) and len(part) > _LARGE_TABLE
                if part is step or not (large or getattr(type(part), "travels_once", False)):
                    return None
                if id(part) not in sent:
                    name = f"trustmo-{uuid4().hex}"
                    client.publish_dataset(packed(part, client), name=name)
                    sent[id(part)] = part, name, client
                return sent[id(part)][1]

        buffer = io.BytesIO()
        try:
            Pickler(buffer).dump(step)
        except TypeError as error:
            raise pickle.PicklingError(str(error)) from error
        return buffer.getvalue()

    def close(self) -> None:
        for _, name, client in self._sent.values():
            with suppress(OSError):
                client.unpublish_dataset(name)


def unpacked(step: bytes) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return _fetched(name)

    return Unpickler(io.BytesIO(step)).load()


@lru_cache(maxsize=16)
def _fetched(name: str) -> Any:
    from distributed import get_client

    return unpacked(get_client().get_dataset(name))
