"""How many planted copies are found, and how the search grows, as Markdown tables.

python benchmarks/copies.py [planted] [surfaces] [growth]

It needs uiuc, curet, kth-tips, outex-tc10 and magnetic-tile in LBPBENCH_DATA.
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from images import DATA, label_file
from PIL import Image

import lbpbench
from lbpbench.config.experiment import load
from lbpbench.core.dataset import Dataset
from lbpbench.core.directories import Directories
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.workspace import Workspace

DATASETS = ("uiuc", "curet", "kth-tips", "outex-tc10")


def compressed(image: Image.Image, quality: int, form: str = "JPEG") -> Image.Image:
    image.save(file := io.BytesIO(), form, quality=quality)
    return Image.open(file)


def resized(image: Image.Image, factor: float, way: int = Image.LANCZOS) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)), way)


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Turned, or mirrored": lambda image: image.transpose(image.getpixel((0, 0)) % 7),
    "JPEG 75": lambda image: compressed(image, 75),
    "WebP 80": lambda image: compressed(image, 80, "WEBP").convert("L"),
    "JPEG 30": lambda image: compressed(image, 30),
    "A quarter of the size": lambda image: resized(image, 0.25),
    "Stretched to 224×224, JPEG 85": lambda image: compressed(image.resize((224, 224)), 85),
    "Turned, half the size, JPEG 60": lambda image: compressed(
        resized(image.transpose(2), 0.5), 60
    ),
    "0.6 of the size by nearest pixels": lambda image: resized(image, 0.6, Image.NEAREST),
}


def searched(folder: Path) -> tuple[Dataset, float]:
    """The folder's dataset, and the seconds that a cold search took."""
    start = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as cache,
        Workspace(Directories.resolve(cache=cache)) as place,
    ):
        dataset = DatasetLoader(place, warns=False).dataset(load(folder).cells[0])
        return dataset, time.perf_counter() - start


def found(dataset: Dataset, groups: np.ndarray) -> tuple[dict[str, float], int]:
    """The share of each class that is joined to its original; and the number of false joins."""
    names = np.array([sample.path.stem for sample in dataset.samples])
    family = dict(zip([sample.name for sample in dataset.samples], groups, strict=True))
    hits: dict[str, list[bool]] = {}
    for sample in dataset.samples:
        original = family[f"originals/{sample.path.name}"]
        hits.setdefault(sample.target, []).append(family[sample.name] == original)
    false = len(set(names[names != names[groups]]))
    return {label: 100 * float(np.mean(each)) for label, each in hits.items()}, false


def planted(name: str, folder: Path) -> tuple[dict[str, float], int]:
    """Each of the dataset's images, and one changed copy of it."""
    files = sorted(p for p in (DATA / name).rglob("*") if p.suffix in (".png", ".jpg", ".bmp"))
    for number, path in enumerate(files):
        image, change = Image.open(path).convert("L"), number % len(CHANGES)
        for label, version in (
            ("originals", image),
            (str(change), [*CHANGES.values()][change](image)),
        ):
            (folder / label).mkdir(parents=True, exist_ok=True)
            version.save(folder / label / f"{number}.png", compress_level=1)
    return found(dataset := searched(folder)[0], dataset.copy_groups)


def many(count: int, folder: Path) -> str:
    """Tiles of UIUC that do not overlap, 48x48. Every tenth has a copy, and a second shot."""
    files = sorted((DATA / "uiuc").rglob("*.jpg"))[: count // 100]
    random = np.random.default_rng(0)
    for label in "originals", "copies", "shots":
        (folder / label).mkdir(parents=True)
    for path in files:
        photo = Image.open(path).convert("L")
        for k, (top, left) in enumerate(48 * np.argwhere(np.ones((10, 10)))):
            tile = photo.crop((left, top, left + 48, top + 48))
            tile.save(folder / "originals" / f"{path.stem}-{k}.pgm")
            if k % 10 == 0:
                compressed(tile.transpose(2), 75).save(folder / "copies" / f"{path.stem}-{k}.pgm")
            elif k % 10 == 5:
                moved = np.asarray(photo.crop((left + 2, top + 1, left + 50, top + 49)))
                shot = (0.7 * moved + random.normal(0, 1, moved.shape)).round().clip(0, 255)
                Image.fromarray(shot.astype(np.uint8)).save(
                    folder / "shots" / f"{path.stem}-{k}.pgm"
                )
    dataset, seconds = searched(folder)
    shares, false = found(dataset, dataset.duplicate_groups)
    rates = f"{shares['copies']:.1f} | {shares['shots']:.1f}"
    return f"| {len(dataset.samples):,} | {seconds:.1f} s | {rates} | {false} |"


def tiles_by_frame(folder: Path) -> list[tuple[Path, str, str]]:
    """The magnetic tiles' photos with their class. Frames under 300 apart form a group."""
    rows = []
    for place in sorted(folder.glob("MT_*")):
        frames = sorted((int(f.stem.rpartition("_")[2]), f) for f in place.glob("Imgs/*.jpg"))
        groups = np.cumsum(np.diff([number for number, _ in frames], prepend=0) >= 300)
        pairs = zip(frames, groups, strict=True)
        rows += [(file, place.name, f"{place.name} {group}") for (_, file), group in pairs]
    return rows


def print_planted(scratch: Path) -> None:
    columns = [planted(name, scratch / name) for name in DATASETS]
    print(f"| Found, in % | {' | '.join(DATASETS)} |\n|---|{'--:|' * len(DATASETS)}")
    for k, change in enumerate(CHANGES):
        print(f"| {change} | {' | '.join(f'{shares[str(k)]:.1f}' for shares, _ in columns)} |")
    print(f"| False joins | {' | '.join(str(false) for _, false in columns)} |\n")


def print_surfaces(scratch: Path) -> None:
    """The recipe on the magnetic tiles, over 40 random splits."""
    rows = tiles_by_frame(DATA / "magnetic-tile")
    labels = label_file(scratch / "tiles.csv", "file,label,frames", rows)
    print("| Kept on one side | Groups | Accuracy | The first ten splits |\n|---|--:|--:|--:|")
    for name, settings in {
        "Copies": {"copies": "pictures"},
        "Surfaces, the default": {},
        "Frames and copies": {"copies": "pictures", "columns": {"group": "frames"}},
        "Frames and surfaces": {"columns": {"group": "frames"}},
    }.items():
        config = {"dataset": {"path": str(labels)} | settings, "protocol": {"repeats": 40}}
        [result] = lbpbench.run(config, results_dir=scratch / "results").results
        figures = f"{result.mean:.1f}±{result.std:.1f} | {np.mean(result.accuracies[:10]):.1f}"
        print(f"| {name} | {len(set(result.dataset.units)):,} | {figures} |", flush=True)


def print_growth(scratch: Path) -> None:
    print("| Images | Cold search | Copies found, % | Shots found, % | Other joins |")
    print("|--:|--:|--:|--:|--:|")
    for count in 10_000, 100_000:
        print(many(count, scratch / str(count)), flush=True)


SECTIONS = {"planted": print_planted, "surfaces": print_surfaces, "growth": print_growth}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section](Path(temporary))
