"""Mean F1 under what users bring: few images, wrong tags, useless names, poor negatives, several tags on one object.

python benchmarks/robustness.py SETS --trials names wrong
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from sets import Bench, parser, print_header, print_row, read_sets

from tagbox import Annotator, Dataset, evaluate

COPIES = 2


def f1(bench, annotations):
    return 100 * bench.score(replace(annotations.box_set(), classes=bench.dataset.classes)).f1


def names(bench, fit, _):
    classes = bench.dataset.classes
    renamed = {
        "Classes named `class_1`, ...": [f"class_{label + 1}" for label in range(len(classes))],
        "Misleading names": classes[1:] + classes[:1] if len(classes) > 1 else ["bicycle"],
    }
    return {row: f1(bench, fit(replace(bench.dataset, classes=tuple(new)))) for row, new in renamed.items()}


def sampled(bench, count):
    chosen = {image.name for image in bench.dataset.sample(count).images}
    return bench.only([image.name in chosen for image in bench.dataset.images])


def few(bench, fit, _):
    parts = {count: sampled(bench, count) for count in (5, 10, 30)}
    return {f"{count} images a class": f1(part, fit(part.dataset)) for count, part in parts.items()}


def wrong(bench, fit, _):
    """A fifth of each class's tags move to images without the object. Objects that lost their tag are not sought."""
    rng, true = np.random.default_rng(0), bench.dataset.tags
    tags = true.copy()
    for column, right in zip(tags.T, true.T, strict=True):
        for side in (right, ~right):
            column[rng.permutation(np.flatnonzero(side))[: round(right.sum() / 5)]] ^= True
    annotations = fit(replace(bench.dataset, tags=tags))
    rows = {image.name: row for row, image in enumerate(bench.dataset.images)}
    labels = np.array([bench.dataset.classes.index(name) for name in bench.truth.classes])
    sought = [replace(i, boxes=i.boxes[tags[rows[i.name], labels[i.boxes.labels]]]) for i in bench.truth.images]
    cards = sorted(
        (
            image.candidates.scores[image.candidates.labels == label].max(initial=0),
            not true[rows[image.source.name], label],
        )
        for image in annotations.findings.images
        for label in image.tags
    )
    mistaken = [is_wrong for _, is_wrong in cards]
    return {
        "A fifth of the tags wrong": f1(replace(bench, truth=replace(bench.truth, images=tuple(sought))), annotations),
        "Wrong tags in the least certain fifth, %": 100 * np.mean(mistaken[: sum(mistaken)]),
    }


def negatives(bench, fit, scenes):
    """Each class in a run of its own."""
    figures = []
    for label, name in enumerate(bench.dataset.classes):
        own = bench.only(bench.dataset.tags[:, label])
        runs = (fit(Dataset.from_images(own.dataset.images, name, background=other)) for other in (scenes, None))
        figures.append([100 * evaluate(run.box_set(), own.truth).classes[name].figures.f1 for run in runs])
    return dict(zip(("One class, unrelated negatives", "One class, no negatives"), np.mean(figures, 0), strict=True))


def frames(bench, fit, _):
    """Each of 10 images a class comes with slightly cropped copies, which are not scored."""
    part, rng = sampled(bench, 10), np.random.default_rng(0)
    images = {image.name: image.content for image in part.dataset.images}
    tags = [np.array(part.dataset.classes)[row].tolist() for row in part.dataset.tags]
    for number in range(COPIES):
        for image in part.dataset.images:
            with Image.open(image.content) as picture:
                box = np.tile(picture.size, 2) * np.abs([0, 0, 1, 1] - rng.uniform(0, 0.03, 4))
                images[f"copy {number} {image.name}"] = picture.crop(box.round().tolist())
    return {"10 images a class, 3 frames of each": f1(part, fit(Dataset.from_images(images, tags * (COPIES + 1))))}


def more_tags(bench, fit, _):
    """Two more tags go on every tagged image, or each on a random half of them."""
    tags, rng = bench.dataset.tags, np.random.default_rng(0)
    shares = {("animal", "mammal"): 1, ("outdoor", "cute"): 0.5}
    rows = {}
    for words, share in shares.items():
        more = tags.any(1, keepdims=True) & (rng.random((len(tags), 2)) < share)
        dataset = replace(bench.dataset, classes=(*bench.dataset.classes, *words), tags=np.hstack([tags, more]))
        rows[f"Also tagged {' and '.join(words)}"] = 100 * bench.score(fit(dataset).box_set()).f1
    return rows


def one_boxed(bench, fit, _):
    """The true boxes of one image a class are given, and the other images are scored."""
    before, draws = fit(bench.dataset), [bench.drawn(1, seed) for seed in range(3)]
    gains = [
        f1(bench.only(~given), fit(bench.dataset, bench.only(given).truth)) - f1(bench.only(~given), before)
        for given in draws
    ]
    return {"Gain from one boxed image a class": np.mean(gains), "In the worst of three draws": min(gains)}


def predict(bench, fit, _):
    """Learn on half of the images, with near duplicates on one side, and predict the rest without their tags."""
    held_out = bench.half()
    new, annotator = bench.only(held_out), Annotator(fit.method).fit(bench.only(~held_out).dataset)
    annotations = annotator.predict(new.dataset)
    boxed = np.array([np.isin(range(len(annotations.classes)), boxes.labels) for boxes in annotations])
    return {
        "`predict` on a held-out half": f1(new, annotations),
        "Its false alarms, % of absent classes": 100 * boxed[~new.dataset.tags].mean(),
        "Its misses, % of present classes": 100 * (~boxed[new.dataset.tags]).mean(),
    }


def plain(bench, fit, _):
    return {"As given": f1(bench, fit(bench.dataset))}


@dataclass
class Fit:
    method: str

    def __call__(self, dataset, boxes=None):
        return Annotator(self.method).fit(dataset, boxes).annotations_


TRIALS = {t.__name__: t for t in (plain, names, few, wrong, negatives, frames, more_tags, one_boxed, predict)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--trials", nargs="+", default=list(TRIALS), choices=TRIALS)
    arguments.add_argument("--scenes", help="a set whose background serves as unrelated negatives; else SETS/raccoon")
    options = arguments.parse_args()
    sets, scenes = read_sets(options.sets), None
    if "negatives" in options.trials:
        other = Bench.read(Path(options.scenes or options.sets[0] / "raccoon"))
        scenes = other.only(~other.dataset.tags.any(1)).dataset.images
    print_header("Trial", *(bench.name for bench in sets), "Mean")
    for name in options.trials:
        results = [TRIALS[name](bench, Fit(options.method), scenes) for bench in sets]
        for row in results[0]:
            values = [result[row] for result in results]
            print_row(row, [*values, np.mean(values)])


if __name__ == "__main__":
    main()
