"""The networks as graphs, straight from their safetensors files."""

from collections.abc import Iterator

import numpy as np
from onnx import TensorProto

from tagbox import progress
from tagbox.core.arrays import Floats
from tagbox.networks.graph import Graph
from tagbox.networks.specs import DINOV2, OWLVIT, OWLVIT_GRID, REGISTERS, RESNET, STEM_PADDING
from tagbox.networks.weights import Block, Weights

LAYERS = 12


def dinov2(*, int8: bool) -> bytes:
    """From patches, and the matrices that resample the position grid, to the class token and the patch tokens."""
    weights = Weights(DINOV2.fetch("model.safetensors"))
    inputs = {"pixels": (np.uint8, 2), "down": (np.float32, 2), "across": (np.float32, 2)}
    graph = Graph(inputs, int8=int8, epsilon=1e-6)
    name = "embeddings.patch_embeddings.projection"
    layer = weights.patch_matrix(f"{name}.weight", DINOV2.mean, DINOV2.deviation)
    positions = weights["embeddings.position_embeddings"][0]
    width, side = positions.shape[1], round(len(positions) ** 0.5)
    grid = graph.op("MatMul", "down", (positions[1:] + weights[f"{name}.bias"]).reshape(side, -1))
    grid = graph.op("MatMul", "across", graph.op("Reshape", grid, np.array([-1, side, width])))
    x = graph.op("Add", graph.patches("pixels", layer), graph.op("Reshape", grid, np.array([-1, width])))
    lead = np.vstack([weights["embeddings.cls_token"][0] + positions[0], weights["embeddings.register_tokens"][0]])
    x = graph.encoder(graph.op("Concat", lead, x, axis=0), _dinov2_blocks(weights), width=width, activation="Gelu")
    x = graph.norm(x, weights.norm("layernorm"))
    return graph.serialise([graph.rows(x, 0, 1), graph.rows(x, 1 + REGISTERS)])


def owlvit_image(*, int8: bool) -> bytes:
    """From patches and their places on the grid to each one's box, class embedding, logit shift and logit scale."""
    weights, tower = Weights(OWLVIT.fetch("model.safetensors")), "owlvit.vision_model"
    graph = Graph({"pixels": (np.uint8, 2), "places": (np.int64, 1)}, int8=int8, epsilon=1e-5)
    layer = weights.patch_matrix(f"{tower}.embeddings.patch_embedding.weight", OWLVIT.mean, OWLVIT.deviation)
    positions = weights[f"{tower}.embeddings.position_embedding.weight"]
    lead = weights[f"{tower}.embeddings.class_embedding"] + positions[:1]
    x = graph.op("Add", graph.patches("pixels", layer), graph.op("Gather", positions[1:], "places"))
    x = graph.norm(graph.op("Concat", lead, x, axis=0), weights.norm(f"{tower}.pre_layernorm"))
    x = graph.encoder(x, _owlvit_blocks(weights, tower), width=lead.size, activation="QuickGelu")
    x = graph.norm(x, weights.norm(f"{tower}.post_layernorm"))
    x = box = graph.norm(graph.op("Mul", graph.rows(x, 1), graph.rows(x, 0, 1)), weights.norm("layer_norm"))
    for name in ("box_head.dense0", "box_head.dense1"):
        box = graph.op("Gelu", graph.linear(box, weights.linear(name)))
    box = graph.linear(box, weights.linear("box_head.dense2"))
    box = graph.op("Sigmoid", graph.op("Add", box, graph.op("Gather", _box_bias(), "places")))
    embedding, shift, scale = (
        graph.linear(x, weights.linear(f"class_head.{name}")) for name in ("dense0", "logit_shift", "logit_scale")
    )
    return graph.serialise([box, embedding, shift, graph.op("Add", graph.op("Elu", scale), np.ones(1, np.float32))])


def owlvit_text(*, int8: bool) -> bytes:
    """From the token ids of one text to its embedding."""
    weights, tower = Weights(OWLVIT.fetch("model.safetensors")), "owlvit.text_model"
    graph = Graph({"ids": (np.int64, 1), "places": (np.int64, 1)}, int8=int8, epsilon=1e-5)
    positions = weights[f"{tower}.embeddings.position_embedding.weight"]
    x = graph.op("Gather", weights[f"{tower}.embeddings.token_embedding.weight"], "ids")
    x = graph.op("Add", x, graph.op("Gather", positions, "places"))
    blocks = _owlvit_blocks(weights, tower)
    x = graph.encoder(x, blocks, width=positions.shape[1], activation="QuickGelu", causal=True)
    x = graph.norm(graph.rows(x, -1), weights.norm(f"{tower}.final_layer_norm"))
    return graph.serialise([graph.op("MatMul", x, weights["owlvit.text_projection.weight"].T)])


def resnet(*, int8: bool) -> bytes:
    """From a batch of images to their layers 2 and 3. The convolutions are in float32 either way."""
    weights = Weights(RESNET.fetch("model.safetensors"))
    graph = Graph({"pixels": (np.uint8, 4)}, int8=int8, epsilon=1e-5)
    mean, deviation = (255 * np.array(values, np.float32)[:, None, None] for values in (RESNET.mean, RESNET.deviation))
    x = graph.op("Cast", graph.op("Transpose", "pixels", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    x, pads = graph.op("Div", graph.op("Sub", x, mean), deviation), np.repeat(STEM_PADDING, 2).tolist()
    x = graph.op("Relu", graph.op("Conv", x, *weights.convolution("conv1", "bn1"), strides=[2, 2], pads=pads))
    x, layers = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), []
    for layer, stride in (("layer1", 1), ("layer2", 2), ("layer3", 2)):
        x = _residual(graph, weights, f"{layer}.1", _residual(graph, weights, f"{layer}.0", x, stride), 1)
        layers.append(x)
    return graph.serialise([graph.op("Transpose", layer, perm=[0, 2, 3, 1]) for layer in layers[1:]])


def _residual(graph: Graph, weights: Weights, name: str, x: str, stride: int) -> str:
    first, second = (weights.convolution(f"{name}.conv{index}", f"{name}.bn{index}") for index in (1, 2))
    hidden = graph.op("Relu", graph.op("Conv", x, *first, strides=[stride] * 2, pads=[1] * 4))
    if stride > 1:
        shortcut = weights.convolution(f"{name}.downsample.0", f"{name}.downsample.1")
        x = graph.op("Conv", x, *shortcut, strides=[stride] * 2)
    return graph.op("Relu", graph.op("Add", graph.op("Conv", hidden, *second, pads=[1] * 4), x))


def _layers() -> Iterator[int]:
    return progress.track(range(LAYERS), "Preparing a network (once)", LAYERS)


def _dinov2_blocks(weights: Weights) -> Iterator[Block]:
    attention = [f"attention.attention.{name}" for name in ("query", "key", "value")]
    for prefix in (f"encoder.layer.{index}" for index in _layers()):
        block = weights.block(prefix, ["norm1", "norm2"], [*attention, "attention.output.dense", "mlp.fc1", "mlp.fc2"])
        yield block._replace(
            mix=block.mix.scaled(weights[f"{prefix}.layer_scale1.lambda1"]),
            contract=block.contract.scaled(weights[f"{prefix}.layer_scale2.lambda1"]),
        )


def _owlvit_blocks(weights: Weights, tower: str) -> Iterator[Block]:
    linears = [*(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")), "mlp.fc1", "mlp.fc2"]
    for index in _layers():
        yield weights.block(f"{tower}.encoder.layers.{index}", ["layer_norm1", "layer_norm2"], linears)


def _box_bias() -> Floats:
    """The logits of the box that each patch starts from: one patch wide, at its lower right corner."""
    y, x = np.indices((OWLVIT_GRID, OWLVIT_GRID)).reshape(2, -1) + 1
    boxes = np.stack([x, y, np.ones_like(x), np.ones_like(x)], 1) / OWLVIT_GRID
    return np.asarray(np.log(boxes + 1e-4) - np.log1p(1e-4 - boxes), np.float32)
