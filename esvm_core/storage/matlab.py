"""Read the models of Malisiewicz's MATLAB implementation: ``models``, and ``M`` if it is there."""

from __future__ import annotations

import zlib
from typing import Any, BinaryIO

import numpy as np

from esvm_core.calibration.cooccurrence import Cooccurrence
from esvm_core.calibration.pooling import Calibration
from esvm_core.detector import Detector
from esvm_core.errors import InputError
from esvm_core.features import FRAME
from esvm_core.features.hog import CELL, CHANNELS
from esvm_core.files import blame
from esvm_core.storage.npz import read_ensemble
from esvm_core.templates import centred_extent

_MALFORMED = (LookupError, TypeError, AttributeError, OverflowError, MemoryError, zlib.error)
_TO_HALF_OPEN = np.array([1, 1, 0, 0])  # MATLAB's boxes count from 1 and include the last pixel


def read_mat(file: BinaryIO) -> Detector:
    """Convert the file to our arrays, which then pass the same checks as those of any model."""
    from scipy.io.matlab import MatReadError, loadmat

    with blame("unreadable MATLAB file", MatReadError, *_MALFORMED):
        try:
            contents = loadmat(file, simplify_cells=True, variable_names=["models", "M"])
        except NotImplementedError:
            raise InputError("it is version 7.3; save it again with -v7") from None
    with blame("not a model of the original", *_MALFORMED):
        # Reading unwraps a cell array of one.
        models = [found] if isinstance(found := contents["models"], dict) else list(found)
        if len(labels := {str(model["cls"]) for model in models}) != 1:
            raise InputError(f"'models' holds {len(labels)} classes, not one")
        rows = [_exemplar_arrays(model) for model in models]
        arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        for name, array in _calibration(contents.get("M"), len(models)).to_arrays().items():
            arrays[f"exhaustive/{name}"] = array
        sources = [model.get("curid", "") for model in models]
        entry = {"label": labels.pop(), "sources": sources, "methods": ["exhaustive"]}
        return Detector([read_ensemble(entry, arrays)])


def _exemplar_arrays(exemplar: dict[str, Any]) -> dict[str, Any]:
    model = exemplar["model"]
    rows, columns = map(int, model["hg_size"][:2])
    if not (0 < rows <= FRAME and 0 < columns <= FRAME):
        raise InputError(f"a template has {rows}x{columns} cells; the limit is {FRAME}x{FRAME}")
    if (cell := model.get("init_params", {}).get("sbin", CELL)) != CELL:
        raise InputError(f"a template has cells of {cell} pixels; only {CELL} can be searched")
    left, top, right, bottom = extent = centred_extent(rows, columns)
    weights = np.zeros((FRAME, FRAME, CHANNELS), np.float32)
    weights[top:bottom, left:right] = np.reshape(model["w"], (rows, columns, CHANNELS), order="F")
    box = np.asarray(exemplar["gt_box"], float)[:4] - _TO_HALF_OPEN
    window = np.atleast_2d(model["bb"])[0, :4].astype(float) - _TO_HALF_OPEN
    shares = (box.reshape(2, 2) - window[:2]) / (window[2:] - window[:2])
    return {
        "weights": weights,
        "biases": np.float32(-float(model["b"])),  # the original subtracts its bias
        "extents": extent.astype(np.int64),
        "frame-boxes": (extent[:2] + shares * (columns, rows)).ravel(),
        "source-boxes": box,
    }


def _calibration(learned: Any, count: int) -> Calibration:
    from scipy.sparse import issparse

    if not isinstance(learned, dict):  # absent, or MATLAB's []
        return Calibration()
    sigmoids = cooccurrence = None
    if "betas" in learned:
        sigmoids = np.atleast_2d(learned["betas"]).astype(float)
    if (matrix := learned.get("C")) is not None:
        if matrix.shape != (2 * count, 2 * count):
            raise InputError(f"M.C is {matrix.shape}, which does not fit {count} exemplars")
        if issparse(matrix):
            matrix.tocsc().check_format(full_check=True)
            matrix = matrix.toarray()
        cooccurrence = Cooccurrence.of(matrix.T)  # the original gives each template a column
    return Calibration(sigmoids, cooccurrence)
