import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.boxes import area, clip, iou, mirror_boxes, nms
from tests import oracles
from tests.builders import random_boxes


def test_geometry_worked_on_paper():
    boxes = np.array([[0, 0, 10, 10], [5, 0, 15, 10], [10, 0, 20, 10], [2, 2, 7, 6], [3, 3, 3, 3]])
    assert area(boxes).tolist() == [100, 100, 100, 20, 0]
    assert iou(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0, 0.2, 0])
    assert iou(boxes[4:], boxes[4:]) == 0
    assert iou(boxes[:0], boxes).shape == (0, 5)
    assert clip(np.array([[-3, -1, 30, 30]]), height=10, width=20).tolist() == [[0, 0, 20, 10]]


def test_a_mirrored_box_holds_the_mirrored_pixels():
    picture = np.arange(60).reshape(6, 10)
    ((x1, y1, x2, y2),) = mirror_boxes(np.array([[1, 2, 4, 5]]), 10)
    assert np.array_equal(picture[:, ::-1][y1:y2, x1:x2], picture[2:5, 1:4][:, ::-1])


def test_suppression_measures_against_the_weaker_boxs_own_area():
    large_and_small = [[0, 0, 10, 10], [1, 1, 3, 3]]
    assert nms(large_and_small, [2, 1]).tolist() == [0]
    assert nms(large_and_small, [1, 2]).tolist() == [1, 0]
    assert nms(large_and_small, [2, 1], measure="iou").tolist() == [0, 1]


def test_suppression_is_strict_and_only_survivors_suppress():
    chain = [[0, 0, 10, 10], [5, 0, 15, 10], [10, 0, 20, 10]]
    assert nms(chain, [3, 2, 1], 0.5).tolist() == [0, 1, 2]
    assert nms(chain, [3, 2, 1], 0.49).tolist() == [0, 2]
    assert nms(chain, np.uint8([0, 5, 0]), 0.49).tolist() == [1]
    assert nms([], []).tolist() == []


@pytest.mark.parametrize("seed", range(5))
def test_suppression_equals_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    boxes, scores, limit = random_boxes(random, 60), random.integers(20, size=60), random.random()
    assert nms(boxes, scores, limit).tolist() == oracles.nms(boxes, scores, limit)
    assert nms(boxes, scores, limit, "iou").tolist() == oracles.nms(
        boxes, scores, limit, oracles.iou
    )
    groups = random.integers(4, size=60)
    members = [np.flatnonzero(groups == group) for group in range(4)]
    expected = np.concatenate([m[oracles.nms(boxes[m], scores[m], limit)] for m in members])
    assert np.array_equal(nms(boxes, scores, limit, groups=groups), expected)


def test_mismatched_arguments_are_refused():
    for arguments in [
        (np.ones((2, 3)), [1, 2]),
        (np.ones((2, 4)), [1]),
        ([[0] * 4], [1], 0.3, "x"),
    ]:
        with pytest.raises(InputError):
            nms(*arguments)
