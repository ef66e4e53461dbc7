"""Counting the available cores, and holding each worker to one of them."""

import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lbpbench.core.component import Component

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cores() -> int:
    """Return the number of cores that this process may use, within any container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    return min([len(affinity(0)) if affinity else os.cpu_count() or 1, *_quotas()])


def _quotas() -> Iterator[int]:
    """Yield the CPU quota, in cores, of this process's control group and of each one above it."""
    groups = {Path()}
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            own = Path(line.partition(":/")[2])
            groups |= {own, *own.parents}
    for group in groups:
        version_1 = [CGROUPS / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
        for files in [CGROUPS / group / "cpu.max"], version_1:
            with suppress(OSError, ValueError):  # There is no such file, or the quota is "max".
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                if quota > 0:
                    yield math.ceil(quota / period)


class _Limits:
    """The thread limits in force. They apply to the whole process, so the last user lifts them."""

    lock, holders, applied = threading.Lock(), 0, list[Any]()


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> Any:
    """Find the loaded thread pools. That is slow, and only an import can load another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread_each(components: Sequence[Component]) -> Iterator[None]:
    """Hold BLAS to one thread, so that workers do not compete and sums do not depend on --jobs."""
    for component in {id(component): component for component in components}.values():
        component.warm_up()  # This comes first, because only a loaded BLAS can be limited.
    with _Limits.lock:
        _Limits.applied.append(_thread_pools(len(sys.modules)).limit(limits=1))
        _Limits.holders += 1
    try:
        yield
    finally:
        with _Limits.lock:
            _Limits.holders -= 1
            while _Limits.applied and not _Limits.holders:
                _Limits.applied.pop().restore_original_limits()
