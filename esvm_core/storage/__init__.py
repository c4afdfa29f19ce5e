"""Model files: our own ``.npz`` format, and the original implementation's ``.mat``."""

from pathlib import Path

from esvm_core.detector import Detector
from esvm_core.errors import InputError
from esvm_core.files import FilePath, blame, check_file
from esvm_core.storage.matlab import read_mat
from esvm_core.storage.npz import MAX_MODEL_BYTES, read_npz, save

__all__ = ["load", "pretrained", "save"]

PRETRAINED = Path(__file__).parents[1] / "pretrained"


def load(path: FilePath) -> Detector:
    """Read a model that `Detector.save` wrote, or one of the original's ``.mat`` files.

    No code from the file is run. A damaged file raises `InputError`.
    """
    with blame(path):
        check_file(Path(path), MAX_MODEL_BYTES)
        with open(path, "rb") as file:
            signature = file.read(6)
            file.seek(0)
            if signature.startswith(b"PK"):
                return read_npz(file)
            if signature == b"MATLAB":
                return read_mat(file)
        raise InputError("not a model: neither an .npz file nor a MATLAB file saved with -v7")


def pretrained(label: str = "motorbike") -> Detector:
    """A detector that comes with the library, trained on PASCAL VOC 2007."""
    models = {path.stem: path for path in sorted(PRETRAINED.glob("*.npz"))}
    if label not in models:
        raise InputError(f"there is no pretrained {label!r}; choose from: {', '.join(models)}")
    return load(models[label])
