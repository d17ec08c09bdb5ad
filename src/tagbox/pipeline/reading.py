"""From the feature store to what the pipeline holds of an image. No other stage reads files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats
from tagbox.core.vectors import unpack
from tagbox.features.patches import PatchDescriber, patch_grid
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.features.tiles import TiledPatches, TiledProposals
from tagbox.networks.specs import Backend
from tagbox.pipeline.candidates import CandidateEncoder, Candidates, raw_candidates
from tagbox.pipeline.prototypes import Prototypes, find_prototypes
from tagbox.pipeline.settings import Settings


class Bag(NamedTuple):
    """The parts of an image that may show a class: their features (rows), and the log of each one's prior."""

    features: Floats
    priors: Floats


class ImageFeatures(NamedTuple):
    """One image, in memory.

    Attributes:
        patches: The packed grid of DINOv2 patches.
        embedding: One unit vector for the whole image.
        candidates: Empty for `fast`.
        prototypes: Empty where they are not needed, which is when `accurate` boxes a new image.
    """

    size_wh: tuple[int, int]
    patches: NDArray[np.int8]
    embedding: Floats
    candidates: Candidates
    prototypes: Prototypes

    def grid(self) -> Floats:
        """The (height, width, 384) patches as unit vectors."""
        return unpack(self.patches)

    def bag(self, settings: Settings) -> Bag:
        """The most object-like candidates if there are any, else the prototypes."""
        if count := round(len(self.candidates.xyxy) * settings.candidates.bag_share):
            return Bag(self.candidates.features[:count], self.candidates.objectness[:count])
        return Bag(self.prototypes.vectors(), np.zeros(len(self.prototypes.packed), np.float32))


@dataclass(frozen=True, eq=False)
class FeatureReader:
    """Reads images whole, or tile by tile. An image of one tile is the same either way."""

    store: FeatureStore
    backend: Backend
    settings: Settings
    has_candidates: bool
    tiled: bool = False

    def tiles(self, image: Described) -> int:
        """How many tiles an image is read in."""
        across, down = self.settings.zoom.tiling.counts(image.size_wh)
        return across * down if self.tiled else 1

    def describe_tiles(self, images: Sequence[Described]) -> None:
        """Cache the features of the images that are read in several tiles. The others' are cached already."""
        describers = network_describers(self.backend, self.settings, self.has_candidates, tiled=True)
        self.store.describe_more([image for image in images if self.tiles(image) > 1], describers)

    def read_raw(self, image: Described, queries: Floats | None) -> tuple[ImageFeatures, Floats]:
        """An image with its raw candidates, if there are queries for them, and no prototypes; and its grid."""
        describers = network_describers(self.backend, self.settings, self.has_candidates, tiled=self.tiles(image) > 1)
        arrays, found = self.store.load(image, describers[0]), Candidates()
        grid = patch_grid(arrays)
        if queries is not None:
            proposals = self.store.load(image, describers[1])
            found = raw_candidates(proposals, grid, queries, self.tiles(image), self.settings)
        return ImageFeatures(image.size_wh, arrays["patches"], arrays["whole"], found, Prototypes()), grid

    def read(self, encoder: CandidateEncoder | None, image: Described, *, training: bool = False) -> ImageFeatures:
        """One image."""
        features, grid = self.read_raw(image, encoder.queries if encoder else None)
        if encoder:
            features = features._replace(candidates=encoder(features.candidates))
        if training or not encoder:
            features = features._replace(prototypes=find_prototypes(grid, self.settings.features.prototypes))
        return features


def network_describers(backend: Backend, settings: Settings, proposals: bool, *, tiled: bool) -> list[Describer]:
    """The describer of patches, and after it that of `proposals` if they are wanted."""
    patches: Describer = PatchDescriber(backend, count=settings.features.patches)
    boxes: Describer = ProposalDescriber(backend, tokens=settings.features.proposals)
    if tiled:
        patches, boxes = TiledPatches(patches, settings.zoom.tiling), TiledProposals(boxes, settings.zoom.tiling)
    return [patches, boxes] if proposals else [patches]
