"""What held-out presence scores say about a class, whichever method made them."""

from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np

from tagbox.data.arrays import Floats, Ints, Mask
from tagbox.learning.trust import trust

FEWEST_TO_JUDGE = 4
"""With fewer held-out images on either side, a poor ranking is no evidence against the class."""
CONVINCING_AUC = 0.75
"""A small class cannot reach significance easily, so a ranking this good passes at any size."""
CHANCE_SIGMAS = 2.33
"""Chance does better than this one time in a hundred."""
FALSE_ALARM_SHARE = 0.01
FEWEST_AUC_FOR_STRAYS = 0.8
"""Under a weaker model, a negative that scores high is more likely a false alarm than a missing tag."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """The judgement on one class. See `ClassFindings`; `doubted` indexes images, the most doubtful first."""

    auc: float | None = None
    unresolved: str | None = None
    threshold: float | None = None
    negatives: int = 0
    doubted: Ints = field(default_factory=lambda: np.zeros(0, np.int64))


def judge(held_out: Floats, tagged: Mask, trained: Floats) -> Verdict:
    """Judge a class.

    Args:
        held_out: (images,) presence by models that did not train on the image; NaN where not measured.
        tagged: (images,) which have the tag.
        trained: The final model's presence in the tagged images, for when none of them was held out.
    """
    # An image with no candidate may score minus infinity. It still ranks, so it gets the worst finite score.
    finite = held_out[np.isfinite(held_out)]
    scores = np.clip(held_out, finite.min(), finite.max()) if finite.size else np.full(len(tagged), np.nan)
    positives, negatives = (scores[side & ~np.isnan(scores)] for side in (tagged, ~tagged))
    if min(len(positives), len(negatives)) < FEWEST_TO_JUDGE:
        basis = positives if len(positives) else trained[np.isfinite(trained)]
        return Verdict(threshold=presence_threshold(basis, negatives), negatives=len(negatives))
    auc = area_under_roc(positives, negatives)
    if auc < min(CONVINCING_AUC, 0.5 + CHANCE_SIGMAS * _chance_deviation(len(positives), len(negatives))):
        cause = f"its model does no better than chance on held-out images (AUC {auc:.2f}, where chance is 0.50)"
        return Verdict(auc, cause, negatives=len(negatives))
    if auc >= FEWEST_AUC_FOR_STRAYS:
        threshold = presence_threshold(positives, _without_strays(negatives, positives))
    else:
        threshold = presence_threshold(positives, negatives)
    return Verdict(auc, None, threshold, len(negatives), _doubted(trust(scores, tagged), tagged))


def area_under_roc(positives: Floats, negatives: Floats) -> float:
    """The share of pairs in which the positive scores higher. Ties count half."""
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))


def presence_threshold(positives: Floats, negatives: Floats) -> float:
    """The presence that a new image must exceed.

    It is the conformal quantile of the negatives (their maximum, if they are few), moved halfway to the weakest
    positives if there is a gap. Without negatives, it lets in what looks as good as the weakest positives.
    """
    weakest = float(np.quantile(positives, 0.05)) if len(positives) else 0.0
    if not len(negatives):
        return float(np.nextafter(weakest, -np.inf))
    rank = min(ceil((len(negatives) + 1) * (1 - FALSE_ALARM_SHARE)), len(negatives))
    strongest = float(np.sort(negatives)[rank - 1])
    return max(strongest, (strongest + weakest) / 2)


def _chance_deviation(positives: int, negatives: int) -> float:
    """The standard deviation of the AUC of random scores (Mann and Whitney)."""
    return sqrt((positives + negatives + 1) / (12 * positives * negatives))


def _without_strays(negatives: Floats, positives: Floats) -> Floats:
    """Drop a few negatives that surely show the object: one would put the threshold above half the positives."""
    lower, upper = np.quantile(negatives, [0.25, 0.75])
    fence = max(upper + 3 * (upper - lower), np.quantile(positives, 0.1))
    strays = min(int((negatives > fence).sum()), 1 + len(negatives) // 50)
    return np.sort(negatives)[: len(negatives) - strays]


def _doubted(trusted: Floats, tagged: Mask) -> Ints:
    """The images whose tag is more likely wrong than right, up to a third of the class's size each way."""
    order = np.argsort(trusted, kind="stable")[: (trusted < 0.5).sum()]
    most = ceil(tagged.sum() / 3)
    return np.concatenate([order[tagged[order]][:most], order[~tagged[order]][:most]])
