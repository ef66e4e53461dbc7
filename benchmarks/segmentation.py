"""Segmentation beside a random forest on scikit-image's filters, which is ilastik's approach.

python benchmarks/segmentation.py [strokes] [labels]

This prints the accuracies as Markdown tables. It needs outex-us, uhcs and isbi2012 in
LBPBENCH_DATA, and the extra `deep`. `run.py segmentation` gives the times and the memory.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from images import DATA, decode
from PIL import Image
from rows import Rows, alone, share
from scipy import ndimage
from skimage import data
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from timing import Workplace, python, side_by_side

import lbpbench
from lbpbench.splits.protocols import Strokes
from lbpbench.tasks.segmentation.metrics import confusion_counts, mean_iou, pixel_accuracy

SETS = {
    "Outex US": ("outex-us", "0*.png", "gt.png"),
    "UHCS": ("uhcs/train", "images/*", "../labels/{name}"),
    "ISBI 2012": ("isbi2012", "image/*", "../label/{name}"),
}
SMOOTHING = 2, 8  # The forest gets whichever σ suits each dataset.
PIXELS_PER_IMAGE = 5000


def forest(
    training: Sequence[tuple[np.ndarray, np.ndarray]], image: np.ndarray, sigmas: Sequence[float]
) -> Iterator[np.ndarray]:
    """Fit 50 trees to labelled pixels, and yield the image's labels for each smoothing."""
    describe = partial(multiscale_basic_features, sigma_max=4, workers=1)
    features, random, rows, targets = describe(image), np.random.default_rng(0), [], []
    for pixels, labels in training:
        chosen = random.permutation(np.flatnonzero(labels))[:PIXELS_PER_IMAGE]
        own = features if pixels is image else describe(pixels)
        rows.append(own.reshape(labels.size, -1)[chosen])
        targets.append(labels.ravel()[chosen])
    trees = RandomForestClassifier(50, max_depth=10, random_state=0)
    trees.fit(np.vstack(rows), np.concatenate(targets))
    found = trees.predict_proba(features.reshape(image.size, -1)).reshape(*image.shape, -1)
    for sigma in sigmas:
        yield trees.classes_[ndimage.gaussian_filter(found, (sigma, sigma, 0)).argmax(axis=2)]


def labelled(folder: Path, pattern: str, template: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each image by its name, with its classes numbered from 1."""
    paths = sorted(folder.glob(pattern))
    truths = [decode(path.parent / template.format(name=path.name)) for path in paths]
    values = np.unique(np.concatenate(list(map(np.unique, truths))))
    return {
        path.relative_to(folder).as_posix(): (decode(path), 1 + np.searchsorted(values, truth))
        for path, truth in zip(paths, truths, strict=True)
    }


def _forest_scores(name: str, pair: tuple[np.ndarray, np.ndarray]) -> list[tuple[float, float]]:
    image, truth = pair
    found = forest([(image, Strokes().draw(truth, name))], image, SMOOTHING)
    counts = (confusion_counts(truth, labels, truth.max()) for labels in found)
    return [(pixel_accuracy(each), mean_iou(each)) for each in counts]


def _our_scores(dataset: dict, results: str, **settings: object) -> str:
    config = {"task": "segmentation", "dataset": dataset | {"unlabelled": "none"}} | settings
    [result] = lbpbench.run(config, results_dir=results).results
    return f"{np.mean(result.measure('pixel-accuracy')):.1f}, {result.mean:.1f}"


def strokes(results: str) -> None:
    """Pixel accuracy and mean IoU from the same strokes, as means over the images."""
    print(f"| From strokes | {' | '.join(SETS)} |\n|---|--:|--:|--:|")
    for descriptor in "local-texture", "network":
        datasets = ({"path": DATA / folder, "annotation": t} for folder, _, t in SETS.values())
        row = [_our_scores(d, results, protocol="strokes", descriptor=descriptor) for d in datasets]
        print(f"| `{descriptor}` | {' | '.join(row)} |", flush=True)
    row = []
    for folder, *layout in SETS.values():
        mixed = {n: p for n, p in labelled(DATA / folder, *layout).items() if np.ptp(p[1])}
        with ProcessPoolExecutor() as pool:
            means = np.mean(list(pool.map(_forest_scores, mixed, mixed.values())), axis=0)
        row.append("{:.1f}, {:.1f}".format(*means[means[:, 1].argmax()]))
    print(f"| The tuned forest | {' | '.join(row)} |\n", flush=True)


def labels(results: str) -> None:
    """Pixel accuracy and mean IoU on UHCS's four `validate` images, from its 20 `train` images."""
    print("| From label images | UHCS |\n|---|--:|")
    _, *layout = SETS["UHCS"]
    for descriptor in "local-texture", "network":
        dataset = {"path": DATA / "uhcs", "annotation": layout[1]}
        print(f"| `{descriptor}` | {_our_scores(dataset, results, descriptor=descriptor)} |")
    train, test = (labelled(DATA / "uhcs" / side, *layout) for side in ("train", "validate"))
    counts = np.zeros((len(SMOOTHING), 4, 4), int)
    for image, truth in test.values():
        counts += [
            confusion_counts(truth, f, 4) for f in forest([*train.values()], image, SMOOTHING)
        ]
    best = max(counts, key=mean_iou)
    print(f"| The tuned forest | {pixel_accuracy(best):.1f}, {mean_iou(best):.1f} |\n")


def mosaic(side: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three textures in curved regions, with the regions' numbers."""
    noise = np.random.default_rng(seed).normal(size=(3, 6, 6)).astype(np.float32)
    enlarged = (Image.fromarray(n).resize((side, side), Image.Resampling.BICUBIC) for n in noise)
    truth = np.argmax(list(map(np.asarray, enlarged)), axis=0).astype(np.uint8)
    textures = (
        np.pad(t(), (0, side), "symmetric")[:side, :side]
        for t in (data.brick, data.grass, data.gravel)
    )
    return np.choose(truth, list(textures)), truth + 1


def segmentation(place: Workplace) -> Rows:
    image, truth = mosaic(512, 0)
    painted = Strokes().draw(truth, "mosaic")
    lbpbench.segment(image, painted)
    with threadpool_limits(1):
        ours, theirs = side_by_side(
            9,
            partial(lbpbench.segment, image, painted, jobs=1),
            lambda: list(forest([(image, painted)], image, [8])),
        )
    yield share("`segment` on 512x512, training included", ours, "the tuned forest", theirs)
    image, truth = mosaic(10_000, 1)
    painted = np.zeros_like(truth)
    painted[::2000, 500:-500] = truth[::2000, 500:-500]
    for name, pixels in {"large.png": image, "strokes.png": painted}.items():
        Image.fromarray(pixels).save(place.folder / name, compress_level=1)
    files = place.folder / "large.png", place.folder / "strokes.png"
    command = place.command("segment", *files, "--output", place.folder / "labels.png")
    yield alone("`segment` on 100 megapixels", command)
    python(*_training_command(place, 10))  # This compiles the kernels.
    for count in 20, 200:
        yield alone(f"`train` on {count} label images of 512x512", _training_command(place, count))


def _training_command(place: Workplace, count: int) -> list[object]:
    """Write `count` mosaics with their label images, and return the command that trains on them."""
    folder = place.folder / f"mosaics{count}"
    folder.mkdir()
    for number in range(count):
        for ending, pixels in zip(("", "_labels"), mosaic(512, number), strict=True):
            Image.fromarray(pixels).save(folder / f"{number}{ending}.png", compress_level=1)
    settings = "--set", "dataset.annotation={stem}_labels.png", "--set", "dataset.copies=bytes"
    return place.cold(
        "train", folder, "--task", "segmentation", *settings, "--output", folder / "m"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for section in sys.argv[1:] or ["strokes", "labels"]:
            {"strokes": strokes, "labels": labels}[section](temporary)
