"""A program's death loses no event, and a failure of the recording does the program no harm."""

import os
import resource
import signal
from pathlib import Path

import pytest

from record_support import (PATIENCE, TAPE, Tape, build, finish, growing_tape_shows, in_namespaces,
                            puppet, record, record_as_bare, record_command, record_whole, run,
                            wait_until)

LONG_RUN = "keep 5\nchurn 2000000\nexit 6\n"


@pytest.mark.parametrize("way, status", [("kill", 137), ("abort", 134), ("fault", 139),
                                         ("_exit", 9)])
def test_sudden_end(way, status):
    assert record_as_bare(build("die.c"), way, status=status).leaked("grow") == (50000, 2400000)


def test_death_at_a_memory_limit():
    tape = record_whole(build("die.c"), "limit", status=137)
    count = int(tape.result.out)
    assert count > 50000 and tape.leaked("exhaust") == (count, count * 1000)


def test_limited_address_space():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    assert record_whole(build("inherit.c"), preexec_fn=limit).leaked("in_child") == (1, 5000)


def test_collector_killed():
    with puppet() as program:
        program.tell("keep", 5)
        wait_until(lambda: growing_tape_shows("keep", (5, 500)))
        program.recorder.kill()
        program.recorder.wait(PATIENCE)
        program.tell("churn", 2000000)
        assert finish(program.recorder, "keep 1\n").out == "done\n"
    tape = Tape()
    assert not tape.complete and tape.warnings
    assert tape.leaked("keep") == (5, 500)


def test_programs_start_after_the_collector_was_killed():
    script = f"kill -KILL $PPID; {build('keep.c')}; env -i {build('keep.c')}"
    assert record("sh", "-c", script) == (-signal.SIGKILL, "kept\nkept\n", "")


def test_collector_stopped_for_long():
    with puppet() as program:
        program.tell("keep", 5)
        program.recorder.send_signal(signal.SIGSTOP)
        program.tell("churn", 2000000)
        program.recorder.send_signal(signal.SIGCONT)
        result = finish(program.recorder, "exit 6\n")
    tape = Tape()
    assert result.status == 6
    assert not tape.complete and tape.warnings
    assert tape.leaked("keep") == (5, 500)


def test_collector_stopped_while_the_ring_has_room():
    with puppet() as program:
        program.tell("keep", 5)
        program.recorder.send_signal(signal.SIGSTOP)
        program.tell("keep", 100)
        program.recorder.send_signal(signal.SIGCONT)
        assert finish(program.recorder).status == 0
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == (105, 10500)


def test_whole_job_stopped_and_continued():
    with puppet() as program:
        program.recorder.stdin.write(b"churn 2000000\n")
        os.killpg(program.recorder.pid, signal.SIGSTOP)
        run("sleep", 4)  # longer than the agent waits for a silent collector
        os.killpg(program.recorder.pid, signal.SIGCONT)
        assert finish(program.recorder).status == 0
    tape = Tape()
    assert tape.complete and tape.made("churn")[0] == 2000000


def assert_ran_on_without_its_tape(result, cause):
    assert result.out.split()[1:] == ["done", "done"]
    assert result.status == 125 and cause in result.err and "status was 6" in result.err
    tape = Tape()
    assert not tape.complete and tape.warnings
    assert 0 < tape.data["total"]["count"] < 2000000


def test_full_file_system():
    Path("small").mkdir()
    script = ('mount -t tmpfs -o size=1m none small && cd small || exit 99; "$@"; status=$?; '
              f"cp {TAPE} ..; exit $status")
    result = run(*in_namespaces("--mount"), "sh", "-c", script, "sh",
                 *record_command(build("obey.c")), text=LONG_RUN)
    assert_ran_on_without_its_tape(result, "No space left")


def test_limit_on_file_size():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    result = record(build("obey.c"), text=LONG_RUN, preexec_fn=limit)
    assert_ran_on_without_its_tape(result, "File too large")


def test_nobody_reads_standard_error():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as broken:
        assert record_whole(build("keep.c"), stderr=broken).result.out == "kept\n"
