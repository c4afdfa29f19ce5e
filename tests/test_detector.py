"""From pixels to detections, on pictures of the letters F and Z."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy.special import expit

import esvm_core as esvm
from esvm_core.boxes import iou
from esvm_core.calibration.pooling import POOLINGS
from esvm_core.data import Dataset
from esvm_core.search.banks import ExactBank
from esvm_core.search.hits import Shortlists
from esvm_core.search.methods import TREES
from tests import oracles
from tests.builders import assert_same, clutter, letters

DATA = letters("FZ.FZ.FZF.F.")
F, Z = letters("FZ", seed=1)
BOTH = np.hstack([F.image(), Z.image()])


@pytest.fixture(scope="module")
def detector():
    return esvm.train(DATA, ["F", "Z"], methods=esvm.METHODS, progress=False)


@pytest.mark.parametrize("method", esvm.METHODS)
def test_every_method_finds_new_objects_and_says_which_way_they_face(detector, method):
    for image, mirrored in [(BOTH, False), (BOTH[:, ::-1], True)]:
        found = detector.detect(image, method)[:2]
        assert sorted(found.labels) == ["F", "Z"]
        assert found.mirrored.tolist() == [mirrored] * 2
        for label, ((x1, y1, x2, y2),) in [("F", F.boxes("F")), ("Z", Z.boxes("Z") + [160, 0] * 2)]:
            box = (320 - x2, y1, 320 - x1, y2) if mirrored else (x1, y1, x2, y2)
            mine = found[found.labels == label]
            assert oracles.iou(mine.boxes[0], box) > 0.6 < oracles.iou(mine.aligned_boxes[0], box)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_detections_are_sorted_clipped_and_name_an_exemplar_of_their_class(detector, pooling):
    found = detector.detect(BOTH, pooling=pooling)
    assert 2 < len(found) < len(found.candidates)
    for part in (found, found.candidates):
        assert (np.diff(part.scores) <= 0).all()
        assert (part.boxes >= 0).all() and (part.boxes[:, 2:] <= [320, 120]).all()
        assert (part.boxes[:, 2:] > part.boxes[:, :2]).all()
        assert [detector.exemplars[i].label for i in part.exemplars] == list(part.labels)
    if pooling in ("default", "platt"):
        assert found.scores.min() >= 0 and found.scores.max() <= 1


def test_an_exemplar_finds_itself_exactly(detector):
    for number, exemplar in enumerate(detector.exemplars):
        source = next(sample for sample in DATA if sample.name == exemplar.source)
        best = detector.detect(source.image(), pooling="raw")[0]
        assert (best.exemplars[0], best.mirrored[0]) == (number, False)
        np.testing.assert_allclose(best.boxes[0], exemplar.box, atol=1e-6)


def original_steps_1_and_2(templates, image, scores_at):
    """Top ten, suppression and box adjustment for each template and its mirror, in plain loops.

    Levels are slid over in float64. Each score is then checked against ``scores_at`` and replaced
    by it, so that rounding cannot reorder near ties.
    """
    levels = [(s, np.pad(cells, ((5, 5), (5, 5), (0, 0)))) for s, cells in esvm.pyramid(image)]
    for number in range(2 * len(templates)):
        mirrored, i = divmod(number, len(templates))
        w, extent, own = templates.weights[i], templates.extents[i], templates.boxes[i]
        if mirrored:
            w = oracles.mirror(w)
            extent, own = (np.array([12 - b[2], b[1], 12 - b[0], b[3]]) for b in (extent, own))
        windows = []
        for scale, cells in levels:
            for row, column in np.ndindex(len(cells) - 11, cells.shape[1] - 11):
                corner = np.array([column - 5, row - 5] * 2)
                score = scores_at[
                    number, *np.round(corner[:2] * 8 / scale, 4), round(96 / scale, 4)
                ]
                plain = np.vdot(cells[row : row + 12, column : column + 12], w.astype(float))
                assert abs(plain + templates.biases[i] - score) < 0.02
                if score >= -1:
                    windows.append((score, *((corner + b) * 8 / scale for b in (extent, own))))
        best = sorted(windows, key=lambda window: -window[0])[:10]
        for k in oracles.nms([window[1] for window in best], [window[0] for window in best], 0.5):
            yield number, best[k][0], best[k][2]


def test_the_papers_poolings_follow_the_originals_steps(detector):
    ensemble, image = detector["F"], F.image()
    canvas = esvm.Canvas.of(image)
    every = Shortlists(2 * len(ensemble), len(canvas.windows), -np.inf)
    ExactBank(ensemble.templates.with_mirrors()).score(canvas, canvas.windows, every)
    hits = every.hits(canvas)
    places = np.column_stack([hits.frames[:, :2], hits.frames[:, 2] - hits.frames[:, 0]]).round(4)
    scores_at = {(t, *p): s for t, p, s in zip(hits.templates, places, hits.scores, strict=True)}
    steps = original_steps_1_and_2(ensemble.templates, image, scores_at)
    numbers, raw, boxes = map(np.array, zip(*steps, strict=True))

    calibration = ensemble.calibrations["exhaustive"]
    alpha, beta = calibration.sigmoids[numbers % len(ensemble)].T
    for pooling, scores in {
        "raw": raw,
        "platt": expit(alpha * (raw - beta)),
        "paper": oracles.rescored(calibration.cooccurrence.dense().T, numbers, raw, boxes),
    }.items():
        kept = oracles.nms(boxes, scores, 0.3)
        found = esvm.Detector([ensemble]).detect(image, pooling=pooling)
        assert len(found.candidates) == len(raw) > len(kept)
        assert np.array_equal(found.exemplars + len(ensemble) * found.mirrored, numbers[kept])
        np.testing.assert_allclose(found.scores, scores[kept], rtol=1e-5, atol=1e-9)
        np.testing.assert_allclose(found.aligned_boxes, boxes[kept], atol=1e-6)
        np.testing.assert_allclose(found.boxes, boxes[kept].clip(0, [160, 120] * 2), atol=1e-6)


@pytest.mark.parametrize("method", ["ftvq", "tree-flip", "vq-tree-flip", "beam"])
def test_rescoring_everything_gives_exhaustives_detections(detector, method):
    expected = detector.detect(BOTH, pooling="raw")
    assert_same(detector.detect(BOTH, method, "raw", rescore=1), expected)


@pytest.mark.parametrize("method", ["exhaustive", "beam", "ftvq", "vq-tree-rej"])
def test_several_classes_in_one_call_equal_separate_calls(detector, method):
    together, first = detector.detect(BOTH, method), 0
    for ensemble in detector.ensembles:
        alone = esvm.Detector([ensemble]).detect(BOTH, method)
        alone = replace(alone, exemplars=alone.exemplars + first, candidates=None)
        assert_same(replace(together[together.labels == ensemble.label], candidates=None), alone)
        assert np.array_equal(detector.weights(first + 1), ensemble.templates.cropped(1))
        first += len(ensemble)


@pytest.mark.parametrize("workers", [1, 2])
def test_concurrent_calls_on_a_fresh_detector_and_one_canvas_agree(monkeypatch, detector, workers):
    expected = [detector.detect(BOTH, method) for method in esvm.METHODS]
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", workers)
    fresh, canvas = pickle.loads(pickle.dumps(detector)), esvm.Canvas.of(BOTH)
    calls = [(image, method) for method in esvm.METHODS for image in (canvas, canvas, BOTH)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda call: fresh.detect(*call), calls, timeout=300))
    assert_same(results, [found for found in expected for _ in range(3)])


@pytest.mark.parametrize(
    "samples", [[0], [0, 3], [0, 0, 0, 0]], ids=["one exemplar", "two", "duplicates"]
)
def test_the_smallest_ensembles_work_with_every_method(samples):
    shown = [replace(DATA[i], name=f"copy-{k}") for k, i in enumerate(samples)]
    data = Dataset((*shown, DATA[2], DATA[5], DATA[9]))
    detector = esvm.train(data, "F", methods=esvm.METHODS, progress=False)
    assert len(detector.exemplars) == len(samples)
    for method in esvm.METHODS:
        for pooling in POOLINGS:
            found = detector.detect(DATA[0].image(), method, pooling)
            assert iou(found.boxes[:1], DATA[0].boxes("F")) > 0.6, (method, pooling)


@pytest.mark.parametrize("method", esvm.METHODS)
def test_an_image_in_which_every_window_is_rejected_gives_an_empty_result(detector, method):
    ensemble = detector["F"]
    if method in TREES and TREES[method].reject:
        name = f"thresholds-{method}"
        strict = replace(
            ensemble, index=ensemble.index | {name: np.full_like(ensemble.index[name], 9)}
        )
    else:
        templates = replace(ensemble.templates, biases=ensemble.templates.biases - 9)
        strict = replace(ensemble, templates=templates)
    for pooling in POOLINGS:
        found = esvm.Detector([strict]).detect(BOTH, method, pooling)
        assert found.boxes.shape == found.candidates.boxes.shape == (0, 4)


@pytest.mark.parametrize("method", esvm.METHODS)
def test_blank_and_tiny_images_hold_no_likely_object(detector, method):
    random = np.random.default_rng(0)
    for shape in [(1, 1), (16, 193)]:
        assert len(detector.detect(clutter(random, *shape), method)) == 0
    for image in np.zeros((120, 160), np.uint8), clutter(random, 20, 20), clutter(random, 77, 101):
        assert (detector.detect(image, method).scores < 0.5).all()


def test_upsampling_finds_an_object_at_half_the_size(detector):
    half = esvm.features.resize(F.image(), 0.5)
    found, enlarging = detector.detect(half, upsample=2), replace(detector, upsample=2.0)
    assert iou(found.boxes[:1], F.boxes("F") / 2) > 0.6
    assert_same(enlarging.detect(esvm.Canvas.of(half)), found)
    with pytest.raises(esvm.InputError, match="upsample"):
        esvm.combine([esvm.Detector([detector["F"]], 2.0), esvm.Detector([detector["Z"]])])


@pytest.mark.parametrize(
    "options",
    [{"method": "fast"}, {"pooling": "best"}, {"upsample": 0}]
    + [{"method": "beam", "rescore": share} for share in (-0.1, 1.1, np.nan)],
)
def test_senseless_options_are_refused(detector, options):
    with pytest.raises(esvm.InputError):
        detector.detect(BOTH, **options)


def test_classes_are_found_by_name_and_must_differ(detector):
    assert detector["z"] is detector.ensembles[1]
    with pytest.raises(esvm.InputError, match="F, Z"):
        detector["Q"]
    for detectors in ([], [detector, detector]):
        with pytest.raises(esvm.InputError, match="different classes"):
            esvm.combine(detectors)
