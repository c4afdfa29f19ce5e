"""From pixels to HOG cells at every scale."""

from esvm_core.features.canvas import FRAME, Canvas
from esvm_core.features.hog import hog, resize
from esvm_core.features.mirror import MIRRORED_CHANNELS, mirror
from esvm_core.features.pyramid import Level, pyramid
from esvm_core.kernels.hog import STEP

__all__ = [
    "FRAME",
    "MIRRORED_CHANNELS",
    "STEP",
    "Canvas",
    "Level",
    "hog",
    "mirror",
    "pyramid",
    "resize",
]
