"""The command that segments one image from strokes."""

import os
from pathlib import Path
from typing import Any

import click

from lbpbench.cli import options, printing
from lbpbench.cli.overwriting import Output, protect
from lbpbench.core.hashing import digest
from lbpbench.errors import UserError


@click.command()
@click.argument("image")
@click.argument("strokes")
@click.option(
    "--output",
    "-o",
    metavar="LABELS.png",
    help="Write the labels to this file, and the overlay beside it. The default is the image's "
    "name with -labels.png, in the current folder.",
)
@click.option(
    "--mask", metavar="FILE", help="Label only the pixels that are not black in this mask."
)
@click.option(
    "--unlabelled",
    metavar="VALUE",
    help="Treat this value or colour in STROKES as unpainted, such as 255 or '#ffffff'. The "
    "default is 0, or transparent.",
)
@click.option(
    "--probabilities", is_flag=True, help="Also write an image of each class's probability."
)
@options.work
def segment(
    image: str,
    strokes: str,
    mask: str | None,
    unlabelled: str | None,
    probabilities: bool,
    **given: Any,
) -> None:
    """Label every pixel of an image from a few painted strokes.

    STROKES is an image of the same size as IMAGE, in which each class has its own value or colour.
    The labels have the same values or colours. Paint at least two separate strokes on each class,
    so that the accuracy can be estimated.

    With --set, you can change the keys descriptor, classifier, window and prepare, as in
    --set window=20.
    """
    from lbpbench.report.figures.maps import source_of
    from lbpbench.report.map_files import picture_endings, write_pictures
    from lbpbench.workflows.segment import method_of, segment_image

    output = Path(given["output"] or f"{Path(image).stem}-labels.png")
    inputs = [image, strokes, *filter(None, [mask]), *given["plugin"]]
    protect(given["output"] or output, inputs, Output.PICTURE)
    if output.suffix.lower() != ".png":
        raise UserError(f"--output: the labels are a PNG file, so {output} must end in .png.")
    source = digest(os.path.realpath(image))[:16]
    if not given["output"] and source_of(output) not in (None, source):
        raise UserError(f"{output} holds the labels of another image. Name a file with --output.")
    options.load_plugins(given)
    cell = method_of({}, given["overrides"])
    with options.workspace(given) as workspace:
        done = segment_image(image, strokes, mask, unlabelled, cell, workspace, probabilities)
    stem, found = output.stem.removesuffix("-labels"), done.map
    others = [output.with_name(stem + ending) for ending in picture_endings(found)[1:]]
    for path in others:
        protect(path, inputs, Output.PICTURE)
    write_pictures(Path(image).name, done.image, found, [output, *others], source)
    shares, width = found.shares, max(map(len, ["class", *found.classes]))
    rows = [f"{name:<{width}}  {shares.get(name, 0):7.2f}" for name in found.classes]
    written = f"Wrote {', '.join(map(str, [output, *others]))}"
    printing.print_lines([f"{'class':<{width}}  share %", *rows, *done.summary, written])
