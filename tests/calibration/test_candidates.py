from dataclasses import replace

import numpy as np
import pytest

from esvm_core.calibration.candidates import Candidates
from esvm_core.search.hits import Hits
from tests.builders import random_templates

# 6 cells wide from cell 2; the object begins half a cell before that.
TEMPLATE = replace(
    random_templates(np.random.default_rng(0), 1),
    weights=np.zeros((1, 12, 12, 31), np.float32),
    extents=np.array([[2, 0, 8, 12]]),
    boxes=np.array([[1.5, 1, 8, 11]]),
)


def hits(templates, lefts):
    """Frames of 10 pixels a cell, best first."""
    frames = np.array([[left, 0.0, left + 120, 120] for left in lefts])
    order = np.arange(len(lefts))
    return Hits(np.array(templates), -order.astype(np.float32) / 100, frames, order)


def test_a_mirrored_hit_mirrors_its_boxs_offset():
    found = Candidates.of(hits([0, 1], [100, 100]), TEMPLATE)
    assert found.boxes.tolist() == [[115, 10, 180, 110], [140, 10, 205, 110]]


@pytest.mark.parametrize("shift, survivors", [(29, 1), (30, 2)])
def test_a_template_suppresses_its_own_hits_that_share_over_half_of_its_cells(shift, survivors):
    assert len(Candidates.of(hits([0, 0], [0, shift]), TEMPLATE).scores) == survivors


def test_the_best_ten_are_taken_before_suppression():
    assert len(Candidates.of(hits([0] * 11, [*range(10), 500]), TEMPLATE).scores) == 1
    assert len(Candidates.of(hits([0] * 10, [*range(9), 500]), TEMPLATE).scores) == 2


def test_a_crowd_of_hundreds_all_agree():
    boxes = np.tile([0.0, 0, 10, 10], (300, 1))
    starts, members = Candidates(np.arange(300), np.zeros(300, np.float32), boxes).neighbours()
    assert np.array_equal(starts, np.arange(301) * 300)
    assert (np.sort(members.reshape(300, 300)) == np.arange(300)).all()
