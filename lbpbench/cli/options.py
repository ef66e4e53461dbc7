"""The options that several commands share, and the objects that are built from their values."""

import re
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from lbpbench.cli.overwriting import Output, protect
from lbpbench.core.directories import Directories

if TYPE_CHECKING:
    from lbpbench.config.experiment import Experiment
    from lbpbench.report.entries import Entry
    from lbpbench.report.options import Options
    from lbpbench.report.suspects import Reviewer
    from lbpbench.runner.workspace import Workspace
    from lbpbench.tasks.classification.suspects import LabelReview

CommandOptions = dict[str, Any]
"""The values of a command's shared options, by parameter name."""


def _all(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Combine several option decorators into one that keeps their order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def one_of(*choices: str) -> click.Choice[str]:
    """Return an option type that accepts any of these words, in upper or lower case."""
    return click.Choice(choices, case_sensitive=False)


def format_option(*choices: str) -> Callable[[Any], Any]:
    """Return a `--format` option that accepts `text` and these other formats."""
    return click.option(
        "--format",
        "form",
        type=one_of("text", *choices),
        help="Use this output format. The default follows the extension of --output, or is text.",
    )


folders = _all(
    click.option(
        "--data-dir",
        metavar="DIR",
        help="Keep named datasets in this folder. The default is $LBPBENCH_DATA, or your user "
        "data folder.",
    ),
    click.option(
        "--cache-dir",
        metavar="DIR",
        help="Keep the cache in this folder. The default is $LBPBENCH_CACHE, or your user "
        "cache folder.",
    ),
    click.option(
        "--results-dir",
        metavar="DIR",
        help="Keep results in this folder. The default is $LBPBENCH_RESULTS, or ./results.",
    ),
)
plugin = click.option(
    "--plugin",
    metavar="FILE",
    multiple=True,
    help="Load your own methods from this Python file. You can repeat this option.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Use this many workers. The default is the number of available cores.",
)
work = _all(
    click.option(
        "--set",
        "overrides",
        metavar="KEY=VALUE",
        multiple=True,
        help="Override a key of the config. You can repeat this option.",
    ),
    jobs,
    click.option(
        "--download",
        is_flag=True,
        help="Download a missing public dataset or pretrained network without asking.",
    ),
    plugin,
    folders,
)
task = click.option(
    "--task",
    metavar="NAME",
    help="Choose the task, from those that `lbpbench list` shows. The default is the config's "
    "task, or classification.",
)
recall = click.option(
    "--recall",
    metavar="PERCENT",
    help="Set the decision threshold so that this percentage of the defective images is detected. "
    "The config's dataset.normal names the class of the good images.",
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on the Dask cluster whose scheduler has this address.",
)
suspects = _all(
    click.option(
        "--stored-only",
        is_flag=True,
        help="Use only the stored predictions to look for wrong labels. By default, the method is "
        "fitted again to check any of your own images that no split held out.",
    ),
    jobs,
    plugin,
)
fresh = click.option(
    "--fresh",
    is_flag=True,
    help="Compute everything again, without reusing cached features or stored results.",
)
width = click.option(
    "--width",
    metavar="WIDTH",
    help="Fit LaTeX tables and figures to one `column` of a two-column page, to the whole `page`, "
    "or to a length such as 8.5cm.",
)
layout = _all(
    click.option(
        "--rows",
        metavar="AXIS",
        multiple=True,
        help="Put this axis, such as descriptor, in the rows. You can repeat this option.",
    ),
    click.option(
        "--columns",
        metavar="AXIS",
        multiple=True,
        help="Put this axis, such as dataset, in the columns. You can repeat this option.",
    ),
    click.option(
        "--only",
        metavar="NAME",
        multiple=True,
        help="Show only the results with this name, such as lbp. You can repeat this option.",
    ),
    click.option(
        "--title", metavar="TEXT", help="Set the table's title. The default is the config's title."
    ),
    click.option(
        "--label",
        metavar="NAME=LABEL",
        multiple=True,
        help="Show NAME as LABEL. You can repeat this option.",
    ),
    click.option(
        "--latex",
        metavar="NAME=CODE",
        multiple=True,
        help="Show NAME as this raw CODE in LaTeX output. You can repeat this option.",
    ),
    click.option(
        "--decimals",
        type=click.IntRange(0, 10),
        metavar="N",
        help="Print this many decimal places. The default is 2 for percentages.",
    ),
    click.option(
        "--bold",
        type=one_of("row", "column", "none"),
        help="Mark the best result in each row, in each column, or nowhere.",
    ),
    click.option(
        "--measure",
        metavar="NAME",
        help="Show this metric, such as macro-f1. `lbpbench list TASK` names a task's metrics.",
    ),
    click.option(
        "--mean/--no-mean",
        default=None,
        help="Show or hide a column with the mean of each row. By default, it is shown if the "
        "columns are datasets.",
    ),
    click.option(
        "--notes/--no-notes",
        default=True,
        help="Show or hide the notes beneath the table. Warnings about the data and about "
        "convergence are always shown.",
    ),
    click.option(
        "--intervals/--no-intervals",
        default=None,
        help="Show or hide the 95% interval beneath each result on your own data. By default, it "
        "is shown in every format but LaTeX.",
    ),
    click.option(
        "--deviations/--no-deviations",
        default=True,
        help="Show or hide the standard deviation after each mean.",
    ),
    width,
    click.option("--length", is_flag=True, help="Add a column with the number of features."),
    click.option(
        "--time",
        is_flag=True,
        help="Add a column with the time taken to compute one image's features.",
    ),
    click.option(
        "--against",
        metavar="NAME",
        multiple=True,
        help="Test whether each result differs significantly from this baseline. Repeat the "
        "option to name both its descriptor and its classifier.",
    ),
    click.option(
        "--ranks",
        is_flag=True,
        help="Rank the methods across datasets, and test their differences.",
    ),
)
table = _all(
    format_option("markdown", "latex", "csv", "json"),
    click.option(
        "--published",
        is_flag=True,
        help="Add the published values from the config, and the differences from them.",
    ),
    layout,
    click.option(
        "--output", "-o", metavar="FILE", help="Write to this file instead of standard output."
    ),
)


def form(given: CommandOptions) -> str:
    """Return the format that `--format` names, or else the one that the output's name implies."""
    endings = {"md": "markdown", "tex": "latex", "csv": "csv", "json": "json"}
    return str(
        given["form"] or endings.get((given["output"] or "").rpartition(".")[2].lower(), "text")
    )


def directories(given: CommandOptions) -> Directories:
    """Return the data, cache and results directories that the options select."""
    return Directories.resolve(given["data_dir"], given["cache_dir"], given["results_dir"])


def load_plugins(given: CommandOptions) -> None:
    """Load the files that `--plugin` names."""
    if given["plugin"]:
        from lbpbench.config import plugins

        plugins.load(given["plugin"])


def overrides(given: CommandOptions) -> list[str]:
    """Return the `--set` options, together with the options that stand for a key of the config."""
    own = [
        f"{key}={given[key]}" for key in ("task", "reject", "recall") if given.get(key) is not None
    ]
    return [*own, *given["overrides"]]


def experiment(config: str, given: CommandOptions, writes: Output = Output.TABLE) -> "Experiment":
    """Load a config with its plugins and overrides, and check that `--output` is safe to write.

    Parameters
    ----------
    config : str
        The CONFIG argument.
    given : CommandOptions
        The command's options.
    writes : Output, default Output.TABLE
        The kind of file that the command writes to `--output`.
    """
    from lbpbench.config.experiment import load

    load_plugins(given)
    loaded = load(config, overrides(given))
    if given.get("output"):
        lists = loaded.lists(directories(given))
        protect(
            given["output"],
            [loaded.origin, *lists, *loaded.feature_files, *given["plugin"]],
            writes,
        )
    return loaded


def workspace(given: CommandOptions) -> "Workspace":
    """Return the workspace that the options describe.

    Without `--download`, the workspace downloads a file only if the user agrees at a terminal.
    """
    from lbpbench.runner.workspace import Workspace

    def may_download(lacking: str) -> bool:
        asks = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
        question = f"{lacking} Download it?"
        return bool(given["download"] or (asks and click.confirm(question, err=True)))

    is_fresh = given.get("fresh", False)
    return Workspace(
        directories(given), given["jobs"], given.get("scheduler"), may_download, is_fresh
    )


def reviewer(given: CommandOptions) -> "Reviewer":
    """Return the function that checks a cell's labels. `--stored-only` forbids new fits."""
    from lbpbench.report.suspects import stored_review

    def completed(entry: "Entry") -> "LabelReview":
        from lbpbench.workflows.suspects import completed_review  # It is slow to import.

        load_plugins(given)
        return completed_review(entry, directories(given), given["jobs"])

    return stored_review if given["stored_only"] else completed


def table_options(given: CommandOptions) -> "Options":
    """Validate the options that control a table, and return them as an `Options` object."""
    from lbpbench.report.options import Options

    for option in "label", "latex":
        if not all("=" in each for each in given[option]):
            raise click.BadParameter(
                "write NAME=TEXT, as in slbp=Spiral.", param_hint=f"--{option}"
            )
    same = {each.name: given[each.name] for each in fields(Options) if each.name in given}
    labels, latex = (dict(map(_name_and_label, given[key])) for key in ("label", "latex"))
    same.update(labels=labels, latex=latex)
    return Options(**same)


def _name_and_label(text: str) -> tuple[str, str]:
    """Split `NAME=LABEL` at the first `=` that is outside the name's brackets.

    Examples
    --------
    >>> _name_and_label("lbp (scales=8,2)=LBP")
    ('lbp (scales=8,2)', 'LBP')
    """
    bracketed = re.match(r"[^=(]*\(.*?\)=", text)
    at = bracketed.end() - 1 if bracketed else text.index("=")
    return text[:at], text[at + 1 :]
