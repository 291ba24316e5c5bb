"""The same as test_tapes.py, for tapes that hold a part of a run.

versionN-live.tape and versionN-ring.tape come from `record_annotated`, in /tmp/sample.
"""
import collections
import os
import shutil
import subprocess

import pytest

from tape_reader import Tape
from test_tapes import HEAPTAPE, HERE, VERSION_1, report

FLAGS = {"live": ["--live", "--sample", "4K"], "ring": ["--ring", "32K"]}
MIB = 1 << 20


def record_annotated(kind, folder):
    shutil.copy(HERE / "annotated.c", folder)
    shutil.copytree(HERE.parents[1] / "include", folder / "include", dirs_exist_ok=True)
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", "static"], input=b"int main(void) {}",
                   cwd=folder, check=True)
    subprocess.run(["gcc", "-O2", "-g", "-fno-optimize-sibling-calls", "-Iinclude", "annotated.c",
                    "-o", "annotated"], cwd=folder, check=True)
    environment = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}
    subprocess.run([HEAPTAPE, "record", *FLAGS[kind], "-o", f"{kind}.tape", "--", "./annotated"],
                   cwd=folder, env=environment, timeout=60, check=True)
    return folder / f"{kind}.tape"


@pytest.fixture(scope="module", params=["kept", "new"])
def tapes(request, tmp_path_factory):
    return {kind: HERE / f"version1-{kind}.tape" if request.param == "kept"
            else record_annotated(kind, tmp_path_factory.mktemp(kind)) for kind in FLAGS}


def alive(tape, table):
    """The blocks and bytes at the end, by heap and tag."""
    sums = collections.defaultdict(lambda: [0, 0])
    for block in table.live:
        lane = tape.threads[block.thread]
        figures = sums[lane.heap or "malloc", lane.tag or "(none)"]
        figures[:] = figures[0] + lane.copies, figures[1] + block.size
    return sums


def test_the_kept_tapes_have_every_kind_of_record():
    kinds = {kind for path in HERE.glob(f"{VERSION_1.stem}*.tape") for kind in Tape(path).records}
    assert kinds == set(Tape.FIELDS) - {10}  # only a converted file has an origin


@pytest.mark.parametrize("kind", FLAGS)
def test_lanes_and_both_tables(tapes, kind):
    tape = Tape(tapes[kind])
    for name, table in ("heap", tape.heap), ("vm", tape.vm):
        rows = report(tapes[kind], "--table", name, "--at", "end", "--group-by", "heap,tag")["rows"]
        assert alive(tape, table) == {
            (row["heap"], row["tag"]): [row["count"], row["size"]] for row in rows}
    assert alive(tape, tape.heap)["pool", "(none)"] == [5, 320]
    assert [block.size for block in tape.vm.live
            if next(tape.calls(block.stack))[0] == "make_pool"] == [3 * MIB]


@pytest.mark.parametrize("kind", FLAGS)
def test_notes(tapes, kind):
    tape, summary = Tape(tapes[kind]), report(tapes[kind])
    assert [(label, time) for label, _, (time, _) in tape.records[9]] == [
        ("late", summary["marks"][0]["time_us"])]
    assert [fields[1] for fields in tape.records[8]] == summary["warnings"] != []
    resident = summary["resident"]
    limits = sum(1 << ["late", "probed", "untouched", "hidden"].index(name)
                 for name in resident["limits"])
    assert [0, resident["time_us"], limits, resident["requested"], resident["swapped"],
            resident["drift"], *resident["parts"].values()] in tape.records[15]
    assert list(summary["machine"].values()) in tape.records[16]


def test_live_tape(tapes):
    tape, recorded = Tape(tapes["live"]), report(tapes["live"])["recorded"]
    assert tape.records[12] == [[3, 4096, 2, ""]]
    levels = [fields[1:] for fields in tape.records[14] if fields[0] == 0]
    time, live, rise, before, *_ = max(levels, key=lambda level: level[1] + level[2])
    assert (live + rise, time - before) == (recorded["peak"], recorded["peak_time_us"])
    assert levels[-1][4:] == [recorded["allocations"], recorded["bytes"]]
    assert any(thread.copies > 1 for thread in tape.threads)


def test_ring(tapes):
    tape = Tape(tapes["ring"])
    assert tape.records[12] == [[3, 0, 1, ""]]
    (start, ((events, blocks), _)), = tape.records[13][0]
    assert report(tapes["ring"])["window"]["from_us"] == start > 0
    assert events == blocks >= 205
    assert {event.kind for event in tape.heap.events[:events]} == {"allocate"}
    _, _, (_, ((marked, _), _)) = tape.records[9][0]
    assert [event.block.size for event in tape.heap.events[marked:marked + 20]] == [1000] * 20
    assert alive(tape, tape.heap)["malloc", "kept"] == [220, 220000]


def test_the_figures_of_the_kept_ones():
    live, ring = (report(HERE / f"version1-{kind}.tape") for kind in FLAGS)
    assert live["estimated"] and not ring["estimated"]
    assert (live["recorded"]["allocations"], live["total"]["leaked"]) == (203775, 217320)
    assert (ring["total"]["count"], ring["total"]["leaked"]) == (16108, 220320)
    assert ring["resident"]["parts"]["direct"] == 3 * MIB
