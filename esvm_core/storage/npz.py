"""A detector as plain arrays in a zip file. The book's "Model format" page lists them."""

from __future__ import annotations

import json
import tokenize
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np

from esvm_core.arrays import Arrays, checked
from esvm_core.calibration.pooling import Calibration
from esvm_core.data import checks
from esvm_core.detector import Detector
from esvm_core.ensemble import Ensemble, Exemplar
from esvm_core.errors import InputError
from esvm_core.features import FRAME
from esvm_core.features.hog import CHANNELS
from esvm_core.files import FilePath, atomic_write, blame
from esvm_core.search.methods import check_methods
from esvm_core.templates import Templates
from esvm_core.transfer.packing import pack_attachments, unpack_attachments

FORMAT = 1
MAX_MODEL_BYTES = 4_000_000_000  # unpacked
_LARGEST_DEFLATED = 8_000_000  # bytes; beyond this, quick loading matters more than a small file
_LARGEST_WEIGHT = 1e6  # far from any trained value, and from overflowing a float32 score
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError)
_BROKEN_ARRAY = (SyntaxError, tokenize.TokenError, TypeError, OverflowError)


def save(detector: Detector, path: FilePath) -> None:
    """Write a detector to exactly ``path``. An earlier file is replaced only by a whole one."""
    header = {
        "upsample": float(detector.upsample),
        "classes": [
            {
                "label": ensemble.label,
                "sources": [exemplar.source for exemplar in ensemble.exemplars],
                "methods": list(ensemble.calibrations),
            }
            for ensemble in detector.ensembles
        ],
    }
    arrays: dict[str, Any] = {
        "format": np.int64(FORMAT),
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "trained_on": detector.trained_on,
        **pack_attachments([exemplar.attachments for exemplar in detector.exemplars]),
    }
    for number, ensemble in enumerate(detector.ensembles):
        arrays |= _into(f"class{number}", _ensemble_arrays(ensemble))
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        _check_size(sum(array.nbytes + 128 for array in arrays.values()))
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if array.nbytes <= _LARGEST_DEFLATED or name.startswith("attachments"):
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)


def _ensemble_arrays(ensemble: Ensemble) -> dict[str, np.ndarray]:
    templates = ensemble.templates
    halved = templates.weights.astype(np.float16)
    arrays = {
        "weights": halved if np.array_equal(halved, templates.weights) else templates.weights,
        "biases": templates.biases.astype(np.float32),
        "extents": templates.extents.astype(np.int64),
        "frame-boxes": templates.boxes.astype(np.float64),
        "source-boxes": np.array([exemplar.box for exemplar in ensemble.exemplars], np.float64),
        **_into("index", ensemble.index),
    }
    if ensemble.positives is not None:
        arrays["positives"] = ensemble.positives
    for method, calibration in ensemble.calibrations.items():
        arrays |= _into(method, calibration.to_arrays())
    return arrays


def read_npz(file: BinaryIO) -> Detector:
    """Undo `save`, trusting nothing in the file."""
    arrays = _read_arrays(file)
    with blame("invalid model", LookupError, TypeError, RecursionError):
        header = json.loads(checked(arrays, "header", np.uint8, (None,)).tobytes())
        ensembles = [
            read_ensemble(entry, _out_of(f"class{number}", arrays))
            for number, entry in enumerate(header["classes"])
        ]
        if not 0 < (upsample := checks.number(header["upsample"], "upsample")) <= 8:
            raise InputError(f"upsample is {upsample}, not above 0 and at most 8")
        detector = Detector(ensembles, upsample, checked(arrays, "trained_on", np.int64, (None,)))
        attachments = unpack_attachments(arrays, len(detector.exemplars))
    for exemplar, attached in zip(detector.exemplars, attachments, strict=True):
        exemplar.attachments.update(attached)
    return detector


def _read_arrays(file: BinaryIO) -> dict[str, np.ndarray]:
    def read(name: str) -> np.ndarray:
        with blame(f"damaged array {name!r}", *_BROKEN_ZIP, *_BROKEN_ARRAY):
            return np.lib.format.read_array(archive.open(name), allow_pickle=False)

    with blame("truncated or damaged", *_BROKEN_ZIP):
        archive = zipfile.ZipFile(file)
    _check_size(sum(member.file_size for member in archive.infolist()))
    if "format.npy" not in archive.namelist():
        raise InputError("not a model: the archive has no format number")
    version = checked({"format": read("format.npy")}, "format", np.int64, (), low=1)
    if version > FORMAT:
        raise InputError(f"model format {version} is newer than format {FORMAT}; upgrade esvm-core")
    return {name.removesuffix(".npy"): read(name) for name in archive.namelist()}


def read_ensemble(entry: dict[str, Any], arrays: Arrays) -> Ensemble:
    """One class, from its entry in the header and its arrays.

    Each search method checks its own part of the index, when it is first laid out.
    """
    label, sources = checks.label(entry["label"], "a label"), entry["sources"]
    if not (count := len(sources)) or not entry["methods"]:
        raise InputError(f"{label!r} has no exemplars or no methods")
    boxes = _boxes(arrays, "source-boxes", np.float64, count, -1e9, 1e9).tolist()
    exemplars = (Exemplar(label, str(s), tuple(b)) for s, b in zip(sources, boxes, strict=True))
    positives = None
    if "positives" in arrays:
        positives = checked(arrays, "positives", np.uint8, (count, FRAME, FRAME, CHANNELS))
    calibrations = {
        method: Calibration.from_arrays(_out_of(method, arrays), count)
        for method in check_methods(entry["methods"])
    }
    templates, index = _read_templates(arrays, count), _out_of("index", arrays)
    return Ensemble(label, tuple(exemplars), templates, positives, index, calibrations)


def _read_templates(arrays: Arrays, count: int) -> Templates:
    weights, bounds = arrays["weights"], (-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    weights = weights.astype(np.float32) if weights.dtype == np.float16 else weights
    channels = 2 * CHANNELS if weights.shape[3:] == (2 * CHANNELS,) else CHANNELS
    shape = (count, FRAME, FRAME, channels)
    weights = checked({"weights": weights}, "weights", np.float32, shape, *bounds)
    extents = _boxes(arrays, "extents", np.int64, count, 0, FRAME)
    inside = (extents[:, :2, None] <= np.arange(FRAME)) & (np.arange(FRAME) < extents[:, 2:, None])
    if weights[~(inside[:, 1, :, None] & inside[:, 0, None, :])].any():
        raise InputError("a template has weights outside its extent")
    biases = checked(arrays, "biases", np.float32, (count,), *bounds)
    boxes = _boxes(arrays, "frame-boxes", np.float64, count, -1e6, 1e6)
    return Templates(weights, biases, extents, boxes)


def _boxes(
    arrays: Arrays, name: str, dtype: type, count: int, low: float, high: float
) -> np.ndarray:
    boxes = checked(arrays, name, dtype, (count, 4), low, high)
    if (boxes[:, 2:] - boxes[:, :2] < 1e-9).any():
        raise InputError(f"{name!r} holds an empty box")
    return boxes


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"{size:,} bytes of arrays is over the limit of {MAX_MODEL_BYTES:,}")


def _into(folder: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _out_of(folder: str, arrays: Arrays) -> dict[str, np.ndarray]:
    prefix = f"{folder}/"
    return {name[len(prefix) :]: a for name, a in arrays.items() if name.startswith(prefix)}
