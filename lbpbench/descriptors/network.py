"""A pretrained network's features. PyTorch and Transformers come with the extra `deep`."""

import json
import os
import re
import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, Role, State, Trait
from lbpbench.core.hashing import digest, file_digest
from lbpbench.descriptors import network_files
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import BatchDescriptor, FileBackedDescriptor, LocalDescriptor
from lbpbench.descriptors.patch_features import PatchFeatures
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import MethodError
from lbpbench.images.image import Image
from lbpbench.images.steps import resized
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import LocalFeatures

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_loading = threading.Lock()
MOST_PIECES = 64


class Squares(NamedTuple):
    """The pieces of one image."""

    pixels: Array  # RGB from 0 to 1, with the shape (pieces, side, side, 3)
    inside: Array  # the mask, with the shape (pieces, side, side)


class Network(BatchDescriptor, FileBackedDescriptor, LocalDescriptor):
    """The features of a pretrained neural network. It needs the extra `deep`.

    A transformer gives its class token and the mean of its patch tokens. A convolutional network
    gives the mean of its last feature map.
    """

    batch_size = 8
    libraries = Descriptor.libraries | {"torch": "torch", "transformers": "transformers"}
    model: str = Field(
        "facebook/dinov2-small",
        min_length=1,
        description="The network's name on Hugging Face, or the folder that holds it.",
    )
    side: int = Field(
        224,
        ge=32,
        le=1024,
        description="The side to which each piece of an image is scaled, in pixels.",
    )
    revision: int = Field(
        2,
        ge=1,
        le=2,
        description="The version of the method. Revision 1 is that of release 0.2.0, which sees "
        "only the middle square of an image.",
    )

    def preprocess(self, work: SharedWork) -> Squares:
        """Cut the image into pieces that are nearly square, and scale each to the side."""
        image = work.image
        pieces = [_middle_square(image)] if self.revision == 1 else _pieces(image)
        pixels, inside = [], []
        for box in pieces:
            piece = Image(image.pixels[box], level_of_white=image.white)
            small = np.atleast_3d(resized(piece, self.side, self.side).pixels)
            shares = (small / np.float32(image.white)).clip(0, 1).astype(np.float32)
            pixels.append(np.broadcast_to(shares, (self.side, self.side, 3)))
            inside.append(np.ones((self.side, self.side), bool))
            if image.mask is not None:
                mask = Image(image.mask[box].astype(np.float32))
                inside[-1] = resized(mask, self.side, self.side).pixels >= 0.5
        return Squares(np.array(pixels), np.array(inside))

    def describe_batch(self, inputs: list[Squares]) -> list[Blocks]:
        """Average the features of each image's pieces, weighted by their area inside the mask."""
        pixels, inside = map(np.concatenate, zip(*inputs, strict=True))
        runs = (slice(k, k + self.batch_size) for k in range(0, len(pixels), self.batch_size))
        rows = np.concatenate([self._embedded(pixels[run], inside[run]) for run in runs])
        if not np.isfinite(rows).all():
            raise MethodError(f"{self.model} gives features that are not finite.")
        areas = inside.sum(axis=(1, 2)) + 1e-6
        starts = np.cumsum([0, *(len(squares.pixels) for squares in inputs[:-1])])
        means = (
            np.add.reduceat(rows * areas[:, None], starts) / np.add.reduceat(areas, starts)[:, None]
        )
        return [{"vector": Block.single(row, self.side**2)} for row in means.astype(np.float32)]

    def _normalised(self, pixels: Array) -> Array:
        """Normalise the pieces as in training, into the shape (pieces, channels, side, side)."""
        if self.revision == 1:
            mean, deviation = self._levels
            return np.asarray(((pixels - mean) / deviation).transpose(0, 3, 1, 2))
        with _loading:
            processor = _processor(self.model, self._folder, self._digest)
        processed = processor(
            list(255 * pixels),
            do_resize=False,
            do_center_crop=False,
            input_data_format="channels_last",
            return_tensors="np",
        )
        return np.asarray(processed["pixel_values"])

    def _embedded(self, pixels: Array, inside: Array) -> Array:
        """Return a row of features for each piece."""
        last = self._last_states(pixels, inside)
        if last.ndim == 4:
            return np.asarray(last.mean(axis=(2, 3)))
        if extra := self._extra_tokens:
            return np.hstack([last[:, 0], last[:, extra:].mean(axis=1)])
        return np.asarray(last.mean(axis=1))

    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        """Return the patch features at the image's own resolution, or enlarged to the side."""
        config = self._network().config
        takes_any_size = not hasattr(config, "image_size") or "dinov" in config.model_type
        patch = getattr(config, "patch_size", 32) if takes_any_size else None
        return PatchFeatures(work.image, self._patches, self.side, patch)

    def _patches(self, pixels: Array) -> Array:
        """Return the features of one piece's patches, as (rows, columns, features)."""
        [last] = self._last_states(pixels[None], np.ones((1, *pixels.shape[:2]), bool))
        if last.ndim == 3:
            return np.moveaxis(last, 0, 2)
        tokens = last[self._extra_tokens :]
        rows = round(np.sqrt(len(tokens) * len(pixels) / pixels.shape[1]))
        if len(tokens) % rows:
            raise MethodError(f"{self.model} gives tokens that do not lie on a grid.")
        return np.asarray(tokens.reshape(rows, -1, tokens.shape[1]))

    @cached_property
    def _extra_tokens(self) -> int:
        """The number of tokens before the patches' own: a class token, and any registers."""
        network = self._network()
        names = (name for name, _ in network.named_parameters())
        if not any(re.search("cls_token|class_embedding", name) for name in names):
            return 0
        return 1 + int(getattr(network.config, "num_register_tokens", 0))

    def _last_states(self, pixels: Array, inside: Array) -> Array:
        """Return the network's last hidden states. Pixels outside a mask enter as zeros."""
        network = self._network()
        import torch

        try:
            inputs = np.ascontiguousarray(self._normalised(pixels) * inside[:, None], np.float32)
            with torch.inference_mode():
                last = network(pixel_values=torch.from_numpy(inputs)).last_hidden_state.numpy()
        except MethodError:
            raise
        except (ValueError, RuntimeError, TypeError, AttributeError) as error:
            raise MethodError(
                f"{self.model} cannot describe images of side {self.side}: {error}"
            ) from error
        return np.asarray(last)

    def _role_of(self, block: str) -> Role:
        return Role(is_signed=True, sees_colour=True)

    @property
    def ignored_traits(self) -> set[Trait]:
        return set()

    def fetch_files(self, may_download: Callable[[str], bool]) -> None:
        _check_libraries()
        network_files.provide(self.model, may_download, needs_processor=self.revision > 1)

    def warm_up(self) -> None:
        self._network()
        super().warm_up()

    @property
    def file_digests(self) -> dict[str, str]:
        return {f"the network {Path(self.model).name}": self._digest}

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(self._digest, super().code_fingerprint)

    @cached_property
    def features_fingerprint(self) -> str:
        """A digest that covers the content of the weights, and not the folder that holds them."""
        return digest(self.side, self.revision, self.code_fingerprint)

    @classmethod
    def resolve_paths(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        place = folder / os.path.expanduser(str(given.get("model", "")))
        is_folder = given.get("model") and os.path.isdir(place)
        return given | {"model": os.path.abspath(place)} if is_folder else given

    @cached_property
    def _folder(self) -> Path:
        _check_libraries()
        return network_files.folder(self.model, needs_processor=self.revision > 1)

    @cached_property
    def _digest(self) -> str:
        return digest(
            [(file.name, file_digest(file)) for file in network_files.files(self._folder)]
        )

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        """The mean and the deviation that revision 1 normalises by, from 0 to 1."""
        file = self._folder / network_files.PROCESSOR
        try:
            given = json.loads(file.read_bytes()) if file.exists() else {}
            mean, deviation = (
                np.array(given.get(k) or usual, np.float32) for k, usual in IMAGENET.items()
            )
        except (ValueError, TypeError, AttributeError) as error:
            raise MethodError(f"{file} is damaged: {error}") from error
        return (mean, deviation) if given.get("do_normalize", True) else (0 * mean, 0 * mean + 1)

    def _network(self) -> Any:
        with _loading:
            return _loaded(self.model, self._folder, self._digest)


def _pieces(image: Image) -> list[Box]:
    """Divide the longer side into equal pieces that are as nearly square as possible."""
    longer, shorter = max(image.shape), min(image.shape)
    count = min(int(longer / shorter + 0.5), MOST_PIECES)
    spans = (slice(*ends) for ends in pairwise(np.arange(count + 1) * longer // count))
    is_tall = image.shape[0] > image.shape[1]
    return [(span, slice(None)) if is_tall else (slice(None), span) for span in spans]


def _middle_square(image: Image) -> Box:
    side = min(image.shape)
    top, left = ((length - side) // 2 for length in image.shape)
    return slice(top, top + side), slice(left, left + side)


@lru_cache(maxsize=4)
def _processor(name: str, folder: Path, content: str) -> Any:
    """Load Transformers' image processor. The digest `content` is only part of the cache key."""
    from transformers import AutoImageProcessor

    try:
        return AutoImageProcessor.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True
        )
    except Exception as error:  # Transformers raises errors of every type for a bad file.
        cause = str(error).strip().partition("\n")[0]
        raise MethodError(
            f"{name} has a preprocessor_config.json that is damaged or not usable: {cause}"
        ) from error


def _check_libraries() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise MethodError("network needs PyTorch: install lbpbench with the extra [deep].")


@lru_cache(maxsize=4)
def _loaded(name: str, folder: Path, content: str) -> Any:
    """Load the network. The digest `content` is only part of the cache key."""
    import torch
    import transformers

    torch.set_num_threads(1)  # The workers already use every core.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, local_files_only=True,
            attn_implementation="eager", dtype=torch.float32, output_loading_info=True,
        )  # fmt: skip
    except Exception as error:  # Transformers raises errors of every type for a bad file.
        cause = str(error).partition("\n")[0]
        raise MethodError(
            f"{name} cannot be loaded, as a model with no code of its own: {cause}"
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise MethodError(f"{name} has no weights for {missing[0]}, so they would be random.")
    network.config.mask_ratio = 0  # a masked autoencoder would hide patches at random
    return getattr(network, "vision_model", network).eval()
