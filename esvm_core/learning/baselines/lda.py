"""Exemplar-LDA: one Gaussian stands for all negatives, and w = (Σ + λI)⁻¹ (x_E − μ)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from esvm_core import threads
from esvm_core.errors import InputError
from esvm_core.features import FRAME, STEP
from esvm_core.features.hog import CHANNELS
from esvm_core.kernels.fourier import TILE
from esvm_core.learning.framing import Framed
from esvm_core.learning.mining import centred_features
from esvm_core.learning.negatives import Negatives
from esvm_core.search.banks import FourierBank
from esvm_core.search.hits import MARGIN, Shortlists
from esvm_core.templates import Templates

RIDGE = 0.01  # λ
BACKGROUND_IMAGES = 250
MARGIN_RANK = 10  # the negative window that is put on the margin, counted from the best
_BLOCK = 64  # cells on the side of the pieces that are transformed


def _blocks(negatives: Negatives) -> Iterator[np.ndarray]:
    """The cells of the first images, in pieces of at most ``_BLOCK`` on a side."""
    cells = negatives.canvas.cells[..., :CHANNELS]
    for tiles in filter(len, negatives.tiles[:BACKGROUND_IMAGES]):
        rows = tiles // cells.shape[1]
        image = cells[rows.min() : rows.max() + TILE]
        for top in range(0, len(image), _BLOCK):
            for left in range(0, image.shape[1], _BLOCK):
                yield image[top : top + _BLOCK, left : left + _BLOCK]


class Background(NamedTuple):
    """The statistics of HOG cells, taken to be the same at every place and scale.

    Attributes
    ----------
    mean : (31,)
    by_offset : (size, size, 31, 31)
        ``by_offset[dy, dx]`` is the covariance of a cell with the one dy below and dx to its
        right, for offsets from -11 to 11.
    """

    mean: np.ndarray
    by_offset: np.ndarray

    @staticmethod
    def of(negatives: Negatives) -> Background:
        """Measure all offsets at once, as a product of spectra. Cells of zeros are left out.

        Every offset is divided by the number of cells, not by its own number of pairs. That
        shrinks distant covariances a little, and guarantees a positive semi-definite Σ.
        """
        from scipy import fft

        blocks = list(_blocks(negatives))
        count = sum(np.count_nonzero(block.any(axis=2)) for block in blocks)
        if count == 0:
            raise InputError("exemplar-LDA needs some background, and these images have none")
        mean = np.sum([block.sum(axis=(0, 1), dtype=float) for block in blocks], axis=0) / count
        size = _BLOCK + FRAME - 1  # so that no offset wraps round
        power = np.zeros((size, size // 2 + 1, CHANNELS, CHANNELS), np.complex64)
        for first in range(0, len(blocks), 32):
            centred = np.zeros((size, size, 32, CHANNELS), np.float32)
            for i, block in enumerate(blocks[first : first + 32]):
                rows, columns, _ = block.shape
                centred[:rows, :columns, i] = (block - mean) * block.any(axis=2, keepdims=True)
            spectra = fft.rfft2(centred, axes=(0, 1))
            power += spectra.conj().swapaxes(2, 3) @ spectra
        by_offset = fft.irfft2(power, (size, size), axes=(0, 1)) * np.float32(STEP**2 / count)
        return Background(mean * STEP, by_offset)

    def covariance(self, rows: int, columns: int) -> np.ndarray:
        """Σ for flattened (rows, columns, 31) windows."""
        y, x = np.divmod(np.arange(rows * columns), columns)
        pairs = self.by_offset[y - y[:, None], x - x[:, None]]
        return pairs.swapaxes(1, 2).reshape(len(y) * CHANNELS, -1)

    def whiten(self, differences: np.ndarray) -> np.ndarray:
        """(Σ + λI)⁻¹ times each of n arrays (n, rows, columns, 31), by one factorisation."""
        from scipy.linalg import cho_factor, cho_solve

        matrix = self.covariance(*differences.shape[1:3])
        matrix[np.diag_indices_from(matrix)] += RIDGE
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        flat = differences.reshape(len(differences), -1).astype(np.float32)
        return cho_solve(factor, flat.T, check_finite=False).T.reshape(differences.shape)


def exemplar_lda(
    exemplars: Sequence[Framed], negatives: Negatives, progress: bool = False
) -> Templates:
    """Whiten each exemplar, then give its template the scale of an SVM.

    LDA has no margin, but hits and co-occurrence rest on one. So each template is scaled until
    its own positive scores 1 and its tenth best negative window scores -1.
    """
    with threads.linear_algebra():
        background, templates = Background.of(negatives), centred_features(exemplars)
    shapes = np.unique(templates.extents, axis=0)
    for extent in threads.progress_bar("whitening", len(shapes), progress, shapes):
        left, top, right, bottom = extent
        alike = np.flatnonzero((templates.extents == extent).all(axis=1)).tolist()
        x = np.array([exemplars[i].cells[top:bottom, left:right] for i in alike]) * STEP
        with threads.linear_algebra():
            w = background.whiten(x - background.mean)
        # For now the positive scores 0 and the mean background -1.
        w /= np.maximum((w * (x - background.mean)).sum(axis=(1, 2, 3), keepdims=True), 1e-6)
        templates.weights[alike, top:bottom, left:right] = w
        templates.biases[alike] = -(w * x).sum(axis=(1, 2, 3))

    best = Shortlists(len(templates), MARGIN_RANK, -np.inf)
    tiles = np.concatenate(negatives.tiles[:BACKGROUND_IMAGES])
    FourierBank(templates).scan(negatives.canvas, best, tiles)
    owners, _, scores = best.entries()
    gaps = np.full(len(templates), 0.1, np.float32)  # at least: negatives may beat the positive
    np.maximum.at(gaps, owners, -scores)
    scales = (1 - MARGIN) / gaps
    templates.weights[:] *= scales[:, None, None, None]
    templates.biases[:] = templates.biases * scales + 1
    return templates
