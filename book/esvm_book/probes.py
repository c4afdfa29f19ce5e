"""Judging the shortcuts of Part II on the windows that the exhaustive search wants.

The chapters use these measures on rendered scenes, and data_scripts/taxonomy_study.py on VOC.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from esvm_core import Canvas
from esvm_core.boxes import iou, mirror_boxes
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.data.dataset import Sample
from esvm_core.features import FRAME
from esvm_core.search import rejection
from esvm_core.search.codebook import Codebook
from esvm_core.search.descent import Descent
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.hits import Hits
from esvm_core.search.rescoring import RESCORED_SHARE, best_share
from esvm_core.templates import Templates


class Probe(NamedTuple):
    """An image's pyramid and some of its windows."""

    canvas: Canvas
    windows: np.ndarray


def _objects(sample: Sample, label: str) -> np.ndarray:
    boxes = [o.box for o in sample.objects if o.label == label and not o.difficult]
    return np.reshape(boxes, (-1, 4))


def _scores_on(objects: np.ndarray, hits: Hits, templates: Templates) -> np.ndarray:
    """(objects, hits): each hit's score if it is on that object, and otherwise minus infinity."""
    close = iou(objects, hits.place(templates.boxes)) >= POSITIVE_OVERLAP
    return np.where(close, hits.scores, -np.inf)


def probe(samples: Iterable[Sample], label: str, templates: Templates) -> list[Probe]:
    """In each image, the best window on every object that is hit at all and is not difficult."""
    search, probes = Exhaustive(templates), []
    for sample in samples:
        canvas = Canvas.of(sample.image())
        hits = search.hits(canvas)
        scores = _scores_on(_objects(sample, label), hits, templates)
        best = [row.argmax() for row in scores if np.isfinite(row).any()]
        probes.append(Probe(canvas, np.unique(hits.windows[best])))
    return probes


def at_random(probes: Iterable[Probe], count: int, seed: int = 0) -> list[Probe]:
    """The same images with up to `count` random windows each: nearly all are background."""
    random = np.random.default_rng(seed)
    return [Probe(c, np.sort(random.permutation(c.windows)[:count])) for c, _ in probes]


def features(probes: Iterable[Probe]) -> np.ndarray:
    """The (windows, 12, 12, 31) features of all the probes' windows."""
    return np.concatenate([canvas.features(windows) for canvas, windows in probes])


def nth(probes: Iterable[Probe], index: int) -> Probe:
    """One of the windows, numbered as in `features`, with its image."""
    return [Probe(c, windows[[i]]) for c, windows in probes for i in range(len(windows))][index]


def showpiece(probes: Sequence[Probe], templates: Templates) -> int:
    """The number of the window that scores highest, among those in the brighter images."""
    brightness = np.array([canvas.pixels.mean() for canvas, windows in probes for _ in windows])
    scores = templates.score(features(probes)).max(axis=1)
    return int(np.where(brightness >= np.median(brightness), scores, -np.inf).argmax())


def paths(descent: Descent, probes: Iterable[Probe]) -> rejection.Paths:
    """Where all the probes' windows go in a tree."""
    return rejection.join(rejection.trace(descent, canvas, windows) for canvas, windows in probes)


def top_left(templates: Templates) -> Templates:
    """The same templates, moved from the middle of the frame to its corner."""
    weights, shifts = np.zeros_like(templates.weights), templates.extents[:, [0, 1, 0, 1]]
    for i, (left, top, _, _) in enumerate(shifts):
        weights[i, : FRAME - top, : FRAME - left] = templates.weights[i, top:, left:]
    return Templates(
        weights, templates.biases, templates.extents - shifts, templates.boxes - shifts
    )


def greedy_ranks(
    descent: Descent, templates: Templates, probes: Sequence[Probe]
) -> tuple[np.ndarray, np.ndarray]:
    """For each window: how many templates beat the leaf it reaches, and the best by how much."""
    nodes, scores = paths(descent, probes).nodes, templates.score(features(probes))
    each = np.arange(len(scores))
    reached = scores[each, nodes[(nodes >= 0).sum(axis=0) - 1, each]]
    return (scores > reached[:, None]).sum(axis=1), scores.max(axis=1) - reached


def rescored(descent: Descent, probes: Iterable[Probe]) -> np.ndarray:
    """Whether each window's path scores it highly enough, within its level, to be rescored."""
    chosen = []
    for canvas, windows in probes:
        winners = descent.winners(canvas)
        best = best_share(canvas, winners, RESCORED_SHARE, by_level=True)
        chosen.append(np.isin(windows, winners.windows[best]))
    return np.concatenate(chosen)


class Survival(NamedTuple):
    """For each window: whether it passes every test, and at how many levels it is scored."""

    kept: np.ndarray
    levels: np.ndarray


def survival(traced: rejection.Paths, thresholds: np.ndarray) -> Survival:
    """What thresholds would have done to windows that were traced without them."""
    visited = traced.nodes >= 0
    alive = np.logical_and.accumulate(~visited | (traced.scores >= thresholds[traced.nodes]))
    return Survival(alive[-1], 1 + (alive[:-1] & visited[1:]).sum(axis=0))


def quantised(codebook: Codebook, probes: Iterable[Probe]) -> np.ndarray:
    """Like `features`, but with every cell replaced by its codeword."""
    parts = []
    for canvas, windows in probes:
        frames = np.lib.stride_tricks.sliding_window_view(codebook.codes(canvas), (FRAME, FRAME))
        parts.append(codebook.centroids[frames[np.divmod(windows, canvas.cells.shape[1])]])
    return np.concatenate(parts)


def quantisation_errors(
    codebook: Codebook, templates: Templates, probes: Sequence[Probe]
) -> dict[str, float]:
    """What a codebook does to the features, to all scores, and to each window's best template."""
    exact, coarse = features(probes), quantised(codebook, probes)
    before, after = templates.score(exact), templates.score(coarse)
    best = before.argmax(axis=1)
    return {
        "feature_error": float(np.linalg.norm(coarse - exact) / np.linalg.norm(exact)),
        "score_error": float(np.sqrt(np.mean((after - before) ** 2))),
        "best_score_change": float((after - before)[np.arange(len(best)), best].mean()),
        "same_template": float(np.mean(after.argmax(axis=1) == best)),
    }


def both_mirrorings(samples: Iterable[Sample], label: str, templates: Templates) -> np.ndarray:
    """(objects, 2) best scores: by mirroring the templates, and by mirroring the image.

    Objects that either way does not hit at all are left out.
    """
    turned, best = templates.mirrored(), []
    mirrored_search, plain_search = Exhaustive(turned), Exhaustive(templates)
    for sample in samples:
        canvas, objects = Canvas.of(sample.image()), _objects(sample, label)
        one = _scores_on(objects, mirrored_search.hits(canvas), turned)
        hits = plain_search.hits(canvas.of_mirrored_image())
        other = _scores_on(mirror_boxes(objects, sample.width), hits, templates)
        best.append(np.column_stack([s.max(axis=1, initial=-np.inf) for s in (one, other)]))
    pairs = np.concatenate(best)
    return pairs[np.isfinite(pairs).all(axis=1)]
