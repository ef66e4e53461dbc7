"""The commands that read images: `run`, `extract` and `check`."""

from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing
from lbpbench.cli.overwriting import Output
from lbpbench.errors import UserError


@click.command()
@click.argument("config")
@options.task
@options.work
@options.scheduler
@options.fresh
@click.option(
    "--reject",
    metavar="PERCENT",
    help="Also test how well images of unknown classes are rejected. PERCENT is the target "
    "false-rejection rate for the known classes. In anomaly detection, it is the target rate of "
    "false alarms.",
)
@options.recall
@options.table
def run(config: str, **given: Any) -> None:
    """Run an experiment and print a table of its results.

    This extracts the features, fits and tests every method in CONFIG, and stores the results.
    Results that are already stored are reused, so an interrupted run resumes.
    """
    from lbpbench.workflows.run import run_experiment

    experiment = options.experiment(config, given)
    options.table_options(given)  # Report a mistake in a table option before the run starts.
    with options.workspace(given) as workspace:
        printing.print_tables([[run_experiment(experiment, workspace)]], given)


@click.command()
@click.argument("configs", metavar="[CONFIG]...", nargs=-1)
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="Also write the features of one CONFIG to this .npz, .mat or .csv file.",
)
@options.task
@options.work
@options.scheduler
def extract(configs: tuple[str, ...], **given: Any) -> None:
    """Compute features and store them in the cache.

    If you give no CONFIG, this uses every config in ./configs whose data is on disk.
    """
    from lbpbench.config.locate import in_folder
    from lbpbench.features import export
    from lbpbench.workflows.extract import dataset_features, fill_cache

    if (output := given["output"]) and len(configs) != 1:
        raise UserError("--output needs exactly one CONFIG.")
    names = configs or [str(path) for path in in_folder(Path("configs"))]
    if not names:
        raise UserError("No configs in ./configs. Name one, as in: lbpbench extract demo")
    experiments = [options.experiment(name, given, Output.FEATURES) for name in names]
    with options.workspace(given) as workspace:
        if output:
            export.writer_for(Path(output))  # Refuse an unknown format before any work.
            export.save(Path(output), *dataset_features(experiments[0], workspace))
        else:
            printing.print_lines(fill_cache(experiments, workspace, skip_missing=not configs))


@click.command()
@click.argument("config")
@options.task
@options.work
def check(config: str, **given: Any) -> None:
    """Validate a config and read all its images, without running it."""
    from lbpbench.workflows.check import check_experiment

    experiment = options.experiment(config, given)
    with options.workspace(given) as workspace:
        lines, problems = check_experiment(experiment, workspace)
    printing.print_lines(lines)
    if problems:
        raise UserError("\n".join(problems))
    printing.print_lines([f"Ready to run. Cells: {len(experiment.cells):,}"])
