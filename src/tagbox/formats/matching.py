"""Finding an image again from the name that another tool gives it. Either side may be the renamed one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from urllib.parse import unquote

from tagbox.data.names import export_names, folded, tails
from tagbox.data.suffixes import split_suffix
from tagbox.errors import InputError

_ROBOFLOW = re.compile(r"(.+?)(?:_(jpe?g|png|bmp|webp|avif|heic|tiff?))?[.-]rf[.-][0-9a-z]{16,}(?:_\w+)?", re.I)
_UPLOAD = re.compile(r"[0-9a-f]{8}(?:-|__)(.+)")
"""Label Studio puts eight random digits before the name of an upload, and before that of an exported image."""
_DATED = re.compile(r"\d{8}\D")

_Aliases = Mapping[str, Sequence[str]]
"""For each name, the paths that it stands for."""
_Spelling = Callable[[str], str]


def match_names(theirs: Iterable[str], ours: Sequence[str]) -> dict[str, str]:
    """For each of `theirs` that is one of our images, our name for it. No two get the same.

    The rules run from strict to loose: equal names; names that an export gave; one path being the end of the other,
    first as it is, and then but for suffix, punctuation and what uploads add.

    Raises:
        InputError: If a name could be either of two images.
    """
    theirs, known = list(dict.fromkeys(theirs)), set(ours)
    found = {name: name for name in theirs if name in known}
    if len(found) in (len(theirs), len(known)):
        return found
    our_copies, their_copies = _copies(ours), _copies(theirs)
    if exported := _as_exported(theirs, our_copies):
        return exported
    if exported := _as_exported(ours, their_copies):
        return {name: our_name for our_name, name in exported.items()}
    for our_aliases, their_aliases, spelling in _rules(our_copies, their_copies):
        taken = set(found.values())
        our_rest = {name: paths for name, paths in our_aliases.items() if name not in taken}
        their_rest = {name: paths for name, paths in their_aliases.items() if name not in found}
        found |= _match(our_rest, their_rest, spelling)
    # Two renamed files of one original are the same picture only if the two sets were renamed apart.
    return found or _match(_originals(ours, surely=True), _originals(theirs, surely=True), _dashed)


def _copies(names: Sequence[str]) -> _Aliases:
    nested, flat = export_names(names, flat=False), export_names(names, flat=True)
    return {name: (nested[name], flat[name]) for name in names}


def _as_exported(names: Sequence[str], copies: _Aliases) -> dict[str, str]:
    """The original of each name, if all are those of one export."""
    for layout in range(2):
        originals = {paths[layout]: name for name, paths in copies.items()}
        if all(name in originals for name in names):
            return {name: originals[name] for name in names}
    return {}


def _rules(our_copies: _Aliases, their_copies: _Aliases) -> Iterator[tuple[_Aliases, _Aliases, _Spelling]]:
    yield our_copies, {name: [name] for name in their_copies}, _path
    yield {name: [name] for name in our_copies}, their_copies, _path
    ours, theirs = ({name: (name, *paths) for name, paths in side.items()} for side in (our_copies, their_copies))
    yield ours, theirs, _path
    our_originals, their_originals = _originals(ours), _originals(theirs)
    for spelling in (_path, _loose, _dashed):
        if spelling is _loose:
            yield ours, theirs, spelling
        yield ours, their_originals, spelling
        yield our_originals, theirs, spelling


def _match(ours: _Aliases, theirs: _Aliases, spelling: _Spelling) -> dict[str, str]:
    """Pairs in which our path is the longest end of theirs, and then those in which theirs is an end of ours."""
    if not ours or not theirs:
        return {}
    our_paths, their_paths = (
        {name: {*map(spelling, paths)} for name, paths in side.items()} for side in (ours, theirs)
    )
    found = _ending_in(their_paths, our_paths)
    taken = set(found.values())
    reverse = _ending_in(
        {name: paths for name, paths in our_paths.items() if name not in taken},
        {name: paths for name, paths in their_paths.items() if name not in found},
    )
    return found | {name: our_name for our_name, name in reverse.items()}


def _ending_in(longer: Mapping[str, set[str]], shorter: Mapping[str, set[str]]) -> dict[str, str]:
    """For each of `longer`, the one of `shorter` that it ends in. A whole path comes before any of its ends."""
    index = defaultdict(list)
    for name, paths in shorter.items():
        for path in paths:
            index[path].append(name)
    claims: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, paths in longer.items():
        if ends := [(cut, tail) for path in paths for cut, tail in enumerate(tails(path)) if tail in index]:
            cut, tail = min(ends)
            claims[_one(name, index[tail])].append((cut, name))
    whole = {short: [name for cut, name in rivals if not cut] for short, rivals in claims.items()}
    return {_one(short, whole[short] or [name for _, name in rivals]): short for short, rivals in claims.items()}


def _one(name: str, options: Sequence[str]) -> str:
    if len(options) > 1:
        augmented = all(".rf." in option for option in options)
        fix = "Export without augmented copies, and give each image its own name" if augmented else None
        raise InputError(
            f"The image '{name}' could be '{options[0]}' or '{options[1]}'. "
            f"{fix or 'Name each image by its whole path within the image folder'}."
        )
    return options[0]


def _originals(names: Iterable[str], surely: bool = False) -> _Aliases:
    """What each renamed file may have been called. With `surely`, a prefix that could be a date stays."""
    originals = {}
    for name in names:
        paths = [decoded] if (decoded := unquote(name)) != name else []
        folder, _, file = decoded.replace("\\", "/").rpartition("/")
        while file := _before_upload(file, keep_dates=surely and "upload/" not in folder):
            paths.append(file)
        if paths:
            originals[name] = paths
    return originals


def _before_upload(file: str, keep_dates: bool) -> str:
    """Undo one upload, which dropped the file's folders. Empty if there was none."""
    if match := _ROBOFLOW.fullmatch(split_suffix(file)[0]):
        return f"{match[1]}.{match[2]}" if match[2] else match[1]
    match = _UPLOAD.fullmatch(file)
    return match[1] if match and not (keep_dates and _DATED.match(file)) else ""


def _path(name: str) -> str:
    return folded(name).replace("\\", "/")


def _loose(name: str) -> str:
    """Without the suffix, and without the punctuation that Label Studio drops."""
    return re.sub(r"[^\w./-]", "", re.sub(r"\s", "_", _path(split_suffix(name)[0])))


def _dashed(name: str) -> str:
    """Without the suffix, and with a dash for each run of punctuation, as Roboflow writes it."""
    return "/".join(re.sub(r"[\W_]+", "-", part).strip("-") or part for part in _path(split_suffix(name)[0]).split("/"))
