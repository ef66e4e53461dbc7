"""The suspected wrong labels of each dataset, for the report and for `--export suspects`."""

import logging
from collections.abc import Callable, Iterator, Sequence

from lbpbench.errors import UserError
from lbpbench.report.entries import Entry
from lbpbench.report.layout import Layout
from lbpbench.report.tables.cells import identity
from lbpbench.report.tables.stream import streamed
from lbpbench.tasks.classification.suspects import LabelReview
from lbpbench.tasks.presentation import Row

Reviewer = Callable[[Entry], LabelReview]

KEYS = "rank", "file", "label", "suggested", "suspicion", "disagreed", "tests"


def stored_review(entry: Entry) -> LabelReview:
    """Return the review that the stored predictions alone give."""
    return LabelReview(entry.result)


def reviewed_entries(layout: Layout, focus: Sequence[str] = ()) -> list[Entry]:
    """Return each dataset's best cell among those that classify clean images."""
    return layout.best_of_each_dataset(
        focus, lambda entry: entry.result.task.checks_labels and not entry.result.cell.degrade
    )


def suspect_rows(review: LabelReview) -> list[Row]:
    """Return a row with the `KEYS` for each suspect, and with the image's number as `image`."""
    data = review.result.dataset
    return [
        suspect._asdict()
        | {
            "rank": rank,
            "file": data.title(suspect.image),
            "label": data.target(suspect.image),
            "suggested": data.classes[suspect.suggested],
        }
        for rank, suspect in enumerate(review.suspects, 1)
    ]


def exported_suspects(layouts: Sequence[Layout], form: str, review: Reviewer) -> Iterator[str]:
    """Return the text of every suspect's row as `csv` or `json`, and log any cautions."""
    names, rows = dict[str, None](), list[Row]()
    for layout in layouts:
        for entry in reviewed_entries(layout):
            cell, found = identity(layout, entry), review(entry)
            names |= dict.fromkeys(cell)
            rows += [cell | row for row in suspect_rows(found)]
            for line in found.cautions():
                logging.getLogger("lbpbench").warning("%s: %s", entry.result.dataset.dataset, line)
    if not names:
        raise UserError(
            "--export suspects: needs a classification of images that are not degraded."
        )
    return streamed([[names | row for row in rows]], form, [*names, *KEYS], [])
