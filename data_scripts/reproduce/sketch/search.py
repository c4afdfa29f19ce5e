"""Stand-ins for exhaustive search and for the flat tables, which look at a sketch first."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from data_scripts.reproduce.sketch import picks
from data_scripts.reproduce.sketch.basis import FOR_HITS, FOR_TABLES, Detail, Sketches, Tiles
from data_scripts.reproduce.sketch.scan import SLOTS, STRIPS, mix_channels
from esvm_core.features import FRAME, Canvas
from esvm_core.kernels.fourier import TILE_WINDOWS
from esvm_core.kernels.runtime import Parts, aligned_zeros
from esvm_core.search.banks import as_int8, per_byte, tile_spectra, with_channels
from esvm_core.search.codebook import Codebook
from esvm_core.search.hits import MARGIN, Hits, Shortlists, Winners
from esvm_core.search.rescoring import RESCORED_SHARE
from esvm_core.templates import Templates


def _slots(canvas: Canvas) -> Parts:
    """Each window's slot in a sketch, each strip's first window, and each window's position."""
    levels, tiles = canvas.layout.level_at, canvas.layout.tiles
    strip, x, second = np.indices((STRIPS, TILE_WINDOWS, 2)).reshape(3, -1)
    y = 2 * strip + second
    positions = tiles[:, None] + y * levels.shape[1] + x
    slots = np.flatnonzero((levels.take(positions) >= 0) & (y < TILE_WINDOWS))
    bounds = np.searchsorted(slots, np.arange(len(tiles) * STRIPS + 1) * SLOTS)
    return slots, bounds, positions.take(slots)


class Sketched:
    """Stands in for ``Exhaustive``. The ``typical`` images must not be test images."""

    def __init__(
        self, templates: Templates, typical: Iterable[Canvas], detail: Detail = FOR_HITS
    ) -> None:
        self.count, self.channels = len(templates), per_byte(templates.weights[:1]).shape[3]
        self.sketches = Sketches(templates, Tiles.of(typical, self.channels), detail)
        weights = aligned_zeros((self.count, FRAME, FRAME, self.channels), np.int8)
        steps = np.zeros(self.count, np.float32)
        for first in range(0, self.count, 256):
            some = slice(first, first + 256)
            weights[some], steps[some] = as_int8(per_byte(templates.weights[some]))
        self.exact = (weights, steps, templates.biases, templates.extents)

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows with scores above -1."""
        best = Shortlists(self.count, keep)
        picks.best_of_templates(*self.arrays(canvas), best.arrays)
        return best.hits(canvas)

    def arrays(self, canvas: Canvas) -> tuple[Parts, Parts, Parts, Parts]:
        """What the kernels in ``picks`` take."""
        spectra, sketches = tile_spectra(canvas, self.channels), self.sketches
        quads = mix_channels(spectra, sketches.filters, sketches.bank[0])
        slots = canvas.derived("slots", partial(_slots, canvas))
        image = (quads, *slots, with_channels(canvas, self.channels))
        return image, sketches.bank, sketches.reading, self.exact


class SketchedTables:
    """Stands in for ``FlatTables`` when the usual share is rescored.

    A sum of table entries is, but for rounding, the template's score on the cells' codewords.
    """

    def __init__(self, templates: Templates, codebook: Codebook, typical: Iterable[Canvas]) -> None:
        self.codebook = codebook
        self.search = Sketched(templates, map(self._quantised, typical), FOR_TABLES)

    def winners(self, canvas: Canvas) -> Winners:
        """Every window. Those that will be rescored, or are hits already, have their true score."""
        key = ("quantised", self.codebook.words.tobytes())
        quantised = canvas.derived(key, partial(self._quantised, canvas))
        image, *templates = self.search.arrays(quantised)
        places = round(RESCORED_SHARE * len(canvas.windows))
        best, scores = picks.best_of_windows(image, *templates, places, MARGIN)
        return Winners(image[3], best, scores, scores)

    def _quantised(self, canvas: Canvas) -> Canvas:
        cells = self.codebook.padded.view(np.uint8).take(self.codebook.codes(canvas), axis=0)
        return replace(canvas, cells=cells)
