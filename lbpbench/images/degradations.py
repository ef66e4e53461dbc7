"""Steps that degrade an image, to test robustness. docs/robustness.md defines each step."""

import io
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from lbpbench.core.arrays import Array
from lbpbench.core.user_code import user_code_errors
from lbpbench.errors import UserError
from lbpbench.images import colour
from lbpbench.images.image import Image
from lbpbench.images.steps import (
    Factor,
    Step,
    by_channel,
    filled_pixels,
    grey_if_equal,
    in_eight_bits,
    resized,
    with_moved_layers,
    with_pixels,
)
from lbpbench.images.tiles import find_tiling


def _parse_fraction(value: Any) -> float:
    text = str(value).strip()
    try:
        if 0 <= (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
            return share
    except ValueError:
        pass
    raise ValueError(f"write a fraction below 1, such as 0.05, or 5%, not {value!r}.")


Share = Annotated[float, BeforeValidator(_parse_fraction)]


def degraded(prepare: Sequence[Step], degrade: Sequence[Step]) -> tuple[Step, ...]:
    """Return all the steps for a test image, with `degrade` inserted into `prepare`.

    The degradations go before the first filter in `prepare`, because a filter must see the noise
    that it is meant to remove. Without a filter, they go last.
    """
    index = next((k for k, step in enumerate(prepare) if step.is_filter), len(prepare))
    if degrade and find_tiling(prepare[index:]):
        raise UserError(
            f"prepare: put {prepare[index].name} after tiles. Each test tile is degraded on its "
            "own, and the filter must come after that."
        )
    return (*prepare[:index], *degrade, *prepare[index:])


class Degradation(Step):
    """Base class for steps that change an image's levels, such as by adding noise.

    To write your own, declare its parameters as annotated class attributes, implement `degrade`,
    and name the class with `lbpbench.register`. A config can then use that name under ``degrade``
    or ``prepare``.

    Parameters
    ----------
    seed : int, optional
        Seeds the random generator, together with the image's pixels. The default is the protocol's
        seed for a step under ``degrade``, and otherwise 0.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> @lbpbench.register("example-stripes")
    ... class Stripes(lbpbench.Degradation):
    ...     height: float = 10
    ...
    ...     def degrade(self, pixels, random):
    ...         pixels[::2] += self.height
    ...         return pixels
    >>> pixels = np.full((3, 2), 100, np.float32)
    >>> Stripes(height=20).degrade(pixels, np.random.default_rng(0)).tolist()
    [[120.0, 120.0], [100.0, 100.0], [120.0, 120.0]]
    """

    libraries = {"numpy.random": "numpy"}
    seed: NonNegativeInt | None = Field(
        None,
        description="The seed of the random generator, which is combined with the image's pixels. "
        "The default is the protocol's seed under `degrade`, and otherwise 0.",
    )

    @abstractmethod
    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        """Return a degraded version of an image's pixels.

        Parameters
        ----------
        pixels : ndarray of float32, shape (rows, columns) or (rows, columns, 3)
            The grey or RGB levels, scaled so that white is 255. The array is a copy, and may be
            changed in place.
        random : numpy.random.Generator
            A seeded generator. Use no other source of randomness, so that results are repeatable.

        Returns
        -------
        ndarray, shape (rows, columns) or (rows, columns, 3)
            Finite levels on the same scale. The size may change only if the image has no mask.
        """

    def apply(self, image: Image) -> Image:
        """Run `degrade` on an image, and check and clip the result.

        Parameters
        ----------
        image : Image
            The image to degrade.

        Returns
        -------
        Image
            The degraded image, on the scale of the original. Its levels are clipped to the range
            from black to white, or to the original's range where that is wider.
        """
        original, scale = grey_if_equal(filled_pixels(image)), image.white / 255
        levels = (original / scale).astype(np.float32)
        darkest, brightest = min(levels.min(), 0), max(levels.max(), 255)
        random = np.random.default_rng([self.seed or 0, *image.entropy])
        with user_code_errors(self.name, self.degrade):
            changed = _checked_pixels(self._degraded(levels, image.mask, random), image)
        pixels = (changed.clip(darkest, brightest) * scale).astype(np.float32)
        entropy = (*image.entropy, 1) if image.entropy else ()
        placement = image.placement if pixels.shape[:2] == image.shape else None
        return replace(with_pixels(image, pixels), entropy=entropy, placement=placement)

    def _degraded(self, levels: Array, mask: Array | None, random: np.random.Generator) -> Any:
        return self.degrade(levels, random)


def _checked_pixels(returned: Any, image: Image) -> Array:
    pixels = np.asarray(returned)
    is_image = pixels.ndim > 1 and pixels.shape[2:] in ((), (3,)) and pixels.dtype.kind in "uif"
    if not (is_image and pixels.size and np.isfinite(pixels).all()):
        raise UserError("degrade must return finite levels, as rows x columns, perhaps x 3")
    if pixels.shape[:2] != image.shape and not (image.mask is None and image.labels is None):
        raise UserError("degrade must keep the size of an image that has a mask or an annotation")
    return pixels.astype(np.float32)


def _stable_generator(random: np.random.Generator) -> np.random.RandomState:
    """Return a `RandomState`, whose draws stay the same in every NumPy version.

    A saved model that has a random step depends on this guarantee.
    """
    return np.random.RandomState(random.bit_generator)


class Noise(Degradation):
    """Add Gaussian noise, drawn independently for each pixel and channel."""

    sigma: float | None = Field(
        None,
        ge=0,
        le=1e9,
        description="The noise's standard deviation, in grey levels on a scale where white is "
        "255. Give either `sigma` or `snr`.",
    )
    snr: float | None = Field(
        None,
        ge=-100,
        le=200,
        description="The signal-to-noise ratio, in decibels. The ratio is the variance of the "
        "grey image divided by the variance of the noise.",
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        return self._degraded(pixels, None, random)

    def _degraded(self, levels: Array, mask: Array | None, random: np.random.Generator) -> Array:
        sigma = self.sigma or 0.0
        if self.snr is not None:
            grey = colour.grey(levels)
            deviation = np.std(grey if mask is None else grey[mask], dtype=float)
            sigma = float(deviation) / 10 ** (self.snr / 20)
        return _stable_generator(random).normal(levels, sigma)

    @model_validator(mode="after")
    def _check_sigma_or_snr(self) -> Self:
        if (self.sigma is None) == (self.snr is None):
            raise ValueError("noise takes either sigma or snr.")
        return self


class SaltAndPepper(Degradation):
    """Set randomly chosen pixels to black or to white, with equal probability."""

    share: Share = Field(
        description="The probability that a pixel is changed. Write it as a fraction, such as "
        "0.05, or as a percentage, such as 5%."
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        struck, is_salt = _stable_generator(random).random((2, *pixels.shape[:2]))
        pixels[(struck < self.share) & (is_salt < 0.5)] = 255
        pixels[(struck < self.share) & (is_salt >= 0.5)] = 0
        return pixels


class RandomPixels(Degradation):
    """Set each channel of randomly chosen pixels to a random integer from 0 to 255."""

    share: Share = Field(
        description="The probability that a pixel is changed. Write it as a fraction, such as "
        "0.05, or as a percentage, such as 5%."
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        draws = _stable_generator(random)
        struck = draws.random(pixels.shape[:2]) < self.share
        pixels[struck] = draws.randint(0, 256, pixels.shape, np.uint8)[struck]
        return pixels


class Jpeg(Degradation):
    """Round the image to 8 bits, compress it as JPEG and decode it again."""

    libraries = {"PIL.Image": "pillow"}
    not_parameters = ("seed",)
    quality: int = Field(
        ge=1,
        le=100,
        description="The quality on libjpeg's scale, from 1 (the worst) to 100 (the best).",
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        import PIL.Image

        picture, file = PIL.Image.fromarray(in_eight_bits(pixels)), io.BytesIO()
        picture.save(file, "JPEG", quality=self.quality)
        return np.asarray(PIL.Image.open(file))


class Gamma(Degradation):
    """Apply a gamma curve: raise each level, as a fraction of white, to a power."""

    not_parameters = ("seed",)
    gamma: float = Field(
        gt=0,
        le=20,
        description="The exponent. A value above 1 darkens the image, and a value below 1 "
        "brightens it.",
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        return np.asarray(255 * np.sign(pixels) * abs(pixels.astype(float) / 255) ** self.gamma)


class UnevenLight(Degradation):
    """Darken the image linearly from one side to the other, in a random direction."""

    takes_volumes = False
    loss: Share = Field(
        description="The fraction of the light that the darkest corner loses. Write it as a "
        "fraction, such as 0.3, or as a percentage, such as 30%."
    )

    def degrade(self, pixels: Array, random: np.random.Generator) -> Array:
        angle = _stable_generator(random).uniform(0, 2 * math.pi)
        rows, columns = pixels.shape[:2]
        along = np.add.outer(
            np.arange(rows) * math.sin(angle), np.arange(columns) * math.cos(angle)
        )
        gain = 1 - self.loss * (along - along.min()) / (np.ptp(along) or 1)
        return np.asarray(pixels * (gain if pixels.ndim == 2 else gain[:, :, None]))


class Scale(Step):
    """Resize the image by a factor, as if it were seen from nearer or farther away."""

    libraries = {"PIL.Image": "pillow"}
    factor: Factor = Field(
        description="The factor by which both sides are multiplied. A factor below 1 shrinks the "
        "image."
    )

    def apply(self, image: Image) -> Image:
        return resized(image, *(max(round(length * self.factor), 1) for length in image.shape))


class Rotation(Step):
    """Rotate the image about its centre, and crop it so that it has no empty corners.

    The crop is the largest upright rectangle of the same proportions. Rotations by multiples of 90
    degrees are exact, and other angles use cubic splines.
    """

    libraries = {"scipy.ndimage": "scipy"}
    degrees: float = Field(
        ge=-360, le=360, description="The angle of anticlockwise rotation, in degrees."
    )

    def apply(self, image: Image) -> Image:
        from scipy import ndimage

        quarters = round(self.degrees / 90)
        image = replace(image, pixels=np.rot90(image.pixels, quarters), placement=None)
        image = with_moved_layers(image, lambda layer: np.rot90(layer, quarters))
        if not (angle := math.radians(self.degrees - 90 * quarters)):
            return image
        # The matrix maps an output (row, column) to an input one, both measured from the centre.
        matrix = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        spans = np.array(image.shape) - 1
        kept = np.floor(spans * min(spans / np.maximum(abs(matrix) @ spans, 1))).astype(int)
        offset, shape = (spans - matrix @ kept) / 2, tuple(kept + 1)

        def rotated(array: Array, order: int = 3) -> Array:
            return np.asarray(
                ndimage.affine_transform(array, matrix, offset, shape, order=order, mode="mirror")
            )

        return with_moved_layers(by_channel(image, rotated), lambda layer: rotated(layer, 0))
