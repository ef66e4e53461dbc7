"""The images that a method most often gets wrong, with thumbnails if the files are still there."""

import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbpbench.datasets.files import locate
from lbpbench.errors import UserError
from lbpbench.images.reading import read_image
from lbpbench.report.measures import confusion
from lbpbench.results.runs import Result

SIDE = 160


@dataclass(frozen=True)
class Mistake:
    file: str
    label: str
    taken_for: str
    wrong: int  # in this many splits
    tested: int
    picture: bytes | None  # JPEG
    other: bytes | None  # a training image of the class that it was taken for


def worst(result: Result, root: Path, most: int = 12) -> list[Mistake]:
    data, tested, wrong = result.dataset, Counter[int](), dict[int, Counter[int]]()
    for split, truths, given in zip(data.splits, result.truths, result.predictions, strict=True):
        tested.update(split["test"])
        for k in np.flatnonzero(truths != given):
            wrong.setdefault(split["test"][k], Counter())[int(given[k])] += 1
    # Among equals, one of each pair of classes before a second of any, the most confused first.
    rank, confused, seen = {}, confusion(result), Counter[tuple[int, int]]()
    for i in sorted(wrong):
        pair = data.labels[i], wrong[i].most_common(1)[0][0]
        rank[i] = -wrong[i].total(), tested[i], seen[pair], -confused[pair]
        seen[pair] += 1
    examples = {data.labels[i]: i for i in reversed(data.splits[0]["train"])}

    def picture(i: int) -> bytes | None:
        return thumbnail(locate(root, data.files[i]), data.digests[i])

    mistakes = []
    for i in sorted(rank, key=rank.__getitem__)[:most]:
        other = wrong[i].most_common(1)[0][0]
        names = data.files[i], data.classes[data.labels[i]], data.classes[other]
        mistakes.append(
            Mistake(*names, wrong[i].total(), tested[i], picture(i), picture(examples[other]))
        )
    return mistakes


def thumbnail(path: Path, digest: str) -> bytes | None:
    """None if the file is gone, or is no longer the one that was classified."""
    try:
        pixels = read_image(path, digest)
    except UserError:
        return None
    step = max(max(pixels.shape) // (4 * SIDE), 1)
    pixels = pixels[::step, ::step]
    if pixels.ndim == 3:
        pixels = pixels[:, :, :3] if pixels.shape[2] >= 3 else pixels[:, :, 0]
    if pixels.dtype != np.uint8:
        values = pixels.astype(float)
        pixels = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    image, out = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((SIDE, SIDE))
    image.save(out, "JPEG", quality=88)
    return out.getvalue()
