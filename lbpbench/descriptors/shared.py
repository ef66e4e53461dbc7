"""The intermediate results that the descriptors of one image share."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from lbpbench.errors import UserError
from lbpbench.images.channel import Channel
from lbpbench.images.colour import CHANNELS, Space
from lbpbench.images.image import Image

T = TypeVar("T")

SMALL = 1 << 19
"""Up to this many pixels, any number of results as large as the image may be kept."""

LARGE_KEPT = 3
"""For a larger image, only this many such results are kept."""


class SharedWork:
    """One decoded image, with a memo of what descriptors have computed from it.

    A result is kept under everything that decides it, and never under a descriptor's name.

    Parameters
    ----------
    image : Image
        The decoded and prepared image or volume. A descriptor gets it from `whole` or `volume`,
        each of which refuses the other kind.
    """

    def __init__(self, image: Image) -> None:
        self.given = image
        self._kept: dict[Hashable, tuple[Any, float]] = {}
        self._large: list[Hashable] = []
        self._timed: set[Hashable] = set()
        self._seconds_saved = 0.0

    @cached_property
    def whole(self) -> Image:
        """The image, which must be a single picture."""
        if self.given.volume:
            raise UserError(
                "has several pages or frames. Save each as its own file, or describe them together "
                "with lbp-top or vlbp: see docs/video.md"
            )
        return self.given

    @property
    def volume(self) -> Image:
        """The image, which must have several frames."""
        if not self.given.volume:
            raise UserError(
                "is a single picture, and this descriptor needs a video or a stack of frames"
            )
        return self.given

    @property
    def first_frame(self) -> "SharedWork":
        """The work on a volume's first frame, or this same work for a single picture."""
        return self._first_frame if self.given.volume else self

    @cached_property
    def _first_frame(self) -> "SharedWork":
        return SharedWork(replace(self.given, volume=None))

    @cached_property
    def image(self) -> Image:
        """The image cut to its mask, with no trace of the pixels outside the mask."""
        return self.whole.cropped_to_mask()

    @property
    def is_small(self) -> bool:
        """Whether the image is small enough for all its intermediate results to be kept."""
        return not self.given.volume and self.image.shape[0] * self.image.shape[1] <= SMALL

    @property
    def grey(self) -> Channel:
        """The image's grey channel."""
        return self.channels("grey")["grey"]

    def channels(self, space: Space) -> dict[str, Channel]:
        """Return the image's channels in a colour space, by name."""
        return {
            name: self.once(convert, partial(Channel.of, self.image, convert))
            for name, convert in CHANNELS[space].items()
        }

    def once(self, key: Hashable, compute: Callable[[], T], large: bool = False) -> T:
        """Return the result that is kept under a key, and call `compute` if there is none.

        A `large` result is as large as the image. For a large image, only the latest few are kept.
        """
        if key not in self._kept:
            start = self.clock()
            self._kept[key] = compute(), self.clock() - start
        elif key not in self._timed:
            self._seconds_saved += self._kept[key][1]
        self._timed.add(key)
        result: T = self._kept[key][0]
        if large and not self.is_small:
            self._large = [*(other for other in self._large if other != key), key]
            if len(self._large) > LARGE_KEPT:
                del self._kept[self._large.pop(0)]
        return result

    def start_timing(self) -> float:
        """Return the `clock`, and from now on count the time of each result that is reused."""
        self._timed.clear()
        return self.clock()

    def clock(self) -> float:
        """Return the time in seconds, as it would be if descriptors had shared no work."""
        return time.perf_counter() + self._seconds_saved
