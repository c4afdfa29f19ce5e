from dataclasses import replace

import numpy as np
import pytest

from esvm_core import Canvas, InputError
from esvm_core.templates import Templates, centred_extent
from tests import oracles
from tests.builders import assert_same, clutter, random_templates


def test_shapes_are_centred_in_one_frame():
    assert centred_extent(12, 12).tolist() == [0, 0, 12, 12]
    assert centred_extent(rows=4, columns=9).tolist() == [1, 4, 10, 8]


@pytest.mark.parametrize("channels", [31, 62])
def test_scores_equal_float64_and_a_mirror_scores_the_mirrored_window_alike(channels):
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random, 50, 60)), random_templates(random, 9, channels)
    features, expected = canvas.features(canvas.windows), oracles.scores(canvas, templates)
    both = templates.with_mirrors()
    np.testing.assert_allclose(both.score(features)[:, :9], expected, atol=1e-5)
    np.testing.assert_allclose(both.score(oracles.mirror(features))[:, 9:], expected, atol=1e-5)


def test_extents_and_boxes_turn_with_the_weights():
    templates = random_templates(np.random.default_rng(0), 20)
    turned = templates.mirrored()
    for i in range(20):
        assert np.array_equal(turned.cropped(i), oracles.mirror(templates.cropped(i)))
    np.testing.assert_allclose(turned.boxes[:, [2, 0]], 12 - templates.boxes[:, [0, 2]])
    np.testing.assert_allclose(turned.boxes[:, [1, 3]], templates.boxes[:, [1, 3]])


def test_any_choice_of_templates_is_again_a_set_of_templates():
    templates = random_templates(np.random.default_rng(0), 5)
    parts = [templates[0], templates[np.int64(1)], templates[np.arange(5) == 2], templates[3:]]
    assert_same(Templates.join(parts), templates)


@pytest.mark.parametrize(
    "change",
    [
        {"extents": np.array([[0, 0, 12, 13]])},
        {"extents": np.array([[-1, 0, 12, 12]])},
        {"weights": np.zeros((1, 8, 12, 31), np.float32)},
        {"weights": np.zeros((1, 12, 12, 32), np.float32)},
        {"biases": np.zeros(2, np.float32)},
    ],
)
def test_templates_that_would_lead_a_kernel_out_of_bounds_are_refused(change):
    with pytest.raises(InputError):
        replace(random_templates(np.random.default_rng(0), 1), **change)
