"""From the feature store to what the pipeline holds of an image. No other stage reads files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats
from tagbox.core.vectors import unpack
from tagbox.errors import InputError
from tagbox.features.cells import CellDescriber
from tagbox.features.patches import PatchDescriber, patch_grid
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.features.tiles import TiledPatches, TiledProposals
from tagbox.networks.specs import Backend
from tagbox.pipeline.candidates import CandidateEncoder, Candidates, raw_candidates, with_fine_features
from tagbox.pipeline.prototypes import Prototypes, find_prototypes
from tagbox.pipeline.pyramid import Pyramid, PyramidEncoder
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
        anomaly: See `FineEncoder.anomaly`. None if it has not been measured.
    """

    size_wh: tuple[int, int]
    patches: NDArray[np.int8]
    embedding: Floats
    candidates: Candidates
    prototypes: Prototypes
    anomaly: Floats | None = None

    def grid(self) -> Floats:
        """The (height, width, 384) patches as unit vectors."""
        return unpack(self.patches)

    def bag(self, settings: Settings) -> Bag:
        """The most object-like candidates if there are any, else the prototypes."""
        if count := round(len(self.candidates.xyxy) * settings.candidates.bag_share):
            return Bag(self.candidates.features[:count], self.candidates.objectness[:count])
        return Bag(self.prototypes.vectors(), np.zeros(len(self.prototypes.packed), np.float32))


@dataclass(frozen=True, eq=False)
class Pyramids:
    """An encoder, and about `most_bytes` of the pyramids that it made, by digest and number of cells."""

    encoder: PyramidEncoder
    most_bytes: int = 0
    held: dict[tuple[str, int], Pyramid] = field(default_factory=dict)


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

    def read(
        self, encoder: CandidateEncoder | None, pyramids: Pyramids | None, image: Described, *, training: bool = False
    ) -> ImageFeatures:
        """One image."""
        features, grid = self.read_raw(image, encoder.queries if encoder else None)
        if encoder:
            found = encoder(features.candidates)
            if pyramids:
                pyramid = self.pyramid(pyramids, image, self.settings.features.cells)
                found = with_fine_features(found, pyramid, self.settings.candidates)
            features = features._replace(candidates=found)
        if training or not encoder:
            features = features._replace(prototypes=find_prototypes(grid, self.settings.features.prototypes))
        return features

    def describe_cells(self, images: Sequence[Described], cells: int, pyramids: Pyramids | None = None) -> None:
        """Cache the fine features of some images, unless `pyramids` holds them."""
        missing = [image for image in images if not (pyramids and (image.digest, cells) in pyramids.held)]
        self.store.describe_more(missing, [CellDescriber(self.backend, count=cells)])

    def raw_grids(self, image: Described, cells: int) -> list[Floats]:
        """What a `PyramidEncoder` takes."""
        layers = self.store.load(image, CellDescriber(self.backend, count=cells))
        return [unpack(layers["second"]), unpack(layers["third"]), self.read_raw(image, None)[1]]

    def pyramid(self, pyramids: Pyramids | None, image: Described, cells: int) -> Pyramid:
        """An image's pyramid of some number of cells."""
        if not pyramids:
            raise InputError("The model is damaged: a class needs fine features that it lacks. Annotate again.")
        if not (pyramid := pyramids.held.get((image.digest, cells))):
            pyramid = pyramids.encoder(self.raw_grids(image, cells))
            if (len(pyramids.held) + 1) * sum(grid.nbytes for grid in pyramid.grids) <= pyramids.most_bytes:
                pyramids.held[image.digest, cells] = pyramid
        return pyramid


def network_describers(backend: Backend, settings: Settings, proposals: bool, *, tiled: bool) -> list[Describer]:
    """The describer of patches, and after it that of `proposals` if they are wanted."""
    patches: Describer = PatchDescriber(backend, count=settings.features.patches)
    boxes: Describer = ProposalDescriber(backend, tokens=settings.features.proposals)
    if tiled:
        patches, boxes = TiledPatches(patches, settings.zoom.tiling), TiledProposals(boxes, settings.zoom.tiling)
    return [patches, boxes] if proposals else [patches]
