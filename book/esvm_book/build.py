"""Run the chapters, several at a time, then build the HTML or store their text outputs.

python -m esvm_book.build html
python -m esvm_book.build store [CHAPTER ...]
"""

import argparse
import copy
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from joblib import Parallel, cpu_count, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from esvm_book import voc
from esvm_book.paths import BOOK, BUILD
from esvm_core.errors import InputError

CHAPTERS = BOOK / "chapters"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def execute(notebook: NotebookNode) -> NotebookNode:
    """Run a chapter in a kernel of its own, filling in its outputs."""
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # the other cores run other chapters
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    return client.execute(cwd=CHAPTERS, env=env, stderr=subprocess.DEVNULL)


def text_only(executed: NotebookNode) -> NotebookNode:
    """The notebook as the repository keeps it: text outputs, no pictures, stable cell ids."""
    notebook = copy.deepcopy(executed)
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                if "data" in output:
                    output.data = {k: v for k, v in output.data.items() if k.endswith("text/plain")}
    return notebook


def write_page(executed: NotebookNode, path: Path) -> None:
    """Write a notebook whose outputs Sphinx takes as they are."""
    executed.metadata["mystnb"] = {"execution_mode": "off"}
    nbformat.write(executed, path)


def run_chapter(path: Path, store: bool) -> None:
    """Run one notebook and overwrite it with the result."""
    try:
        executed = execute(nbformat.read(path, as_version=4))
    except CellExecutionError as error:
        raise InputError(f"{path.name} failed.\n{error}") from None
    if store:
        nbformat.write(text_only(executed), path)
    else:
        write_page(executed, path)
    print(f"ran {path.name}", flush=True)


def run_chapters(paths: list[Path], store: bool) -> None:
    """Run notebooks side by side. Threads suffice, as the work happens in their kernels."""
    pool = Parallel(n_jobs=min(cpu_count(), 4), prefer="threads", batch_size=1)
    pool(delayed(run_chapter)(path, store) for path in paths)


def build_html() -> int:
    """Build from a fresh copy of the sources, so that no output is stale and none is committed."""
    if voc.folder():
        voc.detector()  # reports a wrong path now, and spares the chapters from racing to train it
    source = BUILD / "source"
    for stale in (source, BUILD / "html", BUILD / ".doctrees"):
        shutil.rmtree(stale, ignore_errors=True)
    unpublished = shutil.ignore_patterns("_build", "esvm_book*", "solutions", ".*")
    shutil.copytree(BOOK, source, ignore=unpublished)
    run_chapters(sorted((source / "chapters").glob("*.ipynb")), store=False)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--path-output", str(BOOK), "--warningiserror", "--keep-going", "--quiet"]
    return subprocess.call([*command, str(source), *options])


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["html", "store"])
    parser.add_argument("chapters", nargs="*", help="the chapters to store (default: all)")
    arguments = parser.parse_args()
    try:
        if arguments.action == "html":
            return build_html()
        os.environ.pop(voc.VARIABLE, None)  # stored outputs never come from VOC
        named = [CHAPTERS / f"{name}.ipynb" for name in arguments.chapters]
        run_chapters(named or sorted(CHAPTERS.glob("*.ipynb")), store=True)
    except (InputError, FileNotFoundError) as error:
        return str(error)
    return 0


if __name__ == "__main__":
    sys.exit(main())
