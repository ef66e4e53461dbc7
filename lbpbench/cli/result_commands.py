"""The commands that show stored results: `table` and `report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing
from lbpbench.cli.overwriting import Output, protect
from lbpbench.core.files import atomic_write
from lbpbench.errors import UserError

_names = click.argument("names", metavar="[CONFIG or RESULTS]...", nargs=-1)
_combine = click.option("--combine", is_flag=True, help="Put all the runs in one table.")


@contextmanager
def _stored(names: tuple[str, ...], given: options.CommandOptions) -> Iterator[list[list[Any]]]:
    """Provide the stored runs, in one group for each table.

    If any file is damaged, the command fails only after the other results have been shown.
    """
    from lbpbench.results.finding import find_runs

    runs, damage = find_runs(names, options.directories(given).results)
    if not (runs := [run for run in runs if run.results]):
        raise UserError("\n".join(damage))
    read = [path for run in runs for path in (run.manifest.origin, *run.manifest.lists)]
    protect(given["output"], [*names, *read, *given["plugin"]])
    try:
        yield [runs] if given["combine"] else [[run] for run in runs]
    except UserError as error:
        damage.append(str(error))
    if damage:
        raise UserError("\n".join(damage))


@click.command()
@_names
@_combine
@options.table
@click.option(
    "--export",
    type=options.one_of("splits", "predictions", "suspects"),
    help="Write the splits, the predictions or the suspected wrong labels instead of the table, as "
    "CSV or JSON.",
)
@options.suspects
@options.folders
def table(names: tuple[str, ...], export: str | None, **given: Any) -> None:
    """Print stored results as tables.

    RESULTS is a folder of results or the manifest file of one run. If you give no argument, the
    latest run of every experiment is printed.
    """
    with _stored(names, given) as groups:
        printing.print_tables(groups, given, export)


@click.command()
@_names
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    default="report.html",
    help="Write the page to this file. The default is report.html.",
)
@click.option("--figures", metavar="DIR", help="Also save the figures in this folder.")
@click.option(
    "--figure-format",
    type=options.one_of("pdf", "svg", "png"),
    default="pdf",
    help="With --figures, save the figures in this format. The default is pdf.",
)
@click.option(
    "--focus",
    metavar="NAME",
    multiple=True,
    help="Show the mistakes of the method with this name. The default is the best method on each "
    "dataset.",
)
@_combine
@options.suspects
@options.layout
@options.folders
def report(names: tuple[str, ...], figures: str | None, **given: Any) -> None:
    """Write a self-contained HTML page of tables and figures.

    RESULTS is a folder of results or the manifest file of one run. If you give no argument, the
    page shows the latest run of every experiment.
    """
    from lbpbench.report.page import sections

    with _stored(names, given) as groups:
        made = sections.report(
            groups,
            options.table_options(given),
            given["focus"],
            figures and given["figure_format"],
            options.reviewer(given),
        )
        for name in made.figures:
            protect(Path(figures or "", name), [], Output.PICTURE)
        printing.emit(made.html, "html", output := given["output"])
        for name, content in made.figures.items():
            with atomic_write(Path(figures or "", name)) as file:
                file.write(content)
        printing.print_lines(
            [f"Wrote {output}" + (f", and the figures in {figures}" if figures else "")]
        )
