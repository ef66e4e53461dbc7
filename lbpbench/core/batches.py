"""Dividing a sequence or an array into consecutive batches."""

from typing import Any, Protocol, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: slice, /) -> Any: ...


Items = TypeVar("Items", bound=_Sliceable)


def batches_of(items: Items, size: int) -> list[Items]:
    """Return consecutive slices of `size` items each. The last may be shorter.

    Unlike `itertools.batched`, this keeps the type of `items`, so an array gives views of itself.

    Examples
    --------
    >>> batches_of([1, 2, 3, 4, 5], 2)
    [[1, 2], [3, 4], [5]]
    """
    return [items[start : start + size] for start in range(0, len(items), size)]
