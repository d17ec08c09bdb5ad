"""What the benchmarks share: a set is a folder with images/, tags.csv and truth.json."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagbox import BoxSet, Dataset, evaluate, read_boxes
from tagbox.core.files import cache_folder
from tagbox.data.images import read_image
from tagbox.data.lookalikes import SKETCH_SIDE, lookalike_groups, sketch
from tagbox.formats.split import NEW, validation_mask


@dataclass(frozen=True, eq=False)
class Bench:
    """Tagged images, and the true boxes that only scoring sees."""

    name: str
    dataset: Dataset
    truth: BoxSet

    @classmethod
    def read(cls, folder):
        dataset = Dataset.from_folder(folder / "images", tags=folder / "tags.csv")
        return cls(folder.name, dataset, read_boxes(folder / "truth.json"))

    def only(self, rows):
        """The set with some of its images, given as a mask or by index."""
        rows = np.arange(len(self.dataset))[rows]
        images = tuple(self.dataset.images[row] for row in rows)
        dataset, names = replace(self.dataset, images=images, tags=self.dataset.tags[rows]), {i.name for i in images}
        truth = BoxSet(self.truth.classes, tuple(image for image in self.truth.images if image.name in names))
        return Bench(self.name, dataset, truth)

    def drawn(self, count, seed=0):
        """A mask of `count` random images of each class, whose true boxes a run may be given as the user's."""
        order, given = np.random.default_rng(seed).permutation(len(self.dataset)), np.zeros(len(self.dataset), bool)
        given[np.concatenate([order[tagged[order]][:count] for tagged in self.dataset.tags.T])] = True
        return given

    def half(self, seed=0):
        """A mask of half of each class and of the background, with near duplicates on one side."""
        images, strata = self.dataset.images, np.column_stack([self.dataset.tags, self.dataset.is_background])
        groups = lookalike_groups(np.array([sketch(read_image(image, SKETCH_SIDE).rgb) for image in images]))
        return validation_mask(strata, groups, np.full(len(groups), NEW), 0.5, seed)

    def score(self, boxes, candidates=None):
        """The mean figures. Boxes in images that the truth does not list are not scored."""
        return evaluate(boxes, self.truth, candidates).mean


def parser(description):
    """Takes `sets`, which `read_sets` opens."""
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("sets", type=Path, nargs="+", help="sets, or a folder of them")
    return made


def read_sets(folders):
    tables = [table for folder in folders for table in (*folder.glob("tags.csv"), *sorted(folder.glob("*/tags.csv")))]
    return [Bench.read(table.parent) for table in tables] or sys.exit("No tags.csv in or under those folders.")


def changed(settings, changes):
    """Settings with other values, given by dotted names such as "selection.keep"."""
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        settings = replace(settings, **{name: changed(getattr(settings, name), {rest: value}) if rest else value})
    return settings


def print_header(*names):
    print("|", " | ".join(names), "|\n|---|" + "--:|" * (len(names) - 1), flush=True)


def print_row(name, values, digits=1):
    print(f"| {name} |", " | ".join(f"{value:.{digits}f}" for value in values), "|", flush=True)


class Cost(NamedTuple):
    """Of a whole command: seconds of wall time and of CPU time, and its peak memory in GB."""

    wall: float
    cpu: float
    peak: float


def timed(command, *, cache, cwd=None):
    """Run a program of this Python's environment, such as `tagbox`, on a cache folder. Needs Linux."""
    command = [Path(sys.executable).with_name(command[0]), *map(str, command[1:])]
    environment, start = os.environ | {"TAGBOX_CACHE": str(cache)}, time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def empty_cache(folder):
    """A cache with no features, which shares the usual one's built networks."""
    folder.mkdir(parents=True)
    (folder / "models").symlink_to(cache_folder() / "models")
    return folder
