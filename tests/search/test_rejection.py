import numpy as np
import pytest

from esvm_core import Canvas, InputError
from esvm_core.search import rejection
from esvm_core.search.descent import Descent
from esvm_core.search.taxonomy import grow
from tests.builders import clutter, random_templates

TEMPLATES = random_templates(np.random.default_rng(0), 16)
TEMPLATES.biases[:] = -1.5
EVEN = grow(16, lambda members: np.arange(len(members)) % 2 == 1)  # every leaf at depth 4
UNEVEN = grow(16, lambda members: np.arange(len(members)) % 3 == 1)


@pytest.fixture(scope="module")
def canvases():
    return [Canvas.of(clutter(np.random.default_rng(seed), 200, 260)) for seed in range(4)]


def paths_of(descent, canvases):
    return rejection.join(rejection.trace(descent, c, c.windows) for c in canvases)


def survival(tree, thresholds, canvases):
    descent = Descent(TEMPLATES, tree, thresholds=thresholds)
    survivors = sum(len(descent.winners(canvas).windows) for canvas in canvases)
    return survivors / sum(len(canvas.windows) for canvas in canvases)


def test_equation_10_worked_on_paper():
    assert rejection.kept_shares(2) == pytest.approx([np.exp(-1 / 4), 1])
    survivals = [rejection.kept_shares(depth).prod() for depth in (11, 13, 17)]
    assert survivals == pytest.approx([0.082, 0.050, 0.018], abs=5e-4)


@pytest.mark.parametrize("tree", [EVEN, UNEVEN])
def test_each_busy_node_keeps_equation_10s_share_of_what_reaches_it(canvases, tree):
    descent = Descent(TEMPLATES, tree)
    paths = paths_of(descent, canvases)
    thresholds, busy = rejection.thresholds_by_share(descent, paths), 0
    alive = np.ones(paths.nodes.shape[1], bool)
    for depth, (nodes, scores) in enumerate(zip(*paths, strict=True), 1):
        passes = (nodes < 0) | (scores >= thresholds[nodes])
        for node in np.flatnonzero(np.bincount(nodes[alive & (nodes >= 0)]) >= 200):
            share = np.exp((depth / tree.depth - 1) / 2)
            assert passes[alive & (nodes == node)].mean() == pytest.approx(share, abs=0.02)
            busy += 1
        alive &= passes
    assert busy > 10
    assert survival(tree, thresholds, canvases) == alive.mean()


def test_the_product_of_the_shares_survives(canvases):
    descent = Descent(TEMPLATES, EVEN)
    thresholds = rejection.thresholds_by_share(descent, paths_of(descent, canvases))
    assert survival(EVEN, thresholds, canvases) == pytest.approx(np.exp(-3 / 4), abs=0.01)


def test_nodes_that_see_few_windows_share_a_threshold(canvases):
    descent = Descent(TEMPLATES, EVEN)
    paths = rejection.trace(descent, canvases[0], canvases[0].windows[::200])
    thresholds = rejection.thresholds_by_share(descent, paths)
    for depth in (1, 2, 3):
        assert np.ptp(thresholds[EVEN.depths == depth]) == 0


@pytest.mark.parametrize("tree", [EVEN, UNEVEN])
@pytest.mark.parametrize("recall", [0.5, 0.9, 0.99, 1])
def test_the_chosen_recall_is_met_without_much_to_spare(canvases, tree, recall):
    descent = Descent(TEMPLATES, tree)
    thresholds = rejection.thresholds_by_recall(descent, paths_of(descent, canvases[:1]), recall)
    kept = survival(tree, thresholds, canvases[:1])
    # In an uneven tree few windows reach the last depths, whose allowance then goes unused.
    assert recall <= kept <= recall + (0.001 if tree is EVEN else (1 - recall) / 2)


def test_recall_never_rejects_a_score_above_the_margin_or_without_evidence(canvases):
    descent = Descent(TEMPLATES, EVEN)
    nodes, scores = paths_of(descent, canvases[:1])
    high = rejection.Paths(nodes, scores + 5)
    assert rejection.thresholds_by_recall(descent, high, 0.5).max() == -1
    nothing = rejection.trace(descent, canvases[0], np.zeros(0, int))
    assert rejection.thresholds_by_recall(descent, nothing, 0.5).max() == -np.inf
    for recall in (0, 1.1, np.nan):
        with pytest.raises(InputError, match="recall"):
            rejection.thresholds_by_recall(descent, high, recall)
