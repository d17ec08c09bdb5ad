"""The graphs without torch: the builder against plain numpy, and the real networks against what a photo shows."""

import numpy as np
import onnxruntime
import pytest
from scipy.special import erf, softmax
from skimage import data

from tagbox.core.geometry import iou
from tagbox.features.patches import PatchDescriber, patch_grid
from tagbox.features.proposals import ProposalDescriber, embed_prompts, query_logits
from tagbox.networks.graph import HEAD_WIDTH, Graph
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.weights import Block, Linear

WIDTH, TOKENS = 2 * HEAD_WIDTH, 11


def random_block(rng):
    shapes = [(WIDTH, WIDTH)] * 4 + [(WIDTH, 2 * WIDTH), (2 * WIDTH, WIDTH)]
    return Block(*(Linear(np.float32(rng.normal(0, 0.08, s)), np.float32(rng.normal(0, 0.1, s[1]))) for s in shapes))


def normed(x):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)


def plain_block(x, block, causal):
    def dense(values, layer):
        return values @ layer.matrix + layer.bias

    heads = zip(*(np.hsplit(dense(normed(x), layer), 2) for layer in block[:3]), strict=True)
    mask = np.triu(np.full((TOKENS, TOKENS), -np.inf), 1) if causal else 0
    x = x + dense(np.hstack([softmax(q @ k.T / HEAD_WIDTH**0.5 + mask, axis=1) @ v for q, k, v in heads]), block.mix)
    hidden = dense(normed(x), block.expand)
    return x + dense(hidden * (1 + erf(hidden / 2**0.5)) / 2, block.contract)


@pytest.mark.parametrize(("int8", "causal", "error"), [(False, False, 1e-4), (False, True, 1e-4), (True, False, 0.15)])
def test_the_rotated_encoder_is_a_plain_transformer(int8, causal, error):
    rng, graph = np.random.default_rng(0), Graph({"x": (np.float32, 2)}, int8=int8, epsilon=1e-6)
    blocks, x = [random_block(rng), random_block(rng)], np.float32(rng.normal(size=(TOKENS, WIDTH)))
    x[:, 7] *= 30
    model = graph.serialise([graph.encoder("x", blocks, width=WIDTH, activation="Gelu", causal=causal)])
    (ours,) = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, {"x": x})
    for block in blocks:
        x = plain_block(x, block, causal)
    np.testing.assert_allclose(ours, x - x.mean(1, keepdims=True), atol=error)


def test_int8_patches_are_close_to_float32():
    quick, exact = (patch_grid(PatchDescriber(OnnxBackend(int8))(data.chelsea())) for int8 in (True, False))
    assert quick.shape[0] < quick.shape[1]
    assert (quick * exact).sum(2).mean() > 0.99


def test_the_image_and_text_towers_find_the_cup_and_no_cat():
    rgb = data.coffee()
    found = ProposalDescriber()(rgb)
    logits = query_logits(found, embed_prompts(["a photo of a cup", "a photo of a cat"]))
    best = found["xyxy"][logits[:, 0].argmax()] * np.tile(rgb.shape[1::-1], 2)
    assert iou(best[None], np.array([[170, 15, 410, 310]])).item() > 0.7
    assert logits[:, 0].max() > logits[:, 1].max() + 2
