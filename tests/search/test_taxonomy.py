import numpy as np
import pytest
from scipy.linalg import eigh

from esvm_core import InputError
from esvm_core.search.taxonomy import (
    Taxonomy,
    affinity,
    kmeans_taxonomy,
    second_eigenvector,
    spectral_taxonomy,
)
from tests.builders import random_templates

# ((0, (3, 1)), 2), with the root as node 4
LOPSIDED = Taxonomy(np.array([[5, 2], [0, 6], [3, 1]]))


def groups_in(tree):
    return {frozenset(tree.members(node).tolist()) for node in range(2 * tree.leaves - 1)}


def test_depth_and_balance_worked_on_paper():
    assert LOPSIDED.members(LOPSIDED.root).tolist() == [0, 3, 1, 2]
    assert LOPSIDED.sizes.tolist() == [1, 1, 1, 1, 4, 3, 2]
    assert LOPSIDED.depths.tolist() == [2, 3, 1, 3, 0, 1, 2]
    assert LOPSIDED.depth == 3
    assert LOPSIDED.balance == pytest.approx((1 / 3 + 1 / 2 + 1) / 3)


def test_a_node_is_the_mean_of_its_templates_not_of_its_children():
    templates = random_templates(np.random.default_rng(0), 4)
    means = LOPSIDED.means(templates)
    for node, members in enumerate([[0], [1], [2], [3], [0, 1, 2, 3], [0, 1, 3], [1, 3]]):
        below = templates[members]
        np.testing.assert_allclose(means.weights[node], below.weights.mean(axis=0), atol=1e-7)
        assert means.biases[node] == pytest.approx(below.biases.mean())
        assert np.count_nonzero(means.cropped(node)) == np.count_nonzero(means.weights[node])


@pytest.mark.parametrize(
    "children", [[[0, 0]], [[0, 2]], [[0, -1]], [[0, 9]], [[0, 1], [2, 4]], [[3, 0], [1, 2]]]
)
def test_what_is_not_a_tree_is_refused(children):
    with pytest.raises(InputError, match="not a tree"):
        Taxonomy(np.array(children))


def test_affinity_averages_how_two_templates_score_each_others_positives():
    random = np.random.default_rng(0)
    templates, positives = random_templates(random, 5), random.random((5, 12, 12, 31))
    scores = np.einsum("iyxc,jyxc->ij", templates.weights, positives) + templates.biases[:, None]
    np.testing.assert_allclose(affinity(templates, positives), (scores + scores.T) / 2, atol=1e-6)


@pytest.mark.parametrize("count", [7, 300])
def test_the_eigenvector_solves_the_relaxed_normalised_cut(count):
    points = np.random.default_rng(0).normal(size=(count, 3)) * [2, 1, 1]
    similarity = -np.linalg.norm(points[:, None] - points, axis=2).astype(np.float32)
    graph = (similarity - similarity.min()) * (1 - np.eye(count))
    degrees = np.diag(graph.sum(axis=1))
    expected = np.sqrt(degrees) @ eigh(degrees - graph, degrees)[1][:, 1]
    assert abs(second_eigenvector(similarity) @ expected) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("each", [2, 40])
def test_both_taxonomies_recover_planted_families_and_clans(each):
    random = np.random.default_rng(0)
    family = random.permutation(np.arange(4).repeat(each))
    templates = random_templates(random, len(family))
    looks = random.normal(size=(6, 12, 12, 31)) / 100
    templates.weights[:] = 0.2 * templates.weights + looks[family] + 2 * looks[4 + family // 2]
    planted = [family == f for f in range(4)] + [family < 2, family >= 2]
    planted = {frozenset(np.flatnonzero(mask).tolist()) for mask in planted}
    assert planted <= groups_in(spectral_taxonomy(affinity(templates, templates.weights)))
    assert planted <= groups_in(kmeans_taxonomy(templates))


@pytest.mark.parametrize("count", [1, 2, 3, 64, 150])
def test_duplicates_give_a_shallow_tree(count):
    templates = random_templates(np.random.default_rng(0), 1)[np.zeros(count, int)]
    similarity = affinity(templates, templates.weights)
    for tree in spectral_taxonomy(similarity), kmeans_taxonomy(templates):
        assert sorted(tree.members(tree.root)) == list(range(count))
        assert tree.depth <= np.log2(count) + 5
