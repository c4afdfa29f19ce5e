"""Read COCO's JSON annotations. A crowd becomes a difficult object."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from esvm_core.data import checks
from esvm_core.data.dataset import Annotation, Sample
from esvm_core.errors import InputError
from esvm_core.files import blame, read_bytes

if TYPE_CHECKING:
    from esvm_core.transfer.attachments import Attachment

MAX_JSON_BYTES = 1_000_000_000
MALFORMED = (LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def read_coco(path: Path) -> tuple[list[Sample], dict[str, int | str]]:
    """The samples of a COCO file, and the id of each category by name."""
    with blame(path, *MALFORMED):
        try:
            coco = json.loads(read_bytes(path, MAX_JSON_BYTES))
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"not valid JSON: {error}") from None
        if not isinstance(coco, dict) or not {"images", "categories"} <= coco.keys():
            raise InputError('not a COCO data set, which has "images" and "categories"')
        categories, images = _by_id(coco, "categories"), _by_id(coco, "images")
        labels = {
            key: checks.label(entry.get("name"), f"the name of category {key}")
            for key, entry in categories.items()
        }
        folders = _image_folders(path)
        samples = {}
        for key, entry in images.items():
            with blame(f"image {key}", *MALFORMED):
                samples[key] = _read_image_entry(entry, folders)
        objects: dict[str, list[Annotation]] = {key: [] for key in samples}
        for position, entry in enumerate(coco.get("annotations", []), start=1):
            with blame(f"annotation {entry.get('id', position)}", *MALFORMED):
                image, category = str(entry["image_id"]), str(entry["category_id"])
                if image not in samples or category not in categories:
                    unknown = f"category {category}" if image in samples else f"image {image}"
                    raise InputError(f"there is no {unknown}")
                if found := _read_object(entry, labels[category], samples[image], path):
                    objects[image].append(found)
        return (
            [replace(sample, objects=tuple(objects[key])) for key, sample in samples.items()],
            {labels[key]: entry["id"] for key, entry in categories.items()},
        )


def _by_id(coco: dict[str, Any], section: str) -> dict[str, dict[str, Any]]:
    entries = {str(entry["id"]): entry for entry in coco[section]}
    if len(entries) < len(coco[section]):
        raise InputError(f"two {section} have the same id")
    return entries


def _image_folders(path: Path) -> list[Path]:
    """Where exporters put images: for annotations/instances_val.json, ../val, ../images, ..."""
    split, here = path.stem.rpartition("_")[2], path.absolute().parent
    names = (split, f"images/{split}", ".", "images", "JPEGImages", "data")
    return [base / name for base in (here, here.parent) for name in names if (base / name).is_dir()]


def _read_image_entry(entry: dict[str, Any], folders: list[Path]) -> Sample:
    stated = Path(entry["file_name"].replace("\\", "/"))
    places = (folder / name for name in (stated, stated.name) for folder in folders)
    if not (image := next(filter(Path.is_file, places), None)):
        raise InputError(f"{stated} is missing; put it beside the JSON file or in images/")
    size = [checks.number(entry.get(side) or 0, side) for side in ("height", "width")]
    return replace(checks.empty_sample(stated.stem, image, *size), coco_id=entry["id"])


def _read_object(
    entry: dict[str, Any], label: str, sample: Sample, path: Path
) -> Annotation | None:
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise InputError("bbox must be [x, y, width, height]")
    x, y, width, height = (checks.number(value, "bbox") for value in entry["bbox"])
    if not (box := checks.visible_box((x, y, x + width, y + height), sample)):
        return None
    shape = [sample.height, sample.width]
    outline = _check_outline(entry.get("segmentation") or [], shape)
    attachments = partial(_mask, outline, shape, box, f"{path}: a mask in {sample.name}")
    return Annotation(label, box, checks.flag(entry.get("iscrowd"), "iscrowd"), attachments)


def _check_outline(outline: Any, shape: list[int]) -> Any:
    """Polygons or run lengths that pycocotools, which trusts its input, can safely draw."""
    if isinstance(outline, dict):
        if outline["size"] != shape:
            raise InputError(f"its mask's size is {outline['size']}, but the image's is {shape}")
        counts = outline["counts"]
        if not isinstance(counts, str) and (sum(counts) != shape[0] * shape[1] or min(counts) < 0):
            raise InputError("its mask's run lengths do not add up to the image's size")
        return outline
    parts = outline if outline and isinstance(outline[0], list) else [outline]
    polygons = [part for part in parts if len(part) >= 6]  # four numbers would pass for a box
    if not all(np.abs(polygon).max() <= 10 * max(shape) for polygon in polygons):
        raise InputError("its polygon lies far outside the image")
    return polygons


def _mask(outline: Any, shape: list[int], box: checks.Box, where: str) -> dict[str, Attachment]:
    from pycocotools import mask as rle

    from esvm_core.transfer.attachments import Mask

    if not outline:
        return {}
    with blame(where, *MALFORMED):
        if isinstance(outline, list):
            outline = rle.merge(rle.frPyObjects(outline, *shape))
        elif isinstance(outline["counts"], list):
            outline = rle.frPyObjects(outline, *shape)
        pixels = checks.crop(rle.decode(outline), box).astype(bool)
    return {"mask": Mask(pixels)} if pixels.any() else {}
