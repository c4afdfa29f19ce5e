import nbformat
import pytest
from nbformat.v4 import new_output

from esvm_book.coursework.assignment import Assignment
from esvm_core.errors import InputError
from tests.coursework.toy import code, toy_cells, write


def test_edition_keeps_no_solution_output_or_metadata(tmp_path):
    cells = [*toy_cells(), code("secret = 1", "instructor"), code("secret = 2", "mistakes")]
    cells[2].outputs = [new_output("stream", text="secret")]
    cells[2].metadata["note"] = "secret"
    edition = Assignment(write(tmp_path / "toy.ipynb", *cells)).student_edition()
    nbformat.validate(edition)
    assert "secret" not in nbformat.writes(edition)
    assert edition.cells[2].source.startswith("def double(x):\n    raise NotImplementedError")
    assert "return" not in nbformat.writes(edition)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (code("secret = 1", "instuctor"), "unknown cell tag 'instuctor'"),
        (code("# BEGIN SOLUTION\nsecret = 1"), "must pair up"),
        (code("#Begin solution\nsecret = 1\n#End solution"), "must pair up"),
        (code("def f():\n    return 'secret'", "task"), "marked solution"),
        (code("assert True", "check"), "each task needs"),
    ],
)
def test_slips_in_a_source_are_refused(tmp_path, slip, message):
    with pytest.raises(InputError, match=f"toy.ipynb: .*{message}"):
        Assignment(write(tmp_path / "toy.ipynb", *toy_cells(), slip))
