from dataclasses import replace

import numpy as np
import pytest

from esvm_core import Canvas, InputError
from esvm_core.features import STEP
from esvm_core.search.banks import ExactBank
from esvm_core.search.hits import Shortlists
from tests import oracles
from tests.builders import clutter, random_templates


def assert_scores(canvas, templates, tolerance):
    bank, expected = ExactBank(templates), oracles.scores(canvas, templates)
    for keep, floor in [(len(canvas.windows), -np.inf), (5, -1)]:
        best = Shortlists(len(templates), keep, floor)
        bank.score(canvas, canvas.windows, best)
        oracles.assert_best_windows(canvas, best.entries(), expected, keep, tolerance, floor)


@pytest.mark.parametrize("count, channels", [(1, 31), (16, 31), (35, 31), (3, 62)])
def test_every_score_is_near_float64(count, channels):
    random = np.random.default_rng(count)
    canvas = Canvas.of(clutter(random, *random.integers(20, 100, 2)))
    assert_scores(canvas, random_templates(random, count, channels), 0.02)


def test_weights_that_are_bytes_already_give_exact_sums_even_at_their_extremes():
    random = np.random.default_rng(0)
    canvas = Canvas.of(clutter(random, 100, 100))
    canvas.cells[..., :31] = random.choice([127, 127, 127, 0, 1], canvas.cells[..., :31].shape)
    whole = random.integers(-127, 128, (18, 12, 12, 31))
    whole[0], whole[1], whole[:, 0, 0, 0] = 127, -127, 127
    templates = replace(
        random_templates(random, 18),
        weights=(whole / STEP / 2**20).astype(np.float32),
        extents=np.tile([0, 0, 12, 12], (18, 1)),
    )
    assert_scores(canvas, templates, 2e-5)


def test_pairs_reach_only_their_own_block():
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random, 60, 60)), random_templates(random, 40)
    bank, best = ExactBank(templates), Shortlists(40, 20, -np.inf)
    windows, blocks = random.choice(canvas.windows, 10, replace=False), np.array([0] * 9 + [2])
    bank.score_pairs(canvas, windows, blocks, best)
    expected = [(t, w) for w, b in zip(windows, blocks, strict=True) for t in bank.members[b]]
    listed = zip(*best.entries()[:2], strict=True)
    assert sorted(listed) == sorted(pair for pair in expected if pair[0] >= 0)


def test_foreign_windows_and_too_few_shortlists_are_refused():
    random = np.random.default_rng(0)
    canvas, bank = Canvas.of(clutter(random, 60, 60)), ExactBank(random_templates(random, 3))
    for windows, lists in [([canvas.cells.size], 3), (canvas.windows, 2)]:
        with pytest.raises(InputError):
            bank.score(canvas, np.array(windows), Shortlists(lists, 5))
