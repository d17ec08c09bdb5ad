"""Rebuild Table 1 of Ries et al.: the recall of k-nearest-neighbour search when only boxed features are indexed.

    python benchmarks/search_recall.py SETS/logos

Each split holds out a third of every class as queries, which are neither annotated nor indexed. Three splits make
every tagged image a query once. A query counts if more than half of its k best matches have its class.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from objectness import generic_boxes

from tagbox.annotator import Annotator
from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.dataset import Dataset
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import FeatureStore
from tagbox.formats import read_boxes
from tagbox.search.collection import Collection
from tagbox.search.inverted import InvertedFile

KS = (1, 3, 5, 7, 9)
FOLDS = 3
OBJECTNESS_BOXES = 5
ROWS = ("whole", "objectness", "classic", "accurate", "true")
PUBLISHED = {
    "whole images": (0.83, 0.81, 0.79, 0.78, 0.77),
    "objectness": (0.84, 0.81, 0.80, 0.78, 0.78),
    "their boxes": (0.86, 0.83, 0.82, 0.81, 0.80),
    "human masks": (0.87, 0.85, 0.85, 0.84, 0.84),
}


def held_out(labels, split):
    """Whether each image is a query. Background images, whose label is -1, never are."""
    rng, queries = np.random.default_rng(split // FOLDS), np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        queries[rng.permutation(np.flatnonzero(labels == label))[split % FOLDS :: FOLDS]] = True
    return queries


def objectness_boxes(sources):
    store, describer = FeatureStore(), ProposalDescriber()
    images = []
    for image in store.describe(sources, [describer]):
        xyxy = generic_boxes(store.load(image, describer), OBJECTNESS_BOXES)
        images.append(BoxedImage(image.source.name, image.size_wh, Boxes(xyxy, [0] * len(xyxy), [1] * len(xyxy))))
    return BoxSet(("object",), tuple(images))


def boxes_for(row, indexed, truth):
    """Boxes on the tagged images. Background images are indexed whole in every row."""
    if row == "whole":
        return None
    if row == "objectness":
        return objectness_boxes([image for image, tags in zip(indexed.images, indexed.tags, strict=True) if tags.any()])
    if row == "true":
        names = {image.name for image in indexed.images}
        return BoxSet(truth.classes, tuple(image for image in truth.images if image.name in names))
    return Annotator(row).fit(indexed).annotations_.box_set()


def run_split(dataset, labels, truth, rows, split):
    """(rows, images, ks): 1 for a query that counts, 0 for one that does not, NaN for the indexed images."""
    is_query, place = held_out(labels, split), {image.name: n for n, image in enumerate(dataset.images)}
    kept, asked = ([dataset.images[n] for n in np.flatnonzero(mask)] for mask in (~is_query, is_query))
    indexed = Dataset.from_images(kept, [np.array(dataset.classes)[tags].tolist() for tags in dataset.tags[~is_query]])
    vocabulary, queries = Collection(kept, None).learn_vocabulary(split), Collection(asked, None)
    bags, hits = queries.bags(vocabulary), np.full((len(rows), len(labels), len(KS)), np.nan)
    for row, row_hits in zip(rows, hits, strict=True):
        collection = Collection(kept, boxes_for(row, indexed, truth))
        inverted = InvertedFile.build(collection.bags(vocabulary), len(vocabulary))
        tags = dataset.tags[[place[image.source.name] for image in collection.images]]
        for query, bag in zip(queries.images, bags, strict=True):
            scores, number = inverted.scores(bag), place[query.source.name]
            right = (tags[:, labels[number]] & (scores > 0))[np.argsort(-scores, kind="stable")]
            row_hits[number] = [right[:k].sum() > k / 2 for k in KS]
    return hits


def estimate(hits, labels, sign=""):
    """The mean over classes of (images,) hits, with a 95% interval from resampling each class's queries."""
    rng, classes = np.random.default_rng(0), [hits[labels == label] for label in np.unique(labels)]
    draws = np.mean([rng.choice(values, (2000, len(values))).mean(axis=1) for values in classes], axis=0)
    return f"{np.mean([values.mean() for values in classes]):{sign}.3f} ± {1.96 * draws.std():.3f}"


def print_tables(runs, labels, rows):
    asked = ~np.isnan(runs[:, 0, :, 0]).all(axis=0)
    hits, labels = dict(zip(rows, np.nanmean(runs[:, :, asked], axis=0), strict=True)), labels[asked]
    print("| Indexed |", " | ".join(f"k = {k}" for k in KS), "|\n|---|" + "--:|" * len(KS))
    for row in rows:
        print(f"| {row} |", " | ".join(estimate(column, labels) for column in hits[row].T), "|")
    for name, values in PUBLISHED.items():
        print(f"| Paper: {name} |", " | ".join(f"{value:.2f}" for value in values), "|")
    bases = [base for base in ("whole", "true") if base in rows]
    print("\n| At k = 1 |", " | ".join(f"minus {base}" for base in bases), "|\n|---|" + "--:|" * len(bases))
    for row in rows:
        print(f"| {row} |", " | ".join(estimate((hits[row] - hits[base])[:, 0], labels, "+") for base in bases), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, help="a folder with images/, tags.csv and truth.json")
    parser.add_argument("--splits", type=int, default=FOLDS)
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=(*ROWS, "fast"))
    options = parser.parse_args()
    dataset = Dataset.from_folder(options.set / "images", tags=options.set / "tags.csv")
    labels = np.where(dataset.tags.any(axis=1), dataset.tags.argmax(axis=1), -1)
    truth, runs = read_boxes(options.set / "truth.json"), []
    for split in range(options.splits):
        runs.append(run_split(dataset, labels, truth, options.rows, split))
        recalls = np.nanmean(runs[-1][..., 0], axis=1).round(3)
        print(f"Split {split + 1}: {recalls} at k = 1; {time.process_time():.0f} s of CPU so far", flush=True)
    print_tables(np.array(runs), labels, options.rows)


if __name__ == "__main__":
    main()
