"""One class's model: how it is fitted and applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagbox.classic.image_features import ImageFeatures
from tagbox.classic.initial import InitialModel, Maps, TaggedImage, fit_initial
from tagbox.classic.polish import convincing, final_boxes
from tagbox.classic.presence import Baseline, cues, fit_baseline
from tagbox.classic.window_svm import Negative, Positive, WindowModel, apart, counting_model, fit_windows
from tagbox.method import Evidence, Finding


@dataclass(frozen=True, eq=False)
class ClassModel:
    """The initial model, and a model that scores windows.

    Attributes:
        refined: Whether `windows` was learned by CCCP. If not, it only tells presence, and the first boxes stand.
    """

    initial: InitialModel
    windows: WindowModel
    refined: bool
    baseline: Baseline

    def presence(self, features: ImageFeatures) -> float:
        """How much an image looks as if it shows the class."""
        return self.baseline.presence(cues(self.initial, self.windows, features))

    def find(self, features: ImageFeatures) -> Finding:
        """The boxes of an image, supposing that it shows the class."""
        maps = self.initial.maps(features)
        boxes = self.initial.boxes(maps)
        if self.refined:
            boxes, scores = final_boxes(self.windows, features.pyramid, features.doubled, boxes, maps.both)
            kept = convincing(boxes, scores, self.baseline.window_score)
        else:
            scores, kept = -np.arange(len(boxes), dtype=float), np.ones(len(boxes), bool)
        xyxy = boxes * np.tile(features.image.size_wh, 2)
        return Finding(xyxy, expit(scores), kept, self.presence(features), _evidence(maps))


def fit_class(
    positives: Sequence[TaggedImage], negatives: Sequence[ImageFeatures], rounds: int, seed: int
) -> tuple[ClassModel, list[float]]:
    """The model, and the objective after each round."""
    initial, first = fit_initial(positives, negatives, seed)
    objects = [
        Positive(item.features.pyramid, box, item.corrections is not None)
        for item, boxes in zip(positives, first, strict=True)
        for box in boxes
    ]
    images = [item.features for item in positives]
    size = images[0].describer.size
    others = [Negative(features.pyramid) for features in negatives] or [
        Negative(features.pyramid, apart(boxes)) for features, boxes in zip(images, first, strict=True)
    ]
    if rounds:
        windows, objectives = fit_windows(objects, others, size, rounds)
    else:
        windows, objectives = counting_model(objects, initial.words, size), []
    return ClassModel(initial, windows, rounds > 0, fit_baseline(initial, windows, images, negatives)), objectives


def _evidence(maps: Maps) -> Evidence:
    """The maps at half their size, since every tagged image's stay in memory."""
    return Evidence({name: np.asarray(255 * grid[::2, ::2], np.uint8) for name, grid in maps._asdict().items()})
