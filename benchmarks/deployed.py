"""Labelling with a stored model."""

from functools import partial

import numpy as np
from images import decode, uiuc_files
from PIL import Image
from rows import Rows, alone, share
from timing import Workplace, python, side_by_side

FEATURES = "import sys, lbpbench; lbpbench.histogram(sys.argv[1], 'texture-cues')"


def models(place: Workplace) -> Rows:
    """The recipe, trained on all of a dataset. The new images are 200x200 crops of UIUC."""
    photos = [decode(path) for path in uiuc_files()]
    for k in range(10_000):
        folder = place.folder / "new" / ("tenth" if k < 1000 else "rest")
        folder.mkdir(parents=True, exist_ok=True)
        crop = photos[k % 1000][k // 1000 * 25 :, k // 1000 * 40 :][:200, :200]
        Image.fromarray(crop).save(folder / f"{k}.png", compress_level=1)
    large = np.tile(np.dstack(photos[:3]), (7, 7, 1))[:3000, :4000]
    Image.fromarray(large).save(place.folder / "large.jpg")
    new, model = place.folder / "new", place.folder / "trial.model"
    for name in "kth-tips", "uiuc":
        (config := place.folder / "train.yaml").write_text(f"dataset: {name}")
        python(*place.command("train", config, "--output", model))
        about = f"{name}'s model ({model.stat().st_size / 1e6:.0f} MB)"
        one = partial(python, *place.command("predict", model, new / "tenth/0.png"))
        ours, numpy = side_by_side(15, one, partial(python, "-c", "import numpy"))
        yield share(f"One image from {about}", ours, "`import numpy`", numpy)
        ours, theirs = side_by_side(
            1,
            partial(python, *place.command("predict", model, new)),
            lambda: python(*place.cold("extract", new, "--set", "dataset.copies=bytes")),
        )
        yield share("10,000 images from it", ours, "`extract`", theirs)
    yield alone("1,000 images from it", place.command("predict", model, new / "tenth"))
    yield alone("10,000 again", place.command("predict", model, new))
    mapping = "predict", model, place.folder / "large.jpg", "--map", place.folder / "maps"
    ours, theirs = side_by_side(
        1,
        partial(python, *place.command(*mapping)),
        partial(python, "-c", FEATURES, place.folder / "large.jpg"),
    )
    yield share("A 12-megapixel map from it", ours, "that image's features", theirs)
