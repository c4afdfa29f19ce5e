"""The book's dull code: figure layout, recorded results, sliders. Importing it sets the style.

Whatever a chapter teaches is written out in the chapter or lives in `esvm_core`.
"""

from esvm_book import results, voc
from esvm_book.page import numbers, panels, table, use_style
from esvm_book.sliders import slider
from esvm_book.trained import scene_detector

__all__ = ["numbers", "panels", "results", "scene_detector", "slider", "table", "voc"]

use_style()
