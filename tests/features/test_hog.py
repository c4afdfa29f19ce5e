"""Agreement with the original implementation.

hog.npz holds outputs of Tomasz Malisiewicz's exemplarsvm (github.com/quantombone/exemplarsvm,
commit 54c07ec) under Octave 7.3. Its inputs are random noise, and crops of three of scikit-image's
sample pictures: astronaut (NASA), coffee (Rachel Michetti) and camera (Lav Varshney).
"""

from pathlib import Path

import numpy as np
import pytest

from esvm_core import InputError, hog, pyramid
from esvm_core.features import resize
from tests import oracles

ORIGINAL = dict(np.load(Path(__file__).with_name("hog.npz")))


def assert_near_but_for_ties(cells, expected):
    """Where two colours change equally, float32 may pick the other one."""
    assert cells.shape == expected.shape and cells.dtype == np.float32
    error = abs(cells - expected)
    assert error.mean() < 1e-3 and error.max() < 0.12


@pytest.mark.parametrize("key, size", [("hog_noise", 8), ("hog4_noise", 4), ("hog_camera", 8)])
def test_hog_equals_the_original_on_noise_and_grey(key, size):
    image = ORIGINAL["image_" + key.split("_")[1]]
    np.testing.assert_allclose(hog(image, size), ORIGINAL[key], atol=2e-6)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_hog_is_near_the_original_on_colour_photographs(name):
    assert_near_but_for_ties(hog(ORIGINAL[f"image_{name}"]), ORIGINAL[f"hog_{name}"])


def test_resizing_equals_the_original():
    resized = resize(ORIGINAL["image_noise"], 2**-0.3)
    np.testing.assert_allclose(resized, ORIGINAL["resize_noise"], atol=1e-6)


def test_the_pyramid_has_the_originals_levels():
    levels = pyramid(ORIGINAL["image_coffee"])
    np.testing.assert_allclose([level.scale for level in levels], ORIGINAL["scales_coffee"])
    assert np.array_equal([level.cells.shape[:2] for level in levels], ORIGINAL["shapes_coffee"])
    assert_near_but_for_ties(levels[7].cells, ORIGINAL["level7_coffee"])


def test_the_oracles_of_the_other_tests_equal_the_original_too():
    noise = ORIGINAL["image_noise"]
    np.testing.assert_allclose(oracles.hog(noise), ORIGINAL["hog_noise"], atol=1e-7)
    np.testing.assert_allclose(oracles.shrink(noise, 2**-0.3), ORIGINAL["resize_noise"], atol=1e-7)


@pytest.mark.parametrize(
    "shape, cells", [((1, 1), (0, 0)), ((16, 193), (0, 22)), ((19, 20), (0, 1)), ((36, 44), (3, 4))]
)
def test_the_grid_rounds_halves_up_and_may_be_empty(shape, cells):
    image = np.zeros(shape, np.uint8)
    assert hog(image).shape == (*cells, 31)
    assert bool(pyramid(image)) == all(cells)


@pytest.mark.parametrize("setting", [0, -1, 999.5, np.nan, np.inf])
@pytest.mark.parametrize("function", [hog, resize, pyramid])
def test_senseless_sizes_are_refused(function, setting):
    with pytest.raises(InputError):
        function(ORIGINAL["image_noise"], setting)
