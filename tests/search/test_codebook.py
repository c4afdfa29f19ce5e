import numpy as np
import pytest

from esvm_core import Canvas, InputError
from esvm_core.features import STEP
from esvm_core.search.codebook import Codebook
from tests.builders import clutter


def test_more_words_describe_a_new_image_better_and_padding_stays_empty():
    seen, new = (Canvas.of(clutter(np.random.default_rng(seed))) for seed in (0, 1))
    errors = []
    for size in (1, 4, 32, 256):
        codebook = Codebook.learn([seen], size)
        decoded = codebook.centroids[codebook.codes(new)]
        assert codebook.words.shape == (size, 31)
        assert not decoded[~new.cells.any(axis=2)].any()
        errors.append(((decoded - new.cells[..., :31] * STEP) ** 2).sum())
    assert (np.diff(errors) < 0).all()


def test_few_distinct_cells_become_the_words_themselves():
    for image in clutter(np.random.default_rng(0), 40, 40), np.zeros((40, 40), np.uint8):
        canvas = Canvas.of(image)
        codebook = Codebook.learn([canvas])
        assert np.array_equal(codebook.words[codebook.codes(canvas)], canvas.cells[..., :31])


@pytest.mark.parametrize(
    "words",
    [
        np.zeros((0, 31)),
        np.zeros((257, 31)),
        np.zeros((2, 32)),
        np.ones((2, 31)),
        [[0] * 31, [128] * 31],
    ],
)
def test_words_that_the_kernel_cannot_take_are_refused(words):
    with pytest.raises(InputError, match="codebook"):
        Codebook(np.array(words, np.uint8))
