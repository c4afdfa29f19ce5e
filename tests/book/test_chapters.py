import nbformat
import pytest

from esvm_book.build import CHAPTERS, text_only


@pytest.mark.parametrize("path", sorted(CHAPTERS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_chapter_is_stored_with_text_outputs_and_no_pictures(path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.cells == text_only(notebook).cells, "run `make store`"
    # nbval compares nothing in a cell that was never run.
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
