"""Fixtures that several test files share."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout with VOC photographs and the original's models."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("needs ../shared, whose VOC photographs cannot be distributed")
    return SHARED


@pytest.fixture(scope="session")
def write_voc():
    """A function that saves an image and its XML file side by side, and returns the XML's path.

    Objects are (label, (xmin, ymin, xmax, ymax)) as VOC counts them, then any further XML.
    """

    def write(folder, name, objects=(), pixels=None, suffix=".png"):
        if pixels is None:
            pixels = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{name}{suffix}")
        lines = [
            f"<annotation>\n<filename>{name}{suffix}</filename>",
            f"<size><width>{pixels.shape[1]}</width><height>{pixels.shape[0]}</height></size>",
        ]
        for label, (x1, y1, x2, y2), *more in objects:
            lines.append(
                f"<object>{''.join(more)}<name>{label}</name><bndbox><xmin>{x1}</xmin>"
                f"<ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            )
        path = folder / f"{name}.xml"
        path.write_text("\n".join([*lines, "</annotation>"]), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def head_model(tmp_path_factory):
    """The file of a three-exemplar detector of `tests.collages`, ready for every method."""
    import esvm_core as esvm
    from tests.collages import collages

    path = tmp_path_factory.mktemp("model") / "head.npz"
    esvm.train(collages(3, 3), "head", methods=esvm.METHODS, progress=False).save(path)
    return path


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: trains on real VOC; leave out with -m 'not slow'")
