"""--cpu and --blocked, against what the program has measured of itself."""

import shutil
import signal

import pytest

from conda_support import installed
from recorder_support import attached, await_end, query, running
from windows_support import HEAPTAPE_EXE, TIMEOUT, WINDOWS_BUILD, build, heaptape, record, run

SPANS_ONLY = ["--no-heap", "--no-vm"]
SCRIPT = """
import json, threading, zlib
sums = []
def work():
    sums.append(sum(zlib.crc32(json.dumps([{"a": n}] * 2000).encode()) for n in range(60)))
for _ in range(5):
    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
print(sums)
"""


def program(width):
    """64-bit code needs no frame pointers."""
    return build("timed.c", width, ["-lws2_32", *["-fomit-frame-pointer"] * (width == 64)])


def measured(text):
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


def under(tape, table, function, *options):
    return query(tape, "--table", table, "--stack", f"^{function}$", *options)


def assert_split(tape, own):
    total = query(tape, "--table", "cpu")["total"]["size"]
    for name in ("seventy", "thirty"):
        size = under(tape, "cpu", name)["total"]["size"]
        assert size / total == pytest.approx(own[name] / sum(own.values()), abs=0.03)
    assert total == pytest.approx(sum(own.values()), rel=0.05)


@pytest.fixture(scope="module")
def split(width, tmp_path_factory):
    tape = tmp_path_factory.mktemp("split") / "a.tape"
    return tape, measured(record(tape, program(width), "split", options=["--cpu"]).stdout)


def test_cpu_time_is_split_as_the_program_spent_it(split):
    assert_split(*split)


def test_stacks_are_whole_wherever_a_function_is_interrupted(split):
    chain = ["leaf", "branch", "growing", "burn"]
    places = set()
    for row in query(split[0], "--table", "cpu", "--group-by", "stack")["rows"]:
        names = [frame["function"] for frame in row["stack"]]
        if names and names[0] in chain:
            inner = chain[chain.index(names[0]):]
            assert names[:len(inner)] == inner and names[len(inner)] in ("seventy", "thirty")
            assert "main" in names and row["stack"][-1]["module"] == "ntdll.dll"
            places.add(row["stack"][0]["offset"])
    assert len(places) >= 8


def test_a_child_of_the_other_width_is_sampled_at_a_rate_out_of_reach(width, tmp_path):
    tape = tmp_path / "a.tape"
    result = record(tape, program(96 - width), "spawn", program(width),
                    options=["--cpu", "--cpu-rate", "20000", *SPANS_ONLY])
    assert_split(tape, measured(result.stdout))
    assert "rounds of samples were missed" in result.stderr


def test_time_outside_every_module_goes_to_generated_code(width, tmp_path):
    tape = tmp_path / "a.tape"
    result = record(tape, program(width), "generated", options=["--cpu", "--blocked"])
    row = query(tape, "--table", "cpu", "--group-by", "module")["rows"][0]
    assert row["module"] == "(generated code)"
    assert row["size"] == pytest.approx(measured(result.stdout)["generated"], rel=0.05)


def test_waits_have_their_lengths_reasons_and_locks(width, tmp_path):
    tape = tmp_path / "a.tape"
    result = record(tape, program(width), "waits", options=["--blocked", *SPANS_ONLY])
    own = measured(result.stdout)
    # Wine does not show the arguments of a 64-bit system call, and so no handle.
    expected = {"nap": ("sleep", None), "contend": ("lock", hex(own["section"])),
                "await_event": ("lock", hex(own["event"]) if width == 32 else None),
                "read_pipe": ("pipe" if width == 32 else "other", None),
                "receive": ("network", None)}
    for function, (reason, lock) in expected.items():
        row = under(tape, "blocked", function, "--group-by", "reason,lock")["rows"][0]
        assert (row["reason"], row["lock"]) == (reason, lock or "(none)"), function
        assert row["size"] == pytest.approx(own[function], rel=0.05), function
    assert under(tape, "blocked", "nap")["total"]["count"] == 2
    assert "wakers are unknown" in " ".join(query(tape, "--table", "blocked")["warnings"])


def test_time_on_a_crowded_processor_is_preempted(tmp_path):
    tape = tmp_path / "a.tape"
    own = measured(record(tape, program(64), "crowd", options=["--blocked", *SPANS_ONLY]).stdout)
    waits = under(tape, "blocked", "crowded", "--group-by", "reason")
    assert waits["rows"][0]["reason"] == "preempted"
    assert waits["total"]["size"] == pytest.approx(own["crowded"] - own["cpu"], rel=0.05)


def ask(process, line):
    print(line, file=process.stdin, flush=True)
    return measured(process.stdout.readline())["seventy"]


def test_an_attach_counts_from_then_on_and_writes_waits_that_go_on(width, tmp_path):
    tape = tmp_path / "a.tape"
    with running(program(width), "serve") as process:
        pid = measured(process.stdout.readline())["pid"]
        ask(process, "burn")
        with attached(tape, "--cpu", "--blocked", "--pid", pid) as recorder:
            own = sum(ask(process, "burn") for _ in range(4))
            process.communicate(timeout=TIMEOUT)
            await_end(recorder)
    assert under(tape, "cpu", "seventy")["total"]["size"] == pytest.approx(own, rel=0.05)
    waited = under(tape, "blocked", "forever")["total"]
    assert waited["count"] == 1 and waited["size"] > 0.95 * own


def test_no_thread_stays_suspended_when_heaptape_is_killed(tmp_path):
    for _ in range(10):
        with running(program(64), "serve") as process:
            pid = measured(process.stdout.readline())["pid"]
            with attached(tmp_path / "a.tape", "--cpu", "--blocked", "--cpu-rate", 20000,
                          *SPANS_ONLY, "--pid", pid) as recorder:
                for _ in range(40):
                    ask(process, "ping")
                recorder.kill()
                recorder.wait()
            assert ask(process, "ping") == 0


def test_a_thread_that_never_answers_does_not_keep_the_tape_from_ending(tmp_path):
    tape = tmp_path / "a.tape"
    with running(program(64), "serve") as process:
        pid = measured(process.stdout.readline())["pid"]
        with attached(tape, "--cpu", "--blocked", "--duration", "5s", *SPANS_ONLY,
                      "--pid", pid) as recorder:
            ask(process, "burn")
            # Wine needs a thread's help to read its registers.
            process.send_signal(signal.SIGSTOP)
            await_end(recorder)
        process.send_signal(signal.SIGCONT)
        assert ask(process, "ping") == 0
    data = under(tape, "cpu", "seventy")
    assert data["total"]["size"] > 0 and not data["complete"]
    assert "Sampling stopped early" in " ".join(data["warnings"])
    assert "end mark" not in " ".join(data["warnings"])


def test_a_program_of_microsofts_compiler_is_unharmed_and_has_whole_stacks(tmp_path):
    tape, command = tmp_path / "a.tape", [installed() / "python.exe", "-Sc", SCRIPT]
    assert record(tape, *command, options=["--cpu", "--blocked"]).stdout == run(*command).stdout
    data = query(tape, "--table", "cpu", "--group-by", "stack")
    assert data["total"]["count"] > 3
    # All but the threads that were never seen running, and the moved starts of hooked functions.
    assert not [row for row in data["rows"]
                if row["stack_unfinished"] and row["stack"] and row["stack"][-1]["module"]]


def test_nothing_is_sampled_without_the_guard(tmp_path):
    for file in [*WINDOWS_BUILD.glob("heaptape-a*.*"), HEAPTAPE_EXE]:
        shutil.copy(file, tmp_path)
    result = run(tmp_path / "heaptape.exe", "record", "--cpu", "-o", tmp_path / "a.tape", "--",
                 program(64), "split")
    assert result.returncode == 125 and "heaptape-guard.exe" in result.stderr
    assert not result.stdout and not (tmp_path / "a.tape").exists()


def test_a_tracepoint_is_refused_before_the_command_starts(tmp_path):
    result = heaptape("record", "--tracepoint", "sched:sched_switch", "-o", tmp_path / "a.tape",
                      "--", program(64), "split")
    assert result.returncode == 125 and "Linux kernel" in result.stderr
    assert not result.stdout and not list(tmp_path.iterdir())
