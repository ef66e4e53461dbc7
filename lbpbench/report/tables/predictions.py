"""The table that `predict` prints, row by row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from lbpbench.errors import printable
from lbpbench.pipeline.lazy_images import LazyImage
from lbpbench.pipeline.model import Model
from lbpbench.report.tables.stream import streamed
from lbpbench.tasks.classification.task import label_column
from lbpbench.tasks.presentation import Column, Row


class RowStream:
    """A formatter that turns batches of predictions into text as they arrive.

    A delivery is a list of images that arrived together. The constructor reads the first delivery,
    and makes the column of file names as wide as the longest name in it.

    Attributes
    ----------
    deliveries : iterator of list of LazyImage
        All the deliveries, including the first. Use this instead of the original iterator.
    failed : int
        The number of images that have failed so far.
    first_error : str
        The name and the error of the first image that failed.
    """

    def __init__(self, model: Model, deliveries: Iterator[list[LazyImage]], form: str) -> None:
        self.model, self.form, self.failed, self.first_error = model, form, 0, ""
        first = next(deliveries, [])
        self.deliveries = chain([first], deliveries)
        self._file = Column.of("file", "file")._replace(examples=[image.name for image in first])

    def predictions(
        self, batches: Iterable[Sequence[Any]], probabilities: bool = False
    ) -> Iterator[str]:
        """Yield the text of the header, and then of each batch of `Prediction` rows.

        With `probabilities`, each class gets a column. Its key has a prefix, so that no class's
        name can stand for another column.
        """
        task = self.model.task
        columns = [self._file, *task.answer_columns(self.model.classes)]
        keys, rows = ["file", *task.answer_keys], self._rows(batches)
        if field := task.by_class_field:
            names = {f"share {name}": name for name in self.model.classes}
            keys, rows = [*keys, *names], (_with_class_keys(batch, field, names) for batch in rows)
            columns += [Column.of(f"{name} %", key, ".2f", 6) for key, name in names.items()]
            columns.append(Column.of("note", "error"))
        elif probabilities:
            names = {f"probability {name}": name for name in self.model.classes}
            keys, rows = (
                [*keys, *names],
                (_with_class_keys(batch, "probabilities", names) for batch in rows),
            )
            columns[-1:-1] = [  # The note, whose width varies, stays last.
                Column(f"p({name})", partial(_probability, key), ["0.000"])
                for key, name in names.items()
            ]
        return streamed(rows, self.form, [*keys, "error"], columns)

    def shares(self, batches: Iterable[Sequence[Any]]) -> Iterator[str]:
        """Yield the text of the header, and then of each map's `Share` or `Finding` rows."""
        if self.model.finds_defects:
            return self._findings(batches)
        columns = [
            self._file,
            label_column(self.model.classes),
            Column.of("share %", "share", ".2f"),
            Column.of("value", "value"),
            Column("map", lambda row: row["error"] or row["map"]),
        ]
        keys = ["file", "label", "share", "value", "map", "error"]
        return streamed(self._rows(batches), self.form, keys, columns)

    def _findings(self, batches: Iterable[Sequence[Any]]) -> Iterator[str]:
        box = ["defect", "left", "top", "width", "height", "area"]
        columns = [
            self._file,
            *self.model.task.answer_columns([])[:2],
            *(Column.of(key, key, "", 6) for key in box),
            Column("map", lambda row: row["error"] or row["map"]),
        ]
        keys = ["file", "label", "score", *box, "peak", "map", "error"]
        return streamed(self._rows(batches), self.form, keys, columns)

    def _rows(self, batches: Iterable[Sequence[Any]]) -> Iterator[list[Row]]:
        for batch in batches:
            for row in (row for row in batch if row.error):
                self.failed += 1
                self.first_error = self.first_error or printable(f"{row.file}: {row.error}")
            yield list(map(vars, batch))


def _probability(key: str, row: Row) -> str:
    """Round in the same two steps as the `probability` column, so that both columns agree."""
    return "" if row[key] is None else f"{round(row[key], 4):.3f}"


def _with_class_keys(rows: list[Row], field: str, names: dict[str, str]) -> list[Row]:
    """Give each row a key for each class, from the field that holds a number for each class."""
    return [
        row | {key: (row[field] or {}).get(name) for key, name in names.items()} for row in rows
    ]
