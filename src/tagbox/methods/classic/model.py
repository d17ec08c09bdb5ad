"""One class's model: how it is fitted, applied and stored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagbox.data.arrays import Arrays, Floats
from tagbox.data.findings import Evidence
from tagbox.learning.polish import final_boxes
from tagbox.learning.window_svm import Negative, Positive, WindowModel, counting_model, fit_windows
from tagbox.learning.windows import Tether
from tagbox.methods.classic.initial import InitialModel, Maps, Tagged, fit_initial
from tagbox.methods.classic.views import View, spread
from tagbox.methods.recipe import Finding


@dataclass(frozen=True, eq=False)
class ClassModel:
    """The initial model, and a model that scores windows.

    Attributes:
        refined: Whether `windows` was learned by CCCP. If not, it only ranks the first boxes.
    """

    initial: InitialModel
    windows: WindowModel
    refined: bool

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ClassModel":
        """The inverse of `to_arrays`."""
        initial = InitialModel(arrays["seeds"], arrays["colours"], arrays["words"], arrays["pairs"])
        windows = WindowModel(arrays["weights"], float(arrays["bias"]), arrays["shapes"])
        return cls(initial, windows, bool(arrays["refined"]))

    def to_arrays(self) -> Arrays:
        """The arrays to store."""
        fields = {**vars(self.initial), **vars(self.windows), "refined": self.refined}
        return {name: np.asarray(value) for name, value in fields.items()}

    def presence(self, view: View) -> float:
        """The score of the image's best window."""
        return self.windows.search(view.pyramid)[0]

    def find(self, view: View) -> Finding:
        """The boxes of an image, supposing that it shows the class."""
        maps = self.initial.maps(view)
        boxes = self.initial.boxes(maps)
        if self.refined:
            boxes, scores = final_boxes(self.windows, view.pyramid, view.doubled, boxes, maps.both)
        else:
            scores = -np.arange(len(boxes), dtype=float)
        xyxy = boxes * np.tile(view.image.size_wh, 2)
        return Finding(xyxy, expit(scores), np.ones(len(boxes), bool), self.presence(view), _evidence(maps))


def fit_class(
    positives: Sequence[Tagged], negatives: Sequence[View], rounds: int, seed: int
) -> tuple[ClassModel, list[float]]:
    """The model, and the objective after each round."""
    initial, found = fit_initial(positives, negatives, seed)
    first = [boxes if item.known is None else item.known for item, boxes in zip(positives, found, strict=True)]
    objects = [
        Positive(item.view.pyramid, box, item.known is not None)
        for item, boxes in zip(positives, first, strict=True)
        for box in boxes
    ]
    size = positives[0].view.describer.size
    if not rounds:
        return ClassModel(initial, counting_model(objects, initial.words, size), False), []
    others = [Negative(view.pyramid) for view in negatives] or [
        Negative(item.view.pyramid, Tether(boxes, 0, 0.02)) for item, boxes in zip(positives, first, strict=True)
    ]
    windows, objectives = fit_windows(objects, others, size, rounds, spread)
    return ClassModel(initial, windows, True), objectives


def _evidence(maps: Maps) -> Evidence:
    return Evidence({name: np.asarray(255 * grid, np.uint8) for name, grid in maps._asdict().items()})
