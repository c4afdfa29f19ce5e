import numpy as np
import pytest

from esvm_core import Canvas, hog, pyramid
from esvm_core.features import STEP
from tests import oracles
from tests.builders import clutter


@pytest.mark.parametrize("size", [2, 3, 4, 5, 8, 11])
def test_hog_equals_numpy_at_any_image_and_cell_size(size):
    random = np.random.default_rng(size)
    smallest = -(-5 * size // 2)
    for shape in [(smallest, smallest), (64, 65), (65, 64), *random.integers(smallest, 90, (6, 2))]:
        image = random.random((*shape, 3))
        np.testing.assert_allclose(hog(image, size), oracles.hog(image, size), atol=2e-5)


@pytest.mark.parametrize(
    "across, down, channel", [(1, 0, 0), (-1, 0, 9), (0, 1, 4), (0, -1, 13), (3, 1, 1), (3, -1, 17)]
)
def test_a_ramp_votes_for_one_direction_and_ties_go_to_the_first(across, down, channel):
    y, x = np.mgrid[-12:12, -12:12]
    expected = np.zeros(31)
    expected[[channel, 18 + channel % 9]], expected[27:] = 4 * 0.2 / 2, 0.2357 * 0.2
    cells = hog((128 + across * x + down * y).astype(np.uint8))
    np.testing.assert_allclose(cells, [[expected]], atol=1e-6)


@pytest.mark.parametrize("height, width", [(20, 20), (21, 193), (193, 21), (77, 101), (64, 176)])
@pytest.mark.parametrize("first_scale", [1.0, 1.5])
def test_the_canvas_holds_every_window_of_the_padded_pyramid(height, width, first_scale):
    image = clutter(np.random.default_rng(0), height, width)
    canvas, expected = Canvas.of(image, first_scale), {}
    for scale, cells in pyramid(image, first_scale):
        padded = np.pad(cells, ((5, 5), (5, 5), (0, 0)))
        for i, j in np.ndindex(len(padded) - 11, padded.shape[1] - 11):
            square = np.array([j - 5, i - 5, j + 7, i + 7]) * 8 / scale
            expected[tuple(square.round(4))] = padded[i : i + 12, j : j + 12]
    frames = list(map(tuple, canvas.frames(canvas.windows).round(4)))
    assert sorted(frames) == sorted(expected) != []
    error = canvas.features(canvas.windows) - [expected[square] for square in frames]
    assert abs(error).max() <= 0.501 * STEP


def test_the_largest_features_fit_in_seven_bits():
    """The byte products rely on it. Texture peaks where a lone cell has edges in all directions."""
    y, x = np.mgrid[:64, :64] - 27.5
    cone = np.clip(1 - np.hypot(x, y) / 4, 0, 1)
    assert 110 <= Canvas.of(cone).cells.max() <= 127
