"""The same as test_tapes.py, for the tables of spans and for a crash.

versionN-spans.tape comes from `record_spans`, in /tmp/sample, by a copy of heaptape there whose
agent had no debug information. Its device has been renamed to "disk".
"""
import collections
import os
import shutil
import signal
import subprocess

import pytest

from tape_reader import SPAN_TABLES, Tape
from test_tapes import HEAPTAPE, HERE, calls, report

KEPT = HERE / "version1-spans.tape"
GETPPID = "syscalls:sys_enter_getppid"
# The keys of `report`, and the labels that they show.
KEYS = {"cpu": {}, "blocked": {"reason": "kind", "lock": "object"},
        "io": {"call": "kind", "file": "object", "peer": "peer"},
        "disk": {"call": "kind", "device": "object"}, "trace": {"event": "kind"}}


def record_spans(folder):
    shutil.copy(HERE / "spans.c", folder)
    shutil.copytree(HERE.parents[1] / "include", folder / "include", dirs_exist_ok=True)
    subprocess.run(["gcc", "-O2", "-g", "-fno-optimize-sibling-calls", "-pthread", "-Iinclude",
                    "spans.c", "-o", "spans"], cwd=folder, check=True)
    environment = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}
    result = subprocess.run([HEAPTAPE, "record", "--cpu", "--blocked", "--io", "--tracepoint",
                             GETPPID, "--dump-on-crash", "-o", "spans.tape", "--", "./spans"],
                            cwd=folder, env=environment, timeout=60)
    assert result.returncode in (-signal.SIGSEGV, 128 + signal.SIGSEGV)
    return folder / "spans.tape"


@pytest.fixture(scope="module", params=["kept", "new"])
def path(request, tmp_path_factory):
    if request.param == "kept":
        return KEPT
    if os.geteuid() != 0:
        pytest.skip("tracepoints and disk requests need root")
    return record_spans(tmp_path_factory.mktemp("spans"))


def functions(tape, stack):
    return [function for function, _, _ in tape.calls(stack)]


@pytest.mark.parametrize("table", KEYS)
def test_sums_by_stack_thread_and_labels(path, table):
    tape, keys = Tape(path), KEYS[table]
    expected, found = collections.Counter(), collections.Counter()
    for span in tape.spans[table]:
        lane = tape.threads[span.lane]
        group = (tuple(tape.calls(span.stack)), lane.tid,
                 *(getattr(lane.labels, label) or "(none)" for label in keys.values()))
        expected.update({(group, "count"): 1, (group, "size"): span.size})
    for row in report(path, "--table", table, "--top", "0",
                      "--group-by", ",".join(["stack", "thread", *keys]))["rows"]:
        group = (tuple(calls(row)), row["thread"]["id"], *(row[key] for key in keys))
        found.update({(group, column): row[column] for column in ("count", "size")})
    assert found == expected
    assert expected or (table == "disk" and path != KEPT)  # a folder may be on no block device


@pytest.mark.parametrize("table", KEYS)
def test_single_spans(path, table):
    rows = report(path, "--table", table, "--rows", "--top", "0")["rows"]
    spans = Tape(path).spans[table]
    assert sorted((row["start_us"], row["end_us"], row["size"]) for row in rows) == sorted(
        (span.start, span.end, span.size) for span in spans)
    if table in ("io", "disk"):
        assert sorted((row["latency"], row["error"] or 0) for row in rows) == sorted(
            (span.length, span.detail) for span in spans)


def test_the_waker(path):
    tape = Tape(path)
    wait = max((span for span in tape.spans["blocked"]
                if "want_lock" in functions(tape, span.stack)), key=lambda span: span.length)
    labels = tape.threads[wait.lane].labels
    row = report(path, "--table", "blocked", "--stack", "^want_lock$",
                 "--group-by", "waker,waker_stack")["rows"][0]
    assert row["waker"] == f"spans ({tape.threads[labels.waker - 1].tid})"
    assert calls({"stack": row["waker_stack"]}) == list(tape.calls(labels.waker_stack))
    assert "hold_lock" in functions(tape, labels.waker_stack)


def test_the_crash(path):
    tape = Tape(path)
    [(thread, stack, time, cause, dump, has_address, address)] = tape.records[17]
    [crash] = report(path)["crashes"]
    assert (crash["tid"], crash["time_us"], crash["dump"], calls(crash)) == (
        tape.threads[thread].tid, time, dump, list(tape.calls(stack)))
    assert (crash["cause"], crash["address"]) == (cause, hex(address))
    assert cause.startswith("SIGSEGV") and (has_address, address) == (1, 16)
    assert functions(tape, stack)[:2] == ["crash", "main"]


def test_a_warning_is_only_about_its_tables(path):
    tape = Tape(path)
    assert [1, 1 << 4] in [[gap, tables] for gap, _, tables in tape.records[8]]
    for number, table in {0: "heap", **SPAN_TABLES}.items():
        own = [(gap, text) for gap, text, tables in tape.records[8]
               if tables == 0 or tables >> number & 1]
        summary = report(path, "--table", table)
        assert summary["warnings"] == [text for _, text in own]
        assert summary["complete"] == (not any(gap for gap, _ in own))


def test_the_figures_of_the_kept_one():
    tape = Tape(KEPT)
    assert tape.records[12][-1] == [127, 0, 0, ""]
    assert {"[kernel]", "[vdso]"} <= {module[0] for module in tape.records[1]}
    totals = {table: report(KEPT, "--table", table)["total"] for table in KEYS}
    assert {table: (total["count"], total["size"]) for table, total in totals.items()} == {
        "cpu": (52, 52052052), "blocked": (187, 641581446), "io": (6, 12293),
        "disk": (3, 12288), "trace": (9, 9)}
    assert report(KEPT, "--table", "io", "--tag", "stored")["total"]["size"] == 3 * 4096
