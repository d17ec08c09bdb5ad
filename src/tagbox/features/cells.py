"""An image as a fine grid of ResNet cells, which see what is too small or thin for DINOv2's patches."""

from dataclasses import dataclass, field

from tagbox.core.arrays import Arrays, Pixels
from tagbox.core.vectors import pack
from tagbox.features.patches import MAX_SIDE, grid_hw, resize
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import RESNET, Backend

CELL_COUNT = 4800
"""A photo of 640 x 480 pixels."""


@dataclass(frozen=True)
class CellDescriber:
    """Gives two packed grids: `second`, of (height, width, 128), and `third`, of (height / 2, width / 2, 256)."""

    backend: Backend = field(default_factory=OnnxBackend)
    max_side: int = MAX_SIDE
    count: int = CELL_COUNT

    @property
    def key(self) -> str:
        return f"cells {self.count} {RESNET.revision} {self.backend.key}"

    def prepare(self) -> None:
        self.backend.load(RESNET)

    def __call__(self, rgb: Pixels) -> Arrays:
        height, width = grid_hw(rgb.shape[0], rgb.shape[1], self.count // 4)
        layers = self.backend.resnet(resize(rgb, (2 * width * RESNET.patch, 2 * height * RESNET.patch)))
        return {name: pack(layer + 1e-9) for name, layer in layers._asdict().items()}  # A cell may be all zeros.
