"""How every compiled loop is compiled."""

from collections.abc import Callable
from functools import partial
from typing import cast

from numba import njit


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile with numba: once, to disk, or in each run if numba finds no folder that it may write to.

    Kernels release the GIL, so threads spread them over the cores. Sums may be reordered, which lets loops vectorise;
    infinities and NaN keep their meaning.
    """
    compiler = partial(njit, nogil=True, fastmath={"reassoc", "contract", "nsz"})
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:
        return cast(Function, compiler(cache=False)(function))
