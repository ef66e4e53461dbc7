"""Pools of worker processes, which end as soon as their parent does.

On Linux the workers are forked, so that they start at once and inherit their tasks and any plugin.
Where forking is unsafe, loky starts new Python processes. Unlike the workers that `multiprocessing`
spawns, these never run the user's script again.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any

from lbpbench.core import registry
from lbpbench.core.files import discard_unfinished
from lbpbench.parallel.remote import Parcel
from lbpbench.parallel.threads import Submit

FORKS = sys.platform == "linux"

GRACE_SECONDS = 0.3
"""How long the workers get to remove their unfinished files before they are killed."""

SPAWNED_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",  # threadpoolctl cannot limit Apple's Accelerate.
    "PYTHONSAFEPATH": "1",  # A user's file must not shadow a module of the standard library.
}

_function_getter: list[Callable[[], Any]] = []  # In a worker, this gives the function to run.
_held_open = ExitStack()  # In a spawned worker, this keeps its parcel open until the process ends.
_pool_enders: list[Callable[[], None]] = []  # In the parent, each of these ends one pool.


def may_fork() -> bool:
    """Say whether forking is safe. A worker would inherit the locks that another thread holds."""
    return FORKS and threading.active_count() == 1 and _may_have_children()


def may_spawn() -> bool:
    """Say whether Python can be started, and whether it can load every plugin from a file."""
    is_python = os.path.basename(sys.executable or "").casefold().startswith("python")
    are_files = all(entry.origin.endswith(".py") for entry in registry.plugin_entries())
    return is_python and are_files and _may_have_children()


def end_workers() -> None:
    """End the workers of every pool, as the command line does before it exits."""
    while _pool_enders:
        _pool_enders.pop()()


@contextmanager
def forked(function: Callable[[Any], Any], count: int) -> Iterator[Submit]:
    """Run a function in forked workers. The function need not be picklable."""
    from concurrent.futures import ProcessPoolExecutor

    with _running(multiprocessing.get_context("fork")) as (context, watched, held):
        start = partial(_start_forked, function, watched, held)
        pool = ProcessPoolExecutor(count, context, start)
        try:
            yield lambda item: pool.submit(_run, item)
            pool.shutdown()
        finally:
            pool.shutdown(wait=False)


@contextmanager
def spawned(parcel: Parcel, count: int) -> Iterator[Submit]:
    """Run a parcel's function in new Python processes."""
    from loky import ProcessPoolExecutor
    from loky.backend import get_context

    with ExitStack() as afterwards, _running(get_context("loky")) as (context, watched, _):
        start = partial(_start_spawned, parcel, watched)
        pool = ProcessPoolExecutor(
            count, context=context, initializer=start, env=SPAWNED_ENVIRONMENT
        )
        afterwards.callback(pool.shutdown, kill_workers=True)
        yield lambda item: pool.submit(_run_pickled, pickle.dumps(item))
        pool.shutdown()


class _RecordingContext:
    """A multiprocessing context that lists the processes that it makes.

    The program that calls lbpbench may have other children, which must be left alone.
    """

    def __init__(self, context: Any) -> None:
        self._context, self.processes = context, list[Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def Process(self, **options: Any) -> Any:
        self.processes.append(process := self._context.Process(**options))
        return process


@contextmanager
def _running(context: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yield a context for a pool, and both ends of a pipe whose closing ends the pool's workers."""
    recording = _RecordingContext(context)
    watched, held = multiprocessing.Pipe(duplex=False)

    def end() -> None:
        held.close()
        for worker in (each for each in recording.processes if each.pid):
            worker.join(GRACE_SECONDS / len(recording.processes))
            if worker.is_alive():
                with suppress(OSError):
                    os.kill(worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                worker.join()
        watched.close()

    _pool_enders.append(end)
    try:
        yield recording, watched, held
    finally:
        if end in _pool_enders:
            _pool_enders.remove(end)
            end()


def _may_have_children() -> bool:
    return not multiprocessing.current_process().daemon


def _start_forked(function: Callable[[Any], Any], watched: Any, held: Any) -> None:
    gc.freeze()  # A collection would write to every inherited object, and so copy its page.
    held.close()
    _start(lambda: function, watched)


def _start_spawned(parcel: Parcel, watched: Any) -> None:
    warnings.filterwarnings("ignore", module="PIL")
    os.dup2(2, 1)  # What a plugin prints must not get into a table.
    # The first task opens the parcel, so that an error reaches the parent with its message.
    _start(cache(lambda: _held_open.enter_context(parcel.opened())), watched)


def _start(get_function: Callable[[], Any], watched: Any) -> None:
    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            watched.recv_bytes()
        discard_unfinished()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _function_getter[:] = [get_function]
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run(item: Any) -> Any:
    return _function_getter[0]()(item)


def _run_pickled(item: bytes) -> Any:
    """Run an item that may name a plugin, and that can therefore be unpickled only after set-up."""
    function = _function_getter[0]()
    return function(pickle.loads(item))
