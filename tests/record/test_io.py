"""--io on programs whose calls are known."""

import errno
from pathlib import Path

import pytest

from io_support import INPUT, OUTPUT, Calls, forms, hazards, here, record_calls
from record_support import (HEAPTAPE, TAPE, build, finish, functions, read_line, record,
                            record_command, report, run, started, wait_until)


@pytest.mark.parametrize("flags", [[], ["--no-heap", "--no-vm"], ["--sample", "1M"]], ids=str)
def test_every_form_of_call_on_a_file(flags):
    calls = record_calls(forms(), "files", flags=flags)
    assert calls.summary(here("plain")) == sorted([
        ("open", 0), ("write", 1), ("write", 2), ("writev", 4), ("pwrite", 8), ("pwritev", 16),
        ("pwritev", 32), ("fsync", 0), ("fdatasync", 0), ("read", -errno.EBADF),
        ("open", 0), ("read", 1), ("read", 2), ("readv", 4), ("read", 56), ("pread", 8),
        ("pread", 16), ("preadv", 32), ("preadv", 63)])
    for missing in (here("missing"), "/usr/missing"):
        assert calls.summary(missing) == [("open", -errno.ENOENT)]
    for row in calls.on(here("plain")):
        names = functions(row)
        assert names[names.index("plain_files"):][-1] == "_start" and row["peer"] == "(none)"


def test_stdio_with_its_tag():
    calls = record_calls(forms(), "files", flags=["--verify-stacks"])
    assert ": 0 differ" in calls.result.err
    for name, tag in [("stream", "buffered"), ("nocancel", "(none)")]:
        assert calls.totals(INPUT)[here(name)] == calls.totals(OUTPUT)[here(name)] == 10000
        assert all(row["tag"] == tag and "streams" in functions(row)
                   for row in calls.on(here(name)))


def test_iostreams():
    calls = record_calls(build("io_streams.cpp"))
    assert calls.written_here() == {"original": 30000, "copy": 30000}
    assert calls.totals(INPUT) == {here("original"): 30000}


def test_a_transfer_is_two_spans_with_one_latency():
    calls = record_calls(forms(), "files")
    assert calls.summary(here("from")) == [("open", 0), ("read (copy_file_range)", 200),
                                           ("read (sendfile)", 100), ("read (splice)", 700)]
    assert calls.summary(here("to")) == [("open", 0), ("write (copy_file_range)", 200),
                                         ("write (sendfile)", 100)]
    assert {row["call"]: row["size"] for row in calls.rows if row["file"].startswith("pipe:[")} == {
        "write (splice)": 700, "write (tee)": 30, "write (vmsplice)": 5, "read (vmsplice)": 35}
    timed = {row["call"]: row["latency"] > 0 for row in calls.rows if "sendfile" in row["call"]}
    assert timed == {"read (sendfile)": False, "write (sendfile)": True}


def test_descriptors_that_are_copied_reused_inherited_or_changed_unseen():
    calls = record_calls(forms(), "descriptors")
    assert calls.written_here() == {"a": 15, "b": 150, "c": 100, "d": 3000}
    assert [Path(name).stat().st_size for name in "ab"] == [15, 150]
    assert calls.summary("anon_inode:[eventfd]") == [("write", 8)]
    assert calls.summary("anon_inode:[timerfd]") == [("read", -errno.EAGAIN)]


def test_threads_that_share_numbers():
    assert record_calls(forms(), "threads").written_here() == {
        f"{thread}-{odd}": 2500 * (1 + odd) for thread in range(4) for odd in range(2)}


@pytest.mark.parametrize("what, host", [("tcp4", "127.0.0.1"), ("tcp6", "[::1]")])
def test_a_connection(what, host):
    calls = record_calls(forms(), what)
    server, client = (f"{host}:{port}" for port in calls.result.out.split())
    outward, inward = f"tcp {client} -> {server}", f"tcp {server} -> {client}"
    assert calls.summary(outward)[1:] == [
        ("recv", -errno.EAGAIN), ("send", 200), ("sendmsg", 400), ("write", 100)]
    assert calls.summary(inward) == [("accept", 0), ("recv", 0), ("recv", 600), ("recvmsg", 100)]
    assert {row["peer"] for row in calls.on(inward)} == {client}
    connects = [(row["peer"], row["error"]) for row in calls.rows if row["call"] == "connect"]
    assert sorted(connects) == [(server, errno.ECONNREFUSED), (server, errno.EINPROGRESS)]


def test_datagrams_go_by_their_own_addresses():
    calls = record_calls(forms(), "udp")
    sender, first, second = (f"127.0.0.1:{port}" for port in calls.result.out.split())
    assert calls.summary(f"udp {sender} -> {first}") == [("sendmmsg", 1), ("sendto", 100)]
    assert calls.summary(f"udp {sender} -> {second}") == [("sendmmsg", 6)]
    assert calls.summary(f"udp {first} -> {sender}") == [("recvfrom", 10)]
    assert calls.summary(f"udp {second} -> {sender}") == [("recvmmsg", 6)]


def test_a_unix_socket():
    calls = record_calls(forms(), "local")
    assert calls.summary(f"unix door -> pid {calls.result.out}") == [("accept", 0), ("read", 77)]
    assert [row["size"] for row in calls.rows if row["peer"] == "door" and row["size"]] == [77]


def test_latency_lies_within_what_the_program_has_measured():
    calls = record_calls(hazards(), "slow")
    least, most = map(int, calls.result.out.split())
    [row] = [row for row in calls.rows if (row["call"], row["size"]) == ("read", 3)]
    assert 0.999 * least < row["latency"] < 1.001 * most


def test_linux_aio_gets_a_warning_for_this_table_alone():
    assert "uses io_uring or Linux AIO" in record_calls(forms(), "queue", whole=False).warnings
    assert report()["complete"]


def test_io_uring_is_noticed_from_outside():
    with started(*record_command(build("io_uring.c"), flags=["--io"])) as recorder:
        if read_line(recorder.stdout) == "refused":
            pytest.skip("the kernel allows no io_uring")
        wait_until(lambda: "uses io_uring" in run(HEAPTAPE, "report", TAPE, "--table", "io").out)
        assert finish(recorder).status == 0
    assert not Calls().complete


def test_go_gets_a_warning():
    Path("main.go").write_text('package main\nimport "C"\nfunc main() { println("seen") }\n')
    assert run("go", "build", "-o", "program", "main.go").status == 0
    assert "its Go code makes system calls" in record_calls("./program", whole=False).warnings


def test_without_the_option_no_hook_is_in_place():
    script = ("import ctypes; libc = ctypes.CDLL('libc.so.6');"
              "print([ctypes.string_at(function, 5) for function in (libc.read, libc.close)])")
    command = ["/usr/bin/python3", "-c", script]
    assert record(*command).out == run(*command).out != record(
        *command, flags=["--io", "--force"]).out
