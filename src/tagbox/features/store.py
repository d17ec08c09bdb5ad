"""Describing each image once and reading the description back when it is needed."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol, TypeVar

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Arrays, Pixels
from tagbox.data.images import READER_VERSION, ImageSource, Picture, Skipped, read_image
from tagbox.errors import InputError, UnreadableImageError
from tagbox.features.cache import FeatureCache, limit_bytes
from tagbox.features.workers import parallel_map

T = TypeVar("T")
R = TypeVar("R")


class Describer(Protocol):
    """Turns pixels into named arrays. It is called from several threads at once."""

    @property
    def key(self) -> str:
        """Names everything, besides the image, that changes the arrays."""

    @property
    def max_side(self) -> int:
        """Larger images are reduced to this many pixels on their longer side first."""

    def prepare(self) -> None:
        """Do the slow set-up, such as a download. Called before any image is described, perhaps repeatedly."""

    def __call__(self, rgb: Pixels) -> Arrays: ...


@dataclass(frozen=True, eq=False)
class Described:
    """A readable image: a handle to its features, which stay on disk."""

    source: ImageSource
    digest: str
    size_wh: tuple[int, int]


class FeatureStore:
    """The features of images, by content."""

    def __init__(self, cache: FeatureCache | None = None, threads: int | None = None) -> None:
        self.cache = cache or FeatureCache()
        self.threads = threads

    def spread(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield `function(item)` in order, computed on this store's workers.

        The workers may be other machines. So `function` is a module's function, a bound method or a `partial` of one,
        over plain data, describers and this store; it changes nothing but the cache, and may be run twice.
        """
        return parallel_map(function, items, self.threads)

    def describe(self, sources: Sequence[ImageSource], describers: Sequence[Describer]) -> list[Described | Skipped]:
        """Make sure that every readable image has its features cached. Returns an item for each source."""
        limit, started = limit_bytes(), time.time() - 2  # File systems round their timestamps.
        found = self.spread(partial(self._look_up, describers=describers), sources)
        results = list(progress.track(found, "Checking the cache", len(sources)))
        missing = {result: source for source, result in zip(sources, results, strict=True) if isinstance(result, str)}
        for describer in describers if missing else ():
            describer.prepare()
        made = self.spread(partial(self._fill, describers=describers), missing.items())
        sizes = dict(zip(missing, progress.track(made, "Describing images", len(missing)), strict=True))
        self.cache.trim(limit, spare_since=started)
        return [
            _outcome(source, result, sizes[result]) if isinstance(result, str) else result
            for source, result in zip(sources, results, strict=True)
        ]

    def load(self, image: Described, describer: Describer, *names: str) -> Arrays:
        """An image's arrays (at least `names`, if given). A lost or damaged entry is computed again."""
        arrays = self.cache.read(_key(image.digest, describer), *names)
        if arrays is None:
            describer.prepare()
            try:
                picture = _read_unchanged(image.source, image.digest, describer.max_side)
            except UnreadableImageError as error:
                raise InputError(f"{image.source.name} is needed again, but: {error}. Run again.") from error
            arrays = self._compute(picture, image.digest, describer)
        return arrays

    def _look_up(self, source: ImageSource, describers: Sequence[Describer]) -> Described | Skipped | str:
        """The outcome if it is already known, else the digest of the image to describe."""
        try:
            digest = source.digest()
        except UnreadableImageError as error:
            return Skipped(source.name, str(error))
        sizes = [self._cached_size(digest, describer) for describer in describers]
        return digest if None in sizes or sizes[0] is None else Described(source, digest, sizes[0])

    def _cached_size(self, digest: str, describer: Describer) -> tuple[int, int] | None:
        self.cache.touch(_key(digest, describer))
        arrays = self.cache.read(_key(digest, describer), "size_wh")
        return None if arrays is None else (int(arrays["size_wh"][0]), int(arrays["size_wh"][1]))

    def _fill(self, item: tuple[str, ImageSource], describers: Sequence[Describer]) -> tuple[int, int] | str:
        """Compute what the cache lacks for a digest and its image. Returns the size, or why it cannot be read."""
        digest, source = item
        decode = cache(partial(_read_unchanged, source, digest))
        try:
            for describer in describers:
                if self._cached_size(digest, describer) is None:
                    self._compute(decode(describer.max_side), digest, describer)
            return decode(describers[-1].max_side).size_wh
        except UnreadableImageError as error:
            return str(error)

    def _compute(self, picture: Picture, digest: str, describer: Describer) -> Arrays:
        arrays = {**describer(picture.rgb), "size_wh": np.array(picture.size_wh)}
        self.cache.write(_key(digest, describer), arrays)
        return arrays


def _read_unchanged(source: ImageSource, digest: str, max_side: int) -> Picture:
    """The picture that was hashed. Another one would be cached under its digest for good."""
    picture = read_image(source, max_side)
    if source.digest() != digest:
        raise UnreadableImageError("it changed during the run")
    return picture


def _key(digest: str, describer: Describer) -> str:
    return f"{digest} reader {READER_VERSION} side {describer.max_side} {describer.key}"


def _outcome(source: ImageSource, digest: str, size_or_cause: tuple[int, int] | str) -> Described | Skipped:
    if isinstance(size_or_cause, str):
        return Skipped(source.name, size_or_cause)
    return Described(source, digest, size_or_cause)
