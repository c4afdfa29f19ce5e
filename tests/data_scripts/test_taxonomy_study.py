import numpy as np
import pytest

import esvm_core as esvm
from data_scripts import taxonomy_study
from esvm_book import probes
from esvm_core.learning.indexing import Material, positive_features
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


def test_the_study_fills_every_table(detector, scenes):
    material, buses = Material(scenes, 1.0, seed=0), scenes.containing("bus")[:3]
    tables = taxonomy_study.study(detector["bus"], material, buses, kmeans=True)
    assert set(tables) == {"trees", "descent", "rejection", "codebooks", "mirrors"}
    kept = {row["rule"]: row["windows_kept"] for row in tables["rejection"]}
    assert kept["none"] == 1 > kept["eq. 10"]


def test_a_second_run_replaces_only_its_own_class(tmp_path):
    for label, depth in [("bus", 1), ("boat", 2), ("bus", 3)]:
        taxonomy_study.record(tmp_path / "trees.csv", label, [{"depth": depth}])
    assert (tmp_path / "trees.csv").read_text().split() == ["label,depth", "boat,2", "bus,3"]


def test_a_folder_without_models_is_named(tmp_path):
    with pytest.raises(SystemExit, match="no .npz models"):
        taxonomy_study.main([str(tmp_path), str(tmp_path)])
