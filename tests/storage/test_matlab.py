import csv

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

import esvm_core as esvm
from esvm_core.boxes import nms
from esvm_core.calibration.candidates import Candidates


def exemplar(rows=6, columns=10, cell=8):
    weights = np.random.default_rng(0).normal(size=(rows, columns, 31))
    window = [17, 9, 16 + 16 * columns, 8 + 16 * rows] + [0] * 8  # at half scale
    model = {"w": weights, "b": 2.5, "hg_size": weights.shape, "bb": window}
    model["init_params"] = {"sbin": cell}
    return {"cls": "cow", "curid": "000007", "gt_box": [33, 9, 112, 56], "model": model}


def write(path, *models, **more):
    savemat(path, {"models": np.array(models, object), **more})
    return path


@pytest.mark.parametrize("rows", [6, 1])
def test_a_template_keeps_its_weights_and_its_place(tmp_path, rows):
    detector = esvm.load(write(tmp_path / "cow.mat", exemplar(rows)))
    templates, top = detector["cow"].templates, (12 - rows) // 2
    np.testing.assert_allclose(detector.weights(0), exemplar(rows)["model"]["w"], rtol=1e-6)
    assert (detector.exemplars[0].source, detector.exemplars[0].box) == ("000007", (32, 8, 112, 56))
    assert templates.biases == [-2.5] and templates.boxes.tolist() == [[2, top, 7, top + 3]]


def test_calibration_is_read_and_survives_saving(tmp_path):
    matrix = np.zeros((4, 4))
    matrix[3, 0] = 2  # the mirror of exemplar 1 supports exemplar 0
    learned = {"betas": [[3, 0.5], [1, 0]], "C": csc_array(matrix)}
    esvm.load(write(tmp_path / "a.mat", exemplar(), exemplar(), M=learned)).save(tmp_path / "a.npz")
    calibration = esvm.load(tmp_path / "a.npz")["cow"].calibration("exhaustive")
    both = Candidates(np.array([0, 3]), np.float32([0.5, 0]), np.array([[0.0, 0, 9, 9]] * 2))
    assert calibration.pool(both, 9, 9, "paper").scores == pytest.approx([1.5 + 3, 1.5 + 1])
    assert calibration.pool(both, 9, 9, "platt").scores == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    "models, more, cause",
    [
        ([exemplar(13)], {}, "13x10 cells"),
        ([exemplar(cell=4)], {}, "cells of 4 pixels"),
        ([{"cls": "cow"}], {}, "'model' is missing"),
        ([exemplar()], {"M": {"C": np.ones((3, 3))}}, "does not fit"),
        ([exemplar()], {"M": {"betas": np.ones((3, 2))}}, "sigmoids"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, models, more, cause):
    with pytest.raises(esvm.InputError, match=f"cow.mat: .*{cause}"):
        esvm.load(write(tmp_path / "cow.mat", *models, **more))


def test_truncated_and_hdf5_files_are_refused(tmp_path):
    path = write(tmp_path / "cow.mat", exemplar())
    whole = path.read_bytes()
    for length in (10, 130, 5000):
        path.write_bytes(whole[:length])
        with pytest.raises(esvm.InputError, match="cow.mat: "):
            esvm.load(path)
    path.write_bytes(whole[:124] + b"\0\2IM")
    with pytest.raises(esvm.InputError, match="save it again with -v7"):
        esvm.load(path)


def test_the_original_detections_are_reproduced(shared):
    cows = esvm.load(shared / "reference" / "cow-models.mat")["cow"]
    with open(shared / "reference" / "cow-detections.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["mirrored"] == "0"]
    compared = 0
    for name in {row["image"] for row in rows}:
        path = shared / "data" / "voc2007-bus" / "VOC2007" / "JPEGImages" / f"{name}.jpg"
        hits = cows.hits(esvm.Canvas.of(path)).best_of_each(10)
        hits = hits[hits.templates < len(cows)]
        extents = cows.templates.extents
        hits = hits[nms(hits.place(extents), hits.scores, 0.5, groups=hits.templates)]
        for row in rows:
            if row["image"] == name and float(row["score"]) > -0.999:  # clear of the cut at -1
                frame = [float(row[edge]) for edge in ("x1", "y1", "x2", "y2")]
                near = abs(hits.place(extents) + [1, 1, 0, 0] - frame).max(axis=1) < 1
                (score,) = hits.scores[near & (hits.templates == int(row["exemplar"]))]
                assert score == pytest.approx(float(row["score"]), abs=0.005)
                compared += 1
    assert compared == 51  # the other five are support vectors, within 0.001 of the cut
