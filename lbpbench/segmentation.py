"""The Python function that segments one image from strokes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.directories import Directories
from lbpbench.images.legends import in_own_values
from lbpbench.learners.segmentation.segmenter import held_out_accuracy, window_weights
from lbpbench.runner.workspace import Workspace
from lbpbench.workflows.segment import method_of, segment_image


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result of `segment`. NumPy and Matplotlib treat it as the array of its `labels`.

    Attributes
    ----------
    labels : ndarray of shape (rows, columns), or with a last axis for colours
        Each pixel's class, as the value or the colour of that class's strokes.
    shares : dict
        Each class's percentage of the area, by its value or by a colour such as ``"#ff0000"``.
    accuracy : float or None
        The percentage of correct pixels on held-out strokes, with equal weight for every class. It
        is None unless every class has two separate strokes or more.
    windows : dict of int to float
        The side in pixels of each window that was used, with its weight.
    probabilities : ndarray of shape (rows, columns, classes), or None
        If they were asked for, the probabilities of the classes in the order of `shares`.

    Examples
    --------
    >>> found = Segmentation(np.array([[3, 7]]), {3: 50.0, 7: 50.0}, None, {6: 1.0})
    >>> np.asarray(found).tolist()
    [[3, 7]]
    """

    labels: Array = field(repr=False)
    shares: dict[int | str, float]
    accuracy: float | None
    windows: dict[int, float]
    probabilities: Array | None = field(default=None, repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.labels, dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `labels`."""
        return self.labels.shape


def segment(
    image: Any,
    strokes: Any,
    *,
    mask: Any = None,
    unlabelled: Any = None,
    probabilities: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> Segmentation:
    """Label every pixel of an image, from a few strokes on each class.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    strokes : array, Pillow image or path
        An image of the same size, in which each class has its own value or colour.
    mask : array, Pillow image or path, optional
        The pixels to label, which are those that are true or not zero.
    unlabelled : int or str, optional
        The value or the colour of unpainted pixels, or ``"none"``. By default they are 0, or
        transparent.
    probabilities : bool, default False
        Whether to return the probability of every class too.
    jobs : int, optional
        The number of threads for a large image. The default is the number of available cores.
    **settings
        Any of a config's keys ``descriptor``, ``classifier``, ``window`` and ``prepare``, and of
        a dataset's keys ``mask_values`` and ``mask_orientation``.

    Returns
    -------
    Segmentation
        The labels, each class's share of the area, and the accuracy on held-out strokes.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> from skimage import data
    >>> image = np.hstack([data.grass()[:128, :128], data.gravel()[:128, :128]])
    >>> strokes = np.zeros(image.shape, np.uint8)
    >>> strokes[[30, 90], 20:100], strokes[[30, 90], 156:236] = 1, 2
    >>> found = lbpbench.segment(image, strokes)
    >>> found.labels[64, [10, 245]].tolist(), round(found.shares[1], -1)
    ([1, 2], 50.0)
    """
    cell = method_of(settings)
    with Workspace(Directories.resolve(), jobs) as workspace:
        done = segment_image(image, strokes, mask, unlabelled, cell, workspace, probabilities)
    found, state = done.map, done.fitted.learner_state
    assert found.legend
    shares, keys = found.shares, found.legend.keys
    return Segmentation(
        labels=in_own_values(found.legend, found.labels),
        shares={key: shares.get(name, 0.0) for key, name in zip(keys, found.classes, strict=True)},
        accuracy=held_out_accuracy(state),
        windows=window_weights(state),
        probabilities=found.probabilities,
    )
