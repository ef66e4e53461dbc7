"""Deciding whether two images are copies of one picture.

A copy may have been saved again, resized, mirrored, or rotated by a multiple of 90 degrees.
docs/duplicates.md gives the rule and what it finds in the public datasets.
"""

from itertools import islice

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel
from lbpbench.images.image import Image
from lbpbench.images.resampling import resample

SIDE = 16  # the side of a sketch, in cells
LENGTH = 600  # the Euclidean norm of a sketch, chosen so that its cells fit in int8


def symmetries(square: Array) -> list[Array]:
    """Return the eight rotations and reflections of a square array."""
    return [np.rot90(face, turns) for face in (square, square.T) for turns in range(4)]


def sketch(image: Channel) -> Array:
    """Return a thumbnail of an image's coarse detail, as an int8 vector of SIDE * SIDE cells.

    Strong edges are compressed, so that a frame around the image does not dominate the sketch.
    """
    detail = _detail(resample(image.array, (SIDE + 2, SIDE + 2))).ravel().astype(float)
    compressed = detail / (abs(detail) + 2 * np.median(abs(detail)) + 1e-4)
    scaled = compressed * LENGTH / (np.sqrt(np.sum(compressed * compressed)) or 1)
    return np.asarray(scaled.round().clip(-127, 127), np.int8)


def montage(image: Image) -> Image:
    """Return a picture of four early frames of a volume, by which its copies are found."""
    frames = [frame.pixels for frame in islice(image.frames(), 0, 10, 3)]
    first, second, third, fourth = (frames[min(k, len(frames) - 1)] for k in range(4))
    pixels = np.vstack([np.hstack([first, second]), np.hstack([third, fourth])])
    return Image(pixels, level_of_white=image.white)


def same_picture(one: Image, other: Image) -> bool:
    """Return whether two images are copies of one picture.

    A second shot of the same object differs in tone or position, whereas a copy differs only in its
    finest grain.
    """
    if one.volume or other.volume:
        return bool(one.volume and other.volume) and same_picture(montage(one), montage(other))
    shortest = min(*one.shape, *other.shape)
    if shortest < 8:
        return False
    side = int(np.clip(shortest // 2, 8, 96))
    a, b = _reduced_pair(one, other, side)
    b = max(symmetries(b), key=lambda variant: _correlation(_detail(a), _detail(variant)))
    detail, spectrum = _agreements(a, b, shortest)
    if detail > 0.998 and spectrum > 0.5:  # the detail matches so well that tone is ignored
        return not _differs_in_one_place(a - a.mean(), (b - b.mean()) * a.std() / b.std(), 8)
    tone_difference = np.sqrt(np.mean(_reduced(a - b, max(side // 6, 4)) ** 2))
    # Resizing by skipping pixels changes an image more than any compression does.
    areas = [rows * columns for rows, columns in (one.shape, other.shape)]
    slack = 2 if max(areas) > 1.2 * min(areas) else 1
    if _differs_in_one_place(a, b, 8 * slack**2):
        return False
    min_detail = 0.6 if side >= 32 else 0.85  # at thumbnail size, different shots also look alike
    if detail >= min_detail and spectrum >= 0.5 and tone_difference <= 1.1 * slack * detail**2:
        return True
    # Compression can erase a faint grain, but it keeps the coarser detail and the tone.
    if side < 32 or tone_difference > 0.55 or spectrum < 0.15:
        return False
    a = _reduced(a, side // 2)
    b = _reduced(b, side // 2)
    middle = slice(side // 8, 3 * side // 8)
    detail, spectrum = _agreements(a, b, shortest)
    # The central part must match too, so that a shared frame is not enough.
    inner_detail, _ = _agreements(a[middle, middle], b[middle, middle], shortest // 2)
    return detail >= 0.7 and spectrum >= 0.35 and inner_detail >= 0.6


def _reduced(square: Array, side: int) -> Array:
    return resample(np.asarray(square - square[0, 0], np.float32), (side, side)) + square[0, 0]


def _agreements(a: Array, b: Array, original_side: int) -> tuple[float, float]:
    noise = len(a) / original_side  # what remains of one grey level of noise after reduction
    return _spatial_agreement(_detail(a), _detail(b), noise), _spectral_agreement(a, b, noise)


def _differs_in_one_place(a: Array, b: Array, levels: float) -> bool:
    """Return whether two images differ strongly in one spot, as when one part has a scratch."""
    gaps = abs(_local_mean(a - b))
    return bool(gaps.max() > max(levels, 8 * np.sqrt(np.mean(gaps**2))))


def _reduced_pair(one: Image, other: Image, side: int) -> tuple[Array, Array]:
    """Return both images reduced to `side` x `side`, in the grey levels of an 8-bit file."""
    images = sorted((one, other), key=lambda image: image.pixels.dtype != np.uint8)
    channels = list(map(Channel.of, images))
    [first_is_8_bit, second_is_8_bit] = (x.pixels.dtype == np.uint8 for x in images)
    a, b = (resample(x.array, (side, side)).astype(float) * x.range + x.middle for x in channels)
    if first_is_8_bit != second_is_8_bit:  # a change of bit depth may apply any gain and offset
        b = (b - b.mean()) * a.std() / (b.std() or 1) + a.mean()
    gain = 1 if first_is_8_bit else 255 / channels[0].range
    return gain * a, gain * b


def _local_mean(square: Array) -> Array:
    rows = square[2:] + square[1:-1] + square[:-2]
    return np.asarray((rows[:, 2:] + rows[:, 1:-1] + rows[:, :-2]) / 9)


def _detail(square: Array) -> Array:
    return np.asarray(square[1:-1, 1:-1] - _local_mean(square))


def _correlation(a: Array, b: Array) -> float:
    energy = np.sqrt(np.sum(abs(a) ** 2) * np.sum(abs(b) ** 2))
    return float(np.sum(a * b.conj()).real / energy) if energy > 1e-9 else 0.0


def _spatial_agreement(a: Array, b: Array, noise: float) -> float:
    """Correlate two images with every position weighted equally.

    A shared frame or caption is then not enough for a match.
    """
    strength = np.sqrt(_local_mean(np.pad(a * a + b * b, 1, "edge")) / 2) + noise
    return _correlation(a / strength, b / strength)


def _spectral_agreement(a: Array, b: Array, noise: float) -> float:
    """Correlate two images with every frequency weighted equally.

    A shared weave or grid is then not enough for a match.
    """
    taper = np.hanning(len(a) + 2)[1:-1]
    first, second = (np.fft.rfft2((x - x.mean()) * np.outer(taper, taper)) for x in (a, b))
    strength = np.hypot(abs(first), abs(second)) + noise * len(a) / 8
    return _correlation(first / strength, second / strength)
