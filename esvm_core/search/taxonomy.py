"""A binary tree over templates, in which those that fire together share a branch (section 4)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from esvm_core.errors import InputError
from esvm_core.templates import Templates


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """A tree over n templates.

    Nodes 0..n-1 are the leaves, one for each template. Node n + i has the two nodes
    ``children[i]`` below it, and the root is node n. Parents come before their inner children.
    """

    children: np.ndarray

    def __post_init__(self) -> None:
        n = self.leaves
        others = np.setdiff1d(np.arange(2 * n - 1), [self.root])
        parents = n + np.arange(n - 1)[:, None]
        if (
            not np.array_equal(np.sort(self.children, axis=None), others)
            or ((self.children >= n) & (self.children <= parents)).any()
        ):
            raise InputError("the taxonomy is not a tree over all the templates")

    @property
    def leaves(self) -> int:
        """The number of templates."""
        return len(self.children) + 1

    @property
    def root(self) -> int:
        """The top node; a single template is its own root."""
        return self.leaves if len(self.children) else 0

    def fold(self, values: np.ndarray, combine: Callable = np.add) -> np.ndarray:
        """Extend one value for each leaf to one for each node, by combining children."""
        folded = np.concatenate([values, np.empty_like(values[1:])])
        for i, (left, right) in reversed(list(enumerate(self.children))):
            folded[self.leaves + i] = combine(folded[left], folded[right])
        return folded

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of templates below each node."""
        return self.fold(np.ones(self.leaves, np.int64))

    @cached_property
    def depths(self) -> np.ndarray:
        """The number of steps from the root to each node."""
        depths = np.zeros(2 * self.leaves - 1, np.int64)
        for i, pair in enumerate(self.children):
            depths[pair] = depths[self.leaves + i] + 1
        return depths

    @cached_property
    def depth(self) -> int:
        """The number of steps to the deepest leaf."""
        return int(self.depths.max())

    @property
    def balance(self) -> float:
        """The mean, over all splits, of the smaller side's size over the larger's (eq. 2)."""
        sides = self.sizes[self.children]
        return float((sides.min(axis=1) / sides.max(axis=1)).mean()) if len(sides) else 1.0

    def members(self, node: int) -> np.ndarray:
        """The templates below a node, from left to right."""
        if node < self.leaves:
            return np.array([node])
        return np.concatenate([self.members(child) for child in self.children[node - self.leaves]])

    def means(self, templates: Templates) -> Templates:
        """Every node as a template: the mean weights (eq. 6) and the mean bias of its members."""
        sizes = self.sizes.astype(np.float32)
        weights = self.fold(templates.weights)
        weights /= sizes[:, None, None, None]
        extents = self.fold(
            templates.extents, lambda a, b: [*map(min, a[:2], b[:2]), *map(max, a[2:], b[2:])]
        )
        boxes = self.fold(templates.boxes) / sizes[:, None]
        return Templates(weights, self.fold(templates.biases) / sizes, extents, boxes)


def grow(count: int, split: Callable[[np.ndarray], np.ndarray]) -> Taxonomy:
    """Algorithm 1: ``split(members)`` marks one side, and both sides are split again."""
    groups, children = [np.arange(count)] if count > 1 else [], []
    for members in groups:  # the list grows as we go
        side = split(members) if len(members) > 2 else np.array([False, True])
        if side.all() or not side.any():  # duplicates give a clustering nothing to go by
            side = np.arange(len(members)) >= len(members) // 2
        for part in (members[~side], members[side]):
            children.append(part[0] if len(part) == 1 else count + len(groups))
            if len(part) > 1:
                groups.append(part)
    return Taxonomy(np.array(children, np.int64).reshape(-1, 2))


def affinity(templates: Templates, positives: np.ndarray) -> np.ndarray:
    """S of eqs. 4 and 5: how highly two templates score each other's (n, 12, 12, 31) positives."""
    scores = templates.score(positives)
    return (scores + scores.T) / 2


def second_eigenvector(similarity: np.ndarray) -> np.ndarray:
    """The relaxed normalised cut of a symmetric matrix: its signs split the members in two.

    Eq. 3 needs entries that are not negative, and scores mostly are, so we shift them first.
    """
    from scipy.sparse.linalg import eigsh

    normalised = similarity - similarity.min() + np.float32(1e-6)
    np.fill_diagonal(normalised, 0)  # as in Ng, Jordan and Weiss: no template vouches for itself
    root_degree = np.sqrt(normalised.sum(axis=1))
    normalised /= root_degree
    normalised /= root_degree[:, None]
    if len(normalised) <= 100:
        return np.linalg.eigh(normalised)[1][:, -2]
    start = np.random.default_rng(0).random(len(normalised), np.float32)
    return eigsh(normalised, 2, which="LA", v0=start, tol=1e-4)[1][:, 0]


def spectral_taxonomy(similarity: np.ndarray) -> Taxonomy:
    """Split an ``affinity`` matrix again and again by its second eigenvector."""
    return grow(
        len(similarity), lambda kept: second_eigenvector(similarity[np.ix_(kept, kept)]) > 0
    )


def kmeans_taxonomy(templates: Templates, seed: int = 0) -> Taxonomy:
    """The tree that the paper compares with: 2-means on the weights, again and again."""
    from sklearn.cluster import KMeans

    points = templates.weights.reshape(len(templates), -1)

    def split(members: np.ndarray) -> np.ndarray:
        if (points[members] == points[members[0]]).all():
            return np.zeros(len(members), bool)
        return KMeans(2, n_init=1, random_state=seed).fit_predict(points[members]) == 1

    return grow(len(points), split)
