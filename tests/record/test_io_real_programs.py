"""--io on real programs, against strace and against their own counts."""

import collections
import re
import shutil
import socket
from pathlib import Path

import pytest

from attach_support import attached
from io_support import INPUT, OUTPUT, Calls, here, record_calls
from record_support import run, started, wait_until

TRACED = "read,pread64,readv,write,pwrite64,writev,copy_file_range"
TRACED_CALL = re.compile(r"(\w+)\(\d+<([^>]*)>(?:\(deleted\))?, (?:NULL, \d+<([^>]*)>)?.* = (\d+)$")
COMMANDS = {
    "cp": "cp -r ../source .",
    "tar": "tar -czf all.tgz -C .. source && tar -xf all.tgz",
    "python": "cp ../source/* . && /usr/bin/python3 -m zipfile -c all.zip 1 2 3",
    "sqlite": "sqlite3 db 'create table t(x); insert into t select zeroblob(300000); vacuum'",
    "git": "cp ../source/* . && git init -q && git add [0-9]*"}


def by_strace(command):
    """The bytes that are read and written, by file."""
    assert run("strace", "-ffy", "-s0", "-o", "../trace", "-e", TRACED, *command).status == 0
    read, written = collections.Counter(), collections.Counter()
    for log in Path("..").glob("trace.*"):
        for match in filter(None, map(TRACED_CALL.match, log.read_text().splitlines())):
            call, file, target, size = match.groups()
            (written if "write" in call else read)[file] += int(size)
            if target:
                written[target] += int(size)
    return read, written


def own_files(totals, folder):
    """Temporary names differ from run to run."""
    kept = collections.Counter()
    for file, size in totals.items():
        if file.startswith(folder):
            kept[re.sub(r"tmp_obj_\w+", "tmp", file)] += size
    return +kept


@pytest.mark.parametrize("name", COMMANDS)
def test_bytes_by_file_are_those_that_strace_sees(name, monkeypatch):
    folder, command = here(""), ["sh", "-c", COMMANDS[name]]
    Path("source").mkdir()
    for number in range(1, 20):
        Path(f"source/{number}").write_text(f"line {number}\n" * 1000 * number)
    Path("run").mkdir()
    monkeypatch.chdir("run")
    read, written = by_strace(command)
    for entry in Path().iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    calls = record_calls(*command)
    assert own_files(calls.totals(INPUT), folder) == own_files(read, folder) != {}
    assert own_files(calls.totals(OUTPUT), folder) == own_files(written, folder) != {}


def test_an_attached_redis_has_the_bytes_of_its_client():
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        port = vacancy.getsockname()[1]
    with started("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 "--logfile", "log") as server:
        wait_until(lambda: Path("log").exists() and "Ready to accept" in Path("log").read_text())
        with socket.create_connection(("127.0.0.1", port)) as client, \
                attached(server.pid, flags=["--io"]) as recorder:
            name = f"tcp 127.0.0.1:{port} -> 127.0.0.1:{client.getsockname()[1]}"
            request, reply = b"ECHO " + b"x" * 1000 + b"\r\n", b"$1000\r\n" + b"x" * 1000 + b"\r\n"
            for _ in range(500):
                client.sendall(request)
                assert client.recv(len(reply), socket.MSG_WAITALL) == reply
            # Its end of the connection closes only after its last write has been recorded.
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""
            recorder.detach()
    calls = Calls()
    assert calls.totals(INPUT)[name] == 500 * len(request)
    assert calls.totals(OUTPUT)[name] == 500 * len(reply)
