"""`heaptape diff` and `heaptape check`."""

import re
import shutil
import subprocess

import pytest

from report_support import Command, build, record

DIFF, CHECK = Command("diff"), Command("check")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("phases"), "phases.c")


@pytest.fixture(scope="module")
def old(program):
    """A peak of 23,000 bytes, 2,000 leaked, and 17 allocations."""
    return record(program, name="old")


@pytest.fixture(scope="module")
def new(program):
    """One more leak of 400 bytes."""
    return record(program, "1", name="new")


@pytest.fixture
def cut(old, tmp_path):
    (tmp_path / "cut.tape").write_bytes(old.read_bytes()[:-3])
    return tmp_path / "cut.tape"


def changes(*arguments):
    return [(row["function"], row["count"], row["size"]) for row in DIFF.data(*arguments)["rows"]]


def test_new_minus_old(old, new):
    assert changes(old, new) == [("gained", 1, 400)]
    assert changes(new, old) == [("gained", -1, -400)]
    assert changes(old, new, "--at", "begin") == []
    report = DIFF.data(old, new, "--group-by", "process,thread,size,stack")
    [row] = report["rows"]
    assert [frame["function"] for frame in row["stack"][:3]] == ["gained", "work", "main"]
    assert row["process"] == {"id": None, "name": "phases"}
    assert (report["old"]["size"], report["new"]["size"], report["total"]["impact"]) == (
        2000, 2400, 400)


@pytest.mark.parametrize("flags", [[], ["-DSITE=inline __attribute__((always_inline))"]])
@pytest.mark.parametrize("keys", ["stack", "line", "module,function"])
def test_a_rebuild_shows_no_change(old, tmp_path, flags, keys):
    moved = record(build(tmp_path, "phases.c", "-DMOVED", *flags, name="renamed"))
    assert DIFF.data(old, moved, "--at", "done", "--group-by", keys)["rows"] == []
    assert "Nothing changed" in DIFF.text(old, moved, "--group-by", keys)


def test_nameless_frames_match_by_offset(program, tmp_path):
    subprocess.run(["strip", program, "-o", tmp_path / "one"], check=True)
    shutil.copy(tmp_path / "one", tmp_path / "two")
    tapes = record(tmp_path / "one", name="one"), record(tmp_path / "two", "2", name="two")
    [(function, count, size)] = changes(*tapes)
    assert function.startswith("two+0x") and (count, size) == (2, 800)


def test_two_moments_of_one_tape(old):
    window = [old, "--from", "begin", "--to", "done"]
    assert changes(*window) == [("gained", 5, 2000), ("released", -1, -20000)]
    assert re.search(r"Grew\n +\+1.95 KiB .* gained .*Shrank\n +-19.5 KiB .* released",
                     DIFF.text(*window), re.S)
    assert "released" in DIFF.text(*window, "--group-by", "function", "--top", "1")
    assert re.search(r"-19.5 KiB +-1  ├─ released", DIFF.text(*window, "--group-by", "stack"))
    assert "\n-1,-20000," in DIFF.text(*window, "--format", "csv")


def test_a_tree_shows_changes_that_cancel_out(old, tmp_path):
    renamed = record(build(tmp_path, "phases.c", "-Dgained=acquired"))
    drawn = DIFF.text(old, renamed, "--group-by", "stack")
    assert re.search(r"\+5 .* acquired", drawn) and re.search(r"-5 .* gained", drawn)
    assert DIFF.data(old, renamed, "--group-by", "process")["rows"] == []


def test_diff_says_which_tape_is_incomplete(old, cut):
    report = DIFF.data(cut, old)
    assert not report["complete"] and report["warnings"][0].startswith(str(cut))


@pytest.mark.parametrize("arguments, message", [
    ([], "needs two tapes"), (["a"], "needs two tapes"), (["a", "b", "c"], "at most two"),
    (["a", "b", "--from", "1s"], "--at"), (["a", "--from", "1s", "--at", "2s"], "--at"),
    (["a", "b", "--group-by", "type"], "window"), (["a", "b", "--sort", "leaked"], "--leaked"),
])
def test_diff_refuses(arguments, message):
    assert message in DIFF.refusal(*arguments)


def test_diff_refuses_bad_moments(old, new):
    assert "ends before" in DIFF.refusal(old, "--from", "done", "--to", "begin")
    assert f"{old}: 'nope' is not a moment" in DIFF.refusal(old, new, "--at", "nope")


@pytest.mark.parametrize("option, figure, blamed", [
    ("--max-peak", 23000, "released"), ("--max-leaked", 2000, "gained"),
    ("--max-allocations", 17, "churned"),
])
def test_a_limit_is_inclusive_and_names_the_culprit(old, option, figure, blamed):
    assert "passed" in CHECK.text(old, option, str(figure))
    failure = CHECK.text(old, option, str(figure - 1), status=1)
    assert blamed in failure.split("To blame")[1].splitlines()[1]
    assert f"{figure:,}" in failure
    [limit] = CHECK.data(old, option, str(figure - 1), status=1)["checks"]
    assert (limit["value"], limit["limit"], limit["passed"]) == (figure, figure - 1, False)
    assert limit["rows"][0]["stack"][0]["function"] == blamed


def test_a_baseline_blames_what_grew(old, new):
    assert CHECK.data(new, "--baseline", old, "--max-growth", "20%")["passed"]
    assert CHECK.data(old, "--baseline", new, "--max-growth", "0")["passed"]
    checks = CHECK.data(new, "--baseline", old, "--max-growth", "2.5", status=1)["checks"]
    assert [(check["name"], check["passed"]) for check in checks] == [
        ("peak", True), ("leaked", False), ("allocations", False)]
    assert [(row["function"], row["count"]) for row in checks[2]["rows"]] == [("gained", 1)]
    for view in [], ["--invert"], ["--group-by", "line,stack", "--flat"]:
        failure = CHECK.text(new, "--baseline", old, "--max-growth", "0", *view, status=1)
        assert "gained" in failure and "released" not in failure


def test_suppressions_lower_only_the_leaks(old, tmp_path):
    (tmp_path / "known").write_text("leak:gained\n")
    report = CHECK.data(old, "--max-leaked", "0", "--suppressions", tmp_path / "known")
    assert [report["total"][column] for column in ("leaked", "peak", "count")] == [0, 23000, 17]


def test_what_runtimes_keep_counts_unless_ignored(tmp_path):
    tape = record(build(tmp_path, "runtime.cpp"))
    assert "--ignore-runtime" in CHECK.text(tape, "--max-leaked", "0", status=1)
    assert "passed" in CHECK.text(tape, "--max-leaked", "0", "--ignore-runtime")


def test_incomplete_and_empty_tapes_never_pass(old, cut, tmp_path):
    (tmp_path / "idle.c").write_text("int main(void) { return 0; }\n")
    empty = record(build(tmp_path, tmp_path / "idle.c"))
    for tape, word in (cut, "incomplete"), (empty, "empty"):
        assert word in CHECK.text(tape, "--max-peak", "1G", status=1)
        [fault] = CHECK.data(old, "--baseline", tape, "--max-growth", "900", status=1)["faults"]
        assert fault.startswith(f"{tape} is {word}")


@pytest.mark.parametrize("arguments, message", [
    ([], "needs a limit"), (["--baseline", "b"], "go together"),
    (["--max-growth", "5"], "go together"), (["--max-growth", "-5"], "not a percentage"),
    (["--max-growth", "nan"], "not a percentage"), (["--max-peak", "big"], "not a size"),
    (["--max-allocations", "1K"], "not a number"), (["--max-peak=1", "--max-peak=2"], "twice"),
    (["--max-peak", "1", "--format", "csv"], "text, json"), (["--max-peak", "1"], "absent.tape"),
])
def test_check_refuses(arguments, message):
    assert message in CHECK.refusal("absent.tape", *arguments)


@pytest.mark.parametrize("command", [DIFF, CHECK])
def test_the_examples_in_the_help_run(command, old, tmp_path):
    (tmp_path / "known.supp").write_text("leak:gained\n")
    files = {"known.supp": tmp_path / "known.supp"}
    assert command.examples()
    for words in command.examples():
        result = command.run(*(old if word.endswith(".tape") else files.get(word, word)
                               for word in words))
        assert result.returncode in (0, 1) and result.stdout
