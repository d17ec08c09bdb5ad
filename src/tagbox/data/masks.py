"""Telling the segmentation masks that lie among the images of a public set."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from tagbox.data.suffixes import split_suffix
from tagbox.data.tags import words

_SURELY = re.compile(r"ground ?truths?")
_PERHAPS = re.compile(r"((binary|defect|gt|seg) )?(masks?|gt|labels|annotations|segmentation(s| ?class| ?object)?)")
_ENDING = re.compile(r"[ _.-](mask|gt|seg)(_\d+)?$", re.IGNORECASE)
_CAUSE = "a segmentation mask, by its name or folder; if it is a photo, rename that"


def find_masks(names: Sequence[str]) -> dict[str, str]:
    """The masks, each with the cause of leaving it out. A mask has the name of a photo, which face masks do not."""
    stems = {name: split_suffix(name)[0] for name in names}
    homes = {name: posixpath.dirname(name) for name in names}
    parts = {home: list(map(words, home.split("/"))) for home in set(homes.values())}
    worn = any(re.search(r"\b(not?|non|without) ?mask", part) for each in parts.values() for part in each)
    sure = {home for home, each in parts.items() if any(map(_SURELY.fullmatch, each))}
    likely = set() if worn else {home for home, each in parts.items() if any(map(_PERHAPS.fullmatch, each))}
    photos = {stem for name, stem in stems.items() if homes[name] not in sure | likely}
    files = set(map(posixpath.basename, photos))
    plain = {name: _ENDING.sub("", stem) for name, stem in stems.items()}
    # A class of such a name is mostly of JPEGs, or of images that are named after no other.
    votes: Counter[str] = Counter()
    for name in (name for name in names if homes[name] in likely):
        photographed = "masks" not in parts[homes[name]] and name.lower().endswith((".jpg", ".jpeg"))
        votes[homes[name]] += -1 if photographed or posixpath.basename(plain[name]) not in files else 1
    beside = {name for name in names if plain[name] != stems[name] and plain[name] in photos and not worn}
    return {name: _CAUSE for name in names if name in beside or homes[name] in sure or votes[homes[name]] > 0}
