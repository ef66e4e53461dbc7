"""Running tasks on this machine's cores.

On Linux the workers are forked. Where that is unsafe they are threads, because the kernels, the
decoders and BLAS release the GIL. On many small images, threads would spend their time waiting for
the GIL, so that work goes to spawned processes.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import chain, islice, takewhile
from queue import Queue
from typing import Any, TypeVar

from lbpbench.core.component import Component
from lbpbench.core.progress import progress
from lbpbench.errors import UserError
from lbpbench.parallel.cores import available_cores, one_thread_each
from lbpbench.parallel.processes import forked, may_fork, may_spawn, spawned
from lbpbench.parallel.remote import Parcel, spread
from lbpbench.parallel.threads import Submit, threads

T = TypeVar("T")

WORTH_SPAWNING = 200  # With fewer images, starting new processes costs more than it saves.
TOO_FEW_TO_SPAWN = 4  # A stream handles this many items itself before it spawns any process.


class Workers:
    """The local workers. Each call starts a pool of the kind that suits its work.

    Parameters
    ----------
    count : int, optional
        The number of workers. The default is the number of available cores.
    set_up : callable, optional
        The function that a worker calls first unless it was forked, for example to load plugins.

    Examples
    --------
    >>> sorted(Workers(2).map(pow, [(2, 3), (3, 2)]))
    [(0, 8), (1, 9)]
    """

    def __init__(self, count: int | None = None, set_up: Callable[[], Any] = tuple) -> None:
        self.count, self.set_up = count or available_cores(), set_up

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        uses: Sequence[Component] = (),
        images: int = 0,
    ) -> Iterator[tuple[int, T]]:
        """Call a function with each tuple of arguments.

        Parameters
        ----------
        function : callable
            The function.
        tasks : sequence of tuple
            The arguments of each call.
        uses : sequence of Component, optional
            The components that the calls use. Calls that use none run on threads.
        images : int, default 0
            The number of images that the calls describe. If given, the calls must be picklable.

        Yields
        ------
        tuple
            Each task's number and result, as the task finishes.
        """
        if not tasks:
            return
        count = min(self.count, len(tasks))
        spawns = images >= WORTH_SPAWNING and _may_only_spawn(count)
        run: Any = partial(spread, function) if spawns else lambda k: function(*tasks[k])
        with self._pool(run, count, uses, spawns) as submit:
            futures = {submit(task if spawns else k): k for k, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()

    def map_in_order(
        self,
        function: Callable[[Any], T],
        items: Sequence[Any],
        action: str,
        unit: str,
        uses: Sequence[Component] = (),
    ) -> list[T]:
        """Return the result for each item, in order. A progress bar shows `action` and `unit`."""
        results = {}
        with progress(action, len(items), unit) as advance:
            for number, result in self.map(function, [(item,) for item in items], uses):
                results[number] = result
                advance(1)
        return [results[number] for number in range(len(items))]

    def stream(
        self, function: Callable[[Any], T], items: Iterable[Any], uses: Sequence[Component]
    ) -> Iterator[T]:
        """Yield the result for each item in order, without waiting for items that come slowly.

        If the function `uses` no component, it runs on threads. Otherwise it must be picklable.
        """
        remaining, spawns = iter(items), bool(uses) and _may_only_spawn(self.count)
        # The first item needs no pool, and it loads what forked workers then inherit.
        alone = TOO_FEW_TO_SPAWN if spawns else 1
        yield from map(function, islice(remaining, alone if self.count > 1 else None))
        for second in islice(remaining, 1):
            with self._pool(function, self.count, uses, spawns) as submit:
                first = submit(second)  # This forks the workers, before any thread exists.
                for future in _ahead(chain([first], map(submit, remaining)), 2 * self.count):
                    yield future.result()

    @contextmanager
    def _pool(
        self, function: Callable[[Any], Any], count: int, uses: Sequence[Component], spawns: bool
    ) -> Iterator[Submit]:
        workers: AbstractContextManager[Submit]
        if spawns:
            workers = spawned(Parcel.of(self.set_up, function, uses), count)
        elif uses and count > 1 and may_fork():
            workers = forked(function, count)
        else:
            workers = threads(function, count)
        with one_thread_each(uses) if uses else nullcontext(), workers as submit:
            try:
                yield submit
            except BrokenExecutor:
                raise UserError(
                    "A worker was killed, perhaps for lack of memory. Run again to resume, "
                    "with fewer --jobs."
                ) from None

    def call(self, function: Callable[[], T], uses: Sequence[Component] = ()) -> T:
        """Run one task away from the main thread, which stays free to handle Ctrl-C."""
        return dict(self.map(function, [()], uses))[0]

    def close(self) -> None:
        """Release any connection. Local workers need nothing, since they end with their tasks."""


def _ahead(items: Iterator[T], most: int) -> Iterator[T]:
    """Yield the items, while a thread draws up to `most` of them in advance."""
    ready, is_wanted = Queue[Any](most), True

    def draw() -> None:
        try:
            for item in takewhile(lambda _: is_wanted, items):
                ready.put(item)
            ready.put(StopIteration())
        except Exception as error:
            ready.put(error)

    (thread := threading.Thread(target=draw, daemon=True)).start()
    try:
        while not isinstance(item := ready.get(), Exception):
            yield item
        thread.join()
        if not isinstance(item, StopIteration):
            raise item
    finally:
        is_wanted = False
        while not ready.empty():
            ready.get()


def _may_only_spawn(count: int) -> bool:
    """Say whether several workers are wanted, and processes can be spawned but not forked."""
    return count > 1 and not may_fork() and may_spawn()
