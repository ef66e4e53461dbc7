"""The check that a loaded model still computes what it computed when it was trained.

A model's file holds the features and the scores of one made-up image, which the file calls its
probe. Loading computes them again.
"""

import hashlib
from contextlib import suppress

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State, with_prefix
from lbpbench.descriptors.offsets import MAX_FRAME_REACH
from lbpbench.errors import UserError, error_context
from lbpbench.images.image import Image
from lbpbench.images.limits import check_size
from lbpbench.images.volume import Volume
from lbpbench.images.window_pooling import Window
from lbpbench.pipeline.image_sets import ImagesInMemory
from lbpbench.pipeline.lazy_images import LazyImage
from lbpbench.pipeline.model import Model, open_prepared

SHAPES = (72, 80), (200, 220), (500, 550)
PROBE_WINDOW = Window(8, 1)

FEATURE_TOLERANCE, SCORE_TOLERANCE = 1e-4, 1e-3
"""Shares of an array's total size, which allow for the last digits of another CPU."""


def picture(rows: int, columns: int) -> Array:
    """Return colour noise with a bar and a hot pixel. Released models rely on these pixels."""
    check_size(rows * columns)
    noise = hashlib.shake_128(b"lbpbench probe").digest(3 * rows * columns)
    fine = np.frombuffer(noise, np.uint8).reshape(rows, columns, 3).astype(np.int32)
    coarse = fine[np.arange(rows) // 5][:, np.arange(columns) // 7]
    pixels = (20 + (fine + np.roll(fine, 1, axis=1) + 2 * coarse) // 6).astype(np.uint8)
    pixels[rows - rows // 12 :], pixels[rows // 3, columns // 3] = 0, 255
    return pixels


def record(model: Model, usual_shape: tuple[int, int]) -> tuple[tuple[int, int], State]:
    """Return the smallest of the `SHAPES` that the model accepts, and its results on that probe.

    If it accepts none of them, the probe has the shape of a training image.
    """
    for shape in SHAPES:
        with suppress(UserError):
            return shape, _results(model, shape)
    name = model.fitted.pipeline.descriptor.name
    with error_context(f"{name}, on the made-up image that a model is checked by"):
        return usual_shape, _results(model, usual_shape)


def features_of(model: Model, shape: tuple[int, int]) -> Features:
    """Describe the probe of this shape."""
    pipeline = model.fitted.pipeline
    image = open_prepared(model, LazyImage("", lambda: _probe(model, shape)))
    images = ImagesInMemory.single(image)
    return images.features(pipeline.descriptor, model.fitted.descriptor_state, pipeline.learner)


def _probe(model: Model, shape: tuple[int, int]) -> Image:
    """Return the made-up picture. For a model of volumes, it drifts from frame to frame."""
    pixels = picture(*shape)
    if not model.takes_volumes:
        return Image(pixels)
    count = 2 * MAX_FRAME_REACH + 3
    return Image(
        pixels, volume=Volume(lambda: (np.roll(pixels, (k, 2 * k), (0, 1)) for k in range(count)))
    )


def values_of(features: Features) -> State:
    """Return the values of each block, or else those of some windows."""
    if features.local:
        [(_, describe)] = features.local
        part = describe().parts(0, PROBE_WINDOW.cell)[0]
        return {"windows": part.grid().windows(PROBE_WINDOW)[::3, ::3][:4, :4]}
    return {name: block.values for name, block in features.blocks.items()}


def scores_of(model: Model, features: Features) -> State:
    """Return the score of each class, or every number that is predicted if there are no classes."""
    found = model.fitted.predict_features(features)
    if found.scores is not None:
        scores = found.scores[:, : len(model.classes)] if features.local else found.scores
        return {"images": scores.reshape(len(model.classes))}
    return {"images": np.hstack([a for a in found.arrays.values() if a.dtype.kind == "f"])}


def agree(found: State, stored: State, tolerance: float) -> bool:
    """Say whether two states have the same arrays, each to within a share of its total size."""
    return list(found) == list(stored) and all(
        found[name].shape == array.shape
        and abs(found[name] - array).sum() <= tolerance * abs(array).sum()
        for name, array in stored.items()
    )


def _results(model: Model, shape: tuple[int, int]) -> State:
    features = features_of(model, shape)
    if features.length != model.fitted.feature_count:
        raise UserError("it gives features of another length.")
    scores = scores_of(model, features)
    return with_prefix("features", values_of(features)) | with_prefix("scores", scores)
