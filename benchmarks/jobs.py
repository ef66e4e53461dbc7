"""Whole jobs, on all cores."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import peers
from images import DATA, decode, uiuc_files
from rows import Rows, faster, seconds, share
from timing import Workplace, python, side_by_side, time_and_memory

import lbpbench
from lbpbench.config.experiment import load
from lbpbench.core.directories import Directories
from lbpbench.parallel.cores import available_cores
from lbpbench.runner.workspace import Workspace
from lbpbench.workflows.extract import fill_cache

PEERS = peers.__file__
MAIN = "run", "uiuc_slbp_lrc"
UNFORKED = """
from lbpbench import cli
from lbpbench.parallel import processes
processes.FORKS = False
cli.main()
"""


def recipe(place: Workplace) -> Rows:
    greys = [decode(path) for path in uiuc_files()[::40]]
    colours = [np.dstack([grey, np.roll(grey, 1), np.roll(grey, 2)]) for grey in greys]
    cues, one_cue, theirs = side_by_side(
        7,
        lambda: [lbpbench.histogram(image, "texture-cues") for image in colours],
        lambda: [lbpbench.histogram(image, "multiview-clbp") for image in greys],
        lambda: [peers.histogram(image, points=8, radius=1) for image in greys],
    )
    peer = "scikit-image at 8,1", theirs / len(greys)
    yield share("`texture-cues`, 640x480 in colour", cues / len(greys), *peer)
    yield share("`multiview-clbp`, 640x480 in grey", one_cue / len(greys), *peer)


def extraction(place: Workplace) -> Rows:
    """Listing, hashing, decoding, describing and caching, with start-up apart."""

    def ours() -> None:
        with Workspace(Directories.resolve(cache=tempfile.mkdtemp(dir=place.folder))) as workspace:
            fill_cache([load("uiuc_table")], workspace, skip_missing=False)

    def floor() -> None:
        with ThreadPoolExecutor(available_cores()) as pool:
            list(pool.map(lambda path: decode(path).shape, uiuc_files()))

    ours()
    times = side_by_side(7, ours, floor)
    yield share("Cold extraction of UIUC's four descriptors", times[0], "decoding only", times[1])


def uiuc(place: Workplace) -> Rows:
    python(*place.cold(*MAIN))  # This compiles the kernels.
    _, memory = time_and_memory(*place.cold(*MAIN))
    peer = partial(python, PEERS, "lrc", DATA / "uiuc")
    ours, theirs = side_by_side(3, lambda: python(*place.cold(*MAIN)), peer)
    yield faster(
        f"Cold `run uiuc_slbp_lrc` (peak {memory:.0f} MB)", ours, "scikit-image script", theirs
    )


def curet(place: Workplace) -> Rows:
    for descriptor in "albpf", "lbp-var", "mr8":
        python(*place.cold("run", "demo", "--set", f"descriptor={descriptor}"))
    family, whole, theirs = side_by_side(
        1,
        lambda: python(*place.cold("run", "curet_table", "--set", "extra=[]")),
        lambda: python(*place.cold("run", "curet_table")),
        partial(python, PEERS, "row", DATA / "curet"),
    )
    yield share("CUReT's 24 LBP-family cells, cold", family, "scikit-image, LBP row only", theirs)
    yield share("The whole CUReT table, with MR8", whole, "the same", theirs)


def unforked(place: Workplace) -> Rows:
    """The path that macOS and Windows take, on CUReT's 200x200 images."""

    def extract(descriptor: str, *start: str) -> None:
        _, _, *command = place.cold("extract", "curet_albpf", "--set", f"descriptor={descriptor}")
        python(*start, *command)

    for descriptor in "lbp", "albpf":
        ours, theirs = side_by_side(
            3,
            partial(extract, descriptor, "-c", UNFORKED),
            partial(extract, descriptor, "-m", "lbpbench"),
        )
        yield share(f"`extract` of `{descriptor}` on CUReT, not forking", ours, "forking", theirs)


def startup(place: Workplace) -> Rows:
    python(*place.cold(*MAIN))
    commands = {
        "`--help`": ["-m", "lbpbench", "--help"],
        "`table`": place.command("table", MAIN[1]),
        "A fully cached `run`": place.command(*MAIN),
    }
    calls = [partial(python, *command) for command in (["-c", "import numpy"], *commands.values())]
    numpy, *times = side_by_side(15, *calls)
    for work, time in zip(commands, times, strict=True):
        yield share(work, time, "`import numpy`", numpy)
    fresh = Workplace(place.folder / "fresh")
    first, second = (side_by_side(1, partial(python, *fresh.cold(*MAIN)))[0] for _ in range(2))
    yield (
        "The first run, compiling",
        seconds(first),
        f"the next cold one: {seconds(second)}",
        f"{first - second:+.1f} s",
    )
