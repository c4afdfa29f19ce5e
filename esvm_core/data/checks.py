"""What the VOC and COCO readers ask of every annotation before any long work begins."""

from __future__ import annotations

import math
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from esvm_core.data.dataset import Annotation, Sample, label_key
from esvm_core.data.images import image_size, read_image
from esvm_core.errors import InputError

Box = tuple[float, float, float, float]


def number(value: object, name: str) -> float:
    """A finite number, from text or from JSON."""
    try:
        if math.isfinite(result := float(value)):  # type: ignore[arg-type]
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"{name} is missing" if value is None else f"{name} is not a number: {value!r}"
    )


def label(value: object, name: str) -> str:
    """A class's name with its spacing tidied. Control characters would reach the terminal."""
    if value is None or not (text := " ".join(str(value).split())):
        raise InputError(f"{name} is missing")
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise InputError(f"{name} holds a control character: {text!r}")
    return text


def flag(value: object, name: str) -> bool:
    """A yes or a no, as annotation tools spell them. An absent flag is a no."""
    text = str(value).strip().lower()
    if text in ("none", "", "false", "no", "unspecified"):
        return False
    return text in ("true", "yes") or number(value, name) != 0


def empty_sample(name: str, path: Path, stated_height: float, stated_width: float) -> Sample:
    """A sample without objects, if the image has the size that its annotation states (0: any)."""
    height, width = image_size(path)
    if stated_height not in (0, height) or stated_width not in (0, width):
        turned = (stated_width, stated_height) == (height, width)
        raise InputError(
            f"annotated at {stated_width:g}x{stated_height:g}, but {path.name} is {width}x{height}"
            + ("; was its EXIF rotation ignored?" if turned else "; was it resized afterwards?")
        )
    return Sample(name, height, width, (), partial(_read_unchanged, path, height, width))


def _read_unchanged(path: Path, height: int, width: int) -> np.ndarray:
    image = read_image(path)
    if image.shape[:2] != (height, width):
        raise InputError(f"{path}: its pixels are not the {width}x{height} that were annotated")
    return image


def visible_box(box: Box, sample: Sample) -> Box | None:
    """The part of a box inside its image, or None for a stray click that encloses nothing."""
    x1, y1, x2, y2 = box
    if x2 < x1 or y2 < y1:
        raise InputError("the box has a negative width or height")
    if x1 >= sample.width or y1 >= sample.height or x2 < 0 or y2 < 0:
        raise InputError(f"the box lies outside the {sample.width}x{sample.height} image")
    if 0 < x2 <= 1 and 0 < y2 <= 1 and any(edge % 1 for edge in box):
        raise InputError("the box is in fractions of the image; it must be in pixels")
    x1, y1 = max(x1, 0.0), max(y1, 0.0)
    x2, y2 = min(x2, float(sample.width)), min(y2, float(sample.height))
    if x2 <= x1 or y2 <= y1:
        warnings.warn(f"{sample.name}: left out a box that encloses nothing", stacklevel=2)
        return None
    return x1, y1, x2, y2


def crop(pixels: np.ndarray, box: Box) -> np.ndarray:
    """The pixels that a box covers, to the nearest pixel and never none."""
    x1, y1, x2, y2 = (round(edge) for edge in box)
    x1, y1 = min(x1, pixels.shape[1] - 1), min(y1, pixels.shape[0] - 1)
    return np.ascontiguousarray(pixels[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)])


def unify_labels(samples: list[Sample]) -> tuple[Sample, ...]:
    """Give "Bus" and "bus" their commonest spelling."""
    counts = Counter(o.label for sample in samples for o in sample.objects)
    commonest = {label_key(label): label for label, _ in reversed(counts.most_common())}
    spelling = {label: commonest[label_key(label)] for label in counts}

    def respell(found: Annotation) -> Annotation:
        return replace(found, label=spelling[found.label])

    if all(old == new for old, new in spelling.items()):
        return tuple(samples)
    return tuple(replace(s, objects=tuple(map(respell, s.objects))) for s in samples)
