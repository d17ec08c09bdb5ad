"""Draw the overlap-recall curves of Ries et al. (figures 4, 7 and 9), and print their figures.

    python benchmarks/classic_curves.py SETS/logos SETS/flowers SETS/voc

A set is a folder with images/, tags.csv and truth.json. The objectness baseline is OWL-ViT's most object-like boxes,
which stand in for those of Alexe et al. As in the paper, the curves count every box. A set's last row is what
`tagbox annotate` stands by: it leaves out weak further boxes, and classes that fail on held-out images.
"""

import argparse
from pathlib import Path

import numpy as np

from tagbox.data.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.dataset import Dataset
from tagbox.evaluation import evaluate
from tagbox.features.proposals import ProposalDescriber, generic_boxes
from tagbox.features.store import FeatureStore
from tagbox.formats import read_boxes
from tagbox.methods.annotator import Annotator
from tagbox.report.curves import plot_runs

HYPOTHESES = (1, 2, 3)


def class_blind(dataset, images, boxes):
    """Give each image's boxes, which come best first, to every one of its tags."""
    boxed = []
    for image, tags, xyxy in zip(images, dataset.tags, boxes, strict=True):
        scores = 1 / (1 + np.arange(len(xyxy)))
        found = Boxes.join(Boxes(xyxy, np.full(len(xyxy), label), scores) for label in np.flatnonzero(tags))
        boxed.append(BoxedImage(image.source.name, image.size_wh, found))
    return BoxSet(dataset.classes, tuple(boxed))


def baselines(dataset):
    store, describer = FeatureStore(), ProposalDescriber()
    images = store.describe(dataset.images, [describer])
    ranked = [generic_boxes(store.load(image, describer), max(HYPOTHESES)) for image in images]
    runs = {"Whole image": [np.array([[0, 0, *image.size_wh]]) for image in images]}
    runs |= {f"Objectness, top {count}": [xyxy[:count] for xyxy in ranked] for count in HYPOTHESES}
    return {name: class_blind(dataset, images, boxes) for name, boxes in runs.items()}


def measure(folder, output):
    dataset = Dataset.from_folder(folder / "images", tags=folder / "tags.csv")
    truth = read_boxes(folder / "truth.json")
    initial, refined = (Annotator("classic", rounds=rounds).fit(dataset).annotations_ for rounds in (0, None))
    runs = baselines(dataset) | {"Initial model": initial.box_set(0), "CCCP": refined.box_set(0)}
    scores = {name: evaluate(boxes, truth) for name, boxes in runs.items()}
    plot_runs(scores, output / f"classic-{folder.name}.png", f"Overlap-recall on {folder.name}")
    scores[f"As written ({len(refined.unresolved_classes)} classes unresolved)"] = evaluate(refined.box_set(), truth)
    before, after = scores["Initial model"].classes, scores["CCCP"].classes
    better = sum(after[name].figures.overlap > before[name].figures.overlap for name in after)
    print(f"\n{folder.name}: CCCP raises the area in {better} of {len(after)} classes.\n")
    print("| Boxes | CorLoc | F1 | Area | False an image |\n|---|--:|--:|--:|--:|")
    for name, score in scores.items():
        mean = score.mean
        print(f"| {name} | {100 * mean.corloc:.1f} | {100 * mean.f1:.1f} | {mean.overlap:.3f} | {mean.false:.3f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmark-results"), help="the folder for the plots")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for folder in options.sets:
        measure(folder, options.output)


if __name__ == "__main__":
    main()
