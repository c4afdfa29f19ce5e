import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.features import STEP
from esvm_core.learning.framing import frame
from esvm_core.learning.mining import centred_features, mine
from esvm_core.learning.negatives import Negatives
from esvm_core.learning.solver import objective, solve
from tests import oracles
from tests.builders import assert_same, lettered, letters


@pytest.fixture(scope="module")
def framed():
    return [frame(Canvas.of(s.image()), s.objects[0].box) for s in letters("FZF")]


@pytest.fixture(scope="module")
def backgrounds():
    random = np.random.default_rng(0)
    return [lettered("", random, size=size) for size in [(90, 100), (9, 9), (70, 190)] * 3]


def test_mining_nearly_solves_the_svm_over_all_windows_and_their_mirrors(framed, backgrounds):
    templates = mine(framed[:1], Negatives.of(backgrounds))
    canvases = [Canvas.of(sample.image()) for sample in backgrounds]
    windows = np.concatenate([oracles.windows_of(c, c.cells[..., :31]) for c in canvases])
    left, top, right, bottom = framed[0].extent
    examples = np.concatenate([[framed[0].cells], windows, oracles.mirror(windows)])
    examples = examples[:, top:bottom, left:right] * np.float32(STEP)
    best = solve(examples[0], examples[1:])
    mined = objective(templates.cropped(0), templates.biases[0], examples[0], examples[1:])
    assert mined == pytest.approx(objective(*best[:2], examples[0], examples[1:]), rel=0.05)
    assert np.count_nonzero(templates.weights) == np.count_nonzero(templates.cropped(0))


def test_sharing_a_pass_changes_no_exemplar(framed, backgrounds):
    negatives = Negatives.of(backgrounds)
    together = mine(framed, negatives)
    for i, exemplar in enumerate(framed):
        assert_same(together[i], mine([exemplar], negatives))


def test_unlearned_templates_are_centred_and_give_their_own_positive_one(framed):
    templates = centred_features(framed)
    np.testing.assert_allclose(templates.weights.sum(axis=(1, 2, 3)), 0, atol=1e-4)
    scores = templates.score(np.array([exemplar.cells for exemplar in framed]) * STEP)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-4)
