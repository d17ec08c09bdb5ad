"""What tags and folder names mean."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tagbox.data.images import Skipped
from tagbox.errors import InputError

Tagging = dict[str, set[str]]
"""The tags of each image, by name. An empty set is background."""

_CLEARLY_BACKGROUND = frozenset(
    {"background", "backgrounds", "background google", "bg", "neg", "negative", "negatives", "none", "nothing"}
    | {"empty", "blank", "no object", "no objects", "no defect", "no defects", "defect free", "no finding"}
)
_USUALLY_BACKGROUND = frozenset({"good", "ok", "okay", "normal", "no", "other", "others", "clutter", "absent"})
_UNSORTED = frozenset({"unsorted", "unlabeled", "unlabelled"})
_WRAPPERS = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)( ?(set|data|images|\d{4}))?|images|imgs|jpegimages")
_PADDING = re.compile(r"^\d+[. ]+| (images?|imgs|photos|pictures|samples|examples)$")
_NEGATION = re.compile(r"(?:not?|non|without) ?(.+)")


def words(text: str) -> str:
    """Text for comparing with known names: lower case, with one space for each run of spaces, `_` or `-`."""
    return re.sub(r"[\s_-]+", " ", text).strip().casefold()


def tidy(tag: str) -> str:
    """A tag without stray spaces, its accents composed as a keyboard types them."""
    return " ".join(unicodedata.normalize("NFC", tag).split())


def tag_key(tag: str) -> str:
    """A key that is equal for two spellings of one tag."""
    return unicodedata.normalize("NFKC", tidy(tag)).casefold().removesuffix(".")


def means_background(tag: str) -> bool:
    """Whether this is one of the usual names for images without an object."""
    return _core(tag) in _CLEARLY_BACKGROUND or _core(tag) in _USUALLY_BACKGROUND


def means_unsorted(tag: str) -> bool:
    """Whether this is one of the usual names for images that nobody has looked at."""
    return _core(tag) in _UNSORTED


def in_unsorted_folder(name: str, label: str | None) -> bool:
    """Whether an image's top folder has such a name, and `label` does not make a class of it."""
    return means_unsorted(top := _top(name)) and words(top) != words(label or "")


def _core(tag: str) -> str:
    """`0_negative_samples` is `negative`."""
    return _PADDING.sub("", words(tag))


def is_wrapper(folder: str) -> bool:
    """Whether a folder's name, such as `train` or `images`, says nothing of what its images show."""
    return bool(_WRAPPERS.fullmatch(words(folder)))


def merge_spellings(tagging: Tagging) -> Tagging:
    """Give tags that differ only by case their commonest spelling, and of equally common ones the plainest."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tag, count in Counter(tag for tags in tagging.values() for tag in tags).items():
        spellings[tag_key(tag)][tidy(tag)] += count
    best = {
        key: max((count, tag.isascii(), -len(tag), tag) for tag, count in counts.items())[-1]
        for key, counts in spellings.items()
    }
    return {name: {best[tag_key(tag)] for tag in tags} for name, tags in tagging.items()}


def drop_negation(tagging: Tagging) -> Tagging:
    """Where the only two tags are such as `cat` and `not_cat`, the second is background."""
    tags = {words(tag) for tags in tagging.values() for tag in tags}
    negations = {tag for tag in tags if (match := _NEGATION.fullmatch(tag)) and match[1] in tags}
    if len(tags) != 2 or not negations:
        return tagging
    return {name: {tag for tag in tags if words(tag) not in negations} for name, tags in tagging.items()}


def tags_from_label(names: Iterable[str], label: str) -> Tagging:
    """Every image is of the class `label`, except those in a background folder at the top."""
    if not tidy(label):
        raise InputError("The label is empty. Give the name of what the images show.")
    tops = {name: _top(name) for name in names}
    return {
        name: set() if means_background(top) and words(top) != words(label) else {label} for name, top in tops.items()
    }


def tags_from_folders(names: Sequence[str], root: Path) -> tuple[Tagging, list[Skipped]]:
    """Each subfolder is a class. Without class folders, the images are one class named after the root."""
    folders = {name: _folders(name) for name in names}
    loose = [name for name, path in folders.items() if not path]
    _check_levels([path for path in folders.values() if path], root)
    tagging = {name: _folder_tags(path, root) for name, path in folders.items() if path}
    if not any(tagging.values()):
        label = next((part for part in reversed(root.parts[1:]) if not is_wrapper(part)), "object")
        return tagging | {name: {label} for name in loose}, []
    _check_loose(loose, tagging, root)
    return tagging, [Skipped(name, "beside the class folders, so it has no tag") for name in loose]


def _folders(name: str) -> list[str]:
    return [part for part in name.split("/")[:-1] if words(part) and not is_wrapper(part)]


def _top(name: str) -> str:
    return "".join(_folders(name)[:1])


def _folder_tags(folders: list[str], root: Path) -> set[str]:
    if means_background(folders[0]) or any(_core(folder) in _CLEARLY_BACKGROUND for folder in folders):
        return set()
    if unclear := next(filter(means_background, folders), None):
        raise InputError(
            f"The folder '{unclear}' inside {root / folders[0]} could hold images of '{folders[0]}' or background. "
            "Give it as --background, or rename it."
        )
    return {folders[0]}


def _check_levels(paths: Sequence[list[str]], root: Path) -> None:
    """A folder of subfolders may be a level above the classes, if it is the only one or holds the background."""
    inner: defaultdict[str, set[str]] = defaultdict(set)
    for top, *rest in paths:
        inner[top].add("".join(rest[:1]))
    for top, folders in inner.items():
        classes = sorted(folder for folder in folders if folder and not means_background(folder))
        suspect = any(map(means_background, folders)) or (len(inner) == 1 and "" not in folders)
        if suspect and len(classes) > 1 and not means_background(top):
            raise InputError(
                f"The folder '{top}' in {root} could be one class, or hold the classes '{classes[0]}', "
                f"'{classes[1]}'... Give that folder itself as the images, with --label if it is one class."
            )


def _check_loose(loose: Sequence[str], tagging: Mapping[str, set[str]], root: Path) -> None:
    """A few loose images are strays. If most are loose, the subfolders are probably not classes."""
    tagged = [tags for tags in tagging.values() if tags]
    if len(loose) >= len(tagged):
        raise InputError(
            f"{root} holds {len(loose)} loose images (such as {loose[0]}) beside subfolders (such as "
            f"'{min(tagged[0])}') that hold only {len(tagged)}. If all show one thing, name it with --label; "
            "otherwise move the loose images into class folders."
        )
