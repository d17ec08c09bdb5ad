"""Stage 2: the latent model that tells a class's images from the rest, and what it makes of their tags."""

from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import MIN_IOU, iou
from tagbox.learning.bags import bag_score, fit_bags
from tagbox.learning.folds import FOLDS, Folds
from tagbox.learning.logistic import apply
from tagbox.learning.trust import fit_trust
from tagbox.method import Supervision
from tagbox.pipeline.contrast import bag_contrast
from tagbox.pipeline.settings import PresenceSettings, Settings
from tagbox.pipeline.training_set import TrainingSet


class Presence(NamedTuple):
    """A class's latent model.

    Attributes:
        weights: A linear model of an image's bag for each fold (columns). Zero if the class has no negatives.
        objectives: The learner's, after each round.
        held_out: Each image's score by the model that did not see it, or NaN.
        trust: The chance that each image's tag, or lack of one, is right.
    """

    folds: Folds
    weights: Floats
    objectives: list[float]
    held_out: Floats
    trust: Floats

    @property
    def trusted(self) -> Mask:
        """The images whose tag is more likely right than wrong."""
        return self.trust > 0.5

    def confirmed(self, supervision: Supervision) -> Presence:
        """The same model, after the user has corrected more images without changing a tag."""
        return self._replace(trust=fit_trust(self.held_out, supervision.tagged, supervision.corrected))


def fit_presence(data: TrainingSet, supervision: Supervision, settings: Settings) -> Presence:
    """Learn from all tags. If many then look wrong, learn again without them."""
    tagged, weights = supervision.tagged, np.zeros((len(data.from_basis), FOLDS), np.float32)
    presence = Presence(
        Folds.deal(data.groups, tagged), weights, [], np.full(len(tagged), np.nan), np.ones(len(tagged))
    )
    if tagged.all():
        return presence
    hints = _hints(data, tagged, presence.folds, settings)
    for _ in range(1 + settings.presence.cleanings):
        presence = _fit(data, supervision, presence, hints, settings)
        if (1 - presence.trust).sum() <= settings.presence.clean_share * tagged.sum():
            break
    return presence


def _fit(data: TrainingSet, supervision: Supervision, earlier: Presence, hints: Floats, settings: Settings) -> Presence:
    """Each image counts as far as `earlier` trusts its tag."""
    tagged, folds, own = supervision.tagged, earlier.folds, settings.presence
    used = np.r_[np.flatnonzero(tagged), data.similar_negatives(tagged, earlier.trusted, own.most_negatives)]
    sides = tagged[used]
    costs = (own.cost * earlier.trust[used] / np.where(sides, sides.sum(), (~sides).sum()))[:, None] * folds.sees[used]
    features = [data.bags[image].features for image in used]
    priors = [_priors(data, image, supervision.boxes.get(image), own) for image in used.tolist()]
    hints = np.pad(hints, ((0, sum(map(len, priors)) - len(hints)), (0, 0)))
    solution = fit_bags(features, priors, sides, costs.astype(np.float32), own.rounds, hints)
    held_out = np.full(len(tagged), np.nan)
    for image in np.flatnonzero(folds.held_out).tolist():
        bag = data.bags[image]
        held_out[image] = bag_score(apply(folds.model(solution.model, image), bag.features), bag.priors)
    trust = fit_trust(held_out, tagged, supervision.corrected)
    return Presence(folds, data.from_basis @ solution.model, solution.objectives, held_out, trust)


def _priors(data: TrainingSet, image: int, boxes: Floats | None, settings: PresenceSettings) -> Floats:
    """The user's boxes make the latent value observed: it is the candidates that overlap them, if any do."""
    priors, xyxy = data.bags[image].priors, data.images[image].candidates.xyxy
    if boxes is None or not len(xyxy):
        return priors
    return np.asarray(priors + settings.box_odds * np.minimum(iou(xyxy[: len(priors)], boxes).max(1) / MIN_IOU, 1))


def _hints(data: TrainingSet, tagged: Mask, folds: Folds, settings: Settings) -> Floats:
    """Where each fold's learner looks first in the tagged images: at what its other ones share and the rest lack."""
    count, hints = settings.presence.hint_images, []
    sample = np.r_[np.flatnonzero(tagged)[:count], data.similar_negatives(tagged, np.ones_like(tagged), count)]
    others = [data.bags[image].features for image in sample]
    for image in np.flatnonzero(tagged).tolist():
        usable = folds.sees[sample] & (data.groups[sample] != data.groups[image])[:, None]
        hints.append(bag_contrast(data.bags[image].features, others, tagged[sample], usable, settings.evidence))
    return np.asarray(settings.presence.hint_weight * np.vstack(hints), np.float32)
