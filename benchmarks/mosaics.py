"""Small objects in large photos: mosaics of 4,000 x 3,000 pixels, each with one tagged image among 15 others.

python benchmarks/mosaics.py SETS/logos SETS/cards SETS/raccoon
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sets import Bench, parser, print_header, print_row, read_sets

from tagbox import Annotator, BoxedImage, BoxSet, Dataset
from tagbox.pipeline.settings import Settings, ZoomSettings

SIDE, CELL_WH = 4, np.array([1000, 750])
CLASSES, EACH = 2, 12
NO_ZOOM = Settings(zoom=ZoomSettings(small=0, weak_auc=0))


def mosaic(paths):
    canvas = Image.new("RGB", (SIDE * CELL_WH).tolist())
    for cell, path in enumerate(paths):
        with Image.open(path) as image:
            canvas.paste(image.resize(CELL_WH.tolist()), corner(cell).tolist())
    return canvas


def corner(cell):
    return CELL_WH * [cell % SIDE, cell // SIDE]


def sources(bench):
    """Images of the first classes, and as many without them. The classes' other images stay out of the mosaics."""
    tags, order = bench.dataset.tags[:, :CLASSES], np.random.default_rng(0).permutation(len(bench.dataset))
    columns = (*(tags & (tags.sum(1) == 1)[:, None]).T, ~tags.any(1))
    part = bench.only(np.concatenate([order[column[order]][:EACH] for column in columns]))
    classes = part.dataset.classes[:CLASSES]
    labels = [label for label, name in enumerate(part.truth.classes) if name in classes]
    truth = tuple(replace(image, boxes=image.boxes[np.isin(image.boxes.labels, labels)]) for image in part.truth.images)
    dataset = replace(part.dataset, classes=classes, tags=part.dataset.tags[:, :CLASSES])
    return Bench(bench.name, dataset, replace(part.truth, images=truth)), bench.only(~tags.any(1)).dataset.images


def enlarged(part, fillers, folder):
    rng, true, images = np.random.default_rng(0), {image.name: image for image in part.truth.images}, []
    for source in part.dataset.images:
        cell, paths = rng.integers(SIDE**2), [fillers[n].content for n in rng.permutation(len(fillers))[: SIDE**2]]
        paths[cell], image = source.content, true[source.name]
        mosaic(paths).save(folder / source.name, quality=90)
        xyxy = image.boxes.xyxy * np.tile(CELL_WH / image.size_wh, 2) + np.tile(corner(cell), 2)
        images.append(BoxedImage(source.name, tuple(SIDE * CELL_WH), replace(image.boxes, xyxy=xyxy)))
    tags = [np.array(part.dataset.classes)[row].tolist() for row in part.dataset.tags]
    dataset = Dataset.from_images({image.name: folder / image.name for image in images}, tags)
    return Bench(part.name, dataset, BoxSet(part.truth.classes, tuple(images)))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    options = arguments.parse_args()

    def f1(bench, settings=None):
        return (
            100 * bench.score(Annotator(options.method, settings=settings).fit(bench.dataset).annotations_.box_set()).f1
        )

    print_header("F1", "The images themselves", "Mosaics, zooming off", "Mosaics")
    for bench in read_sets(options.sets):
        with TemporaryDirectory() as folder:
            part, fillers = sources(bench)
            large = enlarged(part, fillers, Path(folder))
            print_row(bench.name, [f1(part), f1(large, NO_ZOOM), f1(large)])


if __name__ == "__main__":
    main()
