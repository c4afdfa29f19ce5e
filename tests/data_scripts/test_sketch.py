"""The reproduction's sketches lose hardly a hit, and those that they find are exact."""

import numpy as np
import pytest

import esvm_core as esvm
from data_scripts.reproduce.sharing import SharingEnsemble
from data_scripts.reproduce.sketch.search import Sketched
from esvm_core.learning import baselines
from esvm_core.search.hits import MARGIN
from esvm_core.search.rescoring import RESCORED_SHARE, best_share

TRAIN = esvm.scenes("train", 30)


@pytest.fixture(scope="module")
def canvases():
    return [esvm.Canvas.of(sample.image()) for sample in esvm.scenes("test", 6)]


def scores_of(hits):
    return dict(zip(zip(hits.templates, hits.windows, strict=True), hits.scores, strict=True))


def lost_and_checked(ensemble, quick, method, canvases):
    lost = checked = 0
    for canvas in canvases:
        true, found = (scores_of(e.hits(canvas, method)) for e in (ensemble, quick))
        both = true.keys() & found.keys()
        assert [found[pair] for pair in both] == pytest.approx([true[p] for p in both], abs=1e-6)
        assert not true or max(true, key=true.get) in found
        lost, checked = lost + len(true) - len(both), checked + len(true)
    return lost, checked


@pytest.mark.parametrize("name", ["nearest_neighbour", "distance_functions", "exemplar_lda"])
def test_a_baseline_keeps_its_hits(name, canvases):
    options = {"trainer": getattr(baselines, name), "methods": ["exhaustive"], "progress": False}
    (ensemble,) = esvm.train(TRAIN, "car", **options).ensembles
    quick = SharingEnsemble.of(ensemble, None, TRAIN.samples)
    assert isinstance(quick.search("exhaustive"), Sketched)
    # On its own image an exemplar scores about 1, which must not overflow.
    own = [esvm.Canvas.of(sample.image()) for sample in TRAIN.containing("car")[:2]]
    lost, checked = lost_and_checked(ensemble, quick, "exhaustive", canvases + own)
    assert checked > 100 and lost <= 0.02 * checked


def test_ftvq_rescores_the_same_windows_but_for_rounding(canvases, tmp_path):
    (ensemble,) = esvm.train(TRAIN, "car", methods=["ftvq"], progress=False).ensembles
    quick = SharingEnsemble.of(ensemble, tmp_path, TRAIN.samples)
    for canvas in canvases:
        true, sketched = (e.search("ftvq").screen.winners(canvas) for e in (ensemble, quick))
        sketched = sketched.only(np.argsort(sketched.windows))
        chosen = [
            best_share(canvas, winners, RESCORED_SHARE, False) for winners in (true, sketched)
        ]
        matter = chosen[0] | (true.scores > MARGIN)
        assert np.allclose(sketched.scores[matter], true.scores[matter], atol=0.01)
        assert (chosen[0] != chosen[1]).sum() < 0.06 * chosen[0].sum()
    lost, checked = lost_and_checked(ensemble, quick, "ftvq", canvases)
    assert checked > 100 and lost <= 0.02 * checked
