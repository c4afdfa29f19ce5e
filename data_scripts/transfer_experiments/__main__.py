"""Measure label transfer and write book/results/transfer_*.csv."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

from data_scripts.transfer_experiments import labels, masks, rendered
from data_scripts.transfer_experiments.study import Study
from esvm_book.paths import BUILD, RESULTS
from esvm_core.errors import InputError
from esvm_core.files import atomic_write, check_writable

EXPERIMENTS = {
    "quality": masks.quality,
    "tune": masks.tune,
    "segmentation": masks.segmentation,
    "riders": labels.riders,
    "viewpoints": labels.viewpoints,
    "rendered": rendered.rendered,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m data_scripts.transfer_experiments", None, __doc__)
    add = parser.add_argument
    add("--voc", type=Path, help="the folder VOC2007; all experiments but 'rendered' need it")
    add("--models", type=Path, default=BUILD / "voc-models",
        help="holds train/bus.npz and trainval/LABEL.npz; missing ones are trained")  # fmt: skip
    add("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    add("--output", type=Path, default=RESULTS, help="the folder for the tables")
    options = parser.parse_args(arguments)
    if options.voc is None and options.only != ["rendered"]:
        parser.error("give --voc, or --only rendered")
    study = Study(options.voc, options.models, options.output)
    try:
        check_writable(options.output / "transfer_rendered.csv")
        for experiment in options.only:
            tables = defaultdict(list)
            for name, row in EXPERIMENTS[experiment](study):
                tables[name].append(row)
            for name, rows in tables.items():
                with atomic_write(path := options.output / f"transfer_{name}.csv") as file:
                    pd.DataFrame(rows).round(4).to_csv(file, index=False, lineterminator="\n")
                print(path)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
