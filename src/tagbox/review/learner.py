"""Learning a run again from the record of corrections."""

from collections.abc import Sequence
from dataclasses import replace

from tagbox.data.dataset import Dataset
from tagbox.output.applying import corrected_findings, corrected_job
from tagbox.output.record import Record
from tagbox.review.batches import choose_batch, tagged_dataset
from tagbox.review.folder import ReviewFolder
from tagbox.review.run import Run
from tagbox.runner.findings import Findings, ImageFindings
from tagbox.runner.fitting import Fit, Job, fit_job
from tagbox.runner.predicting import predict_images
from tagbox.runner.runner import Runner, open_runner
from tagbox.runner.screening import describe_dataset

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

    def learn(self, *, whole: bool = False) -> None:
        """Give the folder a run that has learned from its record, in the current batch or in the `whole` set."""
        with self.folder.lock:
            self.folder.refresh()
            run, record, batch = self.folder.run, self.folder.record, self.folder.batch
            if self.is_current() and not (whole and run.partial):
                return
        images = [image for image in run.findings.images if whole or image.digest in batch]
        dataset, teaching = _training_data(run, images, record)
        earlier = self._fit if run is self._learned else None
        with open_runner(run.method, self.device) as runner:
            same = earlier and _names(earlier.job.dataset) == _names(dataset)
            job = corrected_job(earlier.job if earlier and same else _job(runner, run, dataset), teaching)
            self._fit = fit = fit_job(runner, job, earlier and earlier.state, quick=not whole)
            found = fit.findings
            if run.findings.predicted:
                described = runner.describe([image.source for image in images], fit.model)
                found = predict_images(runner, fit.model.allowing(run.false_alarms), described, fit.state)
        findings = corrected_findings(_merged(run.findings, found), record)
        if len(images) < len(run.findings.images) or not whole:
            learned = replace(run, findings=findings, partial=True)
        else:
            learned = replace(run, findings=replace(findings, classes=found.classes), model=fit.model, partial=False)
        with self.folder.lock:
            self._learned = learned
            self.folder.adopt(learned, run)


def _training_data(run: Run, images: Sequence[ImageFindings], record: Record) -> tuple[Dataset, Record]:
    """The tagged images to learn from, and their corrections. A prediction adds its reviewed ones to its origin's."""
    if run.origin:
        earlier, corrected = run.origin.findings.images, {digest for digest, _ in record.standing}
        batch = choose_batch(earlier, run.classes, run.seed)
        images = [image for image in images if image.digest in corrected] + [
            replace(image, source=replace(image.source, name=str(image.source.content)))
            for image in earlier
            if image.digest in batch
        ]
        record = Record([*run.origin.record.acts, *record.acts])
    return tagged_dataset(images, run.classes), record


def _names(dataset: Dataset) -> list[str]:
    return [source.name for source in dataset.images]


def _job(runner: Runner, run: Run, dataset: Dataset) -> Job:
    """With the options that the run was made with."""
    made = (run.origin or run).findings
    prompts = {label: str(item.notes["prompt"]) for label, item in enumerate(made.classes) if "prompt" in item.notes}
    rounds, (images, screening) = made.settings.get("rounds"), describe_dataset(runner, dataset, run.seed)
    job = Job(dataset, images, run.method, None, None if rounds is None else int(rounds), run.seed, prompts)
    return replace(job, screening=screening)


def _merged(earlier: Findings, found: Findings) -> Findings:
    """The earlier findings, with what has since been found in some of their images."""
    newer, lost = {image.source.name: image for image in found.images}, {item.name for item in found.skipped}
    images = [newer.get(image.source.name, image) for image in earlier.images if image.source.name not in lost]
    places = {image: place for place, image in enumerate(images)}
    doubts = [
        replace(doubt, image=places[image])
        for findings in (earlier, found)
        for doubt in findings.doubts
        if (image := findings.images[doubt.image]) in places
    ]
    return replace(earlier, images=images, doubts=doubts, skipped=sorted({*earlier.skipped, *found.skipped}))
