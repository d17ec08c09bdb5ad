"""Stage 10: the boxes of all tagged images, whether or not they were in the training set."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.features.store import Described
from tagbox.learning.trust import fit_trust
from tagbox.method import Exhibit, Finding, LearnedClass, Task
from tagbox.pipeline.model import Detector
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.scoring import detect, presences, read_for
from tagbox.pipeline.state import DetectorState

EXHIBITED = 8


def annotate(task: Task, indices: Ints, state: DetectorState, reader: FeatureReader) -> DetectorState:
    """Give each class its outcome in the task's images at `indices`. Those outside the training set are read here."""
    sample, rest = state.data.indices, np.setdiff1d(indices, state.data.indices)
    held_out = {label: np.full(len(task.images), np.nan) for label in state.pending}
    for cells in {model.dense.cells for model in state.detector.classes.values() if model.dense}:
        labels = [k for k, model in state.detector.classes.items() if model.dense and model.dense.cells == cells]
        images = [task.images[index] for index in indices if task.tags[index, labels].any()]
        reader.describe_cells(images, cells, state.data.pyramids)
    tagged = np.flatnonzero(task.tags[sample][:, list(state.pending)].any(1))
    found = parallel_map(partial(state.detect_tags, reader), tagged.tolist())
    by_image = dict(zip(sample[tagged].tolist(), progress.track(found, "Finding boxes", len(tagged)), strict=True))
    items = [(task.images[index], task.tags[index]) for index in rest]
    results = reader.store.workers.map(partial(_detect_unseen, reader, state.detector), items)
    for (scores, findings), index in zip(progress.track(results, "Finding more boxes", len(rest)), rest, strict=True):
        by_image[int(index)] = findings
        for label, row in held_out.items():
            row[index] = scores[label]
    classes = dict(state.outcomes)
    for label, (_, presence, obeyed, _, cues, *_) in state.pending.items():
        trust: Floats = np.ones(len(task.images))
        held_out[label][sample], trust[sample] = presence.held_out, presence.trust
        if len(rest):  # The further scores show better how often tags are wrong.
            trust = fit_trust(held_out[label], task.tags[:, label], task.supervision(label).corrected)
        own = {index: findings[label] for index, findings in by_image.items() if label in findings}
        weighed = _weighed(own, trust, reader.settings.presence.least_trust)
        objectives = presence.objectives if task.rounds != 0 else []
        notes: dict[str, str | float | bool] = (
            {"weight of the name": round(float(cues.word_shares[-1]), 2), "name obeyed": obeyed} if cues.rows else {}
        )
        notes |= {"prompt": task.prompts[label]} if label in task.prompts else {}
        dense = state.detector.classes[label].dense
        notes |= {
            "main source": "candidates" if cues.rows else "regions",
            "zoomed": reader.tiled,
            "dense head": bool(dense),
            "closer look": bool(dense and dense.cells > reader.settings.features.cells),
        }
        classes[label] = LearnedClass(weighed, held_out[label], trust, objectives, _exhibits(own), notes)
    return replace(state, outcomes=classes)


def _detect_unseen(
    reader: FeatureReader, detector: Detector, item: tuple[Described, Mask]
) -> tuple[dict[int, float], dict[int, Finding]]:
    """For an image and its tags: the presence of every class, and a finding for each tag."""
    image, pyramid_of = read_for(detector, reader, item[0])
    tagged = detector.only(set(np.flatnonzero(item[1]).tolist()))
    present = dict.fromkeys(tagged.classes, 1.0)
    findings = detect(tagged, reader.settings, image, pyramid_of, present) if present else {}
    return presences(detector.classes, reader.settings, image), findings


def _weighed(findings: Mapping[int, Finding], trust: Floats, least_trust: float) -> dict[int, Finding]:
    """A finding assumes that its image's tag is right, so it counts only as far as the tag can be trusted."""
    return {
        index: replace(item, scores=item.scores * trust[index], kept=item.kept & (trust[index] > least_trust))
        for index, item in findings.items()
    }


def _exhibits(findings: Mapping[int, Finding]) -> list[Exhibit]:
    """The boxes that the method is most and least sure of."""
    ranked = sorted(findings, key=lambda index: -findings[index].scores[0])
    crops = [(index, tuple(findings[index].xyxy[0].tolist())) for index in ranked]
    rows = {"Most typical boxes": crops[:EXHIBITED], "Least typical boxes": crops[EXHIBITED:][-EXHIBITED:]}
    return [Exhibit(title, crops=tuple(row)) for title, row in rows.items() if row]
