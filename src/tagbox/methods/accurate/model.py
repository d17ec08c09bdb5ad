"""Applying what the accurate method learned to one image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagbox.data.arrays import Arrays, Floats, Mask, Pixels
from tagbox.data.findings import Evidence
from tagbox.evidence.regions import as_picture
from tagbox.features.candidates import Candidates, Projection, candidates
from tagbox.features.patches import patch_grid
from tagbox.features.store import Described
from tagbox.learning.bags import bag_score
from tagbox.learning.choosing import KEEP, Habits, Objects, Scene, averaged, certainty, distinct, objects
from tagbox.learning.logistic import apply
from tagbox.learning.tightness import with_margins
from tagbox.methods.accurate.cues import all_cues, tag_cues
from tagbox.methods.accurate.teaching import contested
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Finding


@dataclass(frozen=True, eq=False)
class Reader:
    """From an image to its candidates and its patches."""

    lens: Lens
    queries: Floats
    projection: Projection | None = None

    def __call__(self, image: Described) -> tuple[Candidates, Floats]:
        grid = patch_grid(self.lens.patches(image))
        found = candidates(self.lens.proposals(image), grid, self.queries, self.lens.tiles(image))
        return found._replace(features=self.projection(found.features)) if self.projection else found, grid

    def candidates(self, image: Described) -> Candidates:
        """The candidates alone."""
        return self(image)[0]


def presence(model: Arrays, found: Candidates) -> float:
    """A class that had no negatives has no latent model, so its classifier stands in."""
    features, priors = found.bag
    return float(bag_score(apply(model["latent" if model["latent"].any() else "classifier"], features), priors))


def finding(
    model: Arrays, found: Candidates, scores: Floats, chosen: Objects, image: Described, picture: Pixels
) -> Finding:
    """The objects of one class in pixels, as the user would draw them."""
    xyxy = with_margins(averaged(found.xyxy, scores, chosen.rows), model["margins"]) * np.tile(image.size_wh, 2)
    sure, kept = certainty(scores, chosen), chosen.chances >= KEEP
    order = np.lexsort((-sure, ~kept))
    return Finding(xyxy[order], sure[order], kept[order], presence(model, found), Evidence({"patches": picture}))


def find(
    classes: Sequence[Arrays], reader: Reader, image: Described, tags: Mask | None
) -> tuple[Floats, dict[int, Finding]]:
    """A `Finder`."""
    found, grid = reader(image)
    presences = np.array([presence(model, found) for model in classes])
    labels = [label for label in range(len(classes)) if tags is None or tags[label]]
    if not labels:
        return presences, {}
    maps = [apply(classes[label]["evidence"], grid) for label in labels]
    alone = np.array(
        [_scores(classes[label], label, found, logits) for label, logits in zip(labels, maps, strict=True)]
    )
    present = expit(presences) if tags is None else np.ones(len(labels))
    findings = {}
    for label, scores, logits in zip(labels, contested(found.xyxy, alone, present), maps, strict=True):
        scene, usual = Scene(found.xyxy, found.features), Habits(*classes[label]["habits"])
        chosen = objects(scene, scores, distinct(found.xyxy, scores), usual)
        findings[label] = finding(classes[label], found, scores, chosen, image, as_picture(logits))
    return presences, findings


def _scores(model: Arrays, label: int, found: Candidates, logits: Floats) -> Floats:
    rows = all_cues(found, tag_cues(found, apply(model["latent"], found.features), logits), label, model["words"])
    return np.asarray(rows @ model["cue weights"] + apply(model["classifier"], found.features))
