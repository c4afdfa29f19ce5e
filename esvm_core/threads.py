"""Spreading work over threads. Kernels release the GIL, so plain Python threads run in parallel."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

from numba.core import config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def _allowed() -> int:
    return vars(config)["NUMBA_NUM_THREADS"]  # Numba adds its settings to the module as it starts


def available() -> int:
    """``NUMBA_NUM_THREADS``, or 1 inside a worker: only the outermost loop is spread."""
    return 1 if hasattr(_this_thread, "is_worker") else _allowed()


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(workers, initializer=setattr, initargs=(_this_thread, "is_worker", 1))


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like ``map``, in order, with only a few items in hand so that Ctrl-C acts promptly."""
    workers = available()
    if workers == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(os.getpid(), workers).submit(function, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_parts(function: Callable[[int, int], object], count: int) -> None:
    """Call ``function(start, stop)`` on one share of ``range(count)`` in each thread."""
    parts = min(available(), count)
    shares = [(count * i // parts, count * (i + 1) // parts) for i in range(parts)]
    futures = [_pool(os.getpid(), available()).submit(function, *share) for share in shares[1:]]
    if shares:
        function(*shares[0])
    for future, share in zip(futures, shares[1:], strict=True):
        if future.cancel():  # no worker has started it: they may be waiting for a lock that we hold
            function(*share)
        else:
            future.result()


def linear_algebra() -> AbstractContextManager:
    """While this lasts, a limit of one thread also holds for NumPy's matrix products."""
    return threadpool_limits(1) if _allowed() == 1 else nullcontext()


def progress_bar(title: str, total: int, shown: bool, items: Iterable | None = None) -> tqdm:
    """A bar on standard error that is gone when the work is done."""
    return tqdm(items, desc=title, total=total, disable=not shown, leave=False, delay=0.5)
