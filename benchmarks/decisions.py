"""How well wrong labels are found, and how well a threshold keeps its recall, as Markdown tables.

python benchmarks/decisions.py [suspects] [recall]

It needs kth-tips, magnetic-tile and kolektor-sdd in LBPBENCH_DATA.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
from copies import tiles_by_frame
from images import label_file
from PIL import Image

import lbpbench
from lbpbench.core.directories import Directories
from lbpbench.report.entries import entries_of
from lbpbench.tasks.classification.defects import pooled_rates
from lbpbench.tasks.classification.suspects import LabelReview
from lbpbench.workflows.suspects import completed_review

DIRECTORIES = Directories.resolve()
SEEDS, PER_CLASS, PLANTED, READ = 12, 30, 20, 25


def print_suspects(scratch: Path) -> None:
    """Plant wrong labels among KTH-TIPS images, and count those among the first suspects."""
    folders = sorted((DIRECTORIES.data / "kth-tips").iterdir())
    print("| Seed | Never held out | Found | With --stored-only | Suspects |\n|" + "--:|" * 5)
    for seed in range(SEEDS):
        random, rows = np.random.default_rng(seed), []
        for folder in folders:
            files = sorted(folder.glob("*.png"))
            rows += [[files[k], folder.name] for k in random.choice(len(files), PER_CLASS, False)]
        for k in random.choice(len(rows), PLANTED, replace=False):
            rows[k][1] = random.choice([f.name for f in folders if f.name != rows[k][1]])
        labels = label_file(scratch / f"planted-{seed}.csv", "file,label", rows)
        [entry] = entries_of([lbpbench.run(labels, results_dir=scratch)])
        data, stored = entry.result.dataset, LabelReview(entry.result)
        is_planted = [Path(file).parent.name != data.target(k) for k, file in enumerate(data.files)]
        completed = completed_review(entry, DIRECTORIES, None)
        assert sum(is_planted) == PLANTED and not len(completed.unchecked)
        found = [sum(is_planted[s.image] for s in r.suspects[:READ]) for r in (completed, stored)]
        figures = seed, len(stored.unchecked), *found, len(completed.suspects)
        print(f"| {' | '.join(map(str, figures))} |", flush=True)


def kolektor_by_part(folder: Path) -> list[tuple[Path, str, str]]:
    rows = []
    for photo in sorted(folder.glob("kos*/*.jpg")):
        marks = np.asarray(Image.open(photo.with_name(f"{photo.stem}_label.bmp")))
        rows.append((photo, "crack" if marks.any() else "good", photo.parent.name))
    return rows


def print_recall(scratch: Path) -> None:
    """Test the recipe in five folds that keep each part's photos together."""
    datasets = {
        "KolektorSDD": (kolektor_by_part(DIRECTORIES.data / "kolektor-sdd"), "good"),
        "Magnetic tiles": (tiles_by_frame(DIRECTORIES.data / "magnetic-tile"), "MT_Free"),
    }
    print("| Dataset | `recall` | Defects caught | False alarms |\n|---|--:|--:|--:|")
    for name, (rows, normal) in datasets.items():
        labels = label_file(scratch / f"{name}.csv", "file,label,group", rows)
        config = {"dataset": {"path": labels, "normal": normal}, "protocol": "kfold"}
        for target in {}, {"recall": 90}, {"recall": 95}:
            [result] = lbpbench.run(config | target, results_dir=scratch).results
            rates = " | ".join(f"{rate:.1f}" for rate in pooled_rates(result).values())
            print(f"| {name} | {target.get('recall', 'none')} | {rates} |", flush=True)


if __name__ == "__main__":
    logging.getLogger("lbpbench").setLevel(logging.ERROR)
    parts = {"suspects": print_suspects, "recall": print_recall}
    with tempfile.TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or parts:
            parts[part](Path(temporary))
