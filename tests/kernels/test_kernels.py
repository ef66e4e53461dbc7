"""The kernels against the literal definitions, and what must leave their codes alone."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import definitions
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import local_binary_pattern
from textures import IMAGES, QUICK, texture

from lbpbench import code_map, histogram
from lbpbench.descriptors.base import Descriptor
from lbpbench.images.reading import read_image
from lbpbench.kernels import codegen, machine


@st.composite
def images(draw, least=13):
    shape = draw(st.integers(least, 40)), draw(st.integers(least, 75))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    levels = draw(st.sampled_from([2, 5, 256, 0]))
    return random.integers(0, levels, shape, np.uint8) if levels else random.normal(size=shape)


def shape(name, statement, **parameters):
    settings = st.fixed_dictionaries(parameters)
    return settings.map(lambda given: ({"name": name} | given, statement(**given)))


points, radii = st.integers(2, 12), st.integers(3, 50).map(lambda n: n / 10)
offset = st.integers(-40, 40).map(lambda n: n / 8 + 0.01)
shapes = st.one_of(
    shape("circle", definitions.circle, points=points, radius=radii),
    shape(
        "spiral",
        definitions.spiral,
        points=points,
        a=st.sampled_from([0, 0.5]),
        b=radii.map(lambda r: r / 7),
    ),
    shape("ellipse", definitions.ellipse, points=points, r1=radii, r2=radii),
    shape("square", definitions.square, radius=st.just(1)),
    shape(
        "custom",
        lambda offsets: np.array(offsets),
        offsets=st.lists(st.tuples(offset, offset), min_size=2, max_size=9),
    ),
)


@given(
    images(),
    st.lists(shapes, min_size=1, max_size=3),
    st.sampled_from(["none", "u2", "riu2", "ri"]),
)
def test_any_shape_mapping_and_scales_match_the_definition(image, scales, mapping):
    ours = histogram(
        image, "lbp", neighbourhood=[settings for settings, _ in scales], mapping=mapping
    )
    assert np.array_equal(
        ours, np.concatenate([definitions.lbp(image, at, mapping) for _, at in scales])
    )


@pytest.mark.parametrize("mapping", ["u2", "riu2"])
@pytest.mark.parametrize("radius", [2, 3, 4, 5, 8])
def test_up_to_64_points_do_not_overflow(mapping, radius):
    image = ndimage.gaussian_filter(texture(0, 0, 60).astype(float), 4)
    ours = histogram(image, "lbp", neighbourhood="square", radius=radius, mapping=mapping)
    assert np.array_equal(ours, definitions.lbp(image, definitions.square(radius), mapping))
    assert np.count_nonzero(ours) > 8 * radius / 2


def test_a_code_that_can_be_checked_on_paper():
    # Anticlockwise from the right: 5 9 1 1 7 1 1 1 against 5 gives bits 0, 1 and 4.
    assert code_map(
        np.array([[1, 1, 9], [7, 5, 5], [1, 1, 1]]), neighbourhood="square"
    ).tolist() == [[19]]


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (12, 2), (16, 3), (24, 5)])
def test_scikit_image_agrees_where_there_is_no_tie(points, radius):
    image = texture(1, 0, 80)
    clear = (
        abs(definitions.neighbours(image, definitions.circle(points, radius))[1]).min(axis=0) > 0.01
    )
    assert clear.mean() > 0.5
    for mapping, method in [("riu2", "uniform"), ("none", "default")][: 1 + (points <= 16)]:
        theirs = local_binary_pattern(image, points, radius, method)[radius:-radius, radius:-radius]
        ours = code_map(image, points=points, radius=radius, mapping=mapping)
        assert np.array_equal(ours[clear], theirs[clear])


@given(images(), shapes, st.sampled_from([1 / 255, 257, 1e-9, 3.7e6]), st.floats(-100, 100))
def test_a_gain_and_an_offset_change_no_code(image, scale, gain, offset):
    changed = gain * (image.astype(float) + offset)
    assert np.array_equal(*(code_map(x, neighbourhood=scale[0]) for x in (image, changed)))


@given(images(), st.sampled_from([4, 8, 12, 16, 24]), radii)
def test_a_quarter_turn_leaves_the_riu2_histogram(image, points, radius):
    turns = (
        histogram(x, "lbp-riu2", points=points, radius=radius) for x in (image, np.rot90(image))
    )
    assert np.array_equal(*turns)


@pytest.mark.parametrize("value", [0, 0.1, 255, -3e20])
def test_a_flat_image_is_all_ones_without_a_false_edge(value):
    flat = np.full((9, 12), value)
    assert code_map(flat).tolist() == [[255] * 10] * 7
    assert (code_map(flat, "slbp") == 255).all() and (code_map(flat, "albp") == 8).all()


def test_the_length_does_not_depend_on_the_image():
    peak = np.pad([[1]], 1)
    assert histogram(peak).tolist() == [1] + [0] * 255
    assert [len(histogram(peak, mapping=m)) for m in ("u2", "riu2", "ri")] == [59, 10, 36]


@pytest.mark.parametrize(
    "name", ["slbp", "albpf", "clbp", "ltp", "lbpv", "mrelbp", "multiview-clbp"]
)
def test_strips_do_not_show(name, monkeypatch):
    image = np.dstack([texture(kind, 0, 70) for kind in range(3)])
    whole = histogram(image, name)
    for setting in "images.image.STRIP", "images.channel.STRIP", "descriptors.shared.SMALL":
        monkeypatch.setattr(f"lbpbench.{setting}", 250)
    assert np.array_equal(histogram(image, name), whole)


def test_float32_changes_under_one_code_in_100_000(real):
    differing = total = 0
    for path in sorted(real("uiuc").rglob("*.jpg"))[::50]:
        image = read_image(path).pixels
        for name, offsets in (
            ("lbp", definitions.circle(8, 1)),
            ("slbp", definitions.spiral(8, 0, 0.3)),
        ):
            exact = definitions.code(
                definitions.s(definitions.neighbours(image, offsets)[1], image)
            )
            differing = differing + (code_map(image, name) != exact).sum()
            total = total + exact.size
    assert total > 10**7 and differing <= total / 100_000


EVERY_KERNEL = """
import hashlib, sys, lbpbench
for name in "slbp", "albpf", "clbp", "lbpv", "mrelbp", "multiview-clbp":
    print(hashlib.sha256(lbpbench.histogram(sys.argv[1], name).tobytes()).hexdigest())
"""


def test_a_generic_cpu_gives_the_same_bits():
    command = [sys.executable, "-c", EVERY_KERNEL, IMAGES / "same/grey8.png"]
    native, generic = (
        subprocess.check_output(command, env=os.environ | e)
        for e in ({}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert native == generic and len(native.split()) == 6


@pytest.mark.parametrize("points", [3, 8, 16, 17, 33, 64])
def test_cpus_with_and_without_mask_registers_give_the_same_codes(points, monkeypatch, home):
    image, found = texture(0, 0, 40), []
    histogram(image)  # This loads the other kernels, which must outlive the patches.
    for has_masks in True, False:
        monkeypatch.setattr(machine, "has_mask_registers", lambda known=has_masks: known)
        monkeypatch.setattr(machine, "_loaded", {})
        monkeypatch.setattr("lbpbench.kernels.folder", lambda name=str(has_masks): home / name)
        found.append(code_map(image, "lbp-riu2", points=points, radius=2))
    assert np.array_equal(*found) and len(np.unique(found)) > 3


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 assembly")
def test_the_compiled_code_uses_vector_instructions():
    lbp = Descriptor.build("lbp")
    module = codegen.module(lbp.encoding(lbp.sampling_points[0]).coding)
    assembly = machine.target().emit_assembly(module)
    assert re.search(r"\bv?mulps\b", assembly) and re.search(r"\bv?cmp\w*ps\b", assembly)
    assert not re.search(r"\bv?mulss\b|fmadd", assembly)


def test_kernels_compile_once_and_again_if_damaged(process, photos):
    command = "extract", photos, *QUICK, "--cache-dir", "new"
    assert process(*command).err.count("Compiling kernels") == 1
    assert process(*command, "--set", "descriptor=lbp").err == ""
    for file in Path("new/kernels").rglob("*.o"):
        file.write_bytes(file.read_bytes()[:40])
    again = process(*command, "--set", "descriptor=slbp")
    assert again.status == 0 and "Compiling kernels" in again.err


@given(images(), st.sampled_from(["lbp", "clbp", "ltp"]), st.booleans())
def test_counting_in_the_loop_gives_the_histogram_of_the_code_map(image, name, is_masked):
    mask = np.tri(*image.shape, 6, dtype=bool) if is_masked else None
    bins = np.ma.compressed(code_map(image, name, mask=mask))
    shares = histogram(image, name, mask=mask)
    assert np.array_equal(shares, np.bincount(bins, minlength=len(shares)) / len(bins))


def test_a_module_in_a_reference_cycle_is_freed_only_once():
    script = """if True:
        import gc
        from lbpbench.kernels import machine
        for _ in range(20):
            cycle = [machine.parsed("define void @f() { ret void }")]
            cycle.append(cycle)
            del cycle
            gc.collect()
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
