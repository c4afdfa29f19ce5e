"""Every search method, on random templates."""

from dataclasses import replace

import numba
import numpy as np
import pytest

from esvm_core import METHODS, Canvas, InputError
from esvm_core.search.families import learn_beam
from esvm_core.search.hits import Hits
from esvm_core.search.methods import TREES, make_descent, make_search
from esvm_core.search.rescoring import best_share
from esvm_core.search.taxonomy import grow
from tests import oracles
from tests.builders import assert_same, clutter, random_codebook, random_templates

COUNT = 20


@pytest.fixture(scope="module")
def canvas():
    return Canvas.of(clutter(np.random.default_rng(1), 110, 141))


@pytest.fixture(scope="module")
def templates():
    return random_templates(np.random.default_rng(0), COUNT)


@pytest.fixture(scope="module")
def index(templates, canvas):
    """What all the methods need, with random trees and thresholds that reject nothing."""
    random = np.random.default_rng(0)
    index = learn_beam(templates.with_mirrors(), canvas.features(canvas.windows[::20]), [canvas])
    index["codebook"] = random_codebook(random, canvas).words
    for name, count in [("tree", COUNT), ("tree-flip", 2 * COUNT)]:
        index[name] = grow(count, lambda members: random.random(len(members)) < 0.5).children
        for method in (f"{name}-rej", f"vq-{name}-rej"):
            index[f"thresholds-{method}"] = np.full(2 * count - 1, -np.inf, np.float32)
    return index


def listed(hits):
    return hits.templates, hits.windows, hits.scores


@pytest.mark.parametrize("keep", [1, 10, 200])
def test_exhaustive_finds_the_best_windows_of_float64(templates, canvas, keep):
    hits = make_search("exhaustive", templates, {}).hits(canvas, keep)
    mirrors = replace(templates, weights=oracles.mirror(templates.weights))
    expected = np.hstack([oracles.scores(canvas, side) for side in (templates, mirrors)])
    oracles.assert_best_windows(canvas, listed(hits), expected, keep, 0.02)


def test_exhaustive_scans_a_large_image_piece_by_piece(templates):
    image = np.zeros((1100, 1500, 3), np.uint8)
    image[-120:, -160:] = image[:120, :160] = clutter(np.random.default_rng(0))
    canvas, few = Canvas.of(image), replace(templates[:2], biases=np.full(2, -1.02, np.float32))
    hits = make_search("exhaustive", few, {}).hits(canvas, 30).best_of_each(30)
    fork = {"tree-flip": np.array([[5, 6], [0, 1], [2, 3]])}
    every = make_search("tree-flip", few, fork).hits(canvas, 30, rescore=1).best_of_each(30)
    assert hits.frames[:, 1].min() < 100 and hits.frames[:, 1].max() > 900
    np.testing.assert_array_equal(hits.scores, every.scores)


@pytest.mark.parametrize("method", [m for m in METHODS if m in ("ftvq", "beam") or "flip" in m])
def test_rescoring_everything_equals_exhaustive(method, templates, index, canvas):
    expected = make_search("exhaustive", templates, index).hits(canvas)
    hits = make_search(method, templates, index).hits(canvas, rescore=1)
    assert len(expected) > 10 * COUNT
    assert_same(hits.best_of_each(10), expected.best_of_each(10))


@pytest.mark.parametrize("method", [m for m in TREES if "flip" not in m])
def test_variants_without_flip_scan_the_mirrored_image(method, templates, index, canvas):
    exhaustive = make_search("exhaustive", templates, index)
    both = exhaustive.hits(canvas).best_of_each(10)
    turned = exhaustive.hits(Canvas.of(canvas.pixels[:, ::-1]))
    turned = turned[turned.templates < COUNT]
    x1, y1, x2, y2 = turned.frames.T
    frames = np.column_stack([141 - x2, y1, 141 - x1, y2])
    turned = replace(turned, templates=turned.templates + COUNT, frames=frames)
    expected = Hits.join([both[both.templates < COUNT], turned]).best_of_each(10)

    hits = make_search(method, templates, index).hits(canvas, rescore=1).best_of_each(10)
    assert_same(hits, expected)
    assert not np.array_equal(hits.scores, both.scores)  # mirrored templates would differ


@pytest.mark.parametrize("rescore, share", [(None, 0.05), (0.3, 0.3), (0, 0)])
@pytest.mark.parametrize("method", ["tree-flip", "vq-tree-flip"])
def test_each_levels_best_share_meets_all_templates_and_the_rest_keep_their_leaf(
    method, rescore, share, templates, index, canvas
):
    descent = make_descent(method, templates.with_mirrors(), index)
    windows, leaves, guesses, merits = descent.winners(canvas)
    rows = np.searchsorted(canvas.windows, windows)
    levels = canvas.layout.level_at.take(windows)
    same_level = levels[:, None] == levels
    beaten = (same_level & (merits > merits[:, None])).sum(axis=1) / same_level.sum(axis=1)
    chosen = rows[np.lexsort((-levels, beaten))[: round(share * len(rows))]]
    expected = np.full((len(rows), 2 * COUNT), -9.0)
    expected[rows, leaves] = guesses
    expected[chosen] = oracles.scores(canvas, templates.with_mirrors())[chosen]
    hits = make_search(method, templates, index).hits(canvas, 10, rescore)
    oracles.assert_best_windows(canvas, listed(hits), expected, 10, 0.02)


def test_places_that_rejection_leaves_on_one_level_go_to_the_others(templates, index, canvas):
    winners = make_descent("tree", templates, index).winners(canvas)
    survivors = winners.only(canvas.layout.level_at.take(winners.windows) == 1)
    places = round(0.05 * len(canvas.windows))
    chosen = best_share(canvas, survivors, 0.05, by_level=True)
    assert set(np.flatnonzero(chosen)) == set(np.argsort(-survivors.merits)[:places])
    assert places < len(chosen)


def test_with_fewer_places_than_levels_the_coarsest_levels_get_one_each(templates, index, canvas):
    winners = make_descent("tree", templates, index).winners(canvas)
    chosen = winners.only(best_share(canvas, winners, 3 / len(canvas.windows), by_level=True))
    levels = sorted(canvas.layout.level_at.take(chosen.windows))
    assert levels == list(range(len(canvas.layout.scales))[-3:])


@pytest.mark.parametrize("by_level", [False, True])
def test_windows_that_all_tie_are_not_rescored(templates, index, canvas, by_level):
    winners = make_descent("tree", templates, index).winners(canvas)
    alike = winners._replace(merits=np.full_like(winners.merits, -1.5))
    assert not best_share(canvas, alike, 0.05, by_level).any()


@pytest.mark.parametrize("method", METHODS)
def test_images_of_awkward_sizes_give_sound_hits(method, templates, index):
    search, random = make_search(method, templates, index), np.random.default_rng(0)
    for shape in [
        (1, 1),
        (16, 193),
        (20, 20),
        (193, 21),
        (77, 101),
        *random.integers(1, 99, (4, 2)),
    ]:
        canvas = Canvas.of(clutter(random, *shape))
        hits = Hits.join([search.hits(canvas), search.hits(canvas, rescore=1)])
        assert (len(hits) > 0) == (min(shape) >= 20)
        assert (hits.scores > -1).all() and np.isin(hits.templates, range(2 * COUNT)).all()
        assert (hits.frames[:, :2] < shape[::-1]).all() and (hits.frames[:, 2:] > 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_threads_change_no_hit(monkeypatch, method, templates, index, canvas):
    results = []
    for workers in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", workers)
        results.append(make_search(method, templates, index).hits(Canvas.of(canvas.pixels)))
    assert_same(*results)


@pytest.mark.parametrize("method", METHODS[1:])
def test_an_index_with_a_missing_short_or_wild_array_is_refused(method, templates, index):
    class Noting(dict):
        def __getitem__(self, name):
            needed.add(name)
            return super().__getitem__(name)

    needed = set()
    make_search(method, templates, Noting(index))
    assert needed
    for name in needed:
        array = index[name]
        wild = array + np.array(np.nan if array.dtype.kind == "f" else 128, array.dtype)
        others = {key: value for key, value in index.items() if key != name}
        for damaged in (others, others | {name: array[..., :-1]}, others | {name: wild}):
            with pytest.raises(InputError):
                make_search(method, templates, damaged)


@pytest.mark.parametrize("method", ["ftvq", "tree", "vq-tree-flip-rej"])
def test_tables_and_trees_refuse_distance_functions(method, index):
    with pytest.raises(InputError):
        make_search(method, random_templates(np.random.default_rng(0), COUNT, 62), index)
