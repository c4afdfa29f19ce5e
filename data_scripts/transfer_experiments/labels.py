"""Riders and viewpoints on VOC, judged on the objects that the detector finds."""

from __future__ import annotations

from collections import Counter

import numpy as np

from data_scripts.transfer_experiments.study import Rows, Study
from esvm_book.transfer import matches, rider_of
from esvm_core import Detections, Detector
from esvm_core.boxes import iou
from esvm_core.transfer import Tag, attach, transfer
from esvm_core.transfer.segmentation import choose_voters

METHODS = ("exhaustive", "beam")


def _ballots(detector: Detector, found: Detections, name: str) -> dict[str, list]:
    """What one detection inherits from the exemplar that it names, and from all its voters."""
    voters = choose_voters(detector, found, name)
    return {"exemplar": transfer(detector, found, name), "vote": transfer(detector, voters, name)}


def riders(study: Study) -> Rows:
    """Is someone riding it, and where? As in the original, the truth is read at the detection."""
    sources = {sample.name: sample for sample in study.data("trainval")}
    for label in ("bicycle", "motorbike", "horse"):
        detector = study.detector("trainval", label, METHODS)
        attach(detector, "rider", lambda e: rider_of(sources[e.source], e.box))
        test = study.data("test").containing(label)
        objects = sum(o.label == label and not o.difficult for s in test for o in s.objects)
        for method in METHODS:
            answers: dict[str, list] = {"exemplar": [], "vote": []}
            for sample in test:
                pairs = matches(sample, detector.detect(sample.image(), method), label)
                for found in pairs.values():
                    truth = rider_of(sample, found.boxes).xyxy
                    for rule, ballots in _ballots(detector, found, "rider").items():
                        boxes = np.concatenate([ballot.xyxy for ballot in ballots])
                        ridden, overlap = 2 * len(boxes) > len(ballots), np.nan
                        if ridden and len(truth):
                            overlap = iou(np.median(boxes, axis=0)[None], truth).item()
                        answers[rule].append((len(truth), ridden, overlap))
            for rule, rows in answers.items():
                true, predicted, overlaps = np.transpose(rows)
                overlaps = overlaps[~np.isnan(overlaps)]
                row = {"label": label, "method": method, "rule": rule, "objects": objects}
                row |= {"found": len(rows), "majority": max(true.mean(), 1 - true.mean())}
                row |= {"accuracy": np.mean(true == predicted), "riders": len(overlaps)}
                yield "riders", row | {"iou": overlaps.mean(), "placed": np.mean(overlaps >= 0.5)}


def viewpoints(study: Study) -> Rows:
    """Counts of true against transferred pose, for the found objects that have a pose."""
    for label in ("bus", "car", "train"):
        detector = study.detector("trainval", label, METHODS)
        counts = Counter[tuple]()
        for sample in study.data("test").containing(label):
            posed = {o: o.attachments().get("pose") for o in sample.objects if o.label == label}
            poses = {o: p.value for o, p in posed.items() if isinstance(p, Tag) and not o.difficult}
            for method in METHODS if poses else ():
                found = matches(sample, detector.detect(sample.image(), method), label)
                for thing, pose in poses.items():
                    if thing not in found:
                        counts.update(
                            (method, rule, pose, "missed") for rule in ("exemplar", "vote")
                        )
                        continue
                    for rule, tags in _ballots(detector, found[thing], "pose").items():
                        tally = Counter(tag.value if tag else "unspecified" for tag in tags)
                        counts[method, rule, pose, tally.most_common(1)[0][0]] += 1
        for key, count in sorted(counts.items()):
            row = dict(zip(("method", "rule", "truth", "predicted"), key, strict=True))
            yield "viewpoints", {"label": label, **row, "count": count}
