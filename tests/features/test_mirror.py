import numpy as np
import pytest

from esvm_core import InputError, hog, mirror
from tests import oracles


def test_mirroring_cells_equals_mirroring_noise_that_fills_the_grid():
    image = np.random.default_rng(0).random((48, 72, 3))
    np.testing.assert_allclose(mirror(hog(image)), hog(image[:, ::-1]), atol=2e-6)


def test_mirroring_is_the_published_permutation_and_its_own_inverse():
    cells = np.random.default_rng(0).random((2, 3, 5, 31))
    assert np.array_equal(mirror(cells), oracles.mirror(cells))
    assert np.array_equal(mirror(mirror(cells)), cells)


def test_other_channels_are_refused():
    with pytest.raises(InputError, match="31 channels"):
        mirror(np.zeros((2, 2, 32)))
