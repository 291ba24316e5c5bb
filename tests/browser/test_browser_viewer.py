"""An investigation in the viewer, with its figures checked against `heaptape report`."""

import pytest
from selenium.webdriver.common.keys import Keys

from browser_support import Page, opened
from record_support import functions, report
from view_support import SHOP, maze, shop

LEAK = 201 * 1000


@pytest.fixture
def page(browser):
    with opened(browser, shop(), "--source", SHOP.parent) as shown:
        yield shown


def first_site(page, card):
    site = f"[data-card={card}] .site"
    return page.text(f"{site} .name"), page.value(f"{site} .figure")


def test_it_opens_on_the_answers(page):
    total = report(tape=shop())["total"]
    for card, expected in [("peak", total["peak"]), ("short_lived", total["short_lived"]),
                           ("leaked", total["leaked"] - total["runtime_kept"]),
                           ("growth", total["growth"])]:
        assert page.value(f"[data-card={card}] .head b") == expected
    assert first_site(page, "peak") == ("make_report", 4 << 20)
    assert first_site(page, "leaked") == ("print_receipt", LEAK)
    assert [first_site(page, card)[0] for card in ("growth", "short_lived")] == [
        "print_receipt", "parse_order"]
    assert len(page.each(".chart .mark")) == 2 and page.text(".chart .mark") == "open"


def test_one_click_leads_from_the_leak_to_its_stacks_and_source(page):
    page.click("[data-card=leaked] .site")
    assert page.rows("leaked")[1:5] == [
        ("print_receipt", LEAK), ("serve_order", 200_000), ("main", 200_000), ("refund", 1000)]
    assert page.rows("leaked")[0] == ("All", page.run_command()["total"]["leaked"])
    assert "the planted leak" in page.text(".source .chosen")
    assert page.each("[data-list='Called from'] .name") == ["serve_order", "refund"]
    page.click("[data-list='Called from'] a")
    assert page.each("[data-list=Calls] .name") == ["print_receipt", "parse_order"]
    page.push("All callees")
    page.click("tr[data-name=serve_order] .twist")
    assert page.rows("leaked")[1:3] == [("serve_order", 200_000), ("print_receipt", 200_000)]
    assert page.run_command()["total"]["count"] == page.rows("count")[0][1] == 2200


def test_dragging_selects_a_window_that_every_view_follows(page):
    width = page.find(".chart").rect["width"]
    page.drag(0.3 * width, 0.6 * width)
    expected = page.run_command()
    length, window = expected["duration_us"], expected["window"]
    assert 0.2 * length < window["from_us"] < window["to_us"] < 0.65 * length
    rows = report("--from", f"{window['from_us']}us", "--to", f"{window['to_us']}us",
                  "--group-by", "type", tape=shop())["rows"]
    assert len(rows) >= 3
    for row in rows:
        assert page.value(f"[data-type={row['type']}] b") == row["size"]
    page.push("Table")
    page.choose("Measure", "size")
    for column in "count", "size", "impact":
        assert page.rows(column)[0] == ("All", expected["total"][column])
    page.push("Flame graph")
    assert page.boxes()[0] == ("All", expected["total"]["size"])
    page.push("Treemap")
    assert sum(value for _, value in page.boxes(".tile.leaf")) == pytest.approx(
        expected["total"]["size"], rel=0.01)
    for view in "Sizes", "Lifetimes":
        page.push(view)
        counts = page.each("[data-start] [data-column=count]", "+element.dataset.value")
        assert [count for count in counts if count] == [
            row["count"] for row in sorted(page.run_command()["rows"], key=lambda row: row[
                f"{view.lower()[:-1]}_range"]["min"])]


def test_a_drag_snaps_to_marks(page):
    page.drag(*(x + 2 for x in page.each(".chart .mark line", "element.x1.baseVal.value")))
    assert "mark:closed" in page.text("#command")
    assert page.value("[data-type=AIFO] b") == 200_000


@pytest.mark.parametrize("state", ["from=peak&stack=load_catalogue", "from=mark:closed", "to=open"])
def test_the_shade_covers_the_window_of_the_command(page, state):
    page.go(state)
    answer = page.run_command()
    plot, shade = page.find(".plot").rect, page.find(".window").rect
    for edge, x in ("from_us", shade["x"]), ("to_us", shade["x"] + shade["width"]):
        assert (x - plot["x"]) / plot["width"] == pytest.approx(
            answer["window"][edge] / answer["duration_us"], abs=0.01)


def test_keys_move_the_window_and_the_timeline_zooms_to_it(page):
    page.find(".chart").send_keys(Keys.RIGHT)
    page.settle()
    page.press(Keys.RIGHT)
    answer = page.run_command()
    assert [answer["window"][edge] / answer["duration_us"] for edge in ("from_us", "to_us")] == [
        pytest.approx(0.05, abs=0.01), pytest.approx(0.15, abs=0.01)]
    page.push("Zoom to window")
    assert page.find(".window").rect["width"] == pytest.approx(
        page.find(".plot").rect["width"], abs=3)


def test_the_command_is_copied_without_control_characters(page):
    page.browser.execute_cdp_cmd("Browser.grantPermissions", {
        "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
    page.go("stack=a%1B%0Ab")
    page.click("#copy")
    page.wait_for("#copy", "element.textContent", ["Copied"])
    assert page.browser.execute_script("return navigator.clipboard.readText()") == (
        f"heaptape report {shop()} --stack 'a??b'")


def test_a_bar_of_a_histogram_leads_to_its_stacks(page):
    page.push("Sizes")
    page.click("[data-start='32']")
    assert page.text("[data-filter=size] .value") == "32..63"
    assert page.rows("count")[0] == ("All", 2000)


def test_the_treemap_zooms_and_shows_the_sole_function_of_a_module(page):
    page.go("view=treemap&stack=print_receipt")
    assert page.boxes(".tile") == [("print_receipt", LEAK)]
    page.go("view=treemap&tiles=stack&sort=leaked&stack=print_receipt&invert=1")
    page.browser.execute_script("arguments[0].click()", page.find(".tile.group"))
    page.settle()
    assert page.each(".trail button") == ["All", "print_receipt"]
    assert page.boxes(".tile") == [("serve_order", 200_000), ("refund", 1000)]


def test_a_search_says_what_it_cannot_see(browser):
    with opened(browser, maze(20000)) as page:
        page.go("view=flame&sort=count&search=nothing")
        assert "too thin to search" in page.text("#controls")
        page.go("view=flame&sort=count&search=main")
        assert "100% is under matching frames" in page.text("#controls")
        page.filter("stack", "nothing")
        assert "matching" not in page.text("#controls")


def test_a_selection_without_leaks_does_not_clear_the_program(page):
    page.filter("stack", "parse_order")
    assert "All the selected blocks were freed." in page.text("[data-card=leaked]")
    assert page.text("form button") == "Replace"


def test_a_site_leads_to_its_stacks_under_a_focus(page):
    page.filter("focus", "serve_order")
    page.click("[data-card=leaked] .site")
    assert page.rows("leaked")[1] == ("print_receipt", 200_000)


def test_the_flame_graph_inverts_zooms_and_searches(page):
    page.push("Flame graph")
    page.choose("Measure", "leaked")
    assert [box for box in page.boxes() if box[0] == "print_receipt"] == [
        ("print_receipt", 200_000), ("print_receipt", 1000)]
    page.push("Inverted")
    rows = [row for row in page.run_command()["rows"] if functions(row)[0] == "print_receipt"]
    assert page.boxes()[1] == ("print_receipt", sum(row["leaked"] for row in rows))
    page.click(".frame[data-name=serve_order]")
    assert [name for name, _ in page.boxes()] == ["All", "print_receipt", "serve_order", "main"]
    page.push("Reset zoom")
    page.find("#search").send_keys("REFUND")
    assert page.boxes(".frame.match") == [("refund", 1000)]


def test_keys_are_added_moved_and_removed(page):
    page.push("Table")
    page.choose("Measure", "count")
    page.choose("Add a key", "type")
    page.choose("Add a key", "function")
    page.click("[aria-label='Remove stack']")
    assert [name for name, _ in page.rows("count")] == ["All", "Transient", "Grew"]
    assert "allocated and freed in the window" in page.text("tr[data-name=Transient]")
    page.click("[aria-label='Move function forward']")
    assert "--group-by function,type" in page.text("#command")
    page.click("tr[data-name=parse_order] .twist")
    assert page.rows("count")[1:4] == [
        ("parse_order", 2000), ("Transient", 2000), ("print_receipt", 201)]


def test_the_keyboard_leads_down_to_a_single_block(page):
    page.press("2", "i", Keys.DOWN, Keys.DOWN, Keys.DOWN, "h")
    assert page.rows("peak")[2:4] == [("load_catalogue", 1_000_000), ("main", 1_000_000)]
    page.press("b")
    blocks = report("--rows", "--stack", "load_catalogue", tape=shop())["rows"]
    assert sorted(page.each("td.address")) == sorted(block["address"] for block in blocks)
    page.click(".blocks tbody tr")
    assert page.each("#details .name")[:2] == ["load_catalogue", "main"]


@pytest.mark.parametrize("kind, value, count", [
    ("stack", "receipt|make_report", 202), ("size", "48..48", 2000), ("thread", "<b>clerk</b>", 1),
    ("lifetime", "150ms..", None), ("process", "shop", None), ("heap", "malloc", None),
])
def test_filters_are_chips_that_back_and_bookmarks_keep(page, kind, value, count):
    page.push("Table")
    whole = page.rows("count")[0]
    page.filter(kind, value)
    narrowed = ("All", page.run_command()["total"]["count"])
    assert page.rows("count")[0] == narrowed and count in (None, narrowed[1])
    assert page.text(f"[data-filter={kind}] .value") == value
    page.click(f"[data-filter={kind}] button")
    assert page.rows("count")[0] == whole and page.each("[data-filter]") == []
    page.back()
    bookmark = page.browser.current_url
    page.browser.get("about:blank")
    again = Page(page.browser, bookmark)
    assert again.rows("count")[0] == narrowed and again.each("[data-filter] .value") == [value]


def test_empty_and_error_states(page):
    page.filter("stack", "no_such_function")
    assert "No blocks here" in page.text("#view")
    page.filter("size", "large")
    assert "'large'" in page.text("#view [role=alert]")
    page.click("#view [role=alert] button")
    assert "No blocks here" in page.text("#view")


def test_a_viewer_that_has_ended_is_said_to_have(browser):
    with opened(browser, shop()) as page:
        pass
    page.push("Sizes")
    assert "does not answer" in page.text("#view [role=alert]")


def test_themes(page):
    background = "getComputedStyle(element).backgroundColor"
    first = page.each("body", background)
    page.press("t")
    assert page.each("body", background) != first


def test_options_say_where_it_starts(browser):
    with opened(browser, shop(), "--leaked", "--stack", "refund") as page:
        assert page.each("[data-filter]", "element.dataset.filter") == ["stack", "leaked"]
        assert first_site(page, "leaked") == ("print_receipt", 1000)


def test_a_difference(browser):
    with opened(browser, shop(50), shop(200)) as page:
        assert page.text("#command").startswith("heaptape diff ")
        assert page.value("[data-side=Change] b") == page.run_command()["total"]["size"] == 150_000
        assert first_site(page, "gained") == ("print_receipt", 150_000)
        page.push("Flame graph")
        assert page.boxes() == [
            (name, 150_000) for name in ("All", "main", "serve_order", "print_receipt")]
        assert "--grown" in page.each(".frame", "element.getAttribute('style')")[-1]
    with opened(browser, shop(200), shop(50)) as page:
        page.press("3", "i")
        assert page.boxes()[1] == ("print_receipt", -150_000)
        assert "--shrunk" in page.each(".frame", "element.getAttribute('style')")[1]
        page.go("view=table&keys=function")
        assert page.rows("size") == [("All", -150_000), ("print_receipt", -150_000)]
        page.choose("Measure", "new_size")
        assert page.rows("new_size")[0] == ("All", page.run_command()["total"]["size"])
