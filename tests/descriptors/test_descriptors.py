import definitions
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, signal
from textures import DESCRIPTORS, IMAGES, texture

from lbpbench import DescriptorTransformer, UserError, code_map, histogram
from lbpbench.descriptors import mr8
from lbpbench.descriptors.lbp.multiview import shading

SIX = [0, 1, 15, 128, 240, 255]
SEE_BRIGHTNESS = "texture-cues", "colour-histogram", "wld"
STATEMENTS = {
    "clbp": definitions.clbp,
    "ltp": definitions.ltp,
    "lbpv": definitions.lbpv,
    "lbp-hf": definitions.lbp_hf,
    "lbpf": lambda image, offsets: definitions.directional(image, offsets, False),
    "albpf": lambda image, offsets: definitions.directional(image, offsets, True),
}


def counts(image, pixels, name, **parameters):
    return np.round(histogram(image, name, **parameters) * pixels).astype(int)


def test_reference_counts_of_the_test_images():
    grey = IMAGES / "same/grey8.png"
    assert counts(grey, 62**2, "lbp-riu2").tolist() == [
        238,
        291,
        361,
        514,
        492,
        548,
        360,
        284,
        255,
        501,
    ]
    wide = "380 136 182 143 109 78 70 58 51 58 76 80 89 159 178 142 374 1237"
    assert counts(grey, 3600, "lbp-riu2", scales="16,2").tolist() == list(map(int, wide.split()))
    assert counts(grey, 3600, "slbp")[SIX].tolist() == [300, 14, 36, 38, 42, 299]


@pytest.mark.parametrize("path", sorted((IMAGES / "ties").iterdir()), ids=lambda path: path.name)
def test_ties_count_as_ones_at_any_depth(path):
    assert counts(path, 62**2, "lbp-riu2").tolist() == [
        88,
        255,
        93,
        417,
        332,
        607,
        488,
        347,
        666,
        551,
    ]
    assert counts(path, 3600, "slbp")[SIX].tolist() == [177, 3, 65, 40, 21, 567]


def test_reference_counts_of_a_uiuc_image(real):
    path = next(real("uiuc").rglob("T01_01.jpg"))
    assert counts(path, 304_964, "lbp")[SIX].tolist() == [15937, 977, 2956, 645, 3097, 19691]
    assert counts(path, 302_736, "slbp")[SIX].tolist() == [18782, 966, 2866, 2491, 2459, 20428]


def test_fewer_than_one_code_in_100000_differs_from_float64(real):
    differs = []
    for path in sorted(real("uiuc").rglob("*_01.jpg")):
        image = np.asarray(Image.open(path).convert("L"), float)
        for name, offsets in (
            ("lbp", definitions.circle(8, 1)),
            ("slbp", definitions.spiral(8, 0, 0.3)),
        ):
            _, differences = definitions.neighbours(image, offsets)
            exact = definitions.code(definitions.s(differences, image))
            differs.append(np.mean(code_map(image, name) != exact))
    assert len(differs) == 50 and np.mean(differs) < 1e-5


def test_reference_values_of_a_curet_image(real):
    path = real("curet-10") / "sample02/02-002.png"
    assert counts(path, 198**2, "albp").tolist() == [
        3965,
        3671,
        4128,
        4271,
        4070,
        3893,
        2931,
        3421,
        2850,
        6004,
    ]
    w = [0.986236, 0.994761, 0.990586, 0.995085, 0.986255, 0.994942, 0.990787, 0.995200]
    assert histogram(path, "albpf")[-8:] == pytest.approx(w, abs=6e-7)


@pytest.mark.parametrize("name", STATEMENTS)
@pytest.mark.parametrize(
    ("settings", "offsets"),
    [
        ({}, definitions.circle(8, 1)),
        ({"scales": "16,2.5"}, definitions.circle(16, 2.5)),
        ({"neighbourhood": "spiral"}, definitions.spiral(8, 0, 0.3)),
        ({"neighbourhood": "ellipse", "points": 7}, definitions.ellipse(7, 2, 1)),
    ],
)
def test_each_encoding_matches_its_definition_on_any_shape(name, settings, offsets):
    for image in texture(1, 0, 50)[:41], texture(0, 1, 37) // 40:
        assert histogram(image, name, **settings) == pytest.approx(
            STATEMENTS[name](image, offsets), rel=2e-6, abs=1e-9
        )


def test_mrelbp_matches_its_definition():
    for image in texture(1, 0, 50)[:41], texture(0, 1, 37) // 40:
        assert np.array_equal(histogram(image, "mrelbp"), definitions.mrelbp(image))


def test_ltp_without_normalising_counts_a_difference_equal_to_the_threshold():
    image = np.array([[10, 15, 10], [5, 10, 14], [10, 6, 10]])
    found = histogram(image, "ltp", neighbourhood="square", mapping="none", normalise="none")
    assert np.flatnonzero(found).tolist() == [1 << 2, 256 + (1 << 4)]


def test_var_bins_hold_equal_mass_of_the_training_pixels():
    images = [texture(0, 0, 40), texture(1, 1, 90), texture(2, 2, 60)]
    fitted = DescriptorTransformer("lbp-var", bins=8).fit(images)
    offsets, cuts = definitions.circle(8, 1), fitted.state_["scale 1: cuts"]
    d = [definitions.neighbours(definitions.normalised(image), offsets)[1] for image in images]
    pooled = np.concatenate([each.var(axis=0).ravel() for each in d])
    assert np.searchsorted(np.sort(pooled), cuts) / len(pooled) == pytest.approx(
        np.arange(1, 8) / 8, abs=0.003
    )
    patterns = definitions.mapped(d[1] >= -1e-9, "riu2")
    expected = definitions.histogram(patterns, (np.searchsorted(cuts, d[1].var(axis=0)), 8))
    assert fitted.transform(images[1:2])[0] == pytest.approx(expected)


def test_mr8_filters_by_fft_as_it_would_directly():
    image, bank = definitions.normalised(texture(2, 0, 70)[:60], 0, 1), mr8.filter_bank()
    assert bank.shape == (38, 49, 49)
    assert np.allclose(bank.sum(axis=(1, 2)), 0) and np.allclose(abs(bank).sum(axis=(1, 2)), 1)
    direct = np.array([signal.convolve2d(image, kernel, "valid").ravel() for kernel in bank])
    f = np.vstack([abs(direct[:36]).reshape(6, 6, -1).max(axis=1), direct[36:]])
    length = np.linalg.norm(f, axis=0)
    assert np.allclose(mr8.responses(image).reshape(8, -1), f * np.log(1 + length / 0.03) / length)


def test_mr8_counts_the_nearest_textons_over_all_tiles():
    images = [texture(kind, 0, 300)[:270] for kind in (0, 1)]
    fitted = DescriptorTransformer("mr8", textons=17).fit(images, [0, 1])
    responses = mr8.responses(definitions.normalised(images[1], 0, 1)).reshape(8, -1).T
    nearest = np.linalg.norm(responses[:, None] - fitted.state_["textons"], axis=2).argmin(axis=1)
    assert fitted.transform(images[1:])[0] == pytest.approx(
        definitions.histogram((nearest, 34)), abs=1e-4
    )


def test_the_papers_feature_sizes():
    image = texture(0, 0, 60)
    assert len(histogram(image, "albpf", scales="24,5")) == 98
    assert len(histogram(image, "albpf", scales="8,1 + 16,3 + 24,5")) == 198
    assert DescriptorTransformer("lbp-var", scales="24,5").fit_transform([image]).shape == (1, 416)
    assert len(histogram(image, "mrelbp")) == 800


@pytest.mark.parametrize("scale", ["8,1", "16,3"])
def test_a_quarter_turn_leaves_the_aligned_vectors(scale):
    image = texture(2, 0, 60)
    before, after = (histogram(x, "albpf", scales=scale) for x in (image, np.rot90(image)))
    assert after == pytest.approx(before, rel=1e-5)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_flat_images_give_finite_features(name):
    images = [np.full((60, 60), value) for value in (0, 0.1, 200)]
    rows = DescriptorTransformer(name).fit_transform(images, [0, 1, 1])
    assert np.isfinite(rows).all()
    assert np.array_equal(rows[0], rows[2]) == (name not in ("texture-cues", "colour-histogram"))
    if name == "var":
        assert rows[0, 0] == 1


@pytest.mark.parametrize("name", [name for name in DESCRIPTORS if name not in SEE_BRIGHTNESS])
def test_a_gain_and_an_offset_change_no_feature(name):
    images = [texture(kind, 0, 60) for kind in range(3)]
    fitted = DescriptorTransformer(name).fit(images, range(3))
    assert fitted.transform([x / 255 + 3 for x in images]) == pytest.approx(
        fitted.transform(images), rel=1e-12
    )


@pytest.mark.parametrize("name", [name for name in DESCRIPTORS if name != "colour-histogram"])
def test_an_image_smaller_than_the_neighbourhood_is_refused(name):
    with pytest.raises(UserError, match="too small for the neighbourhood: 90x2 pixels"):
        DescriptorTransformer(name).fit_transform([texture(0, 0, 90)[:2]])


@pytest.mark.parametrize(
    ("side", "views"), [(11, 1), (27, 1), (32, 2), (64, 4), (200, 5), (1500, 5)]
)
def test_the_recipe_takes_as_many_views_as_the_image_allows(side, views):
    rows = histogram(np.resize(texture(1, 0, 200), (side, side)), "multiview-clbp")
    assert rows.shape == (views, 1600) and rows.reshape(-1, 400).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("side", [90, 330])
def test_the_recipes_first_view_matches_its_definition(side):
    """A ramp of light makes the local mean differ from the image's."""
    image = texture(1, 0, side) + np.linspace(0, 200, side) + texture(0, 1, side) / 77
    ours = histogram(image, "multiview-clbp")[0].reshape(4, 400)
    local_mean, step = shading(image.astype(np.float32)), 2 if side > 316 else 1
    plain = ndimage.gaussian_filter(image, 24.4)[side // 2, side // 2]
    assert local_mean[side // 2, side // 2] == pytest.approx(plain, abs=1)
    for radius, found in zip((1, 2, 3, 5), ours, strict=True):
        expected = np.zeros(400)
        for turn in 0, 1:
            rows = slice(turn % step, None, step)
            d = definitions.neighbours(image, definitions.circle(16, radius)[turn::2])[1][:, rows]
            bright = (image >= local_mean)[radius:-radius, radius:-radius][rows]
            sign = definitions.s(d, image)
            large = abs(d) >= abs(d[:, :: 1 + bright.size // 40_000]).mean()
            for k, pair in enumerate([(sign, large), (sign & large, ~sign & large)]):
                codes = [definitions.mapped(bits, "riu2") for bits in pair]
                expected[200 * k :][:200] += definitions.histogram(*codes, (bright, 2)) / 4
        assert found == pytest.approx(expected, abs=1e-4) and 0.3 < found[1::2].sum() < 0.7
