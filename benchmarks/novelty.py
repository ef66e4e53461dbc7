"""How well models know what they do not know, as Markdown tables.

python benchmarks/novelty.py [unknown] [collections] [maps]

It needs kth-tips, curet, orl, magnetic-tile and kolektor-sdd in LBPBENCH_DATA.
"""

import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from copies import tiles_by_frame
from images import DATA
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

import lbpbench
from lbpbench.tasks.classification.metrics import calibration_error

SPLITS = {("kth-tips", 5): 10, ("kth-tips", 40): 6, ("curet", 5): 2, ("curet", 40): 1}
SIDE = 200


def blanks(random: np.random.Generator) -> Iterator[np.ndarray]:
    """Black, white, and a lens cap's noise: raw, smoothed and as JPEG."""
    yield from (np.full((SIDE, SIDE), level, np.uint8) for level in (0, 255))
    for level, noise in (1, 0.6), (2, 1), (4, 2), (8, 3):
        frame = random.normal(level, noise, (SIDE, SIDE))
        for each in frame, ndimage.gaussian_filter(frame, 0.7):
            yield (pixels := each.round().clip(0, 255).astype(np.uint8))
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
            yield np.asarray(Image.open(file))


def texts(random: np.random.Generator) -> Iterator[np.ndarray]:
    yield from (data.text(), data.page())
    for size in 9, 12, 15, 18:
        page = Image.new("L", (SIDE, SIDE), 255)
        for top in range(0, SIDE, size + 1):
            line = "".join(random.choice(list("abcdefghijklmnop  stu"), 50))
            ImageDraw.Draw(page).text((2, top), line, fill=0, font_size=size)
        yield np.asarray(page)


def noises(random: np.random.Generator) -> Iterator[np.ndarray]:
    """Uniform and Gaussian white noise, in grey and in colour."""
    for side in 128, 200, 400:
        yield random.integers(0, 256, (side, side), np.uint8)
        yield random.integers(0, 256, (side, side, 3), np.uint8)
        for deviation in 10, 25, 50:
            yield random.normal(128, deviation, (side, side)).clip(0, 255).astype(np.uint8)


def portraits() -> list:
    return [data.astronaut(), data.camera(), *sorted((DATA / "orl").glob("*/1.pgm"))]


def divided(name: str, count: int, random: np.random.Generator) -> tuple[list, list, list]:
    """Images to train on, others of their classes, and those of the other classes."""
    classes = [sorted(folder.iterdir()) for folder in sorted((DATA / name).glob("*/"))]
    random.shuffle(classes)
    held, training, known = round(len(classes) / 5), [], []
    for files in classes[held:]:
        random.shuffle(files)
        taken = min(count, len(files) - 1)
        training, known = training + files[:taken], known + files[taken:]
    return training, known, [file for files in classes[:held] for file in files]


def trained(files: list[Path], folder: Path, tile: int = 0) -> Path:
    (folder / "labels.csv").write_text("".join(f"{f},{f.parent.name}\n" for f in files))
    config = {"dataset": {"path": str(folder / "labels.csv"), "copies": "bytes"}}
    lbpbench.train(config, folder / "trial.model", tile=tile)
    return folder / "trial.model"


def measures(model: Path, known: list, others: list[list]) -> list[float]:
    found = lbpbench.predict(model, [*known, *(image for images in others for image in images)])
    right = np.array([p.nearest == f.parent.name for p, f in zip(found, known, strict=False)])
    sure = np.array([p.probability for p in found[: len(known)]])
    unknown = np.split([p.label is None for p in found], np.cumsum([len(known), *map(len, others)]))
    return [
        100 * right.mean(),
        calibration_error(sure, right),
        *(100 * u.mean() for u in unknown[:-1]),
    ]


def unknown(folder: Path) -> None:
    """A fifth of the classes never train."""
    print(
        "| | Splits | Accuracy | Calibration error | Unknown: known classes | Other classes "
        "| Blank | Text | Portraits | A class of one moves: known | The others, at most |\n|---|"
        + "--:|"
        * 10
    )
    (folder / "one").mkdir()
    Image.fromarray(data.gravel()[:SIDE, :SIDE]).save(one := folder / "one" / "1.png")
    for (name, count), splits in SPLITS.items():
        rows = []
        for seed in range(splits):
            training, known, new = divided(name, count, random := np.random.default_rng(seed))
            others = [new, list(blanks(random)), list(texts(random)), portraits()]
            both = training, [*training, one]
            rows.append([measures(trained(files, folder), known, others) for files in both])
        plain, more = np.swapaxes(rows, 0, 1)
        cells = [
            f"{column.mean():.1f}"
            + (f" ({column.min():.1f} to {column.max():.1f})" if k in (1, 2, 3) else "")
            for k, column in enumerate(plain.T)
        ]
        moved = abs((more - plain).mean(axis=0))
        cells += [f"{moved[2]:.1f}", f"{moved[3:].max():.1f}"]
        print(f"| {name} ({count}) | {splits} | {' | '.join(cells)} |", flush=True)


def collection(name: str) -> list[tuple[Path, str, str]]:
    """Each photo with its class, and with the object that it shows as far as the names tell."""
    if name == "kth-tips":
        return [(file, file.parent.name, str(file)) for file in sorted((DATA / name).glob("*/*"))]
    if name == "magnetic-tile":
        return tiles_by_frame(DATA / name)
    rows = []
    for file in sorted((DATA / name).glob("*/*.jpg")):
        if file.parent.name not in ("kos26", "kos34"):  # which repeat other folders
            has_crack = np.asarray(Image.open(file.with_name(f"{file.stem}_label.bmp"))).any()
            rows.append((file, "cracked" if has_crack else "good", file.parent.name))
    return rows


def collections(folder: Path) -> None:
    """A model of each collection meets the others. Two thirds of its objects train."""
    names = "kth-tips", "magnetic-tile", "kolektor-sdd"
    photos = {name: collection(name) for name in names}
    print(f"| Trained on | {' | '.join(names)} | Text | Portraits | Noise |\n|---|" + "--:|" * 6)
    for name in names:
        rates = []
        for seed in range(3):
            random = np.random.default_rng(seed)
            objects = random.permutation(sorted({group for *_, group in photos[name]}))
            held_out = set(objects[: len(objects) // 3])
            rows = (f"{f},{label}\n" for f, label, group in photos[name] if group not in held_out)
            (folder / "labels.csv").write_text("".join(rows))
            lbpbench.train(folder / "labels.csv", model := folder / "trial.model", tile=0)
            tests = [
                [file for file, _, group in photos[other] if other != name or group in held_out]
                for other in names
            ]
            tests += [list(texts(random)), portraits(), list(noises(random))]
            found = (lbpbench.predict(model, images) for images in tests)
            rates.append([100 * np.mean([p.label is None for p in each]) for each in found])
        cells = (f"{r.mean():.1f} ({r.min():.1f} to {r.max():.1f})" for r in np.transpose(rates))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def mosaic(files: list[Path], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The cells around seeded points, each showing one image, mirrored as far as it must reach."""
    places = np.indices((400, 400))
    points = random.uniform(40, 360, (len(files), 2))
    cells = np.argmin([np.hypot(places[0] - y, places[1] - x) for y, x in points], axis=0)
    layers = []
    for file, point in zip(files, points.astype(int), strict=True):
        padded = np.pad(np.asarray(Image.open(file).convert("L")), 400, "reflect")
        top, left = 400 + SIDE // 2 - point
        layers.append(padded[top : top + 400, left : left + 400])
    return np.choose(cells, layers), cells


def maps(folder: Path) -> None:
    print("| | Mosaics | Right | The worst mosaic | Unknown |\n|---|--:|--:|--:|--:|")
    for count in 5, 40:
        training, known, _ = divided("curet", count, random := np.random.default_rng(0))
        model, rows = lbpbench.load_model(trained(training, folder, 64)), []
        for k in range(40):
            by_class = {known[i].parent.name: known[i] for i in random.permutation(len(known))[:50]}
            files = list(by_class.values())[: 2 + k % 4]
            pixels, cells = mosaic(files, random)
            truth = np.array([model.classes.index(file.parent.name) + 1 for file in files])[cells]
            inner = sum(ndimage.distance_transform_edt(cells == c) for c in range(len(files))) > 32
            labels = model.map(pixels).labels[inner]
            rows.append([100 * np.mean(labels == truth[inner]), 100 * np.mean(labels == 0)])
        (right, none), worst = np.mean(rows, axis=0), np.min(rows, axis=0)[0]
        print(
            f"| curet ({count}) | {len(rows)} | {right:.1f} | {worst:.1f} | {none:.1f} |",
            flush=True,
        )


SECTIONS = {"unknown": unknown, "collections": collections, "maps": maps}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section](Path(temporary))
