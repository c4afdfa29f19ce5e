"""The baselines against plain NumPy and scikit-learn, and as working detectors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import correlate
from sklearn.svm import SVC

import esvm_core as esvm
from esvm_core.features import STEP
from esvm_core.learning import baselines
from esvm_core.learning.baselines.category import common_shape, warp
from esvm_core.learning.baselines.lda import MARGIN_RANK, RIDGE, Background
from esvm_core.learning.baselines.neighbours import distance_svm
from esvm_core.learning.framing import frame
from esvm_core.learning.indexing import Material
from esvm_core.learning.negatives import Negatives
from esvm_core.learning.solver import C_NEGATIVE, C_POSITIVE


@pytest.fixture(scope="module")
def scenes():
    return esvm.scenes("train", count=16)


@pytest.fixture(scope="module")
def negatives(scenes):
    return Negatives.of(scenes.samples[:4], 0.5)


@pytest.fixture(scope="module")
def framed(scenes):
    some = scenes.containing("car")[:3]
    return [frame(esvm.Canvas.of(sample.image()), sample.boxes("car")[0]) for sample in some]


def own_scores(templates, framed):
    return np.diag(templates.score(np.array([f.cells for f in framed]) * np.float32(STEP)))


def test_nearest_neighbour_is_centred_correlation(framed, negatives):
    templates = baselines.nearest_neighbour(framed, negatives)
    left, top, right, bottom = framed[0].extent
    x = framed[0].cells[top:bottom, left:right] * STEP
    centred = x - x.mean()
    assert np.allclose(templates.cropped(0), centred / (centred * x).sum(), atol=1e-7)


def test_distance_function_is_an_svm_on_squared_differences():
    random = np.random.default_rng(0)
    cells = random.integers(90, size=(301, 5, 6, 32), dtype=np.uint8)
    cells[..., 31] = 0
    solution = distance_svm(cells[0], cells[1:], np.zeros(300), 1e-5)

    x = cells[..., :31] * STEP
    squares = ((x - x[0]) ** 2).reshape(301, -1)
    costs = {1: C_POSITIVE, 0: C_NEGATIVE}
    oracle = SVC(kernel="linear", class_weight=costs, tol=1e-6).fit(squares, np.arange(301) == 0)
    ours = np.tensordot(np.concatenate([x, x**2], axis=3), solution.weights, 3) + solution.bias
    assert np.allclose(ours, oracle.decision_function(squares), atol=5e-3)


def test_no_window_beats_a_distance_function_s_own_exemplar(framed, negatives):
    templates = baselines.distance_functions(framed, negatives)
    importance = templates.weights[..., 31:]
    assert (importance <= 1e-7).all() and importance.any(axis=(1, 2, 3)).all()
    windows = np.flatnonzero(negatives.canvas.layout.level_at >= 0)[::7]
    scores = templates.score(negatives.canvas.features(windows))
    assert (scores.max(axis=0) < own_scores(templates, framed)).all()
    assert (scores > -1).mean() < 0.05


def test_covariance_equals_sums_over_pairs_of_cells(negatives):
    cells = np.zeros((64, 60, 32), np.uint8)
    noise = np.random.default_rng(0).integers(1, 30, size=(40, 50, 31))
    cells[3:43, 5:55, :31] = noise + np.roll(noise, (1, 2, 1), (0, 1, 2))  # lopsided correlations
    cells[10:15, 10:20] = 0
    one_image = replace(
        negatives, canvas=replace(negatives.canvas, cells=cells), tiles=[np.array([0, 32 * 60])]
    )
    background = Background.of(one_image)

    used = cells.any(axis=2)
    x = cells[..., :31] * STEP
    centred = (x - x[used].mean(axis=0)) * used[..., None]
    assert np.allclose(background.mean, x[used].mean(axis=0))
    sigma = background.covariance(3, 4).reshape(3, 4, 31, 3, 4, 31)
    for a, b in [(0, 1), (1, 0), (7, 7)]:
        sums = correlate(centred[..., b], centred[..., a]) / used.sum()  # offset 0 is at (63, 59)
        assert np.allclose(sigma[0, 0, a, :, :, b], sums[63:66, 59:63], atol=1e-7)
        assert np.allclose(sigma[2, 1, a, :, :, b], sums[61:64, 58:62], atol=1e-7)
    assert np.linalg.eigvalsh(background.covariance(3, 4)).min() > -1e-7


def test_lda_solves_its_equations_and_has_the_scale_of_an_svm(framed, negatives):
    small = [f._replace(extent=np.array([3, 4, 9 - i % 2, 8])) for i, f in enumerate(framed)]
    templates, background = baselines.exemplar_lda(small, negatives), Background.of(negatives)
    x = small[2].cells[4:8, 3:9] * STEP
    sigma = background.covariance(4, 6) + RIDGE * np.eye(x.size)
    direction = np.linalg.solve(sigma, (x - background.mean).ravel())
    assert np.corrcoef(direction, templates.cropped(2).ravel())[0, 1] > 0.9999

    assert np.allclose(own_scores(templates, small), 1, atol=1e-3)
    windows = np.flatnonzero(negatives.canvas.layout.level_at >= 0)
    scores = templates.score(negatives.canvas.features(windows))
    assert np.allclose(np.sort(scores, axis=0)[-MARGIN_RANK], -1, atol=0.03)


def test_lda_refuses_a_blank_background(framed, negatives):
    blank = replace(negatives.canvas, cells=np.zeros_like(negatives.canvas.cells))
    with pytest.raises(esvm.InputError, match="background"):
        baselines.exemplar_lda(framed, replace(negatives, canvas=blank))


@pytest.mark.parametrize(
    ("sizes", "shape"),
    [
        ([(200, 100)] * 5 + [(50, 100)] * 2, (6, 12)),  # 5,000 px² would be 6.25 × 12.5 cells
        ([(20, 20)], (7, 7)),  # 3,000 px²
        ([(10, 900)], (12, 2)),
    ],
)
def test_common_shape(sizes, shape):
    assert common_shape(np.array([(0, 0, *size) for size in sizes], float)) == shape


def test_warping_without_stretching_gives_the_image_s_own_cells():
    image = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8)
    inner = warp(image, (24, 16, 104, 72), 7, 10)[1:-1, 1:-1]
    assert np.allclose(inner, esvm.hog(image)[2:7, 3:11], atol=1e-5)
    assert warp(image, (-5, -5, 140, 96), 4, 5).shape == (4, 5, 31)


def test_dalal_triggs_fits_its_class_and_survives_saving(scenes, tmp_path):
    baselines.dalal_triggs(scenes, "CAR", progress=False).save(tmp_path / "car.npz")
    detector = esvm.load(tmp_path / "car.npz")
    assert len(detector.exemplars) == 1
    with pytest.warns(UserWarning, match="trained on"):
        assert esvm.evaluate(detector, scenes, pooling="raw", progress=False).ap > 0.3
    # It was trained on both mirror sides, so it is nearly its own mirror image.
    weights = detector.weights(0)
    assert np.corrcoef(weights.ravel(), esvm.mirror(weights).ravel())[0, 1] > 0.7


def test_sigmoids_alone_equal_those_of_a_full_calibration(scenes):
    detector = esvm.train(
        scenes, "car", methods=["exhaustive"], trainer=baselines.nearest_neighbour, progress=False
    )
    full = detector["car"].calibration("exhaustive")
    baselines.calibrate_sigmoids(detector["car"], Material(scenes, detector.upsample, 0))
    alone = detector["car"].calibration("exhaustive")
    assert alone.cooccurrence is None and np.array_equal(alone.sigmoids, full.sigmoids)
