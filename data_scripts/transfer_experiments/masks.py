"""Bus segmentation on VOC (section 6.2), and the quality of the model-labelled masks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from PIL import Image

import esvm_core as esvm
from data_scripts.transfer_experiments.study import METHODS, Rows, Study
from esvm_book.bus_masks import attach_model_masks, buses, with_model_masks
from esvm_core.data import Annotation, Sample
from esvm_core.files import blame
from esvm_core.transfer import Mask, attach, class_iou, confusion, paint
from esvm_core.transfer.segmentation import FLOOR, THRESHOLD, accumulate, choose_voters, rescale

THRESHOLDS = np.arange(-9, 10) / 10
FLOORS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.6)
EMPTY_IMAGES = 300  # of those without a bus, from the end of a split
PAPER_HITS = 200
WHOLE_BOX = Mask(np.ones((1, 1)))
VOC_BUS, VOC_VOID = 6, 255
RULES = ("paper", "default", "named exemplar", "filled boxes", "VOC's masks only")


def _painted(sample: Sample, bus: Annotation, filled: bool = False) -> np.ndarray:
    mask = WHOLE_BOX if filled else bus.attachments()["mask"]
    assert isinstance(mask, Mask)
    return paint(mask, bus.box, (sample.height, sample.width))


def _union(sample: Sample, objects: Sequence[Annotation], filled: bool = False) -> np.ndarray:
    nothing = np.zeros((sample.height, sample.width), bool)
    return np.logical_or.reduce([nothing, *(_painted(sample, o, filled) for o in objects)])


def truths(study: Study, sample: Sample) -> dict[str, np.ndarray]:
    """1 for bus, 0 for background, -1 for VOC's void and the boxes of difficult buses."""
    hard = _union(sample, [o for o in sample.objects if o.label == "bus" and o.difficult], True)
    bus = _union(sample, [o for _, o in buses(sample)])
    found = {"model-labelled": np.where(hard & ~bus, -1, bus)}
    if (path := study.voc / "SegmentationClass" / f"{sample.name}.png").exists():
        classes = np.asarray(Image.open(path))
        found["VOC"] = np.where((classes == VOC_VOID) | (hard & ~bus), -1, classes == VOC_BUS)
        found["model-labelled, VOC's images"] = found["model-labelled"]
    return found


def quality(study: Study) -> Rows:
    """The IoU of each model-labelled mask, and of a filled box, with VOC's mask if it has one."""
    for split in ("trainval", "test"):
        for sample in with_model_masks(study.data(split).containing("bus")):
            if (path := study.voc / "SegmentationObject" / f"{sample.name}.png").exists():
                numbers = np.asarray(Image.open(path))
                for key, bus in buses(sample):
                    own = numbers == int(key.split("/")[1]) + 1
                    truth = np.where(numbers == VOC_VOID, -1, own)
                    model, box = (
                        class_iou(confusion(truth, _painted(sample, bus, filled)))[1]
                        for filled in (False, True)
                    )
                    yield "mask_quality", {"bus": key, "split": split, "model": model, "box": box}


def _prepared(study: Study, split: str, methods: Sequence[str]) -> esvm.Detector:
    detector = study.detector(split, "bus", methods)
    attach(detector, "voc", lambda exemplar: exemplar.attachments.get("mask"))
    attach(detector, "box", lambda _: WHOLE_BOX)
    attach_model_masks(detector, study.data(split))
    return detector


def _images(study: Study, split: str) -> tuple[list[Sample], list[Sample], int]:
    """Those with a bus that is not difficult, some without any bus, and how many of those exist."""
    data = study.data(split)
    empty = [sample for sample in data if not len(sample.boxes("bus"))]
    showing = [sample for sample in with_model_masks(data.containing("bus")) if any(buses(sample))]
    return showing, empty[-EMPTY_IMAGES:], len(empty)


def _votes(
    detector: esvm.Detector, sample: Sample, method: str, rules: Sequence[str], floors: Sequence
) -> Iterator[tuple[tuple[str, float], np.ndarray]]:
    """One search of one image, and the rescaled votes under each rule and floor."""
    canvas, shape = esvm.Canvas.of(sample.image()), (sample.height, sample.width)
    hits = detector["bus"].hits(canvas, method)
    found = detector["bus"].pool(hits, canvas, method)
    for rule in rules:
        if rule == "paper":
            voters = detector["bus"].pool(hits, canvas, method, "paper").candidates
            assert voters is not None
            yield (rule, 0), rescale(accumulate(detector, voters[:PAPER_HITS], shape))
            continue
        name = {"filled boxes": "box", "VOC's masks only": "voc"}.get(rule, "mask")
        for floor in floors:
            voters = found[found.scores >= floor]
            if rule != "named exemplar":
                voters = choose_voters(detector, voters, name)
            yield (rule, floor), rescale(accumulate(detector, voters, shape, name))


def _sweep(truth: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The (2, 2) confusion at each of THRESHOLDS, from one pass over the pixels."""
    passed = np.searchsorted(THRESHOLDS.astype(np.float32), votes)
    counts = confusion(truth, passed, len(THRESHOLDS) + 1)[:2]
    below = counts.cumsum(axis=1)[:, :-1].T
    return np.stack([below, counts.sum(axis=1) - below], axis=2)


def tune(study: Study) -> Rows:
    """Train on train and try every setting on val, with and without the images that lack a bus."""
    detector = _prepared(study, "train", ["exhaustive"])
    showing, empty, all_empty = _images(study, "val")
    counts: dict[tuple, np.ndarray] = {}
    false_pixels = defaultdict[tuple, list](list)
    for sample in showing:
        truth = truths(study, sample)["model-labelled"]
        for setting, votes in _votes(detector, sample, "exhaustive", RULES, FLOORS):
            counts[setting] = counts.get(setting, 0) + _sweep(truth, votes)
    for sample in empty:
        for setting, votes in _votes(detector, sample, "exhaustive", ["default"], FLOORS):
            cast = votes[votes > -1]
            false_pixels[setting].append(_sweep(np.zeros(cast.shape), cast)[:, 0, 1])
    for (rule, floor), sweep in counts.items():
        for index, threshold in enumerate(THRESHOLDS):
            background, bus = class_iou(sweep[index])
            row = {"rule": rule, "floor": floor, "threshold": threshold}
            row |= {"bus": bus, "background": background}
            if rule == "default":
                false = np.array(false_pixels[rule, floor])[:, index]
                everywhere = sweep[index] + [[0, all_empty * false.mean()], [0, 0]]
                row |= {"bus_all_images": class_iou(everywhere)[1], "empty": np.mean(false == 0)}
            yield "segmentation_val", row


def segmentation(study: Study) -> Rows:
    """Test with the thresholds of `tune`. The rule "default" is `segment` as it ships."""
    with blame("run the experiment 'tune' first"):
        tuning = pd.read_csv(study.output / "transfer_segmentation_val.csv")
    at_floor = tuning[(tuning.floor == FLOOR) | (tuning.rule == "paper")]
    best = at_floor.loc[at_floor.groupby("rule").bus.idxmax()]
    thresholds = dict(zip(best.rule, best.threshold, strict=True)) | {"default": THRESHOLD}
    detector = _prepared(study, "trainval", METHODS)
    showing, empty, _ = _images(study, "test")
    counts = defaultdict[tuple, list](list)
    for sample in showing:
        masks = {
            ("none", "true boxes, filled"): _union(sample, [o for _, o in buses(sample)], True)
        }
        for method in METHODS:
            rules = RULES if method == "exhaustive" else RULES[:2]
            for (rule, _), votes in _votes(detector, sample, method, rules, [FLOOR]):
                masks[method, rule] = votes > thresholds[rule]
        for source, truth in truths(study, sample).items():
            for setting, mask in masks.items():
                counts[*setting, source].append(confusion(truth, mask))
    for (method, rule, source), images in counts.items():
        draws = np.random.default_rng(0).integers(len(images), size=(1000, len(images)))
        low, high = np.quantile(
            class_iou(np.array(images)[draws].sum(axis=1))[:, 1], [0.025, 0.975]
        )
        background, bus = class_iou(np.sum(images, axis=0))
        row = {"method": method, "rule": rule, "truth": source, "images": len(images)}
        row |= {"threshold": thresholds.get(rule), "bus": bus, "background": background}
        yield "segmentation", row | {"bus_low": low, "bus_high": high}
    for method in METHODS:
        blank = [
            not esvm.transfer.segment(detector, detector.detect(image, method), image.shape).any()
            for image in (sample.image() for sample in empty)
        ]
        yield (
            "segmentation_empty",
            {"method": method, "images": len(blank), "empty": np.mean(blank)},
        )
