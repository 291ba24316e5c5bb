"""Old tapes stay readable, and docs/tape-format.md describes both them and new ones.

versionN.tape is a recording of sample.c, built in /tmp/sample, and versionN.txt is what it printed.
Never record one again: add a pair for each new version of the format.
"""
import collections
import json
import os
import subprocess
from pathlib import Path

import pytest

from tape_reader import Tape

HERE = Path(__file__).resolve().parent
HEAPTAPE = Path(os.environ.get("HEAPTAPE_BUILD", HERE.parents[1] / "build")).resolve() / "heaptape"
READER = os.environ.get("HEAPTAPE_READER", HEAPTAPE)  # tests/windows makes it heaptape.exe
VERSION_1 = HERE / "version1.tape"
SOURCE = "/tmp/sample/sample.c"


def report(tape, *options):
    return json.loads(
        subprocess.check_output([READER, "report", tape, "--format", "json", *options]))


def calls(row):
    return [(frame["function"], frame["file"], frame["line"] or 0) for frame in row["stack"]]


def test_version_1_totals():
    summary = report(VERSION_1)
    expected = {"complete": True, "warnings": [], "command": "./sample", "duration_us": 2014239,
                "processes": 2, "threads": 3, "unknown_frees": 1, "peak_resident": 1957888,
                "peak_time_us": 12846}
    assert {key: summary[key] for key in expected} == expected
    expected = {"count": 314, "size": 540684, "impact": 5384, "peak": 57788, "leaked": 7384,
                "leaked_count": 4, "short_lived": 300}
    assert {key: summary["total"][key] for key in expected} == expected


def test_version_1_threads():
    rows = report(VERSION_1, "--group-by", "process,thread")["rows"]
    assert [(row["process"]["id"], row["thread"], row["count"], row["size"]) for row in rows] == [
        (26467, {"id": 26467, "name": "sample"}, 303, 484184),
        (26467, {"id": 26474, "name": "worker"}, 10, 54500),
        (26475, {"id": 26475, "name": "sample"}, 1, 2000),
    ]


def test_version_1_stacks():
    rows = report(VERSION_1, "--leaked", "--stack", "^leak$", "--group-by", "stack")["rows"]
    assert [(row["size"], calls(row)[:3]) for row in rows] == [
        (size, [("take", SOURCE, 15), ("leak", SOURCE, 19), ("main", SOURCE, line)])
        for size, line in [(2000, 47), (1000, 41)]]
    assert [(frame["function"], frame["module"], frame["inlined"])
            for frame in rows[0]["stack"]] == [
        ("take", "sample", True), ("leak", "sample", False), ("main", "sample", False),
        ("__libc_start_call_main", "libc.so.6", False), ("__libc_start_main", "libc.so.6", False),
        ("_start", "sample", False)]


@pytest.fixture(params=["kept", "new"])
def recording(request, tmp_path):
    """A tape of sample.c, and what the program printed."""
    if request.param == "kept":
        return VERSION_1, VERSION_1.with_suffix(".txt").read_text()
    program, tape = tmp_path / "sample", tmp_path / "sample.tape"
    subprocess.run(["gcc", "-O2", "-g", "-fno-optimize-sibling-calls", "-pthread",
                    HERE / "sample.c", "-o", program], check=True)
    environment = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}
    return tape, subprocess.check_output([HEAPTAPE, "record", "-o", tape, "--", program],
                                         text=True, env=environment, timeout=60)


def test_a_reader_written_from_the_manual_agrees(recording):
    path, printed = recording
    tape, summary = Tape(path), report(path, "--group-by", "stack")
    allocations = [event for event in tape.heap.events if event.kind == "allocate"]
    sizes = collections.Counter()
    for event in allocations:
        sizes[tuple(tape.calls(event.block.stack))] += event.block.size
    assert sizes == {tuple(calls(row)): row["size"] for row in summary["rows"]}
    assert [hex(event.address) for event in allocations
            if next(tape.calls(event.block.stack))[0] == "churn"] == printed.split()
    assert sum(block.size for block in tape.heap.live) == summary["total"]["impact"]
    assert tape.duration == summary["duration_us"]

    first, *_, peak, lead = max(tape.heap.outlines, key=lambda numbers: numbers[5])[:7]
    assert peak == summary["total"]["peak"]
    assert tape.heap.events[first + lead - 1].time == summary["peak_time_us"]

    assert tape.heap.cells
    for first, cells in tape.heap.cells.items():
        count = next(numbers[1] for numbers in tape.heap.outlines if numbers[0] == first)
        blocks = [event.block for event in tape.heap.events[first:first + count]
                  if event.kind == "allocate"]
        for stack, thread, allocated, size, *_ in cells:
            own = [block.size for block in blocks if (block.stack, block.thread) == (stack, thread)]
            assert (allocated, size) == (len(own), sum(own))
