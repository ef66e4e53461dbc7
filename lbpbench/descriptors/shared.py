"""The work that the descriptors of one image have in common."""

import time
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, TypeVar

from lbpbench.images.channel import Channel
from lbpbench.images.colour import CHANNELS, Space
from lbpbench.images.image import Image

T = TypeVar("T")

SMALL = 1 << 19
"""Up to this many pixels, any number of results as large as the image may be kept."""

LARGE_KEPT = 3


class SharedWork:
    """A result is kept under all that decides it, never under a descriptor's name or class."""

    def __init__(self, image: Image) -> None:
        self.whole = image
        self._kept: dict[Hashable, tuple[Any, float]] = {}
        self._large: list[Hashable] = []
        self._saved = 0.0

    @cached_property
    def image(self) -> Image:
        """With nothing left of what lay outside its mask."""
        return self.whole.inside()

    @property
    def is_small(self) -> bool:
        return self.image.shape[0] * self.image.shape[1] <= SMALL

    def channels(self, space: Space) -> dict[str, Channel]:
        return {
            name: self.once(convert, partial(Channel.of, self.image, convert))
            for name, convert in CHANNELS[space].items()
        }

    def once(self, key: Hashable, compute: Callable[[], T], large: bool = False) -> T:
        """Of `large` results, each the size of the image, a photo keeps only the latest few."""
        if key in self._kept:
            self._saved += self._kept[key][1]
        else:
            start = self.clock()
            self._kept[key] = compute(), self.clock() - start
        result: T = self._kept[key][0]
        if large and not self.is_small:
            self._large = [*(other for other in self._large if other != key), key]
            if len(self._large) > LARGE_KEPT:
                del self._kept[self._large.pop(0)]
        return result

    def clock(self) -> float:
        """Seconds, as they would have passed had no work been shared."""
        return time.perf_counter() + self._saved
