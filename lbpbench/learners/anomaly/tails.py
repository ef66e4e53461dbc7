"""The default detector. docs/anomaly.md gives the reason for each step."""

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import State, select_prefix, with_prefix
from lbpbench.images.window_pooling import (
    CellGrid,
    LocalFeatures,
    cell_means,
    cell_sums,
    window_means,
)
from lbpbench.learners.anomaly.detector import BANDS, MASK_ZONE, SIDE_ZONES, ZONES, Cells, Detector

SURROUNDS, DAMPING, QUIET = (4, 15), 0.25, 2e-3
"""An extreme is divided by its mean within each of these reaches in cells, to this power."""

TAIL, LEAST_TAIL = 0.98, 0.02  # A tail runs from the median to this quantile, and has a floor.
QUIET_ZONES = 0.25  # No zone's tail is shorter than this quantile of all the zones' tails.
OWN_TAIL = 0.7  # A zone keeps at least this share of its own tail, however quiet its neighbours.
LARGEST = 3  # A cell's fine score is the mean of so many of its features.
WIDE_REACH, LEAST_SPREAD, SHRINKAGE = 2, 3e-3, 0.003
WIDE_SHARE, WIDE_ALONE = 0.25, 0.35  # The wide score's weight with the fine score, and by itself.
CLIPPED_FINE, CLIPPED_WIDE = 0.3, 3  # How much clipped pixels discount each score.
FEWEST_CELLS, FEWEST_IN_BAND = 8, 3
"""A zone with too few cells borrows those of its band, and a band those of the whole image."""


class Tails(Detector):
    """The default detector, which compares each cell with good cells at the same place.

    A cell is a square of 8 by 8 pixels. It scores high if its features lie far in the tails of the
    distribution that the good training images have in that part of the picture.
    """

    margin, uses_zones = 8 * max(SURROUNDS), True

    def describe(self, features: LocalFeatures, grid: CellGrid) -> Array:
        """Return the extremes relative to their surroundings, the other windows, and clipping."""
        weights = grid.weights(grid.cell)
        wide = features.pooled(grid.cells, weights, WIDE_REACH)[:, :, ~features.is_peak]
        peaks = np.compress(features.is_peak, grid.cells, axis=2)
        near, far = (window_means(peaks, weights, reach) + QUIET for reach in SURROUNDS)
        clipped = _clipped_shares(features.image.pixels[grid.outer], features.white, grid.cell)
        clipped = window_means(clipped[:, :, None], weights, WIDE_REACH)
        return np.dstack([peaks * np.exp(-DAMPING * np.log(near * far)), wide, clipped])

    def fit_cells(self, cells: Cells, peaks: int) -> State:
        fine, wide, clipped = np.hsplit(cells.rows, [peaks, -1])
        members, usual = _members(cells.zones), wide.mean(axis=0)
        # A zone's mean moves towards that of its band, the fewer cells it has.
        sums = np.array([wide[own].sum(axis=0) for own in members])
        counts = np.array([[len(own)] for own in members])
        same_band = BANDS[:, None] == BANDS
        in_band = (same_band @ sums + usual) / (same_band @ counts + 1)
        means = (sums + FEWEST_CELLS * in_band) / (counts + FEWEST_CELLS)
        spreads = np.maximum(wide.std(axis=0), LEAST_SPREAD)
        gaps = (wide - means[cells.zones]) / spreads
        variances, axes = np.linalg.eigh((gaps.T @ gaps).astype(float) / len(gaps))
        # A feature that never varied in training counts in units of `LEAST_SPREAD`.
        floor = SHRINKAGE + (axes[wide.std(axis=0) < LEAST_SPREAD] ** 2).sum(axis=0)
        whitening = axes / np.sqrt(variances.clip(0) + floor) / spreads[:, None]
        state = {"means": means.astype(np.float32), "whitening": whitening.astype(np.float32)}
        state["clipped"] = np.array(clipped.mean())
        members = _with_bands(members)
        state |= with_prefix("wide", _fit_tails(_distances(state, wide, cells.zones), members))
        if peaks:
            state |= with_prefix("fine", _fit_tails(fine, members))
            step = len(fine) // 20_000 + 1
            scores = _both_scores(state, cells.rows[::step], cells.zones[::step])
            highest = np.maximum(np.quantile(scores, 0.999, axis=1), 1)
            state["wide gain"] = np.array(WIDE_ALONE * highest[0] / highest[1])
        return state

    def score_cells(self, state: State, rows: Array, zones: Array) -> Array:
        fine, wide = _both_scores(state, rows, zones)
        if "wide gain" not in state:
            return 1 + wide
        return np.asarray(np.maximum(fine + WIDE_SHARE * wide, state["wide gain"] * wide))


def _clipped_shares(pixels: Array, white: float, cell: int) -> Array:
    """Return each cell's share of pixels with a channel at white, or 0 if it shows no texture."""
    if pixels.max() != white:
        return np.zeros([-(-side // cell) for side in pixels.shape[:2]], np.float32)
    channels = np.atleast_3d(pixels)
    has_texture = cell_sums((channels != np.roll(channels, 1, axis=1)).any(axis=2), cell) > cell
    return np.asarray(cell_means((channels == white).any(axis=2), cell) * has_texture)


def _members(zones: Array) -> list[Array]:
    order = np.argsort(zones, kind="stable")
    return np.split(order, np.searchsorted(zones[order], np.arange(1, ZONES)))


def _with_bands(members: list[Array]) -> list[Array]:
    """Give each zone that has few cells all those of its band."""
    bands = {
        band: np.concatenate([members[zone] for zone in np.flatnonzero(band == BANDS)])
        for band in set(BANDS.tolist())
    }
    pairs = zip(members, BANDS.tolist(), strict=True)
    return [own if len(own) >= FEWEST_CELLS else bands[band] for own, band in pairs]


def _fit_tails(rows: Array, members: list[Array]) -> State:
    """Return each feature's median in each zone, and one over its distance to the upper tail."""

    def middle_and_tail(own: Array) -> Array:
        ordered = np.sort(np.ascontiguousarray(rows[own].T))
        middle = ordered[:, len(own) // 2]
        return np.array([middle, ordered[:, int(TAIL * (len(own) - 1))] - middle])

    usual = middle_and_tail(np.arange(0, len(rows), len(rows) // 5000 + 1))
    is_known = np.array([len(own) >= FEWEST_IN_BAND for own in members])
    found = [middle_and_tail(own) if len(own) >= FEWEST_IN_BAND else usual for own in members]
    middles, tails = np.array(found).swapaxes(0, 1)
    # A zone's tail rests on a few cells, so it is averaged with those of the zones around it.
    on_grid = tails[:MASK_ZONE].reshape(SIDE_ZONES, SIDE_ZONES, -1)
    weights = is_known[:MASK_ZONE].reshape(SIDE_ZONES, SIDE_ZONES).astype(np.float32)
    smoothed = np.maximum(window_means(on_grid, weights, 1), OWN_TAIL * on_grid)
    tails[:MASK_ZONE] = smoothed.reshape(MASK_ZONE, -1)
    least = np.quantile(tails[is_known] if is_known.any() else tails, QUIET_ZONES, axis=0)
    tails = np.maximum(tails, least).clip(LEAST_TAIL)
    return {"middles": middles.astype(np.float32), "gains": (1 / tails).astype(np.float32)}


def _distances(state: State, wide: Array, zones: Array) -> Array:
    """Return each row's Mahalanobis distance from its zone's mean, as a column."""
    return np.asarray(
        np.linalg.norm((wide - state["means"][zones]) @ state["whitening"], axis=1, keepdims=True)
    )


def _both_scores(state: State, rows: Array, zones: Array) -> tuple[Array, Array]:
    """Return the fine and the wide score.

    Overexposure hides texture and shifts colour, so both count less where more pixels are clipped
    than in training.
    """
    peaks, others, clipped = np.hsplit(rows, [-1 - len(state["whitening"]), -1])
    lost = (clipped[:, 0] - state["clipped"]).clip(0, 1)
    wide = _excess(select_prefix("wide", state), _distances(state, others, zones), zones, 1)
    fine = _excess(select_prefix("fine", state), peaks, zones, LARGEST) if peaks.size else 0
    return fine * (1 - CLIPPED_FINE * lost), wide * (1 - lost) ** CLIPPED_WIDE


def _excess(tails: State, rows: Array, zones: Array, count: int) -> Array:
    """Return the mean of each row's largest features, in units of their tails above the median."""
    middles, gains = (np.ascontiguousarray(tails[key], np.float32) for key in ("middles", "gains"))
    if middles.shape != (ZONES, rows.shape[1]) or gains.shape != middles.shape:
        raise ValueError("the state does not fit the features")
    out, room = np.empty(len(rows), np.float32), np.empty(count, np.float32)
    rows, zones = np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(zones, np.int64)
    kernels.windows.largest_excesses(rows, zones, middles, gains, room, out)
    return out
