"""The pyramid as every search sees it: all levels as bytes, side by side in one array.

A window is then a single number, the position of its top left cell, and a kernel needs to know
nothing about levels.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from esvm_core import threads
from esvm_core.data.images import ImageLike, as_pixels
from esvm_core.errors import InputError
from esvm_core.features.hog import CELL, CHANNELS, round_half_up
from esvm_core.features.pyramid import plan_levels
from esvm_core.kernels.fourier import TILE, TILE_WINDOWS
from esvm_core.kernels.hog import DEPTH, STEP, paint_levels
from esvm_core.kernels.resize import by_columns, room_for_bands
from esvm_core.kernels.runtime import FRAME, aligned_zeros
from esvm_core.kernels.windows import cut_windows

BORDER = 6  # rings of zero cells round each level, so that a window may hang over the edge

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the levels lie on the canvas. Images of one size share a layout."""

    scales: np.ndarray  # (levels,)
    sizes: np.ndarray  # (levels, 2) height and width in pixels
    corners: np.ndarray  # (levels, 2) row and column of each level's first window
    counts: np.ndarray  # (levels,) windows on each
    level_at: np.ndarray  # (rows, columns) the level of the window that starts here, or -1
    windows: np.ndarray  # every window's position, row × columns + column
    tiles: np.ndarray  # positions of the tiles that hold the windows, for the Fourier kernel


@lru_cache(maxsize=16)
def lay_out(height: int, width: int, first_scale: float) -> Layout:
    """Put each level on the first shelf that has room. Neighbours share their border."""
    plan = plan_levels(height, width, first_scale)
    sizes = np.array([level[1:] for level in plan], np.int64).reshape(-1, 2)
    grids = [[round_half_up(side / CELL) - 1 for side in level[1:]] for level in plan]  # windows
    shelf_length = -(-grids[0][1] // TILE_WINDOWS) * TILE_WINDOWS if plan else TILE_WINDOWS
    shelves: list[list[int]] = []  # the row of each shelf and its first free column
    corners, bottom = [], 0
    for rows, columns in grids:
        shelf = next((s for s in shelves if s[1] + columns <= shelf_length), None)
        if shelf is None:
            shelves.append(shelf := [bottom, 0])
            bottom += rows + BORDER - 1
        corners.append(tuple(shelf))
        shelf[1] += columns + BORDER - 1

    down, across = max(-(-bottom // TILE_WINDOWS), 1), shelf_length // TILE_WINDOWS
    overhang = TILE - TILE_WINDOWS
    level_at = np.full((down * TILE_WINDOWS + overhang, shelf_length + overhang), -1, np.int16)
    for level, ((top, left), (rows, columns)) in enumerate(zip(corners, grids, strict=True)):
        level_at[top : top + rows, left : left + columns] = level
    used = level_at[:-overhang, :-overhang].reshape(down, TILE_WINDOWS, across, TILE_WINDOWS)
    tile_rows, tile_columns = np.nonzero(used.max(axis=1).max(axis=2) >= 0)
    return Layout(
        np.array([level[0] for level in plan]),
        sizes,
        np.array(corners, np.int64).reshape(-1, 2),
        np.array([rows * columns for rows, columns in grids], np.int64),
        level_at,
        np.flatnonzero(level_at >= 0),
        (tile_rows * level_at.shape[1] + tile_columns) * TILE_WINDOWS,
    )


@dataclass(frozen=True, eq=False)
class Canvas:
    """The HOG pyramid of one image, ready to be searched. Make one with ``Canvas.of(image)``.

    Attributes
    ----------
    cells : (rows, columns, 32) uint8
        Features in units of ``STEP``; the last channel is zero.
    pixels : (height, width, 3)
        The image.
    """

    cells: np.ndarray
    layout: Layout
    pixels: np.ndarray
    first_scale: float
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: Any = field(default_factory=threading.RLock, init=False, repr=False)

    @staticmethod
    def of(image: ImageLike, first_scale: float = 1.0) -> Canvas:
        """Compute the pyramid of an image, from ``first_scale`` downwards."""
        return Canvas._of_pixels(as_pixels(image), first_scale)

    @staticmethod
    def _of_pixels(pixels: np.ndarray, first_scale: float) -> Canvas:
        layout = lay_out(*pixels.shape[:2], first_scale)
        cells = aligned_zeros((*layout.level_at.shape, DEPTH), np.uint8)
        columns, shares = by_columns(pixels), min(threads.available(), len(layout.sizes))

        def paint(first: int, _: int) -> None:
            mine = slice(first, None, shares)  # levels shrink, so deal them out like cards
            corners = layout.corners[mine] + BORDER
            sizes = layout.sizes[mine].copy()
            room = room_for_bands(*sizes[0])
            paint_levels(room, columns, len(pixels), sizes, corners, cells)

        threads.in_parts(paint, shares)
        return Canvas(cells, layout, pixels, first_scale)

    @property
    def windows(self) -> np.ndarray:
        """The position of every 12 × 12 window."""
        return self.layout.windows

    def derived(self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        """Compute something from this image once, however many classes and methods ask for it."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = compute()
            return self._derived[key]

    def from_scale(self, first_scale: float) -> Canvas:
        """The same image's canvas with another finest level."""
        if first_scale == self.first_scale:
            return self
        return self.derived(first_scale, lambda: Canvas._of_pixels(self.pixels, first_scale))

    def of_mirrored_image(self) -> Canvas:
        """The canvas of the image turned left to right."""
        return self.derived(
            "mirrored", lambda: Canvas._of_pixels(self.pixels[:, ::-1].copy(), self.first_scale)
        )

    def cut(
        self, windows: np.ndarray, extent: Any = (0, 0, FRAME, FRAME), mirrored: Any = False
    ) -> np.ndarray:
        """The (n, 12, 12, 32) bytes of some windows, or of one rectangle of cells in each."""
        windows, extent = self.checked(windows), np.clip(extent, 0, FRAME, dtype=np.int64)
        return cut_windows(self.cells, windows, np.full(len(windows), mirrored, bool), extent)

    def checked(self, windows: np.ndarray) -> np.ndarray:
        """The positions as int64, once it is certain that a kernel may read windows there."""
        windows, levels = np.ascontiguousarray(windows, np.int64), self.layout.level_at.ravel()
        inside = windows.min(initial=0) >= 0 and windows.max(initial=0) < len(levels)
        if not inside or levels.take(windows).min(initial=0) < 0:
            raise InputError("windows must be positions taken from canvas.windows")
        return windows

    def features(self, windows: np.ndarray) -> np.ndarray:
        """The (n, 12, 12, 31) float32 features of some windows."""
        return self.cut(windows)[..., :CHANNELS] * np.float32(STEP)

    def frames(self, windows: np.ndarray) -> np.ndarray:
        """The (n, 4) squares that windows cover in the image."""
        rows, columns = np.divmod(windows, self.cells.shape[1])
        levels = self.layout.level_at[rows, columns]
        corner = np.column_stack([columns, rows]) - self.layout.corners[levels, ::-1] - (BORDER - 1)
        return np.hstack([corner, corner + FRAME]) * (CELL / self.layout.scales[levels, None])

    def without(self, boxes: np.ndarray) -> Canvas:
        """A copy in which the cells that see any of the boxes are zero."""
        cells = self.cells.copy()
        for scale, size, corner in zip(
            self.layout.scales, self.layout.sizes, self.layout.corners, strict=True
        ):
            top, left = corner + BORDER - 1
            rows, columns = (round_half_up(side / CELL) for side in size)
            level = cells[top : top + rows, left : left + columns]
            for x1, y1, x2, y2 in np.maximum(boxes * scale / CELL, 0):
                level[int(y1) : int(np.ceil(y2)), int(x1) : int(np.ceil(x2))] = 0
        return replace(self, cells=cells)
