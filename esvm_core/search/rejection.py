"""Thresholds that turn every path of a taxonomy into a soft cascade (section 5.2)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from esvm_core.errors import InputError
from esvm_core.features import Canvas
from esvm_core.search.descent import Descent
from esvm_core.search.hits import MARGIN

FEWEST_WINDOWS = 50  # a node that sees fewer shares its threshold with the others at its depth
# Windows of coarse levels overhang the image, and score about so much less for each octave. Without
# this bonus the thresholds would reject large objects first.
REJECTION_BONUS = 0.06


class Paths(NamedTuple):
    """Where windows went, unrejected: (depth, windows) nodes, -1 after the leaf, and scores."""

    nodes: np.ndarray
    scores: np.ndarray


def trace(descent: Descent, canvas: Canvas, windows: np.ndarray) -> Paths:
    """Follow some windows of one image down the tree. Scores include the descent's bonus."""
    windows = np.unique(windows)
    shape = (max(descent.taxonomy.depth, 1), len(windows))
    paths = Paths(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
    column_of = np.zeros(canvas.layout.level_at.size, np.int64)
    column_of[windows] = np.arange(len(windows))
    for depth, level in enumerate(descent.levels(canvas, windows)):
        columns = column_of[level.windows]
        paths.nodes[depth, columns] = level.nodes
        paths.scores[depth, columns] = level.scores + descent.bonuses(canvas, level.windows)
    return paths


def join(paths: Iterable[Paths]) -> Paths:
    """The paths of several images as one set."""
    return Paths(*map(np.hstack, zip(*paths, strict=True)))


def kept_shares(depth: int) -> np.ndarray:
    """Eq. 10: the share of its windows that a node at depth 1, 2, ... lets through."""
    return np.exp((np.arange(1, depth + 1) / depth - 1) / 2)


def thresholds_by_share(descent: Descent, paths: Paths) -> np.ndarray:
    """The paper's thresholds: each node keeps eq. 10's share of the windows that reach it."""
    thresholds = np.full(len(descent.thresholds), -np.inf, np.float32)
    alive = np.arange(paths.nodes.shape[1])
    for depth, kept in enumerate(kept_shares(len(paths.nodes))):
        alive = alive[paths.nodes[depth, alive] >= 0]
        if kept == 1 or len(alive) == 0:
            break
        nodes, scores = paths.nodes[depth, alive], paths.scores[depth, alive]
        thresholds[descent.taxonomy.depths == depth + 1] = np.quantile(scores, 1 - kept)
        order = np.argsort(nodes, kind="stable")
        visited, starts = np.unique(nodes[order], return_index=True)
        for node, seen in zip(visited, np.split(scores[order], starts[1:]), strict=True):
            if len(seen) >= FEWEST_WINDOWS:
                thresholds[node] = np.quantile(seen, 1 - kept)
        alive = alive[scores >= thresholds[nodes]]
    return thresholds


def thresholds_by_recall(descent: Descent, paths: Paths, recall: float) -> np.ndarray:
    """Thresholds under which at least ``recall`` of these windows, all on objects, reach a leaf.

    Objects are too few to give each node its own, so each depth has one threshold and may lose an
    equal share. None is above -1, where a score is a hit in its own right.
    """
    if not 0 < recall <= 1:
        raise InputError(f"recall must be above 0 and at most 1, not {recall}")
    thresholds = np.full(len(descent.thresholds), -np.inf, np.float32)
    levels, count = paths.nodes.shape
    alive = np.ones(count, bool)
    for depth in range(levels):
        here = alive & (paths.nodes[depth] >= 0)
        may_lose = int((1 - recall) * count * (depth + 1) / levels) - int((~alive).sum())
        if here.any():
            ranked = np.sort(paths.scores[depth, here])
            threshold = min(ranked[min(may_lose, len(ranked) - 1)], MARGIN)
            thresholds[descent.taxonomy.depths == depth + 1] = threshold
            alive &= ~here | (paths.scores[depth] >= threshold)
    return thresholds
