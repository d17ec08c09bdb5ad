"""What the folders of an export say: which split a file is in, and which image a label file describes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from tagbox.data.suffixes import split_suffix
from tagbox.data.tags import words
from tagbox.errors import InputError

_SPLIT = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)(set|\d*)")
_CONTENTS = re.compile(r"(jpeg)?images?|imgs?|labels|annotations?|anns?|obj|data|set|yolo|txts?|xmls?")


class Pair(NamedTuple):
    """An image's name, and its files. Either may be missing; without the image, the name may have no suffix."""

    name: str
    image: Path | None
    label: Path | None


def split_of(path: Path) -> str | None:
    """The word of a relative path, such as `train` or `val2017`, that names its split."""
    return next(filter(_SPLIT.fullmatch, re.split(r"[\W_]+", str(path).casefold())), None)


def pair_files(labels: Sequence[Path], files: Iterable[Path], folder: Path) -> list[Pair]:
    """Pair label files with the images among `files`. A name holds its split only if another split has it too."""
    images = [file for file in files if split_suffix(file.name)[1]]
    stems = {split_suffix(label.stem)[0] for label in labels}
    described = [image for image in images if image.stem in stems]
    top = _top([*labels, *described], folder)
    by_place: dict[str, Path] = {}
    for label, place in _places(labels, _own_folders(labels, described, top), top, folder).items():
        if by_place.setdefault(place, label) != label:
            raise InputError(f"Both {by_place[place]} and {label} hold boxes of one image. Remove one.")
    pairs = {}
    for image, place in _places(images, _own_folders(described, labels, top), top, folder).items():
        pairs[place + image.suffix if place + image.suffix in by_place else place] = image
    _adopt_by_stem(by_place, pairs)
    places = sorted(by_place.keys() | pairs.keys())
    repeats = Counter(map(_without_split, places))
    names = (place if repeats[_without_split(place)] > 1 else _without_split(place) for place in places)
    return [_pair(name, pairs.get(place), by_place.get(place)) for name, place in zip(names, places, strict=True)]


def _pair(name: str, image: Path | None, label: Path | None) -> Pair:
    return Pair(name.removesuffix(image.suffix) + image.suffix if image else name, image, label)


def _meaning(part: str) -> str:
    """`train_images` says `train`, `labels` says nothing, and any other folder is part of its images' names."""
    rest = [word for word in words(part).split() if not _CONTENTS.fullmatch(word)]
    return part if len(rest) == len(words(part).split()) or not all(map(_SPLIT.fullmatch, rest)) else " ".join(rest)


def _top(files: Sequence[Path], folder: Path) -> Path:
    """The folder that the export begins in: the deepest that holds all the files, above those of splits and kinds."""
    common = Path(os.path.commonpath({file.parent.relative_to(folder) for file in files} or {Path()}))
    return folder.joinpath(*takewhile(lambda part: _meaning(part) == part and not _is_split(part), common.parts))


def _own_folders(files: Sequence[Path], others: Sequence[Path], top: Path) -> set[str]:
    """A folder that all files of one kind lie in, and none of the other, is named for that kind, in whatever words."""
    mine, theirs = ({parent.relative_to(top).parts for parent in {f.parent for f in side}} for side in (files, others))
    shared = set.intersection(*map(set, mine)) if mine else set()
    if any(_meaning(part) != part for part in shared):
        return set()
    return {part for part in shared.difference(*theirs) if not _is_split(part)}


def _places(files: Sequence[Path], own: set[str], top: Path, folder: Path) -> dict[Path, str]:
    """The same for an image and its label file: the path without the suffix and the folders named for their kind."""
    folders = {}
    for parent in {file.parent for file in files}:
        parts = parent.relative_to(top if parent.is_relative_to(top) else folder).parts
        folders[parent] = list(filter(None, (_meaning(part) for part in parts if part not in own)))
    return {file: "/".join([*folders[file.parent], file.stem]) for file in files}


def _adopt_by_stem(labels: dict[str, Path], images: dict[str, Path]) -> None:
    """Where the folders do not agree, move a label to the place of the one image of its name that has none."""
    bare = defaultdict(list)
    for place in sorted(images.keys() - labels.keys()):
        bare[images[place].stem].append(place)
    for place in sorted(labels.keys() - images.keys()):
        if options := bare.get(split_suffix(labels[place].stem)[0]):
            if len(options) > 1 or options[0] in labels:
                raise InputError(
                    f"Cannot tell whether {labels[place]} describes {images[options[0]]}. Give the label files the "
                    "same subfolders as their images."
                )
            labels[options[0]] = labels.pop(place)


def _is_split(part: str) -> bool:
    return bool(_SPLIT.fullmatch(words(part).replace(" ", "")))


def _without_split(place: str) -> str:
    first, _, rest = place.partition("/")
    return rest if rest and _is_split(first) else place
