"""The ``esvm`` command: its arguments, and how it ends. ``commands`` does the work."""

from __future__ import annotations

import argparse
import io
import math
import os
import sys
import warnings

from PIL import Image

from esvm_core import commands
from esvm_core.calibration.pooling import POOLINGS
from esvm_core.errors import InputError
from esvm_core.kernels.runtime import announce_compilation
from esvm_core.search.methods import METHODS

MODEL = "an .npz model, one of the original's .mat files, or pretrained:motorbike"
DATASET = "a VOC folder, a folder of images and XML files, or a COCO JSON file"
CHOOSE = f"one of {', '.join(METHODS)}"


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError
    return value


def factor(text: str) -> float:
    if not 0 < (value := float(text)) <= 8:
        raise argparse.ArgumentTypeError("it must be above 0 and at most 8")
    return value


def seed(text: str) -> int:
    if not 0 <= (value := int(text)) < 2**32:
        raise ValueError
    return value


def make_parser() -> argparse.ArgumentParser:
    """The four subcommands and their options."""
    parser = argparse.ArgumentParser(prog="esvm", description="Object detection by exemplar SVMs.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = []
    for run in (commands.train, commands.index, commands.detect, commands.evaluate):
        parsers.append(
            subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        )
        parsers[-1].set_defaults(run=run)
    train, index, detect, evaluate = (each.add_argument for each in parsers)

    for add in (index, detect, evaluate):
        add("model", metavar="MODEL", help=MODEL)
    for add, usual in (
        (train, "trainval, train"),
        (index, "trainval, train"),
        (evaluate, "test, val"),
    ):
        add("dataset", metavar="DATASET", help=DATASET)
        add("--split", help=f"default: the first there is of {usual}, or the whole data set")

    train("--label", action="append", help="a class; repeat for more (default: the only one)")
    train("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    train("--method", action="append", metavar="M", help="default: exhaustive and beam; repeatable")
    train("--upsample", type=factor, metavar="X", help="enlarge images (default: by object size)")
    index("--method", action="append", required=True, metavar="M", help=f"{CHOOSE}; repeatable")
    index("-o", "--output", metavar="MODEL", help="the model file to write (default: in place)")
    index(
        "--recall", type=number, metavar="R", help="for -rej methods: the share of objects to keep"
    )
    for add in (train, index):
        add("--seed", type=seed, default=0, help="the same seed gives the same model (default: 0)")

    detect("images", nargs="+", metavar="IMAGE", help="image files, or folders of them")
    for add in (detect, evaluate):
        add("--method", default="exhaustive", metavar="M", help=f"{CHOOSE} (default: the first)")
        add("--pooling", default="default", choices=POOLINGS, help="how hits become detections")
        add("--upsample", type=factor, metavar="X", help="enlarge images (default: as in training)")
        add("--json", action="store_true", help="print JSON instead of a table")
    detect(
        "--min-score",
        type=number,
        metavar="S",
        help=f"leave out weaker detections (default pooling: {commands.MIN_SCORE}, others: none)",
    )
    detect("--draw", metavar="DIR", help="draw the boxes, and each detection beside its exemplar")
    detect("--data", metavar="DATASET", help="the training set, so that --draw can show its photos")
    detect("--masks", metavar="DIR", help="write the transferred masks")
    evaluate("--coco-results", metavar="FILE", help="also write the detections as COCO results")
    evaluate("--voc-results", metavar="DIR", help="also write them in the VOC devkit's format")
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    commands.say(f"warning: {message}")


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    options = make_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    announce_compilation()
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
        try:
            status = options.run(options)
            sys.stdout.flush()
            return status
        except BrokenPipeError:  # as after "| head"; Python would complain again when it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (InputError, OSError) as error:
            commands.say(f"error: {error}")
        except MemoryError:
            commands.say("error: out of memory")
        except KeyboardInterrupt:
            commands.say("interrupted")
            return 130
    return 1


if __name__ == "__main__":
    sys.exit(main())
