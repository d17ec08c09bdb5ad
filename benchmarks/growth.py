"""Time and memory as images and classes grow, and the cost of a large photo. Needs Linux.

    python benchmarks/growth.py SETS

The images are the sets' own, repeated with a few bytes added so that each is a new file. Describing costs the same for
every image and speed.py times it, so all but 50 are given their original's cached features, the fine ones too. The
smallest classes are taken; if there are too few, the largest are halved.
"""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sets import empty_cache, parser, print_header, print_row, read_sets, timed

from tagbox.core.files import cache_folder
from tagbox.data.images import ImageSource
from tagbox.features.cache import FeatureCache
from tagbox.features.cells import CellDescriber
from tagbox.features.store import FeatureStore, _key
from tagbox.pipeline.method import Accurate

COLD = 50
DESCRIBERS = (*Accurate().describers(), CellDescriber())


def classes(sets, count):
    """The images of each class."""
    found = [[b.dataset.images[n] for n in np.flatnonzero(tagged)] for b in sets for tagged in b.dataset.tags.T]
    found.sort(key=len, reverse=True)
    halves = [images[side::2] for images in found[: max(count - len(found), 0)] for side in (0, 1)]
    return (halves + found[len(halves) // 2 :])[-count:]


def write_set(groups, count, work):
    FeatureStore().describe([image for group in groups for image in group], DESCRIBERS)
    usual, linked = FeatureCache(), FeatureCache(empty_cache(work / "cache") / "features")
    for number in range(count):
        group, path = groups[number % len(groups)], work / "images" / f"class {number % len(groups)}" / f"{number}.jpg"
        source = group[number // len(groups) % len(group)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.content.read_bytes() + b"%d" % number)
        for describer in DESCRIBERS if number >= COLD else ():
            entry = linked.path(_key(ImageSource(path.name, path).digest(), describer))
            entry.parent.mkdir(parents=True, exist_ok=True)
            entry.hardlink_to(usual.path(_key(source.digest(), describer)))


def annotate(work, method):
    return timed(["tagbox", "annotate", "images", "-o", "out", "--method", method], cache=work / "cache", cwd=work)


def photo_cost(bench, megapixels, method):
    """Of a cold run on 12 images a class, resized."""
    with TemporaryDirectory() as folder:
        work, part = Path(folder), bench.dataset.sample(12)
        empty_cache(work / "cache")
        for source, tags in zip(part.images, part.tags, strict=True):
            path = work / "images" / (part.classes[tags.argmax()] if tags.any() else "background") / source.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with Image.open(source.content) as image:
                scale = (megapixels * 1e6 / image.width / image.height) ** 0.5
                image.resize((round(image.width * scale), round(image.height * scale))).save(path, quality=92)
        return 1000 * annotate(work, method).wall / len(part)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=["accurate", "fast"])
    arguments.add_argument("--images", nargs="+", type=int, default=[1000, 10_000])
    arguments.add_argument("--classes", nargs="+", type=int, default=[10])
    arguments.add_argument("--large", default="flowers", help="the set to enlarge, whose objects are large")
    options = arguments.parse_args()
    sets = read_sets(options.sets)
    print_header("Run", "Wall, s", "CPU, s", "Peak, GB")
    for images, count in product(options.images, options.classes):
        with TemporaryDirectory(dir=cache_folder()) as folder:
            write_set(classes(sets, count), images, Path(folder))
            for method in options.methods:
                print_row(f"`{method}`, {images:,} images, {count} classes", annotate(Path(folder), method), 2)
    print_header("ms an image", "0.3 megapixels", "24 megapixels")
    large = next(bench for bench in sets if bench.name == options.large)
    for method in options.methods:
        print_row(f"`{method}`", [photo_cost(large, megapixels, method) for megapixels in (0.3, 24)], 0)


if __name__ == "__main__":
    main()
