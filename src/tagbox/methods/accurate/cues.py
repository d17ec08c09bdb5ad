"""What speaks for a candidate before any box has been chosen."""

from collections.abc import Iterable

import numpy as np
from scipy.special import log_softmax, softmax

from tagbox.data.arrays import Floats
from tagbox.data.geometry import area
from tagbox.evidence.regions import fit_of_boxes
from tagbox.features.candidates import SHIFT_WEIGHT, Candidates
from tagbox.learning.choosing import inherited

TAG_WEIGHTS = {
    "latent": 0.5,
    "evidence inside": 1.0,
    "logit inside": 0.3,
    "evidence around": -8.0,
    "region overlap": 2.0,
    "log area": -0.5,
}
"""Of the cues that owe nothing to any word."""
WORD_WEIGHTS = {"words": 1.2, "shift": 6.0}
DECISIVENESS = 5.0
NAME_ODDS = 5.0
"""How much likelier than any one stock word the class's name is to be the right query."""


def usual_weights(*, latent: bool) -> Floats:
    """For the columns of `all_cues`."""
    weights = TAG_WEIGHTS | WORD_WEIGHTS
    return np.array([weight if latent or name != "latent" else 0 for name, weight in weights.items()])


def tag_cues(found: Candidates, latent: Floats, logits: Floats) -> Floats:
    """A column for each of `TAG_WEIGHTS`, from the latent model's scores and the map of patch logits."""
    columns = {"latent": inherited(found.xyxy, latent), "log area": np.log(area(found.xyxy) + 1e-6)}
    columns |= fit_of_boxes(found.xyxy, logits)
    return np.column_stack([columns[name] for name in TAG_WEIGHTS]).astype(np.float32)


def word_shares(images: Iterable[tuple[Candidates, Floats]], label: int, *, latent: bool) -> Floats:
    """How much each word should count: more, the more often it points to the boxes that the `tag_cues` point to.

    So a name that means nothing, or something else, gives way to stock words such as "logo" or "animal".
    """
    weights, agreements = usual_weights(latent=latent)[: len(TAG_WEIGHTS)], []
    for found, cues in images:
        by_words = log_softmax(found.word_logits(label) + SHIFT_WEIGHT * found.shift[:, None], axis=0)
        agreements.append(np.log(softmax(cues @ weights) @ np.exp(by_words) + 1e-30))
    support = DECISIVENESS * np.mean(agreements, axis=0)
    support[-1] += np.log(NAME_ODDS)
    return np.asarray(softmax(support))


def all_cues(found: Candidates, cues: Floats, label: int, shares: Floats) -> Floats:
    """The `tag_cues`, and a column for each of `WORD_WEIGHTS`."""
    return np.column_stack([cues, found.word_logits(label) @ shares, found.shift])
