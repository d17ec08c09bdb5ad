"""What held-out presence scores say about a class, whichever method made them."""

from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.learning.thresholds import PresenceScores

FEWEST_TO_JUDGE = 4
"""With fewer held-out images on either side, a poor ranking is no evidence against the class."""
CONVINCING_AUC = 0.75
"""A small class cannot reach significance easily, so a ranking this good passes at any size."""
CHANCE_SIGMAS = 2.33
"""Chance does better than this one time in a hundred."""
FEWEST_AUC_FOR_STRAYS = 0.8
"""Under a weaker model, a negative that scores high is more likely a false alarm than a missing tag."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """The judgement on one class. See `ClassFindings`; `doubted` indexes images, the most doubtful first."""

    auc: float | None = None
    unresolved: str | None = None
    scores: PresenceScores | None = None
    negatives: int = 0
    doubted: Ints = field(default_factory=lambda: np.zeros(0, np.int64))


def judge(held_out: Floats, tagged: Mask, trust: Floats, trained: Floats) -> Verdict:
    """Judge a class.

    Args:
        held_out: (images,) presence by models that did not train on the image; NaN where not measured.
        tagged: (images,) which have the tag.
        trust: (images,) the chance that each tag, or lack of one, is right.
        trained: The final model's presence in the tagged images, for when none of them was held out.
    """
    (positives, negatives), auc = _sides(held_out, tagged), held_out_auc(held_out, tagged)
    if auc is None:
        basis = positives if len(positives) else trained[np.isfinite(trained)]
        return Verdict(scores=PresenceScores.of(basis, negatives), negatives=len(negatives))
    if not beats_chance(held_out, tagged):
        cause = f"its model does no better than chance on held-out images (AUC {auc:.2f}, where chance is 0.50)"
        return Verdict(auc, cause, negatives=len(negatives))
    clean = _without_strays(negatives, positives) if auc >= FEWEST_AUC_FOR_STRAYS else negatives
    return Verdict(auc, None, PresenceScores.of(positives, clean), len(negatives), _doubted(trust, tagged))


def held_out_auc(held_out: Floats, tagged: Mask) -> float | None:
    """The share of pairs in which a tagged image outscores an untagged one. None if too few were measured."""
    positives, negatives = _sides(held_out, tagged)
    return None if min(len(positives), len(negatives)) < FEWEST_TO_JUDGE else share_above(positives, negatives)


def share_above(first: Floats, second: Floats) -> float:
    """The share of pairs in which the value from `first` is the greater. A tie counts half."""
    ordered = np.sort(second)
    below, not_above = np.searchsorted(ordered, first, "left"), np.searchsorted(ordered, first, "right")
    return float(np.mean(below + not_above) / 2 / len(second))


def auc_lead(first: Floats, second: Floats, tagged: Mask) -> float:
    """How far the AUC of the `first` held-out scores is above the other's, in standard errors (DeLong et al.)."""
    measured = np.isfinite(first) & np.isfinite(second)
    positives, negatives = measured & tagged, measured & ~tagged
    if min(positives.sum(), negatives.sum()) < FEWEST_TO_JUDGE:
        return 0
    wins = [np.sign(scores[positives, None] - scores[negatives]) for scores in (first, second)]
    gains = (wins[0] - wins[1]) / 2
    variance = sum(means.var(ddof=1) / len(means) for means in (gains.mean(0), gains.mean(1)))
    return float(gains.mean() / sqrt(variance + 1e-12))


def beats_chance(held_out: Floats, tagged: Mask) -> bool:
    """Whether a class is resolved. With too few held-out images to tell, it is."""
    auc, sizes = held_out_auc(held_out, tagged), map(len, _sides(held_out, tagged))
    return auc is None or auc >= min(CONVINCING_AUC, 0.5 + CHANCE_SIGMAS * _chance_deviation(*sizes))


def _sides(held_out: Floats, tagged: Mask) -> tuple[Floats, Floats]:
    """The measured scores of the tagged images and of the others. An infinite score ranks as the nearest finite one."""
    finite = held_out[np.isfinite(held_out)]
    scores = np.clip(held_out, finite.min(), finite.max()) if finite.size else np.full(len(tagged), np.nan)
    return scores[tagged & ~np.isnan(scores)], scores[~tagged & ~np.isnan(scores)]


def _chance_deviation(positives: int, negatives: int) -> float:
    """The standard deviation of the AUC of random scores (Mann and Whitney)."""
    return sqrt((positives + negatives + 1) / (12 * positives * negatives))


def _without_strays(negatives: Floats, positives: Floats) -> Floats:
    """Drop a few negatives that surely show the object: one would put the threshold above half the positives."""
    lower, upper = np.quantile(negatives, [0.25, 0.75])
    fence = max(upper + 3 * (upper - lower), np.quantile(positives, 0.1))
    strays = min(int((negatives > fence).sum()), 1 + len(negatives) // 50)
    return np.sort(negatives)[: len(negatives) - strays]


def _doubted(trust: Floats, tagged: Mask) -> Ints:
    """The images whose tag is more likely wrong than right, up to a third of the class's size each way."""
    order = np.argsort(trust, kind="stable")[: (trust < 0.5).sum()]
    most = ceil(tagged.sum() / 3)
    return np.concatenate([order[tagged[order]][:most], order[~tagged[order]][:most]])
