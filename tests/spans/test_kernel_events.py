"""Tracepoints, disk requests, and what happens where the kernel gives less."""

import os
import signal
import tempfile

import pytest

from record_support import (HEAPTAPE, TAPE, build, finish, needs_root, record, record_command,
                            report, run)
from spans_support import (KERNEL_ALONE, PROGRAMS, program, ready, record_as_nobody, recorded, rows,
                           total, under, user_functions)

pytestmark = needs_root
GETPPID = "syscalls:sys_enter_getppid"


def test_hits_of_tracepoints_are_counted_with_their_stacks():
    recorded(program("waits"), "calls", "1000",
             flags=["--tracepoint", f"{GETPPID},sched:sched_process_exit", "--tracepoint", GETPPID])
    [row] = rows("trace", "event,stack", "--stack", "^ask_parent$")
    assert (row["event"], row["count"], row["size"]) == (GETPPID, 1000, 1000)
    assert user_functions(row)[:3] == ["syscall", "ask_parent", "main"]
    assert total("trace", "--event", "sched:sched_process_exit") == 1


def test_tracefs_is_left_unmounted():
    mounts = open("/proc/mounts").read()
    recorded("true", flags=["--tracepoint", GETPPID])
    assert open("/proc/mounts").read() == mounts


@pytest.mark.parametrize("name", ["sched:no_such_thing", "plain", "..:.."])
def test_an_unknown_tracepoint_is_refused_before_the_command_runs(name):
    result = record("touch", "ran", flags=["--tracepoint", name])
    assert result.status == 125 and f"no tracepoint '{name}'" in result.err and not os.listdir()


def test_disk_requests_have_their_bytes_latencies_and_stacks():
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="heaptape-test-") as folder:
        if os.major(os.stat(folder).st_dev) == 0:
            pytest.skip("/var/tmp is on no block device")
        recorded(program("waits"), "disk", f"{folder}/file", flags=["--io"])
    [row] = rows("disk", "call,device", "--stack", "^write_directly$", "--call", "write")
    assert row["size"] == 20 * 65536 == under("io", "write_directly")
    assert 0 < row["latency"] < under("io", "write_directly", column="latency")
    assert os.path.exists(f"/sys/block/{row['device']}")


def test_without_root_tracepoints_and_disks_are_left_out_and_said_to_be():
    result = record_as_nobody(program("waits"), "calls", "5",
                              flags=["--tracepoint", GETPPID, "--io"])
    assert result.status == 0 and "tracepoints need root" in result.err
    assert not report("--table", "trace")["complete"] and report()["complete"]
    assert "not the disk requests" in report("--table", "io")["warnings"][0]
    assert "as root on Linux" in run(HEAPTAPE, "report", TAPE, "--table", "disk").err


@pytest.mark.parametrize("error, remedy", [("EACCES", "perf_event_paranoid=2"),
                                           ("EPERM", "CAP_PERFMON"),
                                           ("ENOSYS", "this kernel has no")])
def test_without_perf_event_open_the_heap_is_recorded_alone(error, remedy):
    forbid = build(PROGRAMS / "forbid.c", f"-DERROR={error}")
    result = run(forbid, *record_command("ls", flags=["--cpu", "--blocked"]))
    assert result.status == 0 and result.err.count(remedy) == 1
    assert report()["complete"] and report()["total"]["count"] > 0
    assert not report("--table", "cpu")["complete"]
    result = run(forbid, *record_command("touch", "ran", flags=["--force", "--cpu", *KERNEL_ALONE]))
    assert result.status == 125 and "nothing to record" in result.err and os.listdir() == [TAPE]


def test_lost_events_are_counted():
    calls = 20000
    command = record_command(program("waits"), "later", "calls", calls,
                             flags=["--tracepoint", GETPPID, *KERNEL_ALONE])
    with ready(*command) as recorder:
        os.kill(recorder.pid, signal.SIGSTOP)
        recorder.stdin.write(b"\n")
        assert recorder.stdout.readline() == b"done 0\n"
        os.kill(recorder.pid, signal.SIGCONT)
        assert finish(recorder, "\n").status == 0
    data = report("--table", "trace", "--stack", "^ask_parent$")
    lost = int(data["warnings"][-1].split(": ")[-1].strip(".").replace(",", ""))
    assert not data["complete"] and lost > 0
    assert data["total"]["count"] + lost == pytest.approx(calls, abs=5)
