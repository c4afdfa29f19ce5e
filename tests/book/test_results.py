import re
import shutil

import pytest

from esvm_book import results


@pytest.fixture
def record(tmp_path, monkeypatch):
    shutil.copy(results.RESULTS / "published.csv", tmp_path)
    monkeypatch.setattr(results, "RESULTS", tmp_path)
    header = "method,protocol,label,ap,ap_11pt,test_images"
    return lambda *rows: (tmp_path / "voc2007.csv").write_text("\n".join([header, *rows]))


def cells(shown):
    return re.findall(r"<td>(.*?)</td>", shown.data)


@pytest.mark.parametrize("measure", results.MEASURES)
def test_published_classes_average_to_the_printed_mean(measure):
    for name in results.COUNTERPARTS[measure].values():
        row = results.published(name, measure)
        assert row[results.CLASSES].mean() == pytest.approx(row["mean"], abs=0.06)


def test_both_means_cover_only_the_classes_that_we_ran_in_full(record):
    record(
        "tree,paper,bus,0.5,0.1,4952",
        "tree,paper,horse,0.3,0.1,4952",
        "tree,paper,cat,0.9,0.1,100",
        "tree,default,dog,0.9,0.1,4952",
    )
    shown = results.compare(["tree"], labels=["bus"])
    assert cells(shown) == ["50.0", "40.0", "2", "40.0", "41.0", "2"]
    assert "Measured on bus, horse only: tree (paper)" in shown.data


def test_a_method_that_never_ran_is_named_and_left_blank(record):
    shown = results.compare(["tree"])
    assert cells(shown) == ["–", "0", "18.7", "20"]
    assert "Not measured: tree (paper)" in shown.data
