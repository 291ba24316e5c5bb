"""Works the viewer's page as a user does, and reads its figures."""

import contextlib
import json
import os
import shlex

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from record_support import HEAPTAPE, run, wait_until
from view_support import viewing

CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-sync", "--disable-background-networking", "--disable-component-update",
                  *(["--no-sandbox"] if os.geteuid() == 0 else [])]
SETTLE = """
const done = arguments[0];
const look = () => requestAnimationFrame(() => requestAnimationFrame(() =>
  document.querySelector("#view, .message") && !document.querySelector("[aria-busy=true]")
    ? done() : look()));
look();
"""


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get(url)
        self.settle()

    def settle(self):
        self.browser.execute_async_script(SETTLE)

    def go(self, state):
        self.browser.execute_script("location.hash = arguments[0]", state)
        self.settle()

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="element.textContent"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map((element) => {expression})",
            selector)

    def text(self, selector):
        return self.each(selector)[0]

    def value(self, selector):
        return int(self.each(selector, "element.dataset.value")[0])

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def push(self, label):
        self.browser.find_element(By.XPATH, f"//*[self::button or self::a][.='{label}']").click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            ActionChains(self.browser).send_keys(key).perform()
            self.settle()

    def choose(self, label, value):
        Select(self.find(f"select[aria-label='{label}']")).select_by_value(value)
        self.settle()

    def filter(self, kind, value):
        self.choose("Kind of filter", kind)
        self.find("#filter").send_keys(value + "\n")
        self.settle()

    def back(self):
        self.browser.back()
        self.settle()

    def drag(self, start, end):
        """Between two distances from the timeline's left edge."""
        chart = self.find(".chart")
        left = int(start - chart.rect["width"] / 2)
        ActionChains(self.browser).move_to_element_with_offset(chart, left, 0).click_and_hold() \
            .move_by_offset(int(end - start), 0).release().perform()
        self.settle()

    def rows(self, column):
        """The table's names, with their figures in this column."""
        return [(name, int(value)) for name, value in self.each(
            "#view tr[data-name]", "[element.dataset.name, "
            f"element.querySelector('[data-column={column}]').dataset.value]")]

    def boxes(self, selector=".frame"):
        return [(name, int(value)) for name, value in
                self.each(selector, "[element.dataset.name, element.dataset.value]")]

    def run_command(self):
        """What the command at the foot of the page answers."""
        words = shlex.split(self.text("#command"))
        assert words[0] == "heaptape"
        result = run(HEAPTAPE, *words[1:], "--format", "json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    def wait_for(self, selector, expression, expected):
        wait_until(lambda: self.each(selector, expression) == expected)


@contextlib.contextmanager
def opened(browser, *arguments, **options):
    with viewing(*arguments, **options) as viewer:
        yield Page(browser, viewer.url)
