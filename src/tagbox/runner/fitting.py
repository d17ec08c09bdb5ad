"""Learning from a dataset and the user's corrections, and judging the outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.data.dataset import Dataset
from tagbox.method import Finding, Learned, Task
from tagbox.pipeline.settings import Settings
from tagbox.runner.findings import ClassFindings, Doubt, Findings, ImageFindings
from tagbox.runner.images import Corrections, DistinctImages, learnable
from tagbox.runner.model import Model
from tagbox.runner.outcomes import class_findings, corrected_finding, disbelieved, image_findings
from tagbox.runner.runner import Runner


@dataclass(frozen=True, eq=False)
class Job:
    """All that decides the outcome of a fit. See `Annotator`."""

    dataset: Dataset
    images: DistinctImages
    method: str
    settings: Settings | None
    rounds: int | None
    seed: int
    prompts: Mapping[int, str] = field(default_factory=dict)
    corrections: Corrections = field(default_factory=Corrections)


@dataclass(frozen=True, eq=False)
class Fit:
    """A job, its outcome, and the method's state, from which a job with other corrections can start."""

    job: Job
    model: Model
    findings: Findings
    state: Any


def fit_job(runner: Runner, job: Job, state: Any = None, *, quick: bool = False) -> Fit:
    """Learn the classes that have enough images. For `quick`, see `Task`."""
    dataset, images, corrections = job.dataset, job.images, job.images.by_place(job.corrections)
    given, warnings = images.merge_tags(dataset.tags)
    tags = given.copy()
    for pair, xyxy in corrections.items():  # A drawn box adds its tag, and deleting every box removes it.
        tags[pair] = len(xyxy) > 0
    enough = tags & learnable(tags, dataset.classes)
    task = Task(images.distinct, dataset.classes, enough, corrections, job.rounds, job.seed, job.prompts, quick)
    learned = runner.method.fit(task, runner.store, state)
    judged = [class_findings(name, learned.classes.get(k), tags[:, k], images) for k, name in enumerate(task.classes)]
    classes = [item for item, _ in judged]
    doubted = {label: places for label, (_, places) in enumerate(judged)}
    uncertain = np.column_stack([np.isin(np.arange(len(tags)), places) for places in doubted.values()])
    findings = Findings(
        root=dataset.root,
        classes=classes,
        images=[
            replace(image, given=_labels(given[place]), uncertain=_labels(uncertain[place]))
            for image, place in zip(_annotated(job, task, tags, learned, classes), images.places, strict=True)
        ],
        skipped=sorted([*dataset.skipped, *images.skipped]),
        doubts=list(_doubts(runner, images, tags, learned, doubted)),
        settings={"method": job.method, "rounds": job.rounds, "seed": job.seed, "preview": dataset.sampled},
        warnings=warnings,
    )
    return Fit(job, Model(job.method, classes, task.labels, learned.model), findings, learned.state)


def _labels(row: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(row).tolist())


def _annotated(
    job: Job, task: Task, tags: Mask, learned: Learned[Any], classes: Sequence[ClassFindings]
) -> Iterator[ImageFindings]:
    """Each file with the findings of its tags. The user's boxes replace ours, in every copy of their image."""
    for file, place in zip(job.images.files, job.images.places.tolist(), strict=True):
        own = _labels(tags[place])
        found: dict[int, Finding] = {
            label: disbelieved(finding) if classes[label].unresolved else finding
            for label in own
            if label in learned.classes and (finding := learned.classes[label].findings.get(place))
        }
        corrected = [label for label in range(len(classes)) if (place, label) in task.corrections]
        for label in corrected:
            found[label] = corrected_finding(task.corrections[place, label], found.get(label))
        yield image_findings(file, found, own, corrected)


def _doubts(
    runner: Runner, images: DistinctImages, tags: Mask, learned: Learned[Any], doubted: Mapping[int, Sequence[int]]
) -> Iterator[Doubt]:
    """Each label's doubted images, with the box that the model of that class alone likes best."""
    for label, places in doubted.items():
        own = [images.distinct[place] for place in places]
        found = runner.method.detect(learned.model, own, [label], runner.store, learned.state) if own else ()
        for findings, place, image in zip(found, places, own, strict=True):
            best = image_findings(image, findings).candidates[:1]
            yield Doubt(images.first_file(place), label, bool(tags[place, label]), best)
