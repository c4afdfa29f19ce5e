"""What the studies on val share: a weighted sample of the images, AP on it, and their options."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import esvm_core as esvm
from data_scripts.reproduce.work import provenance
from esvm_core.data.dataset import Dataset
from esvm_core.errors import InputError
from esvm_core.files import atomic_write, make_folder
from esvm_core.metrics import Evaluation, average_precision, score_detections

Row = dict[str, Any]
RESULTS = Path(__file__).parents[1] / "book" / "results"


class Subsample(NamedTuple):
    """Every image with a class, and a few without it that stand for the rest."""

    label: str
    data: Dataset
    weights: np.ndarray  # how many images each one stands for
    places: np.ndarray  # where each one is in the whole data set

    @staticmethod
    def of(data: Dataset, label: str, negatives: int) -> "Subsample":
        """The choice is the same on every run, and nearly the same for every class."""
        order = np.random.default_rng(0).permutation(len(data))
        showing = np.array([len(data[int(i)].boxes(label)) > 0 for i in order])
        drawn = order[~showing][:negatives]
        places = np.concatenate([order[showing], drawn])
        weights = np.ones(len(places))
        weights[showing.sum() :] = np.count_nonzero(~showing) / max(len(drawn), 1)
        chosen = replace(data, samples=tuple(data[int(i)] for i in places))
        return Subsample(label, chosen, weights, places)

    def judge(self, found: Iterable[tuple[np.ndarray, np.ndarray]]) -> Evaluation:
        """Mark each image's (boxes, scores) as true or false."""
        return score_detections(self.data, self.label, *zip(*found, strict=True))

    def ap(self, judged: Evaluation, copies: np.ndarray | None = None) -> float:
        """An estimate of the area AP on the whole data set, or on ``copies`` of its images."""
        weights = self.weights * (1 if copies is None else copies[self.places])
        counts = weights[judged.images]
        true, made = (np.cumsum(c)[judged.correct] for c in (counts * judged.correct, counts))
        total = max(weights @ judged.positives, 1)
        return average_precision(true / np.maximum(made, 1e-9), true / total)


Study = Callable[[list[esvm.Detector], Dataset, Dataset, argparse.Namespace], dict[str, list[Row]]]


def run(study: Study, parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> None:
    """Add the common options, call ``study(models, train, val, options)`` and save its tables."""
    parser.add_argument("voc", type=Path, help="the VOC2007 folder")
    parser.add_argument("models", type=Path, help="a folder of LABEL.npz, trained on train alone")
    parser.add_argument("--negatives", type=int, default=400, help="val images without the class")
    parser.add_argument("--output", type=Path, default=RESULTS, help="the folder for the tables")
    options = parser.parse_args(arguments)
    try:
        if options.negatives < 1:
            raise InputError(f"--negatives must be at least 1, not {options.negatives}")
        if not (models := [esvm.load(path) for path in sorted(options.models.glob("*.npz"))]):
            raise InputError(f"{options.models}: no .npz models here")
        train, val = (esvm.open_dataset(options.voc, split) for split in ("train", "val"))
        if {e.source for model in models for e in model.exemplars} & {s.name for s in val}:
            raise InputError(f"{options.models}: some exemplars come from val; train on train")
        make_folder(options.output)
        common = {"negatives": options.negatives, "commit": provenance()["commit"]}
        for name, rows in study(models, train, val, options).items():
            table = pd.DataFrame(rows).assign(**common)
            print(table.to_string(index=False, float_format="{:.4g}".format))
            with atomic_write(options.output / f"{name}.csv") as file:
                table.to_csv(file, index=False, float_format="%.4g", lineterminator="\n")
    except InputError as error:
        sys.exit(f"error: {error}")
