"""From the scores of an image's candidates to its objects. Boxes are in shares of the image's sides."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.geometry import area, iou
from tagbox.core.suppression import suppress
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.model import Ranker, Typical
from tagbox.pipeline.settings import SelectionSettings
from tagbox.pipeline.terms import BoxTerms, ObjectTerms


class Ranking(NamedTuple):
    """The scores of an image's candidates for one class, and the best candidate of each object, best first."""

    scores: Floats
    rows: Ints


class Objects(NamedTuple):
    """What one source finds in an image, a row a box.

    Attributes:
        chances: That each is an object of the class.
        certainty: That it also overlaps that object by half or more.
        rows: Their candidates, if they have any.
    """

    xyxy: Floats
    chances: Floats
    certainty: Floats
    kept: Mask
    rows: Ints


def rank(
    candidates: Candidates,
    rankers: Mapping[int, Ranker],
    cues: Mapping[int, Floats],
    present: Mapping[int, float],
    settings: SelectionSettings,
) -> dict[int, Ranking]:
    """Rank the candidates for each class, by label. Rivals compete for objects as far as they are `present`."""
    scores = np.array([ranker.scores(cues[label], candidates.features) for label, ranker in rankers.items()])
    rivals = np.array([np.isin(list(rankers), ranker.rivals) for ranker in rankers.values()])
    if rivals.any():
        claimed = claims(candidates.xyxy, scores, settings) * np.array([[present[label]] for label in rankers])
        scores -= settings.rivalry * (rivals @ claimed)
    return {k: Ranking(row, distinct(candidates.xyxy, row, settings)) for k, row in zip(rankers, scores, strict=True)}


def claims(xyxy: Floats, scores: Floats, settings: SelectionSettings) -> Floats:
    """For the scores of each class (rows), the chance that each box is its best object."""
    masses = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(masses / masses.sum(1, keepdims=True) @ (iou(xyxy, xyxy) > settings.rival_iou))


def distinct(xyxy: Floats, scores: Floats, settings: SelectionSettings) -> Ints:
    """The best box of each object, best first."""
    near = np.flatnonzero(scores >= scores.max() - settings.reach)
    best = suppress(xyxy[near], scores[near], settings.max_iou, settings.max_inside)
    return np.asarray(near[best[: settings.most_objects]])


def fit_typical(rankings: Iterable[Ranking], settings: SelectionSettings) -> Typical:
    """Measure what is usual, from a class's ranking in each of its images."""
    objects = [scores[rows] for scores, rows in rankings]
    crowds = [np.log(np.exp(np.minimum(scores - scores[0] + settings.crowd_gap, 0)).sum()) for scores in objects]
    return Typical(float(np.median([scores[0] for scores in objects])), float(np.mean(crowds)))


def object_terms(candidates: Candidates, ranking: Ranking, typical: Typical) -> ObjectTerms[Floats]:
    """The terms of each ranked box. Objects of one class in one image tend to look alike and to be of a size."""
    scores, features = ranking.scores[ranking.rows], candidates.features[ranking.rows]
    sizes = np.log(area(candidates.xyxy[ranking.rows]) + 1e-7)
    return ObjectTerms(
        bias=np.ones(1),
        behind=scores[0] - scores,
        strength=scores - typical.score,
        likeness=features @ features[0],
        size_gap=np.abs(sizes - sizes[0]),
        crowding=np.array(typical.crowding),
    )


def object_chances(candidates: Candidates, ranking: Ranking, typical: Typical, settings: SelectionSettings) -> Floats:
    """How likely each of the ranking's rows is an object. The class is taken to be present, so the first is one."""
    return np.asarray(np.r_[1.0, expit(object_terms(candidates, ranking, typical).array() @ settings.odds.array())[1:]])


def box_terms(ranking: Ranking, chances: Floats) -> BoxTerms[Floats]:
    """What tells whether each of the ranking's rows is a right box."""
    odds = np.r_[0, logit(chances[1:].clip(1e-4, 1 - 1e-4))]
    return BoxTerms(bias=np.ones(1), first=np.eye(1, len(odds))[0], odds=odds, score=ranking.scores[ranking.rows])


def averaged(xyxy: Floats, ranking: Ranking, settings: SelectionSettings) -> Floats:
    """Each of the ranking's boxes averaged with those that nearly coincide with it, the better ones counting more."""
    scores, rows = ranking
    weights = (iou(xyxy[rows], xyxy) > settings.same_box) * np.exp(np.minimum(scores - scores[rows, None], 0))
    weights[np.arange(len(rows)), rows] = 1
    return np.asarray(weights @ xyxy / weights.sum(1, keepdims=True))


def selected_boxes(candidates: Candidates, ranking: Ranking, typical: Typical, settings: SelectionSettings) -> Objects:
    """The objects of a ranking. The kept ones come first."""
    chances = object_chances(candidates, ranking, typical, settings)
    certainty, kept = expit(box_terms(ranking, chances).array() @ settings.certainty.array()), chances >= settings.keep
    order = np.lexsort((-certainty, ~kept))
    xyxy = averaged(candidates.xyxy, ranking, settings)
    return Objects(xyxy[order], chances[order], certainty[order], kept[order], ranking.rows[order])
