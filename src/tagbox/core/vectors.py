"""Unit vectors, and their storage in a byte a value."""

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats


def unit(rows: Floats) -> Floats:
    """Each row scaled to length one."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))
    scaled: Floats = rows / np.maximum(lengths, 1e-12)[..., None]
    return scaled


def pack(rows: Floats) -> NDArray[np.int8]:
    """The direction of each row in int8."""
    return np.asarray(np.rint(rows * (127 / np.abs(rows).max(-1, keepdims=True))), np.int8)


def unpack(rows: NDArray[np.int8]) -> Floats:
    """Unit rows in float32."""
    return unit(rows.astype(np.float32))


def whitening_axes(rows: Floats, count: int, power: float, floor: float = 1e-6) -> Floats:
    """The rows' main axes as columns, each divided by its variance to a `power`: 0.5 would whiten fully."""
    centred = rows - rows.mean(0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(rows))
    return np.ascontiguousarray(directions[:, -count:] / (np.abs(variances[-count:]) + floor) ** power)
