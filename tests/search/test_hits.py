import numpy as np

from esvm_core.search.hits import Hits


def test_each_template_keeps_its_best_hits():
    templates, scores = np.array([1, 0, 1, 1, 3]), np.array([0.1, -0.5, 0.7, 0.4, 0.0])
    hits = Hits(templates, scores, np.zeros((5, 4)), np.arange(5))
    assert hits.best_of_each(2).windows.tolist() == [1, 2, 3, 4]


def test_a_box_in_cells_lands_in_the_image_worked_on_paper():
    hits = Hits(np.array([1]), np.zeros(1), np.array([[-10.0, 20, 110, 140]]), np.zeros(1))
    boxes = np.array([[0, 0, 12, 12], [1.5, 3, 10, 12.5]])
    assert hits.place(boxes).tolist() == [[5, 50, 90, 145]]
