"""Finding each photo's mask, and telling the masks in a folder from its photos."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from lbpbench.datasets.files import File
from lbpbench.datasets.sides import words_in
from lbpbench.errors import UserError, first_few
from lbpbench.images.content import Content

ReadContents = Callable[[Sequence[Path]], dict[Path, Content]]
"""A function that opens files, and returns the kind of `Content` in each readable file."""


_MASK_WORDS = re.compile(
    r"masks?|gt|groundtruths?|truth|labels?|anno|annotations?|seg|segm|segmentations?|trimaps?|roi"
)


def checked_template(text: str) -> str:
    """Return a mask template unchanged, or raise a `UserError` if its fields are not valid."""
    try:
        mask_path(text, Path("a"), Path())
    except (LookupError, ValueError, AttributeError):
        raise UserError("between { }, write stem, name, parent, folder or root.") from None
    return text


MaskTemplate = Annotated[str, AfterValidator(checked_template)]


def _listed(given: Any) -> Any:
    return str(given).split(",") if isinstance(given, str | int) else given


MaskValues = Annotated[tuple[int, ...], BeforeValidator(_listed)]
MaskOrientation = Literal["upright", "stored"]


def needs_root(template: str) -> bool:
    """Return whether a mask template has a field that depends on the dataset's root folder."""
    return "{root" in template or "{folder" in template


def is_one_file(template: str) -> bool:
    """Return whether a mask template names the same file for every image of a dataset.

    Examples
    --------
    >>> is_one_file("{root}/roi.png"), is_one_file("{stem}_mask.png")
    (True, False)
    """
    fields = {name for _, name, _, _ in Formatter().parse(template) if name}
    return fields == {"root"} or (not fields and os.path.isabs(os.path.expanduser(template)))


def mask_path(template: str, image: Path, root: Path) -> Path:
    """Return the path of an image's mask, by filling in a template.

    Parameters
    ----------
    template : str
        The mask's path, either absolute or relative to the image's folder. It may contain these
        fields:

        - `{name}` is the image's file name, and `{stem}` is that name without its suffix.
        - `{parent}` is the name of the image's folder.
        - `{folder}` is the path from `root` to the image's folder, or the same as `{parent}`
          if the image is outside `root`.
        - `{root}` is the dataset's folder.
    image : Path
        The image's file.
    root : Path
        The dataset's folder.

    Examples
    --------
    >>> mask_path("../masks/{stem}.png", Path("data/photos/1.jpg"), Path("data")).as_posix()
    'data/masks/1.png'
    """
    fields = {"stem": image.stem, "name": image.name, "parent": image.parent.name, "root": root}
    folder = image.parent.relative_to(root) if image.is_relative_to(root) else image.parent.name
    named = template.replace("\\", "/").format(folder=folder, **fields)
    return Path(os.path.normpath(image.parent / os.path.expanduser(named)))


def without_named_masks(files: list[File], templates: dict[str, str], root: Path) -> list[File]:
    """Return the files that are not the mask or the annotation of another file.

    `templates` maps "mask" or "annotation" to its template. Raise a `UserError` if a template
    makes an image its own mask or annotation.
    """
    targets = {
        key: {path: mask_path(template, path, root) for _, path in files}
        for key, template in templates.items()
    }
    layers = {layer for each in targets.values() for path, layer in each.items() if layer != path}
    kept = [file for file in files if file[1] not in layers]
    for key, template in templates.items():
        if orphans := first_few(name for name, path in kept if targets[key][path] == path):
            raise UserError(f"dataset.{key}: '{template}' makes {orphans} its own {key}.")
    return kept


def without_masks(files: list[File], read_contents: ReadContents) -> tuple[list[File], list[str]]:
    """Detect the masks among some image files, and leave them out.

    A file is a mask if it has no texture and is named after a photo. It must either lie beside the
    photo, or have a word such as `mask` in its name or its folder.

    Parameters
    ----------
    files : list of File
        The image files.
    read_contents : ReadContents
        A function that opens files. Only the possible masks and their photos are opened.

    Returns
    -------
    files : list of File
        The files that are not masks, in their original order.
    notes : list of str
        A note that says how many masks were left out, or an empty list if there were none.
    """
    pairs = _mask_photo_pairs(files)
    contents = read_contents(list({path for pair in pairs for path in pair})) if pairs else {}
    folders = {path: name.rpartition("/")[0] for name, path in files}
    photo_folders = _mostly_photos(contents, folders)
    certain, blank = set[Path](), set[Path]()
    for mask, photo in pairs:
        content, photo_content = (contents.get(path, Content.PHOTO) for path in (mask, photo))
        if content <= photo_content or photo_content >= Content.FEW_LEVELS:
            continue
        is_beside = mask.parent == photo.parent and mask.stem.startswith(photo.stem)
        if not (is_beside or _has_mask_word(mask.stem)) and folders[mask] in photo_folders:
            continue  # A folder of photos may have a mask word in its name, as to_label does.
        is_plain = is_beside or any(map(_is_mask_word, folders[mask].split("/")))
        (certain if is_plain or content != Content.BLANK else blank).add(mask)
    # A blank file may be a failed photo, so it must share a mask word with the certain masks.
    words = {word for mask in certain for word in _mask_words(f"{folders[mask]}/{mask.stem}")}
    masks = certain | {
        mask for mask in blank if words & _mask_words(f"{folders[mask]}/{mask.stem}")
    }
    if not masks:
        return files, []
    example = next(name for name, path in files if path in masks)
    note = (
        f"Set aside as masks: {len(masks):,} files with a photo's name and no texture, "
        f"such as {example}."
    )
    return [file for file in files if file[1] not in masks], [note]


def _mostly_photos(contents: dict[Path, Content], folders: dict[Path, str]) -> set[str]:
    """Return the folders in which at least half of the files that were opened are photos."""
    balance = Counter[str]()
    for path, content in contents.items():
        balance[folders[path]] += 1 if content == Content.PHOTO else -1
    return {folder for folder, lead in balance.items() if lead >= 0}


def _mask_photo_pairs(files: list[File]) -> list[tuple[Path, Path]]:
    """Return the pairs of a possible mask and its photo, judging by the names alone.

    Two classes may each have a `1.png`, so a pair across folders requires a word such as `mask`.
    """
    places = [(name.rpartition("/")[0], path.stem, path) for name, path in files]
    beside: dict[tuple[str, str], list[Path]] = {}
    anywhere: dict[str, Path] = {}
    for folder, stem, path in places:
        beside.setdefault((folder, stem), []).append(path)
        # 1.jpg.png may be the mask of 1.jpg.
        beside.setdefault((folder, path.name), []).append(path)
        if not _has_mask_word(stem) and not (
            _has_mask_word(folder) and _pairing_key(stem) in anywhere
        ):
            anywhere[_pairing_key(stem)] = path
    pairs = []
    for folder, stem, path in places:
        photos = beside[folder, stem]
        if (_has_mask_word(stem) or _has_mask_word(folder)) and _pairing_key(stem) in anywhere:
            photos = [*photos, anywhere[_pairing_key(stem)]]
        pairs += [(path, photo) for photo in photos if photo is not path]
    return pairs


@lru_cache(maxsize=1024)
def _has_mask_word(name: str) -> bool:
    """Return whether a name contains a word such as `mask` or `gt`."""
    return bool(_mask_words(name))


def _mask_words(name: str) -> set[str]:
    return set(filter(_MASK_WORDS.fullmatch, words_in(name)))


def _is_mask_word(name: str) -> bool:
    """Return whether a name is a mask word and nothing else, like `masks` or `ground_truth`."""
    return bool(_MASK_WORDS.fullmatch("".join(words_in(name))))


def _pairing_key(stem: str) -> str:
    """Return the part of a file's stem that a mask and its photo share.

    This is the first number, as in `7_mask` and `7_sat`. If there is no number, it is the stem's
    words without any mask words.
    """
    words = [word for word in words_in(stem) if not _MASK_WORDS.fullmatch(word)]
    return next(filter(str.isdecimal, words), " ".join(words))
