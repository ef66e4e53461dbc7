"""Preprocessing steps, which are applied to an image before its features are computed."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.errors import UserError
from lbpbench.images import colour, masks
from lbpbench.images.exposure import file_levels
from lbpbench.images.image import Image
from lbpbench.images.limits import check_size
from lbpbench.images.volume import Volume

Length = Annotated[int, Field(gt=0, le=1_000_000)]
Factor = Annotated[float, Field(gt=0, le=10_000)]


class Step(Component):
    """Base class for the operations that a config lists under `prepare` or `degrade`."""

    kind = "step"
    is_filter: ClassVar[bool] = False  # whether the step may serve to remove noise in `prepare`
    takes_volumes: ClassVar[bool] = True  # Whether it makes sense to apply the step to each frame.

    @abstractmethod
    def apply(self, image: Image) -> Image:
        """Return the image after this step."""

    @property
    def is_random(self) -> bool:
        """Whether the step draws random numbers, which is so if it has a `seed` parameter."""
        return "seed" in self.parameters()


def _build_steps(given: Any) -> list[Step]:
    listed = given if isinstance(given, list | tuple) else [given]
    steps = [Step.build(each) for each in listed if str(each).casefold() != "none"]
    if [step.name for step in steps].count("tiles") > 1:
        raise ValueError("can cut tiles only once.")
    return steps


Steps = Annotated[
    tuple[SerializeAsAny[Step], ...], BeforeValidator(_build_steps), Field(max_length=20)
]


def seeded(image: Image, steps: Sequence[Step]) -> Image:
    """Return the image with its `entropy` set, if any of the steps is random.

    The entropy is a hash of the decoded pixels, so the random draws depend on neither the file's
    name nor its format.
    """
    if image.entropy or not any(step.is_random for step in steps):
        return image
    inside = image.cropped_to_mask()
    pixels = np.ascontiguousarray(grey_if_equal(inside.pixels) / (inside.white / 255), "<f4")
    return replace(image, entropy=(int.from_bytes(hashlib.sha256(pixels.data).digest()),))


def grey_if_equal(pixels: Array) -> Array:
    """Return a single channel if all three are equal, as in a grey picture saved as RGB."""
    return pixels[:, :, 0] if pixels.ndim == 3 and (pixels == pixels[:, :, :1]).all() else pixels


def apply_steps(steps: Sequence[Step], image: Image) -> Image:
    """Seed an image and apply the steps to it in order."""
    image = seeded(image, steps)
    if image.volume and steps:
        return _apply_to_frames(steps, image)
    for step in steps:
        image = step.apply(image)
    return image


def check_volume_steps(steps: Sequence[Step]) -> None:
    """Refuse a step that cannot be applied frame by frame, such as one that adds flicker."""
    for step in steps:
        if not step.takes_volumes:
            raise UserError(f"the step {step.name} does not apply to videos and volumes")


def _apply_to_frames(steps: Sequence[Step], image: Image) -> Image:
    """Return a volume that applies the steps to each frame as it is read, with a new seed."""
    check_volume_steps(steps)

    def changed() -> Iterator[Image]:
        for number, frame in enumerate(image.frames()):
            entropy = frame.entropy and (*frame.entropy, number)
            yield apply_steps(steps, replace(frame, entropy=entropy))

    volume = Volume(lambda: (frame.pixels for frame in changed()))
    return replace(next(changed()), volume=volume, entropy=image.entropy)


def filled_pixels(image: Image) -> Array:
    """Return the pixels, with each one outside the mask replaced by a nearest one inside.

    Raise `UserError` if any of the resulting pixels is not finite.
    """
    pixels = image.pixels if image.mask is None else masks.filled(image.pixels, image.mask)
    _check_finite(pixels)
    return pixels


def _check_finite(pixels: Array) -> None:
    if not np.isfinite(pixels).all():
        raise UserError("has pixels that are not finite (NaN or infinity)")


def in_eight_bits(levels: Array) -> Array:
    """Round levels to the nearest integer, and clip them to uint8."""
    return np.asarray(np.floor(np.nan_to_num(levels) + 0.5).clip(0, 255).astype(np.uint8))


def by_channel(image: Image, change: Callable[[Array], Array]) -> Image:
    """Apply a function to each channel of an image, in float32 and without rounding."""
    channels = np.moveaxis(np.atleast_3d(filled_pixels(image)), 2, 0)
    changed = [change(channel.astype(np.float32)) for channel in channels]
    return with_pixels(image, np.dstack(changed) if changed[1:] else changed[0])


def with_pixels(image: Image, pixels: Array) -> Image:
    """Return the image with new pixels and the same white level.

    The pixels are converted to the image's data type if that loses nothing, so that they are
    treated like the pixels of a saved file.
    """
    with np.errstate(invalid="ignore"):
        converted = pixels.astype(image.pixels.dtype)
    pixels = converted if np.array_equal(converted, pixels) else pixels
    return replace(image, pixels=pixels, level_of_white=image.white)


def with_moved_layers(image: Image, move: Callable[[Array], Array]) -> Image:
    """Apply to the mask and the labels the change of geometry that the pixels have just had."""
    mask, labels = (None if layer is None else move(layer) for layer in (image.mask, image.labels))
    inside = masks.combined([] if mask is None else [mask], image.shape)
    only_transparent = image.only_transparent and inside is not None
    return replace(image, mask=inside, only_transparent=only_transparent, labels=labels)


def resized(image: Image, rows: int, columns: int) -> Image:
    """Resize an image and its mask. The pixels use bicubic interpolation with antialiasing."""
    import PIL.Image

    def resize(array: Array, method: Any = PIL.Image.Resampling.BICUBIC) -> Array:
        return np.asarray(PIL.Image.fromarray(array).resize((columns, rows), method))

    check_size(rows * columns)
    nearest = partial(resize, method=PIL.Image.Resampling.NEAREST)
    return with_moved_layers(by_channel(image, resize), nearest)


class Crop(Step):
    """Remove pixels from the sides of the image, and optionally keep a central square."""

    top: NonNegativeInt = Field(0, description="The number of pixel rows to remove from the top.")
    bottom: NonNegativeInt = Field(
        0, description="The number of pixel rows to remove from the bottom."
    )
    left: NonNegativeInt = Field(
        0, description="The number of pixel columns to remove from the left."
    )
    right: NonNegativeInt = Field(
        0, description="The number of pixel columns to remove from the right."
    )
    side: PositiveInt | None = Field(
        default=None,
        description="The side, in pixels, of a square to keep from the centre of what remains. By "
        "default, all that remains is kept.",
    )

    def apply(self, image: Image) -> Image:
        box = []
        for length, (start, end) in zip(
            image.shape, [(self.top, self.bottom), (self.left, self.right)], strict=True
        ):
            remaining = length - start - end
            kept = self.side or remaining
            if not 0 < kept <= remaining:
                raise UserError("is too small for this crop: {1}x{0} pixels".format(*image.shape))
            box.append(slice(first := start + (remaining - kept) // 2, first + kept))
        cropped = replace(image, pixels=image.pixels[*box], level_of_white=image.white)
        if image.entropy:  # otherwise all the tiles of a photo would get the same noise
            cropped = replace(cropped, entropy=(*image.entropy, box[0].start, box[1].start))
        if image.placement:
            cropped = replace(cropped, placement=image.placement.cropped(image.shape, tuple(box)))
        return with_moved_layers(cropped, lambda layer: layer[*box])


class Resize(Step):
    """Resize the image with bicubic interpolation and antialiasing.

    Give the new size in one way only: as `side`, as `factor`, or as `width`, `height` or both.
    """

    libraries = {"PIL.Image": "pillow"}
    side: Length | None = Field(
        None,
        description="The new length of the shorter side, in pixels. The image keeps its "
        "proportions.",
    )
    factor: Factor | None = Field(
        None,
        description="The factor by which both sides are multiplied. A factor below 1 shrinks the "
        "image.",
    )
    width: Length | None = Field(
        None,
        description="The new width, in pixels. Without `height`, the image keeps its proportions.",
    )
    height: Length | None = Field(
        None,
        description="The new height, in pixels. Without `width`, the image keeps its proportions.",
    )

    def apply(self, image: Image) -> Image:
        rows, columns = image.shape
        wanted = (self.side, min(rows, columns)), (self.width, columns), (self.height, rows)
        factor = self.factor or next(new / old for new, old in wanted if new)
        return resized(
            image,
            self.height or max(round(rows * factor), 1),
            self.width or max(round(columns * factor), 1),
        )

    @model_validator(mode="after")
    def _check_one_size(self) -> Self:
        if sum(map(bool, [self.side, self.factor, self.width or self.height])) != 1:
            raise ValueError("resize takes one of side, factor, or width and height.")
        return self


class Normalise(Step):
    """Shift and scale the image's levels to a given mean and standard deviation.

    Both are measured on the grey levels inside any mask. The defaults, which also round the result
    to 8 bits, are those of the Outex suites.
    """

    takes_volumes = False
    mean: float = Field(
        128,
        ge=-1e9,
        le=1e9,
        description="The new mean, in grey levels on a scale where white is 255.",
    )
    deviation: float = Field(
        20,
        gt=0,
        le=1e9,
        description="The new standard deviation, in grey levels on a scale where white is 255.",
    )
    round: bool = Field(
        True,
        description="Whether to round the result to integers and clip it to the range from 0 to "
        "255.",
    )

    def apply(self, image: Image) -> Image:
        grey = colour.grey(image.pixels).astype(float)
        inside = grey if image.mask is None else grey[image.mask]
        _check_finite(inside)
        deviation = inside.std(ddof=1) if np.ptp(inside) else self.deviation
        pixels = self.mean + (image.pixels - inside.mean()) * (self.deviation / deviation)
        if self.round:
            pixels = in_eight_bits(pixels)
        gain, offset, white = file_levels(image)
        inverse_gain = deviation / self.deviation
        original_levels = (
            gain * inverse_gain,
            offset + gain * (inside.mean() - inverse_gain * self.mean),
            white,
        )
        return replace(image, pixels=pixels, level_of_white=255, original_levels=original_levels)


class Round(Step):
    """Round to integer levels from 0 to 255, as saving an 8-bit file would."""

    def apply(self, image: Image) -> Image:
        scale, (gain, offset, white) = 255 / image.white, file_levels(image)
        pixels = in_eight_bits(filled_pixels(image) * scale)
        return replace(
            image, pixels=pixels, level_of_white=255, original_levels=(gain / scale, offset, white)
        )


class Median(Step):
    """Apply a median filter, mirroring the image at its edges."""

    is_filter = True
    libraries = {"scipy.ndimage": "scipy"}
    width: int = Field(
        3, ge=3, le=31, description="The side of the square window, in pixels. It must be odd."
    )

    def apply(self, image: Image) -> Image:
        from scipy import ndimage

        return by_channel(image, lambda channel: ndimage.median_filter(channel, self.width))

    @field_validator("width")
    @classmethod
    def _check_odd(cls, width: int) -> int:
        if width % 2 == 0:
            raise ValueError("must be odd.")
        return width


class Blur(Step):
    """Apply a Gaussian filter, mirroring the image at its edges."""

    is_filter = True
    libraries = {"scipy.ndimage": "scipy"}
    sigma: float = Field(
        1, ge=0, le=100, description="The standard deviation of the Gaussian, in pixels."
    )

    def apply(self, image: Image) -> Image:
        from scipy import ndimage

        return by_channel(image, lambda channel: ndimage.gaussian_filter(channel, self.sigma))
