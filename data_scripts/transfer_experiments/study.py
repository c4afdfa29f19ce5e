"""What the experiments share: the data and the models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import esvm_core as esvm
from esvm_core.data import Dataset

METHODS = ("exhaustive", "vq-tree-flip-rej", "beam")

#: An experiment yields rows, each with the name of its table.
Rows = Iterator[tuple[str, dict]]


@dataclass
class Study:
    """Folders: VOC's, one of models SPLIT/LABEL.npz that gains missing ones, and the tables'."""

    voc: Path
    models: Path
    output: Path
    _splits: dict[str, Dataset] = field(default_factory=dict)

    def data(self, split: str) -> Dataset:
        """One split of VOC."""
        if split not in self._splits:
            self._splits[split] = esvm.open_dataset(self.voc, split)
        return self._splits[split]

    def detector(self, split: str, label: str, methods: Sequence[str]) -> esvm.Detector:
        """One class's detector, ready for some methods. An existing file is never changed."""
        path = self.models / split / f"{label}.npz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            esvm.train(self.data(split), label, methods=methods).save(path)
        detector = esvm.load(path)
        if missing := [method for method in methods if method not in detector.methods]:
            esvm.index(detector, self.data(split), missing)
        return detector
