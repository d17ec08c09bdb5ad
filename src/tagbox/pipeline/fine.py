"""What a run with small objects learns, without its classes, about the detail in its images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats
from tagbox.core.vectors import unpack
from tagbox.pipeline.prototypes import Prototypes
from tagbox.pipeline.pyramid import PyramidEncoder


@dataclass(frozen=True, eq=False)
class FineEncoder:
    """The projection of pyramids, and the packed prototypes of what is `normal`: that is, in background images."""

    pyramids: PyramidEncoder
    normal: NDArray[np.int8]

    def anomaly(self, grid: Floats) -> Floats | None:
        """Each patch's distance to the nearest normal one, in deviations from the median (after AnomalyDINO)."""
        if not len(self.normal):
            return None
        distances = 1 - (grid.reshape(-1, grid.shape[2]) @ self._normal.T).max(1).reshape(grid.shape[:2])
        return np.asarray((distances - np.median(distances)) / (distances.std() + 1e-3))

    @cached_property
    def _normal(self) -> Floats:
        return unpack(self.normal)


def normal_prototypes(background: Sequence[Prototypes], count: int) -> NDArray[np.int8]:
    """Up to `count` of the images' prototypes. Each image in turn adds those that the ones so far explain worst."""
    chosen = np.zeros((0, background[0].packed.shape[1] if background else 0), np.int8)
    vectors = unpack(chosen)
    for left, image in zip(range(len(background), 0, -1), background, strict=True):
        nearest = (image.vectors() @ vectors.T).max(1, initial=-1)
        share = max((count - len(chosen)) // left, 0) if len(chosen) else count // min(left, 16)
        added = image.packed[np.argsort(nearest, kind="stable")[:share]]
        chosen, vectors = np.vstack([chosen, added]), np.vstack([vectors, unpack(added)])
    return chosen
