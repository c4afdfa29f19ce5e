"""The reproduction's shortcut gives the hits that each method gives by itself."""

import numpy as np
import pytest

import esvm_core as esvm
from data_scripts.reproduce import sieve
from data_scripts.reproduce.sharing import SharingEnsemble
from esvm_core.search.banks import ExactBank
from esvm_core.search.descent import Descent
from esvm_core.search.methods import TREES

METHODS = tuple(TREES)


@pytest.fixture(scope="module")
def ensemble():
    data = esvm.scenes("train", 30)
    detector = esvm.train(data, "car", progress=False)
    return esvm.index(detector, data, METHODS, progress=False).ensembles[0]


def canvases():
    return [esvm.Canvas.of(sample.image()) for sample in esvm.scenes("test", 4)]


def listed(hits):
    return sorted(zip(hits.templates, hits.windows, hits.scores, strict=True))


@pytest.mark.parametrize("longest", [256, 4])  # with 4, many templates have more than is noted
def test_the_shortcuts_change_no_hit(ensemble, tmp_path, monkeypatch, longest):
    monkeypatch.setattr(sieve, "LONGEST", longest)
    monkeypatch.setattr(type(ensemble), "keep", lambda *_: longest // 2)
    quick, counts = SharingEnsemble.of(ensemble, tmp_path, ()), []
    for methods in (METHODS[::-1], METHODS, ["exhaustive"], ["exhaustive", *METHODS]):
        for canvas in canvases():  # the last time round, there are notes on disk
            for method in methods:
                expected = listed(ensemble.hits(canvas, method))
                assert listed(quick.hits(canvas, method)) == expected
                assert listed(quick.alone(method).hits(canvas, longest // 2)) == expected
                counts.append(len(expected))
    assert sum(counts) > 1000 and len(list(tmp_path.iterdir())) == 4
    noted = max(np.bincount(np.load(path)[0]).max(initial=0) for path in tmp_path.iterdir())
    assert noted == 4 or longest == 256


def test_the_notes_replace_rescoring(ensemble, tmp_path, monkeypatch):
    quick, images = SharingEnsemble.of(ensemble, tmp_path, ()), canvases()
    expected = [listed(ensemble.hits(canvas, "vq-tree-flip")) for canvas in images]
    for canvas in images:
        quick.hits(canvas, "exhaustive")
    monkeypatch.delattr(ExactBank, "score")
    assert [listed(quick.hits(canvas, "vq-tree-flip")) for canvas in images] == expected


def test_a_rejecting_tree_does_not_descend_again(ensemble, tmp_path, monkeypatch):
    quick, images = SharingEnsemble.of(ensemble, tmp_path, ()), canvases()
    expected = [listed(ensemble.hits(canvas, "tree-rej")) for canvas in images]
    for canvas in images:
        quick.hits(canvas, "tree")
    monkeypatch.delattr(Descent, "stages")
    assert [listed(quick.hits(canvas, "tree-rej")) for canvas in images] == expected
