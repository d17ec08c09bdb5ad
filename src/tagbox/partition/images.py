"""Splitting a set of images against one or more sets of context images."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagbox.compute.devices import backend_on, choose_device
from tagbox.compute.workers import open_workers
from tagbox.core.arrays import Floats, Ints
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.names import safe_part
from tagbox.data.sources import Images, image_sources
from tagbox.errors import InputError
from tagbox.features.patches import PatchDescriber
from tagbox.features.store import Described, FeatureStore
from tagbox.partition.estimator import ContextPartitioner
from tagbox.partition.problem import margins

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImageSplit:
    """The parts that one context gives.

    Attributes:
        context: Its name.
        context_size: How many of its images were used.
        table: The name of the file that lists the parts.
        labels: Each image's part. Part 0 is the largest.
        margins: How far each image's score for its part is above that for the next best.
    """

    context: str
    context_size: int
    table: str
    labels: Ints
    margins: Floats

    def parts(self) -> dict[str, Ints]:
        """The indices of each part's images, the most typical first, by the part's name."""
        order = np.argsort(-self.margins, kind="stable")
        return {f"part-{part + 1}": order[self.labels[order] == part] for part in np.unique(self.labels)}


@dataclass(frozen=True, eq=False)
class Partition:
    """Images, a split of them for each context, and the files that could not be read."""

    images: tuple[ImageSource, ...]
    splits: tuple[ImageSplit, ...]
    skipped: tuple[Skipped, ...]


def partition_images(
    images: Images, contexts: Mapping[str, Images], partitioner: ContextPartitioner | None = None, device: str = "auto"
) -> Partition:
    """Split images by their DINOv2 embeddings, once for each named context.

    Copies of an image count once and share its part. A context's copies of the images are left out of it.
    Names and file order change nothing. `partitioner` holds the settings; by default two parts and seed 0.
    """
    partitioner = partitioner or ContextPartitioner(random_state=0)
    if not contexts:
        raise InputError("No context was given. Name at least one set of images to separate the parts from.")
    sources, others = image_sources(images), {name: image_sources(given) for name, given in contexts.items()}
    _check_count(len(sources), partitioner.n_parts)
    device = choose_device(device)
    readable, vectors, skipped = _embed(sources, device)
    _check_count(len(vectors), partitioner.n_parts)
    data = np.array(list(vectors.values()))
    places = {digest: place for place, digest in enumerate(vectors)}
    rows = [places[image.digest] for image in readable]
    splits = []
    for number, (name, context_sources) in enumerate(others.items(), 1):
        context, unread = _context(name, context_sources, vectors, device)
        skipped += unread
        try:
            scores = partitioner.fit(data, context=context).decision_function(data)
        except InputError as error:
            raise InputError(f"Against {name}: {error}") from error
        table = "parts.csv" if len(others) == 1 else f"parts-{number}-{safe_part(name)}.csv"
        splits.append(ImageSplit(name, len(context), table, partitioner.labels_[rows], margins(scores.T)[rows]))
    return Partition(tuple(image.source for image in readable), tuple(splits), tuple(skipped))


def _check_count(images: int, parts: int) -> None:
    if images < parts:
        raise InputError(f"{parts} parts need as many different, readable images, but there are at most {images}.")


def _embed(
    sources: Sequence[ImageSource], device: str, prefix: str = ""
) -> tuple[list[Described], dict[str, Floats], list[Skipped]]:
    """The readable images, the embedding of each distinct one in the order of their digests, and the others."""
    describer = PatchDescriber(backend_on(device))
    with open_workers(device) as workers:
        store = FeatureStore(workers=workers)
        outcomes = store.describe(sources, [describer])
        readable = [item for item in outcomes if isinstance(item, Described)]
        ordered = sorted(readable, key=lambda image: image.digest)
        vectors = {image.digest: store.load(image, describer, "whole")["whole"] for image in ordered}
    skipped = [Skipped(prefix + item.name, item.cause) for item in outcomes if isinstance(item, Skipped)]
    for name, cause in skipped:
        log.warning("Skipped %s: %s.", name, cause)
    return readable, vectors, skipped


def _context(
    name: str, sources: Sequence[ImageSource], data: Mapping[str, Floats], device: str
) -> tuple[Floats, list[Skipped]]:
    _, vectors, skipped = _embed(sources, device, f"{name}/")
    rows = [vector for digest, vector in vectors.items() if digest not in data]
    if not rows:
        raise InputError(f"The context {name} has no readable image that is not also to be split. Give other images.")
    if len(rows) < len(vectors):
        log.info("Left out of the context %s: %d of the images to split.", name, len(vectors) - len(rows))
    return np.array(rows), skipped
