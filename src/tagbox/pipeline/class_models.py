"""Stage 7: each class's model, put together from the earlier stages and fitted to how the user draws boxes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tagbox.compute.threads import parallel_map
from tagbox.core.geometry import area
from tagbox.learning.margins import fit_margins
from tagbox.pipeline.fine import FineEncoder, normal_prototypes
from tagbox.pipeline.model import ClassModel, Detector
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.regions import fit_level
from tagbox.pipeline.settings import FineSettings, Settings
from tagbox.pipeline.sharpening import fit_sharp_evidence
from tagbox.pipeline.sources import Sources, sharp_logits
from tagbox.pipeline.state import ClassState, DetectorState, FoldedRanker, Trials
from tagbox.pipeline.training_set import TrainingSet


def first_detector(
    data: TrainingSet, classes: Mapping[int, ClassState], rankers: Mapping[int, FoldedRanker], reader: FeatureReader
) -> DetectorState:
    """A detector that has the main source alone."""
    models = {label: _class_model(state, rankers.get(label), reader.settings) for label, state in classes.items()}
    return DetectorState(data, classes, rankers, Detector(reader.tiled, data.encoder, models))


def with_fine_encoder(state: DetectorState, settings: FineSettings) -> DetectorState:
    """If the run has fine features, give the detector their projection, and what is normal in the background."""
    data, classes = state.data, state.classes.values()
    if state.detector.fine or not data.pyramids:
        return state
    tagged = np.any([own.supervision.tagged for own in classes], axis=0)
    trusted = np.all([own.presence.trusted for own in classes], axis=0) | tagged
    background = [data.images[i].prototypes for i in data.similar_negatives(tagged, trusted, settings.normal_images)]
    fine = FineEncoder(data.pyramids.encoder, normal_prototypes(background, settings.normal_patches))
    return replace(state, detector=replace(state.detector, fine=fine))


def run_trials(state: DetectorState, reader: FeatureReader, seed: int) -> Trials:
    """Apply the detector as it stands."""
    chosen = {}
    for label, (given, presence, *_) in state.pending.items():
        guessed = state.data.varied(np.flatnonzero(given.tagged & presence.trusted & ~given.corrected), seed)
        chosen[label] = [*given.boxes, *guessed[: reader.settings.dense.guessed_images]]
    images = sorted({image for own in chosen.values() for image in own})
    found = dict(zip(images, parallel_map(partial(state.sources, reader), images), strict=True))
    return {label: {image: found[image][label] for image in own} for label, own in chosen.items()}


def object_size(trial: Mapping[int, Sources]) -> float:
    """The median size of the main source's best boxes, as a share of the image's."""
    return float(np.sqrt(np.median([area(sources.main.xyxy[0]) for sources in trial.values()])))


def with_fitted_regions(state: DetectorState, trials: Trials, reader: FeatureReader, seed: int) -> DetectorState:
    """Sharpen the evidence of small objects, and end each class's regions where the user's boxes end."""

    def fitted(label: int) -> ClassModel:
        own, settings, sharp = state.classes[label], reader.settings, None
        maps, boxes = {image: sources.evidence for image, sources in trials[label].items()}, own.supervision.boxes
        if state.data.pyramids and object_size(trials[label]) < settings.fine.small:
            sharp = fit_sharp_evidence(state.data, own, maps, reader, seed)
            maps = {image: sharp_logits(sharp, state.data.pyramid_of(reader, image), settings) for image in boxes}
        examples = [(maps[image], xyxy) for image, xyxy in boxes.items()]
        level = fit_level(examples, settings.regions.level if sharp is None else settings.fine.level, settings.regions)
        return replace(state.detector.classes[label], sharp_evidence=sharp, level=level)

    return state.with_models(dict(zip(trials, parallel_map(fitted, trials), strict=True)))


def with_users_margins(state: DetectorState, trials: Trials) -> tuple[DetectorState, Trials]:
    """Give each class the margins that turn the main source's boxes, in the corrected images, into the user's."""
    models, widened = {}, {}
    for label, trial in trials.items():
        boxes = state.classes[label].supervision.boxes
        margins = fit_margins((trial[i].main.xyxy[trial[i].main.kept], xyxy) for i, xyxy in boxes.items())
        models[label] = replace(state.detector.classes[label], margins=margins)
        widened[label] = {image: sources.with_margins(margins) for image, sources in trial.items()}
    return state.with_models(models), widened


def _class_model(state: ClassState, folded: FoldedRanker | None, settings: Settings) -> ClassModel:
    """Without negatives there is no latent model, so a classifier tells presence."""
    latent, evidence, ranker = state.presence.weights.mean(1), state.evidence.mean(), folded.mean() if folded else None
    presence = latent if latent.any() else ranker.classifier if ranker else evidence
    return ClassModel(presence, evidence, settings.regions.level, ranker, obeyed=state.obeyed)
