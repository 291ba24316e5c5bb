"""Times the viewer in Chromium, on huge tapes. docs/benchmarks.md gives the method."""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from measure import HEAPTAPE, check, output, recorded_allocations, scratch_folder

FIRST_SECONDS, WINDOW_SECONDS, REPLY_MEGABYTES = 2.0, 1.0, 2.0
TAPES = {
    "100 million allocations": ["./churn", "1", "100000000", "50000"],
    "A million stacks": ["./maze", "1000000", "3000000", "200000"],
}
WINDOWS = {"overview": (0.1, 0.9), "table": (0.3, 1.0), "flame": (0.05, 0.95)}
# Changes the page's state, and ends once all its panels are drawn.
SHOW = """
const [state, done] = arguments;
if (state) location.hash = state;
const look = () => requestAnimationFrame(() => requestAnimationFrame(() =>
  document.querySelector("#view") && !document.querySelector("[aria-busy=true]")
    ? done(document.querySelector("[role=alert]")?.textContent) : look()));
look();
"""
LARGEST = "return Math.max(...performance.getEntries().map((one) => one.decodedBodySize ?? 0))"


class Figures(NamedTuple):
    first: float
    tree: float
    window: float
    reply: float
    memory: float


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ["headless", "disable-gpu", "no-first-run", "disable-background-networking",
                 "disable-component-update", "window-size=1400,1000",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.arguments.append(f"--{flag}")
    service = Service(shutil.which("chromedriver") or "chromedriver")
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def show(browser: Any, state: str) -> float:
    start = time.monotonic()
    error = browser.execute_async_script(SHOW, state)
    if error:
        sys.exit(f"#{state} has no answer: {error}")
    return time.monotonic() - start


def measure(browser: Any, tape: str) -> Figures:
    browser.get("about:blank")
    start = time.monotonic()
    with subprocess.Popen([HEAPTAPE, "view", tape, "--no-open"], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as viewer:
        try:
            assert viewer.stdout
            browser.get(viewer.stdout.readline().strip())
            show(browser, "")
            first = time.monotonic() - start
            length = browser.execute_script(
                "return fetch(`api/tape${location.search}`).then((reply) => reply.json())"
            )["tape"]["duration"]
            trees, windows = [], []
            for view, (begin, end) in WINDOWS.items():
                trees.append(show(browser, f"view={view}"))
                windows.append(show(
                    browser, f"view={view}&from={int(begin * length)}us&to={int(end * length)}us"))
            trees += [show(browser, state) for state in ("view=flame&invert=1", "view=treemap")]
            status = Path(f"/proc/{viewer.pid}/status").read_text()
            return Figures(first, max(trees), max(windows), browser.execute_script(LARGEST) / 1e6,
                           int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
        finally:
            viewer.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    print("| Tape | First view, s | Another view, s | New window, s | Largest reply, MB "
          "| Memory, MB | `report`, s |\n|---" + "|--:" * 6 + "|")
    results = []
    with scratch_folder(), chromium() as browser:
        output(["cc", "-O2", "-g", "maze.c", "-o", "maze"])
        for name, command in TAPES.items():
            output([HEAPTAPE, "record", "-o", "huge.tape", "--", *command])
            start = time.monotonic()
            recorded_allocations("huge.tape")
            report = time.monotonic() - start
            rounds = [measure(browser, "huge.tape") for _ in range(runs)]
            result = Figures(*(statistics.median(column) for column in zip(*rounds)))
            print(f"| {name} | {result.first:.2f} | {result.tree:.2f} | {result.window:.2f} "
                  f"| {result.reply:.2f} | {result.memory:.0f} | {report:.2f} |", flush=True)
            results.append(result)
            os.unlink("huge.tape")
    print()
    worst = Figures(*(max(column) for column in zip(*results)))
    verdicts = [
        check(f"the first view within {FIRST_SECONDS} s", worst.first <= FIRST_SECONDS),
        check(f"a new window within {WINDOW_SECONDS} s", worst.window <= WINDOW_SECONDS),
        check(f"no reply over {REPLY_MEGABYTES} MB", worst.reply <= REPLY_MEGABYTES),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
