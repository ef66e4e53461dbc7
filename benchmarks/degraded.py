"""The recipe's accuracy on degraded test images of Outex TC10, as a Markdown table.

python benchmarks/degraded.py

Every image is first brought to a mean of 128 and a deviation of 20. Training images stay clean,
and every ninth test image is used. It needs outex-tc10 in LBPBENCH_DATA.
"""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import lbpbench
from lbpbench.core.places import Places

random = np.random.default_rng(0)


def standard(path: Path) -> np.ndarray:
    pixels = np.asarray(Image.open(path).convert("L"), float)
    return 128 + 20 * (pixels - pixels.mean()) / pixels.std()


def salted(pixels: np.ndarray, share: float) -> np.ndarray:
    struck = random.random(pixels.shape) < share
    return np.where(struck, random.choice([0, 255], pixels.shape), pixels)


def compressed(pixels: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file), float)


DEGRADATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Clean": lambda pixels: pixels,
    "Noise σ 5": lambda pixels: random.normal(pixels, 5),
    "Noise σ 10": lambda pixels: random.normal(pixels, 10),
    "Blur σ 1": lambda pixels: ndimage.gaussian_filter(pixels, 1),
    "Salt and pepper 5%": lambda pixels: salted(pixels, 0.05),
    "15%": lambda pixels: salted(pixels, 0.15),
    "JPEG 50": compressed,
}

if __name__ == "__main__":
    listing = {"dataset": "outex-tc10", "descriptor": "lbp-riu2", "classifier": "chi-square"}
    data = lbpbench.run(listing).results[0].dataset
    root, labels = Places.resolve().data / "outex-tc10", np.array(data.labels)
    train, test = data.splits[0]["train"], data.splits[0]["test"][::9]
    clean, new = ([standard(root / data.files[i]) for i in side] for side in (train, test))
    print(f"| | {' | '.join(DEGRADATIONS)} |\n|---|{'--:|' * len(DEGRADATIONS)}")
    for descriptor in "texture-cues", "multiview-clbp":
        fitted = lbpbench.TextureClassifier(descriptor).fit(clean, labels[train])
        scores = (fitted.score(list(map(f, new)), labels[test]) for f in DEGRADATIONS.values())
        print(f"| `{descriptor}` | {' | '.join(f'{100 * score:.1f}' for score in scores)} |")
