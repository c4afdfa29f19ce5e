import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.calibration import cooccurrence
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.cooccurrence import Cooccurrence
from tests import oracles
from tests.builders import random_candidates


def test_counting_and_rescoring_worked_on_paper():
    boxes = np.array([[0.0, 0, 10, 10], [0, 0, 20, 10], [50, 0, 60, 10]])  # IoU exactly ½, and 0
    found = Candidates(np.array([0, 2, 1]), np.array([0.5, -0.5, 0], np.float32), boxes)
    learned = Cooccurrence.fit([(found, np.array([0.8, 0.49, 0.5]))], 3)
    np.testing.assert_allclose(learned.dense(), [[0.4, 0, 0.4], [0, 0.5, 0], [0, 0, 0]])
    assert learned.rescore(found) == pytest.approx([1.4 * 1.5 + 1.4 * 0.5, 1.5 + 0.5, 1.5 * 1])


@pytest.mark.parametrize("size", [1, 6, 40])
def test_counting_and_rescoring_equal_the_originals_rules(monkeypatch, size):
    monkeypatch.setattr(cooccurrence, "_ENTRIES_AT_ONCE", 300)  # 40 rows then take several bands
    random = np.random.default_rng(size)
    images = [(random_candidates(random, n, size), random.random(n)) for n in (0, 1, 30, 90)]
    expected = oracles.cooccurrence([(*found, overlaps) for found, overlaps in images], size)
    learned = Cooccurrence.fit(images, size)
    np.testing.assert_allclose(learned.dense(), expected.T, rtol=1e-5)
    for found, _ in images:
        np.testing.assert_allclose(learned.rescore(found), oracles.rescored(expected, *found), 1e-5)


@pytest.mark.parametrize("filled", [0, 0.2, 1])
def test_compression_loses_nothing(filled):
    random = np.random.default_rng(0)
    matrix = random.random((9, 9), np.float32) * (random.random((9, 9)) < filled)
    assert np.array_equal(Cooccurrence.of(matrix).dense(), matrix)


def test_candidates_that_do_not_fit_the_matrix_are_refused():
    found = random_candidates(np.random.default_rng(0), 30, 4)
    unsorted = found._replace(boxes=found.boxes[::-1])
    for wrong in (*(found._replace(templates=found.templates + d) for d in (-1, 1)), unsorted):
        with pytest.raises(InputError):
            Cooccurrence.of(np.ones((4, 4))).rescore(wrong)
        with pytest.raises(InputError):
            Cooccurrence.fit([(wrong, np.ones(30))], 4)
    with pytest.raises(InputError, match="square"):
        Cooccurrence.of(np.ones((4, 5)))
