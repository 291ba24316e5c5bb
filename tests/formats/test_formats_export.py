"""Each export, read by the program that it is for."""

import re
import sqlite3
from xml.etree import ElementTree

import pytest

from formats_support import (
    QUERIES, ROOT, export, folded, heaptrack_totals, output_of, report, run, totals, write_stacks,
)

each_query = pytest.mark.parametrize("query", QUERIES, ids=" ".join)
HOSTILE = [b"<script>alert(1)</script>", b"a]]>b&amp;", b"bell\a\x1b[2J\r.", b"bad\xff\xef\xbf\xbf",
           b"semi;colon", b"{lambda()#1}", b"ends in 12", "größe".encode()]


@pytest.fixture
def hostile(tmp_path):
    stacks = [([b"main", name], 1000) for name in HOSTILE] + [([], 1000)]
    return write_stacks(tmp_path / "hostile", stacks, command=b"./a <b> #&")


@each_query
def test_heaptrack_print_gives_our_totals(phases_tape, tmp_path, query):
    path = export(phases_tape, "heaptrack", tmp_path / "out", *query)
    assert heaptrack_totals(path) == totals(phases_tape, *query) == totals(path)


@pytest.mark.parametrize("suffix, magic", [("gz", b"\x1f\x8b"), ("zst", b"\x28\xb5")])
def test_heaptrack_is_compressed_by_suffix(phases_tape, tmp_path, suffix, magic):
    path = export(phases_tape, "heaptrack", tmp_path / f"out.{suffix}")
    assert path.read_bytes()[:2] == magic
    assert heaptrack_totals(path) == totals(phases_tape)
    assert folded(path) == folded(phases_tape)


def test_heaptrack_with_processes_that_ended_early(family_tape, tmp_path):
    path = tmp_path / "out"
    result = run("export", family_tape, "--format", "heaptrack", "-o", path)
    count, peak, leaked = totals(family_tape)
    # The first child's block had to go before the peak; the second child's could stay.
    assert heaptrack_totals(path) == (count, peak, leaked - 2000000)
    assert "1.91 MiB leaked by processes that ended early" in result.stderr
    assert heaptrack_totals(export(family_tape, "heaptrack", path, "--leaked"))[2] == leaked


def massif_nodes(lines):
    """Checks one tree, and returns its bytes."""
    children, size = map(int, re.match(r" *n(\d+): (\d+) ", next(lines)).groups())
    assert children == 0 or sum(massif_nodes(lines) for _ in range(children)) == size
    return size


@each_query
def test_ms_print_shows_the_true_peak(family_tape, tmp_path, query):
    path = export(family_tape, "massif", tmp_path / "out", *query)
    printed = output_of("ms_print", path)
    [peak] = re.findall(r"(\d+) \(peak\)", printed)
    rows = re.findall(r"^ *(\d+) +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$", printed, re.MULTILINE)
    times, sizes = ([int(row[column].replace(",", "")) for row in rows] for column in (1, 2))
    assert sizes[int(peak)] == max(sizes) == totals(family_tape, *query)[1]
    assert times == sorted(times)
    lines = iter(path.read_text().splitlines())
    trees = [massif_nodes(lines) for line in lines if line.endswith(("=peak", "=detailed"))]
    assert max(trees) == max(sizes)


def test_massif_tree_runs_from_the_site_outwards(phases_tape, tmp_path):
    printed = output_of("ms_print", export(phases_tape, "massif", tmp_path / "out"))
    assert re.search(r"\(3,000,000B\) 0x\w+: spike \(phases.c:\d+\)\n.*: main \(", printed)


def pprof(path, *options):
    return output_of("go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_sums(path):
    samples = pprof(path, "-raw").split("Samples:\n")[1].split("Locations")[0].splitlines()
    names = [name.split("/")[0] for name in samples[0].split()]
    rows = [line.split(":")[0].split() for line in samples[1:] if re.match(r"[ \d]+:", line)]
    return {name: sum(int(row[index]) for row in rows) for index, name in enumerate(names)}


@each_query
def test_pprof_gives_our_totals(family_tape, tmp_path, query):
    sums = pprof_sums(export(family_tape, "pprof", tmp_path / "out", *query))
    answer = report(family_tape, "--group-by", "type", *query)
    total = answer["total"]
    live = [row for row in answer["rows"] if row["type"].endswith("FO") or "--at" in query]
    assert sums == {
        "alloc_objects": total["count"], "alloc_space": total["size"], "peak_space": total["peak"],
        "inuse_objects": sum(row["count"] for row in live),
        "inuse_space": sum(row["size"] for row in live),
        "leaked_objects": total["leaked_count"], "leaked_space": total["leaked"],
    }


def test_pprof_shows_inlined_calls_and_lines(phases_tape, tmp_path):
    path = export(phases_tape, "pprof", tmp_path / "out", "--stack", "^leak$")
    traces = pprof(path, "-traces", "-lines", "-unit=B")
    assert re.search(r"3000B +inlined \S+phases.c:\d+ \(inline\)\n +leak .*\n +main ", traces)
    assert "process:  phases" in traces


@pytest.mark.parametrize("column", ["size", "count", "peak", "leaked", "short_lived"])
def test_folded_measures_the_sort_column(family_tape, column):
    query = ["--from", "loaded"]
    stacks = folded(family_tape, "--sort", column, *query)
    assert sum(stacks.values()) == report(family_tape, *query)["total"][column]


def test_folded_focus_and_invert(phases_tape):
    assert folded(phases_tape, "--focus", "^leak$") == {"leak;inlined": 3000}
    assert folded(phases_tape, "--focus", "^leak$", "--invert") == {"inlined;leak": 3000}
    [stack] = folded(phases_tape, "--stack", "^leak$", "--invert", "--wrapper", "^inlined$")
    assert stack.startswith("leak;main;")


def test_folded_impact_leaves_out_what_shrank(phases_tape):
    result = run("export", phases_tape, "--format", "folded", "-o", "-", "--sort", "impact",
                 "--from", "loaded", "--focus", "^(load|leak)$")
    assert result.stdout == "leak;inlined 3000\n"
    assert "shrank, by 97.7 KiB" in result.stderr


@each_query
def test_sqlite_has_the_selected_blocks(family_tape, tmp_path, query):
    database = sqlite3.connect(export(family_tape, "sqlite", tmp_path / "out", *query))
    assert database.execute(
        "SELECT count(*), total(size * at_peak), total(size * leaked) FROM blocks"
    ).fetchone() == totals(family_tape, *query)
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_sqlite_examples_in_the_docs(phases_tape, tmp_path):
    path = export(phases_tape, "sqlite", tmp_path / "out")
    page = (ROOT / "docs" / "formats.md").read_text()
    leaks, threads, between, stack = (
        output_of("sqlite3", path, "\n" + example).splitlines()
        for example in re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    )
    assert re.fullmatch(r"inlined\|\S+phases.c\|\d+\|3\|3000", leaks[0])
    assert [row.split("|")[2:] for row in threads][1] == ["1", "777"]
    assert "spike|1|3000000" in between and not any("churn" in row for row in between)
    assert [row.split("|")[0] for row in stack[:2]] == ["spike", "main"]
    database = sqlite3.connect(path)
    for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE sql NOT NULL"):
        [row] = re.findall(rf"^\| `{table}` \|.*", page, re.MULTILINE)
        for column in database.execute(f"PRAGMA table_info({table})"):
            assert f"`{column[1]}`" in row


def test_sqlite_has_null_for_what_a_heaptrack_file_lacks(hostile, tmp_path):
    database = sqlite3.connect(export(hostile, "sqlite", tmp_path / "out"))
    assert database.execute("SELECT DISTINCT address, thread, lifetime FROM blocks").fetchall() == [
        (None, None, None)]
    names = {name for (name,) in database.execute("SELECT function FROM sites")}
    assert {"größe", "semi;colon", r"bell\x07\x1b[2J\x0d."} <= names


def test_hostile_names_break_no_reader(hostile, tmp_path):
    stacks = folded(hostile)
    assert len(stacks) == len(HOSTILE) + 1
    assert {"main;semi:colon", "main;ends in_12", "[no stack]"} <= stacks.keys()
    assert "{lambda()_1}" in output_of("ms_print", export(hostile, "massif", tmp_path / "massif"))
    assert pprof_sums(export(hostile, "pprof", tmp_path / "pprof"))["alloc_space"] == 9000
    assert heaptrack_totals(export(hostile, "heaptrack", tmp_path / "again")) == (9, 9000, 9000)
    image = ElementTree.parse(export(hostile, "svg", tmp_path / "svg"))
    assert len(image.findall(".//{*}script")) == 1
    tips = {title.text.split("\n")[0] for title in image.findall(".//{*}title")}
    assert {"<script>alert(1)</script>", "a]]>b&amp;", "größe"} <= tips


@each_query
def test_svg_root_is_the_total(phases_tape, tmp_path, query):
    image = ElementTree.parse(export(phases_tape, "svg", tmp_path / "out", *query))
    boxes = [int(box.get("data-total")) for box in image.findall(".//*[@data-total]")]
    assert max(boxes, default=0) == report(phases_tape, *query)["total"]["size"]


def test_svg_keeps_the_widest_boxes_of_a_huge_tree(tmp_path):
    stacks = [([b"main", b"f%d" % index], 1 + index) for index in range(15000)]
    source = write_stacks(tmp_path / "wide", stacks + [([b"deep"] * 100000, 50000)])
    path = export(source, "svg", tmp_path / "out")
    tips = [title.text.split("\n")[0] for title in ElementTree.parse(path).findall(".//{*}title")]
    assert len(tips) == 10000 and tips.count("deep") == 500
    assert "f14999" in tips and "f0" not in tips
    assert "too narrow or too deep" in path.read_text()
