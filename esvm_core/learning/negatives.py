"""The windows that exemplars learn to reject, kept in memory as one tall canvas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from esvm_core import threads
from esvm_core.data.dataset import Sample
from esvm_core.data.images import as_image
from esvm_core.features import Canvas
from esvm_core.features.canvas import lay_out
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import aligned_zeros

MOST_IMAGES = 2500
#: With MOST_IMAGES images, each is shrunk to this longer side: the original's half scale on VOC.
#: Fewer images are shrunk less, so time and memory (about 1 GB) have one ceiling for any data.
LONGER_SIDE = 250


def stock_photographs() -> list[Sample]:
    """Textures and scenery that ship with scikit-image and scikit-learn, free of common objects."""
    import skimage.data
    from sklearn.datasets import load_sample_image

    pictures = [
        getattr(skimage.data, name)() for name in ("brick", "grass", "gravel", "page", "rocket")
    ]
    images = map(as_image, [*pictures, load_sample_image("china.jpg")])
    return [Sample("stock", len(image), image.shape[1], (), image.copy) for image in images]


@dataclass(frozen=True, eq=False)
class Negatives:
    """Pyramids of many images. A negative is a window's position.

    Attributes
    ----------
    canvas
        Holds the cells; only they and ``layout.level_at`` have a meaning.
    samples, tiles
        The images, and the tiles that each of them takes.
    """

    canvas: Canvas
    samples: Sequence[Sample]
    tiles: Sequence[np.ndarray]

    @staticmethod
    def of(
        samples: Sequence[Sample],
        first_scale: float = 1.0,
        blank: str | None = None,
        progress: bool = False,
    ) -> Negatives:
        """Read the images, leaving out the cells that see an object of the class ``blank``."""
        side = LONGER_SIDE * np.sqrt(MOST_IMAGES / len(samples))
        scales = [min(first_scale, side / max(s.height, s.width)) for s in samples]
        layouts = [
            lay_out(s.height, s.width, scale) for s, scale in zip(samples, scales, strict=True)
        ]
        tops = np.cumsum([0] + [len(layout.level_at) for layout in layouts])
        width = max(layout.level_at.shape[1] for layout in layouts)
        cells = aligned_zeros((tops[-1], width, DEPTH), np.uint8)
        level_at = np.full((tops[-1], width), -1, np.int16)

        def add(i: int) -> np.ndarray:
            canvas = Canvas.of(samples[i].image(), scales[i])
            if blank is not None:
                canvas = canvas.without(samples[i].boxes(blank))
            rows, columns = canvas.layout.level_at.shape
            cells[tops[i] : tops[i] + rows, :columns] = canvas.cells
            level_at[tops[i] : tops[i] + rows, :columns] = canvas.layout.level_at
            tile_rows, tile_columns = np.divmod(canvas.layout.tiles, columns)
            return (tops[i] + tile_rows) * width + tile_columns

        added = threads.spread(add, range(len(samples)))
        tiles = list(threads.progress_bar("reading negatives", len(samples), progress, added))
        layout = replace(layouts[0], level_at=level_at)
        return Negatives(Canvas(cells, layout, np.empty((0, 0, 3)), first_scale), samples, tiles)

    def lacking(self, label: str) -> Negatives:
        """Only the images in which the class does not occur. The cells are shared, not copied."""
        kept = [i for i, sample in enumerate(self.samples) if len(sample.boxes(label)) == 0]
        return Negatives(
            self.canvas, [self.samples[i] for i in kept], [self.tiles[i] for i in kept]
        )
