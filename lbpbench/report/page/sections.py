"""Building the sections of the report, and rendering them with the page's template."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import yaml
from matplotlib.figure import Figure

from lbpbench.core.plotting import figure_bytes, style
from lbpbench.errors import shell_command
from lbpbench.report.figures import charts, studies
from lbpbench.report.figures.costs import costs
from lbpbench.report.figures.ranks import critical_differences
from lbpbench.report.figures.robustness import robustness
from lbpbench.report.figures.task_curves import task_curves
from lbpbench.report.layout import Layout
from lbpbench.report.options import Options
from lbpbench.report.page.thumbnails import galleries, left_out, mistakes, thumbnail
from lbpbench.report.scores import can_rank
from lbpbench.report.suspects import Reviewer, reviewed_entries, stored_review, suspect_rows
from lbpbench.report.tables import comparison, ranks, summary
from lbpbench.results.runs import Run, date_range
from lbpbench.tasks.classification.suspects import LabelReview

MOST_SUSPECTS = 30


@dataclass(frozen=True)
class Report:
    """The HTML page, and the contents of any separate figure files by file name."""

    html: str
    figures: dict[str, bytes]


def report(
    groups: Sequence[Sequence[Run]],
    options: Options,
    focus: Sequence[str] = (),
    form: str | None = None,
    review: Reviewer = stored_review,
) -> Report:
    """Render the report.

    Parameters
    ----------
    groups : sequence of sequence of Run
        The runs. Each group gets one section of the page.
    options : Options
        The options of the tables.
    focus : sequence of str, optional
        Names that select the cells whose mistakes are shown. On each dataset, the best of the
        matching cells is used.
    form : {"pdf", "svg", "png"}, optional
        The format in which to return the figures as separate files too.
    review : callable, optional
        The function that checks a cell's labels. By default it reads only the stored predictions.

    Returns
    -------
    Report
        The page, and the figure files if `form` is given.
    """
    files: dict[str, bytes] = {}

    def embed(name: str, figure: Figure | None) -> str | None:
        if figure is not None and form:
            files[f"{len(files) + 1:02}-{name}.{form}"] = figure_bytes(figure, form)
        return _data_url("svg+xml", figure_bytes(figure, "svg")) if figure else None

    with style():
        sections = [_section(runs, options, focus, embed, review) for runs in groups]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["jpeg"] = lambda content: _data_url("jpeg", content)
    return Report(environment.get_template("page.html").render(sections=sections), files)


def _data_url(kind: str, content: bytes) -> str:
    """Return a data URL that embeds an image in the page."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _section(
    runs: Sequence[Run], options: Options, focus: Sequence[str], embed: Any, review: Reviewer
) -> dict[str, Any]:
    """Return the template's variables for one group of runs."""
    published = any(entry.result.entry.published for entry in Layout(runs, options).entries)
    layout = Layout(runs, replace(options, published=published and options.shows_main_metric))
    has_ranks = options.ranks or (can_rank(layout) and not options.against)
    roots = {key: Path(root) for run in runs for key, root in run.manifest.roots.items()}
    return {
        "title": layout.title,
        "damage": [line for run in runs for line in run.damage],
        "tables": summary.tables(layout) + (comparison.tables(layout) if options.against else []),
        "metric": layout.metric_of(layout.entries[0]).title,
        "splits": [(title, embed("splits", chart)) for title, chart in charts.splits(layout)],
        "curves": [
            (layout.heading(axis), embed("curve", curve))
            for axis, curve, _ in studies.curves(layout)
        ],
        "heat_maps": [(text, embed("heatmap", each)) for text, each in studies.heat_maps(layout)],
        "details": [
            {
                "name": layout.describe(entry),
                "figures": [
                    (each.title, each.note, embed(each.name, each.figure))
                    for each in entry.result.task.figures(entry.result)
                ],
                "mistakes_title": entry.result.task.mistakes_title,
                "galleries": galleries(entry.result, roots[entry.result.entry.data]),
                "left_out": left_out(entry.result, roots[entry.result.entry.data]),
                "mistakes": mistakes(entry.result, roots[entry.result.entry.data]),
            }
            for entry in layout.best_of_each_dataset(focus)
        ],
        "reviews": [
            {"name": layout.describe(entry)}
            | _suspects(review(entry), roots[entry.result.entry.data])
            for entry in reviewed_entries(layout, focus)
        ],
        "neighbourhoods": embed("neighbourhoods", charts.neighbourhoods(layout)),
        "robustness": [embed("robustness", figure) for figure in robustness(layout)],
        "task_curves": [
            (curve, embed(curve.name, figure)) for curve, figure in task_curves(layout)
        ],
        "ranks": ranks.tables(layout) if has_ranks else [],
        "diagram": embed("ranks", critical_differences(layout)) if has_ranks else None,
        "costs": embed("costs", costs(layout)),
        "runs": [_reproduction(run) for run in runs],
    }


def _suspects(review: LabelReview, root: Path) -> dict[str, Any]:
    """Return the first suspected labels with their thumbnails, and what the list leaves out."""
    rows, result = suspect_rows(review), review.result
    return {
        "count": len(rows),
        "suspects": [
            row | {"picture": thumbnail(result, root, row["image"])} for row in rows[:MOST_SUSPECTS]
        ],
        "coverage": review.coverage,
        "cautions": list(review.cautions()),
    }


def _reproduction(run: Run) -> dict[str, Any]:
    """Return the command, the config and the versions that are needed to repeat a run."""
    manifest = run.manifest
    overrides = [word for override in manifest.overrides for word in ("--set", override)]
    overrides += [word for plugin in manifest.plugins for word in ("--plugin", plugin)]
    versions = (", ".join(map(" ".join, result.cell.versions.items())) for result in run.results)
    return {
        "command": shell_command(["lbpbench", "run", Path(manifest.origin).name, *overrides]),
        "config": yaml.dump(
            manifest.config,
            Dumper=_Untyped,
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
        ),
        "date": date_range(result.date for result in run.results),
        "reused": sum(entry.reused for entry in manifest.cells),
        "ran": manifest.date,
        "versions": list(dict.fromkeys(versions)),
        "fingerprints": {r.dataset.dataset: r.dataset.fingerprint for r in run.results},
    }


class _Untyped(yaml.SafeDumper):
    """A YAML dumper that puts no quotes around strings that look like numbers.

    A config's values stay text until a parameter parses them.
    """

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return yaml.resolver.BaseResolver.resolve(self, kind, value, (False, False))
