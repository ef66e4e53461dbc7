"""The command `show`, which draws one image's features or the evidence for its prediction."""

from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing
from lbpbench.cli.overwriting import Output, protect
from lbpbench.core.files import atomic_write, is_model
from lbpbench.errors import UserError


@click.command()
@click.argument("files", metavar="[MODEL] IMAGE", nargs=-1, required=True)
@click.option(
    "--config",
    metavar="CONFIG",
    help="Name the config that trained the MODEL, so that its training images can be found.",
)
@click.option(
    "--descriptor",
    metavar="NAME",
    help="Use this descriptor. The default is the same as for `run`.",
)
@click.option("--mask", metavar="FILE", help="Count only the pixels inside this mask.")
@click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    multiple=True,
    help="Set a parameter of the descriptor or, with a MODEL, a key of the config. You can repeat "
    "this option.",
)
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="Write to this .png, .pdf or .svg file. The default is IMAGE-DESCRIPTOR.png or "
    "IMAGE-MODEL.png in the current folder.",
)
@options.jobs
@options.plugin
@options.folders
def show(files: tuple[str, ...], **given: Any) -> None:
    """Draw an image's features, or explain its prediction.

    For an IMAGE alone, the picture shows the image, the neighbourhood, the code maps of the first
    view, and the histogram. With a MODEL and its --config, it shows the prediction, the cues (such
    as texture or colour) that decided it, and the nearest training images.
    """
    options.load_plugins(given)
    if len(files) == 1 and not given["config"] and not is_model(Path(files[0])):
        _show_features(files[0], given)
    elif len(files) != 2 or not given["config"]:
        raise click.UsageError(
            "Name one IMAGE, or else a MODEL, one IMAGE and the --config that trained the model."
        )
    elif given["descriptor"]:
        raise click.UsageError("--descriptor does not go with a MODEL, which has its own.")
    else:
        _show_prediction(*files, given)


def _show_features(image: str, given: options.CommandOptions) -> None:
    from lbpbench.runner.workspace import Workspace
    from lbpbench.workflows.show import descriptor_named, draw

    method = descriptor_named(given["descriptor"], given["overrides"])
    target = _target(image, method.name, given)
    with Workspace(options.directories(given)):
        content = draw(image, given["mask"], method, target.suffix.lower()[1:])
    _write(target, content)


def _show_prediction(model: str, image: str, given: options.CommandOptions) -> None:
    from lbpbench.pipeline.saving import load_model
    from lbpbench.report.figures.explanation import explanation_picture
    from lbpbench.workflows.explain import explain

    target = _target(image, Path(model).stem[:40], given)
    experiment = options.experiment(given["config"], given, Output.PICTURE)
    with options.workspace(given | {"download": False}) as workspace:
        trained = load_model(model, workspace.may_download)
        explanation = explain(trained, experiment, image, given["mask"], workspace)
    printing.print_lines([f"{image}: {explanation.verdict}"])
    _write(target, explanation_picture(explanation, target.suffix.lower()[1:]))


def _target(image: str, method: str, given: options.CommandOptions) -> Path:
    """Return the picture's path, after checking that it is safe to write."""
    target = Path(given["output"] or f"{Path(image).stem[:200]}-{method}.png")
    protect(target, filter(None, [image, given["mask"]]), Output.PICTURE)
    if target.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"--output: {target} must end in .png, .pdf or .svg.")
    return target


def _write(target: Path, content: bytes) -> None:
    with atomic_write(target) as file:
        file.write(content)
    printing.print_lines([f"Wrote {target}"])
