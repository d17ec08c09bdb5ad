"""The folders that the user gives as background or as unsorted, and the images in them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tagbox.data.sources import PathLike, existing_folder, find_images, relative_name
from tagbox.errors import InputError

Folders = PathLike | Sequence[PathLike] | None


def untagged_files(
    root: Path, files: Mapping[str, Path], background: Folders, unsorted: Folders, exclude: tuple[PathLike, ...]
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The background images and the unsorted ones, by name. Of two folders that hold an image, the inner decides."""
    plain, piles = _resolved(background, root), _resolved(unsorted, root)
    if root in plain:
        raise InputError(f"{plain[root]} is both the images and the background. Put the background in its own folder.")
    if both := next((given for folder, given in piles.items() if folder in plain), None):
        raise InputError(f"{both} is given as both background and unsorted. If it may show a class, it is unsorted.")
    negatives, pile = dict[str, Path](), dict[str, Path]()
    for folder in sorted([*plain, *piles], key=lambda folder: len(folder.parts)):
        found = _files_in(folder, root, files, exclude)
        own, other = (pile, negatives) if folder in piles else (negatives, pile)
        own.update(found)
        for name in found:
            other.pop(name, None)
    return negatives, pile


def unsorted_root(root: Path, unsorted: Folders) -> bool:
    """Whether the folder of images is itself given as unsorted."""
    return root in _resolved(unsorted, root)


def _resolved(folders: Folders, root: Path) -> dict[Path, PathLike]:
    """Each folder as it was given, by its absolute path. One that is not found is looked for in `root`."""
    found = {}
    for given in [folders] if isinstance(folders, str | os.PathLike) else folders or ():
        inside = not Path(given).expanduser().exists() and (root / given).is_dir()
        found[existing_folder(root / given if inside else given)] = given
    return found


def _files_in(folder: Path, root: Path, files: Mapping[str, Path], exclude: tuple[PathLike, ...]) -> dict[str, Path]:
    """Images that `files` already has keep their names, even behind a link."""
    within = {parent for parent in {path.parent for path in files.values()} if parent.resolve().is_relative_to(folder)}
    known = {} if root.is_relative_to(folder) else {name: path for name, path in files.items() if path.parent in within}
    return known or {relative_name(path, root): path for path in find_images(folder, (*exclude, root))}
