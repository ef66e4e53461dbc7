import numpy as np
import pytest
from scipy import ndimage
from textures import texture

from lbpbench.images.channel import Channel
from lbpbench.images.filters import median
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
