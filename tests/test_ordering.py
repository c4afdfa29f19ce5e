import numpy as np
import pytest

from esvm_core.ordering import in_order


@pytest.mark.parametrize("count", [0, 1, 500])
def test_the_order_is_that_of_pythons_stable_sort(count):
    random = np.random.default_rng(count)
    first = random.integers(-3, 9, count)
    second = random.choice(np.float32([-np.inf, -1.5, -0.0, 0.0, 1e-30, 2, np.inf]), count)
    expected = sorted(range(count), key=lambda i: (first[i], second[i]))
    assert in_order(first, second).tolist() == expected
