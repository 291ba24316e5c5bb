"""Drives commanded.c and heaptape.exe's recorder. Tapes are read on Linux, which is quicker."""

import contextlib
import json
import re
import threading

from windows_support import (HEAPTAPE_EXE, TIMEOUT, build, linux_heaptape, record, start,
                             windows_path)

KEPT_SIZE = 1234


def query(tape, *options):
    result = linux_heaptape("report", tape, "--format", "json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def total(tape, function, *options):
    """The blocks and bytes that were allocated under a function."""
    figures = query(tape, "--focus", f"^{function}$", "--top", "1", *options)["total"]
    return figures["count"], figures["size"]


def leaked(tape, function, *options):
    return total(tape, function, "--leaked", *options)


def kept(tape, *options):
    return leaked(tape, "keep", "--size", f"{KEPT_SIZE}..{KEPT_SIZE}", *options)[0]


def assert_whole(tape):
    data = query(tape)
    assert data["complete"] and not data["warnings"], data["warnings"]
    return data


def record_whole(tape, *command, **settings):
    result = record(tape, *command, **settings)
    assert_whole(tape)
    return result


def assert_stacks_agree(result):
    verdict = re.search(r"compared (\d+) stacks with .*: (\d+) differ", result.stderr)
    assert int(verdict[1]) > 0 and int(verdict[2]) == 0, result.stderr


def commanded(width, name=None):
    return build("commanded.c", width, name=name)


@contextlib.contextmanager
def running(*words):
    """A hang ends with the process and its input, and so fails whatever waits for it."""
    with start(*words) as process:
        watchdog = threading.Timer(TIMEOUT, lambda: (process.kill(), process.stdin.close()))
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


class Commanded:
    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def send(self, command, word=0):
        self.process.stdin.write(f"{command} {word}\n")
        self.process.stdin.flush()

    def tell(self, command, word=0):
        """Returns what it has printed before "done"."""
        self.send(command, word)
        line = self.process.stdout.readline().strip()
        assert line == "done" or self.process.stdout.readline().strip() == "done", line
        return line

    def spawn(self, program, *words, how="spawn"):
        return int(self.tell(how, " ".join([f'"{windows_path(program)}"', *map(str, words)])))

    def end(self, status=0):
        _, errors = self.process.communicate(timeout=TIMEOUT)
        assert self.process.returncode == status, errors
        return errors


@contextlib.contextmanager
def bare(program):
    with running(program) as process:
        yield Commanded(process)


@contextlib.contextmanager
def recorded(tape, program, *options):
    with running(HEAPTAPE_EXE, "record", "-o", tape, *options, "--", program) as process:
        yield Commanded(process)


def await_news(recorder, words):
    while words not in (line := recorder.stderr.readline()):
        assert line and "cannot" not in line, line


@contextlib.contextmanager
def attached(tape, *options, news="attached to"):
    with running(HEAPTAPE_EXE, "record", "-o", tape, "--force", *options) as recorder:
        await_news(recorder, news)
        yield recorder


def await_end(recorder):
    _, errors = recorder.communicate(timeout=TIMEOUT)
    assert recorder.returncode == 0, errors
