"""In `accurate`: whether a class's main source is OWL-ViT's candidates, or the regions of its evidence as in `fast`.

OWL-ViT misses things that are small and have no outline. Then patches explain the tags better than its boxes do.
"""

import numpy as np

from tagbox.core.geometry import area
from tagbox.learning.folds import Folded
from tagbox.learning.logistic import apply
from tagbox.learning.verdicts import auc_lead
from tagbox.method import Supervision
from tagbox.pipeline.presence import Presence, fit_presence
from tagbox.pipeline.regions import kept_regions
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.training_set import TrainingSet


def better_on_patches(
    data: TrainingSet, given: Supervision, on_boxes: Presence, evidence: Folded, settings: Settings
) -> Presence | None:
    """The latent model of patches, if the class is small and that model tells its images clearly better.

    Once the user has boxed some images, those weigh the sources in the one ranking, which needs the candidates.
    """
    if len(given.boxes) >= settings.fusion.half_taught or not _is_small(data, given, evidence, settings):
        return None
    on_patches = fit_presence(data.on_prototypes(settings), given, settings)
    lead = auc_lead(on_patches.held_out, on_boxes.held_out, given.tagged)
    return on_patches if lead > settings.fine.patch_lead else None


def _is_small(data: TrainingSet, given: Supervision, evidence: Folded, settings: Settings) -> bool:
    maps = (apply(evidence.mean(), data.images[i].grid()) for i in np.flatnonzero(given.tagged).tolist())
    areas = [area(kept_regions(logits, settings.regions.level, settings.regions)[0]) for logits in maps]
    return bool(np.median(areas) < settings.fine.small**2)
