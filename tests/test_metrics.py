import numpy as np
import pytest

from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.errors import InputError
from esvm_core.metrics import score_detections

A, B, C, NOWHERE = ((x, 0, x + 10, 10) for x in (0, 20, 40, 90))


def dataset(*images, difficult=()):
    objects = [tuple(Annotation("bus", b, b in difficult) for b in boxes) for boxes in images]
    return Dataset(tuple(Sample("", 10, 100, found, None) for found in objects))


def score(objects, boxes, difficult=()):
    """Evaluate one image whose detections are listed best first."""
    data = dataset(objects, difficult=difficult)
    return score_detections(data, "bus", [boxes], [-np.arange(len(boxes))])


def test_a_curve_worked_on_paper():
    result = score([A, B, C], [A, NOWHERE, A, B, C])
    assert result.precision == pytest.approx([1, 1 / 2, 1 / 3, 2 / 4, 3 / 5])
    assert result.recall == pytest.approx([1 / 3, 1 / 3, 1 / 3, 2 / 3, 1])
    assert result.ap == pytest.approx((1 + 3 / 5 + 3 / 5) / 3)
    assert result.ap_11pt == pytest.approx((4 * 1 + 7 * 3 / 5) / 11)


@pytest.mark.parametrize("found, total, points", [(1, 50, 1), (3, 10, 4), (7, 10, 8), (0, 5, 0)])
def test_eleven_points_include_recall_zero_and_exact_tenths(found, total, points):
    objects = [(20 * i, 0, 20 * i + 10, 10) for i in range(total)]
    result = score(objects, objects[:found])
    assert (result.ap, result.ap_11pt) == pytest.approx((found / total, points / 11))


def test_difficult_objects_neither_help_nor_hurt():
    assert score([A, B, C], [B, B, A], difficult=[B, C]).correct.tolist() == [True]
    assert score([A, B, C], [B, B, A], difficult=[B, C]).ap == 1
    with pytest.raises(InputError, match="difficult"):
        score([A], [A], difficult=[A])


def test_half_overlap_is_just_enough():
    assert (score([A], [(0, 0, 10, 5)]).ap, score([A], [(0, 0, 10, 4.99)]).ap) == (1, 0)


def test_a_duplicate_does_not_fall_back_on_its_second_best_object():
    assert score([A, (1, 0, 11, 10)], [A, A]).correct.tolist() == [True, False]


def test_detections_are_ranked_across_images():
    result = score_detections(dataset([A], []), "BUS", [[A, A], [A]], [[0.1, 0.5], [0.9]])
    assert result.correct.tolist() == [False, True, False] and result.images.tolist() == [1, 0, 0]
    assert result.ap == 0.5


@pytest.mark.parametrize("measure", ["ap", "ap_11pt"])
def test_resampling_equals_scoring_the_redrawn_images(measure):
    random = np.random.default_rng(1)
    truth = [[A, B, C][: random.integers(4)] for _ in range(20)]
    boxes = [random.permutation([A, B, C, NOWHERE])[:3] for _ in truth]
    scores = random.random((20, 3))
    result = score_detections(dataset(*truth), "bus", boxes, scores)
    draws = np.random.default_rng(5)
    for value in result.resample(measure, rounds=5, seed=5):
        chosen = draws.integers(20, size=20)
        redrawn = dataset(*(truth[i] for i in chosen))
        expected = score_detections(redrawn, "bus", [boxes[i] for i in chosen], scores[chosen])
        assert value == pytest.approx(getattr(expected, measure))
    low, high = result.bootstrap(measure, rounds=200)
    assert low < getattr(result, measure) < high
