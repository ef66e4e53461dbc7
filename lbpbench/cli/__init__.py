"""The command line.

Each command imports what it needs only when it runs, so that `--help` is quick.
"""

import gc
import logging
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from lbpbench import __version__
from lbpbench.cli import (
    experiment_commands,
    model_commands,
    paper_commands,
    result_commands,
    segment_command,
    setup_commands,
    show_command,
)
from lbpbench.errors import UserError, printable_lines, shell_command


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lbpbench")
def lbpbench() -> None:
    """Run texture-analysis experiments with Local Binary Patterns.

    Most commands take a CONFIG. This is a YAML file, a folder of images (with a subfolder for each
    class, if there are classes), a CSV file of labels, or the name of a config that comes with
    lbpbench.

    To get started, run: lbpbench run demo
    """
    # Show only lbpbench's own log. A library's problem reaches the user as the error it causes.
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("lbpbench"))
    logging.basicConfig(format="%(message)s", handlers=[handler])
    warnings.filterwarnings("ignore", module="PIL")
    logging.getLogger("lbpbench").setLevel(logging.INFO)


for module in (
    experiment_commands,
    model_commands,
    segment_command,
    show_command,
    result_commands,
    paper_commands,
    setup_commands,
):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            lbpbench.add_command(command)


def _stop(message: str, status: int) -> NoReturn:
    """Print a message and exit at once.

    All finished work is already on disk. The workers are ended, and unfinished files are removed.
    """
    from lbpbench.core.files import discard_unfinished

    if workers := sys.modules.get("lbpbench.parallel.processes"):
        # The module may be only partly imported.
        getattr(workers, "end_workers", lambda: None)()
    discard_unfinished()
    os.write(2, f"{printable_lines(message)}\n".encode(sys.stderr.encoding, "backslashreplace"))
    os._exit(status)


def _with_full_commands(message: str) -> str:
    """Put the user's command before each suggested `--set` line, so that the line can be run."""
    typed = shell_command(["lbpbench", *sys.argv[1:]])
    return message.replace("\n  --set ", f"\n  {typed} --set ") if len(typed) < 200 else message


def main() -> None:
    """Run the command line, and turn expected errors into a message and an exit status."""
    # Open any standard stream that is closed. Otherwise, a file that is opened later would get that
    # stream's file descriptor.
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, os.O_RDWR)
    sys.stderr = sys.stderr or os.fdopen(2, "w")
    # The workers provide the parallelism. Idle BLAS threads would only slow NumPy's import.
    for variable in "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS":
        os.environ.setdefault(variable, "1")
    # Imports create many objects but no garbage. Collection would take a third of the import time.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, lambda *_: _stop("\nStopped. Run it again to resume.", 130))
    try:
        lbpbench(prog_name="lbpbench")
    except (UserError, OSError) as error:
        _stop(f"Error: {_with_full_commands(str(error))}", 1)
    except MemoryError:
        _stop("Error: out of memory. Use fewer --jobs, or a descriptor with fewer features.", 1)
    finally:
        gc.freeze()  # This spares the garbage collector a last pass over all objects at exit.
