"""The commands that train a model and apply it: `train` and `predict`."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing
from lbpbench.cli.overwriting import Output, protect
from lbpbench.cli.piped import piped_paths
from lbpbench.errors import UserError

_tile = click.option(
    "--tile",
    type=click.IntRange(0),
    metavar="SIDE",
    help="Set the side, in pixels, of the square tiles from which a classifier makes maps. The "
    "default is 64, and a saved model keeps the side that it was trained with. With 0, `train` "
    "saves a model that cannot make maps.",
)


@click.command()
@click.argument("config")
@click.option("--output", "-o", metavar="MODEL", required=True, help="Save the model to this file.")
@_tile
@options.recall
@options.task
@options.work
@options.scheduler
def train(config: str, tile: int | None, **given: Any) -> None:
    """Train on the whole dataset and save a self-contained model."""
    from lbpbench.workflows.train import summary, train_and_save

    experiment = options.experiment(config, given, Output.MODEL)
    path = Path(given["output"])
    with options.workspace(given) as workspace:
        model = train_and_save(experiment, workspace, path, tile)
    megabytes = path.stat().st_size / 1e6
    size = f"{megabytes:,.1f} MB" if megabytes >= 1 else f"{1000 * megabytes:.0f} kB"
    printing.print_lines([f"Wrote {path} ({size})", *summary(model)])


@click.command()
@click.argument("source", metavar="MODEL_OR_CONFIG")
@click.argument("images", nargs=-1)
@click.option(
    "--reject", "rate", type=click.FloatRange(0, 50), metavar="PERCENT",
    help="Set the target false-rejection rate, in percent. With 0, no image is called unknown. "
    "For an anomaly model, this is the rate of false alarms, and must be above 0. "
    "The default is 2.",
)  # fmt: skip
@click.option(
    "--map",
    "folder",
    metavar="FOLDER",
    help="Write a map of each image's classes or defects to this folder. A classifier makes its "
    "map by labelling tiles.",
)
@click.option(
    "--probabilities",
    is_flag=True,
    help="Add a column with the probability of each class. With --map, write a segmentation's "
    "probabilities as images.",
)
@_tile
@options.format_option("markdown", "csv", "json")
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="Write the predictions to this file. If the paths come from standard input, the rows "
    "are appended.",
)
@options.task
@options.work
@options.scheduler
def predict(
    source: str, images: tuple[str, ...], rate: float | None, folder: str | None, **given: Any
) -> None:
    """Make predictions for new images.

    MODEL_OR_CONFIG is a model that `train` saved, or a config, which is then trained first. IMAGES
    are image files or folders. If you give no images, or give -, the paths are read from standard
    input.
    """
    from lbpbench.report.tables import predictions
    from lbpbench.workflows.predict import map_images, new_images, obtain_model, predict_images

    if not images and sys.stdin and sys.stdin.isatty():
        raise click.UsageError("Name the images, or pipe their paths in.")
    if given["tile"] is not None and folder is None:
        raise click.UsageError("--tile needs --map.")
    if given["tile"] == 0:
        raise click.UsageError("--map needs tiles, so --tile must not be 0.")
    protect(given["output"], [source, *images], Output.LABELS)
    options.load_plugins(given)
    form, tile = options.form(given), 0 if folder is None else given["tile"]
    load_config = partial(options.experiment, source, given, Output.LABELS)
    with options.workspace(given) as workspace:
        overrides, probabilities = options.overrides(given), given["probabilities"]
        model = obtain_model(source, overrides, load_config, workspace, rate, tile, probabilities)
        deliveries = new_images(model, _paths(images))
        table = predictions.RowStream(model, deliveries, form)
        if folder is None:
            batches = predict_images(model, table.deliveries, workspace)
            text = table.predictions(batches, probabilities)
        else:
            text = table.shares(
                map_images(model, table.deliveries, Path(folder), workspace, probabilities)
            )
        is_piped = "-" in images or not images
        write = printing.append if given["output"] and is_piped else printing.emit
        write(text, form, given["output"])
    if table.failed:
        raise UserError(
            f"{table.failed:,} of the images could not be predicted, such as {table.first_error}"
        )


def _paths(images: tuple[str, ...]) -> Iterator[list[str]]:
    """Yield the paths in the order in which they were named. A `-` stands for the piped paths."""
    for is_piped, names in groupby(images or ["-"], lambda name: name == "-"):
        yield from piped_paths() if is_piped else [list(names)]
