"""The pretrained networks, and what a backend that runs them must offer."""

from typing import NamedTuple, Protocol

import numpy as np

from tagbox.core.arrays import Floats, Ints, Pixels
from tagbox.networks.hub import Checkpoint

DINOV2 = Checkpoint(
    "facebook/dinov2-with-registers-small",
    "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
    {"config.json": 1001, "model.safetensors": 88_256_200},
    patch=14,
    mean=(0.485, 0.456, 0.406),
    deviation=(0.229, 0.224, 0.225),
)
REGISTERS = 4

OWLVIT = Checkpoint(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    {"config.json": 4418, "model.safetensors": 612_983_940, "vocab.json": 1_059_962, "merges.txt": 524_619},
    patch=32,
    mean=(0.48145466, 0.4578275, 0.40821073),
    deviation=(0.26862954, 0.26130258, 0.27577711),
)
OWLVIT_GRID = 24

RESNET = Checkpoint(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    {"model.safetensors": 46_807_446},
    patch=8,
    mean=(0.485, 0.456, 0.406),
    deviation=(0.229, 0.224, 0.225),
)
STEM_PADDING = (0, 5)
"""Before and after each side of ResNet's input. Its usual 3 and 3 would centre a cell on its first pixel."""


def owlvit_places(rgb: Pixels) -> Ints:
    """Where an image's patches lie on OWL-ViT's square grid: at its top left, as in training, less the padding."""
    height, width = (side // OWLVIT.patch for side in rgb.shape[:2])
    return np.arange(OWLVIT_GRID**2, dtype=np.int64).reshape(OWLVIT_GRID, -1)[:height, :width].ravel()


class Tokens(NamedTuple):
    """DINOv2's view of an image: one vector for the whole, and a row for each patch in reading order."""

    whole: Floats
    patches: Floats


class Detections(NamedTuple):
    """OWL-ViT's view of an image, a row a box. Its logit for a query is `(cosine + shift) * scale`."""

    cxcywh: Floats
    embeddings: Floats
    shift: Floats
    scale: Floats


class Layers(NamedTuple):
    """ResNet's view of an image: the (height, width, channels) output of its second and third groups of blocks."""

    second: Floats
    third: Floats


class Backend(Protocol):
    """Runs the image networks. Calls may come from several threads at once."""

    @property
    def key(self) -> str:
        """Names everything about the backend that changes its results."""

    def load(self, checkpoint: Checkpoint) -> None:
        """Make a network ready, fetching it if need be."""

    def dinov2(self, rgb: Pixels) -> Tokens:
        """Run DINOv2 on an image whose sides are multiples of the patch size."""

    def owlvit(self, rgb: Pixels) -> Detections:
        """Run OWL-ViT on whole patches, at most `OWLVIT_GRID` a side. Boxes are in shares of that full square."""

    def resnet(self, rgb: Pixels) -> Layers:
        """Run ResNet-18 on an image whose sides are multiples of twice the patch size."""
