"""Finding a median with no branch."""

from functools import cache


@cache
def median_network(count: int) -> tuple[tuple[int, int], ...]:
    """The compare-and-swap steps of Batcher's merge-exchange sort that can affect the middle."""
    steps = []
    top = 1 << max((count - 1).bit_length() - 1, 0)
    for bit in (top >> k for k in range(top.bit_length())):
        gaps = [(bit, 0)] + [((top >> k) - bit, bit) for k in range((top // bit).bit_length() - 1)]
        steps += [(i, i + gap) for gap, side in gaps for i in range(count - gap) if i & bit == side]
    needed, kept = {(count - 1) // 2, count // 2}, []
    for step in reversed(steps):
        if needed.intersection(step):
            needed.update(step)
            kept.append(step)
    return tuple(kept[::-1])
