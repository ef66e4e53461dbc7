"""Masks, regions, channels and code maps, for every descriptor."""

import definitions
import numpy as np
import pytest
from scipy import ndimage
from skimage import color
from textures import BASELINES, DESCRIPTORS, texture

import lbpbench
from lbpbench import DescriptorTransformer, UserError, code_map, code_maps, histogram
from lbpbench.core import registry
from lbpbench.descriptors.base import Descriptor
from lbpbench.images.colour import CHANNELS


def having(parameter):
    classes = {name: registry.find("descriptor", name).load() for name in DESCRIPTORS}
    return [n for n in classes if parameter in classes[n].parameters() and n != "texture-cues"]


PLAIN = ["lbp", "slbp", "ulbp", "albp", "clbp", "ltp", "mrelbp", "multiview-clbp"]

COLOUR = np.dstack([texture(kind, 0, 120) for kind in (1, 2, 4)])
Y, X = np.mgrid[:120, :120]
BLOB = (np.hypot(Y - 62, X - 55) < 52) & (np.hypot(Y - 25, X - 40) > 5)


def masked(image, mask):
    return np.ma.masked_array(image, np.broadcast_to(~mask[:, :, None], image.shape))


def features(name, image, **parameters):
    """Whatever is learnt comes from the image itself, so that learning is tested too."""
    return DescriptorTransformer(name, **parameters).fit([image]).describe([image]).matrix()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_rectangular_mask_gives_the_crops_features(name):
    mask = (Y >= 7) & (Y < 101) & (X >= 30)
    regions = {"regions": 2} if name in [*having("regions"), "texture-cues"] else {}
    assert np.array_equal(
        *(features(name, x, **regions) for x in (masked(COLOUR, mask), COLOUR[7:101, 30:]))
    )


@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize(
    "outside", [np.nan, np.random.default_rng(0).normal(0, 1e4, COLOUR.shape)], ids=["nan", "noise"]
)
def test_nothing_outside_a_mask_changes_a_feature(name, outside):
    spoilt = np.where(BLOB[:, :, None], COLOUR, outside)
    ours = features(name, masked(spoilt, BLOB))
    assert np.array_equal(ours, features(name, masked(1.0 * COLOUR, BLOB)))
    assert not np.array_equal(ours, features(name, COLOUR[11:114, 4:107]))


def test_a_masked_histogram_and_its_means_match_the_definition():
    image = texture(1, 0, 120) + Y
    centre, d = definitions.neighbours(image, definitions.circle(8, 2.5))
    counted = ndimage.binary_erosion(BLOB, np.ones((7, 7)))[3:-3, 3:-3]
    centre, d, inside = centre[counted], d[:, counted], image[BLOB]
    signs, large = definitions.s(d, inside), definitions.s(abs(d) - abs(d).mean(), inside)
    parts = definitions.mapped(signs, "riu2"), definitions.mapped(large, "riu2")
    expected = definitions.histogram(*parts, (centre >= inside.mean(), 2))
    assert np.array_equal(histogram(image, "clbp", radius=2.5, mask=BLOB), expected)
    assert np.array_equal(~code_map(image, "clbp", radius=2.5, mask=BLOB).mask, counted)
    weights = (d * 20 / inside.std(ddof=1)).var(axis=0)
    assert histogram(image, "lbpv", radius=2.5, mask=BLOB) == pytest.approx(
        np.bincount(parts[0][0], weights) / len(weights), rel=1e-5
    )


def test_a_mask_adds_no_false_edge_to_a_filter_or_a_pyramid():
    flat = np.where(BLOB, 200, 0)
    for name in "mrelbp", "multiview-clbp":
        assert np.array_equal(
            *(
                np.atleast_2d(x)[:3]
                for x in (histogram(flat, name, mask=BLOB), histogram(flat * 0, name))
            )
        )


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (BLOB & False, "mask is empty"),
        (BLOB[1:], "120x119 pixels, and the image 120x120"),
        (X == Y, "no 3x3 square"),
    ],
)
def test_a_mask_that_leaves_nothing_or_does_not_fit_is_refused(mask, cause):
    with pytest.raises(UserError, match=cause):
        histogram(COLOUR, mask=mask)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in having("regions")
        if name not in ("lbp-hf", "lbpf", "albpf", "dlbp", *BASELINES)
    ],
)
def test_the_regions_add_up_to_the_whole(name):
    image = masked(COLOUR, BLOB)
    whole, parts = (
        DescriptorTransformer(name, regions=grid).fit([image]).describe([image])
        for grid in (1, [3, 4])
    )
    for one, many in zip(whole.blocks.values(), parts.blocks.values(), strict=True):
        assert many.values.reshape(len(one.values), 12, -1).sum(axis=1) == pytest.approx(
            one.values, rel=1e-6
        )


def test_each_region_counts_its_own_pixels_times_its_weight():
    image, weights = texture(1, 0, 51)[:42], [[1, 0, 2], [4, 1, 0.5]]
    codes = code_map(image, "ulbp")
    cells = [codes[rows, columns] for rows in np.s_[:20, 20:] for columns in np.s_[:16, 16:32, 32:]]
    counts = np.array([np.bincount(cell.ravel(), minlength=59) for cell in cells])
    ours = histogram(image, "ulbp", regions="2x3", weights=weights)
    assert ours == pytest.approx((counts * np.reshape(weights, (6, 1))).ravel() / codes.size)
    for settings, cause in (
        ({"weights": [[1, 2]]}, "2 rows of 3"),
        ({"regions": [41, 1]}, "too small for 41 by 1"),
        ({"regions": 199}, "limit"),
    ):
        with pytest.raises(UserError, match=cause):
            histogram(image, "ulbp", **{"regions": [2, 3]} | settings)


@pytest.mark.parametrize("name", having("channels"))
def test_each_channel_is_described_as_a_grey_image_would_be(name):
    together = DescriptorTransformer(name, channels="rgb").fit([COLOUR]).describe([COLOUR])
    for k, channel in enumerate(CHANNELS["rgb"]):
        own = [block.values for key, block in together.blocks.items() if key.startswith(channel)]
        assert np.array_equal(np.hstack(own), features(name, COLOUR[:, :, k]))


def test_the_colour_spaces_are_scikit_images():
    lab, ycbcr = color.rgb2lab(COLOUR), color.rgb2ypbpr(COLOUR)
    theirs = {"hsv": 255 * color.rgb2hsv(COLOUR), "lab": lab * [2.55, 1, 1] + [0, 127.5, 127.5]}
    for space, expected in (theirs | {"ycbcr": 255 * ycbcr + [0, 127.5, 127.5]}).items():
        ours = np.dstack([convert(COLOUR, 255) for convert in CHANNELS[space].values()])
        assert abs(ours - expected).max() < 0.03


@pytest.mark.parametrize(("space", "flat"), [("hsv", [0, 1]), ("lab", [1, 2]), ("ycbcr", [1, 2])])
def test_depth_does_not_show_and_grey_has_no_colour_texture(space, flat):
    forms = COLOUR, COLOUR.astype(np.uint16) * 257, COLOUR / 255
    first, *others = (histogram(x, "lbp-riu2", channels=space) for x in forms)
    assert all(other == pytest.approx(first, abs=3e-4) for other in others)
    for grey in COLOUR[:, :, 0], COLOUR[:, :, [0, 0, 0]]:
        assert histogram(grey, "lbp-riu2", channels=space).reshape(3, 10)[flat, 8].tolist() == [
            1,
            1,
        ]


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize(
    "image", [masked(COLOUR, BLOB), texture(1, 0, 330)], ids=["masked", "large"]
)
def test_the_code_maps_hold_all_that_the_histograms_count(name, image):
    rows, maps = np.atleast_2d(histogram(image, name)), code_maps(image, name)
    by_block = {}
    for key, bins in maps.items():
        by_block.setdefault(key.partition("scale")[0] + key.partition("scale ")[2][0], []).append(
            np.ma.compressed(bins)
        )
    size = rows.size // len(by_block)
    counts = [np.bincount(np.concatenate(parts), minlength=size) for parts in by_block.values()]
    assert np.concatenate([c / c.sum() for c in counts]) == pytest.approx(rows.ravel(), abs=1e-7)
    assert np.array_equal(
        np.ma.compressed(code_map(image, name)), np.concatenate(next(iter(by_block.values())))
    )


def test_a_plugin_gets_colour_and_the_mask_only_if_it_asks():
    seen = {}

    @lbpbench.register("asks")
    class Asks(lbpbench.VectorDescriptor):
        def vector(self, image, colour, mask):
            seen.update(image=image, colour=colour, mask=mask)
            return colour[mask].mean(axis=0)

    @lbpbench.register("plain")
    class Plain(lbpbench.VectorDescriptor):
        def vector(self, image):
            return [image.mean(), image.size]

    assert histogram(COLOUR, "asks", mask=BLOB) == pytest.approx(COLOUR[BLOB].mean(axis=0) / 255)
    assert seen["image"][seen["mask"]] == pytest.approx(COLOUR[BLOB] @ [0.299, 0.587, 0.114])
    assert np.array_equal(histogram(np.dstack([COLOUR, BLOB]), "plain"), histogram(COLOUR, "plain"))
    assert np.array_equal(histogram(COLOUR, "plain", mask=X < 9), histogram(COLOUR[:, :9], "plain"))
    with pytest.raises(UserError, match="the parameter `mask`"):
        histogram(COLOUR, "plain", mask=BLOB)


def test_a_stray_pixel_in_a_mask_does_not_move_the_regions():
    mask = (Y > 40) & (X > 30)
    stray = histogram(COLOUR, regions=2, mask=mask | (X + Y == 0))
    assert np.array_equal(stray, histogram(COLOUR, regions=2, mask=mask))


def test_equal_descriptors_share_their_traced_rule_and_others_do_not():
    one, same, other = (Descriptor.build({"name": "ltp", "threshold": t}) for t in (3, 3, 9))
    [points] = one.sampling_points
    assert one.encoding(points) is same.encoding(points) is not other.encoding(points)
