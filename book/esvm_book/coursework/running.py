"""Run cells through nbval in another process, and watch it from this one.

nbval's own timeout only interrupts the kernel, which compiled code ignores, and it does not notice
a kernel that has died. This guards against accidents. It is no sandbox.
"""

import json
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import psutil
import pytest

MOST_MEMORY = 4 * 2**30  # bytes, for one kernel
_START_SECONDS = 120


class Outcome(NamedTuple):
    """What became of a cell. After a ``fatal`` error the kernel is gone."""

    printed: str = ""
    error: str = ""
    fatal: bool = False


class _Reporter:
    """A pytest plugin: sends the kernel's process id before each cell, and its outcome after."""

    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        item.path.unlink(missing_ok=True)  # nbval has read it, and the cells need not
        self.pipe.send(item.parent.kernel.km.provisioner.pid)

    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo) -> None:
        if call.when == "call":
            outputs = item.test_outputs or []
            printed = "".join(out.text for out in outputs if out.get("name") == "stdout")
            errors = [
                f"{out.ename}: {out.evalue}".rstrip(": ") for out in outputs if "ename" in out
            ]
            error = (errors or ["failed"])[-1] if call.excinfo else ""
            self.pipe.send(Outcome(printed[-1000:], error[:200]))


def _work(cells: list[str], folder: str, pipe: Connection) -> None:
    os.chdir(folder)
    tempfile.tempdir = folder
    os.environ.pop("PYTEST_ADDOPTS", None)
    os.environ.update(IPYTHONDIR=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])
    Path("graded.ipynb").write_text(json.dumps(notebook))
    Path("pytest.ini").touch()  # so that no configuration above this folder applies
    options = ["-p", "nbval.plugin", "--nbval-lax", "--nbval-current-env", "--assert=plain"]
    pytest.main([*options, "--nbval-cell-timeout=86400", "graded.ipynb"], [_Reporter(pipe)])


def _wait(pipe: Connection, kernel: psutil.Process, seconds: float) -> Outcome:
    deadline = time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess, EOFError):
        while not pipe.poll(0.1):
            if kernel.status() == psutil.STATUS_ZOMBIE:
                break
            if kernel.memory_info().rss > MOST_MEMORY:
                return Outcome(error="used too much memory", fatal=True)
            if time.monotonic() > deadline:
                return Outcome(error="timed out", fatal=True)
        else:
            return pipe.recv()
    return Outcome(error="crashed the kernel", fatal=True)


def run_cells(cells: list[str], seconds: float) -> Generator[Outcome, None, None]:
    """Run cells in a new kernel and an empty folder, until one is fatal. Each has ``seconds``."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "nbval.plugin"])
    pipe, far_end = context.Pipe(duplex=False)
    with pipe, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        worker, kernel = context.Process(target=_work, args=(cells, folder, far_end)), None
        worker.start()
        far_end.close()
        try:
            for _ in cells:
                outcome = Outcome(error="crashed the kernel", fatal=True)
                with suppress(psutil.NoSuchProcess, EOFError):
                    if pipe.poll(_START_SECONDS):
                        kernel = psutil.Process(pipe.recv())
                        outcome = _wait(pipe, kernel, seconds)
                yield outcome
                if outcome.fatal:
                    return
        finally:
            if kernel is not None:  # it leads a process group, with whatever the cells started
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(kernel.pid, signal.SIGKILL)
            worker.kill()
            worker.join()
