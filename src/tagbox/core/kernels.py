"""How every compiled loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with numba, once, to disk. Kernels release the GIL, so threads spread them over the cores.

    Sums may be reordered, which lets loops vectorise; infinities and NaN keep their meaning.
    """
    return cast(Function, njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})(function))
