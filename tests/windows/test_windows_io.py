"""--io on programs whose calls are known."""

import pytest

from conda_support import installed
from recorder_support import Commanded, assert_stacks_agree, attached, await_end, query, running
from windows_support import build, record, windows_path

FILE_NOT_FOUND = 2
ECHO = """
import asyncio

async def echo(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()

async def main():
    server = await asyncio.start_server(echo, "127.0.0.1", 0)
    address = server.sockets[0].getsockname()
    reader, writer = await asyncio.open_connection(*address)
    print(address[1], writer.get_extra_info("sockname")[1])
    with open("echoes", "wb") as file:
        for _ in range(100):
            writer.write(bytes(5000))
            file.write(await reader.readexactly(5000))
    writer.write_eof()
    await reader.read()

asyncio.run(main())
"""


def record_calls(folder, program, what, *options, whole=True):
    result = record(folder / "t.tape", program, what, options=["--io", *options], cwd=folder)
    data = query(folder / "t.tape", "--table", "io", "--rows")
    assert (data["complete"], not data["warnings"]) == (whole, whole), data["warnings"]
    return result, data


def summary(data, file):
    """Each call on the file but `close`, as (call, bytes) or (call, minus the error)."""
    return sorted((row["call"], -row["error"] if row["error"] else row["size"])
                  for row in data["rows"] if row["file"] == file and row["call"] != "close")


def functions(row):
    return [frame["function"] for frame in row["stack"]]


@pytest.mark.parametrize("options", [[], ["--no-heap", "--no-vm"]], ids=str)
def test_files(tmp_path, width, options):
    _, data = record_calls(tmp_path, build("io_calls.c", width), "files", *options)
    plain = windows_path(tmp_path / "plain")
    assert summary(data, plain) == [
        ("flush", 0), ("open", 0), ("read", 250), ("write", 100), ("write", 200)]
    assert all("files" in functions(row) and row["latency"] > 0
               for row in data["rows"] if row["file"] == plain)
    assert summary(data, windows_path(tmp_path / "missing")) == [("open", -FILE_NOT_FOUND)]
    stream = summary(data, windows_path(tmp_path / "stream"))
    for direction in ("read", "write"):
        assert sum(size for call, size in stream if call == direction) == 10000


def test_stacks_are_the_systems(tmp_path):
    result, _ = record_calls(tmp_path, build("io_calls.c"), "files", "--verify-stacks", "--no-heap")
    assert_stacks_agree(result)


@pytest.mark.parametrize("flags", [[], ["-DLINKED", "-lws2_32"]], ids=["loaded twice", "linked"])
def test_sockets(tmp_path, width, flags):
    result, data = record_calls(tmp_path, build("io_calls.c", width, flags), "sockets")
    ends = [f"127.0.0.1:{port}" for port in result.stdout.split()]
    for server, client, sender, receiver in (ends[:4], ends[4:]):
        assert summary(data, f"tcp {client} -> {server}") == [
            ("connect", 0), *(("send", size) for size in (5, 300, 1000, 1000))]
        assert summary(data, f"tcp {server} -> {client}") == [
            ("accept", 0), *(("recv", size) for size in (0, 5, 300, 1000, 1000))]
        assert summary(data, f"udp {sender} -> {receiver}") == [("sendto", 70)]
        assert summary(data, f"udp {receiver} -> {sender}") == [("recvfrom", 70)]
    assert all("receive_through_port" in functions(row) and row["peer"] in ends
               for row in data["rows"] if row["size"] == 1000)


def test_an_overlapped_read_that_is_awaited(tmp_path, width):
    _, data = record_calls(tmp_path, build("io_calls.c", width), "awaited")
    assert sorted(row["call"] for row in data["rows"] if row["size"] == 60
                  and row["file"].startswith(r"\\.\pipe\heaptape-test-")) == ["read", "write"]


def test_a_completion_routine_gets_a_warning(tmp_path, width):
    _, data = record_calls(tmp_path, build("io_calls.c", width), "routine", whole=False)
    assert "overlapped calls whose end heaptape cannot follow" in data["warnings"][0]


def test_an_extension_of_winsock_works_and_gets_a_warning(tmp_path, width):
    _, data = record_calls(tmp_path, build("io_calls.c", width), "transmit", whole=False)
    assert "it uses TransmitFile" in data["warnings"][0]


def test_attaching_to_a_file_that_was_open_before(tmp_path, width):
    with running(build("io_calls.c", width), "serve", tmp_path) as process:
        server = Commanded(process)
        server.tell("write", 1)
        with attached(tmp_path / "t.tape", "--io", "--pid", server.pid) as recorder:
            server.tell("write", 20)
            server.end()
            await_end(recorder)
    data = query(tmp_path / "t.tape", "--table", "io", "--rows")
    assert summary(data, windows_path(tmp_path / "log")) == [("write", 20)]


def test_pythons_event_loop_over_a_completion_port(tmp_path):
    (tmp_path / "echo.py").write_text(ECHO)
    result = record(tmp_path / "t.tape", installed() / "python.exe", "-S", "echo.py",
                    options=["--io", "--no-heap"], cwd=tmp_path)
    data = query(tmp_path / "t.tape", "--table", "io", "--rows")
    assert data["complete"], data["warnings"]
    server, client = (f"127.0.0.1:{port}" for port in result.stdout.split())
    for file, calls in [(f"tcp {client} -> {server}", ["send", "recv"]),
                        (f"tcp {server} -> {client}", ["send", "recv"]),
                        (windows_path(tmp_path / "echoes"), ["write"])]:
        for wanted in calls:
            assert sum(row["size"] for row in data["rows"]
                       if (row["file"], row["call"]) == (file, wanted)) == 500000
