"""The reproduction's kernels. They are here so that test_other_cpus runs them too."""

import numba
import numpy as np
import pytest

import esvm_core as esvm
from data_scripts.reproduce.sketch import picks, scan, shorts
from data_scripts.reproduce.sketch.basis import DEVIATIONS
from data_scripts.reproduce.sketch.search import Sketched
from esvm_core.search.hits import MARGIN
from esvm_core.templates import Templates

COUNT = 35  # a full block, and one with empty lanes


@numba.njit
def transform(signals, spectra):
    shorts.fft(signals, 0, 64, spectra, 0, 64, 32)


def test_the_integer_transform_equals_numpy_but_for_rounding():
    signals = np.random.default_rng(0).integers(-1000, 1000, (32, 2, 32), np.int16)
    spectra = np.zeros_like(signals)
    transform(signals, spectra)
    expected = np.fft.fft(signals[:, 0] + 1j * signals[:, 1], axis=0)
    assert np.abs(spectra[:, 0] + 1j * spectra[:, 1] - expected).max() < 8


@pytest.fixture(scope="module")
def case():
    """A search with windows of one scene as templates, another scene, and NumPy's scores there."""
    *typical, canvas = (esvm.Canvas.of(s.image()[100:250, :200]) for s in esvm.scenes("test", 9))
    random = np.random.default_rng(0)
    corners = random.integers(0, 4, (COUNT, 2))
    extents = np.hstack([corners, corners + random.integers(5, 9, (COUNT, 2))])
    weights = np.zeros((COUNT, 12, 12, 31), np.float32)
    windows = typical[0].features(random.choice(typical[0].windows, COUNT))
    for template, window, (left, top, right, bottom) in zip(weights, windows, extents, strict=True):
        x = window[top:bottom, left:right] + random.normal(0, 0.05, 31)
        template[top:bottom, left:right] = (x - x.mean()) / (x.var() * x.size)
    steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127
    weights = np.rint(weights / steps) * steps  # so that bytes hold them exactly
    biases = random.uniform(-2, -1.4, COUNT).astype(np.float32)
    search = Sketched(Templates(weights, biases, extents, extents * 1.0), typical)
    features = canvas.features(search.arrays(canvas)[0][3])
    return search, canvas, np.tensordot(features, weights, [(1, 2, 3)] * 2) + biases


def test_a_sketch_errs_by_about_what_its_margin_expects(case):
    search, canvas, true = case
    image, bank, (units, biases, margins), _ = search.arrays(canvas)
    assert np.array_equal(np.sort(image[3]), canvas.windows)
    room, blocks = scan.room_for(image[0]), []
    for block in range(2):
        scan.sketch_block(image, bank, block, room)
        blocks.append(room[0].reshape(-1, 32)[image[1]])
    errors = (np.hstack(blocks) * units + biases)[:, :COUNT] - true
    assert 0.3 < (errors / margins[:COUNT] * DEVIATIONS).std() < 2
    assert errors.std() < 0.15 * true.std(axis=0).mean()


@pytest.mark.parametrize("keep", [1, 10, 300])
def test_each_template_gets_its_best_scores(case, keep):
    search, canvas, true = case
    hits = search.hits(canvas, keep)
    assert 0 < len(hits) < COUNT * keep  # some lists fill, and some do not
    for template, column in enumerate(true.T):
        found = np.sort(hits.scores[hits.templates == template])[::-1]
        padded = np.append(found, [MARGIN] * (keep - len(found)))
        assert padded == pytest.approx(np.maximum(np.sort(column)[::-1][:keep], MARGIN), abs=1e-4)


@pytest.mark.parametrize(("places", "high"), [(50, 9.0), (0, -1.0), (10**6, 9.0)])
def test_the_windows_that_matter_get_their_best_template(case, places, high):
    search, canvas, true = case
    winners, scores = picks.best_of_windows(*search.arrays(canvas), places, high)
    best = true.max(axis=1)
    matter = (np.argsort(np.argsort(-best)) < 0.9 * places) | (best > high + 1e-4)
    assert matter.sum() >= 45 and (scores < best + 1e-4).all()
    assert scores[matter] == pytest.approx(best[matter], abs=1e-4)
    assert true[matter, winners[matter]] == pytest.approx(best[matter], abs=1e-4)


def test_an_image_without_a_window_has_no_hit(case):
    search, tiny = case[0], esvm.Canvas.of(np.zeros((8, 8, 3), np.uint8))
    assert len(tiny.windows) == len(search.hits(tiny)) == 0
    assert len(picks.best_of_windows(*search.arrays(tiny), 0, MARGIN)[0]) == 0
