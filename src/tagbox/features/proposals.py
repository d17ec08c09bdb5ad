"""An image as OWL-ViT's boxes, one a patch, which depend on no prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tagbox.core.arrays import Arrays, Floats, Pixels
from tagbox.core.vectors import pack, unpack
from tagbox.features.cache import FeatureCache
from tagbox.features.patches import MAX_SIDE, resize
from tagbox.networks.runtime import GRAPH_VERSION, OnnxBackend
from tagbox.networks.specs import OWLVIT, OWLVIT_GRID, Backend

TOKENS = 432
"""A 4:3 photo at the network's full width."""


@dataclass(frozen=True)
class ProposalDescriber:
    """Gives `xyxy` in shares of the image's sides, packed `embeddings`, and the `shift` and `scale` of logits."""

    backend: Backend = field(default_factory=OnnxBackend)
    max_side: int = MAX_SIDE
    tokens: int = TOKENS

    @property
    def key(self) -> str:
        return f"proposals {self.tokens} {OWLVIT.revision} {self.backend.key}"

    def prepare(self) -> None:
        self.backend.load(OWLVIT)

    def __call__(self, rgb: Pixels) -> Arrays:
        width, height = grid_wh(rgb, self.tokens)
        found = self.backend.owlvit(resize(rgb, (width * OWLVIT.patch, height * OWLVIT.patch)))
        centres, halves = found.cxcywh[:, :2], found.cxcywh[:, 2:] / 2
        stretch = OWLVIT_GRID / np.array([width, height] * 2, np.float32)
        xyxy = (np.hstack([centres - halves, centres + halves]) * stretch).clip(0, 1)
        return {"xyxy": xyxy, "embeddings": pack(found.embeddings), "shift": found.shift, "scale": found.scale}


def grid_wh(rgb: Pixels, tokens: int) -> tuple[int, int]:
    """The grid of at most `tokens` patches that fits the network and is closest to an image's shape."""
    height, width = rgb.shape[:2]
    long = min(round((tokens * max(width, height) / min(width, height)) ** 0.5), OWLVIT_GRID)
    short = min(tokens // long, OWLVIT_GRID)
    return (long, short) if width >= height else (short, long)


def embed_prompts(prompts: Sequence[str], store: FeatureCache | None = None) -> Floats:
    """A unit query for each prompt. The text network is loaded only for prompts that the cache lacks."""
    store = store or FeatureCache()
    keys = {prompt: f"prompt {OWLVIT.revision} {GRAPH_VERSION} {prompt!a}" for prompt in prompts}
    found = {prompt: entry["query"] for prompt, key in keys.items() if (entry := store.read(key))}
    if missing := [prompt for prompt in keys if prompt not in found]:
        from tagbox.networks.text import embed_texts

        for prompt, query in zip(missing, embed_texts(missing), strict=True):
            found[prompt] = query
            store.write(keys[prompt], {"query": query})
    return np.stack([found[prompt] for prompt in prompts])


def query_logits(arrays: Arrays, queries: Floats) -> Floats:
    """The network's logit for each box (rows) and each query (columns)."""
    logits: Floats = (unpack(arrays["embeddings"]) @ queries.T + arrays["shift"][:, None]) * arrays["scale"][:, None]
    return logits
