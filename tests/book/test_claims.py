"""The reproduction chapter's verdicts follow the files, whichever rows they hold."""

import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from esvm_book import claims, reproduction, results
from esvm_book.claims import FAILS, HOLDS, IN_PART, UNKNOWN, Finding

LUCK = np.linspace(-0.03, 0.03, 41)  # what each redraw adds to every run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(results.RESULTS / "published.csv", tmp_path)
    monkeypatch.setattr(results, "RESULTS", tmp_path)
    return tmp_path


def record(folder, *runs):
    """Write (method, label, AP) under the papers' protocol."""
    rows = pd.DataFrame(runs, columns=["method", "label", "ap"]).assign(protocol="paper")
    rows.assign(ap_11pt=rows.ap, test_images=4952).to_csv(folder / "voc2007.csv", index=False)
    draws = pd.DataFrame(rows.ap.to_numpy()[:, None] + LUCK)
    both = [rows.drop(columns="ap").assign(measure=m).join(draws) for m in results.MEASURES]
    pd.concat(both).to_csv(folder / "voc2007-bootstrap.csv", index=False)


def test_without_results_nothing_is_claimed(folder):
    everything = [*claims.of_the_slides(), *claims.of_the_paper(), *claims.our_targets()]
    assert {found.verdict for _, found in everything} == {UNKNOWN}
    assert reproduction.coverage().data.count("<li>") == 1
    assert ">(22.7)<" in reproduction.slides_table().data
    assert "6.48" in reproduction.times().data and "Not measured" in reproduction.means().data
    reproduction.overview()
    reproduction.curves({("beam", "default"): "-"})
    assert plt.gcf().axes[0].get_title() == "bicycle: not measured"
    plt.close("all")


@pytest.mark.parametrize(("ap", "verdict"), [(0.40, HOLDS), (0.37, IN_PART), (0.30, FAILS)])
def test_one_class_is_held_against_its_own_published_figure(folder, ap, verdict):
    record(folder, ("exhaustive", "bus", ap))  # the paper has 39 for bus, and a mean of 19.8
    found = claims.reaches(("exhaustive", "paper"), "ESVM")
    assert found.verdict == verdict and found.partial and "against 39.0, on bus" in found.evidence
    assert reproduction.outliers(-1) == ("bus (30.0 against 39)" if verdict == FAILS else "none")


def test_all_classes_are_held_against_the_printed_mean(folder):
    record(folder, *(("exhaustive", label, 0.2) for label in results.CLASSES))
    found = claims.reaches(("exhaustive", "paper"), "ESVM")
    assert found.verdict == HOLDS and not found.partial and "against 19.8" in found.evidence


def test_differences_are_paired_and_use_shared_classes_only(folder):
    record(folder, ("exhaustive", "bus", 0.4), ("exhaustive", "cat", 0), ("tree", "bus", 0.38))
    found = claims.gains(("tree", "paper"), ("exhaustive", "paper"), -1.1)
    assert found.verdict == FAILS and "−2.0 (−2.0 to −2.0), on bus." in found.evidence
    assert "only bus, cat" in reproduction.coverage().data


def test_findings_combine():
    yes, no = claims.judged(True, "a"), claims.judged(False, "b")
    assert claims.together(yes, yes) == (HOLDS, "a a", False)
    assert claims.together(yes, no).verdict == IN_PART
    assert claims.together(no, Finding())[::2] == (FAILS, True)


def test_speed_is_judged_against_both_dense_scans(folder):
    (folder / "benchmark.csv").write_text(
        "section,name,exemplars,seconds,unit_seconds,screen_seconds\n"
        "methods,exhaustive,229,0.04,0.4,\n"
        "methods,tree,229,0.02,0.4,\n"
        "ensembles,tree,1000,0.1,1,0.05\n"
        "ensembles,tree,20000,2,20,0.08\n"
    )
    assert [claims.faster("tree", n).verdict for n in (1.5, 10, 30)] == [HOLDS, IN_PART, FAILS]
    assert claims.faster("tree", 5, exemplars=20_000).verdict == UNKNOWN  # exhaustive is missing
    assert dict(claims.of_the_paper())["A tree's cost grows logarithmically"].verdict == IN_PART
