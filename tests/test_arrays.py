import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.arrays import checked


def test_a_fitting_array_comes_back_contiguous():
    array = np.arange(12.0).reshape(4, 3).T
    result = checked({"a": array}, "a", np.float64, (3, None), 0, 11)
    assert np.array_equal(result, array) and result.flags.c_contiguous


@pytest.mark.parametrize(
    "arrays, cause",
    [
        ({}, "missing"),
        ({"a": np.zeros(3, np.float32)}, "not float32"),
        ({"a": np.zeros(4)}, r"\(4,\)"),
        ({"a": np.zeros((3, 1))}, r"\(3, 1\)"),
        *(({"a": np.array([0, value, 1])}, "outside") for value in (-0.1, 1.1, np.nan)),
    ],
)
def test_anything_else_is_refused_with_its_name_and_the_cause(arrays, cause):
    with pytest.raises(InputError, match=f"'a'.*{cause}"):
        checked(arrays, "a", np.float64, (3,), 0, 1)
