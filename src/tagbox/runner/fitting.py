"""Learning from a dataset and the user's corrections, and judging the outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.data.dataset import Dataset
from tagbox.method import Finding, Learned, Task
from tagbox.pipeline.settings import Settings
from tagbox.runner.findings import ClassFindings, Doubt, Findings, ImageFindings
from tagbox.runner.images import Corrections, DistinctImages, learnable
from tagbox.runner.knowledge import Knowledge
from tagbox.runner.model import Model
from tagbox.runner.outcomes import class_findings, corrected_finding, detected, disbelieved, image_findings
from tagbox.runner.runner import Runner
from tagbox.runner.screening import Screening
from tagbox.runner.unsorted import find_unknown, unsettled, without_negatives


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
    screening: Screening = field(default_factory=Screening)

    @cached_property
    def knowledge(self) -> Knowledge:
        """A copy among the unsorted images is what its original is."""
        images, dataset = self.images, self.dataset
        given, unsorted = images.in_any_copy(dataset.tags), images.in_every_copy(dataset.is_unsorted)
        return Knowledge(given, unsorted, images.by_place(self.corrections), self.screening)


@dataclass(frozen=True, eq=False)
class Fit:
    """A job, its outcome, and the method's state, from which a job with other corrections can start."""

    job: Job
    model: Model
    findings: Findings
    state: Any


def fit_job(runner: Runner, job: Job, state: Any = None, *, quick: bool = False) -> Fit:
    """Learn the classes that have enough images. For `quick`, see `Task`."""
    dataset, images, knowledge = job.dataset, job.images, job.knowledge
    learned = _learn(runner, job, state, quick)
    judged = [
        class_findings(name, learned.classes.get(k), k, knowledge, images) for k, name in enumerate(dataset.classes)
    ]
    classes, doubted = [item for item, _ in judged], {label: places for label, (_, places) in enumerate(judged)}
    model = Model(job.method, classes, sorted(learned.classes), learned.model)
    predicted = find_unknown(runner, model, images, knowledge, learned.state)
    for label in filter(knowledge.lacks_negatives.__getitem__, model.labels):
        unsorted = [found[label] for found in predicted.values() if label in found]
        classes[label] = without_negatives(classes[label], learned.classes[label], unsorted)
    findings = Findings(
        root=dataset.root,
        classes=classes,
        images=list(_annotated(job, learned, classes, predicted, doubted)),
        skipped=sorted([*dataset.skipped, *images.skipped]),
        doubts=list(_doubts(runner, images, knowledge.tags, learned, doubted)),
        settings={"method": job.method, "rounds": job.rounds, "seed": job.seed, "preview": dataset.sampled},
        warnings=images.merge_tags(dataset.tags, dataset.is_unsorted)[1],
    )
    return Fit(job, replace(model, classes=classes), findings, learned.state)


def _learn(runner: Runner, job: Job, state: Any, quick: bool) -> Learned[Any]:
    """The method sees only the images to learn from. Its outcome is given by place among all distinct ones."""
    knowledge, classes, distinct = job.knowledge, job.dataset.classes, job.images.distinct
    recalled = np.intersect1d(job.screening.left_out, knowledge.taught)
    runner.store.describe_more([distinct[place] for place in recalled], runner.method.describers())
    tags = (knowledge.tags & learnable(knowledge.tags, classes))[knowledge.taught]
    images, corrections = [distinct[place] for place in knowledge.taught], knowledge.taught_corrections()
    task = Task(images, classes, tags, corrections, job.rounds, job.seed, job.prompts, quick)
    learned = runner.method.fit(task, runner.store, state)
    return replace(learned, classes={label: knowledge.spread(item, label) for label, item in learned.classes.items()})


def _labels(row: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(row).tolist())


def _annotated(
    job: Job,
    learned: Learned[Any],
    classes: Sequence[ClassFindings],
    predicted: Mapping[int, Mapping[int, Finding]],
    doubted: Mapping[int, Sequence[int]],
) -> Iterator[ImageFindings]:
    """Each file with the findings of its tags, or with those that were `predicted` for it."""
    knowledge = job.knowledge
    screened = set(np.setdiff1d(job.screening.left_out, knowledge.taught).tolist())
    for file, place in zip(job.images.files, job.images.places.tolist(), strict=True):
        guessed = predicted.get(place, {})
        found = detected(guessed, classes) | _of_tags(place, knowledge, learned, classes)
        uncertain = unsettled(guessed, classes, _labels(knowledge.unknown[place]))
        yield replace(
            image_findings(file, found, _labels(knowledge.tags[place]), _labels(knowledge.corrected[place])),
            given=_labels(knowledge.given[place]),
            uncertain=tuple(sorted(uncertain.union(label for label, places in doubted.items() if place in places))),
            unsorted=bool(knowledge.unsorted[place]),
            screened=place in screened,
        )


def _of_tags(
    place: int, knowledge: Knowledge, learned: Learned[Any], classes: Sequence[ClassFindings]
) -> dict[int, Finding]:
    """The user's boxes replace ours, in every copy of their image."""
    found = {
        label: disbelieved(finding) if classes[label].unresolved else finding
        for label in _labels(knowledge.tags[place])
        if label in learned.classes and (finding := learned.classes[label].findings.get(place))
    }
    for label in _labels(knowledge.corrected[place]):
        found[label] = corrected_finding(knowledge.corrections[place, label], found.get(label))
    return found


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
