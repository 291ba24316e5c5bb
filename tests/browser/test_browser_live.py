"""The viewer on a tape that is still being recorded."""

import pytest

from browser_support import opened
from record_support import TAPE
from watch_support import end, hoard

KEPT = "tr[data-name=keep] [data-column=size]"


@pytest.mark.parametrize("flags", [[], ["--live"], ["--ring", "1M"]])
def test_it_follows_the_recording_to_its_end(browser, flags):
    with hoard(*flags) as puppet, opened(browser, TAPE) as page:
        assert "Recording" in page.each(".badge")
        page.press("2", "i")
        for total in "1000", "2000":
            puppet.tell("keep", 10)
            page.wait_for(KEPT, "element.dataset.value", [total])
        puppet.tell("keep", 10)
        end(puppet)
        page.wait_for(".badge.running", "element.textContent", [])
        page.wait_for(KEPT, "element.dataset.value", ["3000"])
        assert "Incomplete" not in page.each(".badge")
