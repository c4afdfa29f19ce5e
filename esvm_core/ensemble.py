"""All the exemplars of one class, and what has been learned about searching with them."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from esvm_core import threads
from esvm_core.boxes import area, clip
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.pooling import Calibration
from esvm_core.detections import Detections
from esvm_core.errors import InputError
from esvm_core.features import Canvas
from esvm_core.search.hits import Hits
from esvm_core.search.methods import Search, check_methods, make_search
from esvm_core.templates import Templates

if TYPE_CHECKING:
    from esvm_core.transfer.attachments import Attachment

PAPER_KEEP = 10  # hits of each template in an image, in the original
_USUAL_WINDOWS = 30_000  # a little more than a VOC photograph has
_FEWEST_HITS = 400  # that an ensemble may report in such an image, however few its templates
_MOST_HITS = 6000  # that vote in such an image; the time for voting grows with their square
_building = threading.Lock()


def _usual_images(canvas: Canvas) -> int:
    return 1 + len(canvas.windows) // _USUAL_WINDOWS


@dataclass(frozen=True, eq=False)
class Exemplar:
    """One training object: its class, the name of its image, its box there, and what it carries."""

    label: str
    source: str
    box: tuple[float, float, float, float]
    attachments: dict[str, Attachment] = field(default_factory=dict, repr=False)


@dataclass(eq=False)
class Ensemble:
    """N exemplars of one class.

    Attributes
    ----------
    templates
        One for each exemplar. Searches add the mirror images as numbers N to 2N - 1.
    positives : (N, 12, 12, 31) uint8 or None
        The window that each was trained on, in units of ``STEP``. Taxonomies are built from them.
    index
        The trees, thresholds and codebook of the prepared methods, by name.
    calibrations
        One for each prepared method.
    """

    label: str
    exemplars: tuple[Exemplar, ...] = field(repr=False)
    templates: Templates = field(repr=False)
    positives: np.ndarray | None = field(default=None, repr=False)
    index: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    calibrations: dict[str, Calibration] = field(default_factory=dict, repr=False)
    _searches: dict[str, Search] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.exemplars)

    def __getstate__(self) -> dict:
        return {**self.__dict__, "_searches": {}}  # they are large, and quick to lay out again

    def search(self, method: str) -> Search:
        """The templates laid out for one method. This is done on first use, and kept."""
        if method not in self._searches:
            with _building, threads.linear_algebra():
                if method not in self._searches:
                    self._searches[method] = make_search(
                        check_methods(method)[0], self.templates, self.index
                    )
        return self._searches[method]

    def forget_searches(self) -> None:
        """Free the memory of ``search``; do this too after changing ``templates`` or ``index``."""
        self._searches.clear()

    def calibration(self, method: str) -> Calibration:
        """What was learned for a method, or an error that says how to prepare it."""
        if check_methods(method)[0] not in self.calibrations:
            raise InputError(
                f"the {self.label!r} model is ready for {', '.join(self.calibrations)}, not for "
                f"{method}; prepare it with esvm.index(detector, data, {method!r}) or 'esvm index'"
            )
        return self.calibrations[method]

    def keep(self, canvas: Canvas) -> int:
        """Hits for each template. Ten would hide objects if templates are few or images large."""
        usual = max(PAPER_KEEP, _FEWEST_HITS // (2 * len(self)))
        return usual * _usual_images(canvas)

    def hits(
        self, canvas: Canvas, method: str = "exhaustive", rescore: float | None = None
    ) -> Hits:
        """Search one image."""
        if rescore is not None and not 0 <= rescore <= 1:
            raise InputError(f"rescore is a share between 0 and 1, not {rescore}")
        return self.search(method).hits(canvas, self.keep(canvas), rescore)

    def candidates(self, hits: Hits, canvas: Canvas, pooling: str = "default") -> Candidates:
        """The hits that take part in pooling. Only thousands of exemplars can have too many."""
        if pooling != "default":
            return Candidates.of(hits, self.templates, PAPER_KEEP)
        if (spare := len(hits) - _MOST_HITS * _usual_images(canvas)) > 0:
            hits = hits[np.argpartition(hits.scores, spare)[spare:]]
        return Candidates.of(hits, self.templates, self.keep(canvas))

    def pool(
        self, hits: Hits, canvas: Canvas, method: str = "exhaustive", pooling: str = "default"
    ) -> Detections:
        """Turn the hits of ``method`` into detections. Exemplars are numbered within this class."""
        height, width = canvas.pixels.shape[:2]
        found = self.candidates(hits, canvas, pooling)
        pooled = self.calibration(method).pool(found, height, width, pooling)
        boxes = clip(pooled.boxes, height, width)

        def detections(
            kept: np.ndarray, names: np.ndarray, candidates: Detections | None
        ) -> Detections:
            inside = area(boxes[kept]) > 0
            kept, names = kept[inside], names[inside]
            mirrored, exemplars = np.divmod(found.templates[names], len(self))
            labels, aligned = np.full(len(kept), self.label), found.boxes[names]
            return Detections(
                boxes[kept],
                pooled.scores[kept],
                labels,
                exemplars,
                mirrored > 0,
                aligned,
                candidates,
            )

        everything = np.argsort(-pooled.scores, kind="stable")
        return detections(pooled.kept, pooled.names, detections(everything, everything, None))
