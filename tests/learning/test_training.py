from dataclasses import replace

import numba
import numpy as np
import pytest

import esvm_core as esvm
from esvm_core.data import Dataset
from esvm_core.features import STEP
from esvm_core.learning.mining import centred_features
from tests import oracles
from tests.builders import assert_same, lettered, letters

DATA = letters("FZ.FZ.F...")


def train(data=DATA, label="F", methods=("exhaustive",), **options):
    return esvm.train(data, label, methods=methods, progress=False, **options)


@pytest.fixture(scope="module")
def detector():
    return train()


def test_each_svm_accepts_its_positive_and_rejects_new_clutter(detector):
    ensemble = detector["F"]
    objects = [(s.name, s.objects[0].box) for s in DATA.containing("F")]
    assert [(e.source, e.box) for e in detector.exemplars] == objects
    assert ensemble.templates.score(ensemble.positives * STEP).diagonal().min() > 0.5
    scores = oracles.scores(esvm.Canvas.of(letters(".", seed=1)[0].image()), ensemble.templates)
    assert scores.max() < -0.5 and (scores > -1).mean() < 0.1


def test_the_seed_alone_decides_the_model_whatever_the_threads(monkeypatch, detector):
    models = []
    for workers in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", workers)
        models.append(train(methods=("exhaustive", "beam", "vq-tree-flip-rej"), seed=1))
    assert_same(*models)
    assert not np.array_equal(models[0]["F"].templates.weights, detector["F"].templates.weights)


def test_several_classes_in_one_call_equal_separate_calls(detector):
    both = train(label=["F", "z", "f"])
    assert both.labels == ["F", "Z"]
    assert_same(both.ensembles, [detector["F"], train(label="Z")["Z"]])


def test_difficult_objects_are_not_exemplars_and_blank_ones_are_reported():
    hard = replace(DATA[0], objects=(replace(DATA[0].objects[0], difficult=True),))
    blank = replace(DATA[3], image=lambda: np.zeros((120, 160, 3), np.uint8))
    with pytest.warns(UserWarning, match=blank.name):
        detector = train(Dataset((hard, blank, *DATA[5:])))
    assert [exemplar.source for exemplar in detector.exemplars] == [DATA[6].name]
    with pytest.raises(esvm.InputError, match="difficult"):
        train(Dataset((hard, *DATA[7:])))


def test_with_plenty_of_images_without_the_class_only_those_are_mined():
    random, mined = np.random.default_rng(0), []
    background = lettered("", random, size=(160, 200))
    empty = [replace(background, name=f"empty-{i}") for i in range(140)]

    def trainer(framed, negatives, progress):
        mined.extend(sample.name for sample in negatives.samples)
        return centred_features(framed)

    train(Dataset((*DATA.containing("F"), *empty)), trainer=trainer)
    assert not set(mined) & {sample.name for sample in DATA}
    assert 100 < len(set(mined) & {sample.name for sample in empty}) < 140  # the rest calibrate


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"label": "Q"}, "F, Z"),
        ({"label": []}, "F, Z"),
        ({"methods": ["fast"]}, "exhaustive, ftvq"),
    ],
)
def test_an_unknown_name_is_refused_with_the_known_ones(options, cause):
    with pytest.raises(esvm.InputError, match=cause):
        train(**options)
