"""In `accurate`: whether a class's main source is OWL-ViT's candidates, or the regions of its evidence as in `fast`.

OWL-ViT misses things that are small and have no outline. Then patches explain the tags better than its boxes do.
"""

import numpy as np

from tagbox.core.geometry import area
from tagbox.learning.logistic import apply
from tagbox.learning.verdicts import auc_lead
from tagbox.pipeline.presence import Presence, fit_presence
from tagbox.pipeline.regions import kept_regions
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState
from tagbox.pipeline.training_set import TrainingSet


def with_regions(state: ClassState, on_patches: Presence, settings: Settings) -> ClassState:
    """A class whose main source is its regions. The latent model of patches adds to the evidence and judges tags."""
    weights = state.evidence.weights + settings.regions.latent_weight * on_patches.weights.mean(1, keepdims=True)
    presence = state.presence._replace(trust=on_patches.trust)
    return state._replace(presence=presence, evidence=state.evidence._replace(weights=weights))


def better_on_patches(data: TrainingSet, state: ClassState, settings: Settings) -> Presence | None:
    """The latent model of patches, if the class is small and that model tells its images clearly better.

    Once the user has boxed some images, those weigh the sources in the one ranking, which needs the candidates.
    """
    given = state.supervision
    if len(given.boxes) >= settings.fusion.half_taught or not _is_small(data, state, settings):
        return None
    on_patches = fit_presence(data.on_prototypes, given, settings)
    lead = auc_lead(on_patches.held_out, state.presence.held_out, given.tagged)
    return on_patches if lead > settings.fine.patch_lead else None


def _is_small(data: TrainingSet, state: ClassState, settings: Settings) -> bool:
    tagged = np.flatnonzero(state.supervision.tagged).tolist()
    maps = (apply(state.evidence.mean(), data.images[image].grid()) for image in tagged)
    areas = [area(kept_regions(logits, settings.regions.level, settings.regions)[0]) for logits in maps]
    return bool(np.median(areas) < settings.fine.small**2)
