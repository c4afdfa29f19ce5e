"""The detector: image → pyramid → search → hits → pooling → detections, for one class or many."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from esvm_core import threads
from esvm_core.data.dataset import label_key
from esvm_core.data.images import ImageLike
from esvm_core.detections import Detections
from esvm_core.ensemble import Ensemble, Exemplar
from esvm_core.errors import InputError
from esvm_core.features import Canvas
from esvm_core.files import FilePath
from esvm_core.search.methods import METHODS


@dataclass(eq=False)
class Detector:
    """Ensembles that search an image together. ``esvm.train`` and ``esvm.load`` make one.

    Attributes
    ----------
    ensembles
        One for each class.
    upsample
        Images are enlarged this much before the search. Training sets it when objects are small.
    trained_on : (images,) int64
        Fingerprints of the training images, by which ``evaluate`` recognises them.
    """

    ensembles: Sequence[Ensemble]
    upsample: float = 1.0
    trained_on: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        if not self.ensembles or len(set(map(label_key, self.labels))) < len(self.labels):
            raise InputError(f"a detector needs one or more different classes, not {self.labels}")

    def __repr__(self) -> str:
        classes = ", ".join(f"{e.label!r}: {len(e)} exemplars" for e in self.ensembles)
        return f"Detector({classes})"

    def __getitem__(self, label: str) -> Ensemble:
        """The ensemble of one class."""
        for ensemble in self.ensembles:
            if label_key(ensemble.label) == label_key(label):
                return ensemble
        raise InputError(f"the model has no label {label!r}; it has: {', '.join(self.labels)}")

    @property
    def labels(self) -> list[str]:
        """The classes that it detects."""
        return [ensemble.label for ensemble in self.ensembles]

    @property
    def methods(self) -> list[str]:
        """The search methods that are prepared for all its classes."""
        return [m for m in METHODS if all(m in e.calibrations for e in self.ensembles)]

    @cached_property
    def exemplars(self) -> tuple[Exemplar, ...]:
        """The training objects of all classes. ``Detections.exemplars`` points into this."""
        return tuple(exemplar for ensemble in self.ensembles for exemplar in ensemble.exemplars)

    def weights(self, exemplar: int) -> np.ndarray:
        """The (rows, columns, 31) template of one of ``exemplars``."""
        ensemble = self[self.exemplars[exemplar].label]
        return ensemble.templates.cropped(ensemble.exemplars.index(self.exemplars[exemplar]))

    def detect(
        self,
        image: ImageLike | Canvas,
        method: str = "exhaustive",
        pooling: str = "default",
        *,
        rescore: float | None = None,
        upsample: float | None = None,
    ) -> Detections:
        """Find objects in one image.

        Parameters
        ----------
        image
            An array, a Pillow image or a path. A ``Canvas`` made at the scale ``upsample`` lets
            several calls share one pyramid.
        method
            One of ``self.methods``; ``esvm.index`` prepares more.
        pooling
            "default" lets overlapping hits vote, and gives probabilities. "paper" is the papers'
            co-occurrence rescoring; "platt" and "raw" score each hit alone.
        rescore
            For every method but "exhaustive", the share of the windows that each template scores
            exactly. More is slower and more accurate, and 1 without rejection is "exhaustive".
        upsample
            Enlarge the image this much first, in place of ``self.upsample``. A template is up to
            96 pixels long, so 2 finds objects down to about 48, in four times as long.
        """
        for ensemble in self.ensembles:
            ensemble.calibration(method)
            ensemble.search(method)
        scale = self.upsample if upsample is None else upsample
        canvas = image.from_scale(scale) if isinstance(image, Canvas) else Canvas.of(image, scale)
        firsts = np.cumsum([0, *map(len, self.ensembles)])

        def one_class(i: int) -> Detections:
            ensemble = self.ensembles[i]
            found = ensemble.pool(ensemble.hits(canvas, method, rescore), canvas, method, pooling)
            assert found.candidates is not None
            candidates = replace(found.candidates, exemplars=found.candidates.exemplars + firsts[i])
            return replace(found, exemplars=found.exemplars + firsts[i], candidates=candidates)

        if len(self.ensembles) == 1:
            return one_class(0)
        largest_first = np.argsort(-np.diff(firsts), kind="stable")
        return Detections.join(list(threads.spread(one_class, largest_first)))

    def save(self, path: FilePath) -> None:
        """Write the model to one ``.npz`` file. An earlier file is replaced only by a whole one."""
        from esvm_core.storage import save

        save(self, path)


def combine(detectors: Sequence[Detector]) -> Detector:
    """One detector for the classes of several, which then share each image's pyramid."""
    ensembles = [ensemble for detector in detectors for ensemble in detector.ensembles]
    trained_on = np.concatenate([np.zeros(0, np.int64), *(d.trained_on for d in detectors)])
    if len(upsamples := {detector.upsample for detector in detectors} or {1.0}) > 1:
        raise InputError(
            f"these detectors enlarge images by different factors, {sorted(upsamples)}, and cannot "
            "share a pyramid; train them together, or with the same upsample"
        )
    return Detector(ensembles, upsamples.pop(), np.unique(trained_on))
