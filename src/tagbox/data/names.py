"""The names that images get in exports, and finding an image again from the name that another tool gives it."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from tagbox.data.images import RAW_SUFFIXES
from tagbox.data.sources import IMAGE_SUFFIXES
from tagbox.errors import InputError

_COMMON_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
_PHOTO_SUFFIXES = (".heic", ".heif", ".hif", ".avif", ".jpe", ".jfif", ".mpo")
_UNPORTABLE = re.compile(r'[\x00-\x1f\\:*?"|]')
_LONGEST_BYTES = 200
_UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]+$)")


def split_suffix(name: str) -> tuple[str, str]:
    """A name without its image suffix, and that suffix. Any other ending is part of the stem."""
    stem, dot, ending = name.rpartition(".")
    suffix = dot + ending
    return (stem, suffix) if suffix.lower() in IMAGE_SUFFIXES or suffix.lower() in RAW_SUFFIXES else (name, "")


def safe_part(text: str) -> str:
    """Text as one visible file or folder name, of a length that file systems take."""
    part = re.sub(r"^\.|^$", "_", _UNPORTABLE.sub("_", text).replace("/", "_"))
    if len(encoded := part.encode(errors="replace")) <= _LONGEST_BYTES:
        return part
    return f"{hashlib.sha256(encoded).hexdigest()[:8]}_{encoded[9 - _LONGEST_BYTES :].decode(errors='ignore')}"


def export_names(names: Iterable[str], *, flat: bool) -> dict[str, str]:
    """For each name, a relative path with a suffix that every tool reads and a stem that no other has.

    Most names stay as they are. With `flat`, `__` stands for `/` and `_` for a space.
    """
    wanted = {name: _wanted(name, flat) for name in names}
    taken: set[str] = set()
    given = {}
    for name in sorted(wanted, key=lambda name: ("".join(wanted[name]) != name, name)):
        stem, suffix = wanted[name]
        choice, attempt = stem, 0
        while folded(choice) in taken:
            attempt += 1
            choice = f"{stem}_{split_suffix(name)[1][1:].lower()}{attempt if attempt > 1 else ''}"
        taken.add(folded(choice))
        given[name] = choice + suffix
    return {name: given[name] for name in wanted}


def match_names(theirs: Iterable[str], ours: Sequence[str]) -> dict[str, str]:
    """For each of `theirs` that is one of our images, our name for it. No two get the same.

    The rules run from strict to loose: equal names; names that an export gave; names equal but for suffix, case and
    punctuation; one path being the end of the other.

    Raises:
        InputError: If a name could be either of two images.
    """
    theirs, known = list(dict.fromkeys(theirs)), set(ours)
    found = {name: name for name in theirs if name in known}
    if len(found) in (len(theirs), len(known)):
        return found
    our_copies = _copy_names(ours)
    for layout in range(2):
        originals = {copies[layout]: name for name, copies in our_copies.items()}
        if all(name in originals for name in theirs):
            return {name: originals[name] for name in theirs}
    for our_keys, their_keys in _rules(our_copies, _copy_names(theirs)):
        index, taken = defaultdict(list), set(found.values())
        for name in ours:
            for key in our_keys(name) if name not in taken else ():
                index[key].append(name)
        hits = {
            name: next(filter(None, map(index.get, their_keys(name))), None) for name in theirs if name not in found
        }
        found |= _one_to_one({name: options for name, options in hits.items() if options})
    return found


_Keys = Callable[[str], Iterable[str]]
_Copies = dict[str, tuple[str, str]]


def _rules(our_copies: _Copies, their_copies: _Copies) -> Iterable[tuple[_Keys, _Keys]]:
    """Pairs of functions that give the keys of one of our names and of one of theirs, best first."""
    yield (lambda name: {folded(copy) for copy in our_copies[name]}), lambda name: tails(folded(name))
    yield (lambda name: [folded(name)]), lambda name: map(folded, their_copies[name])
    yield (lambda name: [folded(name)]), lambda name: tails(folded(name))
    yield (lambda name: tails(folded(name))), lambda name: [folded(name)]
    yield (lambda name: {_loose(copy) for copy in our_copies[name]}), lambda name: tails(_loose(name))
    yield (lambda name: {tail for copy in our_copies[name] for tail in tails(_loose(copy))}), _last_parts


def _copy_names(names: Sequence[str]) -> _Copies:
    nested, flat = export_names(names, flat=False), export_names(names, flat=True)
    return {name: (nested[name], flat[name]) for name in names}


def _one_to_one(hits: dict[str, list[str]]) -> dict[str, str]:
    claimed: dict[str, str] = {}
    for name, options in hits.items():
        if len(options) > 1 or options[0] in claimed:
            one, (first, second) = (
                (name, options[:2]) if len(options) > 1 else (options[0], (claimed[options[0]], name))
            )
            raise InputError(
                f"The image '{one}' could be '{first}' or '{second}'. Name each image by its whole path within the "
                "image folder."
            )
        claimed[options[0]] = name
    return {name: our_name for our_name, name in claimed.items()}


def _wanted(name: str, flat: bool) -> tuple[str, str]:
    stem, suffix = split_suffix(name)
    parts = [part for part in stem.split("/") if part not in ("", ".", "..")] or ["image"]
    if suffix.lower() not in _COMMON_SUFFIXES:
        suffix = ".jpg" if suffix.lower() in _PHOTO_SUFFIXES else ".png"
    if flat:
        return safe_part(re.sub(r"\s", "_", "__".join(parts))), suffix.lower()
    return "/".join(map(safe_part, parts)), suffix


def folded(name: str) -> str:
    """A key that is equal for names that differ only by case, by how accents are stored or by the kind of space."""
    return unicodedata.normalize("NFKC", name).casefold()


def _loose(name: str) -> str:
    """What is left of a name after a web upload, which drops punctuation, and without the suffix."""
    return re.sub(r"[^\w./-]", "", re.sub(r"\s", "_", folded(split_suffix(name)[0])))


def _last_parts(name: str) -> list[str]:
    """A bare name, or the name of a file before Label Studio put it in a folder of uploads with a random prefix."""
    uploaded = _UPLOAD_PREFIX.sub("", name)
    return [_loose(name)] + ([_loose(uploaded.rpartition("/")[2])] if uploaded != name else [])


def tails(name: str) -> list[str]:
    """A path, then that path without its first folder, and so on."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
