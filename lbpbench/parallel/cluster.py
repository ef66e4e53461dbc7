"""Running tasks on a Dask cluster. A task carries paths and keys, and features stay on disk."""

import ctypes
import logging
import pickle
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lbpbench.core.component import Component
from lbpbench.core.files import FILE_PREFIX, atomic_write
from lbpbench.core.hashing import source_digest, versions
from lbpbench.errors import UserError
from lbpbench.parallel.remote import Parcel, spread
from lbpbench.parallel.workers import T, Workers

CONNECT_SECONDS = 4
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # These are the numbers of glibc's settings.


class Cluster(Workers):
    """The workers of a Dask cluster.

    Parameters
    ----------
    address : str
        The scheduler's address.
    cache : Path
        The cache's folder, which every worker must be able to see.
    set_up : callable
        The function that each worker calls before a task.
    """

    def __init__(self, address: str, cache: Path, set_up: Callable[[], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UserError(
                "--scheduler needs Dask: install lbpbench with the extra [cluster]."
            ) from None
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
        threads = sum(self.client.nthreads().values())
        if not threads:
            logging.getLogger("lbpbench").info("Waiting for workers to join %s", address)
        super().__init__(max(threads, 2), set_up)
        self.address = address
        # A worker that can see this empty file shares the client's cache.
        self.marker = cache / "kernels" / f"{FILE_PREFIX}{source_digest('.')}.part"
        with atomic_write(self.marker, "set --cache-dir"):
            pass

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        uses: Sequence[Component] = (),
        images: int = 0,
    ) -> Iterator[tuple[int, T]]:
        from distributed import as_completed

        with self._pool(partial(spread, function), self.count, uses, True) as submit:
            futures = {submit(task): k for k, task in enumerate(tasks)}
            for future, result in as_completed(futures, loop=self.client.loop, with_results=True):
                if isinstance(result, CancelledError):
                    raise result
                yield futures.pop(future), result

    @contextmanager
    def _pool(
        self, function: Callable[..., Any], count: int, uses: Sequence[Component], spawns: bool
    ) -> Iterator[Callable[[Any], Any]]:
        from distributed import KilledWorker

        try:
            # The parcel may hold a whole model, so it is sent only once.
            parcel = pickle.dumps(Parcel.of(self.set_up, function, uses))
            setting = self.marker, _installed(), self.client.submit(bytes, parcel, pure=False)
            yield lambda item: self.client.submit(_run, *setting, pickle.dumps(item), pure=False)
        except (KilledWorker, CancelledError, OSError) as error:
            raise UserError(
                f"The cluster at {self.address} failed: {error}\nRun again to resume."
            ) from error

    def close(self) -> None:
        self.client.close()


def _run(marker: Path, installed: dict[str, str], parcel: bytes, item: bytes) -> Any:
    """Run one item on a worker, after checking that the worker has the client's software."""
    cache = marker.parent.parent
    if not marker.exists():
        raise UserError(f"A worker cannot see {cache}. Set --cache-dir to a folder that all share.")
    if others := [name for name, found in _installed().items() if found != installed.get(name)]:
        raise UserError(f"A worker has another version of {', '.join(others)} than this machine.")
    _keep_freed_memory()
    with pickle.loads(parcel).opened() as function:
        return function(pickle.loads(item))


def _keep_freed_memory() -> None:
    """Give a worker the limits that glibc's allocator reaches by itself in any other process.

    Dask tells glibc to return freed memory at once. Every array must then be faulted in again,
    which doubles the time of a fit. Dask's setting also stops glibc from raising the limits, so the
    large allocation in `kernels.start` has no effect on a worker.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 64 << 20)


def _installed() -> dict[str, str]:
    return {"lbpbench": source_digest(".")} | versions()
