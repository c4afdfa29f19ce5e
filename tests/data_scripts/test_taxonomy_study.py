import numpy as np
import pytest

import esvm_core as esvm
from data_scripts import taxonomy_study
from esvm_book import probes
from esvm_core.learning.indexing import positive_features
from esvm_core.search import rejection
from esvm_core.search.descent import Descent


@pytest.fixture(scope="module")
def scenes():
    return esvm.scenes("trainval", 16)


@pytest.fixture(scope="module")
def detector(scenes):
    return esvm.train(scenes, "bus", methods=["exhaustive"], progress=False)


def test_moving_to_the_corner_keeps_each_exemplars_own_score(detector, scenes):
    centred = detector["bus"]
    cornered = taxonomy_study.anchored_top_left(centred, scenes)
    before, after = (
        np.diag(e.templates.score(positive_features(e, False))) for e in (centred, cornered)
    )
    assert centred.templates.extents[:, :2].any() and not cornered.templates.extents[:, :2].any()
    np.testing.assert_allclose(after, before, atol=0.02)


def test_survival_of_traced_windows_is_what_the_descent_does(detector, scenes):
    templates, canvas = detector["bus"].templates.with_mirrors(), esvm.Canvas.of(scenes[0].image())
    tree, _ = taxonomy_study.build(detector["bus"], "spectral", mirrors=True)
    traced = rejection.trace(Descent(templates, tree), canvas, canvas.windows)
    thresholds = rejection.thresholds_by_share(Descent(templates, tree), traced)
    strict = Descent(templates, tree, thresholds=thresholds)
    kept, levels = probes.survival(traced, thresholds)
    going_on = sum(np.sum(level.nodes >= tree.leaves) for level in strict.levels(canvas))
    assert set(canvas.windows[kept]) == set(strict.winners(canvas).windows)
    assert levels.sum() == len(canvas.windows) + going_on


def test_the_study_fills_every_table(detector, scenes, tmp_path):
    detector.save(tmp_path / "bus.npz")
    rows = list(taxonomy_study.study([tmp_path / "bus.npz"], scenes, scenes, ["bus"], 3, 100))
    assert {name for name, _ in rows} == {"trees", "descent", "rejection", "codebooks", "mirrors"}
    kept = {row["rule"]: row["windows_kept"] for name, row in rows if name == "rejection"}
    assert kept["none"] == 1 > kept["eq. 10"]


def test_a_folder_without_models_is_named(tmp_path):
    with pytest.raises(SystemExit, match="no .npz models"):
        taxonomy_study.main([str(tmp_path), str(tmp_path)])
