"""Letting the whole ensemble look at the windows that a quick search liked best (section 5.4)."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from esvm_core.boxes import mirror_boxes
from esvm_core.features import Canvas
from esvm_core.search.hits import MARGIN, Hits, Winners

RESCORED_SHARE = 0.05


class Screen(Protocol):
    """A quick search that gives each window at most one template and an approximate score."""

    def winners(self, canvas: Canvas) -> Winners: ...


class Scorer(Protocol):
    """The exact scores of ``count`` templates, on chosen windows."""

    count: int

    def best(self, canvas: Canvas, windows: np.ndarray, keep: int) -> Hits: ...


def quotas(entrants: np.ndarray, sizes: np.ndarray, places: int) -> np.ndarray:
    """Share out fewer ``places`` than there are entrants, among levels of ``sizes`` windows.

    Each place goes to the level that has had the smallest share so far, the coarsest on a tie.
    """
    entrants = np.minimum(entrants, places + 1)
    levels = np.repeat(np.arange(len(sizes)), entrants)
    had = (np.arange(len(levels)) - (entrants.cumsum() - entrants)[levels]) / sizes[levels]
    cut = np.partition(had, places)[places]
    sure, tied = levels[had < cut], levels[had == cut]
    return np.bincount(np.append(sure, tied[::-1][: places - len(sure)]), minlength=len(sizes))


def _first_loser(merits: np.ndarray, places: int) -> float:
    return np.partition(merits, -1 - places)[-1 - places] if places < len(merits) else -np.inf


def best_share(canvas: Canvas, winners: Winners, share: float, by_level: bool) -> np.ndarray:
    """Which winners are among the best ``share`` of all the canvas's windows.

    A tree's merits favour the fine levels, where objects are rarest. So its windows compete
    ``by_level``, and a level whose windows were mostly rejected leaves its places to the others.
    Windows that tie with the first loser lose too, so a blank image costs nothing.
    """
    if (places := round(share * len(canvas.windows))) >= len(winners.windows):
        return np.ones(len(winners.windows), bool)
    if not by_level:
        return winners.merits > _first_loser(winners.merits, places)
    levels = canvas.layout.level_at.take(winners.windows)
    entrants = np.bincount(levels, minlength=len(canvas.layout.counts))
    merits, ends = winners.merits.take(np.argsort(levels, kind="stable")), entrants.cumsum()
    bars = [
        _first_loser(merits[end - count : end], quota)
        for end, count, quota in zip(
            ends, entrants, quotas(entrants, canvas.layout.counts, places), strict=True
        )
    ]
    return winners.merits > np.take(bars, levels)


@dataclass
class Rescored:
    """A screen followed by exact rescoring of its ``best_share``.

    With ``mirror_image`` the templates are the exemplars alone and the image is searched twice, as
    it is and mirrored. Otherwise the templates include the mirrored exemplars.
    """

    screen: Screen
    scorer: Scorer
    by_level: bool
    mirror_image: bool = False

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows, after rescoring a share of all the windows."""
        share = RESCORED_SHARE if rescore is None else rescore
        hits = self._one_side(canvas, keep, share)
        if not self.mirror_image:
            return hits
        turned = self._one_side(canvas.of_mirrored_image(), keep, share)
        frames = mirror_boxes(turned.frames, canvas.pixels.shape[1])
        mirrors = turned.templates + self.scorer.count
        return Hits.join([hits, replace(turned, templates=mirrors, frames=frames)])

    def _one_side(self, canvas: Canvas, keep: int, share: float) -> Hits:
        winners = self.screen.winners(canvas)
        chosen = best_share(canvas, winners, share, self.by_level)
        hits = self.scorer.best(canvas, np.sort(winners.windows[chosen]), keep)
        rest = winners.only(~chosen & (winners.scores > MARGIN))
        if len(rest.windows) == 0:
            return hits
        guessed = Hits(rest.nodes, rest.scores, canvas.frames(rest.windows), rest.windows)
        return Hits.join([hits, guessed]).best_of_each(keep)
