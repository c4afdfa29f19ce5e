"""Checking arrays that come from a file, before a kernel is allowed to trust them."""

from collections.abc import Mapping

import numpy as np

from esvm_core.errors import InputError

Arrays = Mapping[str, np.ndarray]


def checked(
    arrays: Arrays,
    name: str,
    dtype: type,
    shape: tuple[int | None, ...],
    low: float = -np.inf,
    high: float = np.inf,
) -> np.ndarray:
    """``arrays[name]``, if of this type and shape (None is any length) and within low..high."""
    if name not in arrays:
        raise InputError(f"the array {name!r} is missing")
    array = np.asarray(arrays[name])
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise InputError(
            f"{name!r} should be {np.dtype(dtype)} {shape}, not {array.dtype} {array.shape}"
        )
    if array.size and not (low <= array.min() and array.max() <= high):  # NaN fails too
        raise InputError(f"{name!r} has values outside {low}..{high}")
    return np.ascontiguousarray(array).reshape(array.shape)
