"""The search methods by name: what each has to learn beforehand, and how it is put together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from esvm_core.arrays import Arrays, checked
from esvm_core.errors import InputError
from esvm_core.features import Canvas
from esvm_core.features.hog import CHANNELS
from esvm_core.search.banks import ExactBank
from esvm_core.search.beam import Beam
from esvm_core.search.codebook import Codebook
from esvm_core.search.descent import Descent
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits
from esvm_core.search.rejection import REJECTION_BONUS
from esvm_core.search.rescoring import Rescored
from esvm_core.search.tables import FlatTables
from esvm_core.search.taxonomy import Taxonomy
from esvm_core.templates import Templates


class Search(Protocol):
    """What all methods have in common."""

    def hits(self, canvas: Canvas, keep: int = 10, rescore: float | None = None) -> Hits: ...


class Switches(NamedTuple):
    """The paper's eight variants are the settings of these three."""

    quantise: bool
    flip: bool
    reject: bool

    @property
    def tree(self) -> str:
        """The name, in an index, of the taxonomy that this variant descends."""
        return "tree-flip" if self.flip else "tree"


TREES = {
    "vq-" * quantise + "tree" + "-flip" * flip + "-rej" * reject: Switches(quantise, flip, reject)
    for quantise in (False, True)
    for reject in (False, True)
    for flip in (False, True)
}
METHODS = ("exhaustive", "ftvq", *TREES, "beam")


def check_methods(methods: str | Sequence[str]) -> list[str]:
    """One name or several as a list without repeats, or an error that lists the known ones."""
    methods = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    for method in methods:
        if method not in METHODS:
            raise InputError(f"there is no method {method!r}; choose from: {', '.join(METHODS)}")
    return methods


def searched(method: str, templates: Templates) -> Templates:
    """The exemplars' templates and their mirror images, unless the method mirrors the image."""
    if templates.weights.shape[3] != CHANNELS and method != "exhaustive":
        raise InputError(f"distance functions can only be searched exhaustively, not by {method}")
    return templates if method in TREES and not TREES[method].flip else templates.with_mirrors()


def make_descent(method: str, templates: Templates, index: Arrays, reject: bool = True) -> Descent:
    """One variant's tree over its ``searched`` templates; without thresholds unless ``reject``."""
    switches = TREES[method]
    taxonomy = Taxonomy(checked(index, switches.tree, np.int64, (len(templates) - 1, 2)))
    thresholds = None
    if switches.reject and reject:
        thresholds = checked(index, f"thresholds-{method}", np.float32, (2 * len(templates) - 1,))
    codebook = _codebook(index) if switches.quantise else None
    return Descent(templates, taxonomy, codebook, thresholds, REJECTION_BONUS)


def make_search(method: str, templates: Templates, index: Arrays) -> Search:
    """Lay out N exemplars' templates for one method. ``index`` is what ``indexing`` learned."""
    templates = searched(method, templates)
    if method in TREES:
        descent = make_descent(method, templates, index)
        return Rescored(descent, ExactBank(templates), True, mirror_image=not TREES[method].flip)
    if method == "ftvq":
        return Rescored(FlatTables(templates, _codebook(index)), ExactBank(templates), False)
    return Beam(templates, index) if method == "beam" else Exhaustive(templates)


def _codebook(index: Arrays) -> Codebook:
    return Codebook(checked(index, "codebook", np.uint8, (None, None)))
