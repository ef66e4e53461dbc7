"""Public datasets that are stored in class folders, with the protocols of their papers."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from lbpbench.core.dataset import Dataset, Input, Sample
from lbpbench.datasets.addresses import DOWNLOADS
from lbpbench.datasets.base import MissingData, Regex, ScanOptions, Source
from lbpbench.errors import UserError, first_few, shell_command


class PublicDataset(Source):
    """A published benchmark with a known folder layout.

    Attributes
    ----------
    protocol : dict
        The settings of the default protocol.
    example : str
        The path of one image, starting with its class folder. The depth of this path tells `find`
        which folder names the class.
    origin : str
        Where the user can obtain the dataset.
    size : tuple of int
        The number of classes and the number of images in a complete copy.
    """

    protocol: ClassVar[dict[str, Any]]
    example: ClassVar[str]
    origin: ClassVar[str]
    size: ClassVar[tuple[int, int]]

    def default_protocol(self, dataset: Dataset) -> dict[str, Any]:
        return self.protocol

    def missing(self, root: Path) -> UserError:
        """Return an error that says how to obtain the dataset and where to put it."""
        download = self.name if self.name in DOWNLOADS and not self.path else None
        words = ["lbpbench", "fetch", self.name, "--data-dir", str(root.parent)]
        command = f"Run `{shell_command(words)}`, or get" if download else "Get"
        return MissingData(
            f"The {self.name} dataset is not in {root}.\n{command} it from {self.origin}\n"
            f"and unpack it so that there is {root / self.example}.\n"
            "If it is elsewhere, set --data-dir, LBPBENCH_DATA or dataset.path.",
            download,
        )

    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        """List the images with their folders as classes, and note an incomplete copy."""
        files, depth = self.images(root), self.example.count("/")
        if stray := sorted(name for name, _ in files if name.count("/") < depth):
            raise UserError(
                f"{root} has images outside {self.name}'s layout ({self.example}): "
                f"{first_few(stray)}. Move them, or leave them out:{self.exclude_option(stray)}"
            )
        samples = [Sample(name, Input(path), name.split("/")[-depth - 1]) for name, path in files]
        return samples, completeness_notes(samples, *self.size)


def completeness_notes(samples: list[Sample], classes: int, images: int) -> list[str]:
    """Return a note if the numbers of classes and images differ from the published numbers.

    The result is a list of one note, or an empty list for a complete copy of the dataset.
    """
    found = len({sample.class_name for sample in samples})
    if (found, len(samples)) == (classes, images):
        return []
    state = "Incomplete" if len(samples) < images else "Altered"
    return [
        f"{state} copy: {found} of {classes} classes, {len(samples):,} of {images:,} images. "
        "These figures are not the published protocol's."
    ]


class Uiuc(PublicDataset):
    """The UIUC dataset: 1,000 images of 25 textures at many scales and viewpoints.

    It was published by Lazebnik, Schmid and Ponce (2005). By default, 30 randomly chosen images of
    each class are used for training.
    """

    protocol = {"name": "random", "train": 30}
    example = "T01_bark1/T01_01.jpg"
    origin = DOWNLOADS["uiuc"].address
    size = 25, 1000


class Curet(PublicDataset):
    """The CUReT dataset: 61 materials, each under 92 combinations of light and viewpoint.

    It was published by Dana et al. (1999), and these are Varma and Zisserman's crops. By default,
    the first 23 images of each class are used for training.
    """

    protocol = {"name": "first", "train": 23}
    example = "sample01/01-002.png"
    origin = DOWNLOADS["curet"].address
    size = 61, 5612


class KthTips(PublicDataset):
    """The KTH-TIPS dataset: 810 images of 10 materials at nine scales.

    It was published by Fritz, Hayman, Caputo and Eklundh (2004). By default, 40 randomly chosen
    images of each class are used for training.
    """

    protocol = {"name": "random", "train": 40}
    example = "cotton/46-scale_1_im_1_grey.png"
    origin = DOWNLOADS["kth-tips"].address
    size = 10, 810


class KthTips2(PublicDataset):
    """The KTH-TIPS2-b dataset: 4,752 images of 11 materials, with four physical samples of each.

    It was published by Mallikarjuna et al. (2006). By default, each split trains on one sample of
    each material and tests on the other three.
    """

    protocol = {"name": "groups", "each": "train"}
    example = "cork/sample_a/16a-scale_10_im_10_col.png"
    origin = DOWNLOADS["kth-tips"].address
    size = 11, 4752

    group: Regex | None = Field(
        "([^/]+)/[^/]+$",
        description="A regular expression that finds each image's group in the image's relative "
        "path. The default finds the folder of the physical sample.",
    )


class Orl(PublicDataset):
    """The ORL dataset: the faces of 40 people, with ten photos of each.

    It was made at the Olivetti Research Laboratory (Samaria and Harter 1994). By default, five
    randomly chosen photos of each person are used for training.
    """

    protocol = {"name": "random", "train": 5}
    example = "s1/1.pgm"
    origin = "the AT&T Database of Faces, at the University of Cambridge"
    size = 40, 400
