"""Print what training exports leave out, and how many objects lack a box in the images that they keep.

    python benchmarks/completeness.py SETS --boxed 5

A random two thirds of each set are annotated, and the rest predicted. Each pair of figures is with --keep-incomplete,
and then by default.
"""

import numpy as np
from sets import parser, print_header, read_sets

from tagbox import Annotator
from tagbox.core.geometry import iou
from tagbox.formats.alignment import align
from tagbox.runner.completeness import incomplete_images

COLUMNS = ("Images", "Left out", "Objects missed, %", "Images with a miss, %", "Wrongly clean")


def image_rows(findings, truth, strict):
    """For each image that nobody corrected: whether it is exported, its objects, those missed, and its boxes."""
    sizes = {image.source.name: image.size_wh for image in findings.images}
    true = {one.name: one.boxes for one in align(truth, sizes, [item.name for item in findings.classes]).boxes.images}
    left_out = {item.name for item in incomplete_images(findings, None, strict)}
    for image in findings.images:
        if not image.corrected:
            objects, boxes = true[image.source.name], image.boxes
            found = (iou(objects.xyxy, boxes.xyxy) >= 0.5) & (objects.labels[:, None] == boxes.labels)
            yield image.source.name not in left_out, len(objects), (~found.any(1)).sum(), len(boxes)


def figures(rows):
    _, objects, missed, boxes = np.transpose([row for row in rows if row[0]] or np.zeros((1, 4)))
    shares = missed.sum() / max(objects.sum(), 1), (missed > 0).sum() / max((objects > 0).sum(), 1)
    return (
        sum(not row[0] for row in rows),
        *(round(100 * share) for share in shares),
        (objects * (boxes == 0) > 0).sum(),
    )


def print_table(title, by_set):
    print(f"\n{title}\n")
    print_header("Set", *COLUMNS)
    pooled = [[row for pair in by_set.values() for row in pair[strict]] for strict in range(2)]
    for name, pair in {**by_set, "All": pooled}.items():
        cells = (f"{before} → {after}" for before, after in zip(*map(figures, pair), strict=True))
        print(f"| {name} | {len(pair[0])} |", " | ".join(cells), "|")


def run(bench, method, boxed):
    """The findings of both commands."""
    learned = np.random.default_rng(0).permutation(len(bench.dataset)) % 3 > 0
    known = bench.only(learned)
    annotator = Annotator(method).fit(known.dataset, known.only(known.drawn(boxed)).truth if boxed else None)
    return {
        "annotate": annotator.annotations_.findings,
        "predict": annotator.predict(bench.only(~learned).dataset).findings,
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--boxed", type=int, default=0, help="images a class whose true boxes are given, not scored")
    options, tables = arguments.parse_args(), {}
    for bench in read_sets(options.sets):
        for command, findings in run(bench, options.method, options.boxed).items():
            rows = [list(image_rows(findings, bench.truth, strict)) for strict in (False, True)]
            tables.setdefault(command, {})[bench.name] = rows
    for command, by_set in tables.items():
        print_table(command, by_set)


if __name__ == "__main__":
    main()
