"""A model computes only the cues that it weighs, and predicts as it would from all of them."""

from pathlib import Path

import numpy as np
import pytest
from textures import texture, write_dataset

import lbpbench
from lbpbench.descriptors import cues
from lbpbench.descriptors.base import Descriptor
from lbpbench.pipeline.image_sets import ImagesInMemory


def test_a_model_skips_its_unused_cues_and_predicts_as_before_it_was_saved(home, monkeypatch):
    write_dataset(home / "photos", side=48)
    settings = {"dataset": {"path": "photos"}, "classifier.without": ["layout"]}
    trained, model = lbpbench.train(settings, "a.model", tile=0), lbpbench.load_model("a.model")
    images = [texture(kind, 99, 48) for kind in range(3)]
    disc = np.hypot(*(np.indices((48, 48)) - 24)) < 22
    images.append(np.ma.masked_array(images[0], ~disc))
    from_all = model.fitted.predict(ImagesInMemory.of(images))
    monkeypatch.setattr(cues.LayoutCue, "_block", None)
    found = model.predict(images)
    assert np.allclose(
        [list(row.probabilities.values()) for row in found], from_all.probabilities, atol=1e-5
    )
    assert found == trained.predict(images)
    assert b'distance: axes": ["<f2"' in Path("a.model").read_bytes()


@pytest.mark.parametrize(
    "listed",
    [
        ["cue-texture", "cue-tone", "lbp"],
        ["cue-tone", "cue-texture", "cue-direction"],
        [{"name": "cue-texture", "views": 2}, "cue-direction"],
    ],
)
def test_no_cue_is_skipped_if_that_could_change_the_views(listed):
    recipe = Descriptor.build({"name": "texture-cues", "cues": listed})
    assert recipe.restricted_to(set()) is recipe
