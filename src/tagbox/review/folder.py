"""The output folder as a review sees it. Other programs may write to it at any time."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagbox.errors import InputError, TagboxError
from tagbox.output.annotations import report_empty
from tagbox.output.applying import corrected_findings
from tagbox.output.folder import staged_output
from tagbox.output.lasting import RECORD
from tagbox.output.manifest import read_manifest
from tagbox.output.record import Act, Record, append_acts, read_record
from tagbox.review.batches import choose_batch
from tagbox.review.images import ReviewImage, unreviewed_images
from tagbox.review.run import Run, read_run, write_run
from tagbox.runner.findings import ImageFindings

SUMMARY = "summary.json"


class ReviewFolder:
    """A run with the record of corrections laid over it. Any thread may use it.

    Attributes:
        run: The folder's, or one that has been learned from it since.
        images: By digest. A change replaces the whole mapping, so a reader needs no lock.
        batch: The digests of the images that learning reaches. It holds until an image outside it is corrected.
        generation: Rises whenever the run changes.
        reruns: How often another program has replaced the run.
        has_news: Whether the record says anything that the run does not.
        is_behind: Whether the folder's other files may lack something.
        lock: Hold it to act on what was just read.
    """

    def __init__(self, path: Path, photos: Path | None) -> None:
        self.path, self.photos, self.lock = path, photos, threading.RLock()
        self.generation, self.reruns, self.is_behind, self._saving = 0, 0, False, False
        self.images: Mapping[str, ReviewImage] = {}
        self._read_run()

    def refresh(self) -> None:
        """Take in what has been written since. A run that is still being written is taken in later."""
        with self.lock:
            with suppress(TagboxError, OSError):
                self._take_in_rerun()
            if _stamp(self.path / RECORD) != self._record_stamp:
                self._read_record(self.images)

    def append(self, acts: Iterable[Act]) -> None:
        """The acts are on disk when this returns."""
        with self.lock:
            append_acts(self.path, acts)
            self._read_record(self.images)

    def adopt(self, learned: Run, origin: Run) -> None:
        """Use a run that was learned from `origin`, unless that has been replaced meanwhile."""
        unreviewed = unreviewed_images(learned)
        with self.lock:
            if self.run is origin:
                self._use(learned, unreviewed)
                self.is_behind |= bool(self.record.acts)

    def save(self, formats: Sequence[str]) -> None:
        """Rewrite the folder's other files. Acts may go on arriving."""
        if not (manifest := read_manifest(self.path.resolve())):
            raise InputError(f"{self.path} has lost its hidden files, so it cannot be updated. Use `tagbox export`.")
        try:
            with staged_output(self.path, manifest.kind) as staged:  # From here on, no other run can write.
                with self.lock:
                    self._take_in_rerun()  # One that cannot be read must not be overwritten.
                    run, record, self._saving = self.run, self.record, True
                empty = write_run(run, staged, self.path, manifest, formats)
                written = _stamp(staged / SUMMARY)
            with self.lock:
                self._run_stamp, self.is_behind = written, self.record is not record
        finally:
            self._saving = False
        report_empty(self.path, empty, formats)

    def _take_in_rerun(self) -> None:
        if not self._saving and _stamp(self.path / SUMMARY) != self._run_stamp:
            self._read_run()
            self.reruns += 1

    def _read_run(self) -> None:
        stamp, run = _stamp(self.path / SUMMARY), read_run(self.path, self.photos)
        self.batch = frozenset[str]()
        self._use(run, unreviewed_images(run))
        self._run_stamp = stamp

    def _use(self, run: Run, unreviewed: Mapping[str, ReviewImage]) -> None:
        self.run, self._unreviewed = run, unreviewed
        self._read_record({})
        self.generation += 1

    def _read_record(self, earlier: Mapping[str, ReviewImage]) -> None:
        """Only images whose acts differ from those in `earlier` are made anew."""
        stamp, record, acts = _stamp(self.path / RECORD), read_record(self.path), defaultdict(list)
        for act in record.acts:
            acts[act.digest].append(act)
        images = dict(self._unreviewed)
        for digest, image in images.items():
            if (known := earlier.get(digest)) and known.acts == acts.get(digest, []):
                images[digest] = known
            elif digest in acts or image.found.corrected:
                images[digest] = self._laid(image, acts[digest])
        self.images, self.record, self._record_stamp = images, record, stamp
        taught = (digest for digest, image in images.items() if image.found.corrected)
        if not self.batch or not self.batch.issuperset(taught):
            self.batch = choose_batch([image.found for image in images.values()], self.run.classes, self.run.seed)
        self.has_news = any(image.is_news for image in images.values())
        self.is_behind |= self.has_news

    def _laid(self, image: ReviewImage, acts: list[Act]) -> ReviewImage:
        alone = replace(self.run.findings, images=[image.found], doubts=())
        found = corrected_findings(alone, Record(acts)).images[0]
        return replace(image, found=found, acts=acts, is_news=not _same_corrections(found, image.found))


def _same_corrections(first: ImageFindings, second: ImageFindings) -> bool:
    """The folder's files round the corners."""
    one, other = ([image.boxes.xyxy[image.boxes.labels == k] for k in image.corrected] for image in (first, second))
    return first.corrected == second.corrected and all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-4) for a, b in zip(one, other, strict=True)
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
