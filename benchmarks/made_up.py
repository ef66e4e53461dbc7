"""Datasets of any size for every task, which are made from seeded noise."""

from pathlib import Path

import numpy as np
import yaml
from images import echoed_noise, noise_dataset
from PIL import Image


def task_config(
    folder: Path, task: str, images: int, classes: int, side: int, **more: object
) -> Path:
    """Write a dataset of this size, and return a config that runs the task's defaults on it."""
    root = folder / f"{task}-{images}-{classes}-{side}"
    writers = {"regression": _measured, "segmentation": _mosaics, "anomaly": _scratched}
    settings = writers.get(task, _classes)(root, images, classes, side)
    (config := root.with_suffix(".yaml")).write_text(
        yaml.safe_dump({"task": task} | settings | more)
    )
    return config


def _classes(root: Path, images: int, classes: int, side: int) -> dict:
    return {"dataset": {"path": str(noise_dataset(root, images, classes, side))}}


def _measured(root: Path, images: int, classes: int, side: int) -> dict:
    """The target is the strength of the echo."""
    root.mkdir(exist_ok=True)
    random, rows = np.random.default_rng(0), ["file,label"]
    for number, echo in enumerate(random.uniform(0, 1, images)):
        Image.fromarray(echoed_noise(random, side, 1, 1, echo)).save(root / f"{number}.jpg")
        rows.append(f"{number}.jpg,{echo:.4f}")
    (root / "echoes.csv").write_text("\n".join(rows))
    return {"dataset": {"path": str(root / "echoes.csv")}}


def _mosaics(root: Path, images: int, classes: int, side: int) -> dict:
    """Each image has four quarters, of classes that are drawn at random."""
    root.mkdir(exist_ok=True)
    random, half = np.random.default_rng(0), side // 2
    for number in range(images):
        labels = np.resize(random.permutation(classes), (2, 2))
        quarters = [
            [echoed_noise(random, half, k % 3, k // 3 % 3 + 1, np.cos(k // 9 + 0.5)) for k in row]
            for row in labels
        ]
        truth = np.kron(1 + labels, np.ones((half, half))).astype(np.uint8)
        for ending, pixels in ("", np.block(quarters)), ("_labels", truth):
            Image.fromarray(pixels).save(root / f"{number}{ending}.png", compress_level=1)
    return {"dataset": {"path": str(root), "annotation": "{stem}_labels.png"}}


def _scratched(root: Path, images: int, classes: int, side: int) -> dict:
    """One image in five has a dark line."""
    random = np.random.default_rng(0)
    for number in range(images):
        pixels, name = echoed_noise(random, side, 1, 1, 0.8), "good"
        if number % 5 == 0:
            top, left = random.integers(side // 4, side // 2, 2)
            pixels[top : top + 2, left : left + 30], name = 40, "scratched"
        (root / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name / f"{number}.png", compress_level=1)
    return {"dataset": {"path": str(root), "normal": "good"}}
