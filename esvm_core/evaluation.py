"""Run a detector over a data set and measure each of its classes."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np

from esvm_core import threads
from esvm_core.data.dataset import Dataset, Sample, label_key
from esvm_core.data.images import fingerprint
from esvm_core.detections import Detections
from esvm_core.detector import Detector
from esvm_core.errors import InputError
from esvm_core.metrics import Evaluation, middle, score_detections


@dataclass(frozen=True, eq=False)
class Report:
    """What `evaluate` found. ``report["bus"]`` is the `Evaluation` of one class.

    Attributes
    ----------
    classes
        The evaluation of each class that has objects in the data set.
    detections
        What was found in each image.
    trained_on
        How many of the images the model had seen in training.
    """

    classes: dict[str, Evaluation]
    detections: list[Detections]
    trained_on: int

    def __repr__(self) -> str:
        return f"Report({list(self.classes)}, ap={self.ap:.3f}, ap_11pt={self.ap_11pt:.3f})"

    def __getitem__(self, label: str) -> Evaluation:
        return {label_key(known): one for known, one in self.classes.items()}[label_key(label)]

    @property
    def ap(self) -> float:
        """Average precision as an area, from 0 to 1; with several classes, their mean."""
        return float(np.mean([one.ap for one in self.classes.values()]))

    @property
    def ap_11pt(self) -> float:
        """The same at eleven recalls."""
        return float(np.mean([one.ap_11pt for one in self.classes.values()]))

    @property
    def precision(self) -> np.ndarray:
        """The precision after each detection, if there is only one class."""
        return self._only().precision

    @property
    def recall(self) -> np.ndarray:
        """The recall after each detection, if there is only one class."""
        return self._only().recall

    def bootstrap(
        self, measure: str = "ap", rounds: int = 1000, seed: int = 0, level: float = 0.95
    ) -> tuple[float, float]:
        """An interval for "ap" or "ap_11pt", from redraws of the images."""
        draws = [one.resample(measure, rounds, seed) for one in self.classes.values()]
        return middle(np.mean(draws, axis=0), level)

    def _only(self) -> Evaluation:
        first, *others = self.classes
        if others:
            raise InputError(f"each class has its own curve; choose one, as in report[{first!r}]")
        return self.classes[first]


def evaluate(
    detector: Detector,
    data: Dataset,
    method: str = "exhaustive",
    pooling: str = "default",
    *,
    rescore: float | None = None,
    upsample: float | None = None,
    progress: bool = True,
) -> Report:
    """Measure a detector by PASCAL VOC's rules, and warn if it was trained on any of the images.

    ``method``, ``pooling``, ``rescore`` and ``upsample`` are those of `Detector.detect`.
    """
    present = {label_key(o.label) for sample in data for o in sample.objects if not o.difficult}
    labels = [label for label in detector.labels if label_key(label) in present]
    if not labels:
        label = data.find_label(detector.labels[0])
        raise InputError(f"{data.name}: every {label!r} is marked difficult, so AP is undefined")
    if absent := ", ".join(label for label in detector.labels if label not in labels):
        warnings.warn(f"left out of the mean, as {data.name} has none: {absent}", stacklevel=2)

    def search(sample: Sample) -> tuple[Detections, int]:
        image = sample.image()
        found = detector.detect(image, method, pooling, rescore=rescore, upsample=upsample)
        return replace(found, candidates=None), fingerprint(image)

    searches = threads.progress_bar("evaluating", len(data), progress, threads.spread(search, data))
    detections, fingerprints = zip(*searches, strict=True)
    if seen := int(np.isin(fingerprints, detector.trained_on).sum()):
        message = (
            f"the model was trained on {seen} of these {len(data)} images, so its AP is too high"
        )
        warnings.warn(message, stacklevel=2)

    def measure(label: str) -> Evaluation:
        own = [found[found.labels == label] for found in detections]
        return score_detections(data, label, [f.boxes for f in own], [f.scores for f in own])

    return Report({label: measure(label) for label in labels}, list(detections), seen)
