"""A source notebook: its tasks, and the student edition that is made from it.

Tags say what a cell is for; the book's page for instructors lists them.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode

from esvm_book.build import KERNEL
from esvm_book.paths import BOOK
from esvm_core.errors import InputError
from esvm_core.files import atomic_write, blame

SOURCES = BOOK / "solutions"
EDITIONS = BOOK / "coursework"

SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION$", re.MULTILINE | re.DOTALL)
_MARKER = re.compile(r"(BEGIN|END)\W*SOLUTION", re.IGNORECASE)
_HEADING = re.compile(r"^## Task \d+.*\((\d+) points?\)$", re.MULTILINE)
_FUNCTION = re.compile(r"^def (\w+)", re.MULTILINE)
PRIVATE = {"mistakes", "instructor"}
_PUBLIC = {"setup", "task", "check", "experiment", "answer"}
_FOLDED_CHECK = {
    "tags": ["check", "hide-input"],
    "deletable": False,
    "mystnb": {"code_prompt_show": "Show the check", "code_prompt_hide": "Hide the check"},
}


class Task(NamedTuple):
    """One function to write: its name, its worth, and the code of its two cells."""

    function: str
    points: int
    solution: str
    check: str


class Assignment:
    """The instructor's notebook, with the solutions in it."""

    def __init__(self, path: Path) -> None:
        self.name = path.stem
        with blame(path):
            self.cells = nbformat.read(path, as_version=4).cells
            for cell in self.cells:
                _refuse_slips(cell)
            prose = "\n".join(cell.source for cell in self.cells if cell.cell_type == "markdown")
            parts = _HEADING.findall(prose), self.tagged("task"), self.tagged("check")
            if len(set(map(len, parts))) > 1 or not parts[0]:
                raise InputError("each task needs a heading with points, a task cell and a check")
        self.tasks = [
            Task(_FUNCTION.findall(solution)[0], int(points), solution, check)
            for points, solution, check in zip(*parts, strict=True)
        ]

    @staticmethod
    def named(name: str) -> Assignment:
        """One of the book's assignments, or the source notebook at a path."""
        if name in names():
            return Assignment(SOURCES / f"{name}.ipynb")
        if name.endswith(".ipynb"):
            return Assignment(Path(name))
        raise InputError(f"no assignment {name!r}; {SOURCES} has: {', '.join(names()) or 'none'}")

    def tagged(self, tag: str) -> list[str]:
        """The text of the cells with a tag."""
        return [cell.source for cell in self.cells if tag in tags(cell)]

    def student_edition(self) -> NotebookNode:
        """A new notebook with nothing of the source but the text of its public cells, blanked."""
        cells: list[NotebookNode] = []
        for cell in self.cells:
            if tags(cell) & PRIVATE:
                continue
            metadata: dict = {"tags": sorted(tags(cell))} if tags(cell) else {}
            if "check" in tags(cell):
                metadata = _FOLDED_CHECK
            new = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")
            cells.append(new(blanked(cell.source), id=f"cell-{len(cells)}", metadata=metadata))
        metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
        return nbformat.v4.new_notebook(cells=cells, metadata=metadata)


def names() -> list[str]:
    """The assignments that have a source notebook."""
    return sorted(path.stem for path in SOURCES.glob("*.ipynb"))


def tags(cell: NotebookNode) -> set[str]:
    """The tags of a cell."""
    return set(cell.metadata.get("tags", ()))


def blanked(code: str) -> str:
    """The code with a placeholder for each solution."""
    return SOLUTION.sub(r"\1raise NotImplementedError  # your code replaces this line", code)


def _refuse_slips(cell: NotebookNode) -> None:
    """A misspelt tag or marker would publish a solution."""
    if unknown := tags(cell) - PRIVATE - _PUBLIC:
        raise InputError(f"unknown cell tag {min(unknown)!r}")
    if len(_MARKER.findall(cell.source)) != 2 * len(SOLUTION.findall(cell.source)):
        raise InputError(
            "'# BEGIN SOLUTION' and '# END SOLUTION' must pair up, each on its own line"
        )
    if "task" in tags(cell) and not (
        SOLUTION.search(cell.source) and _FUNCTION.search(cell.source)
    ):
        raise InputError("a task cell needs a function with a marked solution")


def write_editions() -> None:
    """Write the student edition of every assignment into the book."""
    if not names():
        raise InputError(f"{SOURCES} holds no source notebooks")
    for name in names():
        text = nbformat.writes(Assignment.named(name).student_edition())
        with atomic_write(EDITIONS / f"{name}.ipynb") as file:
            file.write(f"{text}\n".encode())
        print(f"wrote {EDITIONS / name}.ipynb")
