"""One class's model: how it is fitted, applied and stored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagbox.data.arrays import Arrays
from tagbox.data.findings import Evidence
from tagbox.learning.polish import convincing, final_boxes
from tagbox.learning.window_svm import Negative, Positive, WindowModel, apart, counting_model, fit_windows
from tagbox.methods.classic.initial import Colours, InitialModel, Maps, Tagged, fit_initial
from tagbox.methods.classic.presence import Baseline, cues, fit_baseline
from tagbox.methods.classic.views import View, spread
from tagbox.methods.recipe import Finding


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

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ClassModel":
        """The inverse of `to_arrays`."""
        colours = Colours(*(arrays[name] for name in Colours._fields))
        initial = InitialModel(colours, arrays["words"], arrays["pairs"], arrays["stretch"])
        windows = WindowModel(arrays["weights"], float(arrays["bias"]), arrays["shapes"])
        return cls(initial, windows, bool(arrays["refined"]), Baseline(arrays["level"], arrays["deviation"]))

    def to_arrays(self) -> Arrays:
        """The arrays to store."""
        fields = {**vars(self.initial), **vars(self.windows), **self.baseline._asdict(), "refined": self.refined}
        fields |= fields.pop("colours")._asdict()
        return {name: np.asarray(value) for name, value in fields.items()}

    def presence(self, view: View) -> float:
        """How much an image looks as if it shows the class."""
        return self.baseline.presence(cues(self.initial, self.windows, view))

    def find(self, view: View) -> Finding:
        """The boxes of an image, supposing that it shows the class."""
        maps = self.initial.maps(view)
        boxes = self.initial.boxes(maps)
        if self.refined:
            boxes, scores = final_boxes(self.windows, view.pyramid, view.doubled, boxes, maps.both)
            kept = convincing(boxes, scores, self.baseline.window_score)
        else:
            scores, kept = -np.arange(len(boxes), dtype=float), np.ones(len(boxes), bool)
        xyxy = boxes * np.tile(view.image.size_wh, 2)
        return Finding(xyxy, expit(scores), kept, self.presence(view), _evidence(maps))


def fit_class(
    positives: Sequence[Tagged], negatives: Sequence[View], rounds: int, seed: int
) -> tuple[ClassModel, list[float]]:
    """The model, and the objective after each round."""
    initial, first = fit_initial(positives, negatives, seed)
    objects = [
        Positive(item.view.pyramid, box, item.known is not None)
        for item, boxes in zip(positives, first, strict=True)
        for box in boxes
    ]
    views = [item.view for item in positives]
    size = views[0].describer.size
    others = [Negative(view.pyramid) for view in negatives] or [
        Negative(view.pyramid, apart(boxes)) for view, boxes in zip(views, first, strict=True)
    ]
    if rounds:
        windows, objectives = fit_windows(objects, others, size, rounds, spread)
    else:
        windows, objectives = counting_model(objects, initial.words, size), []
    return ClassModel(initial, windows, rounds > 0, fit_baseline(initial, windows, views, negatives)), objectives


def _evidence(maps: Maps) -> Evidence:
    """The maps at half their size, since every tagged image's stay in memory."""
    return Evidence({name: np.asarray(255 * grid[::2, ::2], np.uint8) for name, grid in maps._asdict().items()})
