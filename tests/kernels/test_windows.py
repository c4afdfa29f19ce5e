import numpy as np
import pytest

from esvm_core import Canvas
from tests import oracles
from tests.builders import clutter


@pytest.mark.parametrize("extent", [(0, 0, 12, 12), (1, 3, 10, 8), (11, 11, 12, 12)])
def test_cut_windows_equal_numpy_slices_of_the_mirrored_or_plain_frame(extent):
    random = np.random.default_rng(0)
    canvas = Canvas.of(clutter(random, 70, 90))
    mirrored = random.random(len(canvas.windows)) < 0.5
    expected = oracles.windows_of(canvas, canvas.cells).copy()
    expected[mirrored, ..., :31] = oracles.mirror(expected[mirrored])
    left, top, right, bottom = extent
    pieces = canvas.cut(canvas.windows, extent, mirrored)
    assert np.array_equal(pieces, expected[:, top:bottom, left:right])
