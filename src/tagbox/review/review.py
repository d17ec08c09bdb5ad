"""`Review`: what the page of `tagbox review` is a view of."""

import logging
import threading
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tagbox.compute.devices import check_device
from tagbox.core.boxes import Boxes
from tagbox.data.sources import PathLike
from tagbox.errors import InputError, TagboxError
from tagbox.review.folder import ReviewFolder
from tagbox.review.images import ReviewImage
from tagbox.review.learner import Learner
from tagbox.review.quality import ClassProgress, class_progress
from tagbox.review.queue import DRAW_EVERY, most_instructive, random_draw

log = logging.getLogger(__name__)


class Turn(NamedTuple):
    """An image as it was when the queue brought it, and whether that was by a random draw."""

    image: ReviewImage
    drawn: bool


class Review:
    """Goes through an output folder's images, records a person's boxes, and learns from them.

    Args:
        folder: The output folder of `annotate` or `predict`.
        images: Where the images are now, if they have moved.
        device: Where the networks run, for features that are not in the cache.
    """

    def __init__(self, folder: PathLike, *, images: PathLike | None = None, device: str = "auto") -> None:
        check_device(device)
        self.folder = ReviewFolder(Path(folder).expanduser().absolute(), None if images is None else Path(images))
        self.learner = Learner(self.folder, device)
        self._turn: Turn | None = None
        self._skipped: dict[str, int] = {}
        self._writing = threading.RLock()

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names that labels index."""
        return self.folder.run.classes

    def next(self) -> str | None:
        """The image most worth a look, or None when every tagged, doubted or unsorted one is done."""
        self._turn = self.choose()
        return self._turn and self._turn.image.found.source.name

    def boxes(self, name: str) -> Boxes:
        """An image's boxes as now proposed. Learning changes neither the person's, nor those of the last `next`."""
        return replace(self._shown(name).image.found.boxes, classes=self.classes)

    def submit(self, name: str, boxes: Boxes) -> None:
        """Record all of an image's boxes, which are on disk when this returns. A tag without a box is removed."""
        image, drawn = self._shown(name)
        self.folder.append([image.correction(self.classes, boxes, image.found.boxes, drawn=drawn)])

    def skip(self, name: str) -> None:
        """Put an image at the end of the queue."""
        self._skipped[self._shown(name).image.found.digest] = max(self._skipped.values(), default=0) + 1

    def withdraw(self, name: str) -> None:
        """Take back an image's corrections, so that its tags and tagbox's boxes hold again."""
        image = self._shown(name).image
        self.folder.append([image.act({self.classes[label]: None for label in image.found.corrected})])

    def learn(self) -> None:
        """Learn from what was submitted, and wait for it. In a large set, that reaches the batch under review."""
        with self._writing:
            self.learner.learn()

    def progress(self) -> list[ClassProgress]:
        """For each class, how far the review is and how good the unreviewed boxes are."""
        self.folder.refresh()
        return class_progress(self.classes, self.folder.images, self.folder.record.acts)

    def save(self, formats: Sequence[str] = ()) -> None:
        """Bring the output folder up to date, and export each of `formats` to a subfolder of its name.

        It first learns for all images, unless the method learns only when asked.
        """
        formats = [formats] if isinstance(formats, str) else formats
        with self._writing:
            try:
                if self.learner.is_automatic() or self.folder.run.partial:
                    self.learner.learn(whole=True)
            except TagboxError as error:
                log.warning("The corrections are saved, but nothing was learned from them. %s", error)
            self.folder.save(formats)

    def choose(self, busy: Collection[str] = (), first: Collection[str] = ()) -> Turn | None:
        """The queue's next image. It is none of the digests in `busy`, and one of those in `first` if it can be."""
        self.folder.refresh()
        images = self.folder.images
        waiting = {digest: image for digest, image in images.items() if image.open and digest not in busy}
        fresh = [image for digest, image in waiting.items() if digest not in self._skipped]
        fresh = [image for image in fresh if image.found.digest in self.folder.batch] or fresh
        if begun := [images[digest] for digest in first if digest in images and digest not in {*busy, *self._skipped}]:
            return Turn(begun[0], False)
        if not fresh:
            return Turn(waiting[min(waiting, key=self._skipped.__getitem__)], False) if waiting else None
        seen = sum(bool(image.acts) or digest in busy or digest in self._skipped for digest, image in images.items())
        if (seen + 1) % DRAW_EVERY:
            return Turn(most_instructive(fresh, images.values()), False)
        return Turn(random_draw(fresh, self.folder.run.seed), True)

    def _shown(self, name: str) -> Turn:
        self.folder.refresh()
        if name not in self.folder.run.digests:
            example = next(iter(self.folder.run.digests))
            raise InputError(f"{self.folder.path} has no image {name!r}. Its images have names like {example!r}.")
        image, turn = self.folder.images[self.folder.run.digests[name]], self._turn
        same = turn and turn.image.found.digest == image.found.digest and turn.image.acts == image.acts
        return turn if turn and same else Turn(image, False)
