import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.search.banks import ExactBank
from esvm_core.search.hits import Shortlists
from tests.builders import clutter, random_templates


@pytest.mark.parametrize("length", [1, 2, 3, 10, 16, 100])
def test_shortlists_equal_a_full_sort(length):
    random = np.random.default_rng(length)
    canvas, templates = Canvas.of(clutter(random, 60, 80)), random_templates(random, 5)
    templates.weights[3:], templates.biases[3:] = 0, -1  # all tied, and once with the floor
    floors = np.array([-np.inf, templates.biases[1], 9, -1, -2], np.float32)
    bank, everything = ExactBank(templates), Shortlists(5, len(canvas.windows), -np.inf)
    bank.score(canvas, canvas.windows, everything)
    numbers, windows, scores = everything.entries()
    table = np.full((5, canvas.windows.max() + 1), -np.inf)
    table[numbers, windows] = scores

    rising = canvas.windows[table[0, canvas.windows].argsort()]
    for order in (rising, rising[::-1], random.permutation(rising)):
        lists = Shortlists(5, length, floors)
        for part in np.array_split(order, 3):
            bank.score(canvas, part, lists)
        numbers, windows, scores = lists.entries()
        assert np.array_equal(scores, table[numbers, windows])
        for i, (row, floor) in enumerate(zip(table, floors, strict=True)):
            assert sorted(scores[numbers == i]) == sorted(row[row > floor])[-length:]
            assert sorted(lists.windows(i)) == sorted(set(windows[numbers == i]))
