"""Every template on every window."""

from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank, FourierBank
from esvm_core.search.hits import MARGIN, Hits, Shortlists
from esvm_core.templates import Templates

# The scan is off by about 0.001. Asking it for a little more than we need, and scoring that
# exactly, gives the hits that exact scores for all windows would give.
_SPARE_SCORE = 0.02
_SPARE_PLACES = 6


class Exhaustive:
    """Scan with the Fourier kernel, then confirm its shortlists with the exact one."""

    def __init__(self, templates: Templates) -> None:
        self.count = len(templates)
        self.scanner, self.scorer = FourierBank(templates), ExactBank(templates)

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows with scores above -1."""
        guesses = Shortlists(self.count, keep + _SPARE_PLACES, MARGIN - _SPARE_SCORE)
        self.scanner.scan(canvas, guesses)
        best = Shortlists(self.count, keep)
        self.scorer.confirm(canvas, guesses, best)
        return best.hits(canvas)
