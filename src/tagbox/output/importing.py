"""The person's work in a file that a review tool exported: what differs from the handout, and what the tool marks.

The unit is one class in one image.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.formats.records import Draft
from tagbox.output.handouts import HandedImage, Handout, ScoredRows, short_digest
from tagbox.output.origin import Origin, ReturnedImage, find_origin
from tagbox.output.record import Act, Key, Record, Rows


@dataclass(eq=False)
class Batch:
    """What one file adds.

    Attributes:
        tasks: The handouts as the file leaves them, to compare a later export of the same task with.
        replaced: How many earlier corrections it replaces.
        undone: How many of its images are not submitted, or are empty in a file that was drawn afresh.
        repeated: Whether the same file has been imported before.
    """

    source: str
    acts: list[Act] = field(default_factory=list)
    tasks: list[Handout] = field(default_factory=list)
    replaced: int = 0
    undone: int = 0
    repeated: bool = False
    warnings: list[str] = field(default_factory=list)


class _Claim(NamedTuple):
    """The boxes of a class that are the person's. They are `changed`, or else confirmed, or were theirs already."""

    rows: ScoredRows
    changed: bool = True
    confirmed: bool = False


def import_batch(
    file: BoxSet,
    source: str,
    current: Mapping[str, HandedImage],
    classes: Sequence[str],
    record: Record,
    handouts: Sequence[Handout],
    unsorted: Collection[str] = (),
) -> Batch:
    """The acts that `file` adds to the record, for the `current` images, of which some are `unsorted`."""
    _check_classes(file, source, classes)
    groups, digest = defaultdict[str, list[BoxedImage]](list), short_digest(file)
    for listed in file.images:
        if not isinstance(listed, Draft):
            groups[listed.handout].append(listed)
    origins = [find_origin(BoxSet(file.classes, tuple(own)), digest, current, handouts) for own in groups.values()]
    batch = Batch(source, undone=len(file.images) - sum(map(len, groups.values())))
    batch.warnings += _check_images(origins, source, next(iter(current))) if groups else []
    for origin in origins:
        base = origin.handout or Handout("", file.classes or tuple(classes), {})
        names = {tag_key(name): name for name in (*file.classes, *base.classes, *classes)}
        task, claims = dict(base.images), dict[Key, tuple[ReturnedImage, _Claim]]()
        for image in origin.images:
            # A file says nothing of a class that it does not list, unless the tool offered it in a finished task.
            keys = list(dict.fromkeys(map(tag_key, (*file.classes, *base.classes * image.submitted))))
            own = {key: claim for key in keys if (claim := _claim(image, key, origin, handouts, source))}
            if image.name in unsorted and any(claim.changed for claim in own.values()):
                # With no tag to rule a class out, work on the image says that those without a box are absent.
                own = {key: _Claim([], changed=False, confirmed=True) for key in keys if key not in image.boxes} | own
            batch.undone += not (own or image.boxes or base.id)
            task[image.name] = _as_returned(image, base, own)
            for key, claim in own.items():
                if claim.changed or (image.digest, key) not in claims:  # Of two copies, one may be left alone.
                    claims[image.digest, key] = image, claim
        batch.acts += _acts(claims, names, record, source)
        batch.tasks.append(Handout(base.id, base.classes, task, digest))
    batch.repeated = any(origin.handout and origin.handout.batch == digest for origin in origins)
    batch.replaced = len(Record(batch.acts).standing.keys() & record.standing.keys())
    return batch


def _claim(image: ReturnedImage, key: str, origin: Origin, handouts: Sequence[Handout], source: str) -> _Claim | None:
    rows, marked = image.boxes.get(key, []), image.submitted or key in image.corrected
    handed = origin.handout.images.get(image.name) if origin.handout else None
    if handed is None:
        if rows and not marked and key not in image.untouched and any(row[4] < 1 for row in rows):
            raise InputError(
                f"The boxes of {image.name} in {source} have a model's scores, but this output folder did not hand "
                "them out, so yours cannot be told from the rest. Give --boxes the output folder that it came from "
                "and then the file, or remove the scores if all its boxes are right."
            )
        return _Claim(rows) if image.submitted or (rows and key not in image.untouched) else None
    ours = handed.boxes.get(key, [])
    if _repeats(image, key, handed, origin):
        theirs = key in handed.corrected
        return _Claim(ours, changed=False, confirmed=not theirs) if theirs or marked else None
    # Unless boxes were only deleted, they may be those of another run: a task can be filled from several.
    if not marked and not image.twins(key, ours, origin.convention).any(1).all():
        others = filter(None, (handout.images.get(image.name) for handout in handouts))
        if any(key not in other.corrected and _repeats(image, key, other, origin) for other in others):
            return None
    from_elsewhere = key in image.untouched and {row[4] for row in rows} - {1, *(row[4] for row in ours)}
    return None if from_elsewhere and not marked else _Claim(rows)


def _repeats(image: ReturnedImage, key: str, handed: HandedImage, origin: Origin) -> bool:
    twins = image.twins(key, handed.boxes.get(key, []), origin.convention)
    counts = {*twins.shape, twins.any(0).sum(), twins.any(1).sum()}
    return handed.digest == image.digest and len(counts) == 1


def _as_returned(image: ReturnedImage, base: Handout, claims: Mapping[str, _Claim]) -> HandedImage:
    handed = base.images.get(image.name) or HandedImage(image.digest, image.size_wh, {})
    boxes = handed.boxes | {key: claim.rows for key, claim in claims.items()}
    return handed._replace(boxes=boxes, corrected=tuple(sorted({*handed.corrected, *claims})))


def _acts(
    claims: Mapping[Key, tuple[ReturnedImage, _Claim]], names: Mapping[str, str], record: Record, source: str
) -> Iterator[Act]:
    """Only a change replaces a correction. One that merely comes back does not undo its withdrawal either."""
    by_image = defaultdict[ReturnedImage, dict[str, _Claim]](dict)
    for key, (image, claim) in claims.items():
        standing = record.standing.get(key)
        if claim.changed:
            is_new = standing is None or standing.rows != _corners(claim.rows)
        else:
            is_new = standing is None if claim.confirmed else key not in record.mentioned
        if is_new:
            by_image[image][names[key[1]]] = claim
    for image, own in by_image.items():
        yield Act(
            image=image.name,
            boxes={name: _corners(claim.rows) for name, claim in own.items()},
            confirmed=tuple(name for name, claim in own.items() if claim.confirmed and claim.rows),
            source=source,
            size_wh=image.size_wh,
            digest=image.digest,
        )


def _corners(rows: ScoredRows) -> Rows:
    return [(x0, y0, x1, y1) for x0, y0, x1, y1, _ in rows]


def _check_images(origins: Sequence[Origin], source: str, example: str) -> list[str]:
    strangers = [name for origin in origins for name in origin.strangers]
    if not any(origin.images for origin in origins):
        raise InputError(
            f"The corrections in {source} are for none of the images in this run. They name '{strangers[0]}', where "
            f"the images have names like '{example}'."
        )
    if not strangers:
        return []
    return [f"{source} names images that are not in this run ({len(strangers)}, such as '{strangers[0]}')."]


def _check_classes(file: BoxSet, source: str, classes: Sequence[str]) -> None:
    used = sorted({file.classes[label] for image in file.images for label in image.boxes.labels})
    if used and set(map(tag_key, used)).isdisjoint(map(tag_key, classes)):
        foreign, tags = (", ".join(f"'{name}'" for name in names) for names in (used, classes))
        raise InputError(f"The boxes in {source} are labelled {foreign}, but the tags are {tags}. Name them alike.")
