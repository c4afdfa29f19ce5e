"""The three kinds of job. Each skips what is already on disk, so it may safely be run again."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

import esvm_core as esvm
from data_scripts.reproduce.plan import Task
from data_scripts.reproduce.work import IMAGES_PER_CHUNK, Work, provenance, save_model, stopwatch
from esvm_core import threads
from esvm_core.calibration.pooling import Calibration
from esvm_core.data.dataset import Sample
from esvm_core.ensemble import Ensemble
from esvm_core.files import atomic_write
from esvm_core.learning.training import train_each


def train(work: Work, tasks: Sequence[Task]) -> None:
    """Train some classes with one learner, sharing the pyramids of the negatives."""
    tasks = [task for task in tasks if not work.templates(task).exists()]
    labels = [task.label for task in tasks]
    detectors = train_each(work.train, labels, methods=(), seed=work.seed, upsample=1.0)
    for task in tasks:
        with stopwatch() as record:
            detector = next(detectors)
        detector.ensembles[0].calibrations["exhaustive"] = Calibration()  # a model needs one
        save_model(detector, work.templates(task), record | {"exemplars": len(detector.exemplars)})


def calibrate(work: Work, tasks: Sequence[Task]) -> None:
    """Prepare several methods for one set of templates, sharing one pass over the images."""
    tasks = [task for task in tasks if not work.model(task).exists()]
    if not tasks:
        return
    with stopwatch() as record:
        detector = esvm.load(work.templates(tasks[0]))
        esvm.index(detector, work.train, [task.search for task in tasks], seed=work.seed)
    (ensemble,) = detector.ensembles
    for task in tasks:
        alone = replace(ensemble, calibrations={task.search: ensemble.calibrations[task.search]})
        save_model(
            replace(detector, ensembles=[alone]),
            work.model(task),
            record | {"shared_by": len(tasks)},
        )


@lru_cache(maxsize=1)
def _ensembles(paths: tuple[Path, ...]) -> list[Ensemble]:
    _ensembles.cache_clear()  # let go of the last pass's searches before laying out new ones
    return [esvm.load(path).ensembles[0] for path in paths]


def detect(work: Work, tasks: Sequence[Task], first: int) -> None:
    """Run a pass's tasks on one chunk of the test images, sharing each image's pyramid."""
    paths = [work.detections(task) / f"{first}.npz" for task in tasks]
    loaded = _ensembles(tuple(map(work.model, tasks)))
    todo = [
        (t, e, path) for t, e, path in zip(tasks, loaded, paths, strict=True) if not path.exists()
    ]
    for task, ensemble, _ in todo:
        ensemble.search(task.search)

    def run(sample: Sample) -> list[tuple[float, list[np.ndarray]]]:
        canvas, results = esvm.Canvas.of(sample.image()), []
        for task, ensemble, _ in todo:
            start = time.thread_time()
            hits = ensemble.hits(canvas, task.search)
            seconds = time.thread_time() - start
            pooled = [ensemble.pool(hits, canvas, task.search, name) for name in task.protocols]
            results.append((seconds, [np.column_stack([f.boxes, f.scores]) for f in pooled]))
        return results

    by_image = list(threads.spread(run, work.test[first : first + IMAGES_PER_CHUNK]))
    for (task, _, path), results in zip(todo, zip(*by_image, strict=True), strict=True):
        record = provenance() | {"cpu_seconds": sum(seconds for seconds, _ in results)}
        arrays = {"record": np.array(json.dumps(record))}
        for i, name in enumerate(task.protocols):
            arrays[name] = np.concatenate([found[i] for _, found in results])
            arrays[f"{name}-counts"] = np.array([len(found[i]) for _, found in results])
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
