"""Running the jobs through joblib, here or on a cluster, under one progress bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import joblib
from tqdm import tqdm

from data_scripts.reproduce import jobs
from data_scripts.reproduce.plan import Task, grouped, passes, sharing_templates
from data_scripts.reproduce.report import report
from data_scripts.reproduce.work import IMAGES_PER_CHUNK, Work
from esvm_core import InputError
from esvm_core.files import blame
from esvm_core.learning.indexing import CALIBRATION_NEGATIVES

STAGES = ("train", "calibrate", "test")


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler, which reruns the jobs of a worker that dies."""
    with blame("--scheduler needs pip install '.[cluster]'", ImportError):
        from distributed import Client
    with blame(f"no Dask scheduler at {address}"):
        client = Client(address)
    with client, joblib.parallel_config("dask", n_jobs=-1):
        yield


def missing(work: Work, tasks: Sequence[Task], until: str) -> dict[Path, float]:
    """The files that are still to be made, each with a guess at its seconds."""
    costs = {}
    for task in tasks:
        each = task.seconds_per_image(work.objects)
        costs[work.templates(task)] = task.seconds_to_train(work.objects)
        if until != "train":
            scanned = len(work.train.containing(task.label)) + CALIBRATION_NEGATIVES
            costs[work.model(task)] = 2 * each * min(scanned, len(work.train))
        if until == "test":
            images = min(IMAGES_PER_CHUNK, len(work.test))
            costs |= dict.fromkeys(work.detections(task).values(), each * images)
    return {path: cost for path, cost in costs.items() if not path.exists()}


def reproduce(
    work: Work, tasks: Sequence[Task], results: Path, until: str = "test", remote: bool = False
) -> None:
    """Do whatever of the tasks is not yet done, reporting each as soon as its pass ends."""
    todo = missing(work, tasks, until)
    layout = "{desc} {percentage:3.0f}% of the run |{bar}| {elapsed} so far, {remaining} to go"
    bar = tqdm(total=sum(todo.values()), bar_format=layout, smoothing=0, disable=not todo)

    def made(path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} was not written; workers need this code and these folders")
        bar.update(min(todo.pop(path, 0), bar.total - bar.n))

    def run(title: str, calls: Sequence[Callable[[], list[Path]]]) -> None:
        if calls:
            bar.set_description(title)
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
            for paths in parallel(joblib.delayed(call)() for call in calls):
                for path in paths:
                    made(path)

    with bar:
        # One machine shares the negatives between classes; a cluster gives each worker a class.
        untrained = [t for t, *_ in sharing_templates(tasks) if work.templates(t) in todo]
        batches = grouped(untrained, lambda task: (task.learner, remote and task.label))
        run("training", [partial(jobs.train, work, b, None if remote else made) for b in batches])
        groups = passes(tasks, work.objects) if until != "train" else []
        for number, group in enumerate(groups, 1):
            title = f"pass {number} of {len(groups)}"
            batches = sharing_templates([t for t in group if work.model(t) in todo])
            run(f"{title}, calibrating", [partial(jobs.calibrate, work, b) for b in batches])
            if until != "test":
                continue
            left = [(t, i) for t in group for i, path in work.detections(t).items() if path in todo]
            busy, chunks = list(dict.fromkeys(t for t, _ in left)), sorted({i for _, i in left})
            run(f"{title}, testing", [partial(jobs.detect, work, busy, i) for i in chunks])
            for row in (row for task in group for row in report(work, task, results)):
                line = "{method} {protocol} {label}: AP {ap:.1%}, 11-point {ap_11pt:.1%}"
                with bar.external_write_mode():
                    print(line.format(**row), flush=True)
