"""Every template on every window."""

import numpy as np

from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank, FourierBank
from esvm_core.search.hits import MARGIN, Hits, Shortlists
from esvm_core.templates import Templates

# The scan is off by about 0.001, so we ask it for a little more than we need and score that
# exactly. Only if many windows all but tie for a template's last place can the choice among them
# differ from that of exact scores for all.
_SPARE_SCORE = 0.02
_SPARE_PLACES = 6


class Exhaustive:
    """Scan with the Fourier kernel, then confirm its shortlists with the exact one."""

    def __init__(self, templates: Templates) -> None:
        self.count = len(templates)
        self.scanner, self.scorer = FourierBank(templates), ExactBank(templates)

    def guesses(self, canvas: Canvas, places: int) -> tuple[np.ndarray, np.ndarray]:
        """Templates and windows that may score above -1: the best ``places`` of each template."""
        guesses = Shortlists(self.count, places, MARGIN - _SPARE_SCORE)
        self.scanner.scan(canvas, guesses)
        return guesses.entries()[:2]

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows with scores above -1."""
        best = Shortlists(self.count, keep)
        self.scorer.confirm(canvas, *self.guesses(canvas, keep + _SPARE_PLACES), best)
        return best.hits(canvas)
