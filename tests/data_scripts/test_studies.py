from dataclasses import replace

import numpy as np
import pytest

import esvm_core as esvm
from data_scripts.beam_study import bonus_rows, quantised, searched_sample
from data_scripts.pooling_study import box_shifts
from data_scripts.subsample import Subsample
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.pooling import Scanned
from esvm_core.learning.indexing import Material
from esvm_core.metrics import score_detections
from esvm_core.search.codebook import Codebook
from esvm_core.search.tables import FlatTables
from esvm_core.templates import Templates


def test_a_weighted_image_counts_like_its_repeats():
    data, random = esvm.scenes("train", 12), np.random.default_rng(0)
    sample = Subsample.of(data, "bus", 1)
    assert sample.weights.sum() == len(data) and sample.weights[-1] > 1
    boxes = [np.vstack([s.boxes("bus"), [[0, 0, 9, 9]] * 2]) for s in sample.data]
    scores = [random.random(len(some)) for some in boxes]
    repeats = np.repeat(np.arange(len(boxes)), sample.weights.astype(int)).tolist()
    whole = replace(data, samples=tuple(sample.data[i] for i in repeats))
    plain = score_detections(whole, "bus", *([x[i] for i in repeats] for x in (boxes, scores)))
    judged = sample.judge(zip(boxes, scores, strict=True))
    assert sample.ap(judged) == pytest.approx(plain.ap) != judged.ap


def test_a_quantised_canvas_scores_as_the_tables_do():
    canvas = esvm.Canvas.of(esvm.scenes("train", 1)[0].image()[:80, :80])
    codebook = Codebook.learn([canvas], size=16)
    weights = np.random.default_rng(0).normal(size=(1, 12, 12, 31)).astype(np.float32) / 50
    frame = np.array([[0, 0, 12, 12]])
    template = Templates(weights, np.zeros(1, np.float32), frame, frame * 1.0)
    ours = template.score(quantised(canvas, codebook).features(canvas.windows))[:, 0]
    tables = FlatTables(template, codebook).winners(canvas).scores
    np.testing.assert_allclose(ours, tables, atol=2e-3)


def test_a_huge_bonus_costs_the_finest_levels_their_hits(monkeypatch):
    monkeypatch.setattr("data_scripts.beam_study.BONUSES", (0, 5))
    data = esvm.scenes("train", 20)
    (cars,) = esvm.train(data, "car", progress=False).ensembles
    images = searched_sample(cars, esvm.scenes("val", 20))
    rows = bonus_rows(cars, Material(data, 1.0, 0), images)
    kept = {row["bonus"]: row["kept_small"] for row in rows}
    assert kept["5"] < 0.1 and min(kept["0"], kept["no rejection"]) > 0.5


def test_box_regression_learns_a_steady_error():
    found = Candidates(np.array([0]), np.zeros(1, np.float32), np.array([[10.0, 0, 110, 50]]))
    image = Scanned(found, np.zeros(1, bool), np.array([[0.0, 5, 110, 50]]), (200, 200))
    np.testing.assert_allclose(box_shifts([image] * 3, 2), [[-0.1, 0.1, 0, 0]] * 2)
