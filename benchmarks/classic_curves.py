"""Draw the overlap-recall curves of Ries et al. (figures 4, 7 and 9), and print their figures.

    python benchmarks/classic_curves.py SETS/logos SETS/flowers SETS/voc

A set is a folder with images/, tags.csv and truth.json. The objectness baseline is OWL-ViT's most object-like boxes,
which stand in for those of Alexe et al. As in the paper, every box counts, where `tagbox annotate` leaves out weak
further boxes and the classes that fail on held-out images.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from objectness import generic_boxes

from tagbox.classic.image_features import ImageFeatures, word_describer
from tagbox.classic.initial import TaggedImage
from tagbox.classic.method import ROUNDS, Classic
from tagbox.classic.model import fit_class
from tagbox.compute.threads import batched_map
from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.dataset import Dataset
from tagbox.evaluation import evaluate
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import FeatureStore
from tagbox.formats import read_boxes
from tagbox.method import Task
from tagbox.report.curves import plot_runs
from tagbox.runner.images import DistinctImages

HYPOTHESES = (1, 2, 3)


def baselines(task, store):
    """By name, the boxes of each pair of image and tag, best first."""
    describer, pairs = ProposalDescriber(), list(map(tuple, np.argwhere(task.tags)))
    ranked = batched_map(lambda image: generic_boxes(store.load(image, describer), max(HYPOTHESES)), task.images)
    runs = {"Whole image": {pair: np.array([[0, 0, *task.images[pair[0]].size_wh]]) for pair in pairs}}
    return runs | {f"Objectness, top {n}": {pair: ranked[pair[0]][:n] for pair in pairs} for n in HYPOTHESES}


def classic(task, store):
    """Likewise, before and after latent learning."""
    describer, runs = word_describer(task, store), {"Initial model": {}, "CCCP": {}}
    images = np.array(batched_map(lambda image: ImageFeatures.read(describer, store, image), task.images))
    for label, tagged in enumerate(task.tags.T):
        model, _ = fit_class(list(map(TaggedImage, images[tagged])), list(images[~tagged]), ROUNDS, task.seed)
        for boxes, stage in zip(runs.values(), (replace(model, refined=False), model), strict=True):
            for index, finding in zip(np.flatnonzero(tagged), batched_map(stage.find, images[tagged]), strict=True):
                boxes[index, label] = finding.xyxy
    return runs


def box_set(boxes, images, classes):
    parts = [[] for _ in images.distinct]
    for (index, label), xyxy in boxes.items():
        parts[index].append(Boxes(xyxy, np.full(len(xyxy), label), 1 / (1 + np.arange(len(xyxy)))))
    files = zip(images.files, images.places, strict=True)
    return BoxSet(classes, tuple(BoxedImage(f.source.name, f.size_wh, Boxes.join(parts[place])) for f, place in files))


def measure(folder, output):
    dataset, store = Dataset.from_folder(folder / "images", tags=folder / "tags.csv"), FeatureStore()
    images = DistinctImages.of(store.describe(dataset.images, Classic().describers()))
    task = Task(images.distinct, dataset.classes, images.merge_tags(dataset.tags)[0])
    runs, truth = baselines(task, store) | classic(task, store), read_boxes(folder / "truth.json")
    scores = {name: evaluate(box_set(boxes, images, task.classes), truth) for name, boxes in runs.items()}
    plot_runs(scores, output / f"classic-{folder.name}.png", f"Overlap-recall on {folder.name}")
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
