"""The stages of `accurate` and `fast`, in order. `fast` has no candidates, so it skips stages 3, 5 and 6."""

from dataclasses import replace
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Ints
from tagbox.method import Learned, Task
from tagbox.pipeline.annotating import annotate
from tagbox.pipeline.calibration import with_fusion
from tagbox.pipeline.class_models import (
    first_detector,
    object_size,
    run_trials,
    with_fine_encoder,
    with_fitted_regions,
    with_users_margins,
)
from tagbox.pipeline.cues import ClassCues, class_cues
from tagbox.pipeline.evidence import fit_evidence, patch_contrasts
from tagbox.pipeline.main_source import with_main_source
from tagbox.pipeline.model import PipelineModel
from tagbox.pipeline.naming import is_obeyed
from tagbox.pipeline.presence import fit_presence
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.self_training import SelfTraining
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState, DetectorState, State, Trials
from tagbox.pipeline.teaching import with_dense_heads
from tagbox.pipeline.training_set import TrainingSet, read_training_set
from tagbox.pipeline.zoom import does_better, needs_zoom, zoomed_task


def fit(task: Task, reader: FeatureReader, earlier: State) -> Learned[PipelineModel]:
    """Learn every class on whole images, and those that need it again on tiles."""
    settings, indices, state = reader.settings, np.arange(len(task.images)), dict(earlier)
    state[False] = _learn_detector(task, indices, reader, earlier.get(False))
    classes = dict(state[False].outcomes)
    small = {label: item for label, item in classes.items() if needs_zoom(task, label, item, settings.zoom)}  # 11
    zoomed = {}
    if small:
        (part, tiled), reader = zoomed_task(task, small, settings.zoom), replace(reader, tiled=True)
        state[True] = _learn_detector(part, tiled, reader, earlier.get(True))
        zoomed = {k: item for k, item in state[True].outcomes.items() if does_better(item, classes[k], task.tags[:, k])}
    labels = {False: classes.keys() - zoomed, True: set(zoomed)}
    detectors = [state[tiled].detector.only(own) for tiled, own in labels.items() if own]
    return Learned(PipelineModel(settings, detectors), classes | zoomed, state)


def _learn_detector(task: Task, indices: Ints, reader: FeatureReader, earlier: DetectorState | None) -> DetectorState:
    """Whole images get fine features if the user draws boxes, or if a pass without them finds small objects."""
    fine = not reader.tiled and (task.quick or any(map(len, task.corrections.values())))
    state, trials = _learn_main_source(task, indices, reader, earlier, fine=fine)
    small = any(
        object_size(trials[k]) < reader.settings.fine.small and not own.obeyed for k, own in state.pending.items()
    )
    if small and not fine and not reader.tiled:
        del state, trials  # Two training sets would not fit in memory.
        state, trials = _learn_main_source(task, indices, reader, earlier, fine=True)
    if state.data.pyramids or task.corrections:  # 7
        state = with_fitted_regions(with_fine_encoder(state, reader.settings.fine), trials, reader, task.seed)
        state, trials = with_users_margins(state, run_trials(state, reader, task.seed))
    state, trials = with_dense_heads(state, trials, reader, task.seed)  # 8
    state = with_fusion(state, trials, reader.settings)  # 9
    return annotate(task, indices, state, reader)  # 10


def _learn_main_source(
    task: Task, indices: Ints, reader: FeatureReader, earlier: DetectorState | None, *, fine: bool
) -> tuple[DetectorState, Trials]:
    settings, earlier = reader.settings, earlier if earlier and bool(earlier.data.pyramids) == fine else None
    data = read_training_set(task, indices, reader, earlier.data if earlier else None, fine=fine)  # 1
    earlier = earlier if earlier and earlier.data is data and (task.quick or not earlier.quick) else None
    learned = parallel_map(partial(_learn_class, task, data, settings, earlier), task.labels)  # 2 to 5
    classes = dict(zip(task.labels, progress.track(learned, "Learning classes", len(task.labels)), strict=True))
    candidates = [image.candidates for image in data.images]
    ranked = {label: own for label, own in classes.items() if own.cues.rows}
    rankers = SelfTraining(candidates, data.groups, ranked, settings, task.seed).fit() if ranked else {}  # 6
    state = first_detector(data, classes, rankers, reader)
    state = state.keeping(earlier, task.tags) if earlier and task.quick else state
    return state, run_trials(state, reader, task.seed)


def _learn_class(
    task: Task, data: TrainingSet, settings: Settings, earlier: DetectorState | None, label: int
) -> ClassState:
    given, before = task.supervision(label)[data.indices], earlier.classes.get(label) if earlier else None
    if before and before.supervision == given:
        return before
    if before and task.quick and np.array_equal(before.supervision.tagged, given.tagged):
        presence, contrasts, on_patches = before.presence.confirmed(given), before.contrasts, before.on_patches
    else:
        presence, contrasts, on_patches = fit_presence(data, given, settings), {}, None  # 2
    obeyed = bool(data.encoder) and is_obeyed(data, label, given, settings, prompted=label in task.prompts)  # 3
    if not obeyed and not contrasts:
        contrasts = patch_contrasts(data, given.tagged, presence.trusted, task.seed, settings.evidence)
    evidence = fit_evidence(data, given, presence.trusted, label if obeyed else contrasts, task.seed, settings)  # 4
    state = ClassState(given, presence, obeyed, evidence, ClassCues(), contrasts, on_patches)
    state, by_regions = with_main_source(data, state, settings)
    if by_regions:
        return state
    return state._replace(cues=class_cues(data, label, presence, evidence, given, settings, obeyed=obeyed))  # 5
