"""What a pile of unsorted images gives when nothing is known to lack the class, beside what tags would give.

Each class runs alone. In the trial `boxes`, three images are boxed and the rest of the set is the pile. In `tags`, a
third of the class's images are tagged. The pile is scored: Found counts right boxes.

python benchmarks/unsorted.py SETS --classes blowhole crack
"""

import time
from dataclasses import replace

import numpy as np
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator, evaluate

BOXED = 3


def figures(annotations, bench):
    """Right boxes, precision and F1."""
    own = evaluate(annotations.box_set(), bench.truth).classes[bench.dataset.classes[0]]
    return [own.figures.recall * len(own.overlaps), 100 * own.figures.precision, 100 * own.figures.f1]


def with_pile(dataset, pile):
    names = frozenset(image.name for image, waits in zip(dataset.images, pile, strict=True) if waits)
    return replace(dataset, tags=dataset.tags & ~pile[:, None], unsorted=names)


def boxes(bench, method, seed):
    given = bench.drawn(BOXED, seed)
    dataset = with_pile(bench.dataset, np.ones(len(given), bool))
    return given, Annotator(method).fit(dataset, bench.only(given).truth).annotations_


def tags(bench, method, seed):
    given = bench.drawn(bench.dataset.tags.sum() // 3, seed)
    return given, Annotator(method).fit(with_pile(bench.dataset, ~given)).annotations_


TRIALS = {"boxes": boxes, "tags": tags}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--classes", nargs="+", help="by default the first of each set")
    arguments.add_argument("--trials", nargs="+", default=list(TRIALS), choices=TRIALS)
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = arguments.parse_args()
    print_header("Class", "Found", "Precision", "F1", "With all tags: found", "Precision", "F1", "CPU s")
    for bench in (one for each in read_sets(options.sets) for one in single_classes(each, options.classes)):
        tagged = Annotator(options.method).fit(bench.dataset).annotations_
        for trial, seed in ((trial, seed) for trial in options.trials for seed in options.seeds):
            start = time.process_time()
            given, found = TRIALS[trial](bench, options.method, seed)
            pile, seconds = bench.only(~given), time.process_time() - start
            print_row(f"{bench.name}, {trial}", [*figures(found, pile), *figures(tagged, pile), seconds], 0)


def single_classes(bench, names):
    """The set with one class at a time. The images of its other classes are background."""
    classes = bench.dataset.classes
    for name in [name for name in classes if name in names] if names else classes[:1]:
        dataset = replace(bench.dataset, classes=(name,), tags=bench.dataset.tags[:, [classes.index(name)]])
        label = bench.truth.classes.index(name)
        images = tuple(replace(image, boxes=image.boxes[image.boxes.labels == label]) for image in bench.truth.images)
        truth = replace(bench.truth, images=images)
        yield replace(bench, name=f"{bench.name}: {name}", dataset=dataset, truth=truth)


if __name__ == "__main__":
    main()
