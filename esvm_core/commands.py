"""What each ``esvm`` subcommand does. Each checks what it can before it starts the long work."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from esvm_core import evaluation, threads
from esvm_core.data import Dataset, list_splits, open_dataset, read_image, results
from esvm_core.data.images import SUFFIXES
from esvm_core.data.voc import files_by_stem
from esvm_core.detections import Detections
from esvm_core.detector import Detector
from esvm_core.errors import InputError
from esvm_core.files import atomic_write, blame, check_writable, make_folder, safe_name
from esvm_core.learning import indexing, training
from esvm_core.search.methods import check_methods
from esvm_core.storage import load, pretrained
from esvm_core.transfer import segment
from esvm_core.transfer.carry import require

MIN_SCORE = 0.1
MOST_DRAWN = 20  # detections of one image that are shown beside their exemplars
TRAINING_SPLITS, TEST_SPLITS = ("trainval", "train"), ("test", "val", "valid", "validation")


def train(options: Namespace) -> int:
    """Train a detector on annotated images."""
    methods = check_methods(options.method or ["exhaustive", "beam"])
    check_writable(options.output)
    data, _ = _open(options.dataset, options.split, TRAINING_SPLITS)
    labels = options.label or (data.labels if len(data.labels) == 1 else [])
    detector = training.train(
        data,
        labels,
        methods=methods,
        seed=options.seed,
        upsample=options.upsample,
        progress=_live(),
    )
    detector.save(options.output)
    say(f"{len(detector.exemplars)} exemplars from {len(data)} images saved in {options.output}")
    return 0


def index(options: Namespace) -> int:
    """Prepare a model for more search methods."""
    methods, detector = check_methods(options.method), _load(options.model)
    fixed = options.model.lower().endswith(".mat") or _is_pretrained(options.model)
    if fixed and not options.output:
        raise InputError(f"{options.model} cannot be changed in place; name a new file with -o")
    check_writable(output := options.output or options.model)
    data, _ = _open(options.dataset, options.split, TRAINING_SPLITS)
    indexing.index(
        detector, data, methods, recall=options.recall, seed=options.seed, progress=_live()
    )
    detector.save(output)
    say(f"{output} is ready for {', '.join(detector.methods)}")
    return 0


def evaluate(options: Namespace) -> int:
    """Measure a model's average precision on annotated images."""
    detector = _load(options.model, options.method)
    if options.coco_results:
        check_writable(options.coco_results)
    if options.voc_results:
        make_folder(options.voc_results)
    data, split = _open(options.dataset, options.split, TEST_SPLITS)
    report = evaluation.evaluate(
        detector, data, options.method, options.pooling, upsample=options.upsample, progress=_live()
    )
    rows = {
        label: {"ap": one.ap, "ap_11pt": one.ap_11pt, "objects": int(one.positives.sum())}
        for label, one in report.classes.items()
    }
    if options.json:
        summary = {"ap": report.ap, "ap_11pt": report.ap_11pt, "images": len(data), "split": split}
        settings = {"method": options.method, "pooling": options.pooling}
        print(json.dumps(summary | settings | {"trained_on": report.trained_on, "classes": rows}))
    else:
        print(f"{data.name}: {len(data)} images, {options.method}, {options.pooling} pooling")
        print("   AP  11-point  objects  class")
        for label, row in rows.items():
            print(f"{row['ap']:.3f}  {row['ap_11pt']:8.3f}  {row['objects']:7}  {label}")
        if len(rows) > 1:
            print(f"{report.ap:.3f}  {report.ap_11pt:8.3f}  {'':7}  mean")
    if options.coco_results:
        results.write_coco_results(options.coco_results, data, report.detections)
    if options.voc_results:
        results.write_voc_results(
            options.voc_results, data, report.detections, detector.labels, split or "test"
        )
    return 0


def detect(options: Namespace) -> int:
    """Find objects in images."""
    detector = _load(options.model, options.method)
    if options.min_score is None:
        options.min_score = MIN_SCORE if options.pooling == "default" else -np.inf
    if options.data and not options.draw:
        raise InputError("--data is only of use with --draw")
    if options.masks:
        if options.pooling != "default":
            raise InputError("--masks needs the probabilities of the default pooling")
        with blame(f"{options.model} cannot write masks"):
            require(detector, "mask")
    paths = [path for name in options.images for path in _image_files(name)]
    photographs = _open(options.data, None, TRAINING_SPLITS)[0] if options.data else None
    for folder in filter(None, (options.draw, options.masks)):
        make_folder(folder)

    def search(job: tuple[str, str]) -> tuple[list[dict[str, Any]], InputError | None]:
        """An image that fails reports its error and costs the others nothing."""
        (path, stem), rows = job, []
        try:
            image = read_image(path)
            with blame(path, MemoryError):
                found = detector.detect(
                    image, options.method, options.pooling, upsample=options.upsample
                )
            shown = found[found.scores >= options.min_score]
            rows = list(_rows(path, shown))
            if options.draw:
                _draw(image, detector, shown, photographs, Path(options.draw), stem)
            for label in detector.labels if options.masks else ():
                mask = segment(detector, found, image.shape, label)
                name = f"{stem}-{safe_name(label)}-mask.png"
                _save(Image.fromarray(mask * np.uint8(255)), Path(options.masks, name))
        except InputError as error:
            return rows, error
        return rows, None

    # Threads take one image each, or share the work on the only one.
    each = threads.spread if len(paths) > 1 else map
    searches = each(search, zip(paths, _distinct_stems(paths), strict=True))
    everything, failures = [], 0
    try:
        for rows, error in threads.progress_bar("detecting", len(paths), _live(), searches):
            everything += rows
            for row in () if options.json else rows:
                tqdm.write(_line(row))
            if error:
                failures += 1
                say(f"error: {error}")
    finally:
        if options.json:
            print(json.dumps(everything))
    if not (everything or failures or options.json):
        say(
            "nothing found"
            + f" with a score of {options.min_score} or more" * (options.min_score > 0)
        )
    return 1 if failures else 0


def say(message: str) -> None:
    """Write one line to standard error, clear of any progress bar."""
    tqdm.write(f"esvm: {_printable(message)}", sys.stderr)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _live() -> bool:
    return sys.stderr.isatty()


def _is_pretrained(model: str) -> bool:
    return model.startswith("pretrained:")


def _load(model: str, method: str | None = None) -> Detector:
    methods = check_methods(method or [])
    detector = pretrained(model.partition(":")[2]) if _is_pretrained(model) else load(model)
    with blame(model):
        for ensemble in detector.ensembles:
            for wanted in methods:
                ensemble.calibration(wanted)
                ensemble.search(wanted)
    return detector


def _open(path: str, split: str | None, usual: Sequence[str]) -> tuple[Dataset, str | None]:
    """The split that was asked for, or else the usual one; COCO's val2017 counts as val."""
    splits = list_splits(path)
    fitting = (known for name in usual for known in splits if known.rstrip("0123456789") == name)
    split = (split or next(fitting, None)) if splits else None
    return open_dataset(path, split), split


def _image_files(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    with blame(name):
        if not (found := files_by_stem(Path(name), ["."], SUFFIXES)):
            raise InputError("the folder holds no images")
    return [str(path) for paths in found.values() for path in paths]


def _distinct_stems(paths: Sequence[str]) -> Iterator[str]:
    """Names for output files, so that a/1.jpg and b/1.png do not overwrite each other's."""
    taken = set()
    for path in paths:
        stem, copies = Path(path).stem, 1
        while stem.casefold() in taken:
            stem = f"{Path(path).stem}-{(copies := copies + 1)}"
        taken.add(stem.casefold())
        yield stem


def _rows(path: str, found: Detections) -> Iterator[dict[str, Any]]:
    for i in range(len(found)):
        yield {
            "image": path,
            "label": str(found.labels[i]),
            "box": found.boxes[i].round(2).tolist(),
            "score": float(found.scores[i]),
            "exemplar": int(found.exemplars[i]),
            "mirrored": bool(found.mirrored[i]),
        }


def _line(row: dict[str, Any]) -> str:
    box = " ".join(f"{edge:.0f}" for edge in row["box"])
    exemplar = f"exemplar {row['exemplar']}{' mirrored' * row['mirrored']}"
    return "\t".join([_printable(row["image"]), row["label"], f"{row['score']:.3f}", box, exemplar])


def _draw(
    image: np.ndarray,
    detector: Detector,
    found: Detections,
    photographs: Dataset | None,
    folder: Path,
    stem: str,
) -> None:
    from PIL import ImageDraw

    from esvm_core.transfer.drawing import COLOURS, draw_pairs

    picture, size = Image.fromarray(image), max(14, max(image.shape) // 50)
    pen = ImageDraw.Draw(picture)
    for i in reversed(range(len(found))):  # the best goes on top
        colour = tuple(COLOURS[detector.labels.index(found.labels[i]) % len(COLOURS)])
        box, caption = found.boxes[i].tolist(), f"{found.labels[i]} {found.scores[i]:.2f}"
        pen.rectangle(box, outline=colour, width=size // 6)
        pen.rectangle(pen.textbbox(box[:2], caption, font_size=size), fill=colour)
        pen.text(box[:2], caption, "black", font_size=size)
    _save(picture, folder / f"{stem}-boxes.png")
    pairs = draw_pairs(image, detector, found[:MOST_DRAWN], photographs)
    _save(pairs, folder / f"{stem}-exemplars.png")


def _save(picture: Image.Image, path: Path) -> None:
    with atomic_write(path) as file:
        picture.save(file, "PNG", compress_level=1)
