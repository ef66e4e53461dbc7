"""UIUC's images, and datasets of any size that are made from seeded noise."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from lbpbench.core.directories import Directories

DATA = Directories.resolve().data


def uiuc_files() -> list[Path]:
    return sorted((DATA / "uiuc").rglob("*.jpg"))


def decode(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path))


def label_file(path: Path, heading: str, rows: Iterable[Iterable[object]]) -> Path:
    path.write_text("\n".join([heading, *(",".join(map(str, row)) for row in rows)]))
    return path


def noise_dataset(folder: Path, images: int, classes: int, side: int = 64) -> Path:
    """JPEG files. A class is noise with an echo, at its own distance and strength."""
    if not folder.exists():
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(_write_class, folder, images // classes, side), range(classes)))
    return folder


def _write_class(folder: Path, count: int, side: int, label: int) -> None:
    (folder / f"class{label}").mkdir(parents=True)
    random, down, across = np.random.default_rng(label), label % 3, label // 3 % 3 + 1
    echo = np.cos(label // 9 + 0.5)
    for number in range(count):
        pixels = echoed_noise(random, side, down, across, echo)
        Image.fromarray(pixels).save(folder / f"class{label}" / f"{number}.jpg")


def echoed_noise(
    random: np.random.Generator, side: int, down: int, across: int, echo: float
) -> np.ndarray:
    """Noise, plus a copy of it that is shifted by up to three pixels and multiplied by `echo`."""
    noise = random.integers(-60, 60, (side + 3, side + 3), np.int8)
    shifted = np.float32(echo) * noise[down:, across:][:side, :side]
    return (128 + shifted + noise[:side, :side]).astype(np.uint8)
