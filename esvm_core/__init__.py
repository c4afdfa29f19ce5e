"""Exemplar-SVM object detection and label transfer.

Data flows one way, and the folders follow it::

    data → features → search → calibration → detections → transfer

``learning`` trains the templates that ``search`` uses, and ``kernels`` holds the compiled loops.
"""

from esvm_core import transfer
from esvm_core.data import open_dataset, read_image
from esvm_core.data.scenes import scenes
from esvm_core.detections import Detections
from esvm_core.detector import Detector, combine
from esvm_core.errors import InputError
from esvm_core.evaluation import evaluate
from esvm_core.features import Canvas, hog, mirror, pyramid
from esvm_core.learning.indexing import index
from esvm_core.learning.training import train
from esvm_core.search.methods import METHODS
from esvm_core.storage import load, pretrained

__all__ = [
    "METHODS",
    "Canvas",
    "Detections",
    "Detector",
    "InputError",
    "combine",
    "evaluate",
    "hog",
    "index",
    "load",
    "mirror",
    "open_dataset",
    "pretrained",
    "pyramid",
    "read_image",
    "scenes",
    "train",
    "transfer",
]
