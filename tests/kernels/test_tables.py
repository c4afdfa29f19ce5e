from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from esvm_core import Canvas
from esvm_core.search.codebook import Codebook
from esvm_core.search.descent import Descent
from esvm_core.search.tables import FlatTables, lookup_tables
from esvm_core.search.taxonomy import Taxonomy
from tests import oracles
from tests.builders import clutter, random_codebook, random_templates


@pytest.mark.parametrize("size", [1, 2, 129, 256])
def test_cells_get_their_nearest_word_and_the_first_on_a_tie(size):
    random = np.random.default_rng(size)
    canvas = Canvas.of(clutter(random, 60, 80))
    words = random_codebook(random, canvas, size).words.copy()
    words[3:4], words[200:201] = 127, words[1:2][: size // 256]
    canvas.cells[0, :3, :31] = [[127], [1], [64]]
    distances = cdist(canvas.cells[..., :31].reshape(-1, 31), words, "sqeuclidean")
    assert np.array_equal(Codebook(words).codes(canvas).ravel(), distances.argmin(axis=1))


@pytest.mark.parametrize("count, shape", [(1, (20, 20)), (32, (77, 101)), (70, (150, 180))])
def test_flat_tables_give_the_best_score_of_the_quantised_cells(count, shape):
    random = np.random.default_rng(count)
    canvas, templates = Canvas.of(clutter(random, *shape)), random_templates(random, count)
    codebook = random_codebook(random, canvas)
    expected = oracles.scores(canvas, templates, codebook.centroids[codebook.codes(canvas)])
    windows, winners, scores, merits = FlatTables(templates, codebook).winners(canvas)
    assert np.array_equal(windows, canvas.windows) and np.array_equal(merits, scores)
    np.testing.assert_allclose(scores, expected.max(axis=1), atol=1e-3)
    np.testing.assert_allclose(scores, expected[np.arange(len(windows)), winners], atol=1e-3)


@pytest.mark.parametrize("size", [1e-6, 1, -1, 1e6])
def test_no_sum_overflows_when_every_cell_holds_its_largest_entry(size):
    """Equal weights in k cells make all k entries round the same way; some k round up."""
    random = np.random.default_rng(0)
    codebook = Codebook(np.array([[0] * 31, [127] * 31], np.uint8))
    used = np.arange(144) < np.array([1, 2, *range(115, 145)])[:, None]
    templates = replace(
        random_templates(random, 32),
        weights=np.repeat(used * np.float32(size), 31).reshape(32, 12, 12, 31),
        biases=np.zeros(32, np.float32),
        extents=np.tile([0, 0, 12, 12], (32, 1)),
    )
    tables, _ = lookup_tables(templates.weights, np.arange(32)[None], codebook)
    assert tables.dtype == np.int16 and tables.flags.c_contiguous
    worst = abs(tables.astype(int)).max(axis=3).sum(axis=(1, 2))
    assert worst.min() > 32000 and worst.max() <= 32767

    canvas = Canvas.of(clutter(random, 20, 20))
    canvas.cells[..., :31] = 127
    pair = templates[-2:]
    expected = oracles.scores(canvas, pair).max(axis=1)
    for screen in FlatTables(pair, codebook), Descent(pair, Taxonomy(np.array([[0, 1]])), codebook):
        np.testing.assert_allclose(screen.winners(canvas).scores, expected, rtol=3e-3)
