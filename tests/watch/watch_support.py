"""A recorded program that does as it is told, and a reader for the frames of `heaptape top`."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from record_support import (ENVIRONMENT, HEAPTAPE, Puppet, build, finish, read_line,
                            record_command, run, started)

SOURCE = Path(__file__).resolve().parent / "programs" / "hoard.c"
WIDE = {name: value for name, value in ENVIRONMENT.items() if name != "COLUMNS"}
ROW = re.compile(r" *(\S+ \w*B) +(-|\S+ \w*B) +(-|\S+ \w*B/s) +([\d,]+)  (.*)")


@contextlib.contextmanager
def hoard(*flags, program=None, **options):
    with started(*record_command(program or build(SOURCE), flags=flags), **options) as recorder:
        puppet = Puppet(recorder)
        puppet.tell("keep", 0)
        yield puppet


def end(puppet):
    result = finish(puppet.recorder)
    assert result.status == 0, result.err
    return result


class Row(NamedTuple):
    size: str
    growth: str
    rate: str
    count: str
    name: str


class Frame:
    def __init__(self, lines):
        self.lines = lines
        self.text = "\n".join(lines)
        self.rows = [Row(*match.groups()) for match in map(ROW.fullmatch, lines) if match]

    def row(self, name):
        """The row whose name starts with this word, or None."""
        return next((row for row in self.rows if row.name.split()[0] == name), None)

    def count(self, name):
        return int(self.row(name).count.replace(",", "")) if self.row(name) else 0


def top(*arguments, **options):
    return run(HEAPTAPE, "top", *arguments, **{"env": WIDE, **options})


def one_frame(*arguments, **options):
    result = top(*arguments, "--count", 1, **options)
    assert (result.status, result.err) == (0, "")
    return Frame(result.out.splitlines())


class Watcher:
    """A running `heaptape top` that prints plain frames."""

    def __init__(self, process):
        self.process = process

    def next(self):
        return Frame(list(iter(lambda: read_line(self.process.stdout), "")))

    def until(self, condition):
        frames = (self.next() for _ in range(1000))
        return next(filter(condition, frames))


@contextlib.contextmanager
def watching(*arguments):
    with started(HEAPTAPE, "top", "--interval", "50ms", *arguments, env=WIDE) as process:
        yield Watcher(process)
