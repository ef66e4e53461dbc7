import numpy as np
import pytest
from scipy import ndimage
from textures import texture

from lbpbench.images.channel import Channel
from lbpbench.images.filters import median, mirrored
from lbpbench.images.image import Image
from lbpbench.images.resampling import resample


@pytest.mark.parametrize("width", [1, 3, 5, 7, 9, 17])
def test_the_median_network_finds_the_median(width):
    channel = Channel.of(Image(texture(0, width, 45)))
    assert np.array_equal(median(channel, width).array, ndimage.median_filter(channel.array, width))


def test_resampling_keeps_a_ramp_in_place():
    ramp = np.add.outer(np.arange(40), 2 * np.arange(60)).astype(np.float32)
    small = resample(ramp, (20, 30), 1)
    assert small[2:-2, 2:-2] == pytest.approx((2 * ramp[:20, :30] + 1.5)[2:-2, 2:-2], abs=0.01)
    assert resample(small, (40, 60), 0.6)[8:-8, 8:-8] == pytest.approx(ramp[8:-8, 8:-8], abs=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (30, 5)])
@pytest.mark.parametrize("border", [(0, 0), (1, 3), (9, 9)])
def test_mirroring_is_numpys_symmetric_padding(shape, border):
    image = np.random.default_rng(0).random(shape, np.float32)
    expected = np.pad(image, [(side, side) for side in border], "symmetric")
    assert np.array_equal(mirrored(image, *border), expected)


@pytest.mark.parametrize(
    ("kind", "spans"), [(np.uint8, range(256)), (np.uint16, [1, 1023, 4095, 40_001, 65_535])]
)
def test_integers_are_scaled_to_the_same_bits_as_their_floats(kind, spans):
    for span in spans:
        levels = np.iinfo(kind).max - np.arange(span + 1, dtype=kind)[None]
        quick, exact = (Channel.of(Image(pixels)) for pixels in (levels, levels.astype(float)))
        assert quick.pixels.tobytes() == exact.pixels.tobytes()
        assert (quick.middle, quick.range) == (exact.middle, exact.range)
