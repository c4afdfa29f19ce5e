"""A tiny assignment, and a way to write notebooks."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook


def code(source, *tags):
    return new_code_cell(source, metadata={"tags": list(tags)})


def write(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=cells), path)
    return path


def task(number, name, factor):
    solution = f"    # BEGIN SOLUTION\n    return {factor} * x\n    # END SOLUTION"
    check = f"    x = rng.random()\n    same({name}(x), {factor} * x, 'Try again.')"
    return [
        new_markdown_cell(f"## Task {number}: Multiply ({factor} points)"),
        code(f"def {name}(x):\n{solution}", "task"),
        code(f"@check(task={number})\ndef _(rng):\n{check}", "check"),
    ]


def toy_cells():
    """Two tasks: `double` for 2 points and `triple` for 3."""
    return [code("import numpy as np", "setup"), *task(1, "double", 2), *task(2, "triple", 3)]
