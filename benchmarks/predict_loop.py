"""Time `Annotator.predict` on one image at a time, beside caches of several sizes.

    python benchmarks/predict_loop.py MODEL [--entries 0 40000] [--calls 30]

The frames are 640 x 480 and all differ. Times are medians, and the cache's entries are empty files.
"""

import argparse
import os
import time
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sets import empty_cache, print_header, print_row
from skimage import data

from tagbox import Annotator
from tagbox.features.cache import FeatureCache
from tagbox.features.patches import resize


def frames():
    rgb = resize(data.coffee(), (640, 480))
    return (np.roll(rgb, divmod(number, 640), (0, 1)) for number in count())


def saved(frame, path):
    Image.fromarray(frame).save(path, quality=90)
    return path


def fill(cache, entries):
    for number in range(entries):
        path = cache.path(f"filler {number}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def measure(annotator, images, calls):
    """A call's milliseconds of wall time and of CPU time, and the kilobytes that it adds to the cache."""

    def stored():
        return sum(status.st_size for _, status in FeatureCache().files())

    def seconds(image):
        wall, cpu = time.perf_counter(), time.process_time()
        annotator.predict(image)
        return time.perf_counter() - wall, time.process_time() - cpu

    annotator.predict(next(images))
    before = stored()
    times = [seconds(next(images)) for _ in range(calls)]
    return [*(1000 * np.median(times, axis=0)), (stored() - before) / calls / 1000]


def main():
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("model", type=Path, help="a model file, or an output folder")
    arguments.add_argument("--entries", type=int, nargs="+", default=[0, 40_000], help="the sizes of cache to try")
    arguments.add_argument("--calls", type=int, default=30)
    options, new = arguments.parse_args(), frames()
    annotator = Annotator.load(options.model, device="cpu")
    print_header("Given", "ms", "CPU ms", "KB written")
    with TemporaryDirectory() as work:
        os.environ["TAGBOX_CACHE"] = str(empty_cache(Path(work, "cache")))
        kinds = {
            "A new array": new,
            "A new file": (saved(frame, Path(work, "new.jpg")) for frame in new),
            "The same file": repeat(saved(next(new), Path(work, "same.jpg"))),
        }
        for entries in sorted(options.entries):
            fill(FeatureCache(), entries)
            for name, images in kinds.items():
                print_row(f"{name}, {entries:,} entries", measure(annotator, images, options.calls), 0)


if __name__ == "__main__":
    main()
