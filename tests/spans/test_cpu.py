"""record --cpu, on programs whose shares of the time are known, and against perf."""

import os
import re
from pathlib import Path

import pytest

from attach_support import has_agent
from record_support import (HEAPTAPE, TAPE, finish, functions, needs_root, read_line, record,
                            record_command, report, run, started, wait_until)
from spans_support import (KERNEL_ALONE, program, ready, record_as_nobody, recorded, rows, total,
                           under, user_functions, watching)

CPU = ["--cpu"]


def assert_split():
    seventy, thirty = under("cpu", "seventy"), under("cpu", "thirty")
    assert 100 * seventy / (seventy + thirty) == pytest.approx(70, abs=3)
    return seventy + thirty


def test_a_split_of_70_to_30_shows_with_whole_stacks():
    used = int(recorded(program("hot"), "split", flags=CPU))
    assert assert_split() == pytest.approx(used, rel=0.15)
    data = report("--table", "cpu", "--group-by", "stack", "--stack", "^split$")
    assert data["complete"] and data["tables"] == ["heap", "vm", "cpu"]
    for row in data["rows"]:
        names = user_functions(row)
        assert names[names.index("split") + 1] == "main" and names[-1] == "_start"
        assert not row["stack_cut"] and not row["stack_unfinished"]
    assert [row["function"] for row in rows("cpu", "function")[:2]] == ["seventy", "thirty"]


@pytest.mark.parametrize("rate", [100, 4000])
def test_the_rate_can_be_set(rate):
    recorded(program("hot"), "split", "5", flags=["--cpu-rate", str(rate)])
    count = total("cpu", column="count")
    assert count == pytest.approx(rate / 2, rel=0.2) and total("cpu") == count * 10**9 // rate


@pytest.mark.parametrize("words, complaint", [
    (["--cpu-rate", "0"], "from 1 to 20000"), (["--cpu-rate", "fast"], "not 'fast'"),
    (["--cpu", "--live"], "use --ring"), (["--tracepoint", "a:b,"], "not 'a:b,'")])
def test_bad_options_are_refused(words, complaint):
    result = record("true", flags=words)
    assert result.status == 125 and complaint in result.err and not os.listdir()


@needs_root
def test_a_user_without_privileges_gets_all_but_the_kernel():
    result = record_as_nobody(program("hot"), "split", flags=CPU)
    assert result.status == 0 and "Time in the kernel needs root, CAP_PERFMON" in result.err
    assert_split()
    data = report("--table", "cpu", "--group-by", "module")
    assert data["complete"] and "Only time outside the kernel" in data["warnings"][0]
    assert "[kernel]" not in [row["module"] for row in data["rows"]]
    assert report()["warnings"] == []


@needs_root
def test_the_kernel_has_frames_with_names():
    recorded(program("hot"), "kernel", flags=CPU)
    inside = [row for row in rows("cpu", "stack", "--stack", "^in_system_calls$")
              if row["stack"][0]["module"] == "[kernel]"]
    assert sum(row["size"] for row in inside) > 0.2 * total("cpu")
    assert any("do_syscall_64" in functions(row) for row in inside)
    assert all(call["offset"] < 2**40 for row in inside for call in row["stack"])
    assert "[kernel]" not in run(HEAPTAPE, "symbolize", TAPE).err


@pytest.mark.parametrize("mode, function, caller", [
    ("signal", "in_handler", "main"), ("vdso", "in_vdso", "main"),
    ("threads", "in_thread", "start_thread")])
def test_unusual_frames_are_unwound(mode, function, caller):
    recorded(program("hot"), mode, flags=CPU)
    assert under("cpu", function) > 0.85 * total("cpu")
    for row in rows("cpu", "stack", "--stack", f"^{function}$"):
        assert caller in user_functions(row) and not row["stack_unfinished"]
    assert report("--table", "cpu")["modules_without_symbols"] == []


@pytest.mark.parametrize("levels, size, is_late", [(300, 16, False), (200, 4096, True)])
def test_deep_stacks_are_whole(levels, size, is_late):
    recorded(program("hot"), "deep", levels, size, flags=CPU)
    data = report("--table", "cpu", "--group-by", "stack", "--stack", "^at_the_bottom$")
    whole = [row for row in data["rows"] if not row["stack_cut"]]
    assert sum(row["size"] for row in whole) > 0.7 * data["total"]["size"] > 0
    assert all(user_functions(row).count("descend") == levels for row in whole)
    assert any("milliseconds later" in text for text in data["warnings"]) == is_late


def test_threads_have_their_names():
    recorded(program("hot"), "threads", flags=CPU)
    assert {row["thread"]["name"] for row in rows("cpu", "thread")[:2]} == {"left", "right"}


def test_a_forked_child_is_one_process_in_all_tables():
    recorded(program("hot"), "fork", flags=CPU)
    [sampled] = rows("cpu", "process", "--stack", "^in_child$")
    [allocated] = rows("heap", "process", "--size", "77")
    assert sampled["process"] == allocated["process"] and report()["processes"] == 2


@pytest.mark.parametrize("follows", [True, False])
def test_children_are_followed_unless_that_is_declined(follows):
    script = f"{program('hot')} split 2; {program('hot', '-static')} split 2; true"
    recorded("sh", "-c", script, flags=CPU + ([] if follows else ["--no-children"]))
    found = rows("cpu", "process", "--stack", "^seventy$")
    assert [row["process"]["name"] for row in found] == ["hot"] * 2 * follows
    assert report("--table", "cpu")["complete"] and report()["complete"] != follows


def test_a_library_with_redirected_symbols_is_one_module_in_all_tables():
    recorded("cmake", "--help-full", flags=["--cpu-rate", "10000"])
    heap, cpu = ({frame["module"] for row in rows(table, "stack") for frame in row["stack"]
                  if frame["module"].startswith("libstdc++")} for table in ("heap", "cpu"))
    assert len(heap) == 1 and heap == cpu


def test_a_static_program_needs_no_agent():
    recorded(program("hot", "-static"), "split", flags=CPU + KERNEL_ALONE)
    assert_split()
    assert report("--table", "cpu")["complete"]
    assert under("cpu", "main") >= under("cpu", "split")


@pytest.mark.parametrize("alone", [True, False])
def test_a_running_process_is_sampled(alone):
    with ready(program("hot"), "later", "split") as process:
        with watching(process.pid, CPU + KERNEL_ALONE * alone) as recorder:
            assert has_agent(process.pid) != alone
            assert finish(process, "\n").status == 0
            recorder.wait()
    assert_split()
    assert report("--table", "cpu")["processes"] == 1


def test_only_the_chosen_process_is_sampled():
    with started(program("hot"), "threads"):
        recorded(program("hot"), "split", "2", flags=CPU)
    assert under("cpu", "in_thread") == 0 < under("cpu", "split")


def test_generated_code_has_its_names_in_every_table():
    def has(table, name):
        return run(HEAPTAPE, "report", TAPE).status == 0 and under(table, name, column="count") > 0

    command = record_command(program("hot"), "generated", flags=["--cpu", "--blocked", "--io"])
    with started(*command) as recorder:
        path = Path(read_line(recorder.stdout))
        try:
            wait_until(lambda: has("cpu", "first <script>"))
            assert finish(recorder, "\n").status == 0
        finally:
            path.unlink()
    for table in ("heap", "cpu", "blocked", "io"):
        assert has(table, "first <script>") and has(table, "second"), table
    assert all("generate" in functions(row) for row in rows("cpu", "stack", "--stack", "^second$"))


def test_node_has_the_names_of_its_scripts():
    Path("hot.js").write_text("""
        function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        console.log(process.pid, fibonacci(38));""")
    pid = recorded("node", "--perf-basic-prof", "hot.js", flags=CPU).split()[0]
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert "fibonacci" in rows("cpu", "function")[0]["function"]
    assert total("cpu", "--stack", "node::Start") > 0.8 * total("cpu", "--stack", "fibonacci")


def test_perf_finds_the_same_hot_functions():
    Path("numbers").write_text("".join(f"{n * 7919 % 1000003}\n" for n in range(400000)))
    command = [program("sorter"), "numbers"]
    # Both watch the one run.
    recorded("perf", "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", "999",
             "-o", "perf.data", "--", *command, flags=CPU + KERNEL_ALONE)
    text = run("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol", "-q").out
    theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)% +\[\.\] (\w+)", text)}
    found = [row for row in rows("cpu", "module,function", "--process", "sorter")
             if row["module"] != "[kernel]"]
    whole = sum(row["size"] for row in found)
    ours = {row["function"]: 100 * row["size"] / whole for row in found}
    for name in ("compare_text", "checksum", "count_bits"):
        assert ours[name] == pytest.approx(theirs[name], abs=5) and theirs[name] > 3


def test_time_that_no_sample_stands_for_is_told():
    recorded(program("hot"), "brief", flags=["--cpu", "--cpu-rate", "20"] + KERNEL_ALONE)
    [warning] = report("--table", "cpu")["warnings"]
    assert "The samples cover" in warning and "raise --cpu-rate" in warning


def test_node_has_its_functions_in_every_table():
    Path("read.js").write_text("""
        function readAgain() { return require("fs").readFileSync("read.js").length; }
        for (const end = Date.now() + 500; Date.now() < end;) readAgain();
        console.log(process.pid);""")
    pid = recorded("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "read.js",
                   flags=["--cpu", "--io"])
    Path(f"/tmp/perf-{int(pid)}.map").unlink()
    for table in ("heap", "cpu", "io"):
        assert total(table, "--stack", "readAgain", column="count") > 0, table
