"""Telling the masks in a folder from its photos."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from lbpbench.datasets.files import File

TwoLevel = Callable[[Sequence[Path]], set[Path]]
"""Opens these files, and gives those that have just two or a few grey levels."""

_WORD = (
    r"(?:masks?|gt|ground[-_ ]?truths?|labels?|annotations?|seg|segm|segmentations?|trimaps?|roi)"
)
_AFFIX = re.compile(rf"[-_. ]{_WORD}(?:[-_ ]?\d+)?$|^{_WORD}[-_. ]", re.IGNORECASE)
_FOLDER = re.compile(rf"(?<![a-z]){_WORD}(?![a-z])", re.IGNORECASE)


def without_masks(files: list[File], two_level: TwoLevel) -> tuple[list[File], list[str]]:
    """A mask is a two-level file with a photo's stem, beside it or named as a mask."""
    pairs = _namesakes(files)
    flat = two_level(list({path for pair in pairs for path in pair})) if pairs else set()
    masks = {mask for mask, photo in pairs if mask in flat and photo not in flat}
    if not masks:
        return files, []
    example = next(name for name, path in files if path in masks)
    note = f"Set aside as masks: {len(masks):,} two-level files with a photo's name, as {example}."
    return [file for file in files if file[1] not in masks], [note]


def _namesakes(files: list[File]) -> list[tuple[Path, Path]]:
    """Each file that may be a mask, with its photo. Two classes may well both have a 1.png."""
    places = [(name.rpartition("/")[0], path.stem, path) for name, path in files]
    mask_folders = set(filter(_FOLDER.search, {folder for folder, _, _ in places}))
    beside: dict[tuple[str, str], list[Path]] = {}
    anywhere: dict[str, Path] = {}
    for folder, stem, path in places:
        beside.setdefault((folder, stem), []).append(path)
        if folder not in mask_folders or stem not in anywhere:
            anywhere[stem] = path
    pairs = []
    for folder, stem, path in places:
        bare = _AFFIX.sub("", stem)
        photos = beside.get((folder, bare), [])
        if (bare != stem or folder in mask_folders) and bare in anywhere:
            photos = [*photos, anywhere[bare]]
        pairs += [(path, photo) for photo in photos if photo is not path]
    return pairs
