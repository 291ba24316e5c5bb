"""A recorded program that does as it is told."""

import contextlib
import select
import time

from windows_support import HEAPTAPE_EXE, TIMEOUT, build, report, start

KEPT_SIZE = 1001


def read_line(stream):
    assert select.select([stream], [], [], TIMEOUT)[0], "no line came"
    return stream.readline()


def eventually(find):
    """The first true result."""
    deadline = time.monotonic() + TIMEOUT
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def kept(tape, *query):
    """How many blocks of `keep` the query selects."""
    return report(tape, "--size", f"{KEPT_SIZE}..{KEPT_SIZE}", *query)["total"]["count"]


class Servant:
    def __init__(self, recorder, tape):
        self.recorder, self.tape = recorder, tape
        self.pid = int(read_line(recorder.stdout))

    def tell(self, command, number):
        print(command, number, file=self.recorder.stdin, flush=True)
        assert read_line(self.recorder.stdout) == "done\n"


@contextlib.contextmanager
def servant(tape, width, *options):
    """The tape is finished on leaving."""
    program = build("servant.c", width)
    with start(HEAPTAPE_EXE, "record", *options, "-o", tape, "--", program) as recorder:
        try:
            yield Servant(recorder, tape)
            _, errors = recorder.communicate(timeout=TIMEOUT)
            assert recorder.returncode == 0, errors
        finally:
            recorder.kill()
