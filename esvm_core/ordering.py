"""Sorting by two keys."""

import numpy as np


def in_order(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The indices that sort by ``first`` and then by ``second``; ties stay as they are.

    That is how NumPy sorts complex numbers. Unlike ``np.lexsort`` it profits from input that is
    nearly in order, as hits are: they come template by template.
    """
    pairs = np.stack([first, second], axis=1, dtype=float)
    return np.argsort(pairs.view(complex)[:, 0], kind="stable")
