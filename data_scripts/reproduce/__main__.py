"""Train, calibrate and test on PASCAL VOC 2007, and write the results. Run it again to resume."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import joblib
from tqdm import tqdm

from data_scripts.reproduce import jobs
from data_scripts.reproduce.plan import ALL_METHODS, Task, passes
from data_scripts.reproduce.report import report
from data_scripts.reproduce.work import Work
from esvm_core import InputError

ROOT = Path(__file__).parents[2]


def _run(title: str, job: Callable, work: Work, arguments: Iterable[tuple]) -> None:
    calls = [joblib.delayed(job)(work, *each) for each in arguments]
    finished = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
    for _ in tqdm(finished, title, len(calls), disable=not calls):
        pass


def _grouped(tasks: Iterable[Task], key: Callable[[Task], object]) -> list[tuple[list[Task]]]:
    return [(list(group),) for _, group in groupby(sorted(tasks, key=lambda t: str(key(t))), key)]


def reproduce(work: Work, tasks: Sequence[Task], results: Path, cluster: bool, until: str) -> None:
    """Do whatever of the tasks is not yet done, reporting each as soon as its pass ends."""
    untrained = {work.templates(t): t for t in tasks if not work.templates(t).exists()}.values()
    # One machine shares the negatives between classes; a cluster takes a class on each worker.
    _run(
        "training",
        jobs.train,
        work,
        _grouped(untrained, lambda t: (t.learner, cluster and t.label)),
    )
    if until == "train":
        return
    exemplars = Counter(o.label for sample in work.train for o in sample.objects if not o.difficult)
    groups = passes(tasks, exemplars)
    for number, group in enumerate(groups, 1):
        title = f"pass {number} of {len(groups)}"
        unprepared = [task for task in group if not work.model(task).exists()]
        _run(f"{title}: calibrating", jobs.calibrate, work, _grouped(unprepared, work.templates))
        if until == "calibrate":
            continue
        missing = [
            (t, i)
            for t in group
            for i in work.chunks
            if not (work.detections(t) / f"{i}.npz").exists()
        ]
        busy, chunks = list(dict.fromkeys(t for t, _ in missing)), sorted({i for _, i in missing})
        _run(f"{title}: testing", jobs.detect, work, [(busy, first) for first in chunks])
        for task in group:
            for row in report(work, task, results):
                print(
                    "{method} {protocol} {label}: AP {ap:.1%}, 11-point {ap_11pt:.1%}".format(
                        **row
                    ),
                    flush=True,
                )


def main(argv: Sequence[str] | None = None) -> None:
    """The command."""
    parser = argparse.ArgumentParser("python -m data_scripts.reproduce", description=__doc__)
    add = parser.add_argument
    add("voc", type=Path, help="the VOC2007 folder")
    add("--classes", nargs="+", metavar="CLASS", help="default: all")
    add(
        "--methods",
        nargs="+",
        metavar="METHOD",
        choices=ALL_METHODS,
        default=ALL_METHODS,
        help="default: all of %(choices)s",
    )
    add("--work", type=Path, default=ROOT / "build" / "reproduce", help="for models and detections")
    add("--results", type=Path, default=ROOT / "book" / "results", help="for the tables")
    add("--splits", nargs=2, default=("trainval", "test"), metavar=("TRAIN", "TEST"))
    add("--seed", type=int, default=0)
    add(
        "--until",
        choices=("train", "calibrate", "test"),
        default="test",
        help="the last stage to run",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster whose workers see the same folders")
    args = parser.parse_args(argv)
    work = Work(args.voc.resolve(), args.work.resolve(), *args.splits, seed=args.seed)
    try:
        labels = dict.fromkeys(map(work.train.find_label, args.classes or work.train.labels))
        tasks = [Task(label, method) for label in labels for method in dict.fromkeys(args.methods)]
        with ExitStack() as stack:
            if args.scheduler:
                from distributed import Client

                stack.enter_context(Client(args.scheduler))
                stack.enter_context(joblib.parallel_config("dask", n_jobs=-1))
            reproduce(work, tasks, args.results, bool(args.scheduler), args.until)
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the last finished piece.")


if __name__ == "__main__":
    main()
