"""The layers of a checkpoint, and rewritings of them that keep the function."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from tagbox.core.arrays import Floats


class Norm(NamedTuple):
    """The learned part of a layer normalisation."""

    gain: Floats
    bias: Floats


class Linear(NamedTuple):
    """`x @ matrix + bias`."""

    matrix: Floats
    bias: Floats

    def after(self, norm: Norm) -> Linear:
        """This layer with the gain and bias of the normalisation before it folded in."""
        return Linear(norm.gain[:, None] * self.matrix, norm.bias @ self.matrix + self.bias)

    def scaled(self, factors: Floats) -> Linear:
        """This layer with its outputs multiplied by `factors`."""
        return Linear(self.matrix * factors, self.bias * factors)

    def then(self, matrix: Floats) -> Linear:
        """This layer with its outputs multiplied by `matrix`."""
        return Linear(self.matrix @ matrix, self.bias @ matrix)

    def behind(self, matrix: Floats) -> Linear:
        """This layer with its inputs first multiplied by `matrix`."""
        return Linear(matrix @ self.matrix, self.bias)


class Block(NamedTuple):
    """A pre-norm transformer block whose normalisations have no gain or bias of their own."""

    query: Linear
    key: Linear
    value: Linear
    mix: Linear
    expand: Linear
    contract: Linear


class Weights:
    """A safetensors file, read a tensor at a time."""

    def __init__(self, path: Path) -> None:
        self.file = safe_open(path, "np")  # type: ignore[no-untyped-call, unused-ignore]

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self.file.get_tensor(name), np.float32)  # type: ignore[no-untyped-call, unused-ignore]

    def norm(self, name: str) -> Norm:
        """A layer normalisation."""
        return Norm(self[f"{name}.weight"], self[f"{name}.bias"])

    def linear(self, name: str) -> Linear:
        """A dense layer."""
        return Linear(self[f"{name}.weight"].T, self[f"{name}.bias"])

    def convolution(self, name: str, norm: str) -> tuple[Floats, Floats]:
        """The kernels and bias of a convolution, with the batch normalisation after it folded in."""
        factors = self[f"{norm}.weight"] / np.sqrt(self[f"{norm}.running_var"] + 1e-5)
        bias = self[f"{norm}.bias"] - factors * self[f"{norm}.running_mean"]
        return self[f"{name}.weight"] * factors[:, None, None, None], bias

    def block(self, prefix: str, norms: Sequence[str], linears: Sequence[str]) -> Block:
        """A block, from the names of its two normalisations and of its layers in the order of `Block`."""
        first, second = (self.norm(f"{prefix}.{name}") for name in norms)
        query, key, value, mix, expand, contract = (self.linear(f"{prefix}.{name}") for name in linears)
        return Block(query.after(first), key.after(first), value.after(first), mix, expand.after(second), contract)

    def patch_matrix(self, name: str, mean: Sequence[float], deviation: Sequence[float]) -> Linear:
        """A patch convolution as a layer on flattened RGB patches of 0 to 255, colour normalisation included."""
        kernels = self[name].transpose(2, 3, 1, 0) / np.array(deviation, np.float32)[:, None]
        bias = -(kernels * np.array(mean, np.float32)[:, None]).sum((0, 1, 2))
        return Linear(kernels.reshape(-1, kernels.shape[-1]) / 255, bias)
