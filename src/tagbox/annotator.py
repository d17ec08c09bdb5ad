"""Tags in, boxes out: the estimator that runs any of the methods."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagbox.data.dataset import Dataset
from tagbox.data.images import ImageSource
from tagbox.data.sources import Images, PathLike, image_sources
from tagbox.errors import InputError, TagboxError
from tagbox.output.annotations import Annotations
from tagbox.output.applying import corrected_findings, corrected_job
from tagbox.output.folder import finish_interrupted
from tagbox.output.handouts import Handout
from tagbox.output.history import BatchFile, History, KnownBoxes, read_batches
from tagbox.output.importing import Batch
from tagbox.output.model_file import read_model, write_model
from tagbox.output.summary import read_summary
from tagbox.pipeline.settings import Settings
from tagbox.runner.findings import Findings, continued
from tagbox.runner.fitting import Fit, Job, fit_job
from tagbox.runner.images import learnable
from tagbox.runner.model import Model
from tagbox.runner.predicting import predict_images
from tagbox.runner.prompts import prompts_by_label
from tagbox.runner.runner import Runner, open_runner
from tagbox.runner.screening import describe_dataset

log = logging.getLogger(__name__)


class Annotator:
    """Learns where the objects are from tagged images.

    Args:
        method: "accurate", "fast" or "classic".
        prompts: By class, the words for what to box, such as {"defect": "hairline crack"}. Only for `accurate`.
        rounds: The most rounds of latent learning: 0 for none, None for the method's default.
        random_state: The same images, tags and seed give the same boxes.
        device: Where the networks run: "cpu", "cuda", "mps", or "auto" for a GPU if there is one.
        ray: The "HOST:PORT" of a Ray cluster to spread the work over, or "local" to start one.
        settings: Other numbers for `accurate` or `fast`, for experiments. Their names may change with any release.

    Attributes:
        annotations_: The boxes of the images that `fit` was given.
        model_: What `predict` needs.
        batches_: What each batch of `boxes` added to the corrections.
        fit_, history_: What `refit` needs.
    """

    annotations_: Annotations
    model_: Model
    batches_: list[Batch]
    fit_: Fit
    history_: History

    def __init__(
        self,
        method: str = "accurate",
        *,
        prompts: Mapping[str, str] | None = None,
        rounds: int | None = None,
        random_state: int = 0,
        device: str = "auto",
        ray: str | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.method = method
        self.prompts = prompts
        self.rounds = rounds
        self.random_state = random_state
        self.device = device
        self.ray = ray
        self.settings = settings

    def __repr__(self) -> str:
        defaults = Annotator().get_params()
        changed = (f"{key}={value!r}" for key, value in self.get_params().items() if value != defaults[key])
        return f"Annotator({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's `clone` wants them."""
        names = ("method", "prompts", "rounds", "random_state", "device", "ray", "settings")
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments."""
        vars(self).update(type(self)(**self.get_params() | params).get_params())
        return self

    @property
    def classes_(self) -> tuple[str, ...]:
        """The class names that labels index."""
        return tuple(item.name for item in self._fitted().classes)

    def fit(self, dataset: Dataset, boxes: KnownBoxes | None = None, *, output: PathLike | None = None) -> Self:
        """Learn every class and box its tagged images.

        Args:
            dataset: The images and their tags.
            boxes: Boxes that the user drew or corrected: a path, a `BoxSet`, or a list of those, the later winning.
            output: The output folder to go on from: its corrections and class ids hold, and `boxes` are compared with
                what it handed out. It need not exist, and only `annotations_.save` writes to it.
        """
        self._check(dataset)
        history = History(None if output is None else Path(output).expanduser().resolve())
        if history.folder:
            finish_interrupted(history.folder)
        files, rounds = _files(boxes, dataset), None if self.rounds is None else int(self.rounds)
        if not dataset.classes:
            dataset = _with_drawn_classes(dataset, history.drawn_classes(files))
        if history.folder:
            dataset = _continued(dataset, list(read_summary(history.folder).get("classes", ())))
        prompts = prompts_by_label({} if self.prompts is None else self.prompts, dataset.classes, self.method)
        with open_runner(self.method, self.device, self.ray, self.settings) as runner:
            images, screening = describe_dataset(runner, dataset, int(self.random_state))
            job = Job(dataset, images, self.method, self.settings, rounds, int(self.random_state), prompts)
            return self._learn(runner, replace(job, screening=screening), history, files)

    def refit(self, boxes: KnownBoxes | None = None) -> Self:
        """Add `boxes` to the corrections and learn again, from the features that `fit` holds in memory.

        What the output folder's record has gained meanwhile is learned from too.
        """
        if not hasattr(self, "fit_"):
            raise TagboxError("refit goes on from fit, which this Annotator has not run. Call fit(dataset, boxes).")
        job, files = self.fit_.job, _files(boxes, self.fit_.job.dataset)
        if files:
            self.history_.handouts.append(Handout.of(self.annotations_.findings))
        with open_runner(job.method, self.device, self.ray, job.settings) as runner:
            return self._learn(runner, job, self.history_, files, self.fit_.state)

    def predict(
        self, images: Images | Dataset, *, exclude: Iterable[PathLike] = (), false_alarms: float | None = None
    ) -> Annotations:
        """Box the learned classes in untagged images. An image that shows none gets no box.

        Args:
            images: A folder, a file, a Pillow image, an RGB array, or a sequence of those.
            exclude: Subfolders to pass over.
            false_alarms: The share of the images without a class that may get a box of it. More gives fewer misses.
        """
        model = self._fitted().allowing(false_alarms)
        sources = images.images if isinstance(images, Dataset) else image_sources(images, exclude)
        with open_runner(model.method, self.device, self.ray) as runner:
            return _annotations(predict_images(runner, model, runner.describe(sources, model)), sources)

    def save(self, path: PathLike) -> None:
        """Write the model to a file. Only an earlier model is replaced."""
        write_model(self._fitted(), Path(path).expanduser())

    @classmethod
    def load(cls, path: PathLike, *, device: str = "auto", ray: str | None = None) -> Self:
        """An annotator that can `predict`, from a model file or an output folder that holds one."""
        path = Path(path).expanduser()
        model = read_model(path / "model.tagbox" if path.is_dir() else path)
        annotator = cls(model.method, device=device, ray=ray)
        annotator.model_ = model
        return annotator

    def _learn(self, runner: Runner, job: Job, history: History, files: list[BatchFile], state: Any = None) -> Self:
        batches = history.add(files, job.images.files, job.dataset.classes, job.dataset.unsorted) if files else []
        record = history.record()
        fit = fit_job(runner, corrected_job(job, record), state)
        warnings = [*fit.findings.warnings, *(warning for batch in batches for warning in batch.warnings)]
        findings = corrected_findings(replace(fit.findings, warnings=warnings), record)
        self.fit_, self.model_, self.history_, self.batches_ = fit, fit.model, history, batches
        self.annotations_ = _annotations(findings, job.dataset.images, fit.model, history)
        return self

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise TagboxError("This Annotator has learned nothing yet. Call fit, or use Annotator.load.")
        return self.model_

    def _check(self, dataset: object) -> None:
        """Refuse what can be seen to be wrong before the slow work."""
        if not isinstance(dataset, Dataset):
            raise InputError(f"fit takes a Dataset, not {type(dataset).__name__}. See Dataset.from_folder.")
        for name, value in (("rounds", self.rounds or 0), ("random_state", self.random_state)):
            if not isinstance(value, Integral) or not 0 <= int(value) < 2**32:
                raise InputError(f"{name} must be a whole number from 0 to {2**32 - 1}, not {value!r}.")
        if not dataset.unsorted:  # Else boxes may add tags.
            learnable(dataset.tags, dataset.classes)


def _files(boxes: KnownBoxes | None, dataset: Dataset) -> list[BatchFile]:
    return [] if boxes is None else list(read_batches(boxes, (image.name for image in dataset.images)))


def _with_drawn_classes(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    """For unsorted images where no tag names a class."""
    if not classes:
        raise InputError(
            "No image is tagged or boxed, so there is nothing to learn. Put a few photos of each class in a folder "
            "of its name, or draw their boxes in about three photos and give that file to --boxes."
        )
    return replace(dataset, classes=classes, tags=np.zeros((len(dataset), len(classes)), bool))


def _continued(dataset: Dataset, earlier: Sequence[str]) -> Dataset:
    """The dataset with the earlier classes at their labels, so that the model numbers them as the folder does."""
    classes, labels = continued(earlier, dataset.classes)
    tags = np.zeros((len(dataset), len(classes)), bool)
    tags[:, labels] = dataset.tags
    return replace(dataset, classes=classes, tags=tags)


def _annotations(
    findings: Findings, sources: Sequence[ImageSource], model: Model | None = None, history: History | None = None
) -> Annotations:
    """Log what the user should know."""
    for warning in findings.warnings:
        log.warning("%s", warning)
    for item in findings.classes:
        if item.unresolved:
            log.warning("The class '%s' is unresolved and gets no boxes: %s.", item.name, item.unresolved)
    return Annotations(findings, tuple(source.name for source in sources), model, history)
