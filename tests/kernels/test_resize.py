import numpy as np
import pytest
from scipy.ndimage import zoom

from esvm_core.features import resize
from tests import oracles


@pytest.mark.parametrize("shape", [(2, 2), (3, 200), (200, 3), (63, 65), (64, 64), (129, 97)])
def test_shrinking_equals_numpy(shape):
    random = np.random.default_rng(0)
    image = random.integers(256, size=(*shape, 3), dtype=np.uint8)
    for scale in [1, 0.5, *random.uniform(0.5 / min(shape), 1, 5)]:
        expected = oracles.shrink(image / 255, scale)
        np.testing.assert_allclose(resize(image, scale), expected, atol=1e-5)
        np.testing.assert_allclose(resize(image / 255, scale), expected, atol=1e-5)


@pytest.mark.parametrize("shape, scale", [((1, 1), 5), ((1, 9), 2), ((33, 50), 2), ((40, 70), 1.3)])
def test_enlarging_equals_scipy(shape, scale):
    image = np.random.default_rng(0).random((*shape, 3))
    expected = zoom(image, (scale, scale, 1), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(resize(image, scale), expected, atol=1e-5)
