"""`lbpbench paper`: write a config's tables in LaTeX, its figures in PDF and its references."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from lbpbench.config.experiment import Experiment
from lbpbench.config.grid import parse_override
from lbpbench.core.files import atomic_write
from lbpbench.datasets.base import MissingData
from lbpbench.errors import UserError, error_context, shell_command
from lbpbench.report.names import Names
from lbpbench.report.options import Options
from lbpbench.report.paper import DOCUMENT, files, is_ours, table_options
from lbpbench.report.references import check_citations
from lbpbench.report.selection import Selection, is_shown
from lbpbench.results.matching import manifests, matching_run, without_protocol
from lbpbench.results.records import PlannedCell
from lbpbench.results.runs import Run, date_range
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.recording import planned_cell, plugin_citations, plugin_digests
from lbpbench.runner.workspace import Workspace
from lbpbench.workflows.run import run_experiment

log = logging.getLogger("lbpbench")

LATEX_PASSES = "pdflatex", "bibtex", "pdflatex", "pdflatex"


def paper_from_config(
    experiment: Experiment,
    workspace: Workspace,
    folder: Path,
    width: str | None = None,
    is_stored: bool = False,
) -> list[str]:
    """Compute the cells that a config's tables show, write the files, and return lines to print.

    Parameters
    ----------
    experiment : Experiment
        The config.
    workspace : Workspace
        The directories and the workers.
    folder : Path
        Where the files go.
    width : str, optional
        The width of each table that has none of its own.
    is_stored : bool, default False
        Whether to take the config's stored run and read no image. That also happens if a dataset is
        not on disk.
    """
    plans = table_options(experiment.tables, width)
    _check_folder(folder)
    quoted = {name: row.get("citation") or row["source"] for name, row in experiment.quoted.items()}
    check_citations(plugin_citations(experiment.cells) | quoted)
    results = workspace.directories.results
    if is_stored:
        if not (run := _stored_run(experiment, results)):
            raise UserError(
                f"--stored: {results} has no run of this config with these settings. "
                "`lbpbench run` makes one."
            )
        return _write(run, plans, folder, width)
    try:
        run = _computed_run(experiment, workspace, plans)
    except MissingData as missing:
        if workspace.is_fresh or not (run := _stored_run(experiment, results)):
            raise
        log.warning("%s", str(missing).partition("\n")[0])
        log.warning("%s", _provenance(run))
    return _write(run, plans, folder, width)


def paper_from_results(
    run: Run, overrides: Sequence[str], folder: Path, width: str | None = None
) -> list[str]:
    """Write the files for a stored run, which needs no config, plugin or image.

    The tables are those of the stored config, unless an override sets `tables`.
    """
    for override in (each for each in overrides if parse_override(each)[0] != "tables"):
        raise UserError(f"--set {override}: stored results take only tables. Name the config.")
    settings = {key.casefold(): value for key, value in run.manifest.config.items()}
    settings |= dict(map(parse_override, [*run.manifest.overrides, *overrides]))
    plans = table_options(settings.get("tables", {}), width)
    _check_folder(folder)
    log.info("%s", _provenance(run))
    return _write(run, plans, folder, width)


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise UserError(f"--output: {folder} is a file. Name a folder.")


def _provenance(run: Run) -> str:
    when = date_range([result.date for result in run.results] or [run.manifest.date])
    return f"No image was read. All figures are the stored ones of {run.manifest.origin}, {when}."


def _computed_run(
    experiment: Experiment, workspace: Workspace, plans: Mapping[str, Options]
) -> Run:
    """Compute the cells that some table shows. Other cells stay in the run if already stored."""
    cells = [planned_cell(k, cell) for k, cell in enumerate(experiment.cells)]
    try:
        unshown = _unshown(cells, experiment, plans)
    except UserError:  # A table may name a protocol, whose full name depends on the dataset.
        loader = DatasetLoader(workspace)
        protocols = [cell.protocol_for(loader.listed(cell)) for cell in experiment.cells]
        cells = [planned_cell(k, c, protocols[k]) for k, c in enumerate(experiment.cells)]
        unshown = _unshown(cells, experiment, plans)
    stored = manifests(workspace.directories.results / experiment.name) if unshown else ()
    earlier = next((each.cells for _, each in stored if each.origin == experiment.origin), [])
    had = {str(without_protocol(entry.names)) for entry in earlier}
    kept = [cell.position for cell in unshown if str(without_protocol(cell.names)) in had]
    run = run_experiment(experiment, workspace, omitted=unshown, if_stored=kept)
    if run.manifest.omitted:
        count = f"{len(run.manifest.omitted):,} of {len(cells):,}"
        log.info("Left out %s cells, which no table shows. `lbpbench run` computes them.", count)
    return run


def _unshown(
    cells: list[PlannedCell], experiment: Experiment, plans: Mapping[str, Options]
) -> list[PlannedCell]:
    """Return the cells that no table shows. Without any plan, every cell is shown."""
    shown = set[int]()
    for name, options in plans.items():
        with error_context(f"tables.{name}"):
            names = Names((cell.names for cell in cells), [experiment], options)
            selection = Selection(names, options.only)
            if not (own := {c.position for c in cells if is_shown(c, selection, options)}):
                asked = " and ".join(filter(None, [*options.only, options.measure]))
                raise UserError(f"no cell of the config has {asked}.")
        shown |= own
    return [cell for cell in cells if plans and cell.position not in shown]


def _stored_run(experiment: Experiment, results: Path) -> Run | None:
    """Return the config's stored run, but refuse it if a plugin has been edited since."""
    if not (run := matching_run(experiment, results)):
        return None
    positions = dict(zip(map(id, run.manifest.cells), run.manifest.positions, strict=True))
    for result in (result for result in run.results if result.cell.code):
        stored = set(" ".join(result.cell.code.values()).split())
        for name, digests in plugin_digests(experiment.cells[positions[id(result.entry)]]).items():
            if stored.isdisjoint(digests.split()):
                command = shell_command(["lbpbench", "paper", str(run.path)])
                raise UserError(
                    f"The stored figures are out of date, because {name} has changed. Run the "
                    f"config with its images. To write the old figures all the same:\n  {command}"
                )
    return run


def _write(run: Run, plans: Mapping[str, Options], folder: Path, width: str | None) -> list[str]:
    """Write the files. An existing file is replaced only if this command wrote it."""
    if run.damage:
        raise UserError("\n".join(run.damage))
    made, lines = files(run, plans, width), []
    for name, content in made.items():
        if (path := folder / name).exists() and not is_ours(path):
            lines.append(f"Left {path} as it is, since it is your own")
            continue
        with atomic_write(path) as file:
            file.write(content)
        lines.append(f"Wrote {path}")
    old = (path for path in sorted(folder.iterdir()) if path.name not in made and is_ours(path))
    lines += [f"{path} is from an earlier run, and was not updated" for path in old]
    commands = " && ".join(f"{name} {DOCUMENT}" for name in LATEX_PASSES)
    return [*lines, f"To make {DOCUMENT}.pdf, go to the folder {folder} and run:", f"  {commands}"]
