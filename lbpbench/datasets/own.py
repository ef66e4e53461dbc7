"""The user's own images."""

from pathlib import Path

from pydantic import Field

from lbpbench.core.dataset import Sample
from lbpbench.datasets.base import Pattern, Source, search
from lbpbench.datasets.files import natural, nfc
from lbpbench.datasets.labelfile import SIDES, read_label_file
from lbpbench.errors import UserError, some

_VALIDATION = dict.fromkeys(("val", "valid", "validation"), "test")  # where there is no test folder


class OwnImages(Source):
    """Class folders, classes in the files' names, or a label file: any `path` with no name."""

    path: str = Field(description="A folder, or a CSV file with the columns file and label")
    label: Pattern | None = Field(None, description="A pattern that finds the class in a path")

    @property
    def title(self) -> str:
        path = Path(self.path)
        return nfc(path.stem if path.is_file() else path.name)

    def find(self, root: Path) -> tuple[list[Sample], list[str]]:
        if not root.is_dir():
            if self.label:
                raise UserError("dataset.label: a label file brings its own labels.")
            listed = read_label_file(root)
            kept = self.kept([sample.name for sample in listed])
            return [sample for sample, keep in zip(listed, kept, strict=True) if keep], []
        files = sorted(self.images(root), key=lambda file: natural(file[0]))
        if not files:
            return [], []
        names = [name for name, _ in files]
        folders = _unwrapped([name.split("/")[:-1] for name in names])
        sides = _sides(folders)
        if any(sides):
            folders = _unwrapped([parts[1:] for parts in folders])
        labels = (
            search("label", self.label, names) if self.label else _classes(root, names, folders)
        )
        rows = zip(files, labels, sides, strict=True)
        return [Sample(name, path, label, side=side) for (name, path), label, side in rows], []


def _unwrapped(folders: list[list[str]]) -> list[list[str]]:
    """Without the leading folders that hold everything."""
    while folders[0] and all(parts[:1] == folders[0][:1] for parts in folders):
        folders = [parts[1:] for parts in folders]
    return folders


def _sides(folders: list[list[str]]) -> list[str | None]:
    tops = [parts[0] if parts else "." for parts in folders]
    held_out = {} if "test" in map(SIDES.get, map(str.casefold, tops)) else _VALIDATION
    sides = [(SIDES | held_out).get(top.casefold()) for top in tops]
    if not {"train", "test"} <= set(sides):
        return [None] * len(folders)
    if None in sides:
        others = some(sorted({top for top, side in zip(tops, sides, strict=True) if not side}))
        raise UserError(
            f"There are images beside the train and test folders, in: {others}. "
            "Move them into one of the two, or list them under dataset.exclude."
        )
    return sides


def _classes(root: Path, names: list[str], folders: list[list[str]]) -> list[str]:
    loose = [name for name, parts in zip(names, folders, strict=True) if not parts]
    if len(loose) == len(names):
        if (root / "000" / "train.txt").exists():
            remedy = f"It looks like an Outex suite: write dataset: {{name: outex, path: {root}}}"
        else:
            remedy = (
                "Give each class a folder or, if the class is in the file's name, a pattern: "
                r"dataset.label: '([^/]+)_\d+\.' reads cork_12.jpg as cork"
            )
        only = (root / names[0]).parent.name
        raise UserError(f"{root} has a single class, '{only}', of {len(names):,} images. {remedy}.")
    if loose:
        raise UserError(
            f"{root} has images outside the class folders: {some(loose)}. "
            "Move them into a class, or list them under dataset.exclude."
        )
    below: dict[str, list[str]] = {}
    for name, parts in zip(names, folders, strict=True):
        if below.setdefault(parts[0], parts) != parts:
            raise UserError(_ambiguity(root, name, parts, below[parts[0]]))
    return [parts[0] for parts in folders]


def _ambiguity(root: Path, name: str, parts: list[str], other: list[str]) -> str:
    upper = "^" + "[^/]+/" * (name.count("/") - len(parts)) + "([^/]+)/"
    deeper = max(parts, other, key=len)
    return (
        f"{root} branches at two levels ({'/'.join(other)} and {'/'.join(parts)}), "
        "so either could be the class. Choose one under dataset:, or with --set dataset.label=...\n"
        f"  label: '{upper}'   for classes like {deeper[0]}\n"
        f"  label: '([^/]+)/[^/]+$'   for classes like {deeper[-1]}"
    )
