"""Describing each image, or region of an image, once and reading the description back when it is needed."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from tagbox import progress
from tagbox.compute.workers import Threads, Workers
from tagbox.core.arrays import Arrays, Floats, Pixels
from tagbox.data.images import READER_VERSION, ImageSource, Picture, Skipped, read_image
from tagbox.data.regions import Region, cut_region, pixel_region
from tagbox.errors import InputError, TagboxError, UnreadableImageError
from tagbox.features.cache import FeatureCache, limit_bytes
from tagbox.features.memory import MEMORY, Lease

Decoder = Callable[[int], Picture]
"""Decodes one image, reduced to the given number of pixels on its longer side."""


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
    """A handle to the features of a readable image, or of one `region` of it. `size_wh` is the whole image's.

    A picture in memory has a `lease`, so its features are kept, in memory or on disk, while a handle to it exists.
    """

    source: ImageSource
    digest: str
    size_wh: tuple[int, int]
    region: Region | None = None
    lease: Lease | None = None

    def crop(self, xyxy: Floats) -> Described:
        """The handle to a box, given in pixels of the whole image. A describer sees it as an image of its own."""
        return replace(self, region=pixel_region(xyxy, self.size_wh))


class FeatureStore:
    """The features of one run, by content, region and describer. It never evicts an entry that it has used."""

    def __init__(self, cache: FeatureCache | None = None, workers: Workers | None = None) -> None:
        self.cache, self.workers = cache or FeatureCache(), workers or Threads()
        self.opened = time.time() - 2  # File systems round their timestamps.

    def describe(self, sources: Sequence[ImageSource], describers: Sequence[Describer]) -> list[Described | Skipped]:
        """Make sure that every readable image has its features cached. Returns an item for each source."""
        limit, lease = limit_bytes(), Lease()
        if self.workers.remote and not all(isinstance(source.content, Path) for source in sources):
            raise InputError("Ray workers read images from files. Save the pictures to a folder that they share.")
        found = self.workers.map(partial(self._look_up, describers=describers, lease=lease), sources)
        results = list(progress.track(found, "Checking the cache", len(sources)))
        missing = {result: source for source, result in zip(sources, results, strict=True) if isinstance(result, str)}
        for describer in describers if missing else ():
            describer.prepare()
        made = self.workers.map(partial(self._fill, describers=describers, lease=lease), missing.items())
        sizes = dict(zip(missing, progress.track(made, "Describing images", len(missing)), strict=True))
        self.cache.keep_within(limit, spare_since=self.opened)
        outcomes = [
            _outcome(source, result, sizes[result], lease) if isinstance(result, str) else result
            for source, result in zip(sources, results, strict=True)
        ]
        for source, outcome in zip(sources, outcomes, strict=True):
            if self.workers.remote and isinstance(outcome, Skipped):
                _check_unreadable_here(source, outcome.cause)
        return outcomes

    def describe_more(self, images: Sequence[Described], describers: Sequence[Describer]) -> None:
        """Cache more features of images that were described before, or of their regions, which share the decoding."""
        by_image = defaultdict(list)
        for image in images:
            by_image[image.digest].append(image)
        if by_image:
            made = self.workers.map(partial(self._fill_more, describers=describers), by_image.values())
            list(progress.track(made, "Describing details", len(by_image)))
            self.cache.keep_within(limit_bytes(), spare_since=self.opened)

    def load(self, image: Described, describer: Describer, *names: str) -> Arrays:
        """An image's arrays (at least `names`, if given). A missing or damaged entry is computed."""
        arrays = self._use(_key(image.digest, describer, image.region), image.lease, *names)
        return arrays or self._compute_later(image, describer, _decoder(image.source, image.digest))

    def _look_up(self, source: ImageSource, describers: Sequence[Describer], lease: Lease) -> Described | Skipped | str:
        """The outcome if it is already known, else the digest of the image to describe."""
        try:
            digest = source.digest()
        except UnreadableImageError as error:
            return Skipped(source.name, str(error))
        sizes = [self._cached_size(_key(digest, describer), _if_in_memory(source, lease)) for describer in describers]
        return digest if None in sizes or sizes[0] is None else _outcome(source, digest, sizes[0], lease)

    def _use(self, key: str, lease: Lease | None, *names: str) -> Arrays | None:
        if lease and (arrays := MEMORY.read(self.cache, lease, key, *names)):
            return arrays
        self.cache.touch(key)
        return self.cache.read(key, *names)

    def _cached_size(self, key: str, lease: Lease | None) -> tuple[int, int] | None:
        arrays = self._use(key, lease, "size_wh")
        return None if arrays is None else (int(arrays["size_wh"][0]), int(arrays["size_wh"][1]))

    def _fill(
        self, item: tuple[str, ImageSource], describers: Sequence[Describer], lease: Lease
    ) -> tuple[int, int] | str:
        """Compute what the cache lacks for a digest and its image. Returns the size, or why it cannot be read."""
        digest, source = item
        decode, own = _decoder(source, digest), _if_in_memory(source, lease)
        try:
            for describer in describers:
                if self._cached_size(key := _key(digest, describer), own) is None:
                    self._compute(decode(describer.max_side), key, describer, own)
            return decode(describers[-1].max_side).size_wh
        except UnreadableImageError as error:
            return str(error)

    def _fill_more(self, regions: Sequence[Described], describers: Sequence[Describer]) -> None:
        decode = _decoder(regions[0].source, regions[0].digest)
        for image in regions:
            for describer in describers:
                if self._cached_size(_key(image.digest, describer, image.region), image.lease) is None:
                    self._compute_later(image, describer, decode)

    def _compute_later(self, image: Described, describer: Describer, decode: Decoder) -> Arrays:
        """The run already counts on this image, so it is too late to skip it if it has become unreadable."""
        describer.prepare()
        try:
            side, region = describer.max_side, image.region
            picture = cut_region(decode, image.size_wh, region, side) if region else decode(side)
        except UnreadableImageError as error:
            raise InputError(f"{image.source.name} is needed again, but: {error}. Run again.") from error
        return self._compute(picture, _key(image.digest, describer, region), describer, image.lease)

    def _compute(self, picture: Picture, key: str, describer: Describer, lease: Lease | None) -> Arrays:
        arrays = {**describer(picture.rgb), "size_wh": np.array(picture.size_wh)}
        if lease:
            MEMORY.write(self.cache, lease, key, arrays)
        else:
            self.cache.write(key, arrays)
        return arrays


def _decoder(source: ImageSource, digest: str) -> Decoder:
    """It gives only the picture that was hashed. Another one would be cached under its digest for good."""

    @cache
    def decode(max_side: int) -> Picture:
        picture = read_image(source, max_side)
        if source.digest() != digest:
            raise UnreadableImageError("it changed during the run")
        return picture

    return decode


def _key(digest: str, describer: Describer, region: Region | None = None) -> str:
    part = f" region {region}" if region else ""
    return f"{digest}{part} reader {READER_VERSION} side {describer.max_side} {describer.key}"


def _if_in_memory(source: ImageSource, lease: Lease) -> Lease | None:
    return None if isinstance(source.content, Path) else lease


def _outcome(
    source: ImageSource, digest: str, size_or_cause: tuple[int, int] | str, lease: Lease
) -> Described | Skipped:
    if isinstance(size_or_cause, str):
        return Skipped(source.name, size_or_cause)
    return Described(source, digest, size_or_cause, lease=_if_in_memory(source, lease))


def _check_unreadable_here(source: ImageSource, cause: str) -> None:
    """An image that only the remote workers cannot read is a fault of the cluster, and must not be skipped."""
    try:
        read_image(source, 64)
    except UnreadableImageError:
        return
    raise TagboxError(
        f"This machine reads {source.content}, but a Ray worker could not: {cause}. "
        "Every worker needs the images at the same path, and the same extras of tagbox."
    )
