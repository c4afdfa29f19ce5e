"""The reproduction's shortcut gives the hits that each method gives by itself."""

import numpy as np
import pytest

import esvm_core as esvm
from data_scripts.reproduce import sieve
from esvm_core.search.banks import ExactBank

METHODS = ("ftvq", "tree", "tree-flip-rej", "vq-tree-flip")


@pytest.fixture(scope="module")
def ensemble():
    data = esvm.scenes("train", 30)
    detector = esvm.train(data, "car", progress=False)
    return esvm.index(detector, data, METHODS, progress=False).ensembles[0]


@pytest.fixture(scope="module")
def canvases():
    return [esvm.Canvas.of(sample.image()) for sample in esvm.scenes("test", 4)]


def listed(hits):
    return sorted(zip(hits.templates, hits.windows, hits.scores, strict=True))


@pytest.mark.parametrize("longest", [256, 4])  # with 4, many templates have more than is noted
def test_the_shortcut_changes_no_hit(ensemble, canvases, tmp_path, monkeypatch, longest):
    monkeypatch.setattr(sieve, "LONGEST", longest)
    monkeypatch.setattr(type(ensemble), "keep", lambda *_: longest // 2)
    quick, counts = sieve.sieved(ensemble, tmp_path), []
    for canvas in canvases:
        for method in ("tree-flip-rej", "exhaustive", "exhaustive", *METHODS):
            expected = listed(ensemble.hits(canvas, method))
            assert listed(quick.hits(canvas, method)) == expected
            counts.append(len(expected))
    assert sum(counts) > 100 and len(list(tmp_path.iterdir())) == len(canvases)
    noted = max(np.bincount(np.load(path)[0]).max(initial=0) for path in tmp_path.iterdir())
    assert noted == 4 or longest == 256


def test_the_shortcut_is_taken(ensemble, canvases, tmp_path, monkeypatch):
    quick = sieve.sieved(ensemble, tmp_path)
    expected = [listed(ensemble.hits(canvas, "vq-tree-flip")) for canvas in canvases]
    for canvas in canvases:
        quick.hits(canvas, "exhaustive")
    monkeypatch.delattr(ExactBank, "score")
    assert [listed(quick.hits(canvas, "vq-tree-flip")) for canvas in canvases] == expected
