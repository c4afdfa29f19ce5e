import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.search.descent import Descent
from esvm_core.search.taxonomy import grow
from tests import oracles
from tests.builders import clutter, random_codebook, random_templates


@pytest.mark.parametrize("count", [1, 2, 3, 21, 90])
@pytest.mark.parametrize("quantise", [False, True])
def test_each_window_steps_to_the_child_with_the_better_mean_score(count, quantise):
    random = np.random.default_rng(count)
    canvas, templates = Canvas.of(clutter(random, 77, 101)), random_templates(random, count)
    tree = grow(count, lambda members: random.random(len(members)) < 0.5)
    codebook = random_codebook(random, canvas) if quantise else None
    cells = codebook.centroids[codebook.codes(canvas)] if quantise else None
    leaves = oracles.scores(canvas, templates, cells)
    means = np.array([leaves[:, tree.members(node)].mean(axis=1) for node in range(2 * count - 1)])
    children = tree.children if count > 1 else np.zeros((1, 2), int)
    tolerance = 1e-3 if quantise else 0.01

    at, descent = np.full(len(leaves), count), Descent(templates, tree, codebook)
    totals = np.zeros(len(leaves))
    for depth, (windows, nodes, scores, merits) in enumerate(descent.levels(canvas), 1):
        rows = np.searchsorted(canvas.windows, windows)
        assert sorted(rows) == list(np.flatnonzero(at >= count))
        pairs = children[at[rows] - count].T
        assert (pairs == nodes).any(axis=0).all()
        np.testing.assert_allclose(scores, means[nodes, rows], atol=tolerance)
        np.testing.assert_allclose(scores, means[pairs, rows].max(axis=0), atol=tolerance)
        at[rows] = nodes
        totals[rows] += means[nodes, rows]
        np.testing.assert_allclose(merits, totals[rows] / depth, atol=tolerance)
    winners = descent.winners(canvas)
    assert np.array_equal(winners.nodes[np.argsort(winners.windows)], at)


@pytest.mark.parametrize("quantise", [False, True])
def test_errors_stay_small_down_a_chain_of_forty_levels(quantise):
    """Each score is worked out from its parent's, so rounding errors could pile up."""
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random, 77, 101)), random_templates(random, 41)
    templates.biases[:] = np.linspace(-20, 20, 41)  # the last template wins
    chain = grow(41, lambda members: members > members[0])
    codebook = random_codebook(random, canvas) if quantise else None
    cells = codebook.centroids[codebook.codes(canvas)] if quantise else None
    windows, leaves, scores, _ = Descent(templates, chain, codebook).winners(canvas)
    expected = oracles.scores(canvas, templates, cells)[np.searchsorted(canvas.windows, windows)]
    assert len(windows) == len(canvas.windows) and np.median(chain.depths[leaves]) > 35
    own = expected[np.arange(len(windows)), leaves]
    np.testing.assert_allclose(scores, own, atol=1e-3 if quantise else 0.01)


@pytest.mark.parametrize("bonus", [0, 0.5])
def test_a_window_is_rejected_exactly_when_it_scores_below_a_threshold_on_its_path(bonus):
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random, 77, 101)), random_templates(random, 9)
    tree = grow(9, lambda members: random.random(len(members)) < 0.5)
    visits = list(Descent(templates, tree).levels(canvas))
    windows, nodes, scores, _ = map(np.concatenate, zip(*visits, strict=True))
    scores += canvas.layout.level_at.take(windows) * np.float32(bonus / 10)
    thresholds = np.zeros(17, np.float32)
    for node in np.unique(nodes):  # scores that occur, so that equality is tried
        thresholds[node] = np.quantile(scores[nodes == node], 0.2, method="lower")
    expected = np.setdiff1d(canvas.windows, windows[scores < thresholds[nodes]])
    survivors = Descent(templates, tree, None, thresholds, bonus).winners(canvas).windows
    assert 0 < len(expected) < len(canvas.windows)
    assert sorted(survivors) == list(expected)
