"""The stages of `accurate` and `fast`, in order. `fast` has no candidates, so it skips stages 4 and 5."""

from dataclasses import replace
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Ints
from tagbox.method import Learned, Task
from tagbox.pipeline.annotating import annotate
from tagbox.pipeline.class_models import class_model, with_users_margins
from tagbox.pipeline.cues import ClassCues, class_cues
from tagbox.pipeline.evidence import fit_evidence
from tagbox.pipeline.model import Detector, PipelineModel
from tagbox.pipeline.presence import fit_presence
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.self_training import SelfTraining
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState, DetectorState, State
from tagbox.pipeline.training_set import TrainingSet, read_training_set
from tagbox.pipeline.zoom import needs_zoom, zoomed_task


def fit(task: Task, reader: FeatureReader, earlier: State) -> Learned[PipelineModel]:
    """Learn every class on whole images, and those that need it again on tiles."""
    settings, indices, state = reader.settings, np.arange(len(task.images)), dict(earlier)
    state[False] = _learn_detector(task, indices, reader, earlier.get(False))
    classes = annotate(task, indices, state[False], reader)  # 7
    zoomed = {label: item for label, item in classes.items() if needs_zoom(task, label, item, settings.zoom)}  # 8
    detectors = [state[False].detector.only(classes.keys() - zoomed)]
    if zoomed:
        (part, tiled), reader = zoomed_task(task, zoomed, settings.zoom), replace(reader, tiled=True)
        state[True] = _learn_detector(part, tiled, reader, earlier.get(True))
        classes |= annotate(part, tiled, state[True], reader)
        detectors.append(state[True].detector)
    return Learned(PipelineModel(settings, [each for each in detectors if each.classes]), classes, state)


def _learn_detector(task: Task, indices: Ints, reader: FeatureReader, earlier: DetectorState | None) -> DetectorState:
    settings = reader.settings
    data = read_training_set(task, indices, reader, earlier.data if earlier else None)  # 1
    learned = parallel_map(partial(_learn_class, task, data, settings, earlier), task.labels)  # 2 to 4
    classes = dict(zip(task.labels, progress.track(learned, "Learning classes", len(task.labels)), strict=True))
    candidates = [image.candidates for image in data.images]
    rankers = SelfTraining(candidates, classes, settings).fit(data.groups, task.seed) if data.encoder else {}  # 5
    models = {label: class_model(data, state, rankers.get(label), settings) for label, state in classes.items()}  # 6
    detector = Detector(reader.tiled, data.encoder, models)
    return with_users_margins(DetectorState(data, classes, rankers, detector), settings)


def _learn_class(
    task: Task, data: TrainingSet, settings: Settings, earlier: DetectorState | None, label: int
) -> ClassState:
    supervision = task.supervision(label)[data.indices]
    if earlier and earlier.data is data and (same := earlier.classes.get(label)) and same.supervision == supervision:
        return same
    presence = fit_presence(data, supervision, settings)  # 2
    evidence = fit_evidence(data, supervision, presence.trusted, task.seed, settings.evidence)  # 3
    cues = class_cues(data, label, presence, evidence, supervision, settings) if data.encoder else ClassCues()  # 4
    return ClassState(supervision, presence, evidence, cues)
