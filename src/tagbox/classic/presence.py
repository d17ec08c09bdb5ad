"""Whether an image shows the class at all. The paper only boxes images that are tagged with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagbox.classic.image_features import ImageFeatures
from tagbox.classic.initial import InitialModel
from tagbox.classic.window_svm import WindowModel
from tagbox.compute.threads import batched_map
from tagbox.core.arrays import Floats

MOST_IMAGES = 400
IMAGINED_WORDS = 50
"""Added to an image's words, so that a nearly blank one does not score high by chance."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """The usual level and the deviation of each cue in images without the class."""

    level: Floats
    deviation: Floats

    @property
    def window_score(self) -> float:
        """The usual score of the best window."""
        return float(self.level[0])

    def presence(self, values: Floats) -> float:
        """How far an image's cues stand out, in deviations, on average."""
        return float(((values - self.level) / self.deviation).mean())


def cues(initial: InitialModel, windows: WindowModel, features: ImageFeatures) -> Floats:
    """The best window's score, the share of positive words, and the number of indicative colours."""
    score, words = windows.search(features.pyramid)[0], features.pyramid.words
    counts = np.bincount(words, minlength=features.describer.size)
    share = counts[initial.words].sum() / (np.count_nonzero(words) + IMAGINED_WORDS)
    colours = np.count_nonzero(features.histogram[initial.colours.seeds])
    return np.array([score if score > -np.inf else windows.bias, share, colours])


def fit_baseline(
    initial: InitialModel, windows: WindowModel, positives: Sequence[ImageFeatures], negatives: Sequence[ImageFeatures]
) -> Baseline:
    """Measure the cues on negatives, or on the positives if there are none."""
    images = [*positives[:MOST_IMAGES], *negatives[:MOST_IMAGES]]
    values = np.array(batched_map(lambda features: cues(initial, windows, features), images))
    usual = values[-len(negatives[:MOST_IMAGES]) :] if negatives else values
    # A few negatives may agree exactly, so some of the deviation over all images is added.
    return Baseline(usual.mean(axis=0), usual.std(axis=0) + 0.1 * values.std(axis=0) + 1e-6)
