"""One ensemble that runs many methods on each image, and does nothing twice. It changes no hit.

A tree with rejection keeps some of the windows that the same tree without it leads to a leaf, so
one descent serves both. The ``sieve`` module shares the rescoring.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from data_scripts.reproduce.sieve import NotingSearch, SievedBank
from esvm_core.ensemble import Ensemble
from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.descent import Descent
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits, Winners
from esvm_core.search.methods import Search
from esvm_core.search.rescoring import Rescored, Screen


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
    """An ensemble that takes the shortcuts. ``folder`` must serve these templates alone."""

    folder: Path = Path()

    @staticmethod
    def of(ensemble: Ensemble, folder: Path) -> SharingEnsemble:
        """The same ensemble, with the shortcuts."""
        parts = {name: part for name, part in vars(ensemble).items() if not name.startswith("_")}
        return SharingEnsemble(**parts, folder=folder)

    def hits_alone(self, canvas: Canvas, method: str) -> Hits:
        """What ``hits`` returns, found by the method's own work and no other's."""
        return self._alone(method).hits(canvas, self.keep(canvas))

    def search(self, method: str) -> Search:
        """The method's search, with parts replaced by those that share."""
        search = self._alone(method)
        if isinstance(search, Exhaustive):
            return NotingSearch(search, self.folder)
        if isinstance(search, Rescored) and isinstance(search.scorer, ExactBank):
            scorer = SievedBank(search.scorer, self.folder)
            return replace(search, screen=self._shared(method, search.screen), scorer=scorer)
        return search

    def _alone(self, method: str) -> Search:
        if method.endswith("-rej") and method not in self._searches:
            lenient = super().search(method.removesuffix("-rej"))
            assert isinstance(lenient, Rescored) and isinstance(lenient.screen, Descent)
            strict = lenient.screen.rejecting(self.index[f"thresholds-{method}"])
            self._searches.setdefault(method, replace(lenient, screen=strict))
        return super().search(method)

    def _shared(self, method: str, screen: Screen) -> Screen:
        if not isinstance(screen, Descent):
            return screen
        if method.endswith("-rej"):
            return _Strict(screen)
        if f"thresholds-{method}-rej" not in self.index:
            return screen
        twin = self._alone(f"{method}-rej")
        assert isinstance(twin, Rescored) and isinstance(twin.screen, Descent)
        return _Lenient(twin.screen)
