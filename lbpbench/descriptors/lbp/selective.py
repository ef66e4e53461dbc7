"""Scale selective LBP.

There are too many patterns for a histogram, so each image's codes are sorted and searched.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, Features, State
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.lbp.completed import completed
from lbpbench.descriptors.lbp.encoding import Encoding
from lbpbench.descriptors.lbp.extended import Radii
from lbpbench.descriptors.lbp.mappings import Mapping
from lbpbench.descriptors.lbp.neighbourhoods import circle
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.rules.turning import code_of, smallest_turn
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.channel import Channel
from lbpbench.images.filters import correlated
from lbpbench.kernels.graph import Program

_GAUSSIAN = np.exp(-(np.arange(-4, 5) ** 2) / (2 * 2**0.5))  # a standard deviation of 2^(1/4)
VOTES = 3  # a training image votes for this many times as many patterns as are kept
NONE = 2**32 - 1  # no pattern has this code


class ScaleSelectivePattern(Descriptor):
    """Scale selective LBP (SSLBP): the frequencies of common patterns, at their best scale.

    The commonest S/C and M/C patterns of CLBP are learnt from the training images. Each feature is
    one pattern's highest frequency over several levels of blur.
    """

    citation = "Guo, Wang, Zhou and You, IEEE Transactions on Image Processing 25(2), 2016"
    points: int = Field(24, ge=2, le=30, description="The number of sampling points P.")
    radii: Radii = Field(
        (3, 9), min_length=1, max_length=8, description="The radius of each circle, in pixels."
    )
    blurs: int = Field(
        4,
        ge=1,
        le=8,
        description="The number of levels of blur. The first level is the image itself.",
    )
    patterns: int = Field(
        600,
        ge=1,
        le=10_000,
        description="The number of patterns that are kept for each code and radius.",
    )

    @property
    def learns(self) -> bool:
        return True

    @property
    def sampling_points(self) -> list[Offsets]:
        return [circle(self.points, radius).rounded for radius in self.radii]

    def take_sample(self, work: SharedWork) -> Blocks:
        """Return the image's commonest patterns, followed by their shares of its pixels."""
        blocks, most = {}, VOTES * self.patterns
        for name, blurs in self._sorted_codes(work).items():
            found = np.unique(np.concatenate([_commonest(codes, most) for codes in blurs]))
            shares = _largest_shares(blurs, found)
            kept = np.argsort(-shares, kind="stable")[:most]
            votes = np.zeros((2, most))
            votes[:, : len(kept)] = found[kept], shares[kept]
            blocks[name] = Block.single(votes.ravel(), len(blurs[0]))
        return blocks

    def learn_state(self, samples: Features, labels: Array) -> State:
        state = {}
        for name, block in samples.blocks.items():
            codes, shares = (half.ravel() for half in np.hsplit(block.values, 2))
            found, numbers = np.unique(codes[shares > 0], return_inverse=True)
            order = np.argsort(-np.bincount(numbers, shares[shares > 0]), kind="stable")
            filled = np.append(found[order], [NONE] * self.patterns)
            state[name] = filled[: self.patterns].astype(int)
        return state

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return {
            name: Block.single(_largest_shares(blurs, state[name]), len(blurs[0]))
            for name, blurs in self._sorted_codes(work).items()
        }

    def _sorted_codes(self, work: SharedWork) -> dict[str, list[Array]]:
        def compute() -> dict[str, list[Array]]:
            codes: dict[str, list[Array]] = {}
            for channel in _blurred(work.grey, self.blurs):
                for scale, offsets in enumerate(self.sampling_points, 1):
                    encoding, program = _coding(offsets)
                    found = Scan(SharedWork(work.image), channel, encoding, "none").outputs(program)
                    found.sort(axis=1)
                    for name, own in zip(("S/C", "M/C"), found, strict=True):
                        codes.setdefault(f"scale {scale}, {name}", []).append(own)
            return codes

        return work.once((_coding, self.points, self.radii, self.blurs), compute, large=True)


def _blurred(channel: Channel, count: int) -> Iterator[Channel]:
    yield channel
    for _ in range(count - 1):
        taps = _GAUSSIAN / _GAUSSIAN.sum()
        yield (channel := channel.with_pixels(correlated(channel.array, taps, taps), channel.mask))


@cache
def _coding(offsets: Offsets) -> tuple[Encoding, Program]:
    """Trace the S/C and M/C codes: twice the smallest rotation, plus the centre's bit."""
    encoding = Encoding(offsets, Mapping.build)
    graph, parts = encoding.graph, completed(encoding.g, encoding.g.centre)
    turns = (code_of(graph, [bit.step for bit in smallest_turn(parts[name])]) for name in "SM")
    centre = code_of(graph, [parts["C"].step])
    return encoding, Program(
        graph, [("bins", graph.step("join", t, centre, detail=2)) for t in turns]
    )


def _commonest(codes: Array, most: int) -> Array:
    starts = np.flatnonzero(np.diff(codes, prepend=np.uint32(NONE)))
    order = np.argsort(-np.diff(starts, append=len(codes)), kind="stable")
    return np.asarray(codes[starts[order[:most]]])


def _largest_shares(blurs: list[Array], patterns: Array) -> Array:
    wanted = patterns.astype(np.uint32)
    counts = [codes.searchsorted(wanted, "right") - codes.searchsorted(wanted) for codes in blurs]
    return np.asarray(np.max(counts, axis=0) / len(blurs[0]))
