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
from tagbox.pipeline.state import ClassState, PatchTrial
from tagbox.pipeline.training_set import TrainingSet


def with_main_source(data: TrainingSet, state: ClassState, settings: Settings) -> tuple[ClassState, bool]:
    """The state, and whether its main source is now the regions.

    In `accurate` it is if the class is small, and the latent model of patches tells its images better.
    """
    if not data.encoder:
        return _with_regions(state, state.presence, settings), True
    if state.obeyed or not _is_small(data, state, settings):
        return state, False
    state = state._replace(on_patches=(trial := state.on_patches or _try_patches(data, state, settings)))
    if trial.lead > settings.fine.patch_lead:
        return _with_regions(state, trial.presence.confirmed(state.supervision), settings), True
    return state, False


def _try_patches(data: TrainingSet, state: ClassState, settings: Settings) -> PatchTrial:
    """Fine features would let a candidate tell the class from a box that holds the object but does not fit it."""
    given = state.supervision
    on_patches = fit_presence(data.on_prototypes, given, settings)
    on_candidates = fit_presence(data.without_fine_features(), given, settings) if data.pyramids else state.presence
    return PatchTrial(on_patches, auc_lead(on_patches.held_out, on_candidates.held_out, given.tagged))


def _with_regions(state: ClassState, on_patches: Presence, settings: Settings) -> ClassState:
    """A class whose main source is its regions. The latent model of patches adds to the evidence and judges tags."""
    weights = state.evidence.weights + settings.regions.latent_weight * on_patches.weights.mean(1, keepdims=True)
    presence = state.presence._replace(trust=on_patches.trust)
    return state._replace(presence=presence, evidence=state.evidence._replace(weights=weights))


def _is_small(data: TrainingSet, state: ClassState, settings: Settings) -> bool:
    tagged = np.flatnonzero(state.supervision.tagged).tolist()
    maps = (apply(state.evidence.mean(), data.images[image].grid()) for image in tagged)
    areas = [area(kept_regions(logits, settings.regions.level, settings.regions)[0]) for logits in maps]
    return bool(np.median(areas) < settings.fine.small**2)
