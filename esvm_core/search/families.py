"""Learning the wide taxonomy that ``beam`` searches: who belongs together, and what is ordinary."""

from collections.abc import Sequence

import numpy as np

from esvm_core.features import Canvas
from esvm_core.kernels.exact import BLOCK
from esvm_core.search.beam import SHARES, level_bonus, node_templates
from esvm_core.templates import Templates

_PROBES = 1024  # positives on which templates are compared
_BACKGROUND_WINDOWS = 20_000


def _halve(points: np.ndarray, members: np.ndarray, size: int) -> np.ndarray:
    """Reorder ``members`` so that each run of ``size`` is alike, by 2-means with fixed sizes."""
    if len(members) <= size:
        return members
    cut = -(-len(members) // size) // 2 * size
    centred = points[members] - points[members].mean(axis=0)
    direction = centred[np.linalg.norm(centred, axis=1).argmax()]
    for _ in range(10):
        order = np.argsort(centred @ direction, kind="stable")
        direction = centred[order[cut:]].mean(axis=0) - centred[order[:cut]].mean(axis=0)
    return np.concatenate(
        [_halve(points, members[part], size) for part in (order[:cut], order[cut:])]
    )


def _exchange(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Let members change places between families, which halving can no longer do."""
    from scipy.optimize import linear_sum_assignment

    for _ in range(5):
        centres = np.add.reduceat(points[members], np.arange(0, len(members), BLOCK))
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
        liking = np.repeat(centres @ points[members].T, BLOCK, axis=0)[: len(members)]
        members = members[linear_sum_assignment(liking, maximize=True)[1]]
    return members


def family_order(templates: Templates, probes: np.ndarray) -> np.ndarray:
    """The templates listed so that each run of 16, and of 256, ranks the ``probes`` alike."""
    scores = templates.score(probes).T
    scores = np.minimum(scores, np.quantile(scores, 0.99, axis=1, keepdims=True))  # not its own
    points = scores - scores.mean(axis=1, keepdims=True)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    order = _halve(points, np.arange(len(templates)), BLOCK * BLOCK)
    clans = np.split(order, range(BLOCK * BLOCK, len(order), BLOCK * BLOCK))
    return np.concatenate([_exchange(points, _halve(points, clan, BLOCK)) for clan in clans])


def learn_beam(
    templates: Templates, positives: np.ndarray, canvases: Sequence[Canvas], seed: int = 0
) -> dict[str, np.ndarray]:
    """The index of ``Beam``, from (n, 12, 12, 31) positives and some ordinary images."""
    random, each = np.random.default_rng(seed), -(-_BACKGROUND_WINDOWS // len(canvases))
    order = family_order(templates, positives[random.permutation(len(positives))[:_PROBES]])
    drawn = [(canvas, random.choice(canvas.windows, each)) for canvas in canvases]
    few = np.concatenate([canvas.features(windows[: each // 10 + 1]) for canvas, windows in drawn])
    spreads = np.maximum(templates.score(few).std(axis=0), np.float32(1e-3))
    nodes = Templates.join(node_templates(templates[order], spreads[order]))
    scores = np.concatenate(
        [
            nodes.score(canvas.features(windows))
            + level_bonus(canvas)[canvas.layout.level_at.take(windows), None]
            for canvas, windows in drawn
        ]
    )
    levels = np.quantile(scores, 1 - SHARES, axis=0).T.astype(np.float32)
    return {"beam-order": order, "beam-spreads": spreads, "beam-levels": levels}
