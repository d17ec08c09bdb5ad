"""Tags in, boxes out: the estimator that runs any of the methods."""

import logging
import os
import zipfile
from collections.abc import Iterable
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from tagbox.data.boxes import BoxSet
from tagbox.data.dataset import Dataset
from tagbox.data.findings import Findings
from tagbox.data.sources import Images, PathLike, image_sources
from tagbox.errors import InputError, TagboxError
from tagbox.formats import read_boxes
from tagbox.methods.annotations import Annotations
from tagbox.methods.gallery import learnable
from tagbox.methods.history import Handout, recall, remember
from tagbox.methods.known import Known, find_known
from tagbox.methods.model_file import Model, read_model, write_model
from tagbox.methods.runner import running

log = logging.getLogger(__name__)


class Annotator:
    """Learns where the objects are from tagged images.

    Args:
        method: "accurate", "fast" or "classic".
        rounds: The most rounds of latent learning: 0 for none, None for the method's default.
        random_state: The same images, tags and seed give the same boxes.
        device: Where the networks run: "cpu", "cuda", "mps", or "auto" for a GPU if there is one.
        ray: The "HOST:PORT" of a Ray cluster to spread the work over, or "local" to start one.

    Attributes:
        annotations_: The boxes of the images that `fit` was given.
        model_: What `predict` needs.
    """

    annotations_: Annotations
    model_: Model

    def __init__(
        self,
        method: str = "accurate",
        *,
        rounds: int | None = None,
        random_state: int = 0,
        device: str = "auto",
        ray: str | None = None,
    ) -> None:
        self.method = method
        self.rounds = rounds
        self.random_state = random_state
        self.device = device
        self.ray = ray

    def __repr__(self) -> str:
        defaults = Annotator().get_params()
        changed = (f"{key}={value!r}" for key, value in self.get_params().items() if value != defaults[key])
        return f"Annotator({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's `clone` wants them."""
        return {name: getattr(self, name) for name in ("method", "rounds", "random_state", "device", "ray")}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments."""
        vars(self).update(type(self)(**self.get_params() | params).get_params())
        return self

    @property
    def classes_(self) -> tuple[str, ...]:
        """The class names that labels index."""
        return tuple(item.name for item in self._fitted().classes)

    def fit(self, dataset: Dataset, boxes: PathLike | BoxSet | None = None, *, near: Iterable[PathLike] = ()) -> Self:
        """Learn every class and box its tagged images.

        Args:
            dataset: The images and their tags.
            boxes: Boxes that the user drew or corrected. Our own boxes among them are recognised and passed over.
            near: More places at or beside which earlier output folders may lie, to recognise those boxes by.
        """
        self._check(dataset)
        file = boxes if boxes is None or isinstance(boxes, BoxSet) else read_boxes(Path(boxes).expanduser())
        rounds = None if self.rounds is None else int(self.rounds)
        with running(self.method, self.device, self.ray) as runner:
            gallery = runner.describe(dataset.images)
            learn = partial(runner.learn, dataset, gallery, rounds=rounds, seed=int(self.random_state))
            known = Known()
            if file is not None:
                places = [Path(place).expanduser() for place in (*near, boxes) if isinstance(place, str | os.PathLike)]
                history = recall({image.digest for image in gallery.distinct}, places)
                known = find_known(file, gallery.files, dataset, history, lambda: Handout.of(learn(Known())[1]))
            self.model_, findings = learn(known)
        self.annotations_ = _handed_out(findings, [image.name for image in dataset.images], self.model_)
        return self

    def predict(self, images: Images | Dataset, *, exclude: Iterable[PathLike] = ()) -> Annotations:
        """Box the learned classes in untagged images. An image that shows none gets no box.

        Args:
            images: A folder, a file, a Pillow image, an RGB array, or a sequence of those.
            exclude: Subfolders to pass over.
        """
        model = self._fitted()
        sources = images.images if isinstance(images, Dataset) else image_sources(images, exclude)
        with running(model.method, self.device, self.ray) as runner:
            findings = runner.predict(model, runner.describe(sources))
        return _handed_out(findings, [source.name for source in sources])

    def save(self, path: PathLike) -> None:
        """Write the model to a file. Only an earlier model is replaced."""
        path = Path(path).expanduser()
        if path.exists() and not (zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists()):
            raise InputError(f"{path} exists and is not a tagbox model. Choose another name, such as model.tagbox.")
        write_model(self._fitted(), path)

    @classmethod
    def load(cls, path: PathLike, *, device: str = "auto", ray: str | None = None) -> Self:
        """An annotator that can `predict`, from a model file or an output folder that holds one."""
        path = Path(path).expanduser()
        model = read_model(path / "model.tagbox" if path.is_dir() else path)
        annotator = cls(model.method, device=device, ray=ray)
        annotator.model_ = model
        return annotator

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
        learnable(dataset.tags, dataset.classes)


def _handed_out(findings: Findings, names: list[str], model: Model | None = None) -> Annotations:
    for warning in findings.warnings:
        log.warning("%s", warning)
    for item in findings.classes:
        if item.unresolved:
            log.warning("The class '%s' is unresolved and gets no boxes: %s.", item.name, item.unresolved)
    remember(Handout.of(findings))
    return Annotations(findings, tuple(names), model)
