"""Starts processes for `heaptape record` to attach to."""

import contextlib
import os
import signal
from pathlib import Path

from record_support import (HEAPTAPE, NOBODY, ROOT, TAPE, Tape, build, build_library, finish,
                            read_line, run, started)

INCLUDE = f"-I{ROOT / 'include'}"
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def build_service(*flags, name=None):
    return build("service.cpp", INCLUDE, *flags, name=name)


def build_late_plugin(name):
    return build_library("late_plugin.cpp", INCLUDE, f"-DNAME={name}", name=name)


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_of(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def has_agent(pid):
    return "libheaptape-agent" in Path(f"/proc/{pid}/maps").read_text()


class Service:
    """A running service.cpp."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        assert read_line(process.stdout) == "ready"

    def send(self, command, word=0):
        self.process.stdin.write(f"{command} {word}\n".encode())

    def tell(self, command, word=0):
        self.send(command, word)
        assert read_line(self.process.stdout) == "done"

    def end(self):
        assert finish(self.process) == (0, "", "")


@contextlib.contextmanager
def service(*command, **options):
    with started(*(command or [build_service()]), **options) as process:
        yield Service(process)


class Recorder:
    def __init__(self, process):
        self.process = process

    def await_news(self, text):
        while text not in (line := read_line(self.process.stderr)):
            assert "cannot" not in line, line

    def await_end(self, whole=True):
        result = finish(self.process)
        assert result.status == 0, result.err
        tape = Tape(result=result)
        assert tape.complete == whole, tape.warnings
        return tape

    def detach(self, whole=True):
        os.kill(self.process.pid, signal.SIGINT)
        return self.await_end(whole)


def attach_command(*pids, flags=(), heaptape=HEAPTAPE):
    return [heaptape, "record", "-o", TAPE, "--force", *flags, "--pid", ",".join(map(str, pids))]


@contextlib.contextmanager
def attached(*pids, prefix=(), **options):
    with started(*prefix, *attach_command(*pids, **options)) as process:
        recorder = Recorder(process)
        for _ in pids:
            recorder.await_news("attached to")
        yield recorder


def refusal(*pids, prefix=(), **options):
    """What heaptape says as it fails. It must leave no file."""
    before = set(os.listdir())
    result = run(*prefix, *attach_command(*pids, **options))
    assert (result.status, set(os.listdir())) == (125, before), result.err
    return result.err
