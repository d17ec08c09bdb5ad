"""Finding the images that show the same thing as a query image."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.boxes import BoxSet
from tagbox.data.images import ImageSource, Skipped, read_image
from tagbox.data.sources import ImageLike, Images, PathLike, image_sources
from tagbox.errors import InputError, UnreadableImageError
from tagbox.formats.reading import as_box_set
from tagbox.learning.vocabulary import Vocabulary
from tagbox.search.bags import make_bag
from tagbox.search.collection import Collection
from tagbox.search.index_file import reading_index, write_index
from tagbox.search.inverted import InvertedFile
from tagbox.search.sift import WIDTH, SiftDescriber, root_sift

log = logging.getLogger(__name__)


class Match(NamedTuple):
    """An indexed image, and its likeness to the query: above 0 and at most 1."""

    image: str
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class SearchIndex:
    """RootSIFT words of a set of images, weighted by tf-idf and burstiness. Make one with `build` or `load`.

    Attributes:
        names: The indexed images.
        paths: Where each was when it was indexed; None for a picture in memory.
        boxed: How many of them have boxes.
        skipped: The files that could not be read.
    """

    names: Sequence[str]
    paths: Sequence[str | None]
    boxed: int
    skipped: Sequence[Skipped]
    vocabulary: Vocabulary
    inverted: InvertedFile

    @classmethod
    def build(cls, images: Images, boxes: PathLike | BoxSet | None = None, *, random_state: int = 0) -> SearchIndex:
        """Index a folder, files or pictures in memory.

        `boxes` is a `BoxSet`, an output folder or an annotation file. An image is indexed inside its boxes as far as
        their scores say that they are right, and whole as far as they may be wrong.
        """
        sources = image_sources(images)
        collection = Collection(sources, None if boxes is None else as_box_set(boxes))
        vocabulary = collection.learn_vocabulary(random_state)
        bags, sources = collection.bags(vocabulary), tuple(image.source for image in collection.images)
        if blank := [source.name for source, bag in zip(sources, bags, strict=True) if not len(bag.words)]:
            log.warning("Images with no features to index, which no query finds: %d, such as %s.", len(blank), blank[0])
        paths = [str(source.content) if isinstance(source.content, Path) else None for source in sources]
        names, inverted = [source.name for source in sources], InvertedFile.build(bags, len(vocabulary))
        return cls(names, paths, len(collection.boxes), collection.skipped, vocabulary, inverted)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"SearchIndex({len(self)} images, {self.boxed} boxed, {len(self.vocabulary)} words)"

    def search(self, query: ImageLike, top: int = 10) -> list[Match]:
        """The `top` best matches for one image, best first. A query with no features has none."""
        sources = image_sources(query)
        if len(sources) != 1:
            raise InputError(f"search takes one image, not {len(sources)}. Use search_many.")
        return self.search_many(sources, top)[sources[0].name]

    def search_many(self, queries: Images, top: int = 10) -> dict[str, list[Match]]:
        """The matches by query name. Unreadable queries are logged and left out, unless none can be read."""
        if not isinstance(top, int | np.integer) or top < 1:
            raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
        sources = image_sources(queries)
        outcomes = progress.track(parallel_map(lambda item: self._rank(item, top), sources), "Searching", len(sources))
        by_name = {source.name: outcome for source, outcome in zip(sources, list(outcomes), strict=True)}
        skipped = [outcome for outcome in by_name.values() if isinstance(outcome, Skipped)]
        if len(skipped) == len(sources):
            raise InputError(f"The query {skipped[0].name} cannot be read: {skipped[0].cause}.")
        for name, cause in skipped:
            log.warning("Skipped %s: %s.", name, cause)
        return {name: outcome for name, outcome in by_name.items() if isinstance(outcome, list)}

    def save(self, path: PathLike) -> None:
        """Write the index to a file. Only an earlier index is replaced."""
        header = {"names": self.names, "paths": self.paths, "boxed": self.boxed, "skipped": self.skipped}
        postings = self.inverted.postings
        lists = {"weights": postings.data, "images": postings.indices, "list_starts": postings.indptr}
        lists["signatures"] = self.inverted.signatures
        write_index(Path(path).expanduser(), header, self.vocabulary.to_arrays() | lists)

    @classmethod
    def load(cls, path: PathLike) -> SearchIndex:
        """Read what `save` wrote. Searching needs neither the images nor the cache."""
        with reading_index(Path(path).expanduser()) as (header, arrays):
            names, paths, vocabulary = header["names"], header["paths"], Vocabulary.from_arrays(arrays)
            lists = arrays["weights"], arrays["images"], arrays["list_starts"]
            postings = sparse.csr_array(lists, shape=(len(vocabulary), len(names)))
            if len(paths) != len(names):
                raise ValueError("The parts of the index do not fit together.")
            vocabulary.assign(np.zeros((1, WIDTH), np.float32))  # Raises if its arrays do not fit together.
            skipped = [Skipped(*entry) for entry in header["skipped"]]
            return cls(names, paths, header["boxed"], skipped, vocabulary, InvertedFile(postings, arrays["signatures"]))

    def _rank(self, query: ImageSource, top: int) -> list[Match] | Skipped:
        describer = SiftDescriber()
        try:
            features = root_sift(describer(read_image(query, describer.max_side).rgb)["sift"])
        except UnreadableImageError as error:
            return Skipped(query.name, str(error))
        bag = make_bag(features, self.vocabulary.assign(features), self.vocabulary.words)
        # The root keeps the order, and spreads out cosines that mostly lie below 0.01.
        scores = np.cbrt(self.inverted.scores(bag)).round(6).clip(max=1)
        best = np.argsort(-scores, kind="stable")[:top]
        return [Match(self.names[image], float(scores[image])) for image in best if scores[image]]
