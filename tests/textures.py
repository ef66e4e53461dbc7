"""Synthetic images and small configs for the tests."""

import shlex
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from lbpbench.config.experiment import load
from lbpbench.core import registry
from lbpbench.core.directories import Directories
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.workspace import Workspace

INPUTS = Path(__file__).parent / "inputs"
IMAGES, LAYOUTS = INPUTS / "images", INPUTS / "layouts"
PROJECT = Path(__file__).parent.parent
FOR_WINDOWS = ["local-texture", "local-extremes", "multiscale-filters"]
DESCRIPTORS = [
    name
    for name in registry.ENTRIES["descriptor"]
    if name not in ("network", "join", "stored", "lbp-top", "vlbp", *FOR_WINDOWS)
    and not name.startswith("cue-")
]
"""Those for whole images that need no setting, file or extra. The recipe stands for its cues."""
BASELINES = ["glcm", "gabor", "colour-histogram"]
QUICK = "--set", "descriptor=lbp-riu2", "--set", "classifier=chi-square"


def texture(kind, seed, side=32):
    """Kinds 0, 1 and 2 are noise, blobs and streaks. Further kinds are hard to tell apart."""
    noise = np.random.default_rng([kind, seed]).normal(size=(side, side))
    smooth = ndimage.gaussian_filter(
        noise, [0, 1.5, (0.3, 4)][kind] if kind < 3 else 0.4 + kind / 40
    )
    return (128 + 30 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def save(path, pixels):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, compress_level=1)
    return path


def write_dataset(folder, classes=("noise", "blobs", "streaks"), count=8, side=32, first=0):
    for kind, name in enumerate(classes, first):
        for number in range(1, count + 1):
            save(folder / name / f"{number}.png", texture(kind, number, side))
    return folder


def tinted(kind, seed, side):
    """Each kind has its own colour too, for the descriptors that see no texture."""
    return np.dstack([texture(kind, seed, side) // (1 + (k == kind)) for k in range(3)])


def write_tinted(folder, count, side):
    for kind, name in enumerate(["noise", "blobs", "streaks"]):
        for number in range(count):
            save(folder / name / f"{number}.png", tinted(kind, number, side))
    return folder


def config(text, name="config.yaml"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def dataset_of(**settings):
    """The dataset that these settings give, with its copies."""
    with Workspace(Directories.resolve(), jobs=1) as workspace:
        return DatasetLoader(workspace).dataset(load({"dataset": settings}).cells[0])


def listing(**settings):
    return [
        (s.name, s.target, s.group, *(s.sides or [None])) for s in dataset_of(**settings).samples
    ]


def lay_out(folder, *names):
    """Images of one kind under any names, whatever their suffixes."""
    for seed, name in enumerate(names):
        save(folder / "x.png", texture(0, seed))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "x.png").rename(folder / name)


def remedies(message):
    """The arguments on each line of a message that suggests settings."""
    return [shlex.split(line) for line in message.splitlines() if line.startswith("  --set ")]
