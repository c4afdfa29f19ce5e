"""Grade submissions: the student's code, then the instructor's checks, then a row of a CSV file."""

import csv
import inspect
import io
import json
import re
import secrets
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from esvm_book.coursework import checking
from esvm_book.coursework.assignment import Assignment, Task
from esvm_book.coursework.running import run_cells
from esvm_core.errors import InputError
from esvm_core.files import atomic_write, check_writable, read_bytes

MOST_BYTES = 50 * 2**20
MOST_CELLS = 1000
CELL_SECONDS = 60.0
SEED = 1
_SLOW_CELLS = 10  # a whole submission has this many times the seconds of one cell
_NOT_RUN = ("check", "experiment", "mistakes", "instructor")


class Grade(NamedTuple):
    """The points for each task, and why any were lost."""

    points: list[int]
    notes: list[str]


def submitted_code(path: Path) -> list[str]:
    """The code cells that may hold answers. Outputs and all other metadata are ignored."""
    try:
        cells = json.loads(read_bytes(path, MOST_BYTES))["cells"]
        code = [
            "".join(cell["source"])
            for cell in cells
            if cell["cell_type"] == "code"
            and not any(tag in _NOT_RUN for tag in cell.get("metadata", {}).get("tags", ()))
        ]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("not a Jupyter notebook") from None
    if len(code) > MOST_CELLS:
        raise InputError(f"more than the limit of {MOST_CELLS:,} code cells")
    return code


def check_cell(assignment: Assignment, task: Task, seed: int, receipt: str) -> str:
    """A cell that checks one task and, only if it gets to the end, prints ``receipt``.

    The check runs in a namespace of its own. It takes the tasks' functions from the student, and
    everything else, `checking` included, from the instructor.
    """
    functions = [task.function for task in assignment.tasks]
    steps = [
        *assignment.tagged("setup"),
        inspect.getsource(checking),
        f"SEED = {seed}",
        f"globals().update({{name: theirs[name] for name in {functions} if name in theirs}})",
        task.check,
        f"print({receipt!r})",
    ]
    code = "\n".join(steps)
    return f"import builtins\nbuiltins.exec({code!r}, {{'theirs': builtins.globals()}})"


def grade(assignment: Assignment, code: list[str], seconds: float, seed: int) -> Grade:
    """Grade one submission. A cell that kills its kernel is left out, and the rest run again."""
    receipt = secrets.token_hex()
    # exit() would end the kernel a moment later, and an innocent cell would take the blame.
    answers = {"start": "get_ipython().ask_exit = lambda: None"}
    answers |= {f"cell {number}": cell for number, cell in enumerate(code, 1)}
    tasks = {f"task {number}": task for number, task in enumerate(assignment.tasks, 1)}
    waiting = {name: check_cell(assignment, task, seed, receipt) for name, task in tasks.items()}
    points, notes = dict.fromkeys(tasks, 0), {}
    deadline = time.monotonic() + _SLOW_CELLS * max(seconds, CELL_SECONDS)
    while waiting:
        cells = answers | waiting
        with closing(run_cells(list(cells.values()), seconds)) as outcomes:
            for name, outcome in zip(cells, outcomes, strict=False):
                if waiting.pop(name, None) and not outcome.error:
                    if receipt in outcome.printed:
                        points[name] = tasks[name].points
                    else:
                        notes[name] = "the check did not finish"
                if outcome.error:
                    notes[name] = outcome.error
                if outcome.fatal:
                    answers.pop(name, None)
                if time.monotonic() > deadline:
                    notes |= dict.fromkeys(waiting, "the submission ran out of time")
                    waiting.clear()
                    break
    return Grade(list(points.values()), [f"{name}: {note}" for name, note in notes.items()])


def as_text(value: str) -> str:
    """The value on one line, and such that no spreadsheet takes any part of it for a formula."""
    value = "".join(c if c.isprintable() else " " for c in value)
    # Where a comma is the decimal sign, a semicolon starts a new cell.
    return re.sub(r"""(^|;)(?=[ "]*[-=+@＝＋－＠])""", r"\1'", value)


def write_grades(assignment: Assignment, grades: dict[str, Grade], path: Path) -> None:
    """One row for each submission."""
    worth = [task.points for task in assignment.tasks]
    headings = [f"task {number} (of {points})" for number, points in enumerate(worth, 1)]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["submission", *headings, f"total (of {sum(worth)})", "notes"])
    for name, (points, notes) in grades.items():
        writer.writerow([as_text(name), *points, sum(points), as_text(" | ".join(notes)[:2000])])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel garbles names


def submissions(folder: Path, output: Path) -> list[Path]:
    """Every file in and below a folder, except hidden ones and the grades themselves."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
        and path.parent.resolve() / path.name != output.resolve()
    ]
    if not files:
        raise InputError(f"{folder}: no submissions in it")
    return files


def grade_folder(
    assignment: Assignment,
    folder: Path,
    output: Path,
    seconds: float = CELL_SECONDS,
    seed: int = SEED,
) -> None:
    """Grade every file in a folder, executing its code, and write the points to ``output``."""
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output}: the name of the grades must end in .csv")
    if not (seconds > 0 and seed >= 0):
        raise InputError("the timeout must be above 0, and the seed at least 0")
    paths = submissions(folder, output)
    check_writable(output)

    # A broken installation must not look like a class that got everything wrong.
    solved = [*assignment.tagged("setup"), *(task.solution for task in assignment.tasks)]
    if notes := grade(assignment, solved, seconds, seed).notes:
        raise InputError(f"the solution of {assignment.name} fails here: {notes[0]}")

    grades = {}
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            grades[name] = grade(assignment, submitted_code(path), seconds, seed)
        except InputError as error:
            grades[name] = Grade([0] * len(assignment.tasks), [str(error)])
        print(f"{sum(grades[name].points):3}  {as_text(name)}", flush=True)
    write_grades(assignment, grades, output)
    print(f"wrote {output}")
