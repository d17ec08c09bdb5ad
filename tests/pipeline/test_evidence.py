"""Patch contrast, the classifier that it teaches, and regions, on images whose patches are of known kinds."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from tagbox.core.vectors import unit
from tagbox.learning.logistic import apply
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.contrast import bag_contrast, best_matches, contrast
from tagbox.pipeline.cues import wordless_cues
from tagbox.pipeline.evidence import LabelledPatches, fit_patch_classifier
from tagbox.pipeline.prototypes import find_prototypes
from tagbox.pipeline.regions import regions, smoothed_logits
from tagbox.pipeline.settings import Settings

OBJECT, SKY, GRASS, ONE_OFF = range(4)
EVIDENCE, REGIONS = Settings().evidence, Settings().regions


def image(rng, *kinds):
    return unit(np.eye(16)[np.repeat(kinds, 4)] + rng.normal(0, 0.05, (4 * len(kinds), 16))).astype(np.float32)


def test_best_matches_agree_with_a_loop():
    rng = np.random.default_rng(0)
    patches, *images = (rng.normal(size=(count, 5)) for count in (3, 4, 1, 7))
    expected = [[max(patch @ other for other in each) for patch in patches] for each in images]
    np.testing.assert_allclose(best_matches(patches, images), expected)


def test_only_what_tagged_images_share_and_others_lack_is_evidence():
    rng, backdrop = np.random.default_rng(0), np.full(16, EVIDENCE.usual_backdrop)
    tagged = [image(rng, OBJECT, SKY, GRASS, ONE_OFF + n) for n in range(6)]
    untagged = [image(rng, SKY, GRASS) for _ in range(6)]
    contrasts = [
        contrast(own, backdrop, tagged[:n] + tagged[n + 1 :], untagged, EVIDENCE) for n, own in enumerate(tagged)
    ]
    assert all(values[:4].min() > 0.8 and values[4:].max() < 0.3 for values in contrasts)
    guessed = [LabelledPatches(own, values > 0.5, values < 0.5) for own, values in zip(tagged, contrasts, strict=True)]
    weights = fit_patch_classifier(guessed, untagged, [], np.ones((0, 1), bool), EVIDENCE)
    logits = apply(weights[:, 0], image(rng, OBJECT, SKY, GRASS))
    assert logits[:4].min() > 0 > logits[4:].max()


def test_context_in_every_tagged_image_loses_to_the_object_if_it_is_backdrop():
    rng = np.random.default_rng(0)
    own, *others = (image(rng, OBJECT, SKY, GRASS, GRASS) for _ in range(4))
    values = contrast(own, np.repeat([0.1, 0.9, 0.5, 0.5], 4), others, [], EVIDENCE)
    assert values[:4].min() > 0.8 > 0.2 > values[4:8].max()


def test_bag_contrast_uses_only_the_images_that_it_may():
    rng, tagged = np.random.default_rng(0), np.array([True, True, False])
    others = [image(rng, OBJECT, SKY), image(rng, GRASS, SKY), image(rng, SKY)]
    usable = np.array([[True, False, False], [False, True, False], [True, True, True]])
    first, second, none = bag_contrast(image(rng, OBJECT, SKY, GRASS), others, tagged, usable, EVIDENCE).T
    assert (first.argmax() // 4, second.argmax() // 4, none.any()) == (0, 2, False)


def test_regions_are_boxed_heaviest_first_on_a_grid_that_is_not_square():
    logits = np.full((10, 20), -4.0)
    logits[1:3, 2:5] = logits[5:9, 10:18] = 4
    boxes, kept = regions(logits, 0, REGIONS)
    np.testing.assert_allclose(boxes * [20, 10, 20, 10], [[10, 5, 18, 9], [2, 1, 5, 3]], atol=0.01)
    assert kept.tolist() == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_regions_are_the_connected_components_that_scipy_finds(seed):
    logits = np.random.default_rng(seed).normal(0, 3, (9, 14)).astype(np.float32)
    fine = cv2.resize(logits, None, fx=4, fy=4)
    labels, count = ndimage.label(heights := (fine - 0.2 * fine.max()).clip(0))
    masses = ndimage.sum_labels(heights, labels, range(1, count + 1))
    expected = np.array([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)])
    boxes, kept = regions(logits, 0.2, REGIONS)
    np.testing.assert_allclose(boxes * [56, 36, 56, 36], expected[np.argsort(-masses)])
    assert kept.sum() == (masses >= REGIONS.least_mass * masses.max()).sum()


def test_a_map_without_evidence_still_has_a_region():
    np.testing.assert_array_equal(regions(np.full((4, 6), -9.0), 0.2, REGIONS)[0], [[0, 0, 1, 1]])


def test_the_right_box_fits_better_than_a_part_or_a_loose_one():
    logits = np.full((10, 10), -4.0)
    logits[3:7, 2:8] = 4
    found = Candidates(np.array([[0.2, 0.3, 0.8, 0.7], [0.3, 0.4, 0.5, 0.6], [0, 0, 1, 1]]), np.zeros((3, 1)))
    cues = wordless_cues(found, np.zeros(2), logits, Settings())
    assert cues.region_overlap.argmax() == 0
    assert cues.evidence_around.argmax() == 1
    assert cues.evidence_inside.argmin() == 2


def test_smoothing_averages_look_alikes_only():
    grid = unit(np.dstack([np.eye(2)[[[0, 0, 1], [0, 1, 1]]], np.array([[6.0, 0, -3], [3, -3, -3]]) / 1e4]))
    np.testing.assert_allclose(
        smoothed_logits([np.array([0, 0, 1e4, 0])], grid, REGIONS)[0], [[3, 3, -3], [3, -3, -3]], atol=1e-4
    )


def test_a_single_odd_patch_has_a_prototype_and_is_no_backdrop():
    grid = unit(np.eye(8)[0] + np.random.default_rng(0).normal(0, 0.05, (12, 16, 8))).astype(np.float32)
    grid[5, 9] = np.eye(8)[1]
    prototypes = find_prototypes(grid, 4)
    likeness = prototypes.vectors()[:, 1]
    assert likeness.max() > 0.99
    assert prototypes.backdrop.argmin() == likeness.argmax()
