"""Letting the whole ensemble look at the windows that a quick search liked best (section 5.4)."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from esvm_core.boxes import mirror_boxes
from esvm_core.features import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.hits import MARGIN, Hits, Shortlists, Winners
from esvm_core.templates import Templates

RESCORED_SHARE = 0.05


class Screen(Protocol):
    """A quick search that gives each window at most one template and an approximate score."""

    def winners(self, canvas: Canvas) -> Winners: ...


class Rescored:
    """A screen followed by exact rescoring.

    With ``mirror_image`` the templates are the exemplars alone and the image is searched twice, as
    it is and mirrored. Otherwise the templates include the mirrored exemplars.
    """

    def __init__(self, templates: Templates, screen: Screen, mirror_image: bool = False) -> None:
        self.count, self.screen, self.mirror_image = len(templates), screen, mirror_image
        self.scorer = ExactBank(templates)

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows, after rescoring a share of all the windows."""
        share = RESCORED_SHARE if rescore is None else rescore
        hits = self._one_side(canvas, keep, share)
        if not self.mirror_image:
            return hits
        turned = self._one_side(canvas.of_mirrored_image(), keep, share)
        frames = mirror_boxes(turned.frames, canvas.pixels.shape[1])
        return Hits.join(
            [hits, replace(turned, templates=turned.templates + self.count, frames=frames)]
        )

    def _one_side(self, canvas: Canvas, keep: int, share: float) -> Hits:
        winners = self.screen.winners(canvas)
        chosen = np.ones(len(winners.windows), bool)
        if (unchosen := len(chosen) - round(share * len(canvas.windows))) > 0:
            cut = np.partition(winners.merits, unchosen - 1)[unchosen - 1]
            chosen = winners.merits > cut
        best = Shortlists(self.count, keep)
        self.scorer.score(canvas, np.sort(winners.windows[chosen]), best)
        hits, rest = best.hits(canvas), winners.only(~chosen & (winners.scores > MARGIN))
        if len(rest.windows) == 0:
            return hits
        guessed = Hits(rest.nodes, rest.scores, canvas.frames(rest.windows), rest.windows)
        return Hits.join([hits, guessed]).best_of_each(keep)
