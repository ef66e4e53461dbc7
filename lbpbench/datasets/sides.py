"""The words by which folders and label files say what trains and what tests."""

import re
from dataclasses import replace
from functools import lru_cache

from lbpbench.core.dataset import Sample

SIDES = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("test", "testing"), "test")
    | dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val")
)

_FILLER = re.compile(r"(data)?(set)?|images?|imgs?|photos|labels|list|split|files|\d+")


def words_in(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


@lru_cache(maxsize=4096)
def side_in(name: str) -> tuple[str | None, str]:
    """The side that a name such as `seg_train` or `TestImages` means, and what else it says."""
    words = words_in(name)
    found = [re.fullmatch(f"({'|'.join(SIDES)})({_FILLER.pattern})", word) for word in words]
    sides = {SIDES[match[1]] for match in found if match}
    rest = (w for w, match in zip(words, found, strict=True) if not (match or _FILLER.fullmatch(w)))
    return sides.pop() if len(sides) == 1 else None, " ".join(rest)


def with_test_side(samples: list[Sample]) -> list[Sample]:
    """Where nothing else would test, the validation images do."""
    if any(sample.sides == ("test",) for sample in samples):
        return samples
    return [replace(s, sides=("test",)) if s.sides == ("val",) else s for s in samples]
