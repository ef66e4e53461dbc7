"""Finding flat regions, which are areas of one grey level with a sharp boundary.

At the edge of an image, such a region is a frame, a bar, a corner stamp or a background. In the
interior it may be a sticker, but it may equally be a hole in the photographed part.
"""

from typing import Literal, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.masks import bounding_box, connected
from lbpbench.images.windows import dilated, majority_filtered, reduce_windows

IgnoreFlat = Literal["edges", "all", "none"]

WINDOW = 9  # the side of the smallest square that counts as flat
MARGIN = 4  # pixels that are also excluded around a region, to cover a soft boundary
NARROWEST = 13  # the minimum width of a remaining area, which excludes the letters of a caption
RIPPLE = 7  # how far JPEG ringing reaches from an edge, in pixels
MOST_LEVELS = 4  # the maximum number of grey levels at which large flat areas are sought
EXACT = 1e-6  # the largest difference at which two levels count as equal


class FlatRegions(NamedTuple):
    """The result of `find_flat_regions`, as boolean arrays of the image's shape."""

    kept: Array | None  # the pixels inside the mask that are not ignored; None if none is ignored
    interior: Array | None = None  # the flat regions that lie inside the image, if there are any


def find_flat_regions(
    levels: Array, mask: Array | None, ignore: IgnoreFlat, finds_grey_bars: bool = True
) -> FlatRegions:
    """Find an image's flat regions, and exclude the ones that are to be ignored.

    Parameters
    ----------
    levels : ndarray of float32, shape (rows, columns)
        The grey image, on the scale of a `Channel`.
    mask : ndarray of bool, shape (rows, columns), or None
        The pixels that belong to the image, or None for all pixels.
    ignore : {"edges", "all", "none"}
        Which regions to exclude: those at the image's edges, all of them, or none.
    finds_grey_bars : bool
        Whether to look for bars whose level is so close to the texture's that their boundary is not
        sharp.

    Returns
    -------
    FlatRegions
        The pixels that are kept, and the flat regions in the interior.
    """
    if min(levels.shape) < 2 * NARROWEST:
        return FlatRegions(None)
    local_range = _local_range(levels)
    tolerance = max(0.02 * _median_above(local_range, EXACT), EXACT)
    flat_levels = _flat_levels(levels, local_range, tolerance, mask)
    areas = []
    for level, noise in flat_levels:
        area = _sharp_area(levels, level, noise)
        if area is None and finds_grey_bars:
            area = _grey_bars(levels, level, noise)
        if area is not None:
            areas.append(area)
    if not areas:
        return FlatRegions(None)

    texture, is_enough = _clear_of(np.logical_or.reduce(areas), mask)
    if not is_enough:
        commonest = abs(levels - flat_levels[0][0]) <= tolerance
        return FlatRegions(_fallback_box(commonest) if mask is None and ignore != "none" else None)

    at_edges, interior = _edges_and_interior(areas, texture)
    framed = _clear_of(at_edges, mask)[0] if at_edges.any() else mask
    # The second search judges the interior as it would be judged in an image with no frame.
    has_interior = bool(interior.any()) and (
        not at_edges.any()
        or any(
            _sharp_area(levels, *each, framed) is not None
            for each in _flat_levels(levels, local_range, tolerance, framed)
        )
    )
    kept = {"all": texture, "edges": framed if at_edges.any() else None, "none": None}
    return FlatRegions(kept[ignore], interior if has_interior else None)


def _clear_of(area: Array, mask: Array | None) -> tuple[Array, bool]:
    """Return the pixels inside the mask that are well away from an area, and whether they suffice.

    Parts narrower than `NARROWEST` are dropped. The flag says whether enough pixels remain to
    describe the texture.
    """
    clear = ~dilated(area, MARGIN)
    if mask is not None:
        clear &= mask
    wide = np.pad(reduce_windows(np.logical_and, clear, NARROWEST), NARROWEST // 2)
    clear = dilated(wide, NARROWEST // 2)
    return clear, bool(clear.mean() >= 0.03 and wide.sum() >= 50)


def _edges_and_interior(areas: list[Array], texture: Array) -> tuple[Array, Array]:
    """Split the flat areas into the ones at the image's edges and the ones within its texture.

    Frames are removed one by one, so that a bar inside a frame also counts as being at an edge. An
    area that touches no texture, such as a scale bar within a data bar, counts as an edge area.
    """
    at_edges = np.zeros(texture.shape, bool)
    box = np.s_[0 : texture.shape[0], 0 : texture.shape[1]]
    for _ in areas:
        for area in areas:
            at_edges |= connected(area, _edge_seeds(area, box))
        if not at_edges.any() or (inner := _box_within(at_edges)) == box:
            break
        box = inner
    rest = np.logical_or.reduce(areas) & ~at_edges
    interior = connected(rest, dilated(texture, MARGIN + 1)) if at_edges.any() else rest
    return at_edges | (rest & ~interior), interior


def _box_within(frame: Array) -> tuple[slice, slice]:
    """Return the bounding box of the pixels that a frame leaves, including the margin."""
    return bounding_box(dilated(_clear_of(frame, None)[0], MARGIN))


def _edge_seeds(area: Array, box: tuple[slice, slice]) -> Array:
    """Return a mask of the box's corners, and of each side that the area mostly covers."""
    seeds = np.zeros(area.shape, bool)
    inner, covered = seeds[box], area[box]
    ends = np.s_[:MARGIN], np.s_[-MARGIN:]
    for end in ends:
        inner[end, ends[0]] = inner[end, ends[1]] = True
        inner[end] |= covered[end].any(axis=0).mean() > 0.5
        inner[:, end] |= covered[:, end].any(axis=1).mean() > 0.5
    return seeds


def _local_range(levels: Array) -> Array:
    """Return the maximum minus the minimum of each window, working in strips to save memory."""
    ranges = np.empty(np.subtract(levels.shape, WINDOW - 1), np.float32)
    step = 512
    for top in range(0, len(ranges), step):
        strip = levels[top : top + step + WINDOW - 1]
        ranges[top : top + step] = reduce_windows(np.maximum, strip, WINDOW) - reduce_windows(
            np.minimum, strip, WINDOW
        )
    return ranges


def _median_above(values: Array, threshold: float) -> float:
    """Estimate the median of the values above `threshold` from a sample, or return 0 if none is."""
    step = max(int((values.size / 10_000) ** 0.5), 1)
    sample = values[::step, ::step]
    return float(np.median(sample[sample > threshold])) if sample.max() > threshold else 0


def _flat_levels(
    levels: Array, local_range: Array, tolerance: float, mask: Array | None
) -> list[tuple[float, float]]:
    """Return the (level, noise) of each large flat area, most common first, and of flat sides."""
    inner = np.s_[WINDOW // 2 : -(WINDOW // 2), WINDOW // 2 : -(WINDOW // 2)]
    flat = local_range <= tolerance if mask is None else (local_range <= tolerance) & mask[inner]
    found = levels[inner][flat]
    noise = local_range[flat]
    flat_levels = list[tuple[float, float]]()
    min_count = min(max(levels.size // 1000, 16), 400)
    while len(found) >= min_count and len(flat_levels) < MOST_LEVELS:
        ordered = np.sort(found[:: len(found) // 2000 + 1])
        run_lengths = np.searchsorted(ordered, ordered + tolerance) - np.arange(len(ordered))
        same = abs(found - ordered[run_lengths.argmax()]) <= tolerance
        if same.sum() < min_count:
            break
        flat_levels.append((float(np.median(found[same])), float(np.median(noise[same]))))
        found, noise = found[~same], noise[~same]
    for side in (levels[0], levels[-1], levels[:, 0], levels[:, -1]) if mask is None else ():
        if np.ptp(side) <= tolerance and all(
            abs(side[0] - level) > tolerance for level, _ in flat_levels
        ):
            flat_levels.append((float(np.median(side)), float(np.ptp(side))))
    return flat_levels


def _sharp_area(
    levels: Array, level: float, noise: float, within: Array | None = None
) -> Array | None:
    """Return a mask of the pixels at this level, provided that their boundary is sharp.

    Return None if the area fades into the texture, as shadows and glare do.
    """
    distances = abs(levels - np.float32(level))
    typical = _median_above(distances, noise + EXACT)
    solid = majority_filtered(distances <= noise + EXACT)
    # The further the level is from the texture's, the stronger the JPEG ringing at the boundary.
    ripples = majority_filtered(distances <= 0.1 * typical) & dilated(solid, RIPPLE)
    area = solid | ripples if within is None else (solid | ripples) & within
    rim = dilated(area, 2) & ~area
    return area if rim.any() and np.median(distances[rim]) > 0.4 * typical else None


def _grey_bars(levels: Array, level: float, noise: float) -> Array | None:
    """Return a mask of mid-grey bars or backgrounds, including their JPEG ringing, or None.

    The adjacent texture must have pixels both above and below the level. This rules out shadows and
    glare, which lie at an end of the range. The area must also contain two corners of the image,
    which a smooth patch of a compressed photo seldom does.
    """
    differences = levels - np.float32(level)
    solid = majority_filtered(abs(differences) <= noise + EXACT)
    corners = np.zeros(solid.shape, bool)
    corners[:: solid.shape[0] - 1, :: solid.shape[1] - 1] = True
    if np.count_nonzero(solid & corners) < 2:
        return None
    area = dilated(connected(solid, corners), RIPPLE)
    beyond = differences[dilated(area, RIPPLE) & ~area]
    if not len(beyond) or min(np.mean(beyond > noise), np.mean(beyond < -noise)) < 0.02:
        return None
    return area


def _fallback_box(commonest: Array) -> Array | None:
    """Return a mask of the bounding box of the most common level, or None.

    This is the fallback for a blank image or a pattern of flat shapes, in which only the
    surrounding frame is excluded. A box that is very small, or covers the whole image, gives None.
    """
    solid = reduce_windows(np.logical_and, commonest, 3)
    rows, columns = (np.flatnonzero(solid.any(axis=axis)) for axis in (1, 0))
    if not len(rows) or np.ptp(rows) * np.ptp(columns) < commonest.size / 5:
        return None
    box = np.zeros(commonest.shape, bool)
    box[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3] = True
    return None if box.all() else box
