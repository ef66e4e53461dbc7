"""Refusing the parts of a cell that do not go together, before any work is done."""

from lbpbench.config.cells import Cell
from lbpbench.core.dataset import Dataset, Split
from lbpbench.descriptors.capabilities import precomputed_leaves
from lbpbench.errors import UserError, suggested_setting
from lbpbench.images.degradations import degraded
from lbpbench.images.steps import check_volume_steps
from lbpbench.images.tiles import find_tiling
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.splits.protocols import MAX_SPLITS, Protocol, TooFewGroups

_USE_FOLDS = f"Use folds instead:{suggested_setting('protocol', 'kfold')}"


def checked_splits(cell: Cell, protocol: Protocol, dataset: Dataset) -> list[Split]:
    """Return the protocol's splits. If tiles leave too few groups, say so in the error."""
    try:
        return cell.task.splits(protocol, dataset)
    except TooFewGroups as error:
        tiles = find_tiling(dataset.samples[0].input.steps)
        if tiles and tiles.together:
            raise UserError(
                f"{error}\nA photo's tiles are one group. To allow them on both sides of a "
                "split, give the tiles step `together: false`."
            ) from error
        raise


def check_methods(cell: Cell, protocol: Protocol) -> None:
    """Refuse a cell whose methods cannot work with its steps, its protocol or its task."""
    degraded(cell.source.prepare, cell.degrade)  # This refuses an order that cannot work.
    for method in cell.methods:
        if method.descriptor.takes_volumes:
            check_volume_steps(cell.degrade)
        for leaf in precomputed_leaves(method.descriptor):
            if cell.degrade or cell.options.reject is not None:
                key = "degrade: cannot change" if cell.degrade else "reject: cannot test"
                raise UserError(f"{key} {leaf.name} features, which need no image.")
        cell.task.run_learner(method.descriptor, method.learner, cell.options)
    cell.task.check_options(cell.options)
    for key in "reject", "recall":
        if getattr(cell.options, key) is not None and protocol.leaves_out:
            raise UserError(f"{key}: does not go with the protocol {protocol.name}. {_USE_FOLDS}")
    cell.task.check_cell(cell, protocol)


def check_rounds(cell: Cell, data: SplitDataset) -> None:
    """Refuse a leave-one-out run that would need too many fits."""
    if not (data.protocol.leaves_out and cell.task.has_training_images):
        return
    rounds = len(set(data.dataset.groups.tolist()))
    for method in cell.methods:
        if method.descriptor.learns:
            raise UserError(
                f"protocol: under leave-one-out, {method.descriptor.name} would have to learn, and "
                f"describe every image again, {rounds:,} times. {_USE_FOLDS}"
            )
        is_cheap = len(cell.methods) == 1 and cell.task.shares_work_between_splits(method.learner)
        if rounds > MAX_SPLITS and not is_cheap:
            raise UserError(
                f"protocol: leave-one-out would fit {method.learner.name} {rounds:,} times, and "
                f"the limit is {MAX_SPLITS:,}. Nearest-neighbour classifiers have no limit. "
                f"{_USE_FOLDS}"
            )
