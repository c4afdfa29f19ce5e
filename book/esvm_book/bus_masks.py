"""Read the model-labelled masks of VOC's buses that data_scripts/label_bus_masks.py wrote."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from esvm_book.paths import RESULTS
from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.data.checks import crop
from esvm_core.detector import Detector
from esvm_core.transfer import Attachment, Mask, attach

MASKS = RESULTS / "bus_masks_model_labelled.json.gz"


def buses(sample: Sample) -> Iterator[tuple[str, Annotation]]:
    """The buses that are not difficult, under keys such as "000132/0": image, then object."""
    for index, found in enumerate(sample.objects):
        if found.label == "bus" and not found.difficult:
            yield f"{sample.name}/{index}", found


@cache
def stored() -> dict[str, dict]:
    """All masks by key, as COCO run lengths."""
    return json.loads(gzip.decompress(MASKS.read_bytes()))["masks"]


def model_mask(key: str) -> np.ndarray:
    """One bus's mask, as large as its image."""
    from pycocotools.mask import decode

    return decode(stored()[key]).astype(np.bool_)


def _attachments(key: str, bus: Annotation) -> dict[str, Attachment]:
    return {**bus.attachments(), "mask": Mask(crop(model_mask(key), bus.box))}


def with_model_masks(data: Dataset) -> Dataset:
    """VOC 2007, in which every bus that is not difficult has its model-labelled "mask"."""

    def relabel(sample: Sample) -> Sample:
        new = {o: replace(o, attachments=partial(_attachments, key, o)) for key, o in buses(sample)}
        return replace(sample, objects=tuple(new.get(o, o) for o in sample.objects))

    return replace(data, samples=tuple(map(relabel, data)))


def attach_model_masks(detector: Detector, data: Dataset) -> None:
    """Give the bus exemplars of a detector that was trained on ``data`` their masks."""
    relabelled = with_model_masks(data.containing("bus"))
    known = {(s.name, bus.box): bus for s in relabelled for _, bus in buses(s)}
    attach(
        detector,
        "mask",
        lambda e: known[e.source, e.box].attachments()["mask"] if e.label == "bus" else None,
    )
