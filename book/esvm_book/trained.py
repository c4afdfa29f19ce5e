"""Detectors that several chapters need, trained once and kept until the library changes."""

from __future__ import annotations

import hashlib
from pathlib import Path

import esvm_core as esvm
from esvm_book.paths import BUILD
from esvm_core.data.dataset import Dataset


def train_once(data: Dataset, label: str) -> esvm.Detector:
    """``esvm.train(data, label)``, or the saved result of the same call on the same code."""
    digest = hashlib.sha256(repr([(s.name, s.boxes(label).tolist()) for s in data]).encode())
    for source in sorted(Path(esvm.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    path = BUILD / "models" / f"{label}-{digest.hexdigest()[:16]}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        esvm.train(data, label).save(path)
    return esvm.load(path)


def scene_detector(label: str = "bus") -> esvm.Detector:
    """``esvm.train(esvm.scenes("trainval"), label)``."""
    return train_once(esvm.scenes("trainval"), label)
