"""The built book gives no solution away: in pages, page sources, downloads or the search index."""

import json
import re
from functools import cache

import pytest
from bs4 import BeautifulSoup
from sphinx.search.en import SearchEnglish

from esvm_book.coursework.assignment import EDITIONS, PRIVATE, SOLUTION, Assignment, names
from esvm_book.paths import BUILD

SITE = BUILD / "html"
each_assignment = pytest.mark.parametrize("name", names())


def squeezed(text):
    """Letters and digits only, so that highlighting, indentation and markup hide nothing."""
    return re.sub(r"[\W_]", "", text)


@cache
def published():
    """The text of every file of the site that is not the theme's or a picture."""
    texts = {}
    for path in SITE.rglob("*"):
        if path.is_file() and not {"_static", "_images"} & set(path.relative_to(SITE).parts):
            text = path.read_text(encoding="utf-8", errors="ignore")
            if path.suffix == ".html":
                text = BeautifulSoup(text, "html.parser").get_text()
            elif path.suffix == ".ipynb":
                text = "".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
            texts[path] = squeezed(text)
    return texts


def secrets(assignment):
    """Each solution, list of mistakes and marking guide."""
    solutions = [SOLUTION.search(task.solution)[2] for task in assignment.tasks]
    return solutions + [text for tag in PRIVATE for text in assignment.tagged(tag)]


def shown(assignment):
    return "\n".join(cell.source for cell in assignment.student_edition().cells)


@each_assignment
def test_no_file_holds_a_solution(name):
    assignment = Assignment.named(name)
    # The search would find a solution: it finds the public checks in a page, source and download.
    check = squeezed(assignment.tasks[0].check)
    places = {
        path.relative_to(SITE).parts[0] for path, text in published().items() if check in text
    }
    assert places == {"coursework", "_sources", "_downloads"}

    public = squeezed(shown(assignment))
    for secret in secrets(assignment):
        lines = [line for line in map(squeezed, secret.splitlines()) if len(line) > 20]
        lines = [line for line in lines if line not in public] or [squeezed(secret)]
        for path, text in published().items():
            # A chapter or the library may share a line with a solution by chance.
            allowed = 0 if "coursework" in path.relative_to(SITE).parts else len(lines) // 2
            assert sum(line in text for line in lines) <= allowed, (path, secret)


@each_assignment
def test_download_is_the_student_edition(name):
    (download,) = SITE.glob(f"_downloads/*/{name}.ipynb")
    assert download.read_bytes() == (EDITIONS / download.name).read_bytes()


@each_assignment
def test_search_index_knows_no_word_of_a_solution(name):
    script = (SITE / "searchindex.js").read_text(encoding="utf-8")
    index = json.loads(script[script.index("(") + 1 : script.rindex(")")])
    assert not [page for page in index["docnames"] if "solutions" in page]
    page = index["docnames"].index(f"coursework/{name}")
    terms = {
        term
        for term, pages in index["terms"].items()
        if page in (pages if isinstance(pages, list) else [pages])
    }

    def stems(text):
        return set(map(SearchEnglish({}).stem, re.findall(r"\w+", text)))

    assignment = Assignment.named(name)
    hidden = stems("\n".join(secrets(assignment))) - stems(shown(assignment))
    assert hidden and "matplotlib" in terms
    assert not hidden & terms
