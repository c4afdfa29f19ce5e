import copy
from dataclasses import replace

import numpy as np
import pytest

import esvm_core as esvm
from esvm_core.boxes import iou
from esvm_core.data import Dataset
from esvm_core.search.methods import TREES
from tests.builders import as_plain, assert_same, letters

DATA = letters("FFFF.FFF..")


@pytest.fixture(scope="module")
def trained():
    return esvm.train(DATA, "F", methods=["exhaustive"], progress=False)


@pytest.fixture
def detector(trained):
    return copy.deepcopy(trained)


def test_indexing_later_equals_preparing_while_training(detector):
    methods = ["exhaustive", "beam", "vq-tree-rej"]
    with pytest.raises(esvm.InputError, match="esvm.index"):
        detector.detect(DATA[0].image(), "beam")
    for method in methods[1:]:
        esvm.index(detector, DATA, method, progress=False)
    assert sorted(detector.methods) == sorted(methods)
    assert_same(detector, esvm.train(DATA, "F", methods=methods, progress=False))


@pytest.mark.parametrize("method", [name for name in TREES if name.endswith("-rej")])
def test_thresholds_are_learned_through_the_variants_own_scores(detector, method):
    """At depth 1 each node has many windows, so the share that passes is eq. 10's to a window."""
    ensemble = esvm.index(detector, DATA, method, progress=False)["F"]
    descent = ensemble.search(method).screen
    canvases = [esvm.Canvas.of(sample.image()) for sample in DATA]
    passed = sum(len(next(descent.levels(canvas)).windows) for canvas in canvases)
    share = np.exp((1 / descent.taxonomy.depth - 1) / 2)
    assert passed == pytest.approx(share * sum(len(c.windows) for c in canvases), abs=3)


@pytest.mark.parametrize("recall", [0.8, 1])
def test_a_chosen_recall_keeps_that_share_of_the_windows_on_objects(detector, recall):
    ensemble = esvm.index(detector, DATA, "tree-flip-rej", recall=recall, progress=False)["F"]
    descent = ensemble.search("tree-flip-rej").screen
    boxes, on_objects, everywhere = ensemble.templates.with_mirrors().boxes, [], []
    for own, sample in enumerate(DATA.containing("F")):
        canvas = esvm.Canvas.of(sample.image())
        hits, survivors = ensemble.hits(canvas), descent.winners(canvas).windows
        true = iou(hits.place(boxes), sample.boxes("F"))[:, 0] >= 0.5
        true &= hits.templates % len(ensemble) != own
        on_objects.extend(np.isin(np.unique(hits.windows[true]), survivors))
        everywhere.extend(np.isin(canvas.windows, survivors))
    assert np.mean(on_objects) >= recall and np.mean(everywhere) < 0.9


def test_each_method_is_calibrated_on_its_own_hits(detector):
    fitted = esvm.index(detector, DATA, "tree-rej", progress=False)["F"].calibrations
    assert not np.array_equal(*(fitted[m].cooccurrence.dense() for m in ("exhaustive", "tree-rej")))


def test_a_model_without_its_positives_can_still_be_indexed(detector):
    detector["F"].positives = None
    esvm.index(detector, DATA, ["tree-flip", "beam"], progress=False)
    sample = letters("F", seed=1)[0]
    for method in ("tree-flip", "beam"):
        assert iou(detector.detect(sample.image(), method).boxes[:1], sample.boxes("F")) > 0.5


def test_a_failure_leaves_the_model_as_it_was(detector):
    def unreadable():
        raise esvm.InputError("unreadable")

    before = as_plain(detector)
    damaged = Dataset((*DATA, replace(DATA[0], image=unreadable)))
    for data, method, recall in [
        (damaged, "tree", None),
        (DATA, "tree", 0.9),
        (DATA, "tree-rej", 2),
    ]:
        with pytest.raises(esvm.InputError):
            esvm.index(detector, data, method, recall=recall, progress=False)
    assert_same(detector, before)
