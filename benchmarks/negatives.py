"""What screening a large background costs and loses.

`cost` times whole commands on an empty cache. The first set gives the tagged images, and crops of the others' images
are the background. `quality` runs each class alone against the rest of its set, with screening and without, after a
few of its images have lost their tag.

python benchmarks/negatives.py SETS --trial cost --negatives 500 6000
python benchmarks/negatives.py SETS --trial quality --classes cat bus
"""

import shutil
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageOps
from sets import empty_cache, parser, print_header, print_row, read_sets, timed
from unsorted import figures, single_classes

from tagbox import Annotator
from tagbox.runner import screening

TAGGED, PLANTED = 70, 6


def write_crops(sources, folder, numbers):
    """Distinct pictures: random crops, of which half are mirrored."""
    folder.mkdir(exist_ok=True)
    for number, source in zip(numbers, cycle(sources)):
        rng = np.random.default_rng(number)
        with Image.open(source.content) as picture:
            crop = picture.crop((np.tile(picture.size, 2) * np.abs([0, 0, 1, 1] - rng.uniform(0, 0.2, 4))).tolist())
        (ImageOps.mirror(crop) if rng.random() < 0.5 else crop).save(folder / f"{number}.jpg", quality=90)


def cost(sets, options):
    first, others = sets[0].dataset, [image for bench in sets[1:] for image in bench.dataset.images]
    print_header("Negatives", "Wall s", "CPU s", "Peak GB")
    with TemporaryDirectory() as name:
        work, written = Path(name), 0
        (tagged := work / "photos" / first.classes[0]).mkdir(parents=True)
        for row in np.flatnonzero(first.tags[:, 0])[:TAGGED]:
            shutil.copy(first.images[row].content, tagged)
        for count in sorted(options.negatives):
            write_crops(
                np.random.default_rng(count).permutation(others), work / "photos/background", range(written, count)
            )
            command = ["tagbox", "annotate", work / "photos", "-o", work / f"out-{count}", "--method", options.method]
            print_row(count, timed(command, cache=empty_cache(work / f"cache-{count}")))
            written = count


def measured(bench, planted, method):
    """F1 on the images that kept their tag, the planted ones that are doubted, other doubts, and the threshold."""
    dataset = replace(bench.dataset, tags=bench.dataset.tags & ~planted[:, None])
    annotations = Annotator(method).fit(dataset).annotations_
    findings, names = annotations.findings, {image.name for image in bench.only(planted).dataset.images}
    doubted = {findings.images[doubt.image].source.name for doubt in findings.doubts}
    f1 = figures(annotations, bench.only(~planted))[-1]
    return [f1, len(doubted & names), len(doubted - names), 100 * (findings.classes[0].misses or 0)]


def quality(sets, options):
    columns = ["F1", f"Doubted of {PLANTED}", "Other doubts", "Expected misses, %"]
    print_header("Class", *(f"{name}, {way}" for way in ("screened", "in full") for name in columns))
    for bench in (one for each in sets for one in single_classes(each, options.classes)):
        planted = bench.drawn(PLANTED)
        screened = measured(bench, planted, options.method)
        with patch.object(screening, "MOST_UNSCREENED", len(planted)):
            print_row(bench.name, screened + measured(bench, planted, options.method))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--trial", choices=("cost", "quality"), default="cost")
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--negatives", nargs="+", type=int, default=[0, 500, 6000])
    arguments.add_argument("--classes", nargs="+", help="by default the first of each set")
    options = arguments.parse_args()
    (cost if options.trial == "cost" else quality)(read_sets(options.sets), options)


if __name__ == "__main__":
    main()
