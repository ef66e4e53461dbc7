"""`lbpbench run`: test every cell of a config, and store the results that are not yet stored."""

import logging
import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.config.task_options import TaskOptions
from lbpbench.core.code_digests import module_digest
from lbpbench.core.dataset import Dataset, Split
from lbpbench.core.hashing import digest
from lbpbench.core.progress import progress
from lbpbench.errors import UserError, error_context
from lbpbench.features.cache import Cache
from lbpbench.features.jobs import Job
from lbpbench.results.records import PlannedCell
from lbpbench.results.runs import Run, date_range
from lbpbench.results.store import Store
from lbpbench.runner.cell_features import extract_cells
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.recording import Part, cell_record, manifest
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.runner.workspace import Workspace
from lbpbench.tasks.evaluation import Degradation, Evaluation, SplitOutcome


@dataclass(frozen=True)
class _CellOnData:
    """A cell, with the split dataset on which it is tested."""

    cell: Cell
    data: SplitDataset

    @cached_property
    def training_key(self) -> str:
        """A digest shared by cells that differ only in how their test images are degraded."""
        methods = [
            (Job(m.descriptor).key, m.descriptor.spec, m.learner.fingerprint, m.picks)
            for m in self.cell.methods
        ]
        code = module_digest(__name__, type(self.cell.task).__module__)
        return digest(self.data.key, methods, self.cell.options, code)

    @cached_property
    def degrade(self) -> Degradation:
        """The steps that degrade the test images."""
        return self.cell.degrade_under(self.data.protocol)

    @cached_property
    def key(self) -> str:
        """The digest under which the cell's result is stored."""
        return digest(self.training_key, [step.fingerprint for step in self.degrade])[:32]

    def shares(self, count: int) -> list[dict[int, Split]]:
        """Divide the work among at most `count` workers, and return each one's splits by number.

        Usually each worker gets whole splits. Under leave-one-out, or if the splits can share
        computation, each worker gets some of the test images of every split instead.
        """
        splits, shares = dict(enumerate(self.data.splits)), range(count)
        if self.data.protocol.leaves_out or self._shares_work_between_splits():
            owners = self.data.dataset.groups % count
            parts = [
                {k: replace(s, test=s.test[owners[s.test] == share]) for k, s in splits.items()}
                for share in shares
            ]
        else:
            parts = [{k: s for k, s in splits.items() if k % count == share} for share in shares]
        return [kept for part in parts if (kept := {k: s for k, s in part.items() if len(s.test)})]

    def _shares_work_between_splits(self) -> bool:
        method, *other_candidates = self.cell.methods
        has_one_state = len(self.data.splits) == 1 or not method.descriptor.learns
        is_plain = has_one_state and not other_candidates and self.cell.options == TaskOptions()
        return is_plain and self.cell.task.shares_work_between_splits(method.learner)


def run_experiment(
    experiment: Experiment,
    workspace: Workspace,
    folder: Path | None = None,
    omitted: Sequence[PlannedCell] = (),
    if_stored: Collection[int] = (),
) -> Run:
    """Compute and store the cells that are not yet stored, and return the whole run.

    Parameters
    ----------
    experiment : Experiment
        The config.
    workspace : Workspace
        The directories and the workers.
    folder : Path, optional
        Where the results go. The default is the experiment's folder in the results directory.
    omitted : sequence of PlannedCell, optional
        The cells that must not be computed. A dataset that only these cells use is not read.
    if_stored : collection of int, optional
        The positions of those omitted cells that are to be in the run if they are already stored.
    """
    store = Store(folder or workspace.directories.results / experiment.name)
    loader, absent = DatasetLoader(workspace), {cell.position for cell in omitted}
    wanted = {k: cell for k, cell in enumerate(experiment.cells) if k not in absent}
    narrowed = replace(experiment, cells=list(wanted.values()))
    workspace.fetch_files(narrowed.descriptors)
    found = {k: _CellOnData(cell, loader.split(narrowed, cell)) for k, cell in wanted.items()}
    for k in () if workspace.is_fresh else if_stored:
        with suppress(UserError):  # Its images or its files may be gone.
            cell = experiment.cells[k]
            if store.has_cell((each := _CellOnData(cell, loader.split(narrowed, cell))).key):
                found[k] = each
    cells = [found[k] for k in sorted(found)]
    narrowed = replace(experiment, cells=[each.cell for each in cells])
    omitted = [cell for cell in omitted if cell.position not in found]
    distinct = {each.key: each for each in cells}
    pending = {k: c for k, c in distinct.items() if workspace.is_fresh or not store.has_cell(k)}
    extract_cells([(each.cell, each.data) for each in pending.values()], workspace)
    for data in dict.fromkeys(each.data for each in cells):
        store.put_data(data.key, data.record)
    _evaluate(list(pending.values()), workspace, store)
    entries = [(store.names[c.key], c.key not in pending, c.cell, c.data) for c in cells]
    run = Run.load(store.put_manifest(manifest(narrowed, entries, omitted, workspace.directories)))
    if reused := [result for result in run.results if result.entry.reused]:
        logging.getLogger("lbpbench").info(
            "Reused %s of %s cells, computed %s. --fresh computes them again.",
            f"{len(reused):,}",
            f"{len(cells):,}",
            date_range(result.date for result in reused),
        )
    return run


def _evaluate(pending: Sequence[_CellOnData], workspace: Workspace, store: Store) -> None:
    """Test the cells in the workers, and store each cell as soon as all its parts are done."""
    # Cells with the same training key are fitted once, and tested at each level of degradation.
    alike: dict[str, list[_CellOnData]] = {}
    for each in pending:
        alike.setdefault(each.training_key, []).append(each)
    workers = workspace.workers.count
    count = min(workers, max(2, math.ceil(4 * workers / max(len(alike), 1))))
    shares = [(cells, share) for cells in alike.values() for share in cells[0].shares(count)]
    calls = []
    for cells, share in shares:
        first, degradations = cells[0], [each.degrade for each in cells]
        calls.append(
            (first.cell, workspace.cache, first.data.dataset, list(share.values()), degradations)
        )
    untested = {each.key: sum(len(split.test) for split in each.data.splits) for each in pending}
    parts: dict[str, list[Part]] = {each.key: [] for each in pending}
    learners = [method.learner for each in pending for method in each.cell.methods]
    with progress("Fitting and testing", len(calls), "job") as advance:
        for k, by_split in workspace.workers.map(_test, calls, learners):
            cells, share = shares[k]
            for each, outcomes in zip(cells, zip(*by_split, strict=True), strict=True):
                for (number, split), outcome in zip(share.items(), outcomes, strict=True):
                    parts[each.key].append(Part(number, split.test, outcome))
                    untested[each.key] -= len(split.test)
                if not untested[each.key]:
                    store.put_cell(each.key, cell_record(each.cell, each.data, parts.pop(each.key)))
            advance(1)


def _test(
    cell: Cell, cache: Cache, dataset: Dataset, splits: list[Split], degradations: list[Degradation]
) -> list[list[SplitOutcome]]:
    with error_context(f"{cell.methods[0].descriptor.name} with {cell.methods[0].learner.name}"):
        return Evaluation(cell, cache, dataset).test(splits, degradations)
