"""The output folder as a review sees it. Other programs may write to it at any time."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagbox.errors import TagboxError
from tagbox.output.annotations import Annotations
from tagbox.output.applying import corrected_findings
from tagbox.output.lasting import RECORD
from tagbox.output.record import Act, Record, append_acts, read_record
from tagbox.review.images import ReviewImage, unreviewed_images
from tagbox.review.run import Run, read_run

Stamp = tuple[int, int] | None


class ReviewFolder:
    """A run with the record of corrections laid over it. Any thread may use it.

    Attributes:
        run: The folder's, or one that has been learned from it since.
        images: By digest. A change replaces the whole mapping, so a reader needs no lock.
        generation: Rises whenever the run changes.
        reruns: How often another program has replaced the run.
        lock: Hold it to act on what was just read.
    """

    def __init__(self, path: Path, photos: Path | None) -> None:
        self.path, self.photos, self.lock = path, photos, threading.RLock()
        self.generation, self.reruns, self._saving = 0, 0, False
        self.images: Mapping[str, ReviewImage] = {}
        self._read_run()

    def refresh(self) -> None:
        """Take in what has been written since. A run that is still being written is taken in later."""
        with self.lock:
            if not self._saving and self._stamp("summary.json") != self._run_stamp:
                with suppress(TagboxError, OSError):
                    self._read_run()
                    self.reruns += 1
            if self._stamp(RECORD) != self._record_stamp:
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

    def is_behind(self) -> bool:
        """Whether the record holds acts that the folder's other files lack."""
        return self._stamp(RECORD) != self._saved_stamp

    def save(self, formats: Sequence[str]) -> None:
        """Rewrite the folder's other files. Acts may go on arriving."""
        with self.lock:
            self.refresh()
            run, stamp, self._saving = self.run, self._record_stamp, True
        try:
            names = tuple(image.source.name for image in run.findings.images)
            Annotations(run.findings, names, run.model).save(self.path, formats, settings=run.settings)
            self._run_stamp, self._saved_stamp = self._stamp("summary.json"), stamp
        finally:
            self._saving = False

    def _stamp(self, name: str) -> Stamp:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = (self.path / name).stat()
            return status.st_mtime_ns, status.st_size
        return None

    def _read_run(self) -> None:
        stamp, recorded, run = self._stamp("summary.json"), self._stamp(RECORD), read_run(self.path, self.photos)
        self._use(run, unreviewed_images(run))
        self._run_stamp, self._saved_stamp = stamp, recorded if recorded and stamp and recorded < stamp else None

    def _use(self, run: Run, unreviewed: Mapping[str, ReviewImage]) -> None:
        self.run, self._unreviewed = run, unreviewed
        self._read_record({})
        self.generation += 1

    def _read_record(self, earlier: Mapping[str, ReviewImage]) -> None:
        """Only images whose acts differ from those in `earlier` are made anew."""
        stamp, record, acts = self._stamp(RECORD), read_record(self.path), defaultdict(list)
        for act in record.acts:
            acts[act.digest].append(act)
        self.images = {
            digest: known if (known := earlier.get(digest)) and known.acts == acts[digest] else self._laid(image, acts[digest])
            for digest, image in self._unreviewed.items()
        }
        self.record, self._record_stamp = record, stamp

    def _laid(self, image: ReviewImage, acts: list[Act]) -> ReviewImage:
        if not acts and not image.found.corrected:
            return image
        alone = replace(self.run.findings, images=[image.found], doubts=())
        return replace(image, found=corrected_findings(alone, Record(acts)).images[0], acts=acts)
