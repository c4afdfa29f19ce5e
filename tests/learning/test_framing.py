import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.learning.framing import frame
from tests import oracles
from tests.builders import clutter


@pytest.fixture(scope="module")
def canvas():
    return Canvas.of(clutter(np.random.default_rng(0), 304, 400))


def shape_of(framed):
    left, top, right, bottom = framed.extent
    return bottom - top, right - left


@pytest.mark.parametrize(
    "box, shape",
    [
        ((80, 80, 176, 176), (12, 12)),
        ((80, 80, 176, 136), (7, 12)),
        ((80, 80, 136, 160), (10, 7)),
        ((104, 104, 112, 112), (7, 7)),  # grown to 50 pixels
    ],
)
def test_an_object_that_fits_keeps_its_own_shape_and_nearly_its_scale(canvas, box, shape):
    framed = frame(canvas, box)
    assert shape_of(framed) == shape
    assert 0.85 < (framed.box[2] - framed.box[0]) * 8 / (box[2] - box[0]) < 1.001


def test_a_large_object_is_shrunk_no_more_than_it_must_be(canvas):
    for width in range(120, 380, 37):
        rows, columns = shape_of(frame(canvas, (10, 20, 10 + width, 20 + width / 2)))
        assert columns >= 11 and 5 <= rows <= 8


def test_the_positive_is_a_real_window_that_puts_its_box_back_on_the_object():
    random = np.random.default_rng(0)
    for height, width in [(20, 20), (21, 400), (400, 21), *random.integers(20, 200, (10, 2))]:
        canvas = Canvas.of(clutter(random, height, width))
        windows = oracles.windows_of(canvas, canvas.cells[..., :31])
        corners = np.sort(random.uniform(0, [width, height], (2, 2)), axis=0).ravel()
        for box in (corners, (0, 0, width, height), (width - 3, height - 3, width, height)):
            framed = frame(canvas, box)
            assert min(shape_of(framed)) >= 1
            squares = canvas.frames(canvas.windows[(windows == framed.cells).all(axis=(1, 2, 3))])
            cell = (squares[:, 2:3] - squares[:, :1]) / 12
            placed = squares[:, [0, 1, 0, 1]] + framed.box * cell
            assert np.isclose(placed, box).all(axis=1).any()
            assert framed.cells.any()


def test_a_blank_or_tiny_image_frames_nothing():
    for image in np.zeros((100, 100), np.uint8), clutter(np.random.default_rng(0), 16, 193):
        assert frame(Canvas.of(image), (2, 2, 14, 14)) is None
