import numpy as np
import pytest

from esvm_core import Canvas, InputError, pyramid
from esvm_core.kernels import resize
from tests.builders import clutter


@pytest.fixture(scope="module")
def canvas():
    return Canvas.of(clutter(np.random.default_rng(0)))


def test_a_voc_photograph_has_the_originals_levels_and_windows():
    image = np.zeros((375, 500), np.uint8)
    assert len(pyramid(image)) == 37
    assert len(Canvas.of(image).windows) == 21_147


def test_at_any_size_each_window_lies_on_the_canvas_and_in_exactly_one_tile():
    random = np.random.default_rng(0)
    for shape in [(1, 1), (16, 193), (20, 2000), (2000, 20), *random.integers(1, 400, (40, 2))]:
        canvas = Canvas.of(np.zeros(shape, np.uint8), random.choice([0.5, 1, 1.7]))
        covered = np.zeros(canvas.cells.shape[:2], int)
        for row, column in zip(*np.divmod(canvas.layout.tiles, covered.shape[1]), strict=True):
            assert covered[row : row + 32, column : column + 32].shape == (32, 32)
            covered[row : row + 21, column : column + 21] += 1
        assert (covered.flat[canvas.windows] == 1).all()
        assert canvas.frames(canvas.windows).shape == (len(canvas.windows), 4)


@pytest.mark.parametrize("scale", [0.6, 1, 1.7])
def test_a_large_image_is_made_in_bands_that_leave_no_seam(monkeypatch, scale):
    random = np.random.default_rng(0)
    images = [clutter(random, height, 90) for height in range(185, 235, 3)]
    whole = [Canvas.of(image, scale).cells for image in images]
    monkeypatch.setattr(resize, "_PIXELS_AT_ONCE", 0)
    for rows in (40, 77):
        monkeypatch.setattr(resize, "_FEWEST_ROWS", rows)
        assert len(resize.room_for_bands(185, 90)) < len(resize.room_for(185, 90)) / 2
        for image, expected in zip(images, whole, strict=True):
            assert np.array_equal(Canvas.of(image, scale).cells, expected)


def test_positions_that_are_not_windows_are_refused(canvas):
    size = canvas.cells[..., 0].size
    for position in (-1, size - 1, size, 2**62, np.setdiff1d(range(size), canvas.windows)[0]):
        with pytest.raises(InputError, match="canvas.windows"):
            canvas.features(np.array([position]))


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 1000])
def test_senseless_enlargements_are_refused(canvas, scale):
    with pytest.raises(InputError):
        Canvas.of(canvas.pixels, scale)


def test_blanking_a_box_clears_the_cells_over_it_and_no_others(canvas):
    before = canvas.cells.copy()
    box = np.array([43.0, 27.0, 101.0, 77.0])
    blanked = canvas.without(box[None])
    frames = canvas.frames(canvas.windows)
    side = (frames[:, 2:3] - frames[:, :1]) / 12
    middle = frames[:, :2] + 6 * side  # the corner of cell (6, 6) of each window
    over = ((middle < box[2:]) & (middle + side > box[:2])).all(axis=1)
    cells, expected = (c.features(canvas.windows)[:, 6, 6] for c in (blanked, canvas))
    assert expected[over].any()
    expected[over] = 0
    assert np.array_equal(cells, expected)
    assert np.array_equal(canvas.cells, before)


def test_derived_values_are_computed_once_and_not_inherited_by_a_blanked_copy(canvas):
    assert [canvas.derived("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
    assert canvas.without(np.zeros((0, 4))).derived("key", lambda: 3) == 3
