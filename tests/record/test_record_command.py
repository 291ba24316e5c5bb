"""The command line of `heaptape record`: options, files, statuses, signals and the terminal."""

import contextlib
import fcntl
import os
import re
import select
import signal
import termios
from pathlib import Path

import pytest

from record_support import (HEAPTAPE, KEPT, PATIENCE, TAPE, Tape, build, finish, puppet, read_line,
                            record, record_as_bare, record_whole, report, reset_signals, run,
                            wait_until)


@pytest.mark.parametrize("status", [0, 1, 125, 255])
def test_status_is_the_commands(status):
    assert record_as_bare(build("keep.c"), status, status=status).leaked("keep") == KEPT


@pytest.mark.parametrize("command, status", [("./missing", 127), ("missing-from-path", 127),
                                             ("./plain", 126), ("./folder", 126),
                                             ("./orphan", 127)])
def test_command_that_cannot_run(command, status):
    Path("plain").write_text("#!/bin/sh\n")
    Path("folder").mkdir()
    Path("orphan").write_text("#!/missing/interpreter\n")
    Path("orphan").chmod(0o755)
    result = record(command)
    assert (result.status, result.out) == (status, "")
    assert command in result.err
    assert not Path(TAPE).exists()


@pytest.mark.parametrize("options, culprit", [
    ("--nonsense", "--nonsense"), ("--duration soon", "soon"), ("--cwd missing", "missing"),
    ("-o missing/x.tape", "missing/x.tape"), ("--force -o /proc/x.tape", "/proc/x.tape"),
    ("--force -o /tmp", "/tmp")])
def test_own_failure_comes_before_the_program(options, culprit):
    result = run(HEAPTAPE, "record", *options.split(), "--", build("keep.c"))
    assert (result.status, result.out) == (125, "")
    assert culprit in result.err
    assert os.listdir() == []


def test_no_command():
    result = run(HEAPTAPE, "record")
    assert (result.status, result.out) == (125, "") and result.err


def test_help_has_an_example():
    result = run(HEAPTAPE, "record", "--help")
    assert result.status == 0
    for word in ("--no-children", "--cwd", "--duration", "--force", "heaptape record -"):
        assert word in result.out


def test_output_is_replaced_only_with_force():
    Path(TAPE).write_text("precious" * 100000)
    result = record(build("keep.c"))
    assert (result.status, result.out) == (125, "") and "--force" in result.err
    assert Path(TAPE).read_text() == "precious" * 100000
    assert record_whole(build("keep.c"), flags=["--force"]).leaked("keep") == KEPT


def test_force_keeps_the_old_tape_if_the_command_is_missing():
    Path(TAPE).write_text("precious")
    assert record("./missing", flags=["--force"]).status == 127
    assert Path(TAPE).read_text() == "precious"


def test_default_name():
    result = run(HEAPTAPE, "record", "--", build("obey.c"))
    name = f"heaptape.obey.{int(result.out)}.tape"
    assert os.listdir() == [name] and name in result.err
    assert Tape(name).complete


def test_cwd_moves_the_program_and_not_the_tape():
    Path("inner").mkdir()
    tape = record_whole("pwd", "-P", flags=["--cwd", "inner"])
    assert tape.result.out == f"{Path('inner').resolve()}\n"
    assert os.listdir("inner") == []


def test_duration_ends_the_tape_and_waits_for_the_program():
    with puppet(["--duration", "2s"]) as program:
        program.tell("keep", 5)
        wait_until(lambda: run(HEAPTAPE, "report", TAPE).status == 0 and report()["complete"])
        program.tell("churn", 1000000)
        program.tell("keep", 6)
        assert finish(program.recorder, "exit 4\n").status == 4
    tape = Tape()
    assert tape.complete
    assert (tape.leaked("keep"), tape.made("churn")) == ((5, 500), (0, 0))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signal_to_heaptape_alone_is_passed_on(number):
    with puppet() as program:
        program.tell("keep", 5)
        program.recorder.send_signal(number)
        assert program.recorder.wait(PATIENCE) == 128 + number
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == (5, 500)


@contextlib.contextmanager
def puppet_on_terminal():
    """Yields a puppet whose standard error is its controlling terminal, and the terminal."""
    def take_terminal():
        reset_signals()
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)

    ours, theirs = os.openpty()
    with open(ours, "r+b", buffering=0) as terminal, open(theirs, "wb") as other_end:
        with puppet(stderr=other_end, preexec_fn=take_terminal,
                    env={"TERM": "xterm", "LC_ALL": "C.UTF-8"}) as program:
            yield program, terminal


def test_ctrl_c_ends_the_program_and_finishes_the_tape():
    with puppet_on_terminal() as (program, terminal):
        program.tell("keep", 5)
        terminal.write(b"\x03")
        assert program.recorder.wait(PATIENCE) == 128 + signal.SIGINT
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == (5, 500)


def test_ctrl_c_reaches_a_handler_once_and_recording_goes_on():
    with puppet_on_terminal() as (program, terminal):
        program.tell("catch", int(signal.SIGINT))
        for _ in range(3):
            terminal.write(b"\x03")
            assert read_line(program.recorder.stdout) == "got 02"
            program.tell("churn", 100000)
        assert finish(program.recorder, "exit 5\n")[:2] == (5, "")
    tape = Tape()
    assert tape.complete and tape.made("churn")[0] == 300000


def test_status_line_on_a_terminal():
    with puppet_on_terminal() as (program, terminal):
        program.tell("keep", 500)
        shown = b""
        while not re.search(rb"\r[^\n]*\b50\d allocations", shown):
            assert select.select([terminal], [], [], 20)[0], shown
            shown += terminal.read(4096)
        assert finish(program.recorder).status == 0


def test_no_status_line_in_a_pipe():
    errors = record_whole("sleep", "1.5").result.err
    assert TAPE in errors and "\r" not in errors and "\x1b" not in errors


def test_resident_size_includes_more_than_the_heap():
    def shows_the_mapping():
        return run(HEAPTAPE, "report", TAPE).status == 0 and (
            report()["peak_resident"] or 0) >= 64 << 20

    with puppet() as program:
        program.tell("touch", 64 << 20)
        wait_until(shows_the_mapping)
        assert finish(program.recorder).status == 0
    data = report()
    assert 64 << 20 <= data["peak_resident"] < 80 << 20
    assert data["total"]["peak"] < 1 << 20
