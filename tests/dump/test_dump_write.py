"""`heaptape dump`: what the core holds, and that the process does not notice."""

import os
import re
import resource
import signal
import stat
import time
from pathlib import Path

import pytest
from dump_support import CORE, assert_as_in_gdb, build, dump, gdb, names, read, service, states
from record_support import (HEAPTAPE, NOBODY, finish, needs_root, read_line, run, started,
                            wait_until)

UNDISTURBED = (0, "read 0, signals 0, wrote 0\n", "")


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer"), ("-static",),
                                   ("-no-pie",)])
@pytest.mark.parametrize("options", [(), ("--mini",)])
def test_stacks_are_those_of_gdb_and_no_call_is_interrupted(flags, options):
    with service(flags=flags) as process:
        dump(process.pid, *options)
        assert finish(process) == UNDISTURBED
    answer = assert_as_in_gdb(build("service.c", *flags), CORE)
    assert (answer["pid"], answer["cause"], answer["total"]["count"]) == (process.pid, None, 6)
    calls = {name for row in answer["rows"] for name in names(row)}
    assert {"main", "poll_once", "sleeper", "locker", "rest_in_handler", "signalled"} <= calls


def test_core_of_gcore_gives_the_same_stacks():
    with service() as process:
        dump(process.pid)
        assert run("gcore", "-o", "theirs", process.pid).status == 0
    theirs = assert_as_in_gdb(build("service.c"), f"theirs.{process.pid}")
    assert theirs["cause"] is None
    assert sorted(map(names, theirs["rows"])) == sorted(map(names, read()["rows"]))


def test_gdb_finds_memory_registers_and_files():
    with service() as process:
        dump(process.pid)
    result = gdb(build("service.c"), CORE, "print greeting", "print shared", "print protected",
                 "print zeros[500000000]", "print own", "print $xmm0.uint128", "info auxv",
                 "info proc mappings")
    for expected in ("hello from the heap", "in shared memory", "behind a protection", "$4 = 0",
                     "$5 = 77", "$6 = ", "AT_ENTRY", "libc.so.6"):
        assert expected in result.out


def test_core_is_sparse_private_and_without_excluded_memory():
    with service() as process:
        status = Path(f"/proc/{process.pid}/status")
        before = re.findall(r"Rss(?:Anon|Shmem).*|VmPTE.*", status.read_text())
        dump(process.pid)
        assert re.findall(r"Rss(?:Anon|Shmem).*|VmPTE.*", status.read_text()) == before
    facts = os.stat(CORE)
    assert facts.st_size > 1 << 30 and facts.st_blocks * 512 < 4 << 20
    assert stat.S_IMODE(facts.st_mode) == 0o600
    assert "Cannot access memory" in gdb(build("service.c"), CORE, "print secret").out


def test_mini_core_is_small():
    with service() as process:
        dump(process.pid, "--mini")
    assert os.stat(CORE).st_size < 1 << 20


def test_signals_are_not_lost():
    with service() as process:
        sent = 0
        for _ in range(10):
            with started(HEAPTAPE, "dump", process.pid, "-o", CORE, "--force") as dumper:
                while dumper.poll() is None:
                    process.send_signal(signal.SIGRTMIN)
                    sent += 1
                    time.sleep(0.0005)
                assert dumper.returncode == 0
        assert finish(process) == (0, f"read 0, signals {sent}, wrote 0\n", "")


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer")])
def test_write_that_is_half_done_is_not_cut_short(flags):
    with service("writer", flags=flags) as process:
        dump(process.pid)
        assert finish(process).out == f"read 0, signals 0, wrote {1 << 20}\n"
    answer = read()
    assert not answer["complete"] and "was left running" in answer["warnings"][0]
    assert any("writer" in names(row) for row in answer["rows"])


def test_thread_that_cannot_be_stopped_is_marked_and_goes_on():
    with service("vfork") as process:
        dump(process.pid)
        assert finish(process) == UNDISTURBED
    answer = read()
    assert "did not stop in time" in answer["warnings"][0] and answer["total"]["count"] == 7


def test_killed_heaptape_leaves_the_process_running_and_no_file():
    with service() as process:
        caught = False
        while not caught:
            Path(CORE).unlink(missing_ok=True)
            with started(HEAPTAPE, "dump", process.pid, "-o", CORE) as dumper:
                while dumper.poll() is None and not caught:
                    caught = set(states(process.pid)) == {"t"}
                dumper.kill()
            caught = caught and not Path(CORE).exists()
        wait_until(lambda: set(states(process.pid)) == {"S"})
        assert finish(process) == UNDISTURBED
    assert os.listdir() == []


def test_stopped_process_stays_stopped():
    with service() as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: set(states(process.pid)) == {"T"})
        dump(process.pid, "--mini")
        wait_until(lambda: set(states(process.pid)) == {"T"})
    assert read()["total"]["count"] == 6


def test_process_that_starts_threads_and_programs_survives():
    with started(build("restless.c")) as process:
        read_line(process.stdout)
        results = [run(HEAPTAPE, "dump", process.pid, "-o", CORE, "--force") for _ in range(40)]
        assert finish(process).status == 7
    assert {result.status for result in results} in ({0}, {0, 2})


def test_no_file_is_overwritten():
    Path(CORE).write_text("precious")
    with service() as process:
        result = run(HEAPTAPE, "dump", process.pid, "-o", CORE, "--mini")
        assert result.status == 2 and "--force" in result.err
        assert Path(CORE).read_text() == "precious"
        dump(process.pid, "--force", "--mini")
        for _ in range(2):
            assert run(HEAPTAPE, "dump", process.pid, "--mini").status == 0
    assert set(os.listdir()) == {CORE, f"heaptape.{process.pid}.core",
                                 f"heaptape.{process.pid}-2.core"}


def test_lack_of_room_harms_nothing():
    with service() as process:
        result = run(HEAPTAPE, "dump", process.pid,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2))
        assert result.status == 2 and "more room" in result.err
        assert finish(process) == UNDISTURBED
    assert os.listdir() == []


def test_bad_requests_are_explained():
    with service() as process:
        thread = max(map(int, os.listdir(f"/proc/{process.pid}/task")))
        for words, expected in [([], "one process id"), (["x"], "not a process id"),
                                ([2 ** 31 - 1], "no such process"), ([thread], "it is a thread"),
                                ([process.pid, "-o", "-"], "is no file")]:
            result = run(HEAPTAPE, "dump", *words)
            assert result.status == 2 and expected in result.err
    with service(flags=["-m32"]) as process:
        assert "32-bit" in run(HEAPTAPE, "dump", process.pid).err


@needs_root
def test_missing_rights_are_explained():
    os.chmod(".", 0o777)
    with service() as process, open(HEAPTAPE, "rb") as program:
        result = run(f"/proc/self/fd/{program.fileno()}", "dump", process.pid, user=NOBODY,
                     pass_fds=[program.fileno()])
    assert result.status == 2 and "belongs to another user. Run as root" in result.err
