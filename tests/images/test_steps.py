import numpy as np
import pytest
from scipy import ndimage
from textures import QUICK, config, save, texture

import lbpbench
from lbpbench import UserError
from lbpbench.images.image import Image
from lbpbench.images.steps import Step

PIXELS = texture(1, 0, 40)[:30]


def after(pixels=PIXELS, mask=None, **settings):
    return Step.build(settings).apply(Image(pixels, mask))


def test_crop():
    assert np.array_equal(after(name="crop", bottom=6, left=1).pixels, PIXELS[:24, 1:])
    assert np.array_equal(after(name="crop", top=10, side=10).pixels, PIXELS[15:25, 15:25])
    for settings in {"top": 30}, {"side": 31}:
        with pytest.raises(UserError, match="too small for this crop: 40x30"):
            after(name="crop", **settings)


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({"side": 15}, (15, 20)),
        ({"factor": 2}, (60, 80)),
        ({"width": 8}, (6, 8)),
        ({"width": 8, "height": 9}, (9, 8)),
    ],
)
def test_resize_takes_the_mask_and_the_level_of_white_along(settings, shape):
    image = after(
        np.dstack([PIXELS.astype(np.uint16)] * 3), PIXELS > 100, name="resize", **settings
    )
    assert image.pixels.shape == (*shape, 3) and image.mask.shape == shape and image.white == 65535


def test_normalise_and_the_filters():
    exact = 128 + 20 * (PIXELS - PIXELS.mean()) / PIXELS.std(ddof=1)
    assert after(name="normalise", round=False).pixels == pytest.approx(exact)
    assert np.array_equal(after(PIXELS / 7 + 3, name="normalise").pixels, exact.round())
    assert np.array_equal(after(name="median", width=5).pixels, ndimage.median_filter(PIXELS, 5))
    blurred = ndimage.gaussian_filter(PIXELS.astype(float), 2)
    assert after(name="blur", sigma=2).pixels == pytest.approx(blurred, abs=1e-4)


@pytest.mark.parametrize("name", ["resize", "normalise", "median", "blur"])
def test_no_step_lets_in_what_lies_outside_the_mask(name):
    mask = np.indices(PIXELS.shape).sum(axis=0) < 40
    settings = {"factor": 0.5} if name == "resize" else {}
    one, other = (
        after(np.where(mask, PIXELS, x), mask, name=name, **settings) for x in (0.0, np.nan)
    )
    assert np.array_equal(one.pixels[one.mask], other.pixels[other.mask])


def test_prepare_reaches_the_cache_the_table_and_a_model(photos, cli):
    for path in photos.glob("*/*"):  # each image gains a strip of noise, which is all that tells
        kind = ["noise", "blobs", "streaks"].index(path.parent.name)
        save(
            path,
            np.vstack(
                [texture(0, int(path.stem) + 9 * kind, 80), texture(kind, int(path.stem), 80)]
            ),
        )
    config("dataset: {path: photos}\ngrid: {prepare: [none, {name: crop, bottom: 80}]}")
    whole, cropped = lbpbench.run("config.yaml", overrides=QUICK[1::2]).results
    assert (
        whole.mean == 100 and cropped.mean < 60 and "bottom=80" in cropped.names["dataset.prepare"]
    )
    cli(
        "train", photos, *QUICK, "--set", "prepare=[{name: crop, top: 80}, median]", "-o", "a.model"
    )
    new = np.vstack([texture(2, 50, 80), texture(1, 50, 80)])
    model = lbpbench.load_model("a.model")
    assert model.predict(new)[0].label == "blobs" and model.map(new).labels.shape == (80, 80)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{name: crp}]", "Did you mean 'crop'"),
        ("resize", "one of side"),
        ("{name: median, width: 4}", "odd"),
    ],
)
def test_a_wrong_step_is_explained(text, cause, refusal):
    assert cause in refusal("check", config(f"dataset: demo\nprepare: {text}"))
