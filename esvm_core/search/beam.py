"""A wide, shallow taxonomy, searched with a beam instead of greedily.

A binary tree asks two questions of a vector register that could answer sixteen or thirty-two, and
one wrong turn loses the window. Here templates form families of 16, each summed up by one node, and
in a large ensemble the families form clans of 16 in the same way. The top nodes are scored on every
window. Every (window, node) pair that stands out from ordinary background goes on to that node's 16
children, which fill one vector of the exact kernel. Large windows get a head start.
"""

import numpy as np

from esvm_core.arrays import Arrays, checked
from esvm_core.errors import InputError
from esvm_core.features import Canvas
from esvm_core.kernels.exact import BLOCK
from esvm_core.search.banks import ExactBank, FourierBank, in_rows, union_of
from esvm_core.search.hits import Hits, Shortlists
from esvm_core.templates import Templates

MOST_TOP_NODES = 128  # with more families than this, scan clans instead
CONTRAST = 0.3  # the part of the ensemble's mean taken from each node, to sharpen what is its own
#: Added to a node's score for each doubling of the window. Large windows are few, and each is far
#: likelier to hold an object than a small one.
BONUS_PER_OCTAVE = 0.25
_OCTAVES = 4  # after so many, the bonus lets nearly every good window through, and stops growing
#: For each node we record the scores that these shares of background windows exceed.
SHARES = np.geomspace(1e-4, 1, 17)
_CLAN_WIDENING = 16  # a clan's node is a blurrier guide, so it lets this many times more through
_SPARE_WINDOWS = 40_000  # objects may add the share of so many; twice what a VOC photograph has


def default_share(templates: int) -> float:
    """The share of (window, family) pairs scored exactly: the cost grows as √templates."""
    return min(0.2 / np.sqrt(templates), 1.0)


def level_bonus(canvas: Canvas) -> np.ndarray:
    """What is added to the nodes' scores on each level. It is zero one octave above the finest."""
    octaves = np.log2(canvas.first_scale / canvas.layout.scales)
    return BONUS_PER_OCTAVE * (np.minimum(octaves, _OCTAVES) - 1)


def node_templates(ordered: Templates, spreads: np.ndarray) -> list[Templates]:
    """The nodes above templates that are listed family by family: families, then clans if needed.

    A node is the mean of its templates, each in units of its ``spreads`` over background windows.
    """
    scaled = ordered.weights.reshape(len(ordered), -1) / spreads[:, None]
    common, levels = CONTRAST * scaled.mean(axis=0), []
    for size in (BLOCK, BLOCK * BLOCK)[: 1 + (len(ordered) > BLOCK * MOST_TOP_NODES)]:
        groups = [slice(first, first + size) for first in range(0, len(ordered), size)]
        means = np.array([scaled[group].mean(axis=0) - common for group in groups])
        weights = means.reshape(len(groups), *ordered.weights.shape[1:])
        extents = np.tile(union_of(ordered.extents[None]), (len(groups), 1))
        levels.append(Templates(weights, np.zeros(len(groups), np.float32), extents, extents * 1.0))
    return levels


class Beam:
    """The search. ``index`` holds what ``indexing.learn_beam`` found."""

    def __init__(self, templates: Templates, index: Arrays) -> None:
        self.count = len(templates)
        order = checked(index, "beam-order", np.int64, (self.count,))
        if not np.array_equal(np.sort(order), np.arange(self.count)):
            raise InputError("'beam-order' does not list every template once")
        spreads = checked(index, "beam-spreads", np.float32, (self.count,), 1e-9, 1e9)
        self.nodes = node_templates(templates[order], spreads[order])
        sizes = [len(level) for level in self.nodes]
        levels = checked(index, "beam-levels", np.float32, (sum(sizes), len(SHARES)), -1e9, 1e9)
        self.background = np.split(levels, np.cumsum(sizes)[:-1])
        self.top = FourierBank(self.nodes[-1])
        self.leaves = ExactBank(templates, in_rows(order, BLOCK))
        self.families = None
        if len(self.nodes) > 1:
            self.families = ExactBank(self.nodes[0], in_rows(np.arange(sizes[0]), BLOCK))

    def _beam(self, level: int, share: float, canvas: Canvas) -> Shortlists:
        """Empty lists for one level's nodes, open to the best ``share`` of background scores."""
        scores, windows = self.background[level], len(canvas.windows)
        if share >= 1:
            return Shortlists(len(scores), windows + 1, -np.inf)
        place = np.interp(np.log(max(share, SHARES[0])), np.log(SHARES), np.arange(len(SHARES)))
        below = min(int(place), len(SHARES) - 2)
        part = place - below
        floors = (1 - part) * scores[:, below] + part * scores[:, below + 1]
        places = min(int(share * (windows + _SPARE_WINDOWS)), windows) + 32
        return Shortlists(len(scores), places, floors, level_bonus(canvas))

    def pairs(self, canvas: Canvas, rescore: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The windows and families that are worth scoring exactly."""
        share = default_share(self.count) if rescore is None else rescore
        families = self._beam(0, share, canvas)
        if self.families is None:
            self.top.scan(canvas, families)
        else:
            clans = self._beam(1, _CLAN_WIDENING * share, canvas)
            self.top.scan(canvas, clans)
            nodes, windows, _ = clans.entries()
            self.families.score_pairs(canvas, windows, nodes, families)
        nodes, windows, _ = families.entries()
        return windows, nodes

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits:
        """Each template's ``keep`` best windows among the share that its family sees."""
        best = Shortlists(self.count, keep)
        self.leaves.score_pairs(canvas, *self.pairs(canvas, rescore), best)
        return best.hits(canvas)
