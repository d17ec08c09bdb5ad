"""The figures for each class, and their means."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.boxes import Boxes, BoxSet
from tagbox.errors import InputError
from tagbox.evaluation.matching import coco_hits, judge
from tagbox.formats.alignment import align

_COCO_MAX_BOXES = 100
_NO_BOXES = Boxes()


class Figures(NamedTuple):
    """All but `false` and `edits` run from 0 to 1, and a box is right at an IoU of 0.5.

    Attributes:
        corloc: The share of a class's images whose best box is right.
        precision: The share of boxes that are right, one box an object.
        recall: The share of objects with a right box.
        f1: Their harmonic mean.
        ap50: COCO's average precision. NaN for a class whose objects are all ignored.
        overlap: The area under the overlap-recall curve: the mean IoU of each object with the box assigned to it.
        false: The boxes that this assignment leaves without an object, for each of the class's images.
        edits: The boxes that a person must move, add or delete, for each object. Drawing from nothing costs 1.
    """

    corloc: float
    precision: float
    recall: float
    f1: float
    ap50: float
    overlap: float
    false: float
    edits: float


@dataclass(frozen=True, eq=False)
class ClassScores:
    """The figures of one class, its counts, and each object's IoU with the box assigned to it."""

    figures: Figures
    images: int
    boxes: int
    overlaps: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well boxes agree with the truth.

    Attributes:
        mean: Each figure's mean over the classes.
        classes: The scores of each class that has true boxes.
        extra_images: Predicted images that the truth does not list. They are not scored.
        missing_images: Images with true boxes that the prediction does not list. Their objects count as missed.
        extra_classes: Predicted classes without true boxes. They are not scored.
    """

    mean: Figures
    classes: Mapping[str, ClassScores] = field(repr=False)
    extra_images: tuple[str, ...] = field(repr=False)
    missing_images: tuple[str, ...] = field(repr=False)
    extra_classes: tuple[str, ...] = field(repr=False)

    def curve(self, label: str | None = None, points: int = 501) -> tuple[Floats, Floats]:
        """Overlaps from 0 to 1, and the share of objects found with at least each: of one class, or the mean."""
        steps = np.linspace(0, 1, points)
        found = [self.classes[name].overlaps for name in (self.classes if label is None else [label])]
        below = [np.searchsorted(np.sort(overlaps), np.maximum(steps, 1e-12)) for overlaps in found]
        recalls = [
            (len(overlaps) - count) / max(len(overlaps), 1) for overlaps, count in zip(found, below, strict=True)
        ]
        return steps, np.mean(recalls, 0)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with None for NaN."""
        classes = {
            name: _plain(one.figures) | {"images": one.images, "objects": len(one.overlaps), "boxes": one.boxes}
            for name, one in self.classes.items()
        }
        notes = {name: list(getattr(self, name)) for name in ("extra_images", "missing_images", "extra_classes")}
        return {"version": 1, "mean": _plain(self.mean), "classes": classes, **notes}


def score_boxes(predicted: BoxSet, truth: BoxSet, candidates: BoxSet | None = None) -> Evaluation:
    """Score `predicted`. AP ranks `candidates` if given, since it rewards low scorers too."""
    sizes = {image.name: image.size_wh for image in truth.images}
    truth = align(truth, sizes).boxes
    predicted, extra_images = align(predicted, sizes, truth.classes)
    objects, ignored, guesses = _grouped(truth), _grouped(truth, "ignored"), _grouped(predicted)
    ranked = guesses if candidates is None else _grouped(align(candidates, sizes, truth.classes).boxes)
    labels = sorted(objects.keys() | ignored.keys())
    _check(labels, list(guesses), list(sizes), extra_images if not predicted.images else ())
    classes = {
        label: _score_class(guesses[label], ranked[label], objects[label], ignored[label], list(sizes))
        for label in labels
    }
    table = np.array([one.figures for one in classes.values()])
    listed = {image.name for image in predicted.images}
    missing = tuple(image.name for image in truth.images if len(image.boxes) and image.name not in listed)
    mean = Figures(*(np.nan if np.isnan(column).all() else float(np.nanmean(column)) for column in table.T))
    return Evaluation(mean, classes, extra_images, missing, tuple(sorted(guesses.keys() - classes.keys())))


_ByImage = dict[str, Boxes]


def _grouped(boxes: BoxSet, part: str = "boxes") -> defaultdict[str, _ByImage]:
    """The boxes by class and image. Predictions come best first; objects of equal score keep their order."""
    groups: defaultdict[str, _ByImage] = defaultdict(dict)
    for image in boxes.images:
        found: Boxes = getattr(image, part)
        order = np.argsort(-found.scores, kind="stable")
        for label in set(found.labels.tolist()):
            groups[boxes.classes[label]][image.name] = found[order[found.labels[order] == label]]
    return groups


def _check(labels: list[str], guessed: list[str], names: list[str], strangers: tuple[str, ...]) -> None:
    if not labels:
        raise InputError("The truth has no boxes. Give the predicted boxes first and the true ones second.")
    if strangers:
        raise InputError(
            f"No image is in both sets of boxes: the prediction has names such as '{strangers[0]}', "
            f"the truth such as '{names[0]}'."
        )
    if guessed and not set(guessed) & set(labels):
        raise InputError(
            f"No class is in both sets of boxes: the prediction has {sorted(guessed)}, the truth {labels}."
        )


def _score_class(
    guesses: _ByImage, ranked: _ByImage, objects: _ByImage, ignored: _ByImage, names: list[str]
) -> ClassScores:
    outcomes = [
        judge(*(part.get(name, _NO_BOXES).xyxy for part in (guesses, objects, ignored)))
        for name in names
        if name in guesses or name in objects or name in ignored
    ]
    images, overlaps = len(objects.keys() | ignored.keys()), np.concatenate([one.overlaps for one in outcomes])
    boxes, matched = sum(one.boxes for one in outcomes), sum(one.matched for one in outcomes)
    figures = Figures(
        corloc=sum(one.located for one in outcomes) / images,
        precision=matched / max(boxes, 1),
        recall=matched / max(len(overlaps), 1),
        f1=2 * matched / max(boxes + len(overlaps), 1),
        ap50=_average_precision(ranked, objects, ignored, names) if objects else float("nan"),
        overlap=float(overlaps.sum()) / max(len(overlaps), 1),
        false=(boxes - int(np.count_nonzero(overlaps))) / images,
        edits=sum(one.edits for one in outcomes) / max(len(overlaps), 1),
    )
    return ClassScores(figures, images, boxes, overlaps)


def _average_precision(ranked: _ByImage, objects: _ByImage, crowds: _ByImage, names: list[str]) -> float:
    """The mean, at 101 levels of recall, of the best precision at that recall or more."""
    scores: list[Floats] = [np.zeros(0)]
    hits = [np.zeros(0, bool)]
    for name in filter(ranked.__contains__, names):
        xyxy = ranked[name].xyxy[:_COCO_MAX_BOXES]
        hit, counted = coco_hits(xyxy, objects.get(name, _NO_BOXES).xyxy, crowds.get(name, _NO_BOXES).xyxy)
        scores.append(ranked[name].scores[:_COCO_MAX_BOXES][counted])
        hits.append(hit[counted])
    found = np.concatenate(hits)[np.argsort(-np.concatenate(scores), kind="stable")].cumsum()
    precision = np.append(found / np.arange(1, len(found) + 1), 0)
    best = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best[np.searchsorted(found / sum(map(len, objects.values())), np.linspace(0, 1, 101))].mean())


def _plain(figures: Figures) -> dict[str, float | None]:
    return {name: None if np.isnan(value) else value for name, value in figures._asdict().items()}
