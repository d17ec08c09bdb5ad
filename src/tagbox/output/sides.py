"""`split.json`: the side of the split that each image was given, for good."""

import logging
from collections.abc import Collection
from pathlib import Path

import msgspec
import numpy as np

from tagbox.core.arrays import Ints
from tagbox.errors import InputError
from tagbox.formats.split import NEW, TRAIN, VAL, near_duplicates, validation_mask
from tagbox.output.lasting import SPLIT, locked, write_durably
from tagbox.output.old_folders import sides_of_version_1
from tagbox.runner.findings import Findings

log = logging.getLogger(__name__)

VERSION = 1
VAL_SHARE = 0.2
LARGE_MISS = 0.25
"""Of the validation images that were asked for."""


class Split(msgspec.Struct):
    """The name of each training and validation image by digest, and the share that was last asked for."""

    version: int = VERSION
    share: float = VAL_SHARE
    train: dict[str, str] = {}
    val: dict[str, str] = {}

    def assign(self, findings: Findings, left_out: Collection[str], share: float | None, seed: int) -> set[str]:
        """Give a side to each exported image that has none, and return the names of the validation images.

        A share of 0 asks for no split at all, and changes nothing.
        """
        if share == 0:
            return set()
        self.share, images, sides = share or self.share, findings.images, self._sides(findings)
        exported = np.array([image.source.name not in left_out for image in images])
        held, new = sides == VAL, exported & (sides == NEW)
        if new.any():
            shows = np.array([np.isin(np.arange(len(findings.classes)), image.boxes.labels) for image in images])
            groups = near_duplicates(findings.box_set().images, {one.source.name: one.source for one in images})
            strata = np.column_stack([shows, ~shows.any(1)]) & exported[:, None]
            held = validation_mask(strata, groups, sides, self.share, seed)
        for place in np.flatnonzero(exported | (sides != NEW)).tolist():
            (self.val if held[place] else self.train)[images[place].digest] = images[place].source.name
        self._explain(int((held & exported).sum()), int(exported.sum()), int((exported & ~new).sum()))
        return {images[place].source.name for place in np.flatnonzero(held & exported).tolist()}

    def _sides(self, findings: Findings) -> Ints:
        """A photo that was saved again under its name is still the same scene."""
        present = {image.digest for image in findings.images}
        listed = [(digest, name, side) for side in (VAL, TRAIN) for digest, name in self._side(side).items()]
        by_digest = {digest: side for digest, _, side in listed}
        by_name = {name: side for digest, name, side in listed if digest not in present}
        for image in findings.images:
            if image.source.name in by_name:
                by_digest.setdefault(image.digest, by_name[image.source.name])
        return np.array([by_digest.get(image.digest, NEW) for image in findings.images])

    def _side(self, side: int) -> dict[str, str]:
        return self.val if side == VAL else self.train

    def _explain(self, held: int, total: int, earlier: int) -> None:
        if not held or abs(held - self.share * total) > max(LARGE_MISS * self.share * total, 1):
            cause = "near-duplicate images stay on one side, and a class gets images on both sides if it can"
            if earlier:
                cause = f"{earlier} keep the side that they had (delete {SPLIT} to split afresh); also, {cause}"
            log.warning("%d of %d images are for validation, not %g%%: %s.", held, total, 100 * self.share, cause)


def read_split(folder: Path) -> Split:
    """The folder's split, which is empty if it has none."""
    if not (path := folder / SPLIT).exists():
        return msgspec.convert(sides_of_version_1(folder), Split)
    try:
        split = msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=Split)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Mend it, or delete it to split afresh.") from None
    if split.version > VERSION:
        raise InputError(f"{path} was written by a newer tagbox. Upgrade tagbox.")
    return split


def store_split(folder: Path, split: Split) -> None:
    """Add the sides to those that the folder has."""
    with locked(folder):
        stored = read_split(folder)
        train = stored.train | {digest: name for digest, name in split.train.items() if digest not in stored.val}
        val = stored.val | {digest: name for digest, name in split.val.items() if digest not in stored.train}
        if train or val:
            content = msgspec.json.encode(Split(VERSION, split.share, train, val))
            write_durably(folder / SPLIT, msgspec.json.format(content, indent=1) + b"\n")
