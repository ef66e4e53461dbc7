"""Running tasks on this machine's cores.

Threads suffice, since the kernels, the decoders and BLAS all release the GIL.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from importlib import import_module
from typing import Any, TypeVar

from .component import Component

T = TypeVar("T")


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def one_thread_each(components: Sequence[Component]) -> Any:
    """Hold BLAS to one thread, so that workers do not compete and sums do not depend on --jobs."""
    from threadpoolctl import threadpool_limits

    for module in {module for component in components for module in component.libraries}:
        import_module(module)  # first, because only a BLAS that is loaded can be limited
    return threadpool_limits(1)


class Workers:
    def __init__(self, count: int | None = None) -> None:
        self.count = count or available_cores()

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        uses: Sequence[Component] = (),
    ) -> Iterator[tuple[int, T]]:
        """Each task's number and result, as it finishes. `uses` are the components that they call."""
        if not tasks:
            return
        pool = ThreadPoolExecutor(self.count)
        try:
            with one_thread_each(uses) if uses else nullcontext():
                futures = {pool.submit(function, *task): k for k, task in enumerate(tasks)}
                for future in as_completed(futures):
                    yield futures.pop(future), future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def call(self, function: Callable[[], T], uses: Sequence[Component]) -> T:
        """One task, away from the main thread, which stays free to answer Ctrl-C."""
        return dict(self.map(function, [()], uses))[0]

    def close(self) -> None:
        """Threads end with their tasks."""
