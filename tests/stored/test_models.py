"""A model of every released version must give the boxes that it gave. Add an archive a version; never remake one.

Each archive holds, for each method, `model.tagbox` and the output folder that it `predicted` for `photos/`. The models
learned from `badge_scenes.TRAINING`, with two corrected images and a fourth class of one image. Those of version 2 have
fewer cells than by default, to keep the archive small. The networks' values depend on the processor, so `features/`
holds those of the photos.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tagbox import Annotator, read_boxes
from tagbox.classic.colours import ColourDescriber
from tagbox.data.images import ImageSource
from tagbox.features.cells import CellDescriber
from tagbox.features.store import FeatureStore, _key
from tagbox.networks.runtime import OnnxBackend
from tagbox.pipeline.reading import network_describers

pytestmark = pytest.mark.parametrize("method", ["accurate", "fast", "classic"])


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("models-*.zip")), ids=lambda path: path.stem)
def _unpacked(request, blob_method):
    shutil.unpack_archive(request.param)


def describers_of(model):
    if model.method == "classic":
        words = model.parameters.describer
        return {"colours": ColourDescriber(), "words": words, "doubled words": replace(words, zoom=2)}
    settings = model.parameters.settings
    whole, tiled = (network_describers(OnnxBackend(), settings, True, tiled=t) for t in (0, 1))
    cells = [CellDescriber(count=count) for count in (settings.features.cells, settings.dense.closer_cells)]
    names = ["patches", "proposals", "tiled patches", "tiled proposals", "cells", "closer cells"]
    return dict(zip(names, whole + tiled + cells, strict=True))


def cache_features(model):
    describers = describers_of(model)
    for path in Path("features").glob("*/*.npz"):
        if path.stem in describers:
            digest = ImageSource("", Path("photos", path.parent.name)).digest()
            with np.load(path) as arrays:
                FeatureStore().cache.write(_key(digest, describers[path.stem]), dict(arrays))


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_gives_the_boxes_that_it_gave(method, saved_again):
    annotator = Annotator.load(method, device="cpu")
    if saved_again:
        annotator.save(f"{method}/model.tagbox")
        annotator = Annotator.load(method, device="cpu")
    cache_features(annotator.model_)
    found = annotator.predict("photos")
    assert found.classes == ("alone", "emblem", "stamp", "token")
    assert "too few images" in found.unresolved_classes["alone"]
    for ours, file in ((found.box_set(), "annotations.json"), (found.box_set(0), "candidates.json")):
        expected = read_boxes(f"{method}/predicted/{file}").images
        assert any(len(image.boxes) for image in expected)
        for now, then in zip(ours.images, expected, strict=True):
            assert now.boxes.labels.tolist() == then.boxes.labels.tolist()
            np.testing.assert_allclose(now.boxes.xyxy, then.boxes.xyxy, atol=0.02)
            np.testing.assert_allclose(now.boxes.scores, then.boxes.scores, atol=1e-3)


def test_its_predictions_export(method, tagbox):
    assert "2 images" in tagbox(f"export {method}/predicted --format cvat -o cvat --images photos").out
    counts = [[len(image.boxes) for image in read_boxes(folder).images] for folder in ("cvat", f"{method}/predicted")]
    assert counts[0] == counts[1]
