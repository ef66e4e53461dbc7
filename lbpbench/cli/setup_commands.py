"""The commands that list methods, download data and manage the cache."""

import math
from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing


@click.command("list")
@click.argument("name", required=False)
@options.plugin
@options.folders
def list_(name: str | None, **given: Any) -> None:
    """List the tasks, datasets, methods and included configs.

    Give a NAME to see the parameters and the citation of a dataset or a method, or the metrics of a
    task.
    """
    from lbpbench.workflows.listing import catalogue, details

    options.load_plugins(given)
    directories = options.directories(given)
    printing.print_lines(list(details(name, directories) if name else catalogue(directories)))


@click.command()
@click.argument("dataset")
@click.option("--mirror", metavar="ADDRESS", help="Download only from this address.")
@click.option(
    "--archive",
    type=click.Path(exists=True),
    multiple=True,
    help="Unpack this archive, or the archives in this folder, instead of downloading. You can "
    "repeat this option.",
)
@options.folders
def fetch(dataset: str, mirror: str | None, archive: tuple[str, ...], **given: Any) -> None:
    """Download, verify and unpack a public dataset.

    DATASET is uiuc, curet, kth-tips or kth-tips2-b.
    """
    from lbpbench.datasets.fetching import fetch

    folder = fetch(
        dataset, options.directories(given).data, mirror, [Path(path) for path in archive]
    )
    printing.print_lines([str(folder)])


@click.command()
@click.option("--clear", is_flag=True, help="Empty the cache. Stored results are kept.")
@click.option(
    "--limit",
    type=click.FloatRange(0, 1e9),
    metavar="GB",
    help="Keep at most this many gigabytes of features from now on. The initial limit is 20.",
)
@options.folders
def cache(clear: bool, limit: float | None, **given: Any) -> None:
    """Show the cache's size and location, limit it, or empty it."""
    from lbpbench.features import eviction

    folder, remarks = options.directories(given).cache, []
    if limit is not None:
        if math.isnan(limit):
            raise click.BadParameter("write a number, such as 50.", param_hint="--limit")
        eviction.set_limit(folder, limit)
        if not eviction.trim(folder):
            remarks.append("The cache is in use or cannot be locked, so nothing was removed.")
    if clear:
        eviction.clear(folder)
    size = f"{eviction.size(folder) / 1e6:,.1f} MB in {folder}"
    printing.print_lines([size, f"Limit: {eviction.limit(folder):g} GB", *remarks])
