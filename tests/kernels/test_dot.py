import numba
import numpy as np

from esvm_core.kernels.dot import dot_lanes
from esvm_core.kernels.vector import load, store


@numba.njit
def accumulate(sums, features, weights):
    for i in range(len(sums)):
        x, w = load(features, 64 * i, 64), load(weights, 64 * i, 64)
        store(sums, 16 * i, dot_lanes(load(sums, 16 * i, 16), x, w))


def test_byte_products_equal_numpy_and_never_saturate():
    random = np.random.default_rng(0)
    features = random.integers(128, size=(200, 16, 4), dtype=np.uint8)
    weights = random.integers(-128, 128, (200, 16, 4), dtype=np.int8)
    features[:2], weights[0], weights[1] = 127, 127, -128
    sums = random.integers(-(2**30), 2**30, (200, 16), dtype=np.int32)
    expected = sums + (features.astype(int) * weights).sum(axis=2)
    accumulate(sums, features, weights)
    assert np.array_equal(sums, expected)
