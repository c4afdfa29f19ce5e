"""What every reader returns: a data set is a sequence of samples, a sample an annotated image."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, overload

import numpy as np

from esvm_core.errors import InputError

if TYPE_CHECKING:
    from esvm_core.transfer.attachments import Attachment


def label_key(label: str) -> str:
    """What is left of a label without its letter case and spacing. Equal keys mean one class."""
    return unicodedata.normalize("NFC", " ".join(label.split())).casefold()


@dataclass(frozen=True)
class Annotation:
    """One object. Its box is ``(x1, y1, x2, y2)`` in pixels, 0-based and half-open."""

    label: str
    box: tuple[float, float, float, float]
    difficult: bool = False
    #: Returns what a detection of this object should inherit, by name. Masks load only on demand.
    attachments: Callable[[], Mapping[str, Attachment]] = field(default=dict, repr=False)


@dataclass(frozen=True)
class Sample:
    """One image and its objects. ``image()`` decodes it to (height, width, 3) uint8."""

    name: str
    height: int
    width: int
    objects: tuple[Annotation, ...]
    image: Callable[[], np.ndarray] = field(repr=False)
    #: The image's id in a COCO file.
    coco_id: int | str | None = None

    def boxes(self, label: str) -> np.ndarray:
        """The (n, 4) boxes of one class, difficult objects included."""
        return np.array([o.box for o in self.objects if o.label == label]).reshape(-1, 4)


@dataclass(frozen=True)
class Dataset:
    """A sequence of samples. Slicing gives a smaller data set."""

    samples: tuple[Sample, ...] = field(repr=False)
    name: str = ""
    #: Each label's category id in a COCO file.
    coco_categories: Mapping[str, int | str] = field(default_factory=dict, repr=False, hash=False)

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Sample | Dataset:
        if isinstance(index, slice):
            return replace(self, samples=self.samples[index])
        return self.samples[index]

    @property
    def labels(self) -> list[str]:
        """The classes that occur, in alphabetical order."""
        return sorted({o.label for sample in self for o in sample.objects})

    def find_label(self, label: str) -> str:
        """The data set's spelling of ``label``, whatever its letter case."""
        for known in self.labels:
            if label_key(known) == label_key(label):
                return known
        listed = ", ".join(self.labels) or "none"
        raise InputError(f"{self.name} has no label {label!r}; it has: {listed}")

    def containing(self, label: str) -> Dataset:
        """The samples in which the class occurs."""
        return replace(self, samples=tuple(s for s in self if len(s.boxes(label))))
