"""`heaptape top` and `record --serve`."""

import fcntl
import gzip
import http.client
import os
import re
import select
import socket
import struct
import subprocess
import termios

import pytest

from servant_support import KEPT_SIZE, eventually, read_line, servant
from windows_support import HEAPTAPE_EXE, TIMEOUT, build, heaptape, start


def count_in_frame(source):
    result = heaptape("top", source, "--count", 1, "--group-by", "function", "--top", 0)
    assert result.returncode == 0, result.stderr
    row = re.search(r"([\d,]+)  keep\b", result.stdout)
    return row and int(row[1].replace(",", ""))


def test_top_shows_a_process(tmp_path, width):
    with servant(tmp_path / "a.tape", width) as program:
        program.tell("keep", 1234)
        assert count_in_frame(program.pid) == 1234
        eventually(lambda: count_in_frame(program.tape) == 1234)
    assert count_in_frame(program.tape) == 1234


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_top_finds_the_recorder_of_a_live_tape(tmp_path, options):
    if options:
        (tmp_path / "a.tape").write_text("old")
    with servant(tmp_path / "a.tape", 64, "--live", *options) as program:
        program.tell("keep", 77)
        assert heaptape("mark", program.pid, "started").returncode == 0
        assert count_in_frame(program.tape) == 77


def test_top_ends_with_the_recording(tmp_path):
    with servant(tmp_path / "a.tape", 64) as program:
        top = start(HEAPTAPE_EXE, "top", program.pid, "--interval", "50ms")
        assert str(program.pid) in read_line(top.stdout)
    top.communicate(timeout=TIMEOUT)
    assert top.returncode == 0


def test_top_takes_keys_on_a_console(tmp_path):
    master, slave = os.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))

    # Wine's console shows escape codes as text, so only words can be looked for.
    def wait_for(word):
        shown = b""
        while word not in re.sub(rb"\033\[[\d;?]*[a-zA-Z]|\s", b"", shown):
            assert select.select([master], [], [], TIMEOUT)[0], shown
            shown += os.read(master, 65536)

    with servant(tmp_path / "a.tape", 64) as program:
        program.tell("keep", 4321)
        with start(HEAPTAPE_EXE, "top", program.pid, stdin=slave, stdout=slave, stderr=slave,
                   start_new_session=True,
                   preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as top:
            try:
                wait_for(b"4,321")
                os.write(master, b"s")
                wait_for(b"*RATE")
                os.write(master, b"q")
                while top.poll() is None:
                    if select.select([master], [], [], 0.05)[0]:
                        os.read(master, 65536)
            finally:
                top.kill()
    assert top.returncode == 0
    os.close(master)
    os.close(slave)


def fetch(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_live_heap_is_served_to_pprof(tmp_path, width):
    with servant(tmp_path / "a.tape", width, "--live", "--serve", "0") as program:
        port = int(re.search(r"127.0.0.1:(\d+)/", read_line(program.recorder.stderr))[1])
        program.tell("keep", 300)
        status, profile = fetch(port, "/debug/pprof/heap")
        assert status == 200 and b"inuse_space" in gzip.decompress(profile)
        assert fetch(port, "/debug/pprof/heap?seconds=1")[0] == 200
        assert fetch(port, "/debug/pprof/heap", Host="example.org")[0] == 403
    (tmp_path / "profile").write_bytes(profile)
    table = subprocess.check_output(
        ["go", "tool", "pprof", "-top", "-unit=B", "-symbolize=none", tmp_path / "profile"],
        text=True)
    assert re.search(rf" {300 * KEPT_SIZE}B .* keep$", table, re.M)


def test_a_port_in_use_stops_the_recording_early(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = heaptape("record", "--serve", taken.getsockname()[1], "--", build("servant.c"),
                          cwd=tmp_path)
    assert (result.returncode, result.stdout) == (125, "")
    assert "the port is in use" in result.stderr
    assert not list(tmp_path.iterdir())
