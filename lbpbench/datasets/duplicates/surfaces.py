"""Finding the images that show one surface, shot again with another exposure or framing.

Each image is reduced to two central patches, an octave apart and at the camera's own scale. The
magnitudes of a patch's spectrum do not change when the surface moves, so they propose candidate
pairs. Phase correlation (Kuglin and Hines 1975) then confirms a pair. docs/duplicates.md gives the
rule and what it finds in the public datasets.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.dataset import connected_components
from lbpbench.images.channel import Channel
from lbpbench.images.filters import correlated
from lbpbench.images.resampling import resample

SIDE = 48
"""The side of a patch, in reduced pixels."""

SMALLEST_SIDE = 24
SPECTRUM_SHAPE = SIDE, SIDE // 2 + 1
HASH_BITS, PHASE_STEPS = 512, 16
HASH_BYTES, PHASE_BYTES = HASH_BITS // 8, SPECTRUM_SHAPE[0] * SPECTRUM_SHAPE[1] // 2

CANDIDATES = 8
"""How many candidates are kept for an image in one round of the search."""

MOST_DIFFERING_BITS = 208
"""Unrelated patches differ in 256 bits, with a standard deviation of about 12."""

LEAST_PEAK = 0.4
"""The phase correlation that confirms a pair. Unrelated patches reach about 0.1."""

REFERENCES, TEMPLATE_IMAGES = 9, 64
SMALLEST_CLASS_WITH_PATTERN = 9
"""A smaller class whose images all match is taken to show one surface, not a shared pattern."""

SEARCH_WINDOW = 120_000
"""An image is compared with this many that follow it, which keeps a larger search linear."""

ROWS_PER_BATCH = 256

PAIRS_PER_TASK = 16_384
"""A task reads all its phases at once. They may be on disk, scattered over hundreds of files."""

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""A stand-in for the built-in `map`, which may share the items among workers."""


class Surfaces(NamedTuple):
    """The result of `find_surfaces`."""

    groups: Array  # for each image, the first image that shows its surface
    patterned_classes: Array  # the classes in which most images share a pattern that was ignored


def surface_signature(image: Channel) -> tuple[Array, Array]:
    """Return the hashes and the quantised phases of an image's two patches, as flat uint8 arrays.

    A patch's position in each array is the parity of its octave. Two images of slightly different
    sizes therefore always have one octave in the same position. A blank or tiny patch has a hash of
    zeros.
    """
    hashes, phases = np.zeros((2, HASH_BYTES), np.uint8), np.zeros((2, PHASE_BYTES), np.uint8)
    finer = max(int(np.log2(min(image.shape) / (1.2 * SIDE))), 0)
    levels = _centre(image.array, 2 * SIDE << finer)
    for octave, factor in (finer, 1 << finer), (finer + 1, 2):
        if min(levels.shape) < SMALLEST_SIDE * factor:
            break
        levels = _reduced(levels, factor)
        spectrum = _spectrum(_centre(levels, SIDE))
        if spectrum.any():
            hashes[octave % 2], phases[octave % 2] = _hash(spectrum), _packed_phases(spectrum)
    return hashes.ravel(), phases.ravel()


def find_surfaces(
    hashes: Array, phases: Array, labels: Array, groups: Array, each: Mapper = map
) -> Surfaces:
    """Group the images that show the same surface.

    Parameters
    ----------
    hashes, phases : ndarray of uint8
        A row for each image, from `surface_signature`. The phases may stay on disk.
    labels : ndarray of int, shape (n_images,)
        Each image's class. The classes are used only to look for a pattern that many images share.
    groups : ndarray of int, shape (n_images,)
        For each image, the first image that is already known to show the same picture.
    each : callable
        A function like `map`, which runs the tasks and returns their results in order.

    Returns
    -------
    Surfaces
        The group of each image, and the classes in which a shared pattern was ignored.
    """
    words = np.ascontiguousarray(hashes).view(np.uint64).reshape(len(labels), 2, -1)
    matcher = _Matcher(phases, labels)
    matched_by_pattern = np.zeros(len(labels), bool)
    pending = np.arange(len(labels))
    while len(pending):
        candidates = np.concatenate(
            list(each(partial(_candidates, words, groups), batches_of(pending, ROWS_PER_BATCH)))
        )
        for rank in range(CANDIDATES):
            pairs = np.column_stack([pending, *np.divmod(candidates[:, rank], 2)])
            pairs = pairs[(candidates[:, rank] >= 0) & (groups[pending] != groups[pairs[:, 1]])]
            if not len(pairs):
                continue
            tasks = batches_of(pairs, PAIRS_PER_TASK)
            is_alike, is_same = np.hstack(list(each(matcher.compare, tasks)))
            matched_by_pattern[pairs[is_alike & ~is_same, :2]] = True
            groups = _merged(groups, pairs[is_same, :2])
        # If even its last candidate matched, an image may have more matches than its list can hold.
        last = candidates[:, -1]
        pending = pending[(last >= 0) & (groups[pending] == groups[last // 2])]
    is_ungrouped = matched_by_pattern & (np.bincount(groups)[groups] == 1)
    return Surfaces(
        groups, np.flatnonzero(2 * np.bincount(labels, is_ungrouped) > np.bincount(labels))
    )


class _Matcher:
    """Compares pairs of images by phase correlation, discounting patterns that many share."""

    def __init__(self, phases: Array, labels: Array) -> None:
        self.phases, self.labels = phases, labels
        self._template = cache(self._mean_phasors)
        self._references = cache(self._reference_spectra)

    def compare(self, pairs: Array) -> Array:
        """Test whether pairs of images match, and whether a shared pattern explains the match.

        A weave correlates at many shifts, but a surface at only one. A fixed camera's dirt is
        removed with the mean spectrum, and a match must clearly exceed any other shared pattern.

        Parameters
        ----------
        pairs : ndarray of int, shape (n_pairs, 3)
            Each row holds the indices of two images and of the patch to compare.

        Returns
        -------
        ndarray of bool, shape (2, n_pairs)
            The first row says whether each pair matches. The second row says whether the pair still
            matches once the shared patterns are discounted.
        """
        first, second, patches = pairs.T
        columns = pairs, self._read_phases(first, patches), self._read_phases(second, patches)
        batches = (batches_of(column, ROWS_PER_BATCH) for column in columns)
        return np.hstack(list(map(self._compare_batch, *batches)))

    def _compare_batch(self, pairs: Array, first_phases: Array, second_phases: Array) -> Array:
        one, other = _phasors(first_phases), _phasors(second_phases)
        peaks, runners_up = _two_peaks(_correlations(one, other))
        is_alike = (peaks > LEAST_PEAK) & (peaks > 2 * runners_up)
        is_same = is_alike.copy()
        for k in np.flatnonzero(is_alike):
            is_same[k] = self._exceeds_shared_pattern(pairs[k], one[k], other[k])
        return np.array([is_alike, is_same])

    def _exceeds_shared_pattern(self, pair: Array, one: Array, other: Array) -> bool:
        first, second, patch = pair.tolist()
        one = self._without_template(one, first, patch)
        other = self._without_template(other, second, patch)
        peak = _correlations(one, other).max()
        background = max(
            self._background_peak(one, first, patch), self._background_peak(other, second, patch)
        )
        return bool(peak > LEAST_PEAK and peak > 2 * background)

    def _background_peak(self, spectrum: Array, image: int, patch: int) -> float:
        """Return the peak that an image reaches with most of its class or a quarter of the rest."""
        background = 0.0
        for images, spectra, quantile in self._references(int(self.labels[image]), patch):
            peaks = np.sort(_subpixel_peaks(_correlations(spectrum, spectra[images != image])))
            background = max(background, peaks[int(quantile * (len(peaks) - 1))])
        return background

    def _reference_spectra(self, label: int, patch: int) -> list[tuple[Array, Array, float]]:
        own, others = np.flatnonzero(self.labels == label), np.flatnonzero(self.labels != label)
        references = []
        for members, quantile in (own, 0.4), (others, 0.75):
            if len(members) >= (SMALLEST_CLASS_WITH_PATTERN if members is own else 3):
                images = _sample(members, REFERENCES)
                phasors = _phasors(self._read_phases(images, patch))
                spectra = [
                    self._without_template(*each, patch)
                    for each in zip(phasors, images, strict=True)
                ]
                references.append((images, np.array(spectra), quantile))
        return references

    def _without_template(self, phasors: Array, image: int, patch: int) -> Array:
        """Remove the component along the class's mean spectrum, and restore the energy."""
        template = self._template(int(self.labels[image]), patch)
        own = phasors - template * np.vdot(template, phasors).real
        return np.asarray(own * (np.sqrt(own.size) / max(np.linalg.norm(own), 1e-3)), np.complex64)

    def _mean_phasors(self, label: int, patch: int) -> Array:
        """Return a class's mean phasors at unit norm. A small class uses the whole dataset."""
        members = np.flatnonzero(self.labels == label)
        if len(members) < SMALLEST_CLASS_WITH_PATTERN:
            members = np.arange(len(self.labels))
        images = _sample(members, TEMPLATE_IMAGES)
        mean = _phasors(self._read_phases(images, patch)).mean(axis=0)
        return np.asarray(mean / max(np.linalg.norm(mean), 1e-3))

    def _read_phases(self, images: Array, patches: Array | int) -> Array:
        """Return the packed phases of one patch of each image."""
        both = np.asarray(self.phases[images]).reshape(len(images), 2, -1)
        return np.asarray(both[np.arange(len(images)), patches])


_PHASORS = np.exp(2j * np.pi * np.arange(PHASE_STEPS) / PHASE_STEPS).astype(np.complex64)


def _phasors(packed: Array) -> Array:
    """Return packed phases as unit complex numbers, with the shape (images, rows, columns)."""
    steps = np.stack([packed >> 4, packed & 15], axis=2).reshape(-1, *SPECTRUM_SHAPE)
    return np.asarray(_PHASORS[steps])


def _correlations(one: Array, other: Array) -> Array:
    """Return the circular cross-correlation at every shift, from two spectra."""
    return np.fft.irfft2(one * other.conj(), (SIDE, SIDE))


def _two_peaks(correlations: Array) -> tuple[Array, Array]:
    """Return each correlation's maximum, and its maximum more than three pixels from that peak."""
    rows, columns = np.divmod(correlations.reshape(len(correlations), -1).argmax(axis=1), SIDE)
    near_row, near_column = (
        (np.arange(SIDE) - at[:, None] + 3) % SIDE <= 6 for at in (rows, columns)
    )
    elsewhere = np.where(near_row[:, :, None] & near_column[:, None, :], 0, correlations)
    return correlations.max(axis=(1, 2)), elsewhere.max(axis=(1, 2))


def _subpixel_peaks(correlations: Array) -> Array:
    """Return each peak's height, allowing for a subpixel shift that spreads it over 2x2 pixels."""
    energy = np.maximum(correlations, 0) ** 2
    energy += np.roll(energy, 1, axis=1)
    energy += np.roll(energy, 1, axis=2)
    return np.asarray(np.sqrt(energy.max(axis=(1, 2))))


def _candidates(words: Array, groups: Array, images: Array) -> Array:
    """Return each image's nearest later images as ``2 * image + patch``, padded with -1."""
    nearest = np.full((len(images), CANDIDATES), -1, np.int32)
    distances = np.full(nearest.shape, MOST_DIFFERING_BITS, np.int32)
    kernels.sketches.nearest_hashes(words, groups, images, SEARCH_WINDOW, nearest, distances)
    return nearest


def _merged(groups: Array, pairs: Array) -> Array:
    return connected_components(len(groups), groups[pairs].tolist())[groups]


def _sample(members: Array, count: int) -> Array:
    """Return at most `count` evenly spaced members."""
    count = min(count, len(members))
    return members[np.arange(count) * len(members) // count]


def _centre(levels: Array, side: int) -> Array:
    top, left = (max(length - side, 0) // 2 for length in levels.shape)
    return levels[top : top + side, left : left + side]


def _reduced(levels: Array, factor: int) -> Array:
    """Shrink an image by exactly this factor, so that images of different sizes keep one scale."""
    if factor == 1:
        return levels
    rows, columns = (length // factor for length in levels.shape)
    return resample(levels[: rows * factor, : columns * factor], (rows, columns), 0.4 * factor)


def _spectrum(patch: Array) -> Array:
    """Return the spectrum of a patch's fine detail, with equalised contrast and tapered edges."""
    detail = patch - _blurred(patch)
    if not np.ptp(patch):
        return np.zeros(SPECTRUM_SHAPE)
    strength = np.sqrt(_blurred(detail * detail))
    detail /= strength + 0.05 * strength.mean()
    return np.fft.rfft2(detail * _taper(*patch.shape), (SIDE, SIDE))


def _blurred(patch: Array) -> Array:
    return correlated(patch, _BLUR, _BLUR)


_BLUR = np.hanning(11)[1:-1] / 5


@cache
def _taper(rows: int, columns: int) -> Array:
    """Return a Tukey window, which falls to zero over the outer fifth of each side."""

    def window(length: int) -> Array:
        inset = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        return np.asarray(np.sin(np.minimum(inset / (0.2 * length), 1) * np.pi / 2) ** 2)

    return np.outer(window(rows), window(columns)).astype(np.float32)


def _hash(spectrum: Array) -> Array:
    """Return a packed bit for each low frequency, set if it stands out from its neighbours."""
    strength = np.log(abs(np.fft.fftshift(spectrum, 0)) + 1e-6).astype(np.float32)
    excess = (strength - _blurred(strength)).ravel()[_hashed_frequencies()]
    return np.packbits(excess > np.partition(excess, HASH_BITS // 2)[HASH_BITS // 2])


@cache
def _hashed_frequencies() -> Array:
    """Return the flat indices of the low frequencies that are hashed.

    The axes are left out, since frames and straight edges put their energy there.
    """
    down, across = np.indices(SPECTRUM_SHAPE)
    down -= SIDE // 2
    radii = np.where((down == 0) | (across == 0), SIDE**2, down**2 + across**2)
    return np.argsort(radii, axis=None, kind="stable")[10 : 10 + HASH_BITS]


def _packed_phases(spectrum: Array) -> Array:
    """Quantise each frequency's phase to four bits, and pack two phases into each byte."""
    steps = np.rint(np.angle(spectrum).ravel() * (PHASE_STEPS / (2 * np.pi))).astype(np.int8) & 15
    return np.asarray(steps[0::2].view(np.uint8) << 4 | steps[1::2].view(np.uint8))
