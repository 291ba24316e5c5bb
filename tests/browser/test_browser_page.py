"""The exported page, and names that look like HTML."""

from pathlib import Path

import pytest

from browser_support import Page, opened
from formats_support import export
from record_support import report
from view_support import HOSTILE, hostile_shop, maze, shop

LARGEST_PAGE = 8 << 20


def exported(browser, tape, *query):
    return Page(browser, export(tape, "html", Path("page.html").resolve(), *query).as_uri())


def visit_each_view(page):
    """Yields at each, since it may be looked at."""
    for number in range(len(page.each(".tabs a"))):
        page.press(str(number + 1))
        assert page.each("[role=alert]") == []
        yield page.text(".tabs [aria-current]")


def test_it_needs_no_server(browser):
    page = exported(browser, shop())
    assert len(list(visit_each_view(page))) == 6
    page.push("Overview")
    assert page.value("[data-card=peak] .head b") == report(tape=shop())["total"]["peak"]
    page.click("[data-card=leaked] .site")
    assert page.rows("leaked")[1:3] == [("print_receipt", 201_000), ("serve_order", 200_000)]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert "planted leak" not in Path("page.html").read_text()


def test_it_holds_what_the_query_selects(browser):
    page = exported(browser, shop(), "--from", "open", "--to", "closed", "--size", "..2K")
    Path(shop().name).symlink_to(shop())  # the page names the tape without its folder
    assert page.value("[data-type=AIFO] b") == 200_000
    page.push("Table")
    assert page.rows("count")[0] == ("All", page.run_command()["total"]["count"]) == ("All", 2200)


def test_its_size_is_bounded_and_its_totals_are_whole(browser):
    page = exported(browser, maze(60_000))
    assert Path("page.html").stat().st_size < LARGEST_PAGE
    page.push("Table")
    assert page.rows("size")[0] == ("All", report("--top", "1", tape=maze(60_000))["total"]["size"])


def assert_names_stay_text(page):
    assert HOSTILE in page.text("header")
    seen = []
    page.click("[data-card=leaked] .head")
    for view in visit_each_view(page):
        if HOSTILE in page.text("#view"):
            seen.append(view)
        assert page.each("img, #view script, #view .name b") == []
    assert {"Overview", "Table", "Flame graph", "Treemap"} <= set(seen)
    assert page.browser.execute_script("return window.ran") is None


@pytest.mark.parametrize("offline", [False, True])
def test_names_stay_text(browser, offline):
    if offline:
        assert_names_stay_text(exported(browser, hostile_shop()))
    else:
        with opened(browser, hostile_shop()) as page:
            assert_names_stay_text(page)
