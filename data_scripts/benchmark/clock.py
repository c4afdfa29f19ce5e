"""How everything is timed."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Row = dict[str, Any]

PASSES = 5


def once(work: Callable[..., object], *arguments: Any) -> float:
    """The wall time of one call, in seconds."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def typical(work: Callable[[Any], object], items: Sequence, patience: float) -> float:
    """The mean over ``items`` of each one's median time. Warm ``work`` up first.

    There is always one whole pass, and further ones while they fit into ``patience`` seconds.
    """
    passes = [[once(work, item) for item in items]]
    while len(passes) < PASSES and (len(passes) + 1) * sum(passes[0]) < patience:
        passes.append([once(work, item) for item in items])
    return float(np.median(passes, axis=0).mean())
