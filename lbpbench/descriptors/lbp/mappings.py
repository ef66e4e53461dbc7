"""Mappings, which assign each code to a bin of the histogram.

The mappings none, u2, riu2 and ri correspond to scikit-image's methods default, nri_uniform,
uniform and ror.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.user_code import user_code_errors
from lbpbench.descriptors.rules.turning import code_of
from lbpbench.errors import UserError
from lbpbench.kernels.graph import GRADES, Graph

MAX_TABLE_BITS, MAX_INVARIANT_BITS = 16, 24


class Mapping(Component):
    """Base class for mappings, which assign each code to a bin of the histogram.

    To write your own, implement `bin` and name the class with `lbpbench.register`. Any LBP
    descriptor then accepts that name as its `mapping`. A mapping takes no parameters. Your `bin` is
    stored as a table, so it works for codes of up to 16 bits.

    Examples
    --------
    Map each code to its number of changes between 0 and 1 around the circle. With four points, the
    labels 0, 2 and 4 give three bins. The bits here are 0, 0, 1, 1, which have two changes.

    >>> import lbpbench
    >>> @lbpbench.register("example-changes")
    ... class Changes(lbpbench.Mapping):
    ...     def bin(self, bits):
    ...         return sum(bits[p] != bits[p - 1] for p in range(len(bits)))
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "lbp", points=4, mapping="example-changes").tolist()
    [0.0, 1.0, 0.0]
    """

    kind = "mapping"

    def bin(self, bits: tuple[int, ...]) -> Any:
        """Return the label of the bin for one code.

        Parameters
        ----------
        bits : tuple of int
            The bits of the code, each 0 or 1. ``bits[p]`` comes from point p.

        Returns
        -------
        object
            A hashable, sortable label, such as a number or a tuple, but not None or NaN. Each
            distinct label becomes one bin, and the bins are in increasing order of their labels.
        """
        raise NotImplementedError("a mapping must define the method bin(self, bits)")

    def _labels(self, points: int) -> Sequence[Any] | Array:
        """Return the label of every code from 0 to 2**points - 1."""
        return [self.bin(bits[::-1]) for bits in product((0, 1), repeat=points)]

    def bin_of_each_code(self, points: int) -> Array:
        """Return the lookup table from codes to bins.

        Parameters
        ----------
        points : int
            The number of bits in a code, at most 16.

        Returns
        -------
        ndarray of uint32, shape (2**points,)
            The index of each code's bin.
        """
        if points not in self._tables:
            self._check_table_size(points)
            with user_code_errors(f"the mapping {self.name}", self.bin):
                labels = self._labels(points)
                bins = {label: k for k, label in enumerate(sorted(set(labels)))}
                if None in bins or any(label != label for label in bins):
                    raise UserError("bin must return a label for every code, never None or NaN")
            self._tables[points] = np.array(
                [bins[labels[k]] for k in range(1 << points)], np.uint32
            )
        return self._tables[points]

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        """Add the steps that compute each pixel's bin to a rule's graph.

        The default looks the code up in `bin_of_each_code`. Most built-in mappings override this
        method with arithmetic that needs no such table.

        Parameters
        ----------
        graph : Graph
            The graph of the rule that is being traced.
        bits : sequence of int
            The number of the step that gives each bit.

        Returns
        -------
        int
            The number of the step that gives the bin.
        """
        table = self.bin_of_each_code(len(bits))
        return graph.lookup(code_of(graph, bits), table)

    def bin_of_each_run(self, points: int) -> Array | None:
        """Return a table of bins like `run_bins`, if all the non-uniform codes share one bin.

        Parameters
        ----------
        points : int
            The number of bits in a code.

        Returns
        -------
        ndarray or None
            The table, with which a soft code need not list every code. The default is None.
        """
        return None

    @cached_property
    def _tables(self) -> dict[int, Array]:
        return {}

    def _check_table_size(self, points: int) -> None:
        if points > MAX_TABLE_BITS:
            raise UserError(
                f"mapping {self.name} at {points} points needs {2**points:,} entries, and the "
                f"limit is {MAX_TABLE_BITS} points (65,536). Use mapping u2 or riu2."
            )


class Plain(Mapping):
    """No mapping: every code has its own bin."""

    def _labels(self, points: int) -> Sequence[Any]:
        return range(1 << points)

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        self._check_table_size(len(bits))
        return code_of(graph, bits)


class Invariant(Mapping):
    """Rotation invariant: all rotations of a code share one bin (scikit-image's ror)."""

    def _labels(self, points: int) -> Sequence[Any]:
        codes = np.arange(1 << points)
        rotations = [(codes >> k | codes << (points - k)) & codes[-1] for k in range(points)]
        return list(np.min(rotations, axis=0).tolist())

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        if (points := len(bits)) <= MAX_TABLE_BITS:
            return super().add_to_graph(graph, bits)
        if points > MAX_INVARIANT_BITS:
            raise UserError(
                f"mapping ri at {points} points has over a million bins, and the limit is "
                f"{MAX_INVARIANT_BITS} points. Use mapping u2 or riu2."
            )
        smallest = graph.step("least", code_of(graph, bits), detail=points)
        return graph.rank(smallest, _smallest_rotations(points))


class Uniform(Mapping):
    """Uniform patterns: each code with at most two 0/1 transitions has its own bin.

    All the other codes share one bin. scikit-image calls this mapping `nri_uniform`.
    """

    def _labels(self, points: int) -> Sequence[Any]:
        uniform = set(_uniform_codes(points))
        return [code if code in uniform else 1 << points for code in range(1 << points)]

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        run = graph.step("run", code_of(graph, bits), detail=len(bits))
        table = run_bins(len(bits))
        return graph.lookup(run, table)

    def bin_of_each_run(self, points: int) -> Array:
        return run_bins(points)


class InvariantUniform(Mapping):
    """Rotation-invariant uniform patterns: a uniform code's bin is its number of ones.

    A code is uniform if it has at most two 0/1 transitions. All the other codes share the bin P +
    1. scikit-image calls this mapping `uniform`.
    """

    def _labels(self, points: int) -> Sequence[Any]:
        uniform = set(_uniform_codes(points))
        return [code.bit_count() if code in uniform else points + 1 for code in range(1 << points)]

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        return graph.step("riu2", code_of(graph, bits), detail=len(bits))

    def bin_of_each_run(self, points: int) -> Array:
        return np.arange((points + 1) * points + 1) // points


class GradedUniform(Mapping):
    """The mapping `riu2`, with five bins instead of one for the non-uniform codes.

    These bins are for 4, 6, 8, 10 and more 0/1 transitions (Song et al. 2020).
    """

    def bin(self, bits: tuple[int, ...]) -> Any:
        runs = sum(bits[p] > bits[p - 1] for p in range(len(bits)))
        return sum(bits) if runs < 2 else len(bits) + min(runs - 1, GRADES)

    def bin_of_each_code(self, points: int) -> Array:
        """Return the labels themselves as bins, so that a short code leaves the last bins empty."""
        self._check_table_size(points)
        return np.array(self._labels(points), np.uint32)

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        return graph.step("graded", code_of(graph, bits), detail=len(bits))


class Ones(Mapping):
    """A mapping in which a code's bin is its number of ones."""

    def bin(self, bits: tuple[int, ...]) -> Any:
        return sum(bits)

    def add_to_graph(self, graph: Graph, bits: Sequence[int]) -> int:
        count = graph.step("zero", detail=1)
        for bit in bits:
            count = graph.step("tally", count, bit)
        return count


@cache
def _smallest_rotations(points: int) -> Array:
    """Return the codes that no rotation makes smaller, in rising order.

    Apart from the two constant codes, each of these starts with a one and ends with a zero.
    """
    ones = (1 << points) - 1
    codes = np.arange(1, 1 << points - 1, 2, dtype=np.uint32)
    for places in range(1, points):
        codes = codes[codes <= (codes << places | codes >> points - places) & ones]
    return np.concatenate([[0], codes, [ones]]).astype(np.uint32)


def _uniform_codes(points: int) -> list[int]:
    """Return the uniform codes, with the run of n ones from bit k at the index n * P + k."""
    runs = [((1 << ones) - 1) << start for ones in range(points + 1) for start in range(points)]
    return [(run | run >> points) & ((1 << points) - 1) for run in runs]


@cache
def run_bins(points: int) -> Array:
    """Return a table of the u2 bin of each uniform code, followed by the non-uniform bin.

    The run of n ones that starts at bit k has the index n * P + k, where P is `points`.
    """
    rank = {code: k for k, code in enumerate(sorted(set(_uniform_codes(points))))}
    table = np.array([*(rank[code] for code in _uniform_codes(points)), len(rank)], np.uint32)
    table.flags.writeable = False
    return table
