"""Learning a run again from the record of corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tagbox.data.dataset import Dataset
from tagbox.data.images import ImageSource
from tagbox.output.applying import corrected_findings, corrected_job
from tagbox.output.record import Record
from tagbox.review.folder import ReviewFolder
from tagbox.review.run import Run
from tagbox.runner.fitting import Fit, Job, fit_job
from tagbox.runner.predicting import predict_images
from tagbox.runner.runner import Runner, open_runner

SLOW_METHODS = ("classic",)
"""These keep nothing in memory and take minutes, so they learn only when asked."""


class Learner:
    """Holds the last fit, from which the next one starts. One thread at a time may learn."""

    def __init__(self, folder: ReviewFolder, device: str) -> None:
        self.folder, self.device = folder, device
        self._fit: Fit | None = None
        self._learned: Run | None = None

    def is_automatic(self) -> bool:
        """Whether to learn unasked. A prediction without its origin would start afresh, and might get worse."""
        run = self.folder.run
        return run.method not in SLOW_METHODS and (bool(run.origin) or not run.findings.predicted)

    def is_current(self) -> bool:
        """Whether all that the record holds has been learned."""
        return self.folder.run is self._learned and not self.folder.has_news

    def learn(self) -> None:
        """Give the folder a run that has learned from its record as it is now."""
        with self.folder.lock:
            self.folder.refresh()
            if self.is_current():
                return
            run, record = self.folder.run, self.folder.record
        dataset, teaching = _training_data(run, record)
        if run is not self._learned or (self._fit and _names(self._fit.job.dataset) != _names(dataset)):
            self._fit = None
        with open_runner(run.method, self.device) as runner:
            job, state = (self._fit.job, self._fit.state) if self._fit else (_job(runner, run, dataset), None)
            self._fit = fit = fit_job(runner, corrected_job(job, teaching), state)
            found = fit.findings
            if run.findings.predicted:
                images = runner.describe([image.source for image in run.findings.images], fit.model)
                found = predict_images(runner, fit.model, images, fit.state)
        skipped = sorted({*run.findings.skipped, *found.skipped})
        found = replace(run.findings, classes=found.classes, images=found.images, doubts=found.doubts, skipped=skipped)
        learned = replace(run, findings=corrected_findings(found, record), model=fit.model)
        with self.folder.lock:
            self._learned = learned
            self.folder.adopt(learned, run)


def _training_data(run: Run, record: Record) -> tuple[Dataset, Record]:
    """The tagged images to learn from, and their corrections.

    A prediction adds its reviewed images to those of its origin. Without that, what it found stands in for tags.
    """
    if not run.findings.predicted:
        return _dataset(run, [(image.source, image.given) for image in run.findings.images]), record
    images = [image for image in corrected_findings(run.findings, record).images if image.corrected or not run.origin]
    tagged = [(image.source, tuple(image.boxes.labels.tolist())) for image in images]
    if not run.origin:
        return _dataset(run, tagged), record
    for image in run.origin.findings.images:
        tagged.append((replace(image.source, name=str(image.source.content)), image.given))
    return _dataset(run, tagged), Record([*run.origin.record.acts, *record.acts])


def _dataset(run: Run, tagged: Sequence[tuple[ImageSource, tuple[int, ...]]]) -> Dataset:
    tags = np.zeros((len(tagged), len(run.classes)), bool)
    for row, (_, labels) in zip(tags, tagged, strict=True):
        row[list(labels)] = True
    return Dataset(run.findings.root, tuple(source for source, _ in tagged), run.classes, tags)


def _names(dataset: Dataset) -> list[str]:
    return [source.name for source in dataset.images]


def _job(runner: Runner, run: Run, dataset: Dataset) -> Job:
    """With the options that the run was made with."""
    made = (run.origin or run).findings
    prompts = {label: str(item.notes["prompt"]) for label, item in enumerate(made.classes) if "prompt" in item.notes}
    rounds, seed = made.settings.get("rounds"), int(made.settings.get("seed") or 0)
    images = runner.describe(dataset.images)
    return Job(dataset, images, run.method, None, None if rounds is None else int(rounds), seed, prompts)
