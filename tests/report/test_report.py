"""`heaptape report` on real recordings."""

import re
import subprocess
from pathlib import Path

import pytest

from report_support import PROGRAMS, Command, build, record

ALL_KEYS = "type,process,thread,heap,module,function,line,size,lifetime,stack"
REPORT = Command("report")
run, text, data = REPORT.run, REPORT.text, REPORT.data


def first_site(summary, title):
    return summary.split(title)[1].splitlines()[1]


@pytest.fixture(scope="module")
def tape(tmp_path_factory):
    return record(build(tmp_path_factory.mktemp("sites"), "sites.cpp"))


def test_stack_starts_at_the_caller_of_new(tape):
    [row] = data(tape, "--stack", r"^g\(", "--group-by", "stack")["rows"]
    source = (PROGRAMS / "sites.cpp").read_text().splitlines()
    assert [frame["function"] for frame in row["stack"][:3]] == ["g()", "f()", "main"]
    assert "line of g" in source[row["stack"][0]["line"] - 1]
    assert row["stack"][0]["module"] == "sites"
    assert (row["count"], row["size"], row["impact"], row["peak"]) == (1, 700001, 700001, 700001)
    assert not row["stack_cut"] and not row["stack_unfinished"]


def test_sites_are_the_programs_own_functions(tape):
    sizes = {row["function"]: row["size"] for row in data(tape, "--group-by", "function")["rows"]}
    assert sizes["through_wrapper()"] == 500002
    assert sizes["through_libc()"] == 300003
    assert sizes["Index<std::pair<int const, int> >::fill()"] == 8000000


def test_summary_leads_each_list_with_the_right_site(tape):
    summary = text(tape)
    assert re.search(r"Index<>::fill  sites.cpp:\d+  \(via std::vector<>::resize\)",
                     first_site(summary, "Most bytes held at the peak"))
    assert " g  sites.cpp:" in first_site(summary, "Most bytes leaked")
    assert re.search(r"5,000 .* churn ", first_site(summary, "Most allocation calls"))
    assert " churn " in first_site(summary, "Most short-lived blocks")
    assert re.search(r"from f \(sites.cpp:\d+\) < main", summary)
    assert "Warning" not in summary
    assert len(summary.splitlines()) <= 80


def test_filters_apply_to_the_summary(tape):
    summary = text(tape, "--leaked", "--stack", "^through_")
    assert re.search(r"^Allocations +2, of 781 KiB", summary, re.M)
    assert "churn" not in summary
    assert "none selected" in text(tape, "--stack", "no such function")


def test_a_block_held_for_long_is_not_short_lived(tape):
    total = data(tape, "--stack", "^hold_a_while")["total"]
    assert (total["count"], total["short_lived"], total["leaked"]) == (1, 0, 0)


def test_total_covers_all_rows_whatever_the_top(tape):
    whole = data(tape, "--group-by", "line", "--sort", "count")
    top = data(tape, "--group-by", "line", "--sort", "count", "--top", "2")
    assert (top["total"], top["rows"]) == (whole["total"], whole["rows"][:2])
    assert whole["rows"][0]["count"] == 5000
    assert (whole["complete"], whole["estimated"], whole["warnings"]) == (True, False, [])
    for column, total in whole["total"].items():
        assert sum(row[column] for row in whole["rows"]) == total


@pytest.mark.parametrize("pattern", [r"^sites\.cpp$", r"programs/sites\.cpp$", "^sites$"])
def test_stack_matches_files_and_modules(tape, pattern):
    assert data(tape, "--stack", pattern)["total"]["count"] > 5000


def test_groups_by_thread_and_process(tape):
    [row] = data(tape, "--stack", r"^work\(", "--group-by", "process,thread")["rows"]
    assert (row["process"]["name"], row["thread"]["name"]) == ("sites", "helper")
    assert row["thread"]["id"] != row["process"]["id"]


def test_an_ended_process_leaks_but_holds_nothing(tmp_path):
    report = data(record(build(tmp_path, "forks.c")), "--leaked", "--stack", "^leak_in_")
    total = report["total"]
    assert (total["size"], total["impact"], total["peak"]) == (5000, 2000, 3000)
    assert report["unknown_frees"] == 1


def test_a_named_wrapper_hands_its_blocks_to_its_caller(tape):
    [row] = data(tape, "--size", "700001", "--wrapper", r"^g\(", "--group-by", "function")["rows"]
    assert row["function"] == "f()"


def test_text_folds_recursion(tape):
    table = text(tape, "--stack", "^descend", "--group-by", "stack", "--flat")
    assert "(that call 99 more times)" in table
    assert "main  sites.cpp" in table


def test_a_cut_stack_is_flagged(tmp_path):
    tape = record(build(tmp_path, "sites.cpp"), "20000")
    query = [tape, "--stack", "^descend", "--group-by", "stack"]
    [row] = data(*query)["rows"]
    assert row["stack_cut"]
    assert {frame["function"] for frame in row["stack"]} == {"descend(int)"}
    assert "cut here" in text(*query) and "cut here" in text(*query, "--flat")


@pytest.mark.parametrize("columns", [40, 61, 80, 200])
@pytest.mark.parametrize("query", [
    [], ["--leaked"], ["--group-by", "thread,function,line,stack"], ["--flat"], ["--invert"],
    ["--group-by", "stack", "--top", "0"], ["--group-by", "size"], ["--rows"],
    ["--from", "1ms", "--type", "AIFO,AIFI"],
])
def test_fits_the_width(tape, columns, query):
    assert max(map(len, text(tape, *query, COLUMNS=str(columns)).splitlines())) <= columns


def test_charts_are_ascii_outside_a_unicode_locale(tape):
    assert "█" in text(tape)
    assert text(tape, LC_ALL="C").isascii()


def test_hostile_names_stay_text(tmp_path):
    program = build(tmp_path, "hostile.c")
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", b"rename_me=f\x1b[31m\n\xfe",
                    program, tmp_path / "renamed\x1b[1m"], check=True)
    (tmp_path / "other").mkdir()
    renamed = (tmp_path / "renamed\x1b[1m").rename(tmp_path / "other" / "renamed\x1b[1m")
    for tape in record(program, "\x1b[2J\n"), record(renamed):
        for query in [], ["--group-by", ALL_KEYS], ["--rows", "--flat"]:
            for form in "text", "json", "csv":
                assert text(tape, *query, "--format", form).replace("\n", "").isprintable()
    [row] = data(tape, "--group-by", ALL_KEYS, "--top", "1")["rows"]
    assert row["function"] == "f\x1b[31m\n\\xfe"
    assert row["module"] == "renamed\x1b[1m"


def test_a_stripped_program_gets_offsets_and_a_remedy(tmp_path):
    program = build(tmp_path, "sites.cpp")
    subprocess.run(["strip", program], check=True)
    tape = record(program)
    summary = text(tape, COLUMNS="1000")
    assert re.search(r"sites\+0x[0-9a-f]+", first_site(summary, "Most bytes leaked"))
    assert f"heaptape symbolize {tape} --symbols DIR" in summary
    report = data(tape, "--group-by", "stack", "--top", "1")
    frame = report["rows"][0]["stack"][0]
    assert (frame["function"], frame["file"], frame["line"]) == (None, None, None)
    assert report["complete"] and report["modules_without_symbols"] == [str(program)]


def test_a_cut_tape_says_so_first(tape, tmp_path):
    whole, cut = tape.read_bytes(), tmp_path / "cut.tape"
    for size in range(len(whole) - 1, 100, -len(whole) // 20):
        cut.write_bytes(whole[:size])
        assert re.match("Warning: .*incomplete", text(cut))
        report = data(cut, "--leaked", "--group-by", ALL_KEYS)
        assert not report["complete"] and report["warnings"]


@pytest.mark.parametrize("arguments, message", [
    (["--stack", "f(int"], "'f(int' is not a regular expression"),
    (["--stack", "a", "--stack", "b"], "twice"),
    (["--stack"], "needs a value"),
    (["--group-by", "stak"], "'stak' is not a key to group by. Choose from: type, process"),
    (["--group-by", "stack,"], "'' is not a key"),
    (["--group-by", "line,line"], "twice"),
    (["--sort", "bytes"], "'bytes' is not a column. Choose from: count, size"),
    (["--top", "-1"], "'-1' is not a number"),
    (["--format", "xml"], "'xml' is not a format"),
    (["--leeked"], "no option '--leeked'. Choose from: --rows, --from"),
    (["--size", "1X..2X"], "'1X' is not a size"),
    (["--size", "2K..1K"], "ends before it starts"),
    (["--lifetime", "5"], "'5' is not a time"),
    (["--type", "AIF0"], "Choose from: AOFO, AIFO, AOFI, AIFI"),
    (["--table", "heep"], "'heep' is not a table"),
    (["--wrapper", "("], "not a regular expression"),
    (["--suppressions", "absent.supp"], "absent.supp"),
    (["--sort", "time"], "--rows"),
    (["--rows", "--group-by", "thread"], "--rows lists single blocks"),
    (["--rows", "--sort", "growth"], "no growth"),
    (["--invert", "--flat"], "--invert"),
    (["--invert", "--group-by", "stack,thread"], "last key"),
    (["second.tape"], "one tape"),
])
def test_bad_options_fail_before_the_file_is_read(arguments, message):
    result = run("absent.tape", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_bad_files_fail(tmp_path):
    (tmp_path / "empty").touch()
    for path in tmp_path / "absent", tmp_path / "empty", tmp_path, Path(__file__):
        result = run(path)
        assert (result.returncode, result.stdout) == (2, "")
        assert str(path) in result.stderr
    assert "needs a tape" in run().stderr


def test_lost_output_is_an_error(tape):
    with open("/dev/full", "w") as full:
        result = run(tape, stdout=full)
    assert result.returncode == 2
    assert "cannot write" in result.stderr


def test_the_examples_in_the_help_run(tape):
    assert REPORT.examples()
    with_spans = record(tape.with_name("sites"), name="spans", flags=["--cpu", "--io"])
    for words in REPORT.examples():
        assert text(with_spans if "--table" in words else tape, *words[1:])
