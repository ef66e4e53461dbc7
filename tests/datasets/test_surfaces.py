"""Shots of one surface stay together, and no shared pattern joins anything."""

import numpy as np
import pytest
from scipy import ndimage
from textures import QUICK, dataset_of, save

import lbpbench
from lbpbench.datasets.duplicates import surfaces
from lbpbench.images.channel import Channel
from lbpbench.images.image import Image


def grain(seed, side=140):
    noise = ndimage.gaussian_filter(np.random.default_rng([1, seed]).normal(size=(side, side)), 1)
    return noise / noise.std()


def shot(levels, seed, largest_shift=8):
    """With its own exposure, noise, position and size."""
    random = np.random.default_rng([2, seed])
    top, left, bottom, right = random.integers(largest_shift + 1, size=4)
    part = levels[top : len(levels) - bottom, left : len(levels) - right]
    exposed = random.uniform(0.5, 1.2) * (128 + 20 * part) + random.normal(0, 1.5, part.shape)
    return exposed.clip(0, 255).astype(np.uint8)


def hashes_and_phases(images):
    signatures = (surfaces.surface_signature(Channel.of(Image.of(image))) for image in images)
    return map(np.array, zip(*signatures, strict=True))


def search(images, labels):
    hashes, phases = hashes_and_phases(images)
    return surfaces.find_surfaces(hashes, phases, np.array(labels), np.arange(len(images)))


@pytest.mark.parametrize(("count", "shots"), [(12, 4), (6, 30)])
@pytest.mark.parametrize("side", [56, 118, 400])
def test_each_surface_becomes_one_group(count, shots, side):
    """The sizes around 115 pixels fall into different octaves."""
    owners = np.arange(count * shots) // shots
    grains = [grain(k, side) for k in range(count)]
    images = [shot(grains[owner], k, side // 20) for k, owner in enumerate(owners)]
    assert search(images, owners % 2).groups.tolist() == (owners * shots).tolist()


SHARED = {
    "a fixed camera's dirt": lambda k: grain(100),
    "a camera for each class": lambda k: grain(100 + k % 2),
    "two cameras in turn": lambda k: grain(100 + k // 2 % 2),
    "a moulding that moves": lambda k: np.roll(grain(100), (k % 7, k % 5), (0, 1)),
    "a weave": lambda k: np.roll(np.tile(grain(100, 20), (7, 7)), (3 * k, 7 * k), (0, 1)),
}


@pytest.mark.parametrize("strength", [1, 3])
@pytest.mark.parametrize("pattern", SHARED)
def test_a_pattern_that_most_images_share_joins_none(pattern, strength):
    mixes = (strength * SHARED[pattern](k) + (0.6 + k % 3 / 3) * grain(k) for k in range(40))
    images = [shot(levels / np.hypot(strength, 1), k, 0) for k, levels in enumerate(mixes)]
    assert search(images, np.arange(40) % 2).groups.tolist() == list(range(40))


def test_a_surface_is_found_through_a_fixed_cameras_dirt():
    images = [shot((grain(100) + grain(k // 3)) / 1.4, k, 0) for k in range(45)]
    assert search(images, np.arange(45) // 3 % 2).groups.tolist() == [k // 3 * 3 for k in range(45)]


def test_a_task_of_many_pairs_reads_their_phases_at_once():
    """A large dataset's phases stay on disk, where each read may open hundreds of files."""
    reads = []

    class CountedRows:
        def __getitem__(self, images):
            reads.append(len(images))
            return phases[images]

    count = 3 * surfaces.ROWS_PER_BATCH
    images = [shot(grain(k // 2, 56), k, 2) for k in range(2 * count)]
    hashes, phases = hashes_and_phases(images)
    numbers = np.arange(len(images))
    found = surfaces.find_surfaces(hashes, CountedRows(), numbers // 2 % 2, numbers)
    assert found.groups.tolist() == (numbers // 2 * 2).tolist()
    assert max(reads) >= count


def test_blank_and_tiny_images_are_left_alone():
    images = [np.full((60, 60), k, np.uint8) for k in range(6)]
    images += [shot(grain(0, 16), k, 0) for k in range(6)]
    assert search(images, np.arange(12) % 2).groups.tolist() == list(range(12))


@pytest.fixture
def repeated(home):
    """Arbitrary labels, and each surface shot three times."""
    for k in range(72):
        save(f"d/{'ab'[k // 3 % 2]}/{k * 37 % 72}.png", shot(grain(k // 3), k, 4))
    return home / "d"


def test_the_default_keeps_them_together_and_says_so(repeated, cli):
    assert "The images show 24 surfaces" in cli("run", repeated, *QUICK)
    assert "One surface: a/0.png, a/2.png, a/37.png" in cli("check", repeated)
    [result] = lbpbench.load_run(repeated).results
    units = np.array(result.dataset.units)
    assert all(not set(units[s["train"]]) & set(units[s["test"]]) for s in result.dataset.splits)
    assert dataset_of(path=repeated, copies="pictures").surfaces == ()
    assert "show a surface that is in training" in " ".join(
        cli("run", repeated, *QUICK, "--set", "protocol=first").split()
    )


def test_a_pattern_that_joined_nothing_is_reported(home):
    for k in range(24):
        save(f"d/{'ab'[k % 2]}/{k}.png", shot((2 * grain(100) + grain(k)) / 2.2, k, 0))
    assert "Most images of a, b share one pattern" in dataset_of(path="d").notes[0]


def test_uiuc_as_a_bare_folder_has_no_join(real):
    assert len(set(dataset_of(path=real("uiuc")).groups)) == 1000


def test_the_magnetic_tiles_fall_into_about_their_frame_groups(real):
    found = dataset_of(path=real("magnetic-tile"), label="^([^/]+)/", exclude="./dataset.*")
    assert 200 < len(set(found.groups)) < 230  # Their frame numbers give 210.
