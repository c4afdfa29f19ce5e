"""What there is to do: the methods, how each is pooled, and which fit in memory together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from esvm_core import METHODS
from esvm_core.search.methods import TREES

ALL_METHODS = METHODS
MEMORY_FOR_SEARCHES = 3e9  # bytes; with the models and the negatives the peak stays under 8 GB


class Task(NamedTuple):
    """One class with one method: a row of the results for each of its protocols."""

    label: str
    method: str

    @property
    def learner(self) -> str:
        """How the templates are trained. All search methods share the exemplar SVMs."""
        return "svm" if self.method in METHODS else self.method

    @property
    def search(self) -> str:
        """How the templates are run."""
        return self.method if self.method in METHODS else "exhaustive"

    @property
    def protocols(self) -> tuple[str, ...]:
        """The poolings that are evaluated, all from the same hits."""
        if self.method == "exhaustive":
            return ("paper", "default", "platt", "raw")
        return ("paper", "default")

    def bytes_per_exemplar(self) -> float:
        """Roughly what the laid-out search and the loaded model take."""
        if self.method in TREES:
            switches = TREES[self.method]
            return (160e3 if switches.quantise else 20e3) * (1 + switches.flip) + 60e3
        return {"beam": 80e3, "ftvq": 220e3}.get(self.method, 150e3)


def passes(tasks: Sequence[Task], exemplars: Mapping[str, int]) -> list[list[Task]]:
    """Split the tasks into groups, each of which shares one pass over the images."""
    groups: list[list[Task]] = []
    room = 0.0
    for task in tasks:
        size = task.bytes_per_exemplar() * exemplars[task.label]
        if size > room:
            groups.append([])
            room = MEMORY_FOR_SEARCHES
        groups[-1].append(task)
        room -= size
    return groups
