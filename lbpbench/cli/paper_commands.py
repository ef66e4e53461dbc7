"""The commands that write a paper's tables and check its results: `paper` and `verify`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lbpbench.cli import options, printing
from lbpbench.errors import UserError, pluralised

if TYPE_CHECKING:
    from lbpbench.results.differences import Differences


@click.command()
@click.argument("config", metavar="CONFIG or RESULTS")
@click.option(
    "--output",
    "-o",
    "folder",
    metavar="DIR",
    help="Write the files to this folder. The default is CONFIG-paper in the current folder.",
)
@options.width
@click.option(
    "--stored",
    is_flag=True,
    help="Use the config's stored results, and read no image. This also happens if a dataset is "
    "not on disk.",
)
@options.task
@options.work
@options.scheduler
@options.fresh
def paper(config: str, folder: str | None, width: str | None, stored: bool, **given: Any) -> None:
    """Write a paper's LaTeX tables, PDF figures and BibTeX file.

    With a CONFIG, any results that its tables need are computed first, unless they are already
    stored. RESULTS is a folder of results or the manifest file of one run. With RESULTS, no images
    or plugins are needed.
    """
    from lbpbench.results.finding import find_run, is_results
    from lbpbench.workflows.paper import paper_from_config, paper_from_results

    names_results = is_results(Path(config).expanduser())
    if given["fresh"] and (stored or names_results):
        raise UserError("--fresh computes everything again, so it needs a config and no --stored.")
    if names_results:
        run = find_run(config, options.directories(given).results)
        output = Path(folder or f"{run.manifest.name}-paper")
        lines = paper_from_results(run, options.overrides(given), output, width)
    else:
        experiment = options.experiment(config, given)
        output = Path(folder or f"{experiment.name}-paper")
        with options.workspace(given) as workspace:
            lines = paper_from_config(experiment, workspace, output, width, stored)
    printing.print_lines(lines)


@click.command()
@click.argument("names", metavar="[CONFIG or RESULTS]...", nargs=-1)
@click.option(
    "--moved",
    metavar="OLD=NEW",
    multiple=True,
    help="Read the images that were in folder OLD from folder NEW. You can repeat this option.",
)
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Verify only the results with this name, such as lbp. You can repeat this option.",
)
@options.work
@options.scheduler
def verify(
    names: tuple[str, ...], moved: tuple[str, ...], only: tuple[str, ...], **given: Any
) -> None:
    """Recompute stored results and report any differences.

    The stored config is run again without cached features, and no new results are stored. RESULTS
    is a folder of results or the manifest file of one run. If you give no argument, the latest run
    of every experiment is verified.
    """
    from lbpbench.results.finding import find_runs
    from lbpbench.workflows.verify import config_file, is_edited, verify_run

    if not all("=" in move for move in moved):
        raise click.BadParameter("write OLD=NEW, as in /data/old=/data/new.", param_hint="--moved")
    moves = {}
    for move in moved:
        old, new = (Path(os.path.abspath(os.path.expanduser(p))) for p in move.split("=", 1))
        moves[old] = new
    options.load_plugins(given)
    runs, problems = find_runs(names, options.directories(given).results)
    for run in (run for run in runs if run.results):
        with options.workspace(given | {"fresh": True}) as workspace:
            found = verify_run(run, given["overrides"], moves, workspace, only)
        problems += _print_differences(run.origin_hint or run.manifest.name, found)
        if unchecked := len(run.results) - len(found) if only else 0:
            printing.print_lines([f"--only left {pluralised(unchecked, 'cell')} unverified."])
        if (config := config_file(run)) and is_edited(run, config):
            line = f"{config} has been edited since. These results are of the config as it was."
            is_named = any(os.path.exists(name) and config.samefile(name) for name in names)
            if is_named:
                problems.append(line)
            else:
                printing.print_lines([line])
    if problems:
        raise UserError("\n".join(problems))


def _print_differences(title: str, found: "list[tuple[str, Differences]]") -> list[str]:
    """Print the verdict on each cell of a run. If any cell differs, return a line that says so."""
    for name, differences in found:
        if differences.faults:
            causes = [f"    {cause}" for cause in (*differences.faults, *differences.context)]
            printing.print_lines([f"DIFFERS    {name}", *causes])
        else:
            printing.print_lines([f"identical  {name}"])
    if differing := [each for _, each in found if each.faults]:
        problem = f"{title}: {len(differing):,} of {len(found):,} cells differ."
        if held := sum(bool(each.have_figures_held) for each in differing):
            problem += f" The figures held in {'all' if held == len(differing) else held} of those."
        return [problem]
    changes = dict.fromkeys(line for _, each in found for line in each.context)
    printing.print_lines([f"{title}: {pluralised(len(found), 'cell')}, all identical."])
    printing.print_lines([f"The results are identical despite a change in {c}." for c in changes])
    return []
