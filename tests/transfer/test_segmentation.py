import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.transform import resize
from sklearn.metrics import jaccard_score

from esvm_core import InputError
from esvm_core.transfer import LabelMap, Mask, Tag, class_iou, confusion, paint, segment
from esvm_core.transfer.segmentation import accumulate, choose_voters
from tests.transfer.builders import detections, detector_with

LEFT_HALF, FULL = {"mask": Mask([[1, 0]])}, {"mask": Mask([[1]])}
HERE, THERE = (0, 0, 4, 1), (6, 0, 10, 1)


def row(detector, found, *label, **options):
    return "".join(".#"[int(p)] for p in segment(detector, found, (1, 10), *label, **options)[0])


def test_paint_is_nearest_neighbour_and_clips():
    rng = np.random.default_rng(0)
    for _ in range(100):
        labels = LabelMap(rng.integers(3, size=rng.integers(1, 20, 2)), ("a", "b", "c"))
        (x, y), (w, h) = rng.integers(-40, 40, 2), 2 * rng.integers(0, 20, 2) + 1
        if labels.pixels.shape[0] % 2 == 0 or labels.pixels.shape[1] % 2 == 0:
            continue  # centres could fall exactly between two source pixels
        expected = np.zeros((130, 130), np.uint8)
        expected[40 + y :, 40 + x :][:h, :w] = resize(labels.pixels, (h, w), order=0)
        assert_array_equal(paint(labels, (x, y, x + w, y + h), (30, 20, 3)), expected[40:70, 40:60])


def test_votes_are_weighted_and_mirrored():
    voters = detections([HERE, HERE, HERE], [0.5, 0.25, -1], mirrored=[False, True, False])
    votes = accumulate(detector_with(bus=[LEFT_HALF]), voters, (1, 5))
    assert_allclose(votes, [[0.5, 0.5, 0.25, 0.25, 0]])


def test_suppressed_hits_vote_and_the_threshold_picks_the_consensus():
    detector = detector_with(bus=[LEFT_HALF, FULL])
    found = detections([HERE], candidates=detections([HERE] * 4, exemplars=[0, 0, 0, 1]))
    assert row(detector, found, threshold=0) == "##........"
    assert row(detector, found, threshold=-0.6) == "####......"


def test_an_object_with_few_hits_is_not_outvoted():
    found = detections([HERE, THERE], 0.9, candidates=detections([HERE] * 100 + [THERE]))
    detector = detector_with(bus=[FULL])
    assert row(detector, found) == "####..####"
    assert row(detector, found[1:]) == "......####"
    assert len(choose_voters(detector, found, count=5)) == 6


def test_no_object_gives_an_empty_mask():
    detector = detector_with(bus=[FULL])
    assert row(detector, detections([])) == row(detector, detections([HERE], 0.01)) == "." * 10
    assert row(detector, detections([]), threshold=-1) == "." * 10
    assert row(detector, detections([HERE], 0.01), floor=0) == "####......"


def test_exemplars_without_masks_borrow_one_or_fill_the_box():
    hits = detections([HERE, HERE, THERE], exemplars=[1, 0, 1])
    found = detections([HERE, THERE], exemplars=1, candidates=hits)
    assert row(detector_with(bus=[LEFT_HALF, {}]), found) == "##....####"


def test_classes_keep_their_own_masks():
    detector = detector_with(bus=[LEFT_HALF], car=[FULL])
    found = detections([HERE, HERE], exemplars=[0, 1], labels=["bus", "car"])
    assert (row(detector, found, "Bus"), row(detector, found, "car")) == (
        "##........",
        "####......",
    )


def test_mistakes_are_named():
    detector, found = detector_with(bus=[FULL | {"pose": Tag("left")}]), detections([HERE])
    for options, cause in [
        ({"name": "pose"}, "must be a Mask"),
        ({"name": "outline"}, "they have: mask, pose"),
        ({"label": "tram"}, "no label 'tram'"),
        ({"threshold": 50}, "from -1 to 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            row(detector, found, **options)
    with pytest.raises(InputError, match="finite"):
        paint(FULL["mask"], (0, 0, np.nan, 1), (2, 2))
    with pytest.raises(InputError, match="height, width"):
        segment(detector, found, np.zeros((5, 5, 3)))
    with pytest.raises(InputError, match="numbered from 0 to 1"):
        confusion([255], [0])


def test_equation_12_is_the_jaccard_index_without_ignored_pixels():
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(-1, 3, (40, 50)), rng.integers(0, 3, (40, 50))
    expected = jaccard_score(truth[truth >= 0], predicted[truth >= 0], average=None)
    assert_allclose(class_iou(confusion(truth, predicted, 3)), expected)
