"""--io where a hook could do harm, and after an attach."""

import errno
import os
import signal

import pytest

from attach_support import Recorder, attached
from io_support import OUTPUT, Calls, forms, hazards, here, record_calls
from record_support import (HEAPTAPE, TAPE, build, finish, functions, in_namespaces, needs_root,
                            read_line, report, started)


def test_cancelling_a_blocked_call():
    assert record_calls(hazards(), "cancel").written_here() == {"file": 20 * 5}


def test_a_handler_that_allocates_unwinds_and_jumps_out_of_a_call():
    calls = record_calls(hazards(), "jump")
    assert calls.written_here() == {"file": 100}
    assert all("main" in functions(row) for row in calls.on(here("file")))
    assert report("--stack", "leave_call", "--size", "33..33")["total"]["count"] == 100


def test_calls_in_handlers_that_interrupt_the_agent():
    calls = record_calls(hazards(), "storm")
    assert calls.written_here() == {"file": int(calls.result.out)}


def test_a_stack_of_one_page():
    assert record_calls(hazards(), "small_stack").written_here() == {"small": 9}


def test_bad_pointers_fail_as_they_do_bare_and_errno_is_kept():
    calls = record_calls(hazards(), "bad_arguments")
    assert sorted(row["call"] for row in calls.rows if row["error"] == errno.EFAULT) == [
        "connect", "open", "recvmmsg", "recvmsg", "sendmsg", "sendto"]


@pytest.mark.parametrize("way", ["prctl", "seccomp", "exec"])
def test_a_filter_that_kills_for_the_calls_that_name_descriptors(way):
    calls = record_calls(hazards(), way)
    assert calls.written_here() == {"file": 10, "first": 100, "second": 1000}
    assert [row["size"] for row in calls.rows if row["file"].startswith("unix [")] == [7]


def test_strict_seccomp_ends_the_recording():
    assert "entered a sandbox" in record_calls(hazards(), "strict", whole=False).warnings
    assert os.path.getsize("file") == 1


def test_code_that_may_not_be_changed():
    calls = record_calls(build("no_new_code.c"), forms(), "files", flags=["--no-vm"], whole=False)
    assert "has file or socket calls that are not on this tape" in calls.warnings


def test_without_proc_a_file_has_the_path_that_it_was_opened_by():
    script = ("import os; os.mkdir('root'); os.chroot('root'); os.chdir('/');"
              "os.write(os.open('new', os.O_CREAT | os.O_WRONLY), b'abc'); os.write(1, b'a')")
    calls = record_calls(*in_namespaces(), "/usr/bin/python3", "-c", script, whole=False)
    assert calls.summary("/new") == [("open", 0), ("write", 3)]
    assert ("write", 1) in calls.summary("descriptor 1")
    assert "whose names are not on this tape" in calls.warnings


def tell(server, number):
    server.stdin.write(f"{number}\n".encode())
    assert read_line(server.stdout) == "done"


def sent_to(calls, port):
    return sum(size for file, size in calls.totals(OUTPUT).items()
               if file.endswith(f"-> 127.0.0.1:{port}"))


@pytest.mark.parametrize("sandboxed", [False, pytest.param(True, marks=needs_root)])
def test_attaching_twice_to_what_was_open_before(sandboxed):
    """Two threads are blocked in read at each attach and detach."""
    with started(hazards(), "serve") as server:
        port = read_line(server.stdout)
        tell(server, 1)
        if sandboxed:
            tell(server, 0)
        for name, size in [("file", 20), ("next", 300)]:
            with attached(server.pid, flags=["--io"]) as recorder:
                tell(server, size)
                recorder.detach()
            calls = Calls()
            assert (calls.written_here(), sent_to(calls, port)) == ({name: size}, size)
            assert not [row for row in calls.rows if row["call"] == "close"]
            tell(server, 4000)
            if name == "file":
                with attached(server.pid) as recorder:
                    tell(server, -1)
                    recorder.detach()
        assert finish(server) == (0, "", "")


def test_catching_by_name():
    name = f"io-{os.getpid()}"
    with started(build("io_hazards.c", name=name), "serve") as server:
        port = read_line(server.stdout)
        with started(HEAPTAPE, "record", "-o", TAPE, "--io", "--name", name) as process:
            recorder = Recorder(process)
            recorder.await_news("attached to")
            tell(server, 55)
            process.send_signal(signal.SIGINT)
            recorder.await_end()
    assert sent_to(Calls(), port) == 55
