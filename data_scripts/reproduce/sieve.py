"""A shortcut for running many methods on the same templates and images. It changes no hit.

Most of a tree's time goes into rescoring: the whole ensemble on 5% of the windows. Yet only about
one (template, window) pair in 20,000 scores above -1, and exhaustive search has already found
which. So it leaves those pairs on disk, and later rescorings skip all the others.
"""

from __future__ import annotations

import hashlib
import tempfile
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from esvm_core.ensemble import Ensemble
from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits, Shortlists
from esvm_core.search.rescoring import Rescored

LONGEST = 256  # windows noted for one template; one with so many may have more


def _file(folder: Path, canvas: Canvas) -> Path:
    name = canvas.derived("digest", lambda: hashlib.sha256(canvas.cells.data).hexdigest()[:24])
    return folder / f"{name}.npy"


@dataclass(frozen=True)
class _SievedBank:
    """Stands in for an ``ExactBank``. Where exhaustive search has not been, it is one."""

    bank: ExactBank
    folder: Path

    def score(self, canvas: Canvas, windows: np.ndarray, best: Shortlists) -> None:
        if not (path := _file(self.folder, canvas)).exists():
            return self.bank.score(canvas, windows, best)
        templates, noted = np.load(path)
        count = self.bank.count  # a tree without flip has only the first half of the templates
        wanted = (templates < count) & np.isin(noted, windows, kind="table")
        crowded = np.flatnonzero(np.bincount(templates)[:count] == LONGEST)
        return self.bank.confirm(
            canvas,
            np.append(templates[wanted], np.repeat(crowded, len(windows))),
            np.append(noted[wanted], np.tile(windows, len(crowded))),
            best,
        )


@dataclass(eq=False)
class SievedEnsemble(Ensemble):
    """An ensemble that takes the shortcut. ``folder`` must serve these templates alone."""

    folder: Path = Path()

    def hits(
        self, canvas: Canvas, method: str = "exhaustive", rescore: float | None = None
    ) -> Hits:
        """What ``Ensemble.hits`` returns."""
        search, keep = self.search(method), self.keep(canvas)
        if isinstance(search, Exhaustive) and 2 * keep <= LONGEST:
            templates, windows = self._pairs(search, canvas)
            best = Shortlists(search.count, keep)
            search.scorer.confirm(canvas, templates, windows, best)
            return best.hits(canvas)
        if isinstance(search, Rescored):
            scorer, search = _SievedBank(search.scorer, self.folder), copy(search)
            vars(search)["scorer"] = scorer
        return search.hits(canvas, keep, rescore)

    def _pairs(self, search: Exhaustive, canvas: Canvas) -> np.ndarray:
        if (path := _file(self.folder, canvas)).exists():
            return np.load(path)
        pairs = np.array(search.guesses(canvas, LONGEST), np.int32)
        self.folder.mkdir(parents=True, exist_ok=True)
        # Not atomic_write: waiting for the disk would take longer than a small class's search.
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            np.save(draft, pairs)
        Path(draft.name).replace(path)
        return pairs


def sieved(ensemble: Ensemble, folder: Path) -> SievedEnsemble:
    """The same ensemble, with the shortcut."""
    parts = {name: part for name, part in vars(ensemble).items() if not name.startswith("_")}
    return SievedEnsemble(**parts, folder=folder)
