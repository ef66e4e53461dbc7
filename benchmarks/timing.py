"""Timing functions and processes."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def side_by_side(rounds: int, *functions: Callable[[], object]) -> list[float]:
    """Each one's median seconds. They take turns, so that a slow spell hits them all."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(rounds):
        for function, own in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def peak_memory(*arguments: object) -> float:
    """Run Python to its end, and return its peak memory in MB."""
    # A child's peak counts its parent's at the fork, so a small process stands between.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", launcher, sys.executable, *map(str, arguments)]
    peak = int(subprocess.check_output(command))
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def python(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)


@dataclass
class Workplace:
    """A cache and a results folder of the benchmark's own."""

    folder: Path

    def command(self, *arguments: object) -> list[object]:
        places = "--cache-dir", self.folder / "cache", "--results-dir", self.folder / "results"
        return ["-m", "lbpbench", *arguments, *places]

    def cold(self, *arguments: object) -> list[object]:
        """The command, with no features or results to start from. Compiled kernels stay."""
        for part in "cache/features", "cache/states", "results":
            shutil.rmtree(self.folder / part, ignore_errors=True)
        return self.command(*arguments)
