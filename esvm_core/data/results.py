"""Write detections in the formats that other evaluation tools read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from esvm_core.data.dataset import Dataset, Sample, label_key
from esvm_core.errors import InputError
from esvm_core.files import FilePath, atomic_write, make_folder, safe_name

if TYPE_CHECKING:
    from esvm_core.detections import Detections


def write_coco_results(path: FilePath, data: Dataset, detections: Sequence[Detections]) -> None:
    """Write one JSON file for pycocotools' ``COCO.loadRes``; ``detections`` has one entry an image.

    Ids are those of the COCO file that ``data`` came from. For any other data set an image's id is
    its name, and categories count from 1 in alphabetical order. Other classes are left out.
    """
    ids = data.coco_categories or {label: i for i, label in enumerate(data.labels, start=1)}
    categories = {label_key(label): number for label, number in ids.items()}
    results = [
        {
            "image_id": sample.name if sample.coco_id is None else sample.coco_id,
            "category_id": categories[label_key(label)],
            "bbox": [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)],
            "score": score,
        }
        for sample, label, score, (x1, y1, x2, y2) in _rows(data, detections)
        if label_key(label) in categories
    ]
    with atomic_write(path) as file:
        file.write(json.dumps(results).encode())


def write_voc_results(
    folder: FilePath,
    data: Dataset,
    detections: Sequence[Detections],
    labels: Sequence[str] = (),
    split: str = "test",
) -> None:
    """Write the VOC devkit's ``comp3_det_<split>_<label>.txt`` for each class that was detected.

    Each of ``labels`` gets a file even if it has no detection, as the devkit expects.
    """
    lines: dict[str, list[str]] = {label: [] for label in labels}
    for sample, label, score, (x1, y1, x2, y2) in _rows(data, detections):
        name = re.sub(r"\s", lambda space: quote(space[0]), sample.name)
        box = " ".join(f"{edge:.2f}" for edge in (x1 + 1, y1 + 1, x2, y2))
        lines.setdefault(label, []).append(f"{name} {score!r} {box}\n")
    make_folder(folder)
    for label, text in lines.items():
        name = safe_name(f"comp3_det_{split}_{label}.txt")
        with atomic_write(Path(folder, name)) as file:
            file.write("".join(text).encode(errors="surrogateescape"))


def _rows(
    data: Dataset, detections: Sequence[Detections]
) -> Iterator[tuple[Sample, str, float, list[float]]]:
    if len(data) != len(detections):
        raise InputError(f"detections are needed for each of the {len(data)} images")
    for sample, found in zip(data, detections, strict=True):
        for label, score, box in zip(found.labels, found.scores, found.boxes, strict=True):
            yield sample, str(label), float(score), box.tolist()
