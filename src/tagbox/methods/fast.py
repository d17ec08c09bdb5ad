"""The fast method: regions of a map of DINOv2 patches. It uses no network that was trained on boxes or text."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from tagbox.data.arrays import Arrays, Floats, Mask
from tagbox.data.findings import Evidence
from tagbox.data.geometry import area, iou
from tagbox.data.grids import inside_and_ring
from tagbox.evidence.regions import LEAST_MASS, LEVEL, as_picture, regions, smoothed
from tagbox.features.patches import patch_grid
from tagbox.features.prototypes import summarise
from tagbox.features.store import Described
from tagbox.features.vectors import unpack, whitening_axes
from tagbox.learning.bags import bag_score
from tagbox.learning.logistic import apply
from tagbox.learning.tightness import fit_margins, with_margins
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Finding, Learned, LearnedClass
from tagbox.methods.study import Study, exhibits
from tagbox.methods.zooming import Finder, ZoomingRecipe

LATENT_WEIGHT = 0.25
"""Of the latent model in the map. It is the sharper judge of the class, and the patch classifier of its extent."""
LEVELS = (LEVEL, 0.0, 0.1, 0.3, 0.4, 0.5, 0.6)
"""Those that the user's boxes choose from."""
MOST_BOXES = 30
AXES, AXES_IMAGES = 160, 150
CERTAINTY = {"bias": 2.0, "log area": 0.63, "logit inside": 0.7, "evidence around": -7.4}
"""The log odds that a box is right, by logistic regression on the benchmark sets."""


class Fast(ZoomingRecipe):
    """Patch contrast teaches a patch classifier, a latent model sharpens it, and its regions are the boxes."""

    uses_proposals = False

    def learn(self, study: Study) -> Learned:
        # On a few half-whitened axes the latent learner needs fewer steps, and each costs less.
        images = range(len(study.task.images))
        sample = np.vstack([study.prototypes(index) for index in images[:: 1 + len(images) // AXES_IMAGES]])
        mean, axes = sample.mean(0), whitening_axes(sample, AXES, 0.25)
        axes /= np.linalg.norm((sample - mean) @ axes, axis=1).mean() + 1e-6
        bags = [_bag((study.prototypes(index) - mean) @ axes) for index in images]
        return Learned(study.each_class(partial(_learn, study, bags, mean, axes), "Learning classes"))

    def finder(self, shared: Arrays, classes: Sequence[Arrays], lens: Lens) -> Finder:
        return partial(_find, classes, lens)


def _bag(prototypes: Floats) -> tuple[Floats, Floats]:
    return prototypes, np.zeros(len(prototypes), np.float32)


def _learn(study: Study, bags: Sequence[tuple[Floats, Floats]], mean: Floats, axes: Floats, label: int) -> LearnedClass:
    presence, images = study.presence(label, bags.__getitem__), study.task.images
    weights = presence.weights.mean(1)
    latent = np.r_[axes @ weights[:-1], weights[-1] - mean @ axes @ weights[:-1]]
    model = {
        "presence": latent,
        "evidence": study.evidence(label, presence.trusted) + LATENT_WEIGHT * bool(study.rounds) * latent,
    }
    maps = {index: _map(model, patch_grid(study.lens.patches(images[index]))) for index in study.tagged(label)}
    model |= _drawing_style([(maps[index], xyxy) for index, xyxy in study.drawn(label).items()])
    findings = {
        index: _finding(model, logits, images[index], _presence(model, study.prototypes(index)))
        for index, logits in maps.items()
    }
    return LearnedClass(model, findings, presence.held_out, presence.objectives, exhibits(findings))


def _find(
    classes: Sequence[Arrays], lens: Lens, image: Described, tags: Mask | None
) -> tuple[Floats, dict[int, Finding]]:
    grid = patch_grid(lens.patches(image))
    prototypes = unpack(summarise(grid).prototypes)
    presences = np.array([_presence(model, prototypes) for model in classes])
    wanted = [label for label in range(len(classes)) if tags is None or tags[label]]
    return presences, {k: _finding(classes[k], _map(classes[k], grid), image, presences[k]) for k in wanted}


def _presence(model: Arrays, prototypes: Floats) -> float:
    """A class that had no negatives has no latent model, so its evidence stands in."""
    rows, priors = _bag(prototypes)
    return float(bag_score(apply(model["presence" if model["presence"].any() else "evidence"], rows), priors))


def _map(model: Arrays, grid: Floats) -> Floats:
    return smoothed(apply(model["evidence"], grid), grid)


def _drawing_style(examples: Sequence[tuple[Floats, Floats]]) -> Arrays:
    """The level whose regions are most like the user's boxes, and the margins that are left."""

    def agreement(level: float) -> float:
        return sum(iou(regions(logits, level)[0][: len(xyxy)], xyxy).max(0).mean() for logits, xyxy in examples)

    level = max(LEVELS, key=agreement)
    margins = fit_margins((regions(logits, level)[0], xyxy) for logits, xyxy in examples)
    return {"level": np.array(level), "margins": margins}


def _finding(model: Arrays, logits: Floats, image: Described, presence: float) -> Finding:
    xyxy, masses = (array[:MOST_BOXES] for array in regions(logits, float(model["level"])))
    inside, ring = inside_and_ring(xyxy, np.dstack([logits, expit(logits)]))
    traits = np.column_stack([np.ones(len(xyxy)), np.log(area(xyxy)), inside[:, 0], ring[:, 1]])
    scores = np.minimum.accumulate(expit(traits @ list(CERTAINTY.values())))
    pixels = with_margins(xyxy, model["margins"]) * np.tile(image.size_wh, 2)
    return Finding(pixels, scores, masses >= LEAST_MASS, presence, Evidence({"patches": as_picture(logits)}))
