"""Read PASCAL VOC's XML annotations, in VOC's own folders or side by side with the images."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

from esvm_core.data import checks
from esvm_core.data.dataset import Annotation, Sample
from esvm_core.data.images import SUFFIXES, open_image
from esvm_core.errors import InputError
from esvm_core.files import blame, read_bytes

if TYPE_CHECKING:
    from esvm_core.transfer.attachments import Attachment

MAX_XML_BYTES = 10_000_000
MAX_SPLIT_BYTES = 100_000_000
POSES = ("left", "right", "frontal", "rear")


def files_by_stem(
    root: Path, folders: Collection[str], suffixes: Collection[str]
) -> dict[str, list[Path]]:
    """The visible files of some types in the named subfolders ("." is the root), in any case."""
    places = [root] if "." in folders else []
    places += [p for p in sorted(root.iterdir()) if p.name.lower() in folders and p.is_dir()]
    found = defaultdict(list)
    for place in places:
        for name in sorted(os.listdir(place)):
            stem, suffix = os.path.splitext(name)
            if suffix.lower() in suffixes and not name.startswith("."):
                found[stem].append(place / name)
    return dict(found)


def annotation_files(root: Path) -> dict[str, list[Path]]:
    """The XML files of a data set, by image name."""
    for folder in ("annotations", ".", "labels"):
        if found := files_by_stem(root, [folder], [".xml"]):
            return found
    return {}


def split_files(root: Path) -> dict[str, Path]:
    """The lists in ImageSets/Main, without VOC's per-class ones such as bus_train.txt."""
    sets = root / "ImageSets"
    files = files_by_stem(sets, [".", "main"], [".txt"]) if sets.is_dir() else {}
    return {
        name: paths[-1]
        for name, paths in files.items()
        if "_" not in name or not _is_class_list(paths[-1])
    }


def _is_class_list(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(1000).split()[1:] in ([b"-1"], [b"0"], [b"1"])


def read_voc(root: Path, split_file: Path | None = None) -> list[Sample]:
    """The samples that a split's file lists, or else all that have an XML file."""
    annotations = annotation_files(root)
    images = files_by_stem(root, [".", "jpegimages", "images"], SUFFIXES)
    masks = files_by_stem(root, ["segmentationobject"], [".png"])
    names = _read_split(split_file, annotations) if split_file else list(annotations)
    samples = []
    for name in names:
        path = annotations[name][0]
        with blame(path, ElementTree.ParseError, LookupError):
            samples.append(_read_sample(path, images, masks[name][0] if name in masks else None))
    # An image that nobody has annotated may well show the object, so it is no safe negative.
    if not split_file and len(images) > len(samples):
        example = min(images.keys() - annotations.keys())
        warnings.warn(
            f"{root}: left out {len(images) - len(samples)} image(s) without an XML file, such as "
            f"{example}; a background image needs one with no object",
            stacklevel=2,
        )
    return samples


def _read_split(path: Path, known: Collection[str]) -> list[str]:
    with blame(path):
        lines = read_bytes(path, MAX_SPLIT_BYTES).decode("utf-8-sig").splitlines()
        listed = filter(None, map(str.strip, lines))
        names = [name if name in known else Path(name).stem for name in listed]
        if missing := [name for name in names if name not in known]:
            raise InputError(f"lists {missing[0]!r}, but there is no {missing[0]}.xml")
    return list(dict.fromkeys(names))


def _read_sample(path: Path, images: dict[str, list[Path]], mask_path: Path | None) -> Sample:
    xml = ElementTree.fromstring(read_bytes(path, MAX_XML_BYTES).lstrip())
    if xml.tag != "annotation":
        raise InputError(f"not a VOC annotation: it starts with <{xml.tag}>, not <annotation>")
    size = [checks.number(_text(xml, f"size/{n}") or 0, f"<{n}>") for n in ("height", "width")]
    image = _find_image(path, _text(xml, "filename"), images)
    sample = checks.empty_sample(path.stem, image, *size)
    objects = []
    # Only direct children count: a person's <part> has a name and a box too.
    for index, element in enumerate(xml.findall("object"), start=1):
        with blame(f"object {index}"):
            label = checks.label(element.findtext("name"), "<name>")
            x1, y1, x2, y2 = (
                checks.number(element.findtext(f"bndbox/{edge}"), f"<{edge}>")
                for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            difficult = checks.flag(_text(element, "difficult"), "<difficult>")
            # VOC counts from 1 and includes the last pixel.
            if box := checks.visible_box((x1 - 1, y1 - 1, x2, y2), sample):
                pose, shape = _text(element, "pose").lower(), (sample.height, sample.width)
                attachments = partial(_attachments, pose, mask_path, shape, index, box)
                objects.append(Annotation(label, box, difficult, attachments))
    return replace(sample, objects=tuple(objects))


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _find_image(path: Path, filename: str, images: dict[str, list[Path]]) -> Path:
    """The XML file's own name comes first, because <filename> goes stale when files are renamed."""
    stem, stated = path.stem, Path(filename.replace("\\", "/"))
    found = images.get(stem)
    if not found and not (path.parent / f"{stated.stem}{path.suffix}").exists():  # not spoken for
        found = images.get(stated.stem)
    if not found:
        raise InputError(f"its image is missing: there is no {stem}.jpg, .png or the like")
    if len(found) > 1:
        found = [path for path in found if path.name == stated.name] or found
    if len(found) > 1:
        raise InputError(f"it could describe {found[0]} or {found[1]}; remove or rename one")
    return found[0]


def _attachments(
    pose: str, mask_path: Path | None, shape: tuple[int, int], index: int, box: checks.Box
) -> dict[str, Attachment]:
    from esvm_core.transfer.attachments import Mask, Tag

    attached: dict[str, Attachment] = {"pose": Tag(pose)} if pose in POSES else {}
    if mask_path:
        with open_image(mask_path) as image:
            if (numbers := np.asarray(image)).shape != shape:
                raise InputError(f"a mask needs one object number per pixel, {shape[1]}x{shape[0]}")
        if (pixels := checks.crop(numbers, box) == index).any():
            attached["mask"] = Mask(pixels)
    return attached
