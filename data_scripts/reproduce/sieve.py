"""A shortcut for running many methods on the same templates and images. It changes no hit.

Rescoring is the whole ensemble on 5% of the windows. Yet only about one (template, window) pair in
20,000 scores above -1, and exhaustive search has already found which. So it leaves those pairs on
disk, and later rescorings skip all the others. Where it has not been, as on a mirrored image, the
methods at least share the windows that one of them has scored.
"""

from __future__ import annotations

import hashlib
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits, Shortlists

LONGEST = 256  # windows noted for one template; one with so many is crowded, and may have more


def _file(folder: Path, canvas: Canvas) -> Path:
    name = canvas.derived("digest", lambda: hashlib.sha256(canvas.cells.data).hexdigest()[:24])
    return folder / f"{name}.npy"


def _confirmed(
    bank: ExactBank, canvas: Canvas, templates: np.ndarray, windows: np.ndarray, keep: int
) -> Hits:
    best = Shortlists(bank.count, keep)
    bank.confirm(canvas, templates, windows, best)
    return best.hits(canvas)


@dataclass
class NotingSearch:
    """Stands in for ``Exhaustive``, and notes in ``folder`` where the templates can score."""

    search: Exhaustive
    folder: Path

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """What the search itself returns."""
        if 2 * keep > LONGEST:
            return self.search.hits(canvas, keep)
        templates, windows = self._pairs(canvas)
        return _confirmed(self.search.scorer, canvas, templates, windows, keep)

    def _pairs(self, canvas: Canvas) -> np.ndarray:
        if (path := _file(self.folder, canvas)).exists():
            return np.load(path)
        pairs = np.array(self.search.guesses(canvas, LONGEST), np.int32)
        self.folder.mkdir(parents=True, exist_ok=True)
        # Not atomic_write: waiting for the disk would take longer than a small class's search.
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            np.save(draft, pairs)
        Path(draft.name).replace(path)
        return pairs


@dataclass
class _Known:
    """All the hits in the ``scored`` windows of one canvas, except those of crowded templates."""

    hits: Hits
    scored: np.ndarray  # a mask of canvas positions
    crowded: np.ndarray  # a mask of templates


class SievedBank:
    """Stands in for an ``ExactBank``. ``folder`` must serve these templates alone."""

    def __init__(self, bank: ExactBank, folder: Path) -> None:
        self.bank, self.folder, self.count = bank, folder, bank.count

    def best(self, canvas: Canvas, windows: np.ndarray, keep: int) -> Hits:
        """What the bank itself returns."""
        known = canvas.derived((self.folder, self.count), partial(self._from_notes, canvas))
        if len(new := windows[~known.scored[windows]]):
            found = self.bank.best(canvas, new, LONGEST)
            known.hits, known.scored[new] = Hits.join([known.hits, found]), True
            known.crowded |= np.bincount(found.templates, minlength=self.count) == LONGEST
        wanted = np.zeros_like(known.scored)
        wanted[windows] = True
        hits = known.hits[wanted[known.hits.windows] & ~known.crowded[known.hits.templates]]
        if len(crowded := np.flatnonzero(known.crowded)):
            pairs = np.repeat(crowded, len(windows)), np.tile(windows, len(crowded))
            found = _confirmed(self.bank, canvas, *pairs, keep)
            hits = Hits.join([hits, found[known.crowded[found.templates]]])
        return hits.best_of_each(keep)

    def _from_notes(self, canvas: Canvas) -> _Known:
        noted = (path := _file(self.folder, canvas)).exists()
        pairs = np.load(path) if noted else np.zeros((2, 0), np.int32)
        # A tree without flip has only the first half of the templates.
        templates, windows = pairs.compress(pairs[0] < self.count, axis=1)
        return _Known(
            _confirmed(self.bank, canvas, templates, windows, LONGEST if noted else 1),
            np.full(canvas.layout.level_at.size, noted),
            np.bincount(templates, minlength=self.count) == LONGEST,
        )
