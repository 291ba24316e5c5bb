"""Records the viewer's test programs, and starts and asks `heaptape view`."""

import contextlib
import functools
import http.client
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

from record_support import HEAPTAPE, PATIENCE, ROOT, binaries, build, read_line, run, started

READER = os.environ.get("HEAPTAPE_READER", HEAPTAPE)  # tests/windows makes it heaptape.exe
SHOP = Path(__file__).resolve().parent / "programs" / "shop.c"
HOSTILE = "</script><script>window.ran=1</script><img src=x onerror=window.ran=2>"


def tape_of(*command, flags=(), name="test"):
    tape = Path(tempfile.mkdtemp(dir=binaries.name)) / f"{name}.tape"
    result = run(HEAPTAPE, "record", "-o", tape, *flags, "--", *command)
    assert result.status == 0, result.err
    return tape


def build_shop(*flags, source=SHOP):
    return build(source, f"-I{ROOT / 'include'}", *flags)


@functools.cache
def shop(orders=200):
    return tape_of(build_shop(), orders, name=f"shop{orders}")


@functools.cache
def hostile_shop():
    program = build_shop("-g0")
    subprocess.run(["objcopy", "--redefine-sym", f"stranger={HOSTILE.replace('=', '-')}", program],
                   check=True)
    # objcopy takes no '=' in a name.
    program.write_bytes(
        program.read_bytes().replace(HOSTILE.replace("=", "-").encode(), HOSTILE.encode()))
    return tape_of(program, 10, HOSTILE)


@functools.cache
def maze(stacks):
    return tape_of(build(ROOT / "bench" / "workloads" / "maze.c"), stacks, 3 * stacks, stacks // 4)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Viewer:
    def __init__(self, process):
        self.process = process
        self.url = read_line(process.stdout)
        parts = urlsplit(self.url)
        self.host, self.port = parts.hostname, parts.port
        self.token = parse_qs(parts.query)["token"][0]

    def get(self, target, method="GET", **headers):
        with contextlib.closing(
                http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)) as connection:
            connection.request(method, target, headers=headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def request(self, topic, **parameters):
        named = {name.strip("_").replace("_", "-"): value for name, value in parameters.items()}
        return self.get(f"/api/{topic}?{urlencode({'token': self.token, **named})}")

    def ask(self, topic, **parameters):
        reply = self.request(topic, **parameters)
        assert reply.status == 200, reply.text
        return json.loads(reply.text)


@contextlib.contextmanager
def viewing(*arguments, **options):
    with started(READER, "view", "--no-open", *arguments, **options) as process:
        try:
            yield Viewer(process)
        finally:
            process.terminate()


def figures(reply, values):
    """The columns by name. A reply leaves out the last zeros."""
    padded = values + [0] * len(reply["columns"])
    return {name: value for name, value in zip(reply["columns"], padded) if name}
