"""One ensemble that runs many methods on each image, and does nothing twice.

A tree with rejection keeps some of the windows that the same tree without it leads to a leaf, so
one descent serves both. The ``sieve`` module shares the rescoring. Neither changes a hit. The scans
that remain go through a ``sketch``, which loses a few of the weakest.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from data_scripts.reproduce.sieve import NotingSearch, SievedBank
from data_scripts.reproduce.sketch.basis import SAMPLED_IMAGES
from data_scripts.reproduce.sketch.search import Sketched, SketchedTables
from esvm_core import threads
from esvm_core.calibration.candidates import Candidates
from esvm_core.data.dataset import Sample
from esvm_core.ensemble import Ensemble
from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.descent import Descent
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits, Winners
from esvm_core.search.methods import Search
from esvm_core.search.rescoring import Rescored, Screen
from esvm_core.search.tables import FlatTables

_sketching = threading.Lock()


def _survivors(canvas: Canvas) -> dict[Descent, Winners]:
    return canvas.derived("survivors", dict)


@dataclass
class _Lenient:
    """Descends without rejection, and leaves on the canvas what the ``strict`` tree would find."""

    strict: Descent

    def winners(self, canvas: Canvas) -> Winners:
        failed, ends = np.zeros(canvas.layout.level_at.size, bool), []
        for level, passed in self.strict.stages(canvas, canvas.windows, reject=False):
            failed[level.windows] |= ~passed
            ends.append(level.only(level.nodes < self.strict.taxonomy.leaves))
        winners = Winners.join(ends)
        _survivors(canvas)[self.strict] = winners.only(~failed.take(winners.windows))
        return winners


@dataclass
class _Strict:
    """A descent with thresholds, which runs only if the lenient one has not."""

    descent: Descent

    def winners(self, canvas: Canvas) -> Winners:
        # Not inside canvas.derived: the descent's threads would wait for the lock that it holds.
        return _survivors(canvas).get(self.descent) or self.descent.winners(canvas)


@dataclass(eq=False)
class SharingEnsemble(Ensemble):
    """An ensemble that takes the shortcuts.

    Attributes
    ----------
    folder
        For the sieve of these templates alone. None if exhaustive search is their only method, so
        that it has nothing to note and may be sketched.
    training
        The images from which a sketch learns what is typical.
    """

    folder: Path | None = None
    training: Sequence[Sample] = field(default=(), repr=False)

    @staticmethod
    def of(ensemble: Ensemble, folder: Path | None, training: Sequence[Sample]) -> SharingEnsemble:
        """The same ensemble, with the shortcuts."""
        parts = {name: part for name, part in vars(ensemble).items() if not name.startswith("_")}
        return SharingEnsemble(**parts, folder=folder, training=training)

    def search(self, method: str) -> Search:
        """The method's search, with parts replaced by those that share."""
        if self.folder is None:
            return self._sketch(Sketched)
        search = self.alone(method)
        if isinstance(search, Exhaustive):
            return NotingSearch(search, self.folder)
        if isinstance(search, Rescored) and isinstance(search.scorer, ExactBank):
            scorer = SievedBank(search.scorer, self.folder)
            return replace(search, screen=self._shared(method, search.screen), scorer=scorer)
        return search

    def candidates(self, hits: Hits, canvas: Canvas, pooling: str = "default") -> Candidates:
        """The papers' three poolings start from the same candidates."""
        key = ("candidates", hits, pooling == "default")
        return canvas.derived(key, partial(super().candidates, hits, canvas, pooling))

    def alone(self, method: str) -> Search:
        """The method's search as the library runs it, without any shortcut."""
        if method.endswith("-rej") and method not in self._searches:
            lenient = super().search(method.removesuffix("-rej"))
            assert isinstance(lenient, Rescored) and isinstance(lenient.screen, Descent)
            strict = lenient.screen.rejecting(self.index[f"thresholds-{method}"])
            self._searches.setdefault(method, replace(lenient, screen=strict))
        return super().search(method)

    def _sketch(self, make: Callable[..., Any]) -> Any:
        with _sketching:
            if "sketch" not in self._searches:
                some = self.training[:: 1 + len(self.training) // SAMPLED_IMAGES]
                typical = (Canvas.of(sample.image()) for sample in some)
                with threads.linear_algebra():
                    self._searches["sketch"] = make(self.templates.with_mirrors(), typical=typical)
        return self._searches["sketch"]

    def _shared(self, method: str, screen: Screen) -> Screen:
        if isinstance(screen, FlatTables):
            return self._sketch(partial(SketchedTables, codebook=screen.codebook))
        if not isinstance(screen, Descent):
            return screen
        if method.endswith("-rej"):
            return _Strict(screen)
        if f"thresholds-{method}-rej" not in self.index:
            return screen
        twin = self.alone(f"{method}-rej")
        assert isinstance(twin, Rescored) and isinstance(twin.screen, Descent)
        return _Lenient(twin.screen)
