"""Counting a soft code, in which each pixel shares its weight among several bins."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.mappings import Mapping
from lbpbench.descriptors.pooling import Codes, Regions
from lbpbench.errors import UserError
from lbpbench.kernels.graph import Program

FEW_BITS = 8  # Up to this many bits, listing every code is quicker than listing the uniform ones.
MAX_TOTALS = 1 << 25


@dataclass(frozen=True, eq=False)
class SoftVotes:
    """The program and the table that count one soft histogram.

    Attributes
    ----------
    program : Program
        It gives each pixel's group, which is its bin in any ordinary codes that are joint with the
        soft one; then the pixel's weight; and then the membership of each bit.
    table : ndarray
        The bin of each code, or of each uniform run if `is_by_run`.
    size : int
        The number of the soft code's own bins.
    groups_before : int
        The number of bins of the codes that come before the soft one in the joint histogram.
    """

    program: Program
    table: Array
    is_by_run: bool
    size: int
    groups_before: int

    @classmethod
    def of(cls, program: Program, mapping: Mapping, size: int, groups_before: int) -> "SoftVotes":
        """Choose the quicker way of counting that the mapping allows."""
        bits = program.maps - 2
        if bits > FEW_BITS and (table := mapping.bin_of_each_run(bits)) is not None:
            return cls(program, table, True, size, groups_before)
        return cls(program, mapping.bin_of_each_code(bits), False, size, groups_before)

    def pooled(self, strips: Iterable[tuple[int, Array]], codes: Codes, regions: Regions) -> Array:
        """Return the votes of shape (regions, bins), from strips of the program's maps.

        `codes` gives the shape of the maps, and the pixels that count.
        """
        voting, bits, [groups] = kernels.voting, self.program.maps - 2, self.program.sizes
        shape = regions.size, groups, max(len(self.table), voting.LOW_CODES)
        if np.prod(shape) > MAX_TOTALS:
            raise UserError("has too many soft codes to count. Use fewer points or regions")
        totals, (firsts, edges, _) = np.zeros(shape), regions
        for top, maps in strips:
            weights, memberships = maps[1].view(np.float32), maps[2:].view(np.float32)
            if codes.counted is not None:
                outside = ~codes.counted[top : top + len(weights)]
                np.copyto(weights[:, : codes.shape[1]], 0, where=outside)
            arguments = maps[0], weights, memberships, firsts[top:], edges, totals
            if self.is_by_run:
                voting.vote_uniform(*arguments, np.empty(2 * bits), np.empty(bits + 1))
            else:
                scratch = (
                    np.empty(voting.LOW_CODES),
                    np.empty(shape[2]),
                    np.empty(shape[2], np.int64),
                )
                voting.vote(*arguments, *scratch)
        by_group = totals.reshape(-1, shape[2])[:, : len(self.table)]
        bins = self.size * np.arange(len(by_group))[:, None] + self.table
        mapped = np.bincount(bins.ravel(), by_group.ravel(), self.size * len(by_group))
        in_order = mapped.reshape(shape[0], self.groups_before, -1, self.size).swapaxes(2, 3)
        return in_order.reshape(shape[0], -1)
