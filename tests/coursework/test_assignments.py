"""Each solution passes, and each blank or mistaken task fails.

To spare a kernel for every case, these run the grader's own check cells in this process.
"""

import ast

import matplotlib.pyplot as plt
import nbformat
import pytest

from esvm_book.coursework.assignment import EDITIONS, SOLUTION, Assignment, blanked, names, tags
from esvm_book.coursework.grading import SEED, check_cell

ASSIGNMENTS = [Assignment.named(name) for name in names()]
each_assignment = pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=names())
each_task = pytest.mark.parametrize(
    ("assignment", "task"),
    [
        pytest.param(a, task, id=f"{a.name}-{task.function}")
        for a in ASSIGNMENTS
        for task in a.tasks
    ],
)


def run_check(assignment, task, answer, seed=SEED):
    """Check one answer, with the solutions standing in for all the other tasks."""
    namespace = {}
    answers = [answer if other is task else other.solution for other in assignment.tasks]
    for code in [*assignment.tagged("setup"), *answers]:
        exec(code, namespace)
    exec(check_cell(assignment, task, seed, "receipt"), namespace)


@each_task
def test_solution_passes(assignment, task, capsys):
    run_check(assignment, task, task.solution)
    assert capsys.readouterr().out == f"Task {assignment.tasks.index(task) + 1}: passed\nreceipt\n"


@each_task
def test_blank_fails(assignment, task):
    with pytest.raises(NotImplementedError):
        run_check(assignment, task, blanked(task.solution))


@each_task
def test_mistakes_fail_with_a_hint(assignment, task):
    cell = assignment.tagged("mistakes")[assignment.tasks.index(task)]
    mistakes = ast.literal_eval(cell.removeprefix("MISTAKES = "))
    assert mistakes
    for name, (right, wrong) in mistakes.items():
        assert right in task.solution, name
        with pytest.raises(AssertionError, match=r"\w+ \w+.*[.?]"):
            run_check(assignment, task, task.solution.replace(right, wrong))
            pytest.fail(f"an answer that {name} passes")


@each_assignment
def test_source_runs_and_its_experiment_bears_out_the_marking_guide(assignment, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)
    namespace = {}
    for cell in assignment.cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)


@each_assignment
def test_assignment_has_all_its_parts(assignment):
    points = [task.points for task in assignment.tasks]
    assert len(points) >= 4 and points == sorted(points) and sum(points) == 16
    assert len(assignment.tagged("answer")) == 1
    (experiment,) = assignment.tagged("experiment")
    used = {node.id for node in ast.walk(ast.parse(experiment)) if isinstance(node, ast.Name)}
    for task in assignment.tasks:
        callers = [other for other in assignment.tasks if f"{task.function}(" in other.solution]
        assert used & {caller.function for caller in callers}, f"{task.function} is never run"


@each_assignment
def test_student_edition_is_up_to_date_and_blank(assignment):
    edition = nbformat.read(EDITIONS / f"{assignment.name}.ipynb", as_version=4)
    assert edition == assignment.student_edition(), "run `make coursework`"
    for cell in edition.cells:
        assert not SOLUTION.search(cell.source) and not cell.get("outputs")
        assert ("    raise NotImplementedError" in cell.source) == ("task" in tags(cell))
