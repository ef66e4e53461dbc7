"""Small datasets that need no download. They are made from scikit-image's three CC0 textures."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.code_digests import syntax_digest
from lbpbench.core.component import Words
from lbpbench.core.dataset import Dataset, Input, Sample
from lbpbench.core.directories import Directories
from lbpbench.core.files import FILE_PREFIX, atomic_write
from lbpbench.core.hashing import digest
from lbpbench.datasets.base import ScanOptions, Source
from lbpbench.datasets.masks import MaskTemplate

TEXTURES = ("brick", "grass", "gravel")
IMAGES, SIDE = 40, 56
MOSAICS, MOSAIC_SIDE, DEFECT_SIDE = 6, 256, 112


class Demo(Source):
    """A small dataset for classification, which needs no download.

    It has 40 rotated, rescaled and noisy crops of each of scikit-image's three CC0 textures: brick,
    grass and gravel.
    """

    not_parameters = ("path",)

    def root(self, directories: Directories) -> Path:
        """Return the demo's folder in the cache. Generate the images if missing or damaged."""
        version = digest(syntax_digest(Path(__file__).read_bytes()), self.name)[:16]
        root = directories.cache / "demo" / f"{FILE_PREFIX}{version}"
        with suppress(OSError):
            if (root / "checksum.txt").read_bytes() == _checksum(root):
                return root
        _write(root, self.pictures())
        return root

    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        samples = [Sample(name, Input(path), self._label(path)) for name, path in self.images(root)]
        return samples, ["A demo on crops of three CC0 photographs, not a paper's result."]

    def pictures(self) -> Iterator[tuple[str, Array]]:
        """Yield the path and the grey levels of each file."""
        from scipy import ndimage

        random = np.random.RandomState(0)  # NumPy guarantees that this stream never changes.
        grid = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
        for texture, photo in zip(TEXTURES, _photos(), strict=True):
            for number in range(1, IMAGES + 1):
                angle = random.uniform(0, 2 * np.pi)
                zoom = 2 ** random.uniform(-1, 1)
                turn = zoom * np.array(
                    [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
                )
                centre = random.uniform(2 * SIDE, len(photo) - 2 * SIDE, (2, 1, 1))
                crop = ndimage.map_coordinates(photo, np.tensordot(turn, grid, 1) + centre, order=1)
                crop += random.normal(0, random.uniform(0, 0.3) * crop.std(), crop.shape)
                yield f"{texture}/{number:02}.png", crop

    def _label(self, path: Path) -> str:
        return path.parent.name


class DemoMosaics(Demo):
    """A small dataset for segmentation, which needs no download.

    It has six mosaics of brick, grass and gravel. The regions have curved boundaries, and the
    textures have equal brightness and contrast.
    """

    annotation: MaskTemplate | None = Field(
        "../labels/{name}",
        description="The path of the picture that marks a mosaic's regions, relative to the "
        "mosaic's folder.",
    )

    def default_protocol(self, dataset: Dataset) -> dict[str, Any]:
        return {"name": "strokes"}

    def pictures(self) -> Iterator[tuple[str, Array]]:
        from scipy import ndimage

        random, photos = np.random.RandomState(0), _photos()
        for number in range(1, MOSAICS + 1):
            noise = random.normal(size=(len(photos), MOSAIC_SIDE, MOSAIC_SIDE))
            fields = ndimage.gaussian_filter(noise, (0, 30, 30))
            labels = (fields - fields.mean(axis=(1, 2), keepdims=True)).argmax(axis=0)
            crops = [_crop(photo, MOSAIC_SIDE, random) for photo in photos]
            mosaic = np.choose(labels, [(crop - crop.mean()) / crop.std() for crop in crops])
            yield f"images/{number}.png", 128 + 32 * mosaic
            yield f"labels/{number}.png", labels + 1

    def _label(self, path: Path) -> str:
        return ""


class DemoDefects(Demo):
    """A small dataset for anomaly detection, which needs no download.

    It has 88 crops of gravel. Of these, 64 are good, and 24 have a faint scratch, a spot or a
    stain.
    """

    annotation: MaskTemplate | None = Field(
        "../../marks/{parent}/{name}",
        description="The path of the picture that marks an image's defects, relative to the "
        "image's folder.",
    )
    normal: Words = Field(
        ("good",), description="The class of the good images, or a list of such classes."
    )

    def pictures(self) -> Iterator[tuple[str, Array]]:
        random, gravel = np.random.RandomState(0), _photos()[2]
        y, x = np.indices((DEFECT_SIDE, DEFECT_SIDE))
        for kind, count in {"good": 64, "scratch": 8, "spot": 8, "stain": 8}.items():
            for number in range(1, count + 1):
                surface = 128 + (_crop(gravel, DEFECT_SIDE, random) - gravel.mean()) / 4
                surface += random.normal(0, 3, surface.shape)
                row, column = random.uniform(20, DEFECT_SIDE - 20, 2)
                angle, distances = random.uniform(0, np.pi), np.hypot(y - row, x - column)
                across = (y - row) * np.cos(angle) - (x - column) * np.sin(angle)
                marks, factor = {
                    "good": (distances < 0, 1.0),
                    "scratch": ((abs(across) < 1) & (distances < 25), 0.7),
                    "spot": (distances < 3, 1.5),
                    "stain": (distances < 18, 0.8),
                }[kind]
                yield f"images/{kind}/{number:02}.png", np.where(marks, factor * surface, surface)
                if marks.any():
                    yield f"marks/{kind}/{number:02}.png", 255 * marks


def _photos() -> list[Array]:
    from skimage import data

    return [getattr(data, texture)().astype(float) for texture in TEXTURES]


def _crop(photo: Array, side: int, random: np.random.RandomState) -> Array:
    top, left = random.randint(0, len(photo) - side, 2)
    return photo[top : top + side, left : left + side]


def _checksum(root: Path) -> bytes:
    contents = b"".join(path.read_bytes() for path in sorted(root.rglob("*.png")))
    return hashlib.sha256(contents).hexdigest().encode()


def _write(root: Path, pictures: Iterator[tuple[str, Array]]) -> None:
    """Write the images, and then a checksum file that marks the set as complete."""
    from PIL import Image

    for name, levels in pictures:
        with atomic_write(root / name, "set --cache-dir") as file:
            Image.fromarray(levels.clip(0, 255).round().astype(np.uint8)).save(file, "PNG")
    with atomic_write(root / "checksum.txt", "set --cache-dir") as file:
        file.write(_checksum(root))
