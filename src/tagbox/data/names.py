"""The names that images get in exports."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from tagbox.data.suffixes import split_suffix

_COMMON_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
_PHOTO_SUFFIXES = (".heic", ".heif", ".hif", ".avif", ".jpe", ".jfif", ".mpo")
_UNPORTABLE = re.compile(r'[\x00-\x1f\\/:*?"<>|]|^\.|^\Z|[. ]\Z')
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|\Z))", re.IGNORECASE)
_LONGEST_BYTES = 200


def safe_part(text: str) -> str:
    """Text as one visible file or folder name that Linux, macOS and Windows all take."""
    part = _WINDOWS_DEVICE.sub(r"\1_", _UNPORTABLE.sub("_", text))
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


def tails(name: str) -> list[str]:
    """A path, then that path without its first folder, and so on."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
