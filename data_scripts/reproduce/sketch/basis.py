"""Choosing the mixtures of channels, and writing templates in them.

At one frequency, a score is the product z·w of a tile's conjugate spectrum and a template's. With
E[zᴴz] = L Lᴴ, the tile z L⁻ᴴ is white and the template becomes Lᴴw. The principal components of
those templates are then the mixtures that leave the least mean squared error.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import fft

from data_scripts.reproduce.sketch.scan import MIXTURES
from data_scripts.reproduce.sketch.shorts import LANES
from esvm_core.features import Canvas
from esvm_core.kernels.fourier import FREQUENCIES, HALF, TILE, ZERO
from esvm_core.kernels.runtime import Parts, aligned_zeros
from esvm_core.search.banks import per_byte, tile_spectra
from esvm_core.templates import Templates

LOST_SHARE = 0.0015  # of the variance of a score, if so few quads allow it
MOST_QUADS = 4.5  # for the average frequency
UNITS = 2500  # to a standard deviation of a score; int16 holds 13 of those
HIGHEST_SCORE = 1.25  # that must fit as well; an exemplar gives itself about 1
HEADROOM = 1.5  # over the largest sampled value of a mixture
DEVIATIONS = 4.5  # of a sketch's error, in its margin
DEVIATIONS_FOR_TABLES = 3.0  # more would find no more: rounding decides the last places
SAMPLED_IMAGES = 16
SAMPLED_TEMPLATES = 256

# Each frequency stands for its conjugate too, except in the first and last column.
_COPIES = np.repeat([1] + [2] * (HALF - 2) + [1], TILE)


class Detail(NamedTuple):
    """The share of a score's variance that a sketch leaves out, and the width of its margin."""

    lost_share: float
    deviations: float


FOR_HITS, FOR_TABLES = Detail(LOST_SHARE, DEVIATIONS), Detail(4 * LOST_SHARE, DEVIATIONS_FOR_TABLES)


def _adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(1, 2)


class Tiles(NamedTuple):
    """Spectra z of typical tiles as (frequencies, tiles, channels), less their mean, and L."""

    spectra: np.ndarray
    mean: np.ndarray
    root: np.ndarray

    @staticmethod
    def of(canvases: Iterable[Canvas], channels: int) -> Tiles:
        """Measure some images."""
        parts = []
        for canvas in canvases:
            tiles, rounded, steps = tile_spectra(canvas, channels)
            values = (rounded[:, :, :, 0] - np.float32(ZERO)) * steps[..., None]
            values = values.swapaxes(0, 1).reshape(FREQUENCIES, -1, channels // 16, 2, 16)
            z = (values[..., 0, :] - 1j * values[..., 1, :]).reshape(FREQUENCIES, -1, channels)
            parts.append(z[:, : len(tiles) : 2])
        z = np.concatenate(parts, axis=1)
        z[0] -= (mean := z[0].real.mean(axis=0))
        covariance = (_adjoint(z) @ z).astype(complex) / z.shape[1]
        ridge = 1e-5 * np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 1  # it is singular
        root = np.linalg.cholesky(covariance + ridge * np.eye(channels))
        return Tiles(z, mean, root.astype(np.complex64))

    def whitened(self, weights: np.ndarray) -> np.ndarray:
        """Lᴴw for templates that are given ``per_byte``: (frequencies, channels, templates)."""
        spectra = fft.rfft(weights.transpose(2, 1, 3, 0), TILE, axis=0)
        spectra = fft.fft(spectra, TILE, axis=1).reshape(FREQUENCIES, -1, len(weights))
        return _adjoint(self.root / TILE**2) @ spectra


def _kept(variances: np.ndarray, lost_share: float) -> np.ndarray:
    """Which of (frequencies, MIXTURES / 2) quads to compute. Quads are in falling order."""
    quads = variances.reshape(FREQUENCIES, -1, 2).sum(axis=2) * _COPIES[:, None]
    offered = np.sort(quads[:, : MIXTURES // 2], axis=None)[::-1]
    enough = np.searchsorted(offered.cumsum(), (1 - lost_share) * quads.sum())
    return quads[:, : MIXTURES // 2] >= offered[min(enough, int(MOST_QUADS * FREQUENCIES))]


def _as_filters(filters: np.ndarray, mean: np.ndarray) -> Parts:
    """(frequencies, channels, MIXTURES) in the layout of one block of a ``FourierBank``."""
    sixteens = filters.reshape(FREQUENCIES, -1, 16, MIXTURES)
    parts = np.stack([sixteens.real, sixteens.imag], axis=2).reshape(FREQUENCIES, -1, MIXTURES)
    steps = np.abs(parts).max(axis=1) / 127 + 1e-30
    rounded = np.rint(parts / steps[:, None]).astype(np.int8)
    spectra = aligned_zeros((FREQUENCIES, parts.shape[1] // 4, MIXTURES, 4), np.int8)
    spectra[:] = rounded.reshape(FREQUENCIES, -1, 4, MIXTURES).swapaxes(2, 3)
    means = np.zeros_like(steps)
    means[0] = mean @ rounded[0].reshape(-1, 2, 16, MIXTURES)[:, 0].reshape(-1, MIXTURES) * steps[0]
    return spectra, steps, ZERO * rounded.sum(axis=1, dtype=np.int32), means


class Mixtures:
    """What a sketch of these templates keeps, and the ``filters`` that find it in an image.

    Attributes
    ----------
    axes : (frequencies, channels, MIXTURES)
        The principal components of the whitened templates.
    kept : (frequencies, MIXTURES / 2) bool
    gains : (frequencies, MIXTURES, 1)
        A typical tile's size along each axis, in the steps of its bytes.
    """

    def __init__(self, templates: Templates, tiles: Tiles, lost_share: float) -> None:
        sample = templates.weights[:: 1 + len(templates) // SAMPLED_TEMPLATES]
        white = tiles.whitened(per_byte(sample))
        variances, axes = np.linalg.eigh(white @ _adjoint(white) / white.shape[2])
        variances = np.maximum(variances[:, ::-1], 1e-30)
        self.axes, self.kept = axes[:, :, : -1 - MIXTURES : -1], _kept(variances, lost_share)
        filters = np.linalg.solve(_adjoint(tiles.root), self.axes)
        # Rounding costs least if tile and template are equally many steps high; tiles must fit.
        deviation = np.sqrt(_COPIES @ variances.sum(axis=1))
        unit = max(deviation / UNITS, (HIGHEST_SCORE - np.median(templates.biases)) / 2**15)
        gains = np.minimum(
            np.sqrt(np.sqrt(variances[:, :MIXTURES]) / unit),
            (ZERO - 1) / (HEADROOM * np.maximum(np.abs(tiles.spectra @ filters).max(axis=1), 3)),
        ).astype(np.float32)
        self.gains = gains[..., None]
        self.filters = _as_filters(filters * gains[:, None], tiles.mean)

    def express(self, white: np.ndarray, biases: np.ndarray) -> Parts:
        """Whitened templates along the kept axes, rounded; each one's unit; its typical error."""
        used = self.kept.repeat(2, axis=1)[..., None]
        mixed = _adjoint(self.axes) @ white * used
        variance = _COPIES @ (np.abs(white) ** 2).sum(axis=1)
        fits_bytes = np.abs(mixed / self.gains).max(axis=(0, 1)) / 127
        fits_sums = np.abs(HIGHEST_SCORE - biases) / 2**15
        unit = np.max([np.sqrt(variance) / UNITS, fits_bytes, fits_sums], axis=0)
        rounded = np.rint(mixed / (self.gains * unit))
        noise = (np.abs(rounded) ** 2 + self.gains**2 * used) * unit**2 / 6  # of rounding both
        error = variance + _COPIES @ (noise - np.abs(mixed) ** 2).sum(axis=1)
        return rounded, unit, np.sqrt(np.maximum(error, 0))


class Sketches:
    """Templates laid out for ``sketch_block``, and the ``reading`` of its sketches."""

    def __init__(self, templates: Templates, tiles: Tiles, detail: Detail) -> None:
        mixtures = Mixtures(templates, tiles, detail.lost_share)
        blocks, kept = -(-len(templates) // LANES), mixtures.kept
        starts = np.append(0, kept.sum(axis=1).cumsum())
        weights = aligned_zeros((blocks, starts[-1], LANES, 4), np.int8)
        offsets = aligned_zeros((blocks, FREQUENCIES, LANES), np.int32)
        units, biases, errors = np.zeros((3, blocks * LANES), np.float32)
        biases[len(templates) :] = -1e30  # so that an empty lane is never picked
        for block in range(blocks):
            own = slice(block * LANES, min((block + 1) * LANES, len(templates)))
            plain = per_byte(templates.weights[own])
            biases[own] = templates.biases[own] + plain.sum(axis=(1, 2)) @ tiles.mean / TILE**2
            rounded, units[own], errors[own] = mixtures.express(tiles.whitened(plain), biases[own])
            parts = np.stack([rounded.real, -rounded.imag], axis=2).astype(np.int8)
            quads = parts.reshape(FREQUENCIES, -1, 4, len(plain))[kept]
            weights[block, :, : len(plain)] = quads.swapaxes(1, 2)
            offsets[block, :, : len(plain)] = -ZERO * parts.sum(axis=(1, 2))
        self.filters, self.bank = mixtures.filters, (starts, weights, offsets)
        self.reading = (units, biases, detail.deviations * errors)
