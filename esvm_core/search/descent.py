"""Greedy descent of a taxonomy, by dot products (eq. 8) or by table lookups (eq. 11)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import pairwise

import numpy as np

from esvm_core import threads
from esvm_core.errors import InputError
from esvm_core.features import FRAME, Canvas
from esvm_core.features.pyramid import LEVELS_PER_OCTAVE
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import aligned_zeros
from esvm_core.kernels.tables import WIDTH, sum_blocks
from esvm_core.kernels.tree import GAPS, dot_blocks, group, step_down
from esvm_core.search.banks import as_int8, per_byte, union_of
from esvm_core.search.codebook import Codebook
from esvm_core.search.gaps import Gaps
from esvm_core.search.hits import Winners
from esvm_core.search.tables import lookup_tables
from esvm_core.search.taxonomy import Taxonomy
from esvm_core.templates import Templates

_MOST_AT_ONCE = 2**16  # windows, so that a large image needs no more memory for their sums


class Descent:
    """Leads each window to one leaf.

    Parameters
    ----------
    codebook
        If given, nodes are lookup tables.
    thresholds : (nodes,) float32
        If given, a window that enters a node with a lower score is rejected.
    bonus
        For that test alone, a score gains so much for each octave by which the image was shrunk.
    """

    def __init__(
        self,
        templates: Templates,
        taxonomy: Taxonomy,
        codebook: Codebook | None = None,
        thresholds: np.ndarray | None = None,
        bonus: float = 0,
    ) -> None:
        if taxonomy.leaves != len(templates):
            raise InputError(
                f"the taxonomy has {taxonomy.leaves} leaves for {len(templates)} templates"
            )
        self.taxonomy, self.codebook, self.bonus = taxonomy, codebook, bonus
        self.thresholds = np.full(2 * len(templates) - 1, -np.inf, np.float32)
        if thresholds is not None:
            self.thresholds[:] = thresholds
        gaps = Gaps.of(templates, taxonomy, GAPS if codebook is None else WIDTH)
        if codebook is not None:
            self.blocks, steps = lookup_tables(gaps.weights, gaps.members, codebook)
        else:
            self.blocks = aligned_zeros((*gaps.members.shape, FRAME, FRAME, DEPTH), np.int8)
            steps = np.zeros(gaps.members.shape, np.float32)
            for i, members in enumerate(gaps.members):
                self.blocks[i], steps[i] = as_int8(per_byte(gaps.weights[members]))
        self._extents, self._tiers = union_of(gaps.extents[gaps.members]), gaps.tiers
        steps = steps[gaps.blocks, gaps.lanes]
        self._root = (gaps.lanes[-1], steps[-1], gaps.biases[-1])

        # Leaves come first among the nodes. Each is its own child, and has no gap.
        stay = np.repeat(np.arange(len(templates))[:, None], 2, axis=1)
        self._block_of, *by_node = (
            np.insert(part, np.zeros(len(templates), int), 0, axis=0)
            for part in (gaps.blocks, gaps.pulls, gaps.lanes, steps, gaps.biases)
        )
        self._tree = (np.vstack([stay, gaps.children]).astype(np.uint64), *by_node)

    def rejecting(self, thresholds: np.ndarray) -> Descent:
        """The same tree, sharing its memory, with other thresholds."""
        other = copy(self)
        other.thresholds = np.broadcast_to(thresholds, self.thresholds.shape).astype(np.float32)
        return other

    def bonuses(self, canvas: Canvas, windows: np.ndarray) -> np.ndarray:
        """What is added to each window's scores before they meet the thresholds."""
        return canvas.layout.level_at.take(windows) * np.float32(self.bonus / LEVELS_PER_OCTAVE)

    def stages(
        self, canvas: Canvas, windows: np.ndarray, pauses: Iterable[int] = (), reject: bool = True
    ) -> Iterator[tuple[Winners, np.ndarray]]:
        """Descend, pausing at these depths and wherever the windows need new blocks.

        Yields those that were under way, and which of them met the thresholds since the last pause.
        The others go no further if ``reject``.
        """
        windows = canvas.checked(windows)
        leaves, nothing = self.taxonomy.leaves, np.zeros(len(windows), np.float32)
        level, rows = Winners(windows, np.full(len(windows), leaves), nothing, nothing), windows
        for depths in pairwise(sorted({*self._tiers, *pauses, max(self.taxonomy.depth, 1)})):
            if depths[0] in self._tiers:
                sums, rows = self._sums(canvas, level)
            if depths[0] == 0:
                lane, step, bias = self._root
                level = level._replace(scores=sums[:, lane].astype(np.float32) * step + bias)
            tests = self.thresholds, self.bonuses(canvas, level.windows)
            *parts, passed = step_down(level[1:], rows, sums, depths, self._tree, *tests)
            yield (level := Winners(level.windows, *parts)), passed
            going_on = (level.nodes >= leaves) & (passed if reject else True)
            if not going_on.any():
                return
            if not going_on.all():
                level, rows = level.only(going_on), rows.compress(going_on)

    def levels(self, canvas: Canvas, windows: np.ndarray | None = None) -> Iterator[Winners]:
        """For depth 1, 2, ...: the windows that got this far, their nodes and their scores."""
        windows = canvas.windows if windows is None else windows
        stages = self.stages(canvas, windows, range(self.taxonomy.depth))
        return (level.only(passed) for level, passed in stages)

    def _sums(self, canvas: Canvas, level: Winners) -> tuple[np.ndarray, np.ndarray]:
        """The products of each window with its node's block, and which row is each window's."""
        grouped, starts, rows = group(level.windows, level.nodes, self._block_of, len(self.blocks))
        if self.codebook is None:
            return dot_blocks(canvas.cells, self.blocks, self._extents, grouped, starts), rows
        codes = self.codebook.codes(canvas)
        return sum_blocks(codes, self.blocks, self._extents, grouped, starts), rows

    def winners(self, canvas: Canvas) -> Winners:
        """The windows that reach a leaf, in no particular order."""
        count = max(threads.available(), len(canvas.windows) // _MOST_AT_ONCE)

        def at_leaves(share: np.ndarray) -> list[Winners]:
            stages, leaves = self.stages(canvas, share), self.taxonomy.leaves
            return [level.only(passed & (level.nodes < leaves)) for level, passed in stages]

        found = threads.spread(at_leaves, np.array_split(canvas.windows, count))
        return Winners.join([part for parts in found for part in parts])
