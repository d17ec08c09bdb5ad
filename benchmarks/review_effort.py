"""Plays a person who corrects a whole set with its true boxes through `Review`, in our order and in a random one.

    python benchmarks/review_effort.py SETS/smoke SETS/steel SETS/pcb SETS/thermal SETS/plates

It prints the edits that finishing takes for 100 objects, the set's F1 if the person stops early, and how often the
overview's interval holds the true share. `accuracy.py --method peer` gives the edits of the peer's boxes.
"""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator, BoxSet, Review, evaluate
from tagbox.formats.alignment import align

EVERY = 5
"""F1 and the intervals are looked at after so many images."""
STOPS = (5, 10, 20, 40)


@dataclass
class Session:
    """The boxes that the person was shown, F1 by images reviewed, and each interval with the true share."""

    shown: dict = field(default_factory=dict)
    f1: dict = field(default_factory=dict)
    intervals: list = field(default_factory=list)


def with_boxes(truth, boxes):
    """The images of `truth` that are among `boxes`, with those in place of their own."""
    return BoxSet(truth.classes, tuple(replace(i, boxes=boxes[i.name]) for i in truth.images if i.name in boxes))


def measure(review, truth, session):
    now = {image.name: review.boxes(image.name) for image in truth.images}
    session.f1[len(session.shown)] = 100 * evaluate(with_boxes(truth, now), truth).mean.f1
    waiting = with_boxes(truth, {name: boxes for name, boxes in now.items() if name not in session.shown})
    scores = evaluate(waiting, truth).classes if waiting.images else {}
    for row in review.progress():
        if row.share is not None and row.name in scores and scores[row.name].boxes:
            session.intervals.append((row.low, scores[row.name].figures.precision, row.high))


def play(review, truth, names, growth):
    session, true, learned = Session(), {image.name: image.boxes for image in truth.images}, 0
    measure(review, truth, session)
    for count, name in enumerate(names, 1):
        session.shown[name] = review.boxes(name)
        review.submit(name, true[name])
        if count >= growth * learned or count in STOPS:
            review.learn()
            learned = count
        if count % EVERY == 0:
            measure(review, truth, session)
    return session


def play_both(bench, method, growth, seed):
    """The edits before any learning and with it, our queue's session, and the random one's up to the last stop."""
    annotations = Annotator(method, random_state=seed).fit(bench.dataset).annotations_
    truth = align(bench.truth, {i.name: i.size_wh for i in bench.truth.images}, annotations.classes).boxes
    tagged = np.random.default_rng(seed).permutation(np.flatnonzero(bench.dataset.tags.any(1)))[: STOPS[-1]]
    with TemporaryDirectory() as folder:
        annotations.save(ours := Path(folder, "ours"))
        shutil.copytree(ours, random := Path(folder, "random"))
        by_chance = play(Review(random), truth, (bench.dataset.images[row].name for row in tagged), growth)
        review = Review(ours)
        session = play(review, truth, iter(review.next, None), growth)
    edits = [100 * bench.score(boxes).edits for boxes in (annotations.box_set(), with_boxes(truth, session.shown))]
    return edits, session, by_chance


def plot(played, path):
    figure = Figure((3.2 * len(played), 3.2), layout="constrained")
    for axes, (name, sessions) in zip(figure.subplots(1, len(played), squeeze=False)[0], played.items(), strict=True):
        for label, session in zip(("our queue", "random order"), sessions, strict=True):
            axes.plot(*zip(*session.f1.items(), strict=True), label=label)
        axes.set(title=name, xlabel="Images reviewed", xlim=(0, STOPS[-1]), ylim=(0, 100))
    figure.axes[0].set_ylabel("F1 of the whole set")
    figure.axes[0].legend(loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--growth", type=float, default=1, help="learn when the reviewed images grow by this factor")
    arguments.add_argument("--plot", type=Path, default=Path("benchmark-results/review.png"))
    options, played, rows = arguments.parse_args(), {}, []
    stops = [f"F1 at {stop}{queue}" for stop in STOPS for queue in ("", ", random")]
    print_header("Set", "Edits without learning", "Edits", *stops, "Intervals that hold", "Their width")
    for bench in read_sets(options.sets):
        edits, *played[bench.name] = play_both(bench, options.method, options.growth, options.seed)
        low, share, high = np.reshape(played[bench.name][0].intervals, (-1, 3)).T
        f1 = [session.f1.get(stop, np.nan) for stop in STOPS for session in played[bench.name]]
        rows.append([*edits, *f1, 100 * np.mean((low <= share) & (share <= high)), 100 * np.mean(high - low)])
        print_row(bench.name, rows[-1])
    print_row("Mean", np.mean(rows, axis=0))
    plot(played, options.plot)


if __name__ == "__main__":
    main()
