"""Stage 3, in `accurate`: whether a class's name says what the user means.

Tags cannot tell a plate from its car. A name can, if OWL-ViT knows it.
"""

import numpy as np

from tagbox.core.geometry import iou
from tagbox.learning.margins import SAME_OBJECT
from tagbox.learning.verdicts import share_above
from tagbox.method import Supervision
from tagbox.pipeline.candidates import name_logits
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.training_set import TrainingSet


def is_obeyed(data: TrainingSet, label: int, given: Supervision, settings: Settings, *, prompted: bool) -> bool:
    """Whether the words are a prompt or find something, and the user's boxes do not show something else."""
    logits, own = [name_logits(image.candidates, label, settings) for image in data.images], settings.naming
    best = np.array([row.max() for row in logits])
    agreed = [
        iou(data.images[image].candidates.xyxy[[logits[image].argmax()]], xyxy).max() > SAME_OBJECT
        for image, xyxy in given.boxes.items()
    ]
    if len(agreed) - 2 * sum(agreed) > own.most_net_misses:
        return False
    typical = float(np.median(best[given.tagged]))
    if prompted or given.tagged.all():
        return prompted or typical > own.sure
    auc = share_above(best[given.tagged], best[~given.tagged])
    return auc > own.least_auc and typical > (own.faint if auc > own.clear_auc else own.sure)
