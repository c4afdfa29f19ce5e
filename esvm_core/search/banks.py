"""Templates laid out for the two byte kernels: one scans everything, one scores chosen windows."""

from __future__ import annotations

from functools import partial

import numpy as np

from esvm_core import threads
from esvm_core.features import FRAME, STEP, Canvas
from esvm_core.features.hog import CHANNELS
from esvm_core.kernels import exact, fourier
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import Parts, aligned_zeros
from esvm_core.search.hits import Hits, Shortlists
from esvm_core.templates import Templates

_TILES_AT_ONCE = 96  # about one VOC image; far larger canvases are transformed piece by piece
_SQUARES = np.round(np.arange(128) ** 2 / 127).astype(np.uint8)


def per_byte(weights: np.ndarray) -> np.ndarray:
    """Weights that give the same scores on a canvas's bytes, 32 channels to each 31."""
    groups = weights.shape[-1] // CHANNELS
    padded = np.zeros((*weights.shape[:-1], groups * DEPTH), np.float32)
    for group, unit in enumerate((STEP, 127 * STEP**2)[:groups]):
        source = weights[..., group * CHANNELS : (group + 1) * CHANNELS]
        np.multiply(source, unit, out=padded[..., group * DEPTH : group * DEPTH + CHANNELS])
    return padded


def as_int8(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each template's weights in -127..127, and the size of its step."""
    steps = np.maximum(np.abs(weights).max(axis=(1, 2, 3)), np.float32(1e-20)) / 127
    return np.rint(weights / steps[:, None, None, None]).astype(np.int8), steps


def in_rows(order: np.ndarray, width: int) -> np.ndarray:
    """Template numbers in rows of ``width``, the last one filled up with -1."""
    return np.append(order, np.full(-len(order) % width, -1)).reshape(-1, width)


def by_shape(templates: Templates, width: int) -> np.ndarray:
    """Rows of templates of like shape, so that a kernel can skip the cells that none uses."""
    left, top, right, bottom = templates.extents.T
    return in_rows(np.lexsort((left, right - left, top, bottom - top)), width)


def union_of(extents: np.ndarray) -> np.ndarray:
    """The smallest rectangle around each row of (rows, n, 4) extents."""
    return np.hstack([extents[..., :2].min(axis=1), extents[..., 2:].max(axis=1)])


def with_channels(canvas: Canvas, channels: int) -> np.ndarray:
    """The canvas's cells, followed by their squares if the templates are distance functions."""
    if channels == DEPTH:
        return canvas.cells
    return canvas.derived("squares", lambda: np.dstack([canvas.cells, _SQUARES[canvas.cells]]))


def _transformed(canvas: Canvas, channels: int, tiles: np.ndarray) -> Parts:
    cells = with_channels(canvas, channels)
    shape = (-(-len(tiles) // fourier.GROUP), fourier.FREQUENCIES, fourier.GROUP)
    spectra = np.empty((*shape, 2, 2 * channels), np.uint8)
    steps = np.zeros(shape, np.float32)

    def transform(start: int, stop: int) -> None:
        mine = tiles[start * fourier.GROUP : stop * fourier.GROUP]
        fourier.transform_tiles(cells, mine, spectra[start:stop], steps[start:stop])

    threads.in_parts(transform, len(spectra))
    return tiles, spectra, steps


def tile_spectra(canvas: Canvas, channels: int) -> Parts:
    """The positions, spectra and steps of all the canvas's tiles. They are computed once."""
    whole = partial(_transformed, canvas, channels, canvas.layout.tiles)
    return canvas.derived(("spectra", channels), whole)


class FourierBank:
    """Scores every window of a canvas, typically to within a thousandth."""

    def __init__(self, templates: Templates) -> None:
        self.count = len(templates)
        members = in_rows(np.arange(self.count), fourier.WIDTH)
        self.channels = templates.weights.shape[3] // CHANNELS * DEPTH
        shape = (len(members), fourier.FREQUENCIES)
        spectra = aligned_zeros((*shape, self.channels // 2, fourier.WIDTH, 4), np.int8)
        steps = aligned_zeros((*shape, fourier.WIDTH), np.float32)
        excess = aligned_zeros((*shape, fourier.WIDTH), np.int32)

        def transform(start: int, stop: int) -> None:
            for i in range(start, stop):
                weights = per_byte(templates.weights[i * fourier.WIDTH : (i + 1) * fourier.WIDTH])
                fourier.transform_templates(weights, spectra[i], steps[i], excess[i])

        threads.in_parts(transform, len(members))
        self._arrays = (spectra, steps, excess, templates.biases[members], members)

    def scan(self, canvas: Canvas, best: Shortlists, tiles: np.ndarray | None = None) -> None:
        """Offer all windows, or those of some tiles, to the shortlists."""
        if tiles is None and 0 < len(canvas.layout.tiles) <= 4 * _TILES_AT_ONCE:
            self._scan(canvas, tile_spectra(canvas, self.channels), best)
            return
        tiles = canvas.layout.tiles if tiles is None else tiles
        for first in range(0, len(tiles), _TILES_AT_ONCE):
            some = tiles[first : first + _TILES_AT_ONCE]
            self._scan(canvas, _transformed(canvas, self.channels, some), best)

    def _scan(self, canvas: Canvas, image: Parts, best: Shortlists) -> None:
        def scan_blocks(start: int, stop: int) -> None:
            bank = tuple(array[start:stop] for array in self._arrays)
            lists = best.for_templates(self.count)
            fourier.scan(image, canvas.layout.level_at, best.bonus, bank, lists)

        threads.in_parts(scan_blocks, len(self._arrays[0]))


class ExactBank:
    """Scores chosen windows against blocks of 16 templates.

    Parameters
    ----------
    members : (blocks, 16), optional
        The templates of each block, -1 for an empty lane. The default is ``by_shape``.
    """

    def __init__(self, templates: Templates, members: np.ndarray | None = None) -> None:
        if members is None:
            members = by_shape(templates, exact.BLOCK)
        self.count, self.members = len(templates), members
        self.block_of = np.zeros(len(templates), np.int64)
        self.block_of[members[members >= 0]] = np.nonzero(members >= 0)[0]
        self.channels = templates.weights.shape[3] // CHANNELS * DEPTH
        quads = FRAME * FRAME * self.channels // 4
        weights = aligned_zeros((len(members), quads, exact.BLOCK, 4), np.int8)
        steps = np.zeros(members.shape, np.float32)
        filled = np.where(members >= 0, members, members.max(axis=1, keepdims=True))
        for block, lanes in enumerate(filled):
            rounded, steps[block] = as_int8(per_byte(templates.weights[lanes]))
            weights[block].view(np.int32)[..., 0] = (
                rounded.reshape(exact.BLOCK, -1).view(np.int32).T
            )
        union = union_of(templates.extents[filled])
        self._arrays = (weights, steps, templates.biases[filled], members, union)

    def score(self, canvas: Canvas, windows: np.ndarray, best: Shortlists) -> None:
        """Offer these windows to every template's shortlist."""
        self._score(canvas, windows, np.tile([0, len(windows)], (len(self.members), 1)), best)

    def best(self, canvas: Canvas, windows: np.ndarray, keep: int) -> Hits:
        """Each template's ``keep`` best of these windows, with scores above -1."""
        best = Shortlists(self.count, keep)
        self.score(canvas, windows, best)
        return best.hits(canvas)

    def score_pairs(
        self, canvas: Canvas, windows: np.ndarray, blocks: np.ndarray, best: Shortlists
    ) -> None:
        """Offer ``windows[i]`` to the templates of ``blocks[i]``, which must not decrease."""
        bounds = np.searchsorted(blocks, np.arange(len(self.members) + 1))
        self._score(canvas, windows, np.column_stack([bounds[:-1], bounds[1:]]), best)

    def confirm(
        self, canvas: Canvas, templates: np.ndarray, windows: np.ndarray, best: Shortlists
    ) -> None:
        """Offer ``windows[i]`` to ``templates[i]`` and the rest of its block, once each."""
        positions = canvas.layout.level_at.size
        blocks, windows = np.divmod(
            np.unique(self.block_of[templates] * positions + windows), positions
        )
        self.score_pairs(canvas, windows, blocks, best)

    def _score(
        self, canvas: Canvas, windows: np.ndarray, spans: np.ndarray, best: Shortlists
    ) -> None:
        cells, windows = with_channels(canvas, self.channels), canvas.checked(windows)

        def score_blocks(start: int, stop: int) -> None:
            bank = tuple(array[start:stop] for array in self._arrays)
            levels, lists = canvas.layout.level_at, best.for_templates(self.count)
            exact.score_blocks(cells, levels, best.bonus, bank, windows, spans[start:stop], lists)

        if np.diff(spans).sum() < 4000:  # less work than starting a thread
            score_blocks(0, len(spans))
        else:
            threads.in_parts(score_blocks, len(spans))
