"""One builder of ONNX graphs for every pre-norm transformer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from scipy.linalg import block_diag, hadamard

from tagbox.core.arrays import Floats
from tagbox.networks.weights import Block, Linear, Norm

RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu", "QuickGelu"}
HEAD_WIDTH = 64
WEIGHT_LIMIT = 64
"""Processors without VNNI add pairs of uint8 x int8 products in 16 bits, which larger weights would overflow."""


class Graph:
    """A graph under construction. Methods take the names of values, or arrays for constants, and return a name."""

    def __init__(self, inputs: Mapping[str, tuple[type, int]], *, int8: bool, epsilon: float) -> None:
        """`inputs` gives each input's element type and number of axes."""
        self.inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), [None] * axes)
            for name, (dtype, axes) in inputs.items()
        ]
        self.int8 = int8
        self.epsilon = epsilon
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add one operator."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        domain = RUNTIME_DOMAIN if kind in RUNTIME_OPERATORS else ""
        self.nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def rows(self, x: str, start: int, stop: int = 2**31) -> str:
        """`x[start:stop]`."""
        return self.op("Slice", x, np.array([start]), np.array([stop]))

    def norm(self, x: str, norm: Norm) -> str:
        """Layer normalisation."""
        return self.op("LayerNormalization", x, norm.gain, norm.bias, epsilon=self.epsilon)

    def linear(self, x: str, layer: Linear) -> str:
        """A dense layer in float32."""
        return self.op("Add", self.op("MatMul", x, layer.matrix), layer.bias)

    def patches(self, pixels: str, layer: Linear) -> str:
        """The tokens of an image that arrives as rows of uint8 patches.

        In int8, each weight passes its rounding error on to the next pixel's. Neighbours are alike, so errors cancel.
        """
        if not self.int8:
            return self.linear(self.op("Cast", pixels, to=TensorProto.FLOAT), layer)
        scales = np.abs(layer.matrix).max(0) / (WEIGHT_LIMIT - 1)
        sums = np.rint(np.cumsum((layer.matrix / scales).reshape(-1, 3, len(scales)), axis=0))
        matrix = np.diff(sums, axis=0, prepend=0).reshape(layer.matrix.shape).astype(np.int8)
        product = self.op("Cast", self.op("MatMulInteger", pixels, matrix), to=TensorProto.FLOAT)
        return self.op("Add", self.op("Mul", product, scales), layer.bias)

    def encoder(self, x: str, blocks: Iterable[Block], *, width: int, activation: str, causal: bool = False) -> str:
        """The blocks applied to (tokens, width) values, up to each token's mean, which the next norm removes.

        A few channels of these networks are far larger than the rest and would use up the range of int8. So the
        tokens travel in a rotated basis, which spreads those channels over all (Ashkboos et al., QuaRot). They are
        also kept centred, which turns layer normalisation into a scaling that commutes with the rotation.
        """
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0].astype(np.float32)
        x = self.op("Unsqueeze", self.op("MatMul", x, rotation - rotation.mean(0)), np.array([0]))
        ones = np.ones(width, np.float32)
        for block in (_rotate(block, rotation) for block in blocks):
            normed = self.op("SimplifiedLayerNormalization", x, ones, epsilon=self.epsilon)
            projections = (self._quick(normed, layer) for layer in (block.query, block.key, block.value))
            mixed = self.op("MultiHeadAttention", *projections, num_heads=width // HEAD_WIDTH, unidirectional=causal)
            x = self.op("Add", x, self._quick(mixed, block.mix))
            normed = self.op("SimplifiedLayerNormalization", x, ones, epsilon=self.epsilon)
            hidden = self.op(activation, self._quick(normed, block.expand))
            x = self.op("Add", x, self._quick_by_token(hidden, block.contract))
        return self.op("MatMul", self.op("Squeeze", x, np.array([0])), rotation.T)

    def serialise(self, outputs: Sequence[str]) -> bytes:
        """The finished model."""
        described = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "tagbox", self.inputs, described, self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def _quick(self, x: str, layer: Linear) -> str:
        """A dense layer, in int8 if the graph is."""
        if not self.int8:
            return self.linear(x, layer)
        return self.op("DynamicQuantizeMatMul", x, *_quantise(layer.matrix), "", layer.bias)

    def _quick_by_token(self, x: str, layer: Linear) -> str:
        """As `_quick`, with a scale for each token: after the activation, a few tokens dwarf the others."""
        if not self.int8:
            return self.linear(x, layer)
        peaks = self.op("Max", self.op("ReduceMax", x, axes=[-1]), np.ones(1, np.float32))
        levelled = self.op("Mul", x, self.op("Reciprocal", peaks))
        product = self.op("DynamicQuantizeMatMul", levelled, *_quantise(layer.matrix))
        return self.op("Add", self.op("Mul", product, peaks), layer.bias)


def _quantise(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.abs(matrix).max(0) / WEIGHT_LIMIT
    return np.rint(matrix / scales).astype(np.int8), scales


def _rotate(block: Block, rotation: Floats) -> Block:
    """The same block for centred, rotated tokens, with each head's values rotated too."""
    centred = rotation - rotation.mean(0)
    head = (hadamard(HEAD_WIDTH) / np.sqrt(HEAD_WIDTH)).astype(np.float32)
    heads = block_diag(*[head] * (len(rotation) // HEAD_WIDTH))
    return Block(
        query=block.query.behind(rotation.T),
        key=block.key.behind(rotation.T),
        value=block.value.behind(rotation.T).then(heads),
        mix=block.mix.behind(heads.T).then(centred),
        expand=block.expand.behind(rotation.T),
        contract=block.contract.then(centred),
    )
