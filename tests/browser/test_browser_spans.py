"""The tables of spans, on the kept tape that has them all, checked against `heaptape report`."""

import pytest

from browser_support import opened
from record_support import ROOT, report
from test_browser_page import exported, visit_each_view
from view_support import build_shop, tape_of

TAPE = ROOT / "tests" / "tapes" / "version1-spans.tape"
OWN_VIEWS = {"cpu": ["Samples"], "blocked": ["Off the CPU", "On the CPU", "Waits"],
             "io": ["Sizes", "Latency", "Calls"], "disk": ["Sizes", "Latency", "Requests"],
             "trace": ["Hits"]}


@pytest.fixture
def page(browser):
    with opened(browser, TAPE) as shown:
        yield shown


def switch(page, table):
    page.choose("Table", table)
    page.browser.execute_script("document.activeElement.blur()")


def listed(page):
    return page.each("#view tbody tr", "[...element.cells].map((cell) => cell.textContent)")


@pytest.mark.parametrize("table", OWN_VIEWS)
def test_each_view_has_the_figures_of_the_report(page, table):
    total = report("--table", table, tape=TAPE)["total"]
    switch(page, table)
    assert page.value("[data-card=size] .head b") == total["size"]
    assert list(visit_each_view(page)) == [
        "Overview", "Table", "Flame graph", "Treemap", *OWN_VIEWS[table]]
    assert page.each("#view td[data-value]", "Number(element.dataset.value)") == [
        row["size"] for row in page.run_command()["rows"]]
    page.push("Table")
    assert page.rows("count")[0] == ("All", total["count"])
    page.push("Flame graph")
    assert page.boxes()[0] == ("All", total["size"])


def test_the_window_outlasts_a_change_of_table(page):
    page.go("from=middle")
    switch(page, "blocked")
    size = page.value("[data-card=size] .head b")
    assert size == page.run_command()["total"]["size"]
    assert 0 < size < report("--table", "blocked", tape=TAPE)["total"]["size"]


def test_a_waker_leads_to_its_stack(page):
    page.go("table=blocked&view=blocks&stack=want_lock&reason=lock")
    page.click("#view td button")
    assert "hold_lock" in page.each("#details .name")
    page.click("#view tbody td")
    assert "want_lock" in page.each("#details .name")
    assert page.find("#view tbody td").rect["width"] > 150


def test_a_failed_call_shows_its_error(page):
    page.go("table=io&view=blocks&call=open&order=time")
    assert [(row[1], row[5]) for row in listed(page)] == [
        ("0 B", "/tmp/sample/data"), ("error 2", "/tmp/sample/absent")]


def test_filters_are_those_that_mean_something(page):
    def kinds(table):
        switch(page, table)
        return page.each("select[aria-label='Kind of filter'] option")

    assert kinds("cpu") == ["Stack has", "Under function", "Process", "Thread", "From", "To"]
    assert {"File", "Latency", "Under way at"} <= set(kinds("io"))
    page.filter("lifetime", "1us..")
    assert page.text("[data-filter=lifetime] .kind") == "Latency"


def test_warnings_are_those_of_the_table(page):
    for table in "io", "cpu", "blocked", "heap":
        switch(page, table)
        expected = report("--table", table, tape=TAPE)
        assert page.each(".notice")[1:] == expected["warnings"]
        assert ("Incomplete" in page.each(".badge")) == (not expected["complete"])


def test_a_crash_leads_to_its_stack(page):
    [crash] = report(tape=TAPE)["crashes"]
    assert f"spans ({crash['tid']}) crashed" in page.text(".notice")
    assert "SIGSEGV" in page.text(".notice") and crash["dump"] in page.text(".notice")
    page.push("Show its stack")
    assert page.each("#details .name")[:2] == ["crash", "main"]


def test_a_tape_without_a_heap_shows_its_first_table(browser):
    tape = tape_of(build_shop(), 10, flags=["--io", "--no-heap", "--no-vm"])
    with opened(browser, tape) as page:
        page.go("view=table")
        assert page.each("[role=alert]") == [] and "--table io" in page.text("#command")


def test_an_exported_page_of_waits(browser):
    page = exported(browser, TAPE, "--table", "blocked")
    assert page.value("[data-card=size] .head b") == report(
        "--table", "blocked", tape=TAPE)["total"]["size"]
    assert list(visit_each_view(page))[-2:] == ["Off the CPU", "On the CPU"]
    assert "crashed" in page.text(".notice") and page.each(".notice button") == []
