"""The folder of finished work. A file's name holds a digest of every setting behind it.

The settings are the annotations, the seed and the library's constants. A change to the code that
alters no constant is not noticed: delete the folder after one.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import platform
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import psutil
from llvmlite.binding import get_host_cpu_name

import esvm_core as esvm
from data_scripts.reproduce.plan import BASELINES, Task
from data_scripts.reproduce.sketch import basis
from esvm_core.data.dataset import Dataset
from esvm_core.data.images import fingerprint
from esvm_core.files import atomic_write, make_folder
from esvm_core.threads import available

IMAGES_PER_CHUNK = 100
_IMAGES_COMPARED = (
    25  # of each split, to notice another copy of the data under the same annotations
)

# The modules whose constants decide each stage's result, by the start of their names.
_TRAINING: tuple[str, ...] = ("features", "kernels.hog", "learning.framing", "learning.mining")
_TRAINING += ("learning.negatives", "learning.solver", "learning.training")
_SEARCHING = ("calibration", "ensemble", "learning.indexing", "search.hits", "search.exhaustive")
_BEAM = ("search.beam", "search.families")
_SCREENS = ("search.codebook", "search.descent", "search.rescoring", "search.tables")


def constants(modules: tuple[str, ...], package: str = "esvm_core") -> dict[str, object]:
    """Every upper-case number, or table of numbers, in some of a package's modules."""
    prefixes = tuple(f"{package}.{name}" for name in modules)
    return {
        name.lstrip("_"): value
        for module in sorted(m for m in sys.modules if m.startswith(prefixes))
        for name, value in vars(sys.modules[module]).items()
        if name.isupper() and (isinstance(value, int | float) or name == "EVIDENCE")
    }


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]


@cache
def _split(voc: Path, name: str) -> tuple[Dataset, str]:
    data = esvm.open_dataset(voc, name)
    contents = [
        (s.name, s.height, s.width, [(o.label, o.box, o.difficult) for o in s.objects])
        for s in data
    ]
    return data, _digest(contents)


@dataclass(frozen=True)
class Work:
    """Where a run's data, settings and files are. Cluster workers must see the same paths."""

    voc: Path
    folder: Path
    train_split: str = "trainval"
    test_split: str = "test"
    seed: int = 0

    @property
    def train(self) -> Dataset:
        """The images that exemplars, negatives and calibration come from."""
        return _split(self.voc, self.train_split)[0]

    @property
    def test(self) -> Dataset:
        """The images that AP is measured on."""
        return _split(self.voc, self.test_split)[0]

    @cached_property
    def objects(self) -> Counter[str]:
        """How many training objects of each class are not difficult."""
        return Counter(o.label for sample in self.train for o in sample.objects if not o.difficult)

    def claim(self) -> None:
        """Make the folder, or refuse it if its work was done on other pixels."""
        make_folder(self.folder / "images")
        for name in (self.train_split, self.test_split):
            data, annotations = _split(self.voc, name)
            some = data[:: 1 + len(data) // _IMAGES_COMPARED]
            pixels = _digest([int(fingerprint(sample.image())) for sample in some])
            note = self.folder / "images" / f"{annotations}.txt"
            if not note.exists():
                with atomic_write(note) as file:
                    file.write(pixels.encode())
            if note.read_text() != pixels:
                raise esvm.InputError(
                    f"{self.folder} was made from other {name} images; give another --work"
                )

    def settings(self, task: Task, searching: bool = True) -> dict[str, object]:
        """All that a task's templates and, if ``searching``, its detections depend on."""
        modules = _TRAINING
        own: dict[str, object] = {}
        if baseline := BASELINES.get(task.method):
            modules += (f"learning.baselines.{baseline.module}",)
            importlib.import_module(f"esvm_core.{modules[-1]}")
            own = {"most_exemplars": baseline.most_exemplars}
        if searching:
            modules += _SEARCHING + {"exhaustive": (), "beam": _BEAM}.get(task.search, _SCREENS)
            modules += ("search.rejection",) if task.search.endswith("-rej") else ()
            own |= constants(("basis",), basis.__package__) if task.sketched else {}
        data = _split(self.voc, self.train_split)[1]
        return {"data": data, "seed": self.seed, **own, **constants(modules)}

    def templates(self, task: Task) -> Path:
        """The trained model, prepared for no method yet."""
        digest = _digest(self.settings(task, searching=False))
        return self.folder / "templates" / f"{task.label}.{task.learner}.{digest}.npz"

    def sieve(self, task: Task) -> Path:
        """The folder in which exhaustive search notes where the templates can score."""
        return self.folder / "sieves" / self.templates(task).stem

    def model(self, task: Task) -> Path:
        """The model prepared for the task's method."""
        return (
            self.folder
            / "models"
            / f"{task.label}.{task.method}.{_digest(self.settings(task))}.npz"
        )

    def detections(self, task: Task) -> dict[int, Path]:
        """The file for each chunk of the test images, by the number of its first image."""
        name = f"{self.model(task).stem}.{_split(self.voc, self.test_split)[1]}"
        firsts = range(0, len(self.test), IMAGES_PER_CHUNK)
        return {first: self.folder / "detections" / name / f"{first}.npz" for first in firsts}


@cache
def provenance() -> dict[str, str]:
    """The code and the machine that this process runs on."""
    describe = ["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]
    commit = ""
    with suppress(OSError):  # git is not installed
        commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    memory = psutil.virtual_memory().total / 2**30
    hardware = (
        f"{platform.machine()} {get_host_cpu_name()}, {available()} threads, {memory:.0f} GiB"
    )
    return {"commit": commit or "unknown", "hardware": hardware}


@contextmanager
def stopwatch() -> Iterator[dict[str, object]]:
    """A record that holds the time taken and the provenance once the block has ended."""
    record: dict[str, object] = dict(provenance())
    wall, cpu = time.perf_counter(), time.process_time()
    yield record
    record.update(seconds=time.perf_counter() - wall, cpu_seconds=time.process_time() - cpu)


def save_model(detector: esvm.Detector, path: Path, record: dict[str, object]) -> None:
    """Write the record first, so that a model which exists always has one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path.with_suffix(".json")) as file:
        file.write(json.dumps(record).encode())
    detector.save(path)
