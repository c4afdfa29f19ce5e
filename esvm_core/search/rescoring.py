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


def standing(canvas: Canvas, winners: Winners) -> np.ndarray:
    """For each winner, the share of its pyramid level's other windows that have no less merit."""
    levels = canvas.layout.level_at.take(winners.windows)
    span = 2 * float(np.abs(winners.merits).max(initial=0)) + 1
    keys = levels * span - winners.merits  # by level, and then by falling merit
    order = np.argsort(keys)
    keys, levels = keys[order], levels[order]
    rivals = np.searchsorted(keys, keys, side="right") - np.searchsorted(levels, levels) - 1
    shares = np.empty(len(order))
    shares[order] = rivals / np.bincount(canvas.layout.level_at.take(canvas.windows))[levels]
    return shares


def best_share(canvas: Canvas, winners: Winners, share: float, by_level: bool) -> np.ndarray:
    """Which winners are among the best ``share`` of all the canvas's windows.

    A tree's merits favour the fine levels, where objects are rarest. So its windows compete
    ``by_level``, and a level whose windows were mostly rejected leaves its places to the others.
    """
    if (places := round(share * len(canvas.windows))) >= len(winners.windows):
        return np.ones(len(winners.windows), bool)
    ranks = standing(canvas, winners) if by_level else -winners.merits
    return ranks < np.partition(ranks, places)[places]


class Rescored:
    """A screen followed by exact rescoring of its ``best_share``.

    With ``mirror_image`` the templates are the exemplars alone and the image is searched twice, as
    it is and mirrored. Otherwise the templates include the mirrored exemplars.
    """

    def __init__(
        self, templates: Templates, screen: Screen, by_level: bool, mirror_image: bool = False
    ) -> None:
        self.count, self.screen, self.scorer = len(templates), screen, ExactBank(templates)
        self.by_level, self.mirror_image = by_level, mirror_image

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
        chosen = best_share(canvas, winners, share, self.by_level)
        best = Shortlists(self.count, keep)
        self.scorer.score(canvas, np.sort(winners.windows[chosen]), best)
        hits, rest = best.hits(canvas), winners.only(~chosen & (winners.scores > MARGIN))
        if len(rest.windows) == 0:
            return hits
        guessed = Hits(rest.nodes, rest.scores, canvas.frames(rest.windows), rest.windows)
        return Hits.join([hits, guessed]).best_of_each(keep)
