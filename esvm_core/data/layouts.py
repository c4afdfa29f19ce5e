"""Recognise how a data set lies on the disk, and hand it to the right reader."""

from __future__ import annotations

from pathlib import Path

from esvm_core.data import voc
from esvm_core.data.checks import unify_labels
from esvm_core.data.coco import read_coco
from esvm_core.data.dataset import Dataset
from esvm_core.errors import InputError
from esvm_core.files import FilePath, blame

SPLIT_FOLDERS = ("trainval", "train", "val", "valid", "validation", "test")


def open_dataset(path: FilePath, split: str | None = None) -> Dataset:
    """Read and check a data set's annotations. Images are decoded only when asked for.

    Parameters
    ----------
    path : path
        A VOC folder (or VOCdevkit, or its parent), a folder of images and XML files, a COCO JSON
        file or its folder, or a folder whose train/, val/ and test/ are any of these.
    split : str, optional
        Such as "trainval" or "test". A data set without splits is used whole, as is a VOC folder
        when no split is named.

    Raises
    ------
    InputError
        If an annotation is malformed, or its image is missing or of another size.
    """
    root, splits = _locate(path)
    source, listing, name = root, None, root.resolve().name
    if splits and (split is not None or not voc.annotation_files(root)):
        if split not in splits:
            problem = f"there is no split {split!r}" if split else "name a split"
            raise InputError(f"{path}: {problem}; it has: {', '.join(splits)}")
        name = f"{name} {split}"
        if splits[split].suffix.lower() == ".txt":
            listing = splits[split]
        else:
            source = _locate(splits[split])[0]
    samples, categories = (
        (voc.read_voc(source, listing), {}) if source.is_dir() else read_coco(source)
    )
    if not samples:
        raise InputError(f"{listing or source}: it lists no images")
    return Dataset(unify_labels(samples), name, categories)


def list_splits(path: FilePath) -> list[str]:
    """The names of a data set's splits, if it has any."""
    return list(_locate(path)[1])


def _json_files(folder: Path) -> dict[str, list[Path]]:
    return voc.files_by_stem(folder, [".", "annotations"], [".json"])


def _is_annotated(folder: Path) -> bool:
    return folder.is_dir() and bool(voc.annotation_files(folder) or _json_files(folder))


def _locate(path: FilePath) -> tuple[Path, dict[str, Path]]:
    """The data set's own folder or file, and for each split a list, a COCO file or a folder."""
    root = Path(path).expanduser().absolute()
    with blame(path):
        if root.is_file():
            if root.suffix.lower() == ".xml":
                raise InputError("name the folder that holds the XML files, not one of them")
            return root, {}
        if voc.annotation_files(root):
            return root, voc.split_files(root)
        if folders := {name: root / name for name in SPLIT_FOLDERS if _is_annotated(root / name)}:
            return root, folders
        files = _json_files(root)
        instances = {stem: found for stem, found in files.items() if stem.startswith("instances_")}
        if len(files := instances or files) == 1:
            return next(iter(files.values()))[0], {}
        if files:
            return root, {
                stem.removeprefix("instances_"): found[0] for stem, found in files.items()
            }
        inner = [
            p for p in sorted([*root.glob("VOC*"), *root.glob("VOCdevkit/VOC*")]) if p.is_dir()
        ]
        years = [folder for folder in inner if (folder / "Annotations").is_dir()]
        if len(years) > 1:
            raise InputError(f"name one of {', '.join(map(str, years))}")
        if not years:
            raise InputError("found no VOC XML files and no COCO JSON file")
        return years[0], voc.split_files(years[0])
