"""Running the same tasks on a Dask cluster. They carry paths and keys; features stay on disk."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from lbpbench import kernels
from lbpbench.core.component import Component
from lbpbench.core.files import writing
from lbpbench.core.hashing import source_digest
from lbpbench.errors import UserError
from lbpbench.parallel.workers import T, Workers, one_thread_each

CONNECT_SECONDS = 4


class Cluster(Workers):
    def __init__(self, address: str, cache: Path, set_up: Callable[[], None]) -> None:
        """Each worker calls `set_up` before a task."""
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
        super().__init__(max(threads, 2))
        self.address, self.marker = address, cache / "states" / f"{source_digest('.')}.part"
        self.set_up = set_up
        with writing(self.marker, "set --cache-dir"):
            pass

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        uses: Sequence[Component] = (),
    ) -> Iterator[tuple[int, T]]:
        from distributed import KilledWorker, as_completed

        one_of_each = {(component.kind, component.name): component for component in uses}
        checks = pickle.dumps([(c, c.fingerprint) for c in one_of_each.values()])
        setting = self.marker, self.set_up, checks
        try:
            futures = {
                self.client.submit(_run, *setting, pickle.dumps((function, task)), pure=False): k
                for k, task in enumerate(tasks)
            }
            for future, result in as_completed(futures, loop=self.client.loop, with_results=True):
                if isinstance(result, CancelledError):
                    raise result
                yield futures.pop(future), result
        except (KilledWorker, CancelledError, OSError) as error:
            raise UserError(
                f"The cluster at {self.address} failed: {error}\nRun again to resume."
            ) from error

    def close(self) -> None:
        self.client.close()


def _run(marker: Path, set_up: Callable[[], None], checks: bytes, task: bytes) -> Any:
    """On a worker: make sure that it would compute what the client would, then do so."""
    cache = marker.parent.parent
    if not marker.exists():
        raise UserError(f"A worker cannot see {cache}. Set --cache-dir to a folder that all share.")
    kernels.store = cache / "kernels"
    set_up()
    used = pickle.loads(checks)
    same = all(component.fingerprint == expected for component, expected in used)
    if not same or marker.stem != source_digest("."):
        raise UserError("A worker has another version of lbpbench, of a plugin or of a library.")
    function, arguments = pickle.loads(task)
    one_thread_each([component for component, _ in used])
    return function(*arguments)
