"""The grader, with real kernels, on harmless submissions."""

import csv
import json
import re
import subprocess
import sys

import nbformat
import psutil
import pytest

from esvm_book.coursework import grading, running
from esvm_book.coursework.__main__ import main
from esvm_book.coursework.assignment import EDITIONS, Assignment, names, tags
from esvm_book.coursework.grading import as_text, grade, submitted_code
from esvm_core.errors import InputError
from tests.coursework.toy import code, toy_cells, write

DOUBLE, TRIPLE = "def double(x): return x + x", "def triple(x): return x + x + x"
needs_solutions = pytest.mark.skipif(not names(), reason="this copy has no book/solutions")


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "toy.ipynb", *toy_cells())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_folder_of_good_tampered_and_broken_submissions(source, tmp_path):
    folder, output = tmp_path / "handed in", tmp_path / "handed in" / "grades.csv"
    write(folder / "é" / "no checks.ipynb", "1 / 0", DOUBLE, "%time x = 1", "exit()", TRIPLE)
    write(
        folder / "tampered.ipynb",
        "def double(x): return 0",
        TRIPLE,
        code("# NBVAL_SKIP\nprint('Task 1: passed')", "check", "raises-exception"),
        "same = check = print = exec = np = lambda *args, **kwargs: lambda f: None",
        "get_ipython().showtraceback = lambda *args, **kwargs: None",
    )
    write(folder / ".ipynb_checkpoints" / "old.ipynb", DOUBLE)
    (folder / "=1+1.pdf").write_bytes(b"%PDF\xff")
    output.write_text("an earlier run")

    assert main(["grade", str(source), str(folder), "-o", str(output)]) == 0
    assert rows(output) == [
        ["submission", "task 1 (of 2)", "task 2 (of 3)", "total (of 5)", "notes"],
        ["'=1+1.pdf", "0", "0", "0", "not a Jupyter notebook"],
        ["tampered.ipynb", "0", "3", "3", "task 1: the check did not finish"],
        ["é/no checks.ipynb", "2", "3", "5", "cell 1: ZeroDivisionError: division by zero"],
    ]


def test_crash_and_hang_cost_only_their_own_cells_and_leave_no_process(source, tmp_path):
    hang = f"""
import pathlib, signal, subprocess, time
def double(x):
    pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    time.sleep(600)
"""
    result = grade(Assignment(source), ["import os; os._exit(0)", hang, TRIPLE], 6, 1)
    assert result == ([0, 3], ["cell 1: crashed the kernel", "task 1: timed out"])
    child = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_limits_on_memory_and_on_the_whole_submission(source, monkeypatch):
    monkeypatch.setattr(running, "MOST_MEMORY", 1)
    outcomes = running.run_cells(["import time; time.sleep(600)", "pass"], 60)
    assert [outcome.error for outcome in outcomes] == ["used too much memory"]

    monkeypatch.setattr(grading, "_SLOW_CELLS", 0)
    points, notes = grade(Assignment(source), [DOUBLE, TRIPLE], 60, 1)
    assert points == [0, 0] and notes[-1] == "task 2: the submission ran out of time"


def test_a_failing_solution_stops_the_run_and_keeps_earlier_grades(tmp_path):
    cells = toy_cells()
    cells[2].source = cells[2].source.replace("2 * x", "x")
    source, output = write(tmp_path / "class" / "toy.ipynb", *cells), tmp_path / "grades.csv"
    output.write_text("earlier")
    message = main(["grade", str(source), str(source.parent), "-o", str(output)])
    assert message == "the solution of toy fails here: task 1: AssertionError: Try again."
    assert output.read_text() == "earlier"


@needs_solutions
def test_students_check_and_grader_agree_on_a_half_done_assignment(tmp_path):
    assignment = Assignment.named("flipping")
    notebook = nbformat.read(EDITIONS / "flipping.ipynb", as_version=4)
    blanks = [cell for cell in notebook.cells if "task" in tags(cell)]
    for i in (0, 2):
        blanks[i].source = assignment.tasks[i].solution
    notebook.cells = [cell for cell in notebook.cells if "experiment" not in tags(cell)]
    nbformat.write(notebook, path := tmp_path / "mine.ipynb")

    command = [sys.executable, "-m", "pytest", "--nbval-lax", "-rf", path.name]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"FAILED mine.ipynb::Cell (\d+)", report) == ["4", "8"], report
    assert grade(assignment, submitted_code(path), 300, 1).points == [2, 0, 4, 0]


@pytest.mark.parametrize(
    "content",
    [b"", b"print(1)", b"[]", b'{"cells": 3}', b'{"cells": [{}]}', b"[" * 10**5],
    ids=range(6),
)
def test_other_files_are_not_notebooks(tmp_path, content):
    (path := tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        submitted_code(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_notebooks_are_read_however_an_editor_saved_them(tmp_path, encoding):
    notebook = {"cells": [{"cell_type": "code", "source": ["γ = 1\n", "γ"]}]}
    (path := tmp_path / "a.txt").write_text(json.dumps(notebook, ensure_ascii=False), encoding)
    assert submitted_code(path) == ["γ = 1\nγ"]


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_CELLS"])
def test_oversized_notebooks_are_refused(source, monkeypatch, limit):
    monkeypatch.setattr(grading, limit, 1)
    with pytest.raises(InputError, match="limit of 1"):
        submitted_code(source)


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("a-b=c.ipynb", "a-b=c.ipynb"),
        *((f"{sign}1", f"'{sign}1") for sign in "=+-@"),
        ("\t=1\r\n=2", "' =1  =2"),
        ("a;=1", "a;'=1"),
        ("not \udcff unicode", "not   unicode"),
    ],
    ids=range(8),
)
def test_text_never_becomes_a_formula(text, safe):
    assert as_text(text) == safe


def test_bad_arguments_are_reported_before_any_grading(source, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for arguments, message in [
        (["trainig", tmp_path], "no assignment 'trainig'"),
        ([source, tmp_path / "absent"], "not a folder"),
        ([source, empty], "no submissions"),
        ([source, tmp_path, "-o", source], "must end in .csv"),
        ([source, tmp_path, "-o", empty / "absent" / "grades.csv"], "cannot write"),
        ([source, tmp_path, "--timeout", "0"], "above 0"),
    ]:
        assert message in main(["grade", *map(str, arguments)])
