"""Kernels for soft histograms, in which a pixel shares its weight among several codes.

Each bit p has a membership m from 0 to 1. A code's share is the product of m over its ones and of
1 - m over its zeros. The arguments are those of `histograms`, with these additions: `memberships`
has the shape (bits, rows, columns), and `totals` has the shape (regions, groups, codes), where
`groups` holds each pixel's bin of any ordinary codes that are joint with the soft one.
"""

from lbpbench.core.arrays import Array
from lbpbench.kernels.calling import inlined, kernel

LOW_BITS = 4
LOW_CODES = 1 << LOW_BITS


@inlined
def _low_shares(memberships: Array, y: int, x: int, shares: Array) -> None:
    """Fill in the share of every code of the lowest bits."""
    shares[0] = 1
    for p in range(LOW_BITS):
        member = memberships[p, y, x] if p < len(memberships) else 0.0
        for code in range(1 << p):
            shares[code + (1 << p)] = shares[code] * member
            shares[code] *= 1 - member


@inlined
def _high_shares(memberships: Array, y: int, x: int, shares: Array, codes: Array) -> int:
    """List the codes of the other bits whose share is not 0, and return how many they are."""
    count, certain, codes[0] = 1, 0, 0
    for p in range(LOW_BITS, len(memberships)):
        member = memberships[p, y, x]
        certain |= int(member >= 1) << p
        if 0 < member < 1:
            for k in range(count):
                codes[count + k] = codes[k] | 1 << p
                shares[count + k] = shares[k] * member
                shares[k] *= 1.0 - member
            count *= 2
    for k in range(count):
        codes[k] |= certain
    return count


@kernel
def vote(
    groups: Array, weights: Array, memberships: Array, firsts: Array, edges: Array, totals: Array,
    low: Array, high: Array, codes: Array,
) -> None:  # fmt: skip
    """Add each pixel's votes to every code. The last three arrays are scratch space."""
    for y in range(len(groups)):
        for part in range(len(edges) - 1):
            for x in range(edges[part], edges[part + 1]):
                if weights[y, x] == 0:
                    continue
                histogram, high[0] = totals[firsts[y] + part, groups[y, x]], weights[y, x]
                _low_shares(memberships, y, x, low)
                for k in range(_high_shares(memberships, y, x, high, codes)):
                    run, share = histogram[codes[k] :], high[k]
                    for code in range(len(low)):  # LLVM vectorises only an unknown length.
                        run[code] += share * low[code]


@kernel
def vote_uniform(
    groups: Array, weights: Array, memberships: Array, firsts: Array, edges: Array, totals: Array,
    ones: Array, zeros: Array,
) -> None:  # fmt: skip
    """Add each pixel's votes to the uniform codes, and the rest of its weight to the last bin.

    The run of n ones from bit k has the bin n * P + k. `ones` and `zeros` are scratch space.
    """
    bits = len(memberships)
    for y in range(len(groups)):
        for part in range(len(edges) - 1):
            for x in range(edges[part], edges[part + 1]):
                histogram, weight = totals[firsts[y] + part, groups[y, x]], float(weights[y, x])
                if weight == 0:
                    continue
                for p in range(bits):
                    ones[p] = ones[bits + p] = memberships[p, y, x]
                rest = 1.0
                for start in range(bits):
                    zeros[bits] = 1  # zeros[n] is the product of 1 - m from bit start + n on.
                    for n in range(bits - 1, -1, -1):
                        zeros[n] = zeros[n + 1] * (1 - ones[start + n])
                    run = 1.0
                    for n in range(bits + 1):
                        if start == 0 or 0 < n < bits:  # A constant code has only one rotation.
                            histogram[n * bits + start] += weight * run * zeros[n]
                            rest -= run * zeros[n]
                        run *= ones[start + n]
                        if run == 0:
                            break
                histogram[(bits + 1) * bits] += weight * max(rest, 0.0)
