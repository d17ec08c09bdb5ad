"""What speaks for a candidate before any box has been chosen."""

import numpy as np

from tagbox.data.arrays import Floats, Mask
from tagbox.data.geometry import area
from tagbox.evidence.regions import fit_of_boxes
from tagbox.features.candidates import Candidates
from tagbox.methods.verdicts import area_under_roc

WEIGHTS = {
    "prior": 1.2,
    "shift": 6.0,
    "latent": 0.5,
    "evidence inside": 1.2,
    "logit inside": 0.3,
    "evidence around": -5.0,
    "region overlap": 2.0,
    "log area": -0.5,
    "whole image": -1.0,
}
USELESS_AUC, TRUSTED_AUC = 0.6, 0.85
CONFIDENT_LOGIT = -2.0


def name_trust(best_logits: Floats, tagged: Mask) -> float:
    """From 0 to 1, by how well the network's best logit for a name tells the tagged images from the others.

    Where there are no others, the network must be confident in most images.
    """
    if tagged.all():
        return float(np.median(best_logits) > CONFIDENT_LOGIT)
    auc = area_under_roc(best_logits[tagged], best_logits[~tagged])
    return float(np.clip((auc - USELESS_AUC) / (TRUSTED_AUC - USELESS_AUC), 0, 1))


def prior(found: Candidates, label: int, trust: float) -> Floats:
    """The network's logit for the class's name as far as that is trusted, and otherwise for any object."""
    return trust * found.named[:, label] + (1 - trust) * found.generic


def cues(found: Candidates, priors: Floats, latent: Floats, logits: Floats) -> Floats:
    """A column for each of `WEIGHTS`, from the latent model's scores and the map of patch logits."""
    shares = area(found.xyxy)
    columns = {
        "prior": priors,
        "shift": found.shift,
        "latent": latent,
        **fit_of_boxes(found.xyxy, logits),
        "log area": np.log(shares + 1e-6),
        "whole image": shares > 0.85,
    }
    return np.column_stack([columns[name] for name in WEIGHTS]).astype(np.float32)
