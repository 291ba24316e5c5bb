"""Windows, histograms, single blocks, CSV and trees, on programs whose figures are known."""

import csv
import re

import pytest

from report_support import Command, build, record

REPORT = Command("report")
WINDOW = ["--from", "begin", "--to", "done"]


@pytest.fixture(scope="module")
def tape(tmp_path_factory):
    return record(build(tmp_path_factory.mktemp("phases"), "phases.c"))


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    return build(tmp_path_factory.mktemp("maze"), "maze.c")


def tree(*arguments):
    """The count and the drawing of each line, without places."""
    lines = REPORT.text(*arguments, "--leaked", "--sort", "count").splitlines()
    found = (re.match(r" *([\d,]+) +[\d.]+ \w+  (.*?)(  \w+\.c(:\d+)?)?(  \(.*)?$", line)
             for line in lines)
    return [(int(match[1].replace(",", "")), match[2]) for match in found if match][:-1]


def test_types_between_two_marks(tape):
    rows = REPORT.data(tape, *WINDOW, "--group-by", "type,heap,function")["rows"]
    assert [(row["type"], row["function"], row["count"], row["impact"]) for row in rows] == [
        ("AOFI", "released", 1, -20000), ("AIFO", "gained", 5, 2000),
        ("AOFO", "standing", 1, 0), ("AIFI", "churned", 10, 0)]
    assert {(row["heap"], row["growth"]) for row in rows} == {("malloc", None)}


@pytest.mark.parametrize("query, size", [
    (["--at", "begin"], 21000), (["--at", "done"], 3000), (["--at", "peak"], 23000),
    ([*WINDOW, "--type", "AIFO,AIFI"], 2300), (["--size", "400..1000"], 3000),
    (["--focus", "^work$"], 2300), (["--process", "phases", "--heap", "malloc"], 23300),
    (["--lifetime", "1h.."], 0), (["--table", "heap", "--from", "mark:done#1"], 3000),
])
def test_filters(tape, query, size):
    assert REPORT.data(tape, *query)["total"]["size"] == size


@pytest.mark.parametrize("query, message", [
    (["--from", "begn"], "This tape's marks: begin, done"),
    (["--from", "done", "--to", "begin"], "ends before it starts"),
    (["--process", "nobody"], "It has: phases"),
    (["--group-by", "type", "--sort", "growth"], "growth is not worked out"),
])
def test_questions_that_the_tape_refuses(tape, query, message):
    assert message in REPORT.refusal(tape, *query)


def test_summary_names_the_window_the_filters_and_the_marks(tape):
    summary = REPORT.text(tape, *WINDOW, "--size", "100..")
    assert re.search(r"^Window +from begin \(.*\) to done \(", summary, re.M)
    assert re.search(r"^Selected +blocks of 100 B or more", summary, re.M)
    assert re.search(r"^Impact +-17.6 KiB", summary, re.M)
    assert re.search(r"1 begin \(.*\), 2 done", summary)
    assert re.search(r"Most bytes released\n +-19.5 KiB 100%  released", summary)


def test_suppressions_drop_leaks_and_say_how_much(tape, tmp_path):
    (tmp_path / "known").write_text("# ours\r\nleak:gained\r\nleak:churned\r\n")
    query = [tape, "--suppressions", tmp_path / "known"]
    report = REPORT.data(*query)
    assert (report["total"]["size"], report["total"]["leaked"]) == (21300, 0)
    assert report["suppressed"] == {"count": 5, "size": 2000}
    assert re.search(r"^Suppressed +1.95 KiB in 5 leaked blocks", REPORT.text(*query), re.M)


def test_what_runtimes_keep_is_no_leak_in_the_summary(tmp_path):
    program = build(tmp_path, "runtime.cpp")
    clean, leaky = record(program, name="clean"), record(program, "leak", name="leaky")
    assert re.search(r"^Leaked +nothing\nRuntime's own ", REPORT.text(clean), re.M)
    assert re.search(r"^Leaked .* in 4 blocks", REPORT.text(leaky), re.M)
    total = REPORT.data(clean)["total"]
    assert total["leaked"] == total["runtime_kept"] > 0


def test_histograms(tape):
    rows = REPORT.data(tape, "--group-by", "size")["rows"]
    assert [(row["size_range"]["min"], row["size_range"]["max"], row["count"]) for row in rows] == [
        (16384, 32768, 1), (256, 512, 5), (512, 1024, 1), (16, 32, 10)]
    lines = REPORT.text(tape, "--group-by", "size").splitlines()[1:-1]
    assert [line.count("█") for line in lines] == [40, 20, 4, 4]
    assert "16 B to <32 B" in lines[0]
    assert "16.0 KiB to" in REPORT.text(tape, "--group-by", "size", "--sort", "size").split("\n")[1]


def test_single_blocks_agree_with_the_lifetime_histogram(tape):
    blocks = REPORT.data(tape, "--rows", "--sort", "time")["rows"]
    assert [block["size"] for block in blocks] == [1000, 20000] + [30] * 10 + [400] * 5
    assert [block["freed_us"] is None for block in blocks] == [False] * 12 + [True] * 5
    assert len({block["address"] for block in blocks[-5:]}) == 5
    assert [frame["function"] for frame in blocks[-1]["stack"][:3]] == ["gained", "work", "main"]
    for row in REPORT.data(tape, "--group-by", "lifetime")["rows"]:
        times = range(row["lifetime_range"]["min"], row["lifetime_range"]["max"])
        assert row["count"] == sum(block["lifetime_us"] in times for block in blocks)
    assert re.search(r"400 B .* never .* AIFO .* 0x\w+ +gained", REPORT.text(tape, "--rows"))


def test_csv_quotes_names_and_keeps_formulas_text(tape, tmp_path):
    with open(tmp_path / "out.csv", "w") as out:
        REPORT.run(tape, "--leaked", "--group-by", "thread,size,stack", "--format", "csv",
                   stdout=out)
    raw = (tmp_path / "out.csv").read_bytes().decode()
    assert raw.count("\r\n") == raw.count("\n") == 2
    [row] = csv.DictReader(raw.splitlines(), strict=True)
    assert row["thread_name"] == "'=1+1,\"x\""
    assert (row["size"], row["size_range_max"]) == ("2000", "512")
    assert re.match(r"gained \[phases.c:\d+\] <- work ", row["stack"])


@pytest.mark.parametrize("query", [["--rows"], ["--group-by", "process,thread,line,stack"]])
def test_empty_csv_has_the_same_names(tape, query):
    full = REPORT.text(tape, *query, "--format", "csv").splitlines()
    assert REPORT.text(tape, *query, "--size", "1G..", "--format", "csv").splitlines() == full[:1]


def test_tree_of_callees_has_inclusive_figures(tape):
    lines = REPORT.text(tape, "--group-by", "stack", "--sort", "count").splitlines()[1:-1]
    calls = [(line.split()[0], line.split("B  ")[-1].split("  phases.c")[0]) for line in lines]
    assert calls[:4] == [
        ("17", "main"), ("15", "├─ work"), ("10", "│  ├─ churned"), ("5", "│  └─ gained")]


def test_trees_under_groups(tape):
    drawn = REPORT.text(tape, *WINDOW, "--group-by", "type,stack", "--invert")
    assert re.search(r"AIFO\n.* gained .*\n.* work .*\n.* main .*\n\n", drawn)


def test_focus_and_invert(maze):
    tape = record(maze, "0", "1", name="small")
    assert tree(tape, "--focus", "^left") == [(1, "left"), (1, "turn"), (1, "leaf")]
    assert tree(tape, "--focus", "^left", "--invert") == [
        (1, "left"), (1, "turn"), (1, "ping"), (1, "main")]
    assert tree(tape, "--invert")[:2] == [(2, "leaf"), (2, "turn")]
    assert len(REPORT.data(tape, "--invert")["rows"][0]["stack"]) > 5


def test_deep_cycles_fold_and_top_bounds_the_leaves(maze):
    tape = record(maze, "6000", "12", name="deep")
    lines = tree(tape, "--group-by", "stack", "--top", "3")
    assert lines[:5] == [(4096, name) for name in ("main", "ping", "pong", "ping", "turn")]
    assert len(lines) < 100
    whole = tree(tape, "--group-by", "stack", "--top", "0")
    assert sum(count for count, name in whole if name.endswith("leaf")) == 4096
    callers = tree(tape, "--invert", "--top", "0")
    assert sum(count for count, name in callers if name.endswith("main")) == 4096
    assert sum(name.endswith("main") for _, name in tree(tape, "--invert", "--top", "3")) == 3
