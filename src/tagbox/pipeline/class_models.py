"""Stage 6: each class's model, put together from the earlier stages and fitted to how the user draws boxes."""

from dataclasses import replace

import numpy as np

from tagbox.learning.margins import fit_margins
from tagbox.pipeline.model import ClassModel
from tagbox.pipeline.regions import fit_level, smoothed_logits
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState, DetectorState, FoldedRanker
from tagbox.pipeline.training_set import TrainingSet


def class_model(data: TrainingSet, state: ClassState, folded: FoldedRanker | None, settings: Settings) -> ClassModel:
    """The model, as yet without margins. Without negatives there is no latent model, so a classifier tells presence."""
    latent = state.presence.weights.mean(1)
    if folded:
        ranker = folded.mean()
        return ClassModel(latent if latent.any() else ranker.classifier, state.evidence, settings.regions.level, ranker)
    evidence = state.evidence + settings.regions.latent_weight * latent
    boxed = state.supervision.boxes.items()
    examples = [(smoothed_logits([evidence], data.images[i].grid(), settings.regions)[0], xyxy) for i, xyxy in boxed]
    return ClassModel(latent if latent.any() else evidence, evidence, fit_level(examples, settings.regions))


def with_users_margins(state: DetectorState, settings: Settings) -> DetectorState:
    """Give each class the margins that turn its kept boxes, in the corrected images, into the user's."""
    corrected = {image for own in state.classes.values() for image in own.supervision.boxes}
    found, classes = {image: state.detect_tags(settings, image) for image in corrected}, {}
    for label, model in state.detector.classes.items():
        pairs = []
        for image, xyxy in state.classes[label].supervision.boxes.items():
            ours = found[image][label]
            pairs.append((ours.xyxy[ours.kept], xyxy * np.tile(state.data.images[image].size_wh, 2)))
        classes[label] = replace(model, margins=fit_margins(pairs))
    return replace(state, detector=replace(state.detector, classes=classes))
