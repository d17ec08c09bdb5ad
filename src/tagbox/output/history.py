"""The corrections and handouts that a run knows: those of its output folder, and those not yet stored there."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from tagbox.core.boxes import BoxSet
from tagbox.core.files import OUTPUT_MARKER
from tagbox.data.dataset import Dataset
from tagbox.data.sources import PathLike
from tagbox.data.tags import tag_key, tidy
from tagbox.errors import InputError
from tagbox.features.store import Described
from tagbox.formats.batches import batches
from tagbox.formats.matching import match_names
from tagbox.formats.reading import read_boxes
from tagbox.output.handouts import HandedImage, Handout, add_handouts, read_handouts
from tagbox.output.importing import Batch, import_batch
from tagbox.output.old_folders import SOURCES
from tagbox.output.origin import is_made_from
from tagbox.output.record import Act, Record, append_acts, read_record
from tagbox.runner.findings import ImageFindings

KnownBoxes = PathLike | BoxSet | Iterable[PathLike | BoxSet]
"""One batch of corrections or several, the later winning. A path may be a folder of batches."""
BatchFile = tuple[Path | None, BoxSet]


def read_batches(boxes: KnownBoxes, names: Iterable[str]) -> Iterator[BatchFile]:
    """Each batch with its path, if it has one. `names` are those of the images."""
    folders = {part for name in names for part in name.split("/")[:-1]}
    for item in boxes if isinstance(boxes, Iterable) and not isinstance(boxes, str) else [boxes]:
        if isinstance(item, BoxSet):
            yield None, item
        elif isinstance(item, str | os.PathLike):
            for path in batches(Path(item).expanduser(), folders):
                yield path, BoxSet((), ()) if path.suffix == ".jsonl" and path.is_file() else read_boxes(path)
        else:
            raise InputError(f"boxes takes a path, a BoxSet or a list of those, not {type(item).__name__}.")


@dataclass(eq=False)
class History:
    """`acts` and `handouts` wait here until they are stored in `folder`."""

    folder: Path | None = None
    acts: list[Act] = field(default_factory=list)
    handouts: list[Handout] = field(default_factory=list)

    def record(self) -> Record:
        """The folder's record as it is now, and then what waits."""
        return Record([*(read_record(self.folder).acts if self.folder else ()), *self.acts])

    def drawn_classes(self, files: Sequence[BatchFile]) -> tuple[str, ...]:
        """The classes that have a box in the record or in `files`, sorted, each in its first spelling."""
        names = [name for name, _ in self.drawn(files)]
        return tuple(sorted({tag_key(name): tidy(name) for name in reversed(names)}.values()))

    def drawn(self, files: Sequence[BatchFile]) -> Iterator[tuple[str, str]]:
        """The class and the image of the boxes in the record and in `files`, by the names that they have there."""
        acts = [*self.record().acts, *(act for path, _ in files if path for act in _carried(path, ()))]
        yield from ((name, act.image) for name, rows, act in Record(acts).standing.values() if rows)
        for _, file in files:
            yield from ((file.classes[label], image.name) for image in file.images for label in image.boxes.labels)

    def add(
        self,
        files: Iterable[BatchFile],
        images: Iterable[Described | ImageFindings],
        classes: Sequence[str],
        unsorted: Collection[str] = (),
    ) -> list[Batch]:
        """Import batches, all or none. Each is also compared with the handouts of the output folders around it."""
        current = {image.source.name: HandedImage(image.digest, image.size_wh, {}) for image in images}
        acts, known, added = list(self.record().acts), self._all_handouts(), list[Batch]()
        others: dict[Path, list[Handout]] = {}
        for path, file in files:
            for folder in _output_folders(path) if path else ():
                if folder != self.folder and folder not in others:
                    others[folder] = [handout for handout in read_handouts(folder) if not handout.batch]
            carried, source = (_carried(path, acts), path.resolve().name) if path else ([], "boxes")
            handouts = [*chain.from_iterable(others.values()), *known]
            batch = import_batch(file, source, current, classes, Record(acts + carried), handouts, unsorted)
            batch.acts[:0] = carried
            if not (batch.acts or batch.repeated or (path and (path / SOURCES).exists())):
                batch.warnings.append(f"{source} teaches nothing: no box in it is newly drawn, confirmed or deleted.")
            # Only a file is a task that may be exported again.
            batch.tasks = batch.tasks if path else []
            acts, known, added = acts + batch.acts, known + batch.tasks, [*added, batch]
        self.acts += [act for batch in added for act in batch.acts]
        self.handouts += [task for batch in added for task in batch.tasks]
        return added

    def moved(self, folder: Path) -> History:
        """The history as it would go on in `folder`, whose own corrections must all have been learned from."""
        if (folder := folder.resolve()) == self.folder:
            return self
        ours, theirs = self.record(), read_record(folder)
        fix = f"Call fit(dataset, output={str(folder)!r}) to go on from that folder, or save to another."
        if theirs.standing.keys() - ours.mentioned:
            raise InputError(f"{folder} holds corrections that this run has not learned from. {fix}")
        afresh = [task for task in self.handouts if not task.id]
        if afresh and any(is_made_from(task, one) for one in read_handouts(folder) if not one.batch for task in afresh):
            raise InputError(f"A task was made from the boxes in {folder}, which would be stored as yours. {fix}")
        said = {_identity(act, timed=False) for act in theirs.acts}
        acts = [act for act in ours.acts if _identity(act, timed=False) not in said]
        return History(folder, acts, self._all_handouts())

    def store(self, place: Path, more: Sequence[Handout]) -> None:
        """Add what waits, and `more`, to `place`, which is `folder` or is about to become it.

        The acts go first: after a kill, a batch whose task is stored but whose acts are not would seem old.
        """
        append_acts(place, self.acts)
        add_handouts(place, [*self.handouts, *more])

    def stored_in(self, folder: Path) -> None:
        """Go on from `folder`, which now holds everything."""
        self.folder, self.acts, self.handouts = folder.resolve(), [], []

    def _all_handouts(self) -> list[Handout]:
        return [*(read_handouts(self.folder) if self.folder else ()), *self.handouts]


def boxed_unsorted(dataset: Dataset, boxes: KnownBoxes, output: Path) -> frozenset[str]:
    """The unsorted images that have a box in `boxes` or in the record of `output`. A sample must not lose them."""
    if not dataset.unsorted:
        return frozenset()
    names = [image.name for image in dataset.images]
    drawn = History(output).drawn(list(read_batches(boxes, names)))
    return dataset.unsorted.intersection(match_names((image for _, image in drawn), names).values())


def _output_folders(path: Path) -> Iterator[Path]:
    """Those that `path` is, lies in or lies beside."""
    place = path.resolve()
    yield from sorted(marker.parent for marker in place.parent.glob(f"*/{OUTPUT_MARKER}"))
    yield from (folder for folder in place.parents if (folder / OUTPUT_MARKER).exists())


def _carried(path: Path, acts: Sequence[Act]) -> list[Act]:
    """The acts of another output folder, or of its record, that are not among ours."""
    said = set(map(_identity, acts))
    theirs = read_record(path.parent, path.name) if path.suffix == ".jsonl" else read_record(path)
    return [act for act in theirs.acts if _identity(act) not in said]


def _identity(act: Act, timed: bool = True) -> tuple[object, ...]:
    return act.digest, act.source, repr(act.boxes), timed and act.time
