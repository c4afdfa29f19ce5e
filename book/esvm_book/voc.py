"""The switch for the live sections on PASCAL VOC, which `make book VOC=path` turns on."""

from __future__ import annotations

import os
from pathlib import Path

import esvm_core as esvm
from esvm_book.paths import BOOK
from esvm_book.trained import train_once
from esvm_core.data.dataset import Dataset

VARIABLE = "ESVM_VOC"


def folder() -> Path | None:
    """The reader's copy of VOC 2007, if any. A relative path starts at the checkout."""
    given = os.environ.get(VARIABLE)
    return BOOK.parent / Path(given).expanduser() if given else None


def available() -> bool:
    """Whether VOC is there. If not, says how to get it."""
    if folder() is None:
        print("For real photographs here, get VOC (see the preface): make book VOC=path")
    return folder() is not None


def dataset(split: str) -> Dataset:
    """One split of the reader's copy."""
    path = folder()
    if path is None:
        raise RuntimeError("VOC is not switched on: ask voc.available() first")
    return esvm.open_dataset(path, split=split)


def detector(label: str = "bus") -> esvm.Detector:
    """A detector for one class, trained on trainval the first time that a chapter asks."""
    return train_once(dataset("trainval"), label)
