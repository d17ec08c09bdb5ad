"""The class-blind baseline: OWL-ViT's most object-like boxes."""

from functools import cache

import numpy as np

from tagbox.core.suppression import suppress
from tagbox.features.proposals import embed_prompts, query_logits


def generic_boxes(proposals, count):
    """The `count` most object-like boxes that overlap by at most half, in pixels of the original."""
    best = suppress(proposals["xyxy"], query_logits(proposals, _any_object())[:, 0], 0.5)[:count]
    return proposals["xyxy"][best] * np.tile(proposals["size_wh"], 2)


@cache
def _any_object():
    return embed_prompts(["a photo of an object"])
