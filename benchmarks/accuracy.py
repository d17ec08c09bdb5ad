"""Run a method over a folder of sets, and print its accuracy and the seconds that an image took.

    python benchmarks/accuracy.py SETS --method accurate

Features that are in the cache are not computed again; speed.py times cold runs.
"""

import time
from pathlib import Path

import numpy as np
from ddt import ddt_boxes
from peer import PROMPTS, peer_boxes
from scipy.stats import spearmanr
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator
from tagbox.evaluation.matching import coco_hits
from tagbox.formats.alignment import align
from tagbox.formats.coco import write_coco

COLUMNS = ("CorLoc", "Precision", "Recall", "F1", "AP50", "Overlap", "Edits")
BANDS = (0.9, 0.7, 0.5, 0.0)


def run(method, bench, known):
    """The boxes, and the candidates for AP. `known` are given as the user's."""
    if method in ("peer", "ddt"):
        boxes = (
            peer_boxes(bench.dataset, PROMPTS.get(bench.name, "{}")) if method == "peer" else ddt_boxes(bench.dataset)
        )
        return boxes, boxes
    annotations = Annotator(method).fit(bench.dataset, known).annotations_
    return annotations.box_set(), annotations.box_set(0)


def outcomes(boxes, truth):
    """A row for each box that counts: its score, whether it is right, and its label."""
    true = {image.name: image for image in truth.images}
    for image in align(boxes, {name: image.size_wh for name, image in true.items()}, truth.classes).boxes.images:
        ranked = image.boxes[np.argsort(-image.boxes.scores, kind="stable")]
        for label in np.unique(ranked.labels):
            parts = (each[each.labels == label] for each in (ranked, true[image.name].boxes, true[image.name].ignored))
            hits, counted = coco_hits(*(part.xyxy for part in parts))
            yield from np.column_stack([ranked.scores[ranked.labels == label], hits, [label] * len(hits)])[counted]


def print_reliability(by_set):
    print("\nBoxes that are right, of those scored at least:\n")
    print_header("Set", *map(str, BANDS))
    for name, rows in {**by_set, "All": np.vstack(list(by_set.values()))}.items():
        bands = [rows[rows[:, 0] >= band, 1] for band in BANDS]
        print(
            f"| {name} |", " | ".join(f"{hits.mean():.0%} of {len(hits)}" if len(hits) else "" for hits in bands), "|"
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate", choices=("accurate", "fast", "classic", "peer", "ddt"))
    arguments.add_argument("-o", "--output", type=Path, default=Path("benchmark-results"), help="for METHOD-SET.json")
    arguments.add_argument("--boxed", type=int, default=0, help="images a class whose true boxes are given, not scored")
    arguments.add_argument("--draw", type=int, default=0, help="the seed that draws those images")
    options, rows, judged, estimates = arguments.parse_args(), [], {}, []
    options.output.mkdir(parents=True, exist_ok=True)
    print_header("Set", *COLUMNS, "ms an image")
    for bench in read_sets(options.sets):
        given, started = bench.drawn(options.boxed, options.draw), time.perf_counter()
        boxes, candidates = run(options.method, bench, bench.only(given).truth if given.any() else None)
        milliseconds = 1000 * (time.perf_counter() - started) / len(bench.dataset)
        scored = bench.only(~given)
        figures = scored.score(boxes, candidates)
        rows.append([*(100 * getattr(figures, name.lower()) for name in COLUMNS), milliseconds])
        print_row(bench.name, rows[-1])
        write_coco(boxes, options.output / f"{options.method}-{bench.name}.json")
        table = judged[bench.name] = np.array(list(outcomes(boxes, scored.truth))).reshape(-1, 3)
        estimates += [table[table[:, 2] == label, :2].mean(0) for label in np.unique(table[:, 2])]
    print_row("Mean", np.mean(rows, axis=0))
    print_reliability(judged)
    gap, correlation = 100 * np.abs(np.diff(estimates)).mean(), spearmanr(estimates)[0]
    print(f"\nThe estimates of {len(estimates)} classes are off by {gap:.0f} points. Spearman: {correlation:.2f}")


if __name__ == "__main__":
    main()
