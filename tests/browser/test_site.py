"""The built book, opened from disk in Chromium with the network off. Run `make book` first."""

import os
import shutil
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from esvm_book.paths import BOOK, BUILD

SITE = BUILD / "html"
PAGES = [
    line.split(": ")[1]
    for line in (BOOK / "_toc.yml").read_text().splitlines()
    if line.strip().startswith(("root:", "- file:"))
]
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}

# Text outside code, where TeX or MyST can only be a mistake.
PROSE = """() => {
    const article = document.querySelector('article.bd-article').cloneNode(true);
    article.querySelectorAll('pre, code, mjx-container, script').forEach(node => node.remove());
    return article.textContent;
}"""
RAW_MARKUP = ("$", "\\(", "\\[", "\\mathbf", "{glue", "{numref}", "{cite", "{doc}", "```")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=DESKTOP, offline=True) as context:
        yield context.new_page()


def visit(page, name):
    page.goto((SITE / f"{name}.html").as_uri())
    page.evaluate("window.MathJax?.startup?.promise")


@cache
def anchors(path):
    html = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return {tag["id"] for tag in html.select("[id]")}


def is_broken(link):
    url = urlparse(link)
    if url.scheme != "file":
        return False
    path = Path(url2pathname(url.path))
    if not path.is_file() or not path.is_relative_to(SITE):
        return True
    return bool(url.fragment) and unquote(url.fragment) not in anchors(path)


@pytest.mark.parametrize("name", PAGES)
def test_page(page, name):
    failures = []
    page.on("requestfailed", lambda request: failures.append(request.url))
    page.on("pageerror", lambda error: failures.append(error.message))
    visit(page, name)

    def each(selector, value):
        return page.locator(selector).evaluate_all(f"all => all.map(e => {value}).filter(Boolean)")

    assert not each(".math:not(:has(mjx-container)), mjx-merror", "e.textContent")
    assert not each("mjx-mtext[style*='red']", "e.closest('.math').textContent"), "unknown macro"
    prose = page.evaluate(PROSE)
    assert not [markup for markup in RAW_MARKUP if markup in prose]
    assert not each("article img", "!e.naturalWidth && e.src"), "broken image"
    assert not each("article img", "(!e.alt || e.alt.endsWith('.png')) && e.src"), "no alt text"
    assert not [link for link in set(each("a[href]", "e.href")) if is_broken(link)]

    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=5000)

    for slider in page.locator(".slider:visible").all():
        knob = slider.locator("input")
        for key, frame in (
            ("End", slider.locator("img").last),
            ("Home", slider.locator("img").first),
        ):
            knob.press(key)
            expect(frame).to_be_visible()
            expect(slider.locator("img:visible")).to_have_count(1)

    assert not failures, "a missing file, an outside request or a script error"


def test_search_finds_rejection(page):
    page.goto((SITE / "search.html").as_uri() + "?q=rejection")
    expect(page.locator("#search-results a[href*='chapters/rejection']").first).to_be_visible()


def test_menu_opens_on_a_phone(page):
    page.set_viewport_size(PHONE)
    visit(page, "index")
    page.locator(".primary-toggle:visible").click()
    expect(page.locator(".bd-links a[href*='chapters/tour']:visible")).to_be_in_viewport()
