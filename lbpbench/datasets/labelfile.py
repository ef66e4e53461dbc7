"""Reading a label file, which is a table that lists images and their labels."""

from dataclasses import replace
from pathlib import Path

from lbpbench.core.dataset import Annotation, Input, Sample
from lbpbench.datasets.base import ScanOptions, Source
from lbpbench.datasets.binary import refuse_binary
from lbpbench.datasets.columns import FILE_WORDS, LABEL_WORDS, UNLABELLED, Columns, cells_by_role
from lbpbench.datasets.files import nfc
from lbpbench.datasets.names import ImageIndex, narrow_candidates
from lbpbench.datasets.sides import side_in
from lbpbench.errors import UserError, first_few
from lbpbench.spreadsheets import NoImages, Rows, heading, read_rows


def read_label_file(
    path: Path, root: Path, source: Source, columns: Columns | None, listing: ScanOptions
) -> tuple[list[Sample], list[str]]:
    """Read the samples that a label file lists.

    A photo may be listed several times with different masks. If the table then has no group column,
    each photo becomes a group, so that its regions stay on one side of a split.

    Parameters
    ----------
    path : Path
        The label file.
    root : Path
        The dataset's folder. The samples' names are relative to this folder.
    source : Source
        The source, whose `exclude` patterns are applied.
    columns : Columns or None
        The roles that the user assigned to columns. The other roles are detected.
    listing : ScanOptions
        A way to inspect files, and whether the labels are classes.

    Returns
    -------
    samples : list of Sample
        A sample for each row that is neither excluded nor marked as unlabelled. The image of a
        sample may be missing from the disk.
    notes : list of str
        Sentences that the reader of a results table should see.

    Raises
    ------
    UserError
        If the table is malformed, or if a row is incomplete, ambiguous or repeated.
    """
    refuse_binary(path)
    tree = ImageIndex(path.parent, root, listing.videos)
    named = {heading(column) for _, column in columns or () if not column.isdecimal()}
    rows = read_rows(path, FILE_WORDS | LABEL_WORDS | named, tree.has)
    cells, notes = cells_by_role(rows, columns or (), tree.has, listing.labels)
    _check_cells(rows, cells)
    blank = [""] * len(rows.cells)
    labels = list(map(_normalised_text, cells.get("label", blank)))
    annotations = cells.get("annotation", blank)
    groups, masks = cells.get("group", blank), cells.get("mask", blank)
    sides = [side_in(cell)[0] for cell in cells.get("split", blank)]
    found = tree.find(cells["file"], side_in(path.stem)[0], listing.read_contents)
    kept = set(source.without_excluded(list({file for each in found for file in each})))
    mask_files, annotation_files = (_mask_files(tree, rows, each) for each in (masks, annotations))
    samples = []
    lines = dict[tuple[str, Path | None], int]()
    repeated = len(set(cells["file"])) < len(found)
    for k, each in enumerate(found):
        if not (candidates := [file for file in each if file in kept]) or labels[k] == UNLABELLED:
            continue
        (name, file), *others = narrow_candidates(
            candidates, labels[k], sides[k] if repeated else None
        )
        if others:
            raise UserError(
                _ambiguous_row_message(
                    rows.where(k), [name, *(other for other, _ in others)], source
                )
            )
        mask = mask_files.get(masks[k])
        if (first := lines.setdefault((name, mask), rows.lines[k])) != rows.lines[k]:
            raise UserError(f"{rows.where(k)}: {name} is listed on line {first} too.")
        if mask == file:
            raise UserError(f"{rows.where(k)}: {name} would be its own mask.")
        image = Input(file, Input(mask) if mask else None)
        group, side, line = _normalised_text(groups[k]) or None, sides[k], (path, rows.lines[k])
        sample = Sample(name, image, labels[k], group, (side,) if side else (), listed_at=line)
        if annotation := annotation_files.get(annotations[k]):
            sample = replace(sample, annotation=Annotation(Input(annotation)))
        samples.append(sample)
    if UNLABELLED in labels:
        notes.append(f"Without the {labels.count(UNLABELLED):,} images that are marked unlabelled.")
    if rows.footer:
        notes.append(f"The rows of {path.name} from '{rows.footer}' on are taken for remarks.")
    if "group" not in cells and len({sample.name for sample in samples}) < len(samples):
        # Keep the regions of one photo together.
        samples = [replace(sample, group=sample.name) for sample in samples]
    return samples, notes


def _mask_files(tree: ImageIndex, rows: Rows, cells: list[str]) -> dict[str, Path]:
    """Return the file for each distinct cell of the mask column or the annotation column.

    Masks are searched for in the same way as images, so a path may come from another machine.
    """
    distinct, files = list(filter(None, dict.fromkeys(cells))), {}
    for cell, found in zip(distinct, tree.candidates(distinct), strict=True):
        if found[1:]:
            raise UserError(
                f"{rows.where(cells.index(cell))}: '{cell}' could be "
                f"{first_few(name for name, _ in found)}. Write its whole path."
            )
        files[cell] = (found[0] if found else tree.as_written(cell))[1]
    return files


def lists_images(path: Path) -> bool:
    """Return whether a file seems to be a label file. A malformed table counts as one."""
    try:
        return bool(
            read_rows(path, FILE_WORDS | LABEL_WORDS, ImageIndex(path.parent, path.parent).has)
        )
    except UserError as error:
        return not isinstance(error, NoImages)


def _check_cells(rows: Rows, cells: dict[str, list[str]]) -> None:
    """Raise a `UserError` for a missing value, a cell of several lines, or an unknown split."""
    for role, column in cells.items():
        for k, cell in enumerate(column):
            if not cell and role not in ("mask", "annotation"):
                raise UserError(f"{rows.where(k)}: the {role} is missing.")
            if "\n" in cell:
                raise UserError(
                    f"{rows.where(k)}: the {role} runs over several lines; check the quotes."
                )
            if role == "split" and not side_in(cell)[0]:
                raise UserError(
                    f"{rows.where(k)}: the split must be train, val or test, not '{cell}'."
                )


def _normalised_text(text: str) -> str:
    """Normalise the spaces and the Unicode form, so that labels that look alike are equal."""
    return " ".join(nfc(text).replace("\u200b", "").replace("\0", "").split())


def _ambiguous_row_message(where: str, names: list[str], source: Source) -> str:
    """Return the error message for a row that matches several files, with a remedy for each."""

    def pattern(name: str) -> str:
        return f"{name.rpartition('/')[0]}/*{Path(name).suffix}".lstrip("/")

    choices = (
        f"\nFor {kept}:{source.exclude_option(pattern(name) for name in names if name != kept)}"
        for kept in names[:5]
    )
    return (
        f"{where}: could mean {first_few(names)}. Write whole paths, or choose.{''.join(choices)}"
    )
