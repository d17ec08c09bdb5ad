"""Train one small detector on tagbox's boxes, on a text-prompted detector's and on the true ones, and compare AP50.

    python benchmarks/detector_training.py SETS/tiles SETS/cards SETS/aerial --peer OUT/peer-{set}.json

Each set is cut in two, with near-duplicates on one side, and each half trains in turn while the other is scored.
Tagbox annotates the training half alone. The detector is R-CNN on frozen features: a softmax layer sorts OWL-ViT's
class-blind boxes, each given as its embedding beside its mean DINOv2 patch. It never sees a class name.
"""

import argparse
from pathlib import Path

import numpy as np
from sets import Bench
from sklearn.linear_model import LogisticRegression

from tagbox import Annotator, BoxedImage, Boxes, BoxSet, Dataset, evaluate, read_boxes
from tagbox.core.geometry import iou
from tagbox.core.grids import coverage
from tagbox.core.suppression import suppress
from tagbox.core.vectors import pack, unpack
from tagbox.features.patches import PatchDescriber, patch_grid
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import FeatureStore
from tagbox.formats.alignment import align

BACKGROUND, IGNORED = -1, -2
POSITIVE_IOU, NEGATIVE_IOU, SUPPRESS_IOU = 0.5, 0.3, 0.3
ROUNDS = 3
NEGATIVES = 12
"""Background boxes that each image adds in each round: random ones first, then those that the detector gets wrong."""
COST = 10.0
CANDIDATES = 30
"""Boxes for each image and class, before suppression."""


class Regions:
    """An image's class-blind boxes and their frozen features."""

    def __init__(self, image, proposals, grid):
        self.name, self.size_wh = image.source.name, image.size_wh
        shares = proposals["xyxy"]
        self.xyxy = shares * np.tile(image.size_wh, 2)
        patches = (coverage(shares, grid.shape[:2]) + 1e-9) @ grid.reshape(-1, grid.shape[2])
        self.packed = proposals["embeddings"], pack(patches)

    def features(self, rows=slice(None)):
        return np.hstack([unpack(part[rows]) for part in self.packed])

    def targets(self, boxes):
        """Each region's class. As in R-CNN, a region that half covers an object trains nothing."""
        if not len(boxes):
            return np.full(len(self.xyxy), BACKGROUND)
        overlaps = iou(self.xyxy, boxes.xyxy)
        best = overlaps.max(axis=1)
        unsure = np.where(best < NEGATIVE_IOU, BACKGROUND, IGNORED)
        return np.where(best >= POSITIVE_IOU, boxes.labels[overlaps.argmax(axis=1)], unsure)


def describe(dataset):
    store, describers = FeatureStore(), (ProposalDescriber(), PatchDescriber())
    return [
        Regions(image, store.load(image, describers[0]), patch_grid(store.load(image, describers[1])))
        for image in store.describe(dataset.images, describers)
    ]


def train(images, boxes):
    """Fit the softmax layer on `boxes`, by image name, with hard negative mining."""
    rng, head = np.random.default_rng(0), LogisticRegression(alpha=1 / COST, max_iter=300, warm_start=True)
    targets = [image.targets(boxes.get(image.name, Boxes())) for image in images]
    used = [target >= 0 for target in targets]
    for mining in range(ROUNDS):
        for image, target, mask in zip(images, targets, used, strict=True):
            ease = head.predict_proba(image.features())[:, 0] if mining else rng.random(len(target))
            free = np.flatnonzero((target == BACKGROUND) & ~mask)
            mask[free[np.argsort(ease[free])[:NEGATIVES]]] = True
        rows = np.vstack([image.features(mask) for image, mask in zip(images, used, strict=True)])
        head.fit(rows, np.concatenate(targets)[np.concatenate(used)])
    return head


def detect(head, image):
    found = []
    for label, scores in zip(head.classes_[1:], head.predict_proba(image.features()).T[1:], strict=True):
        best = np.argsort(-scores)[:CANDIDATES]
        best = best[suppress(image.xyxy[best], scores[best], SUPPRESS_IOU)]
        found.append(Boxes(image.xyxy[best], np.full(len(best), label), scores[best]))
    return BoxedImage(image.name, image.size_wh, Boxes.join(found))


def run_half(dataset, regions, training, given, method):
    """AP50 on the other images, after training on each source's boxes."""
    taught, scored = ([regions[n] for n in np.flatnonzero(mask)] for mask in (training, ~training))
    half = Dataset(
        None, tuple(dataset.images[n] for n in np.flatnonzero(training)), dataset.classes, dataset.tags[training]
    )
    truth = align(given["true"], {image.name: image.size_wh for image in scored}).boxes
    figures = []
    for source in (Annotator(method).fit(half).annotations_.box_set(), given["peer"], given["true"]):
        boxes = align(source, {image.name: image.size_wh for image in taught}, dataset.classes).boxes
        head = train(taught, {image.name: image.boxes for image in boxes.images})
        figures.append(evaluate(BoxSet(boxes.classes, tuple(detect(head, image) for image in scored)), truth).mean.ap50)
    return figures


def run_set(folder, options):
    """(halves, sources) AP50 in percent."""
    dataset = Dataset.from_folder(folder / "images", tags=folder / "tags.csv")
    given = {"peer": read_boxes(options.peer.format(set=folder.name)), "true": read_boxes(folder / "truth.json")}
    first, regions = Bench.read(folder).half(options.seed), describe(dataset)
    return 100 * np.array([run_half(dataset, regions, half, given, options.method) for half in (first, ~first)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with images/, tags.csv and truth.json")
    parser.add_argument("--peer", required=True, help="the peer's COCO file; {set} stands for the set's name")
    parser.add_argument("--method", default="accurate")
    parser.add_argument("--seed", type=int, default=0, help="chooses the halves")
    options, means = parser.parse_args(), []
    print(f"| Set | `{options.method}` boxes | Peer's boxes | True boxes |\n|---|--:|--:|--:|")
    for folder in options.sets:
        halves = run_set(folder, options)
        means.append(halves.mean(axis=0))
        cells = (f"{(one + other) / 2:.1f} ({one:.0f}, {other:.0f})" for one, other in halves.T)
        print(f"| {folder.name} |", " | ".join(cells), "|", flush=True)
    print("| Mean |", " | ".join(f"{mean:.1f}" for mean in np.mean(means, axis=0)), "|")


if __name__ == "__main__":
    main()
