import numpy as np
import pytest

from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.voting import Votes, Weighing
from tests import oracles
from tests.builders import random_candidates


def test_each_box_becomes_the_vote_weighted_mean_of_those_that_agree_with_it():
    _, scores, boxes = random_candidates(np.random.default_rng(0), 80, 1)
    found = Candidates(np.arange(80), scores, boxes)
    votes = oracles.contexts(*found, 80)
    expected = votes @ boxes / votes.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(Votes.of(found, 100, 100).boxes, expected, atol=1e-3)


def test_before_any_training_more_and_stronger_votes_raise_the_probability():
    def probability(*scores):
        boxes = np.tile([10.0, 10, 50, 50], (len(scores), 1))
        found = Candidates(np.arange(len(scores)), np.array(scores, np.float32), boxes)
        return Weighing().probabilities(Votes.of(found, 100, 100))[0]

    rising = [probability(-0.9), probability(-0.5), probability(-0.5, -0.5), probability(1, -0.5)]
    assert (np.diff([0, *rising, 1]) > 0).all()


@pytest.fixture(scope="module")
def votes():
    random = np.random.default_rng(0)
    images = [Votes.of(random_candidates(random, 20, 20), 60, 60) for _ in range(200)]
    return Votes(*map(np.concatenate, zip(*images, strict=True)))


def test_weighing_recovers_the_probabilities_that_made_its_examples(votes):
    truth = 1 / (1 + np.exp(2 - 2 * votes.evidence[:, 1] - votes.evidence[:, 3]))
    true = np.random.default_rng(0).random(len(truth)) < truth
    fitted = Weighing.fit([(votes.evidence, true)], [1]).probabilities(votes)
    assert abs(fitted - truth).mean() < 0.03 < abs(Weighing().probabilities(votes) - truth).mean()


def test_an_image_that_stands_for_three_counts_as_three(votes):
    showing = votes.evidence[:300], votes.evidence[:300, 3] > 1
    lacking = votes.evidence[300:600], np.zeros(300, bool)
    weighted = Weighing.fit([showing, lacking], [1, 3])
    repeated = Weighing.fit([showing, lacking, lacking, lacking], [1] * 4)
    np.testing.assert_allclose(
        weighted.probabilities(votes), repeated.probabilities(votes), atol=0.02
    )
