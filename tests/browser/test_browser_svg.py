"""Zoom and search in the exported flame graph."""

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from formats_support import export, write_stacks

STACKS = [
    ([b"main", b"parse", b"token(char*)"], 100),
    ([b"main", b"parse", b"tree", b"parse"], 150),
    ([b"main", b"render"], 700),
    ([b"main", b"</title><script>window.ran=1</script>"], 50),
]


@pytest.fixture
def page(browser, tmp_path):
    source = write_stacks(tmp_path / "stacks", STACKS)
    browser.get(export(source, "svg", tmp_path / "flame.svg").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def box(page, total):
    return page.find_element(By.CSS_SELECTOR, f".box[data-total='{total}'] rect")


def share(page, total):
    width = "return arguments[0].getBoundingClientRect().width"
    whole = page.execute_script(width, box(page, 1000))
    return round(page.execute_script(width, box(page, total)) / whole, 2)


def test_click_zooms_and_reset_undoes_it(page):
    assert [share(page, total) for total in (700, 250, 100)] == [0.7, 0.25, 0.1]
    box(page, 250).click()
    assert [share(page, total) for total in (700, 250, 100)] == [0, 1, 0.4]
    page.find_element(By.ID, "reset").click()
    assert [share(page, total) for total in (700, 250, 100)] == [0.7, 0.25, 0.1]


@pytest.mark.parametrize("text, boxes, verdict", [
    ("PARSE", 2, "25.00% matches"), ("^(tree|render)$", 2, "85.00% matches"),
    ("token(", 1, "10.00% matches"), ("absent", 0, "Nothing matches"),
])
def test_search_counts_nested_matches_once(page, text, boxes, verdict):
    webdriver.ActionChains(page).send_keys("/" + text).perform()
    assert len(page.find_elements(By.CLASS_NAME, "match")) == boxes
    assert page.find_element(By.ID, "found").get_property("textContent") == verdict
    webdriver.ActionChains(page).send_keys(Keys.ESCAPE).perform()
    assert page.find_elements(By.CLASS_NAME, "match") == []


def test_names_are_not_run(page):
    box(page, 50).click()
    assert share(page, 50) == 1
    assert page.execute_script("return window.ran") is None
