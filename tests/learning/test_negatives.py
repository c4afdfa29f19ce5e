import numpy as np

from esvm_core import Canvas
from esvm_core.learning.negatives import Negatives
from tests.builders import lettered, letters


def all_windows(canvas):
    return canvas.cut(np.flatnonzero(canvas.layout.level_at >= 0))


def test_the_tall_canvas_holds_the_windows_of_images_of_any_size():
    random = np.random.default_rng(0)
    samples = [lettered("", random, size=size) for size in [(9, 9), (60, 200), (90, 50)]]
    expected = np.concatenate([all_windows(Canvas.of(sample.image())) for sample in samples])
    assert np.array_equal(all_windows(Negatives.of(samples).canvas), expected)


def test_objects_of_the_class_are_blanked_or_their_images_left_out():
    data = letters("F.Z")
    expected = [all_windows(Canvas.of(s.image()).without(s.boxes("F"))) for s in data]
    blanked, whole = Negatives.of(data.samples, blank="F"), Negatives.of(data.samples)
    assert np.array_equal(all_windows(blanked.canvas), np.concatenate(expected))
    assert blanked.canvas.cells.sum() < whole.canvas.cells.sum()
    assert whole.lacking("F").samples == [data[1], data[2]]
    np.testing.assert_equal(whole.lacking("F").tiles, whole.tiles[1:])
