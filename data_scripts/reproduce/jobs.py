"""The three kinds of job. Each skips what is on disk, so it may safely be run again.

A job returns the files that it answers for.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

import esvm_core as esvm
from data_scripts.reproduce.export import merged
from data_scripts.reproduce.plan import Task, sharing_templates
from data_scripts.reproduce.sharing import SharingEnsemble
from data_scripts.reproduce.work import IMAGES_PER_CHUNK, Work, provenance, save_model, stopwatch
from esvm_core import threads
from esvm_core.calibration.pooling import Calibration
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.ensemble import Ensemble
from esvm_core.features import Canvas
from esvm_core.files import atomic_write
from esvm_core.learning import baselines
from esvm_core.learning.baselines.category import dalal_triggs_each
from esvm_core.learning.indexing import Material
from esvm_core.learning.mining import mine
from esvm_core.learning.training import Trainer, train_each
from esvm_core.search.hits import Hits
from esvm_core.search.methods import TREES

TRAINERS: dict[str, Trainer] = {
    "svm": mine,
    "nn": baselines.nearest_neighbour,
    "dfun": baselines.distance_functions,
    "elda": baselines.exemplar_lda,
}


def thinned(data: Dataset, label: str, count: int, seed: int) -> Dataset:
    """Mark all but ``count`` objects of a class as difficult: neither exemplars nor negatives."""
    usable = [o for s in data for o in s.objects if o.label == label and not o.difficult]
    spare = {id(usable[i]) for i in np.random.default_rng(seed).permutation(len(usable))[count:]}

    def marked(sample: Sample) -> Sample:
        objects = (replace(o, difficult=True) if id(o) in spare else o for o in sample.objects)
        return replace(sample, objects=tuple(objects))

    return replace(data, samples=tuple(map(marked, data)))


def _detectors(work: Work, tasks: Sequence[Task], progress: bool) -> Iterator[esvm.Detector]:
    data, labels, learner = work.train, [task.label for task in tasks], tasks[0].learner
    if learner == "dalal-triggs":
        return dalal_triggs_each(data, labels, work.seed, progress)
    for task in tasks:
        data = thinned(data, task.label, task.exemplars(work.objects), work.seed)
    return train_each(data, labels, (), work.seed, progress, 1.0, TRAINERS[learner])


def train(
    work: Work, tasks: Sequence[Task], saved: Callable[[Path], None] | None = None
) -> list[Path]:
    """Train some classes with one learner, sharing the pyramids of the negatives.

    A job that runs in this process shows its own progress, and tells ``saved`` of each class.
    """
    if todo := [task for task in tasks if not work.templates(task).exists()]:
        detectors = _detectors(work, todo, saved is not None)
    for task in todo:
        with stopwatch() as record:
            detector = next(detectors)
        detector.ensembles[0].calibrations["exhaustive"] = Calibration()  # a model needs one
        save_model(detector, work.templates(task), record | {"exemplars": len(detector.exemplars)})
        if saved:
            saved(work.templates(task))
    return [work.templates(task) for task in tasks]


def _with_shortcut(work: Work, task: Task, detector: esvm.Detector) -> Ensemble:
    (ensemble,) = detector.ensembles
    if task.learner == "svm":
        return SharingEnsemble.of(ensemble, work.sieve(task), work.train.samples)
    return SharingEnsemble.of(ensemble, None, work.train.samples) if task.sketched else ensemble


def calibrate(work: Work, tasks: Sequence[Task]) -> list[Path]:
    """Prepare several methods for one set of templates, sharing one pass over the images."""
    _ensembles.cache_clear()  # the last pass's searches are no longer needed
    if todo := [task for task in tasks if not work.model(task).exists()]:
        with stopwatch() as record:
            detector = esvm.load(work.templates(todo[0]))
            ensemble = _with_shortcut(work, todo[0], detector)
            detector.ensembles = [ensemble]
            if "paper" in todo[0].protocols:
                methods = [task.search for task in todo]
                esvm.index(detector, work.train, methods, seed=work.seed, progress=False)
            elif "platt" in todo[0].protocols:
                baselines.calibrate_sigmoids(ensemble, Material(work.train, 1.0, work.seed))
    for task in todo:
        # Another method's thresholds depend on settings that this file's name does not cover.
        foreign = {f"thresholds-{method}" for method in TREES if method != task.search}
        index = {name: array for name, array in ensemble.index.items() if name not in foreign}
        own = {task.search: ensemble.calibrations[task.search]}
        alone = replace(ensemble, index=index, calibrations=own)
        save_model(
            replace(detector, ensembles=[alone]),
            work.model(task),
            record | {"shared_by": len(todo)},
        )
    return [work.model(task) for task in tasks]


@lru_cache(maxsize=1)
def _ensembles(work: Work, models: tuple[tuple[Task, Path], ...]) -> dict[Task, Ensemble]:
    _ensembles.cache_clear()  # let go of the last pass's searches before laying out new ones
    loaded: dict[Task, Ensemble] = {}
    for alike in sharing_templates([task for task, _ in models]):
        loaded |= dict.fromkeys(alike, _with_shortcut(work, alike[0], merged(work, alike)))
    return loaded


def _checked(ensemble: Ensemble, method: str, canvas: Canvas, hits: Hits) -> dict[str, object]:
    """Search again without the shortcuts: the time that takes, and the hits that they lost."""
    search = (ensemble.alone if isinstance(ensemble, SharingEnsemble) else ensemble.search)(method)
    start = time.thread_time()
    true = search.hits(canvas, ensemble.keep(canvas))
    seconds = time.thread_time() - start
    wanted, found = (h.templates * canvas.layout.level_at.size + h.windows for h in (true, hits))
    return {
        "timed": [seconds],
        "hits_checked": len(true),
        "hits_lost": len(np.setdiff1d(wanted, found)),
    }


def detect(work: Work, tasks: Sequence[Task], first: int) -> list[Path]:
    """Run a pass's tasks on one chunk of the test images, sharing each image's pyramid.

    The chunk's first image is also searched without the shortcuts, to time each method itself and
    to check them.
    """
    paths = [work.detections(task)[first] for task in tasks]
    loaded = _ensembles(work, tuple((task, work.model(task)) for task in tasks))
    todo = [(t, loaded[t], path) for t, path in zip(tasks, paths, strict=True) if not path.exists()]
    for task, ensemble, _ in todo:
        ensemble.search(task.search)

    def run(number: int) -> list[tuple[float, dict[str, object], list[np.ndarray]]]:
        canvas, results = Canvas.of(work.test[number].image()), []
        for task, ensemble, _ in todo:
            start = time.thread_time()
            hits = ensemble.hits(canvas, task.search)
            seconds = time.thread_time() - start
            check = _checked(ensemble, task.search, canvas, hits) if number == first else {}
            pooled = [ensemble.pool(hits, canvas, task.search, name) for name in task.protocols]
            results.append((seconds, check, [np.column_stack([f.boxes, f.scores]) for f in pooled]))
        return results

    numbers = range(len(work.test))[first : first + IMAGES_PER_CHUNK]
    by_image = list(threads.spread(run, numbers))
    for (task, _, path), results in zip(todo, zip(*by_image, strict=True), strict=True):
        spent, checks, found = zip(*results, strict=True)
        record = provenance() | {"cpu_seconds": sum(spent)} | checks[0]
        arrays = {"record": np.array(json.dumps(record))}
        for i, name in enumerate(task.protocols):
            arrays[name] = np.concatenate([pooled[i] for pooled in found])
            arrays[f"{name}-counts"] = np.array([len(pooled[i]) for pooled in found])
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
    return paths
