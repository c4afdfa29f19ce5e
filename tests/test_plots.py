from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

from esvm_core import plots


@pytest.mark.parametrize("channel", [0, 9, 18])
def test_a_horizontal_gradient_is_drawn_as_a_vertical_stroke_in_its_own_cell(channel):
    cells = np.zeros((2, 3, 31))
    cells[1, 2, channel] = 1
    cells[0, 0, channel] = -1
    rows, columns = np.nonzero(plots.glyphs(cells, size=9) > 0.5)
    assert list(rows) == list(range(9, 18))
    assert set(columns) == {22}


def test_detections_are_drawn_where_they_are_and_labels_stay_text():
    figure = Figure()
    found = SimpleNamespace(boxes=np.array([[2, 3, 12, 8]]), labels=[r"$\oops$"], scores=[0.5])
    ax = plots.show_detections(np.zeros((20, 30, 3)), found, figure.subplots())
    figure.draw_without_rendering()
    assert list(ax.patches[0].get_bbox().extents) == [2, 3, 12, 8]
    assert ax.texts[0].get_text() == r"$\oops$ 0.50"
    assert ax.get_xlim() == (0, 30)


def test_a_curve_takes_the_colour_of_its_method():
    result = SimpleNamespace(recall=[0.5, 1], precision=[1, 0.5], ap=0.75)
    (line,) = plots.plot_precision_recall(result, Figure().subplots(), "beam").lines
    assert line.get_xydata().tolist() == [[0.5, 1], [1, 0.5]]
    assert (line.get_color(), line.get_label()) == (plots.METHOD_COLOURS["beam"], "beam (AP 75.0)")
