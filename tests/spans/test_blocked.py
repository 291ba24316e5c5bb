"""record --blocked, on a program that times its own waits, and against offcputime."""

import os
import re
import signal
import time

import pytest

from record_support import (HEAPTAPE, TAPE, finish, functions, holds, needs_root, record_command,
                            report, run, started, wait_until)
from spans_support import (KERNEL_ALONE, program, ready, record_as_nobody, recorded, rows, timings,
                           total, under, user_functions, watching)

pytestmark = needs_root
BLOCKED = ["--blocked"]
REASONS = {"take_naps": "sleep", "want_lock": "lock", "want_packet": "network",
           "want_pipe": "pipe", "end_chain": "lock"}


def longest(keys, function):
    return rows("blocked", keys, "--stack", f"^{function}$")[0]


def assert_lengths_and_reasons(times):
    for function, reason in REASONS.items():
        assert under("blocked", function) == pytest.approx(times[function], rel=0.05), function
        assert longest("reason", function)["reason"] == reason
    assert int(longest("lock", "want_lock")["lock"], 16) == times["mutex"]
    assert under("blocked", "take_naps", "--reason", "sleep", column="count") == 5


def assert_wakers():
    for function, thread, place in [("want_lock", "holder", "let_go"),
                                    ("want_packet", "sender", "send_late"),
                                    ("want_pipe", "sender", "send_late")]:
        row = longest("waker,waker_stack", function)
        assert re.fullmatch(rf"{thread} \(\d+\)", row["waker"])
        assert place in user_functions(row, "waker_stack")
    assert longest("waker", "take_naps")["waker"] == "(none)"


@pytest.mark.parametrize("more", [[], ["--io", "--cpu"]])
def test_waits_have_their_lengths_reasons_locks_and_wakers(more):
    assert_lengths_and_reasons(timings(recorded(program("waits"), "all", flags=BLOCKED + more)))
    assert_wakers()
    assert report("--table", "blocked")["complete"]
    for_mutex = under("blocked", "want_lock", "--reason", "lock")
    assert total("blocked", "--waker", "holder") >= for_mutex
    assert "libheaptape-agent.so" not in [call["module"]
                                          for call in longest("stack", "want_packet")["stack"]]


def test_the_summary_has_locks_chains_and_histograms():
    times = timings(recorded(program("waits"), "all", flags=BLOCKED))
    chains = [[link["thread"]["name"] for link in chain["links"]]
              for chain in report("--table", "blocked", "--stack", "^end_chain$")["chains"]]
    assert chains[0][:3] == ["waits", "middle", "first"]
    text = run(HEAPTAPE, "report", TAPE, "--table", "blocked").out
    assert re.search(rf"Most contended locks\n.*\n.* {times['mutex']:#x}  want_lock\n", text)
    assert "pass_on" not in text.split("Most contended locks")[1].split("total")[0]  # a semaphore
    assert re.search(r"woken by middle .* pass_on.*\n +which was woken by first", text)
    assert "Time off the CPU" in text and "Waits, by the time on the CPU before each" in text
    [naps] = rows("blocked", "lifetime", "--stack", "^take_naps$", "--lifetime", "..131ms",
                  "--reason", "sleep")
    assert naps["lifetime_range"] == {"min": 2**16, "max": 2**17}


def test_threads_that_share_a_processor_are_preempted():
    recorded("taskset", "-c", str(min(os.sched_getaffinity(0))), program("waits"), "crowd",
             flags=BLOCKED)
    assert under("blocked", "spin", "--reason", "preempted") > 0.3e9
    ran = rows("blocked", "on_cpu", "--stack", "^spin$")
    assert any(row["on_cpu_range"]["min"] >= 512 for row in ran)


def test_a_wait_for_the_disk_says_so():
    recorded(program("waits"), "disk", "/var/tmp/heaptape-test-%d" % os.getpid(), flags=BLOCKED)
    os.unlink("/var/tmp/heaptape-test-%d" % os.getpid())
    assert under("blocked", "write_directly", "--reason", "disk", column="count") >= 10


def test_a_user_without_privileges_gets_long_waits_but_no_wakers():
    result = record_as_nobody(program("waits"), "all", flags=BLOCKED)
    assert result.status == 0 and "wakers need root" in result.err
    assert_lengths_and_reasons(timings(result.out))
    assert [row["waker"] for row in rows("blocked", "waker")] == ["(none)"]


@pytest.mark.parametrize("alone", [True, False])
def test_waits_after_an_attach(alone):
    with ready(program("waits"), "later", "all") as process:
        with watching(process.pid, BLOCKED + KERNEL_ALONE * alone) as recorder:
            times = timings(finish(process, "\n").out)
            recorder.wait()
    assert_lengths_and_reasons(times)
    assert_wakers()


def test_a_thread_that_is_stuck_throughout_shows():
    with ready(program("waits"), "stuck") as process:
        with watching(process.pid, BLOCKED + KERNEL_ALONE):
            time.sleep(0.3)
        assert finish(process, "\n").status == 0
    row = rows("blocked", "reason,stack", "--thread", "stuck")[0]
    assert row["reason"] == "lock" and {"want_lock", "be_stuck"} <= set(functions(row))
    assert row["size"] > 0.3e9


def offcputime_stacks(text):
    """Each stack's functions, innermost first, with its microseconds."""
    for block in text.split("\n\n"):
        names = [line.split()[0] for line in block.splitlines() if line.startswith("    ")]
        if names and names[-1].isdigit():
            yield names[:-1], int(names[-1])


def test_offcputime_finds_the_same_stacks():
    # It follows frame pointers, and so misses the caller of a library function that has none.
    with ready(program("waits", "-fno-omit-frame-pointer"), "later", "all") as process:
        with started("stdbuf", "-oL", "offcputime", "-p", process.pid) as peer:
            wait_until(lambda: holds(peer.pid, "link"))
            with watching(process.pid, BLOCKED + KERNEL_ALONE):
                process.stdin.write(b"\n")
                while not process.stdout.readline().startswith(b"mutex"):
                    pass
            os.kill(peer.pid, signal.SIGINT)
            theirs = list(offcputime_stacks(finish(peer).out))
    for function, last in [("take_naps", "do_nanosleep"), ("want_packet", "sk_wait_data")]:
        row = rows("blocked", "stack", "--stack", f"^{function}$")[0]
        kernel = [call["function"] for call in row["stack"] if call["module"] == "[kernel]"]
        same = [microseconds for names, microseconds in theirs
                if last in names and "wait_in_all_ways" in names]
        names = next(names for names, _ in theirs if last in names and "wait_in_all_ways" in names)
        assert " ".join(kernel) in " ".join(names)
        assert row["size"] / 1000 == pytest.approx(sum(same), rel=0.05)


def test_lost_switches_make_no_long_wait():
    script = """import time
def nap(count):
    for _ in range(count):
        time.sleep(0.00005)
print("ready", flush=True)
input()
start = time.monotonic_ns()
nap(20000)
print(time.monotonic_ns() - start, flush=True)
nap(2000)"""
    command = record_command("/usr/bin/python3", "-c", script, flags=BLOCKED + KERNEL_ALONE)
    with ready(*command) as recorder:
        os.kill(recorder.pid, signal.SIGSTOP)
        recorder.stdin.write(b"\n")
        stopped = int(recorder.stdout.readline())
        os.kill(recorder.pid, signal.SIGCONT)
        assert finish(recorder).status == 0
    data = report("--table", "blocked", "--reason", "sleep", "--rows", "--top", "1")
    assert not data["complete"] and data["rows"][0]["size"] < stopped / 3
