"""What is measured, most important first, and the fresh process in which each case runs."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from typing import Any, NamedTuple
from unittest.mock import patch

import esvm_core as esvm
from data_scripts.benchmark import cases, peers
from data_scripts.benchmark.clock import Row
from data_scripts.benchmark.inputs import Inputs, methods_at

SHARES = {"tree-flip": (0, 0.01, 0.05, 0.15, 0.4, 1), "beam": (0.001, 0.004, 0.016, 0.064, 0.25)}
SECTIONS = (  # noqa: SIM905
    "methods peers classes threads sizes interfaces transfer training first-run ensembles "
    "kernels rescoring indexing taxonomy"
).split()
#: The sections whose rows are also given in units of B.
IN_UNITS = ("methods", "classes", "training", "ensembles")


class Case(NamedTuple):
    """One process: ``function(inputs, *arguments)``."""

    section: str
    key: str
    function: Callable[..., Iterator[Row]]
    arguments: tuple = ()
    threads: int = 1


def plan(inputs: Inputs) -> Iterator[Case]:
    """Every case."""
    for method in esvm.METHODS:
        yield Case("methods", method, cases.detect, (method,))
    yield Case("peers", "features", peers.features)
    yield Case("peers", "solvers", peers.solvers)
    if find_spec("torch"):
        yield Case("peers", "pytorch", peers.pytorch)
    if len(inputs.all_models()) > 1:
        yield Case("classes", "beam", cases.all_classes, ("beam",))
    largest = inputs.ensembles[-1]
    yield Case("ensembles", f"beam {largest}", cases.detect, ("beam", largest))
    for threads in (1, 2):
        yield Case("threads", f"data set {threads}", cases.data_set, (), threads)
    for method in ("exhaustive", "beam"):
        for size in inputs.sizes:
            yield Case("sizes", f"{method} {size[0]}", cases.image_size, (method, size))
    for name, files, runs in (
        ("one photograph", inputs.files()[:1], 3),
        ("many photographs", inputs.files(), 1),
        ("the largest image", [inputs.cache / "largest.jpg"], 1),
    ):
        yield Case("interfaces", name, cases.command, (name, files, runs))
    yield Case("training", "training", cases.training, (), 2)
    yield Case("first-run", "first run", cases.first_run)
    yield Case("taxonomy", "synthetic", cases.taxonomy, (), 2)
    yield Case("interfaces", "notebook", cases.notebook)
    yield Case("transfer", "transfer", cases.transfer)
    for method in ("exhaustive", "beam"):
        yield Case("threads", f"one image {method}", cases.detect, (method,), 2)
    yield Case("kernels", "kernels", cases.kernels)
    for method, shares in SHARES.items():
        yield Case("rescoring", method, cases.rescoring, (method, shares))
    yield Case("indexing", "indexing", cases.indexing, (), 2)
    for count in inputs.ensembles:
        for method in methods_at(count):
            if (method, count) != ("beam", largest):
                yield Case("ensembles", f"{method} {count}", cases.detect, (method, count))
    if len(inputs.all_models()) > 1:
        yield Case("classes", "exhaustive", cases.all_classes, ("exhaustive",))


def peak_megabytes() -> float:
    """The largest resident size of this process, or of any command that it ran."""
    own, children = (getrusage(who).ru_maxrss for who in (RUSAGE_SELF, RUSAGE_CHILDREN))
    if sys.platform == "darwin":
        return max(own, children) / 1e6
    # On Linux a process inherits its parent's ru_maxrss, but not this.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) * 1024 / 1e6


def rows_of(case: Case, inputs: Inputs) -> list[Row]:
    """Run a case here, and add its name and peak memory to its rows."""
    rows = list(case.function(inputs, *case.arguments))
    common = {"section": case.section, "case": case.key, "threads": case.threads}
    return [common | row | {"peak_mb": peak_megabytes()} for row in rows]


def in_new_process(threads: int | None, function: Callable, *arguments: Any) -> Any:
    """Call a function in a new interpreter, on so many threads; None leaves them as they are."""
    with patch.dict(os.environ):
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # either can halve BLAS's speed
            os.environ.pop(name, None)
        for library in ("NUMBA", "OPENBLAS", "OMP", "MKL") if threads else ():
            os.environ[f"{library}_NUM_THREADS"] = str(threads)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(function, *arguments).result()
