"""Detectors and detections with chosen contents, and one attachment of each kind."""

import numpy as np

from esvm_core.detections import Detections
from esvm_core.detector import Detector
from esvm_core.ensemble import Ensemble, Exemplar
from esvm_core.templates import Templates
from esvm_core.transfer import Angle, Boxes, LabelMap, Mask, Mesh, Points, Tag

BOX = (10.0, 20.0, 50.0, 40.0)


def one_of_each():
    return {
        "mask": Mask([[1, 0, 0], [1, 1, 0]]),
        "faces": LabelMap([[1, 1, 2], [0, 1, 2]], ("background", "left", "front", "right")),
        "rider": Boxes([[10, 0, 20, 30]]),
        "eyes": Points([[12, 22], [30, 24]], ("left eye", "right eye")),
        "mesh": Mesh([[10, 20, 1], [50, 20, 2], [10, 40, 3]], [[0, 1, 2]]),
        "pose": Tag("left"),
        "yaw": Angle(-60),
    }


def detector_with(**classes):
    """Each keyword is a class, and lists its exemplars' attachments."""

    def ensemble(label, attached):
        count = len(attached)
        exemplars = tuple(Exemplar(label, f"{label}-{i}", BOX, a) for i, a in enumerate(attached))
        weights = np.random.default_rng(0).normal(size=(count, 12, 12, 31)).astype(np.float32)
        extents = np.tile([0, 3, 12, 9], (count, 1))
        return Ensemble(label, exemplars, Templates(weights, np.zeros(count), extents, extents))

    return Detector([ensemble(*item) for item in classes.items()])


def detections(boxes, scores=1.0, exemplars=0, mirrored=False, labels="bus", candidates=None):
    boxes = np.reshape(boxes, (-1, 4)).astype(float)
    columns = (np.broadcast_to(c, len(boxes)) for c in (scores, labels, exemplars, mirrored))
    return Detections(boxes, *columns, boxes, candidates)
