"""Faces and 3D poses on rendered scenes, against a category SVM followed by nearest neighbour."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import esvm_core as esvm
from data_scripts.transfer_experiments.study import METHODS, Rows
from esvm_book.transfer import matches
from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.learning.baselines.category import dalal_triggs, warp
from esvm_core.transfer import Angle, LabelMap, paint, transfer

TEST_IMAGES = 500


def _describe(sample: Sample, box: np.ndarray) -> np.ndarray:
    """The centred HOG of a box, warped to one size."""
    cells = warp(sample.image(), box.tolist(), rows=8, columns=12)
    return cells - cells.mean()


def nearest_neighbour(detector: esvm.Detector, data: Dataset) -> Callable:
    """A function that gives one detection the exemplar, or mirror image, nearest to it in HOG."""
    sources = {sample.name: sample for sample in data}
    known = np.array([_describe(sources[e.source], np.array(e.box)) for e in detector.exemplars])
    both = np.concatenate([known, esvm.mirror(known)])

    def rename(sample: Sample, found: esvm.Detections) -> esvm.Detections:
        distances = ((both - _describe(sample, found.boxes[0])) ** 2).sum(axis=(1, 2, 3))
        mirrored, exemplars = np.divmod([distances.argmin()], len(known))
        return replace(found, exemplars=exemplars, mirrored=mirrored > 0, aligned_boxes=found.boxes)

    return rename


def _judge(
    detector: esvm.Detector, sample: Sample, thing: Annotation, found: esvm.Detections
) -> tuple[int, int, float]:
    """Of the left, front and right pixels, how many are right and how many exist; the yaw error."""
    (faces,), (yaw,) = transfer(detector, found, "faces"), transfer(detector, found, "yaw")
    true_faces, true_yaw = thing.attachments()["faces"], thing.attachments()["yaw"]
    assert isinstance(faces, LabelMap) and isinstance(true_faces, LabelMap)
    assert isinstance(yaw, Angle) and isinstance(true_yaw, Angle)
    shape = (sample.height, sample.width)
    truth, painted = (
        paint(true_faces, thing.box, shape),
        paint(faces, found.aligned_boxes[0], shape),
    )
    judged = np.isin(truth, [faces.names.index(name) for name in ("left", "front", "right")])
    error = abs((yaw.degrees - true_yaw.degrees + 180) % 360 - 180)
    return (painted == truth)[judged].sum(), judged.sum(), error


def rendered(_: object = None) -> Rows:
    """Each way of naming an exemplar, on the objects that it finds, and on those that all find."""
    data, test = esvm.scenes("trainval"), esvm.scenes("test", TEST_IMAGES)
    for label in ("bus", "car"):
        detector = esvm.train(data, label, methods=METHODS)
        category = dalal_triggs(data, label)
        rename = nearest_neighbour(detector, data)
        judged: dict[str, dict] = {}
        for sample in test.containing(label):
            ways = {m: matches(sample, detector.detect(sample.image(), m), label) for m in METHODS}
            boxes = matches(sample, category.detect(sample.image(), pooling="raw"), label)
            for way, given in [
                ("category SVM + NN", boxes),
                ("our boxes + NN", ways["exhaustive"]),
            ]:
                ways[way] = {thing: rename(sample, found) for thing, found in given.items()}
            for way, pairs in ways.items():
                for thing, found in pairs.items():
                    judged.setdefault(way, {})[thing] = _judge(detector, sample, thing, found)
        objects = sum(o.label == label and not o.difficult for s in test for o in s.objects)
        common = set.intersection(*map(set, judged.values()))
        for way, own in judged.items():
            for scope, things in [("own", own), ("common", common)]:
                right, pixels, errors = np.transpose([own[thing] for thing in things])
                row = {"label": label, "method": way, "scope": scope, "objects": objects}
                row |= {"found": len(things), "faces": right.sum() / pixels.sum()}
                row |= {"yaw_median": np.median(errors), "yaw_mean": errors.mean()}
                row |= {"within_15": np.mean(errors <= 15), "reversed": np.mean(errors > 135)}
                yield "rendered", row
