"""A taxonomy as the descent kernels want it: one template for each split, packed into blocks."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from esvm_core.search.banks import union_of
from esvm_core.search.taxonomy import Taxonomy
from esvm_core.templates import Templates


class Gaps(NamedTuple):
    """For each inner node its left child less its right child; last of all, the root itself.

    Attributes
    ----------
    children, pulls : (inner nodes, 2)
        A child scores its parent's score plus its pull times the gap.
    members : (blocks, width)
        The gaps in each block. A block holds whole pieces of the tree, a few levels deep.
    blocks, lanes
        Where in ``members`` each gap is.
    tiers
        The depths at which pieces begin, and a window needs a new block.
    """

    weights: np.ndarray
    biases: np.ndarray
    extents: np.ndarray
    children: np.ndarray
    pulls: np.ndarray
    members: np.ndarray
    blocks: np.ndarray
    lanes: np.ndarray
    tiers: set[int]

    @staticmethod
    def of(templates: Templates, taxonomy: Taxonomy, width: int) -> Gaps:
        """Lay out a tree in blocks of ``width`` gaps. A lone template is split from itself."""
        children = taxonomy.children if len(templates) > 1 else np.zeros((1, 2), np.int64)
        means, (left, right) = taxonomy.means(templates), children.T
        firsts = np.append(left, taxonomy.root)
        weights, biases = means.weights[firsts], means.biases[firsts]
        for gap, node in enumerate(right):  # one by one, to need no third copy of the weights
            weights[gap] -= means.weights[node]
        biases[:-1] -= means.biases[right]
        extents = np.vstack([union_of(means.extents[children]), means.extents[taxonomy.root]])
        sizes = taxonomy.sizes[children]
        pulls = (sizes[:, ::-1] * [1, -1] / sizes.sum(axis=1, keepdims=True)).astype(np.float32)

        # k levels have 2ᵏ - 1 gaps, and the first piece needs a lane for the root as well.
        tiers = {0, *range(int(np.log2(width)), taxonomy.depth, int(np.log2(width + 1)))}
        members = _packed(_pieces(taxonomy, len(children), tiers), width)
        blocks, lanes = np.divmod(np.unique(members, return_index=True)[1], width)
        places = blocks.astype(np.uint32), lanes.astype(np.uint8)
        return Gaps(weights, biases, extents, children, pulls, members, *places, tiers)


def _pieces(taxonomy: Taxonomy, splits: int, tiers: set[int]) -> list[list[int]]:
    """The gaps of each subtree that lies between two tiers."""
    top_of, pieces = np.arange(splits), defaultdict(list)
    for i, pair in enumerate(taxonomy.children):
        for child in pair[pair >= taxonomy.leaves]:
            if taxonomy.depths[child] not in tiers:
                top_of[child - taxonomy.leaves] = top_of[i]
    for gap, top in enumerate([*top_of, 0]):
        pieces[top].append(gap)
    return list(pieces.values())


def _packed(pieces: list[list[int]], width: int) -> np.ndarray:
    """Put each piece, largest first, where it leaves least room. Spare lanes repeat a gap."""
    with_room: list[list[list[int]]] = [[] for _ in range(width + 1)]
    for piece in sorted(pieces, key=len, reverse=True):
        block = next((blocks.pop() for blocks in with_room[len(piece) :] if blocks), []) + piece
        with_room[width - len(block)].append(block)
    return np.array([b + b[:1] * room for room, blocks in enumerate(with_room) for b in blocks])
