"""Reading an image's network features, whole or tile by tile."""

from collections.abc import Sequence
from dataclasses import dataclass

from tagbox.data.arrays import Arrays
from tagbox.features.patches import PatchDescriber
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import Described, FeatureStore
from tagbox.features.tiles import TiledPatches, TiledProposals, tile_counts
from tagbox.networks.specs import Backend


@dataclass(frozen=True, eq=False)
class Lens:
    """The feature store at one magnification. Zooming changes nothing for an image of one tile."""

    store: FeatureStore
    backend: Backend
    zoomed: bool = False

    def tiles(self, image: Described) -> int:
        """How many tiles the image is read in."""
        across, down = tile_counts(image.size_wh)
        return across * down if self.zoomed else 1

    def patches(self, image: Described, *names: str) -> Arrays:
        """The arrays of `PatchDescriber`."""
        describer = PatchDescriber(self.backend)
        return self.store.load(image, TiledPatches(describer) if self.tiles(image) > 1 else describer, *names)

    def proposals(self, image: Described) -> Arrays:
        """The arrays of `ProposalDescriber`."""
        describer = ProposalDescriber(self.backend)
        return self.store.load(image, TiledProposals(describer) if self.tiles(image) > 1 else describer)

    def describe(self, images: Sequence[Described], *, proposals: bool) -> None:
        """Cache the tiles' features of the images that have several."""
        if sources := [image.source for image in images if self.tiles(image) > 1]:
            extra = [TiledProposals(ProposalDescriber(self.backend))] if proposals else []
            self.store.describe(sources, [TiledPatches(PatchDescriber(self.backend)), *extra])
