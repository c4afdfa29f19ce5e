import numpy as np
import pandas as pd
import pytest

import esvm_core as esvm
from data_scripts.benchmark import inputs, peers, plan, report


@pytest.fixture(scope="module")
def ensemble():
    return esvm.train(esvm.scenes("train", 12), "bus", progress=False)["bus"]


def test_the_unit_scores_the_windows_that_the_library_scores():
    image = esvm.scenes("test", 1)[0].image()[:90, :120]
    canvas = esvm.Canvas.of(image)
    by_level = np.argsort(canvas.layout.level_at.ravel()[canvas.windows], kind="stable")
    ours = canvas.features(canvas.windows[by_level]).reshape(len(by_level), -1)
    rows = np.concatenate([peers.window_rows(level) for level in peers.padded_levels(image)])
    np.testing.assert_allclose(rows, ours, atol=0.51 * esvm.features.STEP)


def test_copied_exemplars_differ_but_fire_like_their_originals(ensemble):
    before = ensemble.templates.weights.copy()
    grown = inputs.resized(ensemble, 40 * len(ensemble))
    assert len(np.unique(grown.templates.weights.sum(axis=(1, 2, 3)))) == len(grown)
    np.testing.assert_array_equal(ensemble.templates.weights, before)
    canvas = esvm.Canvas.of(esvm.scenes("train", 12).containing("bus")[0].image())
    windows = canvas.features(canvas.windows)
    real, copied = (np.mean(e.templates.score(windows) > -1) for e in (ensemble, grown))
    assert real > 0 and copied == pytest.approx(real, rel=0.3)


def verdict(what, *records):
    rows = pd.DataFrame(records, columns=report.COLUMNS)
    return next(target.verdict for target in report.targets(rows) if what in target.what)


def test_verdicts_follow_the_rows():
    beam = {"section": "methods", "name": "beam", "exemplars": 229, "unit_seconds": 0.3}
    assert verdict("`beam`, bus", beam | {"seconds": 0.0099}) == "met"
    assert verdict("`beam`, bus", beam | {"seconds": 0.0101}) == "**missed**"
    assert verdict("`beam`, bus", beam | {"seconds": 0.001, "exemplars": 12}) == "not measured"
    first = {"section": "first-run", "seconds": 30, "note": "announced"}
    assert verdict("first run", first) == "met"
    assert verdict("first run", first | {"seconds": 61}) == "**missed**"
    assert verdict("first run", first | {"note": "silent"}) == "**missed**"


@pytest.mark.parametrize(("power", "expected"), [(1, "met"), (1.2, "**missed**")])
def test_growth_faster_than_linear_is_noticed(power, expected):
    rows = [
        {"section": "sizes", "name": "beam", "width": w, "height": h}
        | {"seconds": (w * h) ** power, "peak_mb": 200 + (w * h) ** power / 1e4}
        for w, h in inputs.Inputs.sizes
    ]
    assert verdict("`beam`: time per pixel at 64×", *rows) == expected
    assert verdict("`beam`: added memory", *rows) == expected


def test_nothing_measured_meets_nothing(tmp_path):
    assert {t.verdict for t in report.targets(report.read(tmp_path)[0])} == {"not measured"}


def test_cases_have_distinct_names_in_known_sections(tmp_path):
    cases = [(case.section, case.key) for case in plan.plan(inputs.Inputs(tmp_path))]
    assert len(set(cases)) == len(cases)
    assert {section for section, _ in cases} <= set(plan.SECTIONS)


def test_the_reference_page_shows_the_recorded_results():
    hint = "run: python -m data_scripts.benchmark --record --report"
    assert report.PAGE.read_text("utf-8") == report.page(report.RESULTS), hint
