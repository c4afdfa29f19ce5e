"""What there is to do: the methods, how each is pooled, and roughly what each takes."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from esvm_core import METHODS
from esvm_core.search.methods import TREES

MEMORY_FOR_SEARCHES = 3e9  # bytes; with the models and the negatives the peak stays under 8 GB


class Baseline(NamedTuple):
    """Another way to learn templates. All of them are searched exhaustively."""

    module: str  # of esvm_core.learning.baselines
    protocols: tuple[str, ...]
    most_exemplars: int | None = None


#: The slides thin out the 4,690 person exemplars for the first two.
BASELINES = {
    "nn": Baseline("neighbours", ("raw", "platt"), 1250),
    "dfun": Baseline("neighbours", ("platt",), 1250),
    "elda": Baseline("lda", ("paper",)),
    "dalal-triggs": Baseline("category", ("raw",), 1),
}
ALL_METHODS = (*METHODS, *BASELINES)

# Rough seconds for each object, and for each exemplar on each image. They only share out the
# progress bar, which takes its pace from the clock.
_TO_TRAIN = {"svm": 0.1, "nn": 0.01, "dfun": 0.25, "elda": 0.03, "dalal-triggs": 0.03}
_TO_SEARCH = {"beam": 3e-5, "ftvq": 5e-5, "nn": 6e-5, "dfun": 3e-5, "elda": 4e-5}


class Task(NamedTuple):
    """One class with one method: a row of the results for each of its protocols."""

    label: str
    method: str

    @property
    def learner(self) -> str:
        """How the templates are trained. All search methods share the exemplar SVMs."""
        return self.method if self.method in BASELINES else "svm"

    @property
    def search(self) -> str:
        """How the templates are run."""
        return "exhaustive" if self.method in BASELINES else self.method

    @property
    def protocols(self) -> tuple[str, ...]:
        """The poolings that are evaluated, all from the same hits."""
        if self.method in BASELINES:
            return BASELINES[self.method].protocols
        if self.method == "exhaustive":
            return ("paper", "default", "platt", "raw")
        return ("paper", "default")

    @property
    def sketched(self) -> bool:
        """Whether its scan takes the shortcut of the ``sketch`` package."""
        return self.method in ("ftvq", "nn", "dfun", "elda")

    def exemplars(self, objects: Mapping[str, int]) -> int:
        """How many templates it has, given the number of training objects in each class."""
        most = BASELINES[self.method].most_exemplars if self.method in BASELINES else None
        return min(objects[self.label], most or objects[self.label])

    def bytes_per_exemplar(self) -> float:
        """Roughly what the laid-out search and the loaded model take."""
        if self.method in TREES:
            switches = TREES[self.method]
            return (90e3 if switches.quantise else 10e3) * (1 + switches.flip) + 20e3
        sketch = 35e3 * self.sketched
        return {"beam": 80e3, "ftvq": 220e3, "dfun": 240e3}.get(self.method, 150e3) + sketch

    def seconds_to_train(self, objects: Mapping[str, int]) -> float:
        """A rough guess."""
        return 1 + _TO_TRAIN[self.learner] * objects[self.label]

    def seconds_per_image(self, objects: Mapping[str, int]) -> float:
        """A rough guess."""
        screen = 0.03 if self.method in TREES else 0.003
        return screen + _TO_SEARCH.get(self.method, 1e-4) * self.exemplars(objects)


def grouped(tasks: Sequence[Task], key: Callable[[Task], object]) -> list[list[Task]]:
    """The tasks with equal keys together, in order of first appearance."""
    groups: dict[object, list[Task]] = {}
    for task in tasks:
        groups.setdefault(key(task), []).append(task)
    return list(groups.values())


def sharing_templates(tasks: Sequence[Task]) -> list[list[Task]]:
    """The tasks, grouped by class and learner."""
    return grouped(tasks, lambda task: (task.label, task.learner))


def bytes_for(tasks: Sequence[Task], objects: Mapping[str, int]) -> float:
    """Roughly what one pass takes. A tree is laid out once, with rejection or without."""
    laid_out = {Task(task.label, task.method.removesuffix("-rej")) for task in tasks}
    return sum(task.bytes_per_exemplar() * task.exemplars(objects) for task in laid_out)


def passes(tasks: Sequence[Task], objects: Mapping[str, int]) -> list[list[Task]]:
    """Split the tasks into groups, each of which shares one pass over the images.

    The trees of one class stay together, because they share most of their work.
    """
    groups: list[list[Task]] = []
    for unit in grouped(tasks, lambda task: (task.label, task.method in TREES or task.method)):
        if not groups or bytes_for(groups[-1] + unit, objects) > MEMORY_FOR_SEARCHES:
            groups.append([])
        groups[-1] += unit
    return groups
