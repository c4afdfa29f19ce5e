"""The measurements of the library. Each runs in a process of its own and yields rows of results."""

import json
import os
import pickle
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import esvm_core as esvm
from data_scripts.benchmark.clock import Row, once, typical
from data_scripts.benchmark.inputs import LABEL, USUAL, Inputs, resized
from esvm_core.learning.indexing import Material, learn_index
from esvm_core.learning.mining import mine
from esvm_core.search.banks import ExactBank, FourierBank
from esvm_core.search.codebook import Codebook
from esvm_core.search.hits import Shortlists
from esvm_core.search.tables import FlatTables

_FEWEST_IMAGES = 4


def _detecting(
    inputs: Inputs,
    detector: esvm.Detector,
    method: str,
    images: Sequence[np.ndarray],
    rescore: float | None = None,
) -> Row:
    """From a decoded image to final boxes, and then the search alone."""
    detect = partial(detector.detect, method=method, rescore=rescore)
    esvm.Canvas.of(images[0][:64, :64].copy())  # Numba starts up here, not in the layout
    layout = sum(once(ensemble.search, method) for ensemble in detector.ensembles)
    detect(images[0][: USUAL[1], : USUAL[0]].copy())
    start, spent, hits = time.perf_counter(), [], 0
    for image in images:
        canvas, began = esvm.Canvas.of(image), time.perf_counter()
        hits += sum(len(e.hits(canvas, method, rescore)) for e in detector.ensembles)
        spent.append(time.perf_counter() - began)
        del canvas
        slow = np.mean(spent) > 0.2 and time.perf_counter() - start > inputs.patience
        if slow and len(spent) >= _FEWEST_IMAGES:
            break  # so long a search hardly depends on the image
    return {
        "name": method,
        "exemplars": len(detector.exemplars),
        "images": len(spent),
        "seconds": typical(detect, images[: len(spent)], inputs.patience),
        "search_seconds": np.mean(spent),
        "layout_seconds": layout,
        "hits": hits / len(spent),
    }


def detect(inputs: Inputs, method: str, exemplars: int | None = None) -> Iterator[Row]:
    """One method on photographs of the usual size, with the bus model or a resized one."""
    detector, images = esvm.load(inputs.model(exemplars)), inputs.images()
    row = _detecting(inputs, detector, method, images)
    if exemplars is None:
        busy = inputs.images(kind="busy")
        row["busy_seconds"] = typical(partial(detector.detect, method=method), busy, 0)
    elif "tree" in method:
        canvases = [esvm.Canvas.of(image) for image in images[:_FEWEST_IMAGES]]
        row["screen_seconds"] = typical(lambda c: detector[LABEL].hits(c, method, 0), canvases, 0)
    yield row


def rescoring(inputs: Inputs, method: str, shares: Sequence[float]) -> Iterator[Row]:
    """The cost of each rescored share."""
    detector, images = esvm.load(inputs.model()), inputs.images()[:8]
    for share in shares:
        brief = replace(inputs, patience=inputs.patience / 4)
        yield _detecting(brief, detector, method, images, share) | {"rescore": share}


def kernels(inputs: Inputs) -> Iterator[Row]:
    """Three ways to score every window, for one vector of templates and for the whole ensemble."""
    ensemble, images = esvm.load(inputs.model())[LABEL], inputs.images()[:4]
    templates, codebook = ensemble.templates.with_mirrors(), Codebook(ensemble.index["codebook"])
    canvases = [esvm.Canvas.of(image) for image in images]
    for some in (templates[:32], templates):
        lists = partial(Shortlists, len(some), 10)
        direct, fourier, tables = ExactBank(some), FourierBank(some), FlatTables(some, codebook)
        ways: dict[str, Any] = {
            "direct bytes": lambda c, b=direct, new=lists: b.score(c, c.windows, new()),
            "lookup tables": tables.winners,
            "Fourier bytes": lambda c, b=fourier, new=lists: b.scan(c, new()),
        }
        for name, work in ways.items():
            for canvas in canvases:
                work(canvas)  # which leaves its codes or spectra with the canvas
            afresh = typical(lambda c, w=work: w(replace(c)), canvases, inputs.patience / 2)  # type: ignore[misc]
            alone = typical(work, canvases, inputs.patience / 2)
            yield {"name": name, "templates": len(some), "seconds": afresh, "search_seconds": alone}


def image_size(inputs: Inputs, method: str, size: tuple[int, int]) -> Iterator[Row]:
    """One method on images of another size."""
    row = _detecting(inputs, esvm.load(inputs.model()), method, inputs.images(size))
    yield row | {"width": size[0], "height": size[1]}


def all_classes(inputs: Inputs, method: str) -> Iterator[Row]:
    """Every model in one call, sharing the pyramid."""
    detector = esvm.combine([esvm.load(path) for path in inputs.all_models()])
    yield _detecting(inputs, detector, method, inputs.images()) | {"classes": len(detector.labels)}


def data_set(inputs: Inputs) -> Iterator[Row]:
    """``esvm.evaluate`` for each image, with its decoding."""
    detector, data = esvm.load(inputs.model()), inputs.data("test")[: inputs.data_set_images]
    for method in ("exhaustive", "beam"):
        evaluate = partial(esvm.evaluate, detector, method=method, progress=False)
        evaluate(data.containing(LABEL))
        seconds = typical(evaluate, [data], 6 * inputs.patience) / len(data)
        yield {"name": method, "images": len(data), "seconds": seconds}


def transfer(inputs: Inputs) -> Iterator[Row]:
    """What label transfer adds to detection, on images that show the class."""
    detector = esvm.load(inputs.model())
    masks = [e.attachments["mask"] for e in detector.exemplars if "mask" in e.attachments]
    if not masks:
        return
    for exemplar, mask in zip(detector.exemplars, cycle(masks)):
        exemplar.attachments.setdefault("mask", mask)  # VOC has few, and none would cost nothing
    found = [detector.detect(image) for image in inputs.images(kind="busy")]
    ways: dict[str, Any] = {
        "transfer": lambda f: esvm.transfer.transfer(detector, f, "mask"),
        "segment": lambda f: esvm.transfer.segment(detector, f, USUAL[::-1]),
    }
    for name, work in ways.items():
        for detections in found:
            work(detections)
        yield {"name": name, "images": len(found), "seconds": typical(work, found, inputs.patience)}


def training(inputs: Inputs) -> Iterator[Row]:
    """``esvm.train`` with its defaults, from the JPEG files on."""
    data, marks = inputs.data("trainval"), []

    def marked_mining(*arguments: Any) -> Any:
        marks.append(time.perf_counter())
        templates = mine(*arguments)
        marks.append(time.perf_counter())
        return templates

    start = time.perf_counter()
    detector = esvm.train(data, LABEL, progress=False, trainer=marked_mining)
    stages = np.diff([start, *marks, time.perf_counter()])
    names = ("framing, and the negatives' pyramids", "mining and solving", "index and calibration")
    for name, seconds in zip(("esvm.train", *names), (stages.sum(), *stages), strict=True):
        yield {
            "name": name,
            "exemplars": len(detector.exemplars),
            "images": len(data),
            "seconds": seconds,
        }


def indexing(inputs: Inputs) -> Iterator[Row]:
    """Each part of an index, given the parts before it; then one method's calibration."""
    detector, data = esvm.load(inputs.model()), inputs.data("trainval")
    bare, material = replace(detector[LABEL], index={}), Material(data, detector.upsample, seed=0)
    steps = {"validation pyramids": lambda: material.validation} | {
        name: partial(learn_index, bare, method, material, None)
        for name, method in {
            "families (beam)": "beam",
            "codebook": "ftvq",
            "spectral taxonomy, with mirrors": "tree-flip",
            "thresholds (tree-flip-rej)": "tree-flip-rej",
            "thresholds (vq-tree-flip-rej)": "vq-tree-flip-rej",
        }.items()
    }
    calibrate = partial(esvm.index, detector, data, "exhaustive", progress=False)
    for name, step in (steps | {"calibration (exhaustive)": calibrate}).items():
        yield {"name": name, "exemplars": len(bare), "seconds": once(step)}


def taxonomy(inputs: Inputs) -> Iterator[Row]:
    """The spectral taxonomy of a large synthetic ensemble, with its mirrors."""
    ensemble = resized(esvm.load(inputs.model())[LABEL], inputs.taxonomy_exemplars)
    material = Material(esvm.scenes("train", 0), 1.0, seed=0)  # a taxonomy needs no images
    seconds = once(learn_index, ensemble, "tree-flip", material, None)
    yield {"name": "synthetic", "exemplars": len(ensemble), "seconds": seconds}


def _esvm_detect(inputs: Inputs, *arguments: Any, **variables: str) -> str:
    """Run the installed command; returns what it wrote on standard error."""
    program = Path(sysconfig.get_path("scripts"), "esvm")
    command: list[Any] = [program, "detect", inputs.model(), *arguments, "--json"]
    environment = os.environ | variables
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stderr


def command(inputs: Inputs, name: str, files: Sequence[Path], runs: int) -> Iterator[Row]:
    """``esvm detect`` from start to exit, with its kernels in the cache."""
    seconds = np.median([once(_esvm_detect, inputs, *files) for _ in range(runs)])
    yield {"name": name, "images": len(files), "seconds": seconds}


def first_run(inputs: Inputs) -> Iterator[Row]:
    """``esvm detect`` with an empty cache of kernels."""
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        said = _esvm_detect(inputs, inputs.files()[0], NUMBA_CACHE_DIR=empty)
        seconds = time.perf_counter() - start
    note = "announced" if "compiling" in said.lower() else "silent"
    yield {"name": "first run", "images": 1, "seconds": seconds, "note": note}


def notebook(inputs: Inputs) -> Iterator[Row]:
    """``detect`` above, in a cell of a Jupyter notebook."""
    import nbformat
    from nbclient import NotebookClient

    source = (
        f"import json, pickle; from {__package__}.cases import detect\n"
        f"inputs = pickle.loads({pickle.dumps(inputs)!r})\n"
        "print(json.dumps([next(detect(inputs, m)) for m in ('exhaustive', 'beam')]))"
    )
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    NotebookClient(book, resources={"metadata": {"path": Path(__file__).parents[2]}}).execute()
    yield from json.loads("".join(o.text for o in book.cells[0].outputs if o.name == "stdout"))
