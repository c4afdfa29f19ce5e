from dataclasses import replace

import numpy as np
import pytest

from esvm_core import Canvas
from esvm_core.search.beam import Beam
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.families import family_order, learn_beam
from tests.builders import assert_same, clutter, random_templates


def relatives(random, kinds, count):
    """Noisy copies of a few templates, shuffled, and the kind of each."""
    kind = random.permutation(count) % kinds
    templates = random_templates(random, kinds)[kind]
    templates.weights[:] *= 0.5 + random.random(templates.weights.shape, np.float32)
    return templates, kind


@pytest.fixture(scope="module")
def canvas():
    return Canvas.of(clutter(np.random.default_rng(0), 150, 180))


def test_relatives_end_up_in_one_family(canvas):
    templates, kind = relatives(np.random.default_rng(0), 5, 80)
    families = kind[family_order(templates, canvas.features(canvas.windows))].reshape(5, 16)
    assert (families == families[:, :1]).all()


@pytest.fixture(scope="module", params=[(70, 1), (2100, 2)], ids=["families", "clans"])
def searches(request, canvas):
    count, levels = request.param
    templates, _ = relatives(np.random.default_rng(0), -(-count // 64), count)
    templates = replace(templates, biases=np.full(count, -1.01, np.float32))
    beam = Beam(templates, learn_beam(templates, canvas.features(canvas.windows[::8]), [canvas]))
    assert len(beam.nodes) == levels
    return beam, Exhaustive(templates).hits(canvas).best_of_each(10)


def test_rescoring_everything_equals_exhaustive(searches, canvas):
    beam, expected = searches
    hits = beam.hits(canvas, rescore=1).best_of_each(10)
    np.testing.assert_array_equal(hits.scores, expected.scores)
    above_last = hits.scores > hits.scores[np.searchsorted(hits.templates, hits.templates + 1) - 1]
    assert_same(hits[above_last], expected[above_last])  # two windows may tie for the last place
    assert len(beam.pairs(canvas, np.nextafter(1, 0))[0]) > 0


def test_a_wider_beam_does_more_work_and_misses_fewer_of_the_best_hits(searches, canvas):
    beam, expected = searches
    best = expected.best_of_each(1)
    best, recalls = set(zip(best.templates, best.windows, best.scores, strict=True)), []
    everything = len(beam.pairs(canvas, 1)[0])
    for share in (0.002, 0.02, 0.2):
        assert len(beam.pairs(canvas, share)[0]) / everything == pytest.approx(share, rel=0.6)
        hits = beam.hits(canvas, rescore=share)
        found = set(zip(hits.templates, hits.windows, hits.scores, strict=True))
        recalls.append(len(best & found) / len(best))
    assert recalls == sorted(recalls) and recalls[1] > 0.8


def test_large_windows_get_more_than_their_share_of_the_beam(searches, canvas, monkeypatch):
    def mean_level():
        return canvas.layout.level_at.take(searches[0].pairs(canvas, 0.02)[0]).mean()

    with_bonus = mean_level()
    monkeypatch.setattr("esvm_core.search.beam.BONUS_PER_OCTAVE", 0)
    assert with_bonus > mean_level() + 0.5


def test_an_image_without_windows_has_no_hits(searches):
    assert len(searches[0].hits(Canvas.of(np.zeros((16, 193), np.uint8)))) == 0
