"""The docs' accuracies that no included config gives, as Markdown tables.

python benchmarks/accuracy.py [cues] [views] [networks] [regression] [checks]

It needs uiuc, kth-tips, kth-tips2-b, curet, curet-colour, orl, outex-tc10, magnetic-tile, fmd and
sedinet in LBPBENCH_DATA, and `networks` needs the extra `deep`.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
from images import DATA, label_file

import lbpbench

CUES = [
    "grain",
    "direction",
    "contrast",
    "spots",
    "layout",
    "tone",
    "brightness",
    "colour",
    "defects",
]
THREE_SCALES = "8,1 + 16,3 + 24,5"
OUTEX = {"dataset": "outex-tc10", "prepare": "normalise"}


def random_splits(dataset: str | dict, train: int) -> dict:
    return {"dataset": dataset, "protocol": {"name": "random", "train": train}}


FEW_IMAGES = {"UIUC (5)": random_splits("uiuc", 5), "KTH-TIPS (5)": random_splits("kth-tips", 5)}


def result_of(config: dict, scratch: Path) -> lbpbench.Result:
    [result] = lbpbench.run(config, results_dir=scratch).results
    return result


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    print(f"\n| | {' | '.join(headings)} |\n|---|" + "--:|" * len(headings))


def print_table(rows: dict[str, dict], columns: dict[str, dict], scratch: Path) -> None:
    """Run each row's settings together with each column's, and print the accuracies."""
    print_headings(*columns)
    for name, row in rows.items():
        results = [result_of(row | column, scratch) for column in columns.values()]
        print_row(name, *(f"{r.mean:.2f}" + (f"±{r.std:.2f}" if r.std else "") for r in results))


def one_exposure_of_the_tiles(scratch: Path) -> Path:
    """Write a label file of the magnetic tiles' `exp3` photos, with at most 60 of a class."""
    folders = sorted((DATA / "magnetic-tile").glob("MT_*"))
    rows = [
        (photo, folder.name)
        for folder in folders
        for photo in sorted(folder.rglob("exp3_*.jpg"))[:60]
    ]
    return label_file(scratch / "tiles.csv", "file,label", rows)


def cues(scratch: Path) -> None:
    """Leave each cue out of the recipe, on tasks that have few training images."""
    first = {"protocol": {"name": "first", "train": 23}}
    tasks = FEW_IMAGES | {
        "CUReT-54": {"dataset": "curet"} | first,
        "In colour": {"dataset": {"name": "curet", "path": DATA / "curet-colour"}} | first,
        "One sample": {"dataset": "kth-tips2-b", "protocol": {"name": "groups", "each": "train"}},
        "Three": {"dataset": "kth-tips2-b", "protocol": {"name": "groups", "each": "test"}},
        "ORL (2)": random_splits("orl", 2),
        "Tiles (3)": random_splits({"path": one_exposure_of_the_tiles(scratch)}, 3),
    }

    def accuracies(without: list[str]) -> np.ndarray:
        method = {"classifier": {"name": "weighed-cues", "without": without}}
        return np.array([result_of(task | method, scratch).mean for task in tasks.values()])

    print_headings(*tasks)
    complete = accuracies([])
    print_row("The recipe", *(f"{accuracy:.2f}" for accuracy in complete))
    rows = {f"Without `{cue}`": [cue] for cue in CUES} | {"Texture alone": [*CUES, "holes"]}
    for name, without in rows.items():
        print_row(name, *(f"{change:+z.1f}" for change in accuracies(without) - complete))


def views(scratch: Path) -> None:
    """Take the views and the whitening out of `multiview-clbp` with `whitened-subspace`."""
    method = {"descriptor": "multiview-clbp", "classifier": "whitened-subspace"}
    unwhitened, one_view = {"classifier.shrinkage": 1e6}, {"descriptor.views": 1}
    rows = {
        "With both": method,
        "Without whitening": method | unwhitened,
        "With one view": method | one_view,
        "With neither": method | unwhitened | one_view,
    }
    print_table(rows, FEW_IMAGES, scratch)


def networks(scratch: Path) -> None:
    """Compare the recipe with a pretrained network, on textures and on materials in scenes."""
    rows = {
        "The recipe": {},
        "`network`": {"descriptor": "network"},
        "`network` with `logistic`": {"descriptor": "network", "classifier": "logistic"},
        "Both joined": {"descriptor": {"join": ["texture-cues", "network"]}},
    }
    print_table(rows, FEW_IMAGES | {"FMD (50)": random_splits({"path": DATA / "fmd"}, 50)}, scratch)


def regression(scratch: Path) -> None:
    """Predict the logarithm of the median grain size of SediNet's photos."""
    dataset = {"path": DATA / "sedinet" / "labels.csv", "columns": {"label": "log2_p50"}}
    print_headings("R²", "Mean absolute error", "Covered by the interval")
    for name in "weighed-cues", "svr", "ridge", "knn":
        result = result_of({"task": "regression", "dataset": dataset, "regressor": name}, scratch)
        measured = result.measure("r2"), result.measure("mae")
        figures = [f"{np.mean(each):.3f}±{np.std(each, ddof=1):.3f}" for each in measured]
        splits = zip(result.by_split, result.truths, strict=True)
        covered = np.concatenate([(p.low <= truth) & (truth <= p.high) for p, truth in splits])
        print_row(f"`{name}`", *figures, f"{covered.mean():.0%}")


def checks(scratch: Path) -> None:
    """Run single cells of other papers' tables."""

    def method(descriptor: str, **parameters: object) -> dict:
        return {"descriptor": {"name": descriptor} | parameters, "classifier": "chi-square"}

    def at(*scales: str) -> dict[str, dict]:
        return {scale: {"descriptor.scales": scale} for scale in scales}

    rows = {f"`{name}`": OUTEX | method(name) for name in ("lbp-var", "ltp", "var", "dlbp")}
    rows["`var` with 16 bins"] = OUTEX | method("var", bins=16)
    rbf = {"classifier": {"name": "svm", "kernel": "rbf", "C": 100}}
    rows["`dlbp` with `svm`"] = OUTEX | method("dlbp") | rbf
    print_table(rows, at("8,1", "16,2", "24,3"), scratch)
    print_table({"`clbp`": OUTEX | method("clbp")}, at("8,1 + 16,2 + 24,3"), scratch)
    print_table({"`cldp`": OUTEX | method("cldp")}, at("8,2", "8,3", "16,3"), scratch)
    unnormalised = random_splits("kth-tips", 40) | method("lbpv", normalise="none")
    print_table({"`lbpv`, not normalised": unnormalised}, at("8,1", "16,2"), scratch)
    curet = {f"CUReT ({train})": random_splits("curet", train) for train in (46, 23, 12, 6)}
    print_table({"`clbp`": method("clbp", scales=THREE_SCALES)}, curet, scratch)
    sslbp = {"descriptor": "sslbp", "classifier": {"name": "lrc", "transform": "sqrt"}}
    sizes = {"uiuc": 20, "curet": 46, "kth-tips": 40}
    print_table({"`sslbp`": sslbp}, {k: random_splits(k, n) for k, n in sizes.items()}, scratch)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = {
        section.__name__: section for section in (cues, views, networks, regression, checks)
    }
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[1:] or sections:
            sections[name](Path(temporary))
