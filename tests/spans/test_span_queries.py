"""Windows, filters, differences, exports and `top`, on the tables of spans."""

import csv
import io
import json
import os
import re
import sqlite3
import xml.dom.minidom

import pytest

from record_support import HEAPTAPE, TAPE, finish, read_line, record_command, report, run, started
from spans_support import program, ready, recorded, rows, total, under

ALL = ["--cpu", "--blocked", "--io"]
SMALL, LARGE = 7 * 100, 65536


@pytest.fixture
def phases():
    recorded(program("phases"), "7", flags=ALL)


def heaptape(*words):
    result = run(HEAPTAPE, *words)
    assert result.status == 0, result.err
    return result.out


@pytest.mark.parametrize("moment", ["middle", "peak"])
@pytest.mark.parametrize("table", ["cpu", "blocked", "io"])
def test_the_moments_of_the_heap_divide_each_table(phases, table, moment):
    for function, inside, outside in [("early", "--to", "--from"), ("late", "--from", "--to")]:
        assert under(table, function, inside, moment) == under(table, function) > 0
        assert under(table, function, outside, moment) == 0


def test_a_wait_belongs_to_each_window_that_it_touches(phases):
    [nap] = report("--table", "blocked", "--rows", "--stack", "^late$", "--reason", "sleep")["rows"]
    middle = f"{(nap['start_us'] + nap['end_us']) // 2}us"
    for query, kind in [(["--to", middle], "AIFO"), (["--from", middle], "AOFI"),
                        (["--from", middle, "--to", middle], "AOFO"), (["--at", middle], "AIFI")]:
        [row] = rows("blocked", "type", "--stack", "^late$", "--reason", "sleep", *query)
        assert (row["type"], row["size"]) == (kind, nap["size"])
    assert under("blocked", "late", "--reason", "sleep", "--from", f"{nap['end_us']}us") == 0


def test_calls_are_listed_by_size_and_by_latency(phases):
    [row] = report("--table", "io", "--rows", "--size", "1K..")["rows"]
    assert (row["call"], row["file"], row["size"]) == ("write", os.path.abspath("large"), LARGE)
    assert row["function"] == "late" and row["error"] is None
    calls = report("--table", "io", "--rows", "--sort", "latency")["rows"]
    latencies = [call["latency"] for call in calls]
    assert latencies == sorted(latencies, reverse=True)
    assert sum(latencies) == total("io", column="latency")
    threshold = calls[2]["lifetime_us"]
    assert total("io", "--lifetime", f"{threshold}us..", column="count") == sum(
        call["lifetime_us"] >= threshold for call in calls)
    table = list(csv.DictReader(io.StringIO(
        heaptape("report", TAPE, "--table", "io", "--rows", "--format", "csv", "--file", "large"))))
    assert [line["call"] for line in table] == ["write", "open"]


def test_the_summaries_answer_in_their_own_units(phases):
    text = heaptape("report", TAPE, "--table", "io")
    assert re.search(r"Files\n.*\n +0 B +64.0 KiB +2 .*/large\n +0 B +700 B +8 .*/small <b>\n",
                     text)
    assert "Latency\n" in text and "Slowest\n" in text
    text = heaptape("report", TAPE, "--table", "cpu")
    assert re.search(r"Hottest functions.*\n +[\d.]+ ms +\d+%  (early|late)", text)
    assert "1 middle" in text
    assert re.search(r"Other tables  vm, cpu, blocked, io", heaptape("report", TAPE))


@pytest.mark.parametrize("words, complaint", [
    (["report", "--table", "cpu", "--leaked"], "samples do not leak"),
    (["report", "--table", "io", "--sort", "peak"], "calls have no column 'peak'"),
    (["report", "--sort", "latency"], "blocks have no column 'latency'"),
    (["report", "--group-by", "reason"], "That is for --table blocked"),
    (["report", "--table", "cpu", "--file", "large"], "That is for --table io"),
    (["report", "--table", "io", "--file", "nothing"], "no file 'nothing'"),
    (["report", "--table", "trace"], "record with --tracepoint"),
    (["check", "--table", "cpu", "--max-peak", "1"], "must be heap or vm"),
    (["export", "--table", "cpu", "--format", "massif", "-o", "out"], "holds only memory"),
    (["top", "--rows"], "Add --table io")])
def test_a_question_without_meaning_is_an_error(phases, words, complaint):
    result = run(HEAPTAPE, words[0], TAPE, *words[1:])
    assert result.status == 2 and complaint in result.err


def test_differences(phases):
    def change(*words):
        data = json.loads(heaptape("diff", *words, "--table", "io", "--group-by", "file",
                                   "--call", "write", "--stack", "early|late", "--format", "json"))
        return {os.path.basename(row["file"]): row["size"] for row in data["rows"] if row["size"]}

    assert change(TAPE, "--from", "middle", "--to", "end") == {"large": LARGE}
    os.rename(TAPE, "old.tape")
    recorded(program("phases"), "9", flags=ALL)
    assert change("old.tape", TAPE) == {"small <b>": 200}
    assert re.search(r"Old +[\d.]+ ms in \d+ samples, up to end",
                     heaptape("diff", "old.tape", TAPE, "--table", "cpu"))


@pytest.mark.parametrize("table", ["cpu", "blocked", "io"])
def test_exports_add_up(phases, table):
    def export(kind):
        heaptape("export", TAPE, "--table", table, "--format", kind, "-o", kind)
        return kind

    with open(export("folded")) as lines:
        assert sum(int(line.split()[-1]) for line in lines) == total(table)
    assert sqlite3.connect(export("sqlite")).execute(
        "SELECT count(*), sum(size) FROM spans").fetchone() == (total(table, column="count"),
                                                                total(table))
    heading = {"cpu": "Time on the CPU", "blocked": "Time waiting", "io": "Bytes moved"}[table]
    assert heading in xml.dom.minidom.parse(export("svg")).toxml()
    unit = "B" if table == "io" else "ns"
    text = run("go", "tool", "pprof", "-top", f"-unit={unit}", export("pprof")).out
    assert f"of {total(table)}{unit} total" in text and re.search(r"\blate\b", text)


def test_a_ring_keeps_the_newest_spans_and_a_snapshot_none():
    command = record_command(program("phases"), "7", "on", flags=[*ALL, "--ring", "1M"])
    with ready(*command) as recorder:
        heaptape("snapshot", recorder.pid, "-o", "snapshot.tape")
        assert "heaptape save" in run(HEAPTAPE, "top", recorder.pid, "--table", "io").err
        assert finish(recorder, "\n").status == 0
    assert total("io", "--file", "large") == os.path.getsize("large")
    assert under("cpu", "late") > 0 and under("blocked", "late", "--reason", "sleep") > 0
    result = run(HEAPTAPE, "report", "snapshot.tape", "--table", "cpu")
    assert result.status == 2 and "a snapshot cannot answer" in result.err


def test_top_follows_samples_and_lists_large_calls_as_they_come():
    with ready(*record_command(program("phases"), "7", "on", flags=ALL)) as recorder:
        text = heaptape("top", recorder.pid, "--table", "cpu", "--group-by", "function", "-n", "3",
                        "--interval", "500ms")
        assert re.search(r"Now +\d+% of a core", text) and re.search(r"ms/s +\d+ +early\n", text)
        with started(HEAPTAPE, "top", TAPE, "--table", "io", "--rows", "--size", "1K..",
                     "--from", "start", "--interval", "100ms") as top:
            assert "latency" in read_line(top.stdout)
            lines = [read_line(top.stdout) for _ in range(12)]
            assert finish(recorder, "\n").status == 0
            lines += finish(top).out.splitlines()
    assert len(lines) == os.path.getsize("large") // LARGE
    assert all("64.0 KiB" in line and "late" in line for line in lines)


def test_a_cut_tape_gives_its_sound_spans():
    with ready(*record_command(program("phases"), "7", "on", flags=ALL)) as recorder:
        heaptape("top", recorder.pid, "--table", "cpu", "-n", "3", "--interval", "400ms")
        assert finish(recorder, "\n").status == 0
    whole = total("cpu")
    os.truncate(TAPE, os.path.getsize(TAPE) - 200)
    data = report("--table", "cpu")
    assert not data["complete"] and 0 < data["total"]["size"] <= whole
