"""Cells x splits -> stored results. Only what is not stored already is computed."""

import json
import logging
import math
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lbpbench import __version__
from lbpbench.config import plugins
from lbpbench.config.cells import Cell, Method
from lbpbench.config.experiment import Experiment
from lbpbench.core.dataset import Dataset, Split
from lbpbench.core.hashing import digest, file_digest, source_digest, versions
from lbpbench.descriptors.base import Learner
from lbpbench.errors import naming
from lbpbench.features.cache import Cache
from lbpbench.features.extraction import Job
from lbpbench.parallel.progress import progress
from lbpbench.results import files
from lbpbench.results.files import Record
from lbpbench.results.runs import Run
from lbpbench.workflows.division import SplitDataset
from lbpbench.workflows.evaluation import Evaluation, Tested
from lbpbench.workflows.workspace import Workspace


@dataclass(frozen=True)
class _Work:
    cell: Cell
    data: SplitDataset

    @cached_property
    def key(self) -> str:
        methods = [
            (Job(m.descriptor).key, m.classifier.fingerprint, m.picks) for m in self.cell.methods
        ]
        return digest(
            self.data.key, methods, source_digest("workflows/evaluation.py", "workflows/run.py")
        )[:32]

    def shares(self, count: int) -> list[dict[int, Split]]:
        """Its splits, by number, divided among tasks: by test image if that shares more work."""
        splits, [first, *others] = dict(enumerate(self.data.splits)), self.cell.methods
        one_set = len(splits) == 1 or not isinstance(first.descriptor, Learner)
        if first.classifier.shares_splits and one_set and not others:
            parts = [
                {k: Split(s.train, s.test[s.test % count == share]) for k, s in splits.items()}
                for share in range(count)
            ]
        else:
            parts = [
                {k: s for k, s in splits.items() if k % count == share} for share in range(count)
            ]
        return [kept for part in parts if (kept := {k: s for k, s in part.items() if len(s.test)})]


def run_experiment(experiment: Experiment, workspace: Workspace) -> Run:
    folder = workspace.places.results / experiment.name
    works = [_Work(cell, workspace.split(experiment, cell)) for cell in experiment.cells]
    pending = [w for w in {w.key: w for w in works}.values() if not _stored(folder, "cells", w.key)]
    workspace.extract((work.cell, work.data) for work in pending)
    for data in dict.fromkeys(work.data for work in works):
        if not _stored(folder, "data", data.key):
            files.write(folder / "data" / f"{data.key}.json", data.record)
    _classify(pending, workspace, folder)
    return Run.load(
        files.write_manifest(
            folder, _manifest(experiment, works, experiment.lists(workspace.places))
        )
    )


def _stored(folder: Path, kind: str, key: str) -> bool:
    path = folder / kind / f"{key}.json"
    try:
        return path.exists() and bool(files.read(path))
    except files.Damaged as damage:
        logging.getLogger("lbpbench").warning("%s Computing it again.", damage)
        return False


def _classify(pending: Sequence[_Work], workspace: Workspace, folder: Path) -> None:
    """Store each cell as soon as all its shares are in."""
    workers = workspace.workers.count
    count = min(workers, max(2, math.ceil(4 * workers / max(len(pending), 1))))
    shares = [(work, share) for work in pending for share in work.shares(count)]
    tasks = [
        (workspace.cache, work.data.dataset, work.cell.methods, list(share.values()))
        for work, share in shares
    ]
    due = {work.key: sum(len(split.test) for split in work.data.splits) for work in pending}
    gathered: dict[str, list[tuple[int, Split, Tested]]] = {}
    classifiers = [method.classifier for work in pending for method in work.cell.methods]
    with progress("Classifying", len(tasks), "task") as advance:
        for k, tested in workspace.workers.map(_test, tasks, classifiers):
            work, share = shares[k]
            gathered.setdefault(work.key, []).extend(
                zip(share, share.values(), tested, strict=True)
            )
            due[work.key] -= sum(len(split.test) for split in share.values())
            if not due[work.key]:
                files.write(
                    folder / "cells" / f"{work.key}.json", _record(work, gathered.pop(work.key))
                )
            advance(1)


def _test(
    cache: Cache, dataset: Dataset, methods: Sequence[Method], splits: list[Split]
) -> list[Tested]:
    with naming(f"{methods[0].descriptor.name} with {methods[0].classifier.name}"):
        return Evaluation(cache, dataset, methods).test(splits)


def _record(work: _Work, parts: list[tuple[int, Split, Tested]]) -> Record:
    splits = work.data.splits
    predictions = [np.zeros(len(split.test), int) for split in splits]
    for k, share, tested in parts:
        predictions[k][np.searchsorted(splits[k].test, share.test)] = tested.labels
    by_split = {k: tested for k, _, tested in parts}
    return {
        "data": work.data.key,
        "methods": [
            {"descriptor": m.descriptor.spec, "classifier": m.classifier.spec}
            for m in work.cell.methods
        ],
        "versions": _versions(),
        "length": max(tested.length for tested in by_split.values()),
        "milliseconds": float(np.mean([tested.milliseconds for tested in by_split.values()])),
        "neighbourhoods": [
            [ring.offsets for ring in m.descriptor.rings] for m in work.cell.methods
        ],
        "choices": [by_split[k].choices for k in range(len(splits))],
        "predictions": [labels.tolist() for labels in predictions],
    }


def _versions() -> dict[str, str]:
    ours = {"lbpbench": __version__, "python": platform.python_version()}
    return ours | versions()


def _manifest(experiment: Experiment, works: Sequence[_Work], lists: Sequence[Path]) -> Record:
    return {
        "name": experiment.name,
        "origin": experiment.origin,
        "version": __version__,
        "lists": {str(path): file_digest(path) for path in lists},
        "title": experiment.title,
        "config": json.loads(json.dumps(experiment.config, default=str)),
        "overrides": experiment.overrides,
        "plugins": [path.name for path in plugins.loaded],
        "axes": list(experiment.grid),
        "labels": experiment.labels,
        "citation": experiment.citation,
        "roots": {work.data.key: str(work.data.dataset.root) for work in works},
        "cells": [
            {
                "cell": work.key,
                "data": work.data.key,
                "names": work.cell.names(work.data.protocol),
                "whole_names": work.cell.names(work.data.protocol, whole=True),
                "unaffected": work.cell.unaffected,
                "published": work.cell.published,
            }
            for work in works
        ],
    }
