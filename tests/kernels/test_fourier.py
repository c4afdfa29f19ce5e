import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.search.banks import ExactBank, FourierBank
from esvm_core.search.hits import Shortlists
from tests import oracles
from tests.builders import clutter, random_templates


@pytest.mark.parametrize(
    "count, channels, shape",
    [(1, 31, (20, 20)), (33, 31, (77, 101)), (17, 31, (30, 400)), (3, 62, (180, 40))],
)
def test_every_score_is_near_float64(count, channels, shape):
    random = np.random.default_rng(count)
    canvas = Canvas.of(clutter(random, *shape))
    templates = random_templates(random, count, channels)
    bank, expected = FourierBank(templates), oracles.scores(canvas, templates)
    for keep, floor in [(len(canvas.windows), -np.inf), (5, -1)]:
        best = Shortlists(count, keep, floor)
        bank.scan(canvas, best)
        oracles.assert_best_windows(canvas, best.entries(), expected, keep, 0.02, floor)


@pytest.mark.parametrize("kernel", ["Fourier", "exact"])
def test_each_level_gets_its_bonus_and_the_last_serves_the_rest(kernel):
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random)), random_templates(random, 17)
    bonus, levels = np.array([-0.5, 0, 0.3, -0.2, 0.6]), canvas.layout.level_at.take(canvas.windows)
    expected = oracles.scores(canvas, templates) + bonus[np.minimum(levels, 4), None]
    best = Shortlists(17, 20, -1, bonus)
    if kernel == "Fourier":
        FourierBank(templates).scan(canvas, best)
    else:
        ExactBank(templates).score(canvas, canvas.windows, best)
    oracles.assert_best_windows(canvas, best.entries(), expected, 20, 0.02)


def test_scanning_the_tiles_one_by_one_changes_nothing():
    random = np.random.default_rng(0)
    canvas, bank = Canvas.of(clutter(random)), FourierBank(random_templates(random, 3))
    whole, pieces = Shortlists(3, 50), Shortlists(3, 50)
    bank.scan(canvas, whole)
    for tile in canvas.layout.tiles:
        bank.scan(canvas, pieces, np.array([tile]))
    assert len(canvas.layout.tiles) > 1 and len(whole.entries()[0]) > 0
    np.testing.assert_equal(whole.entries(), pieces.entries())


def test_zero_weights_and_a_blank_image_give_the_bias():
    random = np.random.default_rng(0)
    templates = random_templates(random, 2)
    templates.weights[0] = 0
    for image, constant in [(clutter(random, 40, 40), [0]), (np.zeros((40, 40), np.uint8), [0, 1])]:
        best = Shortlists(2, 1000, -np.inf)
        FourierBank(templates).scan(Canvas.of(image), best)
        numbers, _, scores = best.entries()
        for template in constant:
            assert np.unique(scores[numbers == template]) == templates.biases[template]
