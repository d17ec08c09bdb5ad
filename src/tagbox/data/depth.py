"""Bringing samples of any bit depth to 8 bits without losing their contrast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Mask, Pixels

_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_OUTLIERS = 0.0005
"""The share of samples at each end, such as a sensor's hot pixels, that may be clipped."""


def to_8_bits(samples: NDArray[Any], missing: Mask | None = None) -> Pixels:
    """Scale (height, width) or (height, width, channels) samples to 0..255.

    A widened 8-bit picture comes back exactly. One that spans most of a usual range (0..1, or 8 to 16 bits) is scaled
    by that range. Any other, such as a thermal image, is stretched over the values that it has. Samples that
    are `missing` or NaN have no say in that, and become black.
    """
    if samples.dtype == np.uint8:
        return samples
    if missing is not None:
        samples = np.where(missing, 0, samples)
    if samples.dtype.kind == "u" and samples.dtype.itemsize == 2:
        for factor in (257, 256):
            if not (samples[0] % factor).any() and not (samples % factor).any():
                return np.asarray(samples // factor, np.uint8)
    low, high = _range(samples, missing)
    scaled: NDArray[Any] = samples.astype(np.float32 if samples.dtype.itemsize <= 2 else np.float64)
    if missing is not None:
        scaled[missing] = low
    scaled -= low
    scaled *= 255 / (high - low)
    pixels: Pixels = np.nan_to_num(scaled, copy=False).clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
    return pixels


def opacity(alpha: NDArray[Any]) -> Pixels:
    """An alpha band as 0..255. One that is 0 throughout was not filled in, and hides nothing."""
    if not (opaque := float(alpha.max())) > 0:
        return np.full(alpha.shape, 255, np.uint8)
    return alpha if alpha.dtype == np.uint8 else (alpha * np.float32(255 / opaque)).round().astype(np.uint8)


def _range(samples: NDArray[Any], missing: Mask | None) -> tuple[float, float]:
    """The values that become black and white."""
    stride = max(1, int((samples.size / 1e6) ** 0.5))
    values = samples[::stride, ::stride].astype(np.float64)
    if missing is not None:
        values = values[~missing[::stride, ::stride]]
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    low, high = np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS]).tolist()
    if low == high:
        low, high = float(values.min()), float(values.max())
    full = next((scale for scale in _FULL_SCALES if high <= scale), None)
    if full and low >= 0 and (high - low >= full / 2 or low == high):
        return 0.0, full
    return low, high if high > low else low + 1
