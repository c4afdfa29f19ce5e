"""Train, calibrate and test on PASCAL VOC 2007, and write the results. Run it again to resume."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from data_scripts.reproduce.export import export
from data_scripts.reproduce.plan import ALL_METHODS, Task
from data_scripts.reproduce.report import check_results
from data_scripts.reproduce.schedule import STAGES, cluster, reproduce
from data_scripts.reproduce.work import Work
from esvm_core import InputError
from esvm_core.files import make_folder

ROOT = Path(__file__).parents[2]


def _parser() -> argparse.ArgumentParser:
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
    add("--seed", type=int, default=0, help="orders the training images")
    add("--until", choices=STAGES, default="test", help="the last stage to run")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask cluster of two or more threads, started in this checkout, with these folders",
    )
    add(
        "--export",
        type=Path,
        metavar="FOLDER",
        help="compute nothing; write one model for each class, with all its finished methods",
    )
    return parser


def _run(args: argparse.Namespace) -> None:
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {args.seed}")
    train_split, test_split = args.splits
    work = Work(args.voc.resolve(), args.work.resolve(), train_split, test_split, args.seed)
    labels = list(dict.fromkeys(map(work.train.find_label, args.classes or work.train.labels)))
    work.claim()
    if args.export:
        make_folder(args.export)
        exported = {label: export(work, label, args.export) for label in labels}
        if not any(exported.values()):
            raise InputError(f"{work.folder} holds no finished model for these settings")
        for label, methods in exported.items():
            print(f"{label}: {', '.join(methods) or 'not finished'}")
        return
    if args.until == "test":
        check_results(work, labels, args.results)
    tasks = [Task(label, method) for label in labels for method in dict.fromkeys(args.methods)]
    with cluster(args.scheduler) if args.scheduler else nullcontext():
        reproduce(work, tasks, args.results, args.until, remote=bool(args.scheduler))


def main(argv: Sequence[str] | None = None) -> None:
    """The command."""
    try:
        _run(_parser().parse_args(argv))
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the last finished piece.")


if __name__ == "__main__":
    main()
