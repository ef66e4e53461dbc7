"""The files for a paper: LaTeX tables, PDF figures, references, and a document with them all."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from lbpbench.core.plotting import figure_bytes, style
from lbpbench.errors import UserError, error_context, pluralised
from lbpbench.images.formats import OUR_PDF
from lbpbench.report import widths
from lbpbench.report.figures import studies
from lbpbench.report.figures.costs import costs
from lbpbench.report.figures.ranks import critical_differences
from lbpbench.report.figures.robustness import robustness
from lbpbench.report.figures.task_curves import task_curves
from lbpbench.report.layout import Layout
from lbpbench.report.method_styles import MethodStyles
from lbpbench.report.options import Options
from lbpbench.report.references import bibliography
from lbpbench.report.scores import can_rank
from lbpbench.report.tables.latex import CONTINUATION, latex
from lbpbench.report.tables.latex_text import paragraph
from lbpbench.report.tables.render import tables_of
from lbpbench.results.runs import Run

MARK = "% Written by `lbpbench paper`, which replaces this file while it starts with this line.\n"
DOCUMENT, REFERENCES = "all", "references"


def is_ours(path: Path) -> bool:
    """Say whether `lbpbench paper` may replace a file, because it bears lbpbench's mark."""
    is_our_kind = path.is_file() and path.suffix in (".tex", ".pdf", ".bib")
    content = path.read_bytes() if is_our_kind else b""
    is_figure = path.suffix == ".pdf" and OUR_PDF in content
    return is_figure or content.startswith(MARK.strip().encode())


def table_options(tables: Any, width: str | None = None) -> dict[str, Options]:
    """Validate a config's `tables` section, and return the options of each table by its name.

    `width` is for the tables that have no width of their own.
    """
    if not isinstance(tables, dict):
        raise UserError("tables: must map names to their options.")
    plans, usual = {}, {"width": Options(width=width).width}
    for name, given in tables.items():
        with error_context(f"tables.{name}"):
            if not re.fullmatch(r"[A-Za-z0-9_]+", name) or name.casefold() == DOCUMENT:
                raise UserError(f"names a file: use letters, digits and _, and not '{DOCUMENT}'.")
            if given and not isinstance(given, dict):
                raise UserError("must be a table's options, as in {only: [lbp, clbp]}.")
            plans[name] = Options.of(usual | {k.casefold(): v for k, v in (given or {}).items()})
    return plans


def files(run: Run, plans: Mapping[str, Options], width: str | None = None) -> dict[str, bytes]:
    """Return the contents of every file of the paper, by file name.

    `plans` holds each table's options, as `table_options` returns them. With no plans, there is a
    table of all the results, and also a table of ranks if the methods can be ranked across several
    datasets. Those tables have the given `width`.
    """
    is_planned = bool(plans)
    if not is_planned:
        ranks = {"ranks": {"ranks": True}} if can_rank(Layout([run], Options())) else {}
        plans = table_options({"results": {}} | ranks, width)
    made, body, layouts, styles = {}, [], [], MethodStyles()
    for name, options in plans.items():
        with error_context(f"tables.{name}"), style():
            layouts.append(layout := Layout([run], options.for_print(), styles))
            if is_planned and layout.omitted:
                raise UserError(
                    f"the stored run lacks {pluralised(len(layout.omitted), 'cell')} of this "
                    "table. Run the config with its images."
                )
            parts = _without_repeats(layout) if is_planned else [layout]
            made[f"{name}.tex"] = (MARK + _tables(name, parts)).encode()
            body.append(f"\\input{{{name}.tex}}")
            has_costs = options.length or options.time or not is_planned
            for kind, caption, figure in _figures(layout, has_costs):
                number = sum(file.startswith(f"{name}-{kind}") for file in made)
                file = _numbered(f"{name}-{kind}", number) + ".pdf"
                made[file] = figure_bytes(figure, "pdf")
                method = "; ".join(
                    filter(None, [layout.shared_method(), layout.hidden_parameters()])
                )
                text = f"{caption}, with {method}" if method else caption
                body.append(_float(file, f"{layout.title}: {text}", figure, options))
        body.append(r"\clearpage")
    made[f"{REFERENCES}.bib"] = (MARK + bibliography(layouts)).encode()
    return made | {f"{DOCUMENT}.tex": _document(body, plans.values()).encode()}


def _tables(name: str, layouts: list[Layout]) -> str:
    """Return the tables of one plan, with the labels tab:NAME, tab:NAME-2, and so on."""
    options = layouts[0].options
    tables = (table for layout in layouts for table in tables_of(layout))
    code = "\n".join(
        latex(table, options.points, f"tab:{_numbered(name, k)}") for k, table in enumerate(tables)
    )
    if CONTINUATION in code:
        logging.getLogger("lbpbench").info(
            "tables.%s is too large for one float, and continues in parts. To make it narrower, "
            "set `decimals: 1` or `deviations: no`.",
            name,
        )
    return code


def _document(body: list[str], plans: Iterable[Options]) -> str:
    """Return the document that shows everything. If a table has a width, it has two columns."""
    head = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx}"]
    if asked := [options.points for options in plans if options.points]:
        # The gap between two columns is 10 points.
        pages = (2 * each + 10 if each <= widths.WIDEST_COLUMN else each for each in asked)
        page = max(widths.PAGE, *pages)
        sizes = f"textwidth={page:.2f}pt,paperwidth={page + 145:.2f}pt,textheight=550pt"
        head[0] = r"\documentclass[twocolumn]{article}"
        head.append(f"\\usepackage[{sizes}]{{geometry}}")
    references = r"\nocite{*}", r"\bibliographystyle{plain}", f"\\bibliography{{{REFERENCES}}}"
    lines = [*head, r"\begin{document}", *body, *references, r"\end{document}", ""]
    return MARK + "\n".join(lines)


def _without_repeats(layout: Layout) -> list[Layout]:
    """Leave out the table of clean scores if each dataset's table of degradations repeats them."""
    first, *others = layout.parts()
    is_summary = not (layout.options.ranks or layout.options.against)
    is_repeated = set(first.entries) <= {entry for part in others for entry in part.entries}
    return others if is_summary and is_repeated else [layout]


def _figures(layout: Layout, has_costs: bool) -> Iterator[tuple[str, str, Figure]]:
    """Yield the kind, the caption and the figure for each figure that goes with a table."""
    if layout.options.ranks:
        yield "diagram", "mean ranks", critical_differences(layout)
    if layout.options.ranks or layout.options.against:
        return
    has_spread = any(entry.result.std is not None for entry in layout.entries)
    spread = "; mean±std over the splits" if has_spread else ""
    for figure in robustness(layout):
        yield "robustness", f"degraded test images{spread}", figure
    for curve, figure in task_curves(layout):
        yield curve.name, curve.caption, figure
    for entry in layout.best_of_each_dataset():
        for each in entry.result.task.paper_figures(entry.result):
            yield each.name, f"{each.title.lower()}, for {layout.describe(entry)}", each.figure
    has_both = len({bool(entry.result.cell.degrade) for entry in layout.entries}) > 1
    clean = ", on clean test images" if has_both else ""
    for axis, figure, has_baselines in studies.curves(layout):
        baselines = ". A horizontal line is a method that is not swept" if has_baselines else ""
        yield "curve", f"by {layout.heading(axis)}{clean}{spread}{baselines}", figure
    for description, figure in studies.heat_maps(layout):
        key = "Darker is better within each panel, and a frame marks the best"
        yield "heatmap", f"{description}{clean}. {key}", figure
    if has_costs and (chart := costs(layout)):
        yield "costs", "against length and time", chart


def _numbered(name: str, earlier: int) -> str:
    return f"{name}-{earlier + 1}" if earlier else name


def _float(file: str, caption: str, figure: Figure, options: Options) -> str:
    """Return the LaTeX figure environment that includes a PDF file."""
    drawn = figure.get_figwidth() * widths.POINTS_PER_INCH
    environment = widths.float_environment("figure", options.points or widths.TEXT)
    if drawn < widths.COLUMN:
        environment = "figure"
    room = widths.COLUMN if environment == "figure" else widths.TEXT
    width = f"{drawn:.0f}pt" if drawn < room else r"\linewidth"
    size = f"width={width},height=0.8\\textheight,keepaspectratio"
    return (
        f"\\begin{{{environment}}}\n\\centering\n\\includegraphics[{size}]{{{file}}}\n"
        f"\\caption{{{paragraph(caption)}}}\\label{{fig:{file.removesuffix('.pdf')}}}\n"
        f"\\end{{{environment}}}"
    )
