import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from esvm_core import InputError
from esvm_core.transfer import Angle, Boxes, LabelMap, Mask, Mesh, Points, Tag
from esvm_core.transfer.attachments import Alignment, swap_sides
from tests.transfer.builders import BOX, one_of_each

TWICE = (100, 100, 180, 140)


def carried(name, mirrored):
    return one_of_each()[name].carried(Alignment(BOX, TWICE, mirrored))


def test_geometry_follows_the_box():
    assert_allclose(carried("rider", False).xyxy, [[100, 60, 120, 120]])
    assert_allclose(carried("eyes", False).xy, [[104, 104], [140, 108]])
    assert_allclose(carried("mesh", False).vertices, [[100, 100, 2], [180, 100, 4], [100, 140, 6]])
    assert (carried("pose", False), carried("yaw", False)) == (Tag("left"), Angle(-60))


def test_a_mirror_turns_geometry_and_swaps_sides():
    assert_allclose(carried("rider", True).xyxy, [[160, 60, 180, 120]])
    assert_array_equal(carried("mask", True).pixels, [[0, 0, 1], [0, 1, 1]])
    assert_array_equal(carried("faces", True).pixels, [[2, 3, 3], [2, 3, 0]])
    assert carried("eyes", True).names == ("left eye", "right eye")
    assert_allclose(carried("eyes", True).xy, [[140, 108], [176, 104]])
    assert (carried("pose", True), carried("yaw", True)) == (Tag("right"), Angle(60))


def test_a_mirrored_triangle_still_faces_the_camera():
    for mirrored in (False, True):
        mesh = carried("mesh", mirrored)
        a, b, c = mesh.vertices[mesh.triangles[0]]
        assert np.cross(b - a, c - a)[2] > 0


def test_a_side_without_a_partner_is_renamed():
    faces = LabelMap([[0, 1]], ("background", "left door")).carried(Alignment(BOX, BOX, True))
    assert faces.names == ("background", "right door")
    assert_array_equal(faces.pixels, [[1, 0]])


@pytest.mark.parametrize("name", one_of_each())
def test_there_and_back_changes_nothing(name):
    rng, original = np.random.default_rng(0), one_of_each()[name]
    for mirrored in [False, True] * 10:
        box = np.sort(rng.uniform(-200, 200, (2, 2)), axis=0).ravel()
        back = original.carried(Alignment(BOX, box, mirrored)).carried(
            Alignment(box, BOX, mirrored)
        )
        for field, value in vars(original).items():
            expected = pytest.approx(value) if isinstance(value, np.ndarray) else value
            assert getattr(back, field) == expected


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("left_eye", "right_eye"),
        ("Right to LEFT", "Left to RIGHT"),
        ("frontLeft", "frontRight"),
        ("leftEye", "rightEye"),
        ("upright leftover, bright cleft", "upright leftover, bright cleft"),
        ("UPRIGHT LEFTOVER", "UPRIGHT LEFTOVER"),
    ],
)
def test_only_whole_words_swap(text, swapped):
    assert swap_sides(text) == swapped


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (Mask, [np.zeros((2, 2, 3))], "shape"),
        (Mask, [np.zeros((0, 2))], "shape"),
        (Mask, [[[1], [1, 0]]], "equal length"),
        (Mask, [[[0.0, 0.01, 0.9]]], "threshold"),
        (LabelMap, [[[2]], ("background", "door")], "from 0 to 1"),
        (LabelMap, [[[0.5]], ("background", "door")], "whole numbers"),
        (LabelMap, [[[0]], "ab"], "distinct strings"),
        (LabelMap, [[[0]], None], "distinct strings"),
        (Boxes, [[[5, 0, 1, 1]]], "x1 <= x2"),
        (Boxes, [[[0, 0, 1]]], "shape"),
        (Points, [[[0, np.nan]]], "finite"),
        (Points, [[[0, 0]], ("a", "b")], "2 names"),
        (Mesh, [np.zeros((3, 3)), [[1, 2, 3]]], "from 0 to 2"),
        (Tag, [[1]], "text or a number"),
        (Angle, ["north"], "finite"),
    ],
)
def test_bad_contents_are_refused(kind, arguments, cause):
    with pytest.raises(InputError, match=cause):
        kind(*arguments)
