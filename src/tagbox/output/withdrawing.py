"""Choosing corrections to take back, by image, class and batch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tagbox.data.images import ImageSource
from tagbox.data.sources import existing_folder
from tagbox.data.tags import tag_key
from tagbox.errors import InputError, UnreadableImageError
from tagbox.output.record import Act, Correction, Record, append_acts, read_record
from tagbox.output.summary import read_digests

_BATCH = "withdrawn_batch"


def withdraw(folder: Path, images: Sequence[str], name: str | None, source: str | None) -> list[Correction]:
    """Withdraw the corrections that fit all that is given, and return them.

    Args:
        images: Paths of photos, or their names in the run or in the record.
        name: A class.
        source: A batch. What its corrections had replaced holds again.
    """
    if not (images or name or source):
        raise InputError("Say what to withdraw: images, a class with --class, or a batch with --from.")
    record, source = read_record(existing_folder(folder)), source and Path(source).name
    chosen = [
        correction
        for (_, key), correction in record.standing.items()
        if (not name or key == tag_key(name)) and (not source or correction.act.source == source)
    ]
    listed = read_digests(folder) if images else {}
    digests = {image: set(_digests(image, listed, record)) for image in images}
    corrected = {correction.act.digest for correction in chosen}
    missing = [image for image, own in digests.items() if own.isdisjoint(corrected)]
    if missing or not chosen:
        asked = [f"of {missing[0]}" if missing else "", name and f"for '{name}'", source and f"from {source}"]
        raise InputError(f"{folder} has no correction {' '.join(filter(None, asked))}. Nothing was withdrawn.")
    wanted = set().union(*digests.values()) or corrected
    chosen = [correction for correction in chosen if correction.act.digest in wanted]
    earlier = _without(record, source) if source else Record()
    append_acts(folder, [_withdrawal(correction, earlier, source) for correction in chosen])
    return chosen


def _withdrawal(correction: Correction, earlier: Record, batch: str | None) -> Act:
    """A correction that holds again keeps its source, so that it can be withdrawn by that in turn."""
    name, _, act = correction
    before = earlier.standing.get((act.digest, tag_key(name)))
    return Act(
        image=act.image,
        boxes={name: before.rows if before else None},
        source=before.act.source if before else "withdraw",
        size_wh=act.size_wh,
        digest=act.digest,
        notes={_BATCH: batch} if batch else {},
    )


def _without(record: Record, batch: str) -> Record:
    """The record as if neither this batch nor any that was withdrawn before had been given."""
    acts, gone = [], set()
    for act in reversed(record.acts):
        if _BATCH in act.notes:
            gone.add((act.digest, act.notes[_BATCH]))
        elif act.source != batch and (act.digest, act.source) not in gone:
            acts.append(act)
    return Record(acts[::-1])


def _digests(image: str, listed: dict[str, str], record: Record) -> Iterator[str]:
    """A name that a correction was made under counts only if no photo of the run has that content any more."""
    if Path(image).is_file():
        with suppress(UnreadableImageError):
            yield ImageSource(image, Path(image)).digest()
    elif image in listed:
        yield listed[image]
    present = set(listed.values())
    yield from (act.digest for act in record.acts if act.image == image and act.digest not in present)
