"""Testing a cell on folds whose results are not stored, as `train` and the label check do."""

from collections.abc import Sequence
from functools import partial

from lbpbench.config.cells import Cell
from lbpbench.core.dataset import Dataset, Split
from lbpbench.runner.workspace import Workspace
from lbpbench.tasks.evaluation import Evaluation, SplitOutcome


def evaluate_folds(
    cell: Cell,
    dataset: Dataset,
    folds: Sequence[Split],
    workspace: Workspace,
    action: str,
    wrap: bool = True,
) -> list[SplitOutcome]:
    """Return the outcome of each fold on clean images. The features must already be cached.

    `action` labels the progress bar. Unless `wrap` is true, the bare learner is tested, which gives
    no probabilities.
    """
    test = partial(Evaluation(cell, workspace.cache, dataset).test, wrap=wrap)
    uses = [method.learner for method in cell.methods]
    tested = workspace.local.map_in_order(test, [[fold] for fold in folds], action, "fold", uses)
    return [outcome for [[outcome]] in tested]
