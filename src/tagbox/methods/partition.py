"""Splitting a set of images against one or more sets of context images."""

import csv
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbox.data.arrays import Floats
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.names import safe_part
from tagbox.data.sources import Images, PathLike, image_sources
from tagbox.errors import InputError
from tagbox.features.patches import PatchDescriber, image_embedding
from tagbox.features.placement import open_store
from tagbox.features.store import Described
from tagbox.learning.partition import ContextPartitioner
from tagbox.learning.partition.problem import margins
from tagbox.methods.output import staged_output
from tagbox.networks.devices import backend_on, choose_device
from tagbox.report.partition import ImageSplit, write_partition_page

log = logging.getLogger(__name__)

OUTPUT_KIND = "partition"
PAGE = "report.html"


@dataclass(frozen=True, eq=False)
class Partition:
    """Images, a split of them for each context, and the files that could not be read."""

    images: tuple[ImageSource, ...]
    splits: tuple[ImageSplit, ...]
    skipped: tuple[Skipped, ...]

    def save(self, folder: PathLike) -> None:
        """Write a table of tags for each split, and a page that shows them side by side."""
        with staged_output(Path(folder), OUTPUT_KIND) as staged:
            for split in self.splits:
                self._write_table(split, staged / split.table)
            write_partition_page(staged / PAGE, self.images, self.splits, self.skipped)

    def _write_table(self, split: ImageSplit, path: Path) -> None:
        with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            table = csv.writer(file)
            table.writerow(["image", "label", "margin"])
            for part, members in split.parts().items():
                # With "./" before it, a name is the same path and no formula to a spreadsheet.
                names = (self.images[index].name for index in members)
                for name, margin in zip(names, split.margins[members], strict=True):
                    table.writerow([f"./{name}" if name[0] in "=+-@\t\r" else name, part, f"{margin:.3f}"])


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
    with open_store(device) as store:
        outcomes = store.describe(sources, [describer])
        readable = [item for item in outcomes if isinstance(item, Described)]
        ordered = sorted(readable, key=lambda image: image.digest)
        vectors = {image.digest: image_embedding(store.load(image, describer, "whole")) for image in ordered}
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
