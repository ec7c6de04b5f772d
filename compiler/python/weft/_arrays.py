"""NumPy's arrays as weft's and back, over the same memory."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import Context, Error, Handle, library

# In the order of weft_type.
TYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]


class Array:
    """Owns a weft_array. NumPy can view its elements, and then keeps it alive."""

    def __init__(self, handle: Handle, source: NDArray[Any] | None = None) -> None:
        self.handle = handle
        self._source = source
        weakref.finalize(self, library.weft_array_free, handle).atexit = False

    @property
    def __array_interface__(self) -> dict[str, Any]:
        rank = library.weft_array_rank(self.handle)
        return {
            "version": 3,
            "typestr": TYPES[library.weft_array_type(self.handle)].str,
            "shape": tuple(library.weft_array_shape(self.handle)[:rank]),
            "data": (library.weft_array_data(self.handle), False),
        }


def wrap(context: Context, values: NDArray[Any]) -> Array:
    """Copies only an array that is not dense, aligned and in this machine's byte order."""
    dtype = values.dtype.newbyteorder("=")
    if dtype not in TYPES:
        raise Error(f"weft has no element type {dtype}")
    dense = np.require(values, dtype, ["C", "A"])
    shape = (ctypes.c_int64 * dense.ndim)(*dense.shape)
    handle = library.weft_array_wrap(
        context.handle, TYPES.index(dtype), dense.ndim, shape, dense.ctypes.data
    )
    array = Array(handle, dense)
    context.check()
    return array


def handles(arrays: Sequence[Array]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(arrays))(*(array.handle for array in arrays))


def noise(shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Floats are positive, so that roots take their usual paths. Wide integers are usually indices,
    where only 0 is sure to be valid."""
    values = np.random.default_rng(0).uniform(0.01, 1, shape)
    if dtype.kind in "iu":
        values *= 100 if dtype.itemsize <= 2 else 0
    return np.asarray(values, dtype)
