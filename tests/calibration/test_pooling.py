import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.calibration.platt import fit_sigmoid
from esvm_core.calibration.pooling import POOLINGS, Calibration, Scanned
from tests import oracles
from tests.builders import assert_same, random_candidates

EXEMPLARS = 3


@pytest.fixture(scope="module")
def images():
    """Image i is the source of exemplar i. The last two show no object, and stand for four each."""
    random, images = np.random.default_rng(0), []
    for i in range(7):
        found = random_candidates(random, 50 * (i != 5), 2 * EXEMPLARS)
        objects = np.array([[10.0, 10, 45, 45]] * (i < 5)).reshape(-1, 4)
        from_here = found.templates % EXEMPLARS == i
        images.append(Scanned(found, from_here, objects, (100, 100), 1.0 if i < 5 else 4.0))
    return images


@pytest.fixture(scope="module")
def calibration(images):
    return Calibration.fit(images, EXEMPLARS)


def overlaps_in(image):
    boxes = image.candidates.boxes
    return np.array([max((oracles.iou(b, o) for o in image.objects), default=0) for b in boxes])


def test_an_exemplar_and_its_mirror_share_a_sigmoid_fitted_on_all_their_hits(images, calibration):
    rows = np.concatenate(
        [
            np.column_stack([*i.candidates[:2], overlaps_in(i), [i.stands_for] * len(i.from_here)])
            for i in images
        ]
    )
    for exemplar, sigmoid in enumerate(calibration.sigmoids):
        own = rows[rows[:, 0] % EXEMPLARS == exemplar, 1:]
        assert sigmoid == pytest.approx(fit_sigmoid(*own.T), rel=1e-3)


def test_cooccurrence_leaves_out_hits_on_an_exemplars_own_image(images, calibration):
    foreign = [[part[~i.from_here] for part in (*i.candidates, overlaps_in(i))] for i in images]
    expected = oracles.cooccurrence(foreign, 2 * EXEMPLARS)
    assert expected.any()
    np.testing.assert_allclose(calibration.cooccurrence.dense(), expected.T, rtol=1e-5)


def test_a_missing_part_falls_back_on_the_simpler_pooling(images, calibration):
    def pooled(calibration, pooling):
        return calibration.pool(images[0].candidates, 100, 100, pooling)

    assert_same(pooled(Calibration(calibration.sigmoids), "paper"), pooled(calibration, "platt"))
    assert_same(pooled(Calibration(), "paper"), pooled(calibration, "raw"))
    with pytest.raises(InputError, match="default, paper"):
        pooled(calibration, "best")


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_calibration_that_saw_no_hit_still_pools(images, pooling):
    empty = Calibration.fit(images[5:6], EXEMPLARS)
    assert len(empty.pool(images[5].candidates, 100, 100, pooling).kept) == 0
    pooled = empty.pool(images[0].candidates, 100, 100, pooling)
    assert len(pooled.kept) > 0 and np.isfinite(pooled.scores).all()


def test_arrays_round_trip_and_damaged_ones_are_refused(calibration):
    arrays = calibration.to_arrays()
    assert_same(Calibration.from_arrays(arrays, EXEMPLARS), calibration)
    for name, array in arrays.items():
        for damaged in (array[:-1], np.full_like(array, -2e9), np.full_like(array, 2e9)):
            with pytest.raises(InputError):
                Calibration.from_arrays(arrays | {name: damaged}, EXEMPLARS)
