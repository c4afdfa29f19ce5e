"""What the check cells of the assignments are written with."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

SEED = 0  # grading uses another


def check(task: int, repeats: int = 20) -> Callable[[Callable], None]:
    """Run the decorated function at once, several times, each with a new random generator."""

    def run(trial: Callable[[np.random.Generator], None]) -> None:
        for repeat in range(repeats):
            trial(np.random.default_rng([SEED, task, repeat]))
        print(f"Task {task}: passed")

    return run


def same(got: Any, expected: Any, hint: str, tolerance: float = 1e-6) -> None:
    """Fail with ``hint`` unless two numbers or arrays agree in shape and, nearly, in value."""
    assert got is not None, "Got None. Does your function return its result?"
    got, expected = np.asarray(got, float), np.asarray(expected, float)
    assert got.shape == expected.shape, f"Expected shape {expected.shape}, not {got.shape}. {hint}"
    assert (abs(got - expected) <= tolerance * (1 + abs(expected))).all(), hint


@contextmanager
def watching() -> Iterator[list[tuple[str, str]]]:
    """List the package and the name of every Python function that the code inside calls."""
    calls = []

    def note(frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            calls.append((package, frame.f_code.co_name))

    previous = sys.getprofile()
    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(previous)
