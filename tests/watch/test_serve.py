"""`heaptape record --serve`, read by `go tool pprof`."""

import contextlib
import gzip
import http.client
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from record_support import (ENVIRONMENT, HEAPTAPE, PATIENCE, TAPE, Puppet, Tape, build, finish,
                            read_line, record, report, run, started, wait_until)
from watch_support import SOURCE, end, hoard

ROUTE = "/debug/pprof/heap"


class Server:
    def __init__(self, recorder):
        self.url = re.search(r"http://\S+", read_line(recorder.stderr))[0]
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port

    def ask(self, path=ROUTE, method="GET", **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=PATIENCE)
        connection.request(method, path, headers=headers)
        return connection

    def get(self, *arguments, **headers):
        return answer(self.ask(*arguments, **headers))

    def is_up(self):
        with contextlib.suppress(ConnectionError):
            return self.get()[0] == 200
        return False


def answer(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return response.status, response.read()


@contextlib.contextmanager
def serving(*flags, address="0"):
    with hoard("--serve", address, *flags) as program:
        yield program, Server(program.recorder)


def pprof(source, *options):
    if isinstance(source, bytes):
        Path("profile").write_bytes(source)
        source = "profile"
    result = run("go", "tool", "pprof", *options, source,
                 env={**ENVIRONMENT, "PPROF_TMPDIR": os.getcwd(), "NO_PROXY": "*"})
    assert result.status == 0, result.err
    return result.out


def own(source, index="inuse_space"):
    """Each function's own figure."""
    table = pprof(source, "-top", "-nodefraction=0", f"-sample_index={index}",
                  *(["-unit=B"] if index == "inuse_space" else []))
    rows = re.findall(r"^ *(-?\d+)B? .*% +(\S+)", table, re.MULTILINE)
    return {name: int(figure) for figure, name in rows}


@pytest.mark.parametrize("mode", [(), ("--live",), ("--ring", "64K")], ids=str)
def test_pprof_reads_the_heap_as_it_is_now(mode):
    with serving(*mode) as (program, server):
        assert re.fullmatch(rf"http://127\.0\.0\.1:\d+{ROUTE}", server.url)
        program.tell("keep", 3000)
        program.tell("churn", 1000)
        assert own(server.url)["keep"] == 300000
        program.tell("drop", 1000)
        counts = own(server.url + "?gc=1&debug=0", "inuse_objects")
        assert counts["keep"] == 2000 and "churn" not in counts
        assert run(HEAPTAPE, "snapshot", program.pid, "-o", "now.tape").status == 0
        assert sum(own(server.url).values()) == report(tape="now.tape")["total"]["size"]
        end(program)
    assert Tape().leaked("keep") == (2000, 200000)


def test_a_sampled_profile_says_so():
    with serving("--sample", "4K") as (program, server):
        program.tell("keep", 100000)
        profile = server.get()[1]
    assert own(profile)["keep"] == pytest.approx(10**7, rel=0.2)
    raw = pprof(profile, "-raw")
    assert "PeriodType: space bytes\nPeriod: 4096\n" in raw and "estimates" in raw
    assert "Duration" not in raw


def test_an_attached_process_is_served():
    with started(build(SOURCE)) as process:
        program = Puppet(process)
        with started(HEAPTAPE, "record", "-o", TAPE, "--pid", program.pid, "--serve", 0) as attach:
            server = Server(attach)
            wait_until(lambda: program.tell("large", 1) or server.is_up())
            program.tell("keep", 70)
            assert own(server.url)["keep"] == 7000
            attach.send_signal(signal.SIGINT)
            assert finish(attach).status == 0


def test_seconds_gives_the_change():
    with serving("--live") as (program, server), ThreadPoolExecutor() as pool:
        program.tell("deep", 1)
        program.tell("keep", 500000)
        delta = pool.submit(server.get, ROUTE + "?seconds=2")
        steps = 0
        while not delta.done() and steps < 5000:
            program.tell("drop", 1)
            program.tell("large", 1000)
            steps += server.is_up()
        status, profile = delta.result()
    change = own(profile)
    assert status == 200 and not change.get("deep")
    assert 0 < change["large"] <= 1000 * steps and -100 * steps <= change["keep"] < 0
    assert change["large"] == pytest.approx(-10 * change["keep"], abs=1000)
    assert "Duration" in pprof(profile, "-raw")


def test_deltas_are_limited_and_end_with_their_clients_or_the_recording():
    def is_full():
        return server.get(ROUTE + "?seconds=1")[0] == 429

    with serving() as (program, server):
        waiting = []
        wait_until(lambda: waiting.append(server.ask(ROUTE + "?seconds=3600"))
                   or (len(waiting) >= 4 and is_full()))
        assert server.is_up()
        for connection in waiting:
            connection.close()
        wait_until(lambda: not is_full())
        last = server.ask(ROUTE + "?seconds=3600")
        assert server.is_up()
        end(program)
        assert answer(last)[0] == 503


def test_other_requests_get_an_explanation():
    with serving() as (_, server):
        for path, status, text in [("/", 404, ROUTE), ("/debug/pprof/allocs", 404, ROUTE),
                                   (ROUTE + "?debug=1", 400, "no text form"),
                                   (ROUTE + "?seconds=0", 400, "1 to 3600"),
                                   (ROUTE + "?seconds=-1", 400, "1 to 3600"),
                                   (ROUTE + "?seconds=" + "9" * 30, 400, "1 to 3600")]:
            reply = server.get(path)
            assert reply[0] == status and text in reply[1].decode()
        assert server.get(ROUTE, "POST")[0] == 405
        assert server.get(ROUTE, "HEAD") == (200, b"")


def test_loopback_answers_only_to_its_own_names():
    with serving() as (_, server):
        for host in ["localhost", "LOCALHOST:1234", "127.0.0.1:9", "[::1]:6060"]:
            assert server.get(Host=host)[0] == 200
        for host in ["site.example", "localhost.example:80", "127.0.0.1.example", "localhost:x",
                     "[::1", "", "a" * 1000]:
            assert server.get(Host=host)[0] == 403


def test_it_listens_only_at_the_address_named():
    with serving(address="127.0.0.2:0") as (program, server):
        assert server.address[0] == "127.0.0.2" and server.is_up()
        table = Path("/proc/net/tcp").read_text()
        assert f"0200007F:{server.address[1]:04X} 00000000:0000 0A" in table


def test_many_clients_all_get_whole_profiles():
    with serving() as (program, server), ThreadPoolExecutor(24) as pool:
        replies = pool.map(lambda _: server.get(), range(200))
        for _ in range(50):
            program.tell("keep", 1000)
        assert all(status == 200 and b"inuse_space" in gzip.decompress(body)
                   for status, body in replies)
        end(program)
    assert Tape().complete and Tape().leaked("keep") == (50000, 5000000)


def test_stalled_clients_are_limited_and_hold_nothing_up():
    with serving() as (program, server), contextlib.ExitStack() as clients:
        for _ in range(200):
            with contextlib.suppress(ConnectionError):
                clients.enter_context(socket.create_connection(server.address)).send(b"GET /de")
        program.tell("churn", 1000000)
        assert len(os.listdir(f"/proc/{program.recorder.pid}/task")) < 100
        end(program)
    assert Tape().complete and Tape().made("churn")[0] == 1000000


def test_the_program_inherits_no_socket():
    command = ["ls", "/proc/self/fd"]
    assert record(*command, flags=["--serve", "0"]).out == run(*command).out


def test_the_port_is_free_once_recording_stops():
    with serving("--duration", "200ms") as (program, server):
        def can_listen():
            with contextlib.suppress(OSError), socket.create_server(server.address):
                return True

        wait_until(can_listen)
        program.tell("keep", 1)


def test_the_library_is_loaded_only_for_serving():
    command = ["sh", "-c", "grep -c microhttpd /proc/$PPID/maps"]
    assert int(record(*command).out) == 0
    assert int(record(*command, flags=["--force", "--serve", "0"]).out) > 0


def assert_refused(message, *flags):
    result = record("touch", "ran", flags=flags)
    assert result.status == 125 and message in result.err
    assert os.listdir() == []


def test_a_port_in_use_is_refused_before_the_program_starts():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused("the port is in use", "--serve", taken.getsockname()[1])


@pytest.mark.parametrize("address", ["", "65536", "-1", ":6060", "localhost", "::1:80", "[::1:80"])
def test_a_bad_address_is_refused(address):
    assert_refused("is not [ADDRESS:]PORT", "--serve", address)


def test_there_must_be_a_heap_to_serve():
    assert_refused("--no-heap", "--serve", "0", "--no-heap")
