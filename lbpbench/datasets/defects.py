"""Datasets of good and defective images: their layouts, and which of their images are good."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lbpbench.core.dataset import Annotation, Dataset, Input, Sample
from lbpbench.datasets.annotations import read_each, template_for
from lbpbench.datasets.files import File, natural_sort_key, nfc
from lbpbench.errors import UserError, first_few, suggested_setting, suggestion
from lbpbench.images.annotations import read_defects
from lbpbench.parallel.workers import Workers

NORMAL, DEFECT, ALL = "normal", "defect", "*"
MVTEC_GOOD, MVTEC_MASKS = "good", "ground_truth"


def is_mvtec(root: Path) -> bool:
    """Say whether a folder has the layout of one category of MVTec AD."""
    return (root / "train" / MVTEC_GOOD).is_dir()


def refuse_several_categories(root: Path) -> None:
    """Refuse a folder of several categories in MVTec AD's layout. Each needs its own model."""
    if categories := [path for path in sorted(root.iterdir()) if is_mvtec(path)]:
        choices = "".join(suggested_setting("dataset.path", path) for path in categories[:3])
        raise UserError(
            f"{root} holds {first_few(path.name for path in categories)}, each of which is a "
            f"dataset. List them under grid.dataset, or name one:{choices}"
        )


def mvtec_masks(files: Sequence[File]) -> tuple[list[File], dict[str, Annotation]]:
    """Return the photos, and the annotation of each one that has any, by the photo's name."""
    photos = [file for file in files if not file[0].startswith(f"{MVTEC_MASKS}/")]
    masks = {
        name.removeprefix(f"{MVTEC_MASKS}/").rpartition(".")[0]: Annotation(Input(path))
        for name, path in files
        if name.startswith(f"{MVTEC_MASKS}/")
    }
    # A mask's name may pad its numbers with fewer zeros than its photo's does.
    alike = Counter(map(_without_padding, masks))
    masks = {
        _without_padding(n): a for n, a in masks.items() if alike[_without_padding(n)] == 1
    } | masks
    tested = {
        n: n.removeprefix("test/").rpartition(".")[0] for n, _ in photos if n.startswith("test/")
    }
    stems, found = Counter(map(_without_padding, tested.values())), {}
    for name, stem in tested.items():
        names = [f"{stem}_mask", stem, _without_padding(f"{stem}_mask")]
        if stems[_without_padding(stem)] > 1:
            names.pop()
        if annotation := next(filter(None, map(masks.get, names)), None):
            found[name] = annotation
    return photos, found


def _without_padding(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def with_defects(dataset: Dataset, normal: Sequence[str], workers: Workers) -> Dataset:
    """Put the good images first, as one class. Each other class is a kind of defect.

    The good images are those of the classes in `normal`. If it names none, they are those whose
    annotations mark nothing, or else all of them.
    """
    if not dataset.classes and not any(sample.annotation for sample in dataset.samples):
        dataset = replace(
            dataset, samples=tuple(replace(s, target=NORMAL) for s in dataset.samples)
        )
    good = _good_classes(dataset, normal)
    samples = [_without_absent_annotation(sample, good) for sample in dataset.samples]
    found = read_each(samples, lambda file: bool(read_defects(file)[0].any()), workers)
    good_name, decided = next(iter(good)) if len(good) == 1 else NORMAL, []
    for sample in samples:
        file, is_marked = found[sample.annotation.file.path] if sample.annotation else (None, False)
        if sample.class_name in good and is_marked:
            raise UserError(
                f"{sample.path} is of the class {sample.target}, and its annotation marks a defect."
            )
        is_good = sample.class_name in good if good else not is_marked
        kind = sample.class_name or DEFECT
        if not is_good and kind == good_name:
            raise UserError(f"{sample.path} is not among the good images, and is called {kind}.")
        decided.append(
            replace(
                sample,
                target=good_name if is_good else kind,
                annotation=Annotation(file) if file else None,
            )
        )
    if all(sample.target != good_name for sample in decided):
        raise UserError(f"{dataset.root}: every annotation marks a defect, so no image can train.")
    decided.sort(key=lambda s: (s.target != good_name, natural_sort_key(s.class_name)))
    return replace(dataset, samples=tuple(decided))


def check_normal_names(normal: Sequence[str], classes: list[str]) -> None:
    """Refuse a name in `dataset.normal` that is not a class."""
    for name in map(nfc, normal):
        if name not in (*classes, ALL):
            raise UserError(
                f"dataset.normal: there is no class '{name}'. {suggestion(name, classes)}"
            )


def _good_classes(dataset: Dataset, normal: Sequence[str]) -> set[str]:
    """Return the classes of the good images, or nothing if the annotations are to decide."""
    classes, first = dataset.classes, dataset.samples[0]
    check_normal_names(normal, classes)
    if normal:
        return set(classes) if ALL in normal else set(map(nfc, normal))
    if is_mvtec(dataset.root) and MVTEC_GOOD in classes:
        return {MVTEC_GOOD}
    if all(sample.annotation for sample in dataset.samples):
        return set()
    if classes[1:]:
        choices = "".join(suggested_setting("dataset.normal", name) for name in classes[:6])
        raise UserError(
            f"{dataset.root} has the classes {first_few(classes, 6)}. Say which holds the good "
            f"images:{choices}\nIf they are all good:{suggested_setting('dataset.normal', ALL)}"
            + _annotation_hint(first.path)
        )
    if any(sample.annotation for sample in dataset.samples):
        lacking = next(sample.name for sample in dataset.samples if not sample.annotation)
        raise UserError(f"{lacking} has no annotation, so it is not known whether it is good.")
    if first.sides:
        raise UserError(
            f"{dataset.root}: nothing says which test images are good. Give each "
            "kind a folder, such as test/good and test/crack, or list them under dataset.exclude."
        )
    return set(classes)


def _annotation_hint(photo: Path) -> str:
    """Suggest a template for a file beside the photo whose name extends the photo's, if any.

    One such file is enough, because the good images need no annotation.
    """
    for other in sorted(photo.parent.glob(f"{glob.escape(photo.stem)}[-_.]*")):
        if other != photo:
            remedy = suggested_setting("dataset.annotation", template_for(photo, other))
            return f"\nIf files such as {other.name} mark the defects:{remedy}"
    return ""


def _without_absent_annotation(sample: Sample, good: set[str]) -> Sample:
    """Let a good image lack the annotation that a template names for it."""
    is_absent = sample.annotation and not sample.annotation.file.path.exists()
    return replace(sample, annotation=None) if is_absent and sample.class_name in good else sample
