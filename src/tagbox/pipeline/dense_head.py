"""A linear detector on a pyramid, after CenterNet (Zhou et al.). Boxes are in shares of the image's sides.

For each cell it gives five outputs: the logit that an object's middle is there, the way to that middle in shares of the
object's sides, and the logs of those sides in cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import iou
from tagbox.core.suppression import suppress
from tagbox.learning.logistic import apply, fit_logistic, fit_ridge
from tagbox.pipeline.pyramid import Pyramid
from tagbox.pipeline.settings import DenseSettings


class BoxedPyramid(NamedTuple):
    """An image to learn from.

    Attributes:
        xyxy: Its objects, if any.
        chances: That each is right.
        complete: Whether it surely shows no others. Only then are the head's false alarms in it used as negatives.
        weights: How much it counts for each of the models.
    """

    pyramid: Pyramid
    xyxy: Floats
    chances: Floats
    complete: bool
    weights: Floats


class _Rows(NamedTuple):
    features: Floats
    targets: Floats
    costs: Floats


def fit_dense_head(images: Sequence[BoxedPyramid], seed: int, settings: DenseSettings) -> Floats:
    """The (features and bias, outputs, models) weights."""
    rng, boxed = np.random.default_rng(seed), [image for image in images if len(image.xyxy)]
    points = [part for image in images for part in _first_examples(image, rng, settings)]
    for _ in range(settings.minings):
        rows = _joined(points)
        rough = _fit_logit(rows._replace(costs=rows.costs.mean(1, keepdims=True)), settings)[:, 0]
        points += [_false_alarms(image, rough, settings) for image in images if image.complete]
    logit = _fit_logit(_joined(points), settings)
    shapes = _joined([_shape_examples(image, rng, settings) for image in boxed])
    return np.hstack([logit[:, None], fit_ridge(*shapes, settings.ridge)]).astype(np.float32)


def dense_boxes(pyramid: Pyramid, weights: Floats, settings: DenseSettings) -> tuple[Floats, Floats]:
    """The box and logit of each object, best first. The cells that agree on an object vote on its box."""
    scores = pyramid.apply(weights[:, 0]).ravel()
    centres = pyramid.centres(
        np.argpartition(-scores, min(settings.voting_cells, len(scores) - 1))[: settings.voting_cells]
    )
    outputs = apply(weights, pyramid.features(centres))
    logits, sides = outputs[:, 0], np.exp(outputs[:, 3:].clip(-1, 7)) / pyramid.size_wh
    middles = centres + outputs[:, 1:3].clip(-0.4, 0.4) * sides
    xyxy = np.hstack([middles - sides / 2, middles + sides / 2]).clip(0, 1)
    best = suppress(xyxy, logits, settings.max_iou, settings.max_inside)[: settings.most_boxes]
    votes = (iou(xyxy[best], xyxy) > 0.5) * np.exp(np.minimum(logits - logits[best, None], 0))
    return votes @ xyxy / votes.sum(1, keepdims=True), logits[best]


def _first_examples(image: BoxedPyramid, rng: np.random.Generator, settings: DenseSettings) -> list[_Rows]:
    """Points at the middles of the objects, against points around them and anywhere."""
    anywhere = rng.random((settings.points, 2))
    if not len(image.xyxy):
        return [_rows(image, anywhere, 0, 0.5)]
    around = np.vstack([_points_near(image, settings.around, 2, rng, settings)[0], anywhere]).clip(0, 1)
    middles = _points_near(image, settings.middle, 0.5, rng, settings)[0]
    return [_rows(image, middles, 1), _rows(image, around[_off_objects(image, around, settings)], 0)]


def _false_alarms(image: BoxedPyramid, weights: Floats, settings: DenseSettings) -> _Rows:
    logits = image.pyramid.apply(weights)
    peaks = np.flatnonzero(logits >= cv2.dilate(logits, np.ones((3, 3))))
    points = image.pyramid.centres(peaks[np.argsort(-logits.flat[peaks], kind="stable")])
    return _rows(image, points[_off_objects(image, points, settings)][: settings.points], 0)


def _shape_examples(image: BoxedPyramid, rng: np.random.Generator, settings: DenseSettings) -> _Rows:
    points, middles, sides = _points_near(image, settings.voting, 0.7, rng, settings)
    return _rows(image, points, 0)._replace(
        targets=np.hstack([(middles - points) / sides, np.log(sides * image.pyramid.size_wh)])
    )


def _points_near(
    image: BoxedPyramid, share: float, cells: float, rng: np.random.Generator, settings: DenseSettings
) -> tuple[Floats, Floats, Floats]:
    """Points within a `share` of an object's sides, or some `cells`, of its middle; and that middle and those sides."""
    count = settings.points * min(len(image.xyxy) + 1, 8 if image.complete else 3)
    turns = np.searchsorted(np.cumsum(image.chances), (np.arange(count) + 0.5) / count * image.chances.sum())
    middles, sides = _middles_and_sides(image.xyxy[turns])
    reach = np.maximum(share * sides, cells / image.pyramid.size_wh)
    return middles + rng.uniform(-1, 1, middles.shape) * reach, middles, sides


def _off_objects(image: BoxedPyramid, points: Floats, settings: DenseSettings) -> Mask:
    middles, sides = _middles_and_sides(image.xyxy)
    reach = np.maximum(settings.edge * sides, 1.2 / image.pyramid.size_wh)
    across, down = (np.abs(points[:, [axis]] - middles[:, axis]) > reach[:, axis] for axis in (0, 1))
    return np.asarray((across | down).all(1))


def _middles_and_sides(xyxy: Floats) -> tuple[Floats, Floats]:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2, np.maximum(xyxy[:, 2:] - xyxy[:, :2], 1e-3)


def _rows(image: BoxedPyramid, points: Floats, target: float, share: float = 1) -> _Rows:
    costs = np.tile(share * image.weights / max(len(points), 1), (len(points), 1))
    return _Rows(image.pyramid.features(points), np.full(len(points), target), costs)


def _joined(parts: Sequence[_Rows]) -> _Rows:
    return _Rows(*(np.concatenate(column, dtype=np.float32) for column in zip(*parts, strict=True)))


def _fit_logit(rows: _Rows, settings: DenseSettings) -> Floats:
    return fit_logistic(rows.features, rows.targets, settings.cost * rows.costs, settings.steps)
