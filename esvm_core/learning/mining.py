"""Hard-negative mining: scan for mistakes, retrain on them, and move on to new images.

All exemplars share one pass over the images. The batches double in size, because a young template
errs on every image and a mature one on hardly any. What a mirrored template finds is, mirrored, a
negative too.
"""

from collections.abc import Callable, Sequence

import numpy as np

from esvm_core import threads
from esvm_core.features import FRAME, STEP
from esvm_core.features.hog import CHANNELS
from esvm_core.learning.framing import Framed
from esvm_core.learning.negatives import Negatives
from esvm_core.learning.solver import Solution, solve
from esvm_core.search.banks import FourierBank
from esvm_core.search.hits import MARGIN, Shortlists
from esvm_core.templates import Templates

NEW_PER_ROUND = 150  # for each mirror side
MOST_KEPT = 2000

#: Trains on (positive, negatives) as bytes, from given alphas, to a given tolerance.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, float], Solution]


def linear_svm(
    positive: np.ndarray, negatives: np.ndarray, alphas: np.ndarray, tolerance: float
) -> Solution:
    """The exemplar SVM itself."""
    as_signed = positive.view(np.int8), negatives.view(np.int8)
    solution = solve(*as_signed, unit=STEP, alphas=alphas, tolerance=tolerance)
    return solution._replace(weights=solution.weights[..., :CHANNELS])


def centred_features(exemplars: Sequence[Framed]) -> Templates:
    """Templates without learning: each object's features less their mean. Each gives itself 1."""
    weights = np.zeros((len(exemplars), FRAME, FRAME, CHANNELS), np.float32)
    for template, (cells, (left, top, right, bottom), _) in zip(weights, exemplars, strict=True):
        x = cells[top:bottom, left:right] * STEP
        template[top:bottom, left:right] = (x - x.mean()) / max(x.var() * x.size, 1e-6)
    extents, boxes = np.array([e.extent for e in exemplars]), np.array([e.box for e in exemplars])
    return Templates(weights, np.zeros(len(exemplars), np.float32), extents, boxes)


def mine(
    exemplars: Sequence[Framed],
    negatives: Negatives,
    progress: bool = False,
    learner: Learner = linear_svm,
    start: Templates | None = None,
) -> Templates:
    """Train one template for each exemplar, improving ``start`` in place if it is given."""
    templates = centred_features(exemplars) if start is None else start
    kept = [np.zeros(0, np.int64)] * len(exemplars)  # each one's negatives: 2 × window + mirrored
    alphas = [np.zeros(0)] * len(exemplars)
    images = [tiles for tiles in negatives.tiles if len(tiles)]

    def retrain(i: int) -> None:
        plain, turned = found.windows(i), found.windows(len(templates) + i)
        new = np.sort(np.concatenate([2 * plain, 2 * turned + 1]))
        if len(new) == 0 and not last:
            return
        windows = np.concatenate([kept[i], new])
        left, top, right, bottom = extent = templates.extents[i]
        positive = np.pad(exemplars[i].cells[top:bottom, left:right], ((0, 0), (0, 0), (0, 1)))
        warm = np.concatenate([alphas[i], np.zeros(len(new))])
        cut = negatives.canvas.cut(windows // 2, extent, mirrored=windows % 2)
        solution = learner(positive, cut, warm, 2e-3 if last else 3e-2)
        templates.weights[i, top:bottom, left:right] = solution.weights
        templates.biases[i] = solution.bias
        # Negatives just outside the margin may matter again, so keep thrice as many as matter now.
        supporting = np.count_nonzero(solution.alphas)
        hardest = np.argsort(-solution.scores, kind="stable")[: min(3 * supporting, MOST_KEPT)]
        kept[i], alphas[i] = windows[hardest], solution.alphas[hardest]

    seen = 0
    with threads.progress_bar("mining", len(images), progress) as bar:
        while seen < len(images):
            batch = images[seen : 2 * seen + 1]
            found = Shortlists(2 * len(templates), NEW_PER_ROUND, MARGIN if seen else -np.inf)
            bank = FourierBank(templates.with_mirrors())
            for first in range(0, len(batch), 50):
                bank.scan(negatives.canvas, found, np.concatenate(batch[first : first + 50]))
                bar.update(len(batch[first : first + 50]))
            seen += len(batch)
            last = seen == len(images)
            list(threads.spread(retrain, range(len(templates))))
    return templates
