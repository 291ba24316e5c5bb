"""Judges what is left of a program and its tapes after a recording has gone wrong."""

import contextlib
import ctypes
import functools
import json
import os
import re
import shutil
import time
from pathlib import Path

from record_support import HEAPTAPE, PATIENCE, build, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
IS_THOROUGH = os.environ.get("HEAPTAPE_THOROUGH") == "1"
PR_SET_CHILD_SUBREAPER = 36


def errand(rounds, way="plain"):
    return [build(PROGRAMS / "errand.c"), rounds, way]


@functools.cache
def bare_errand(rounds, way="plain"):
    return run(*errand(rounds, way))


def empty_folder():
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextlib.contextmanager
def adopting_orphans():
    """Only a parent learns how a process has ended, so the test becomes that of the orphans."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def await_orphans(group):
    """Their statuses by id. None of them may stop or hang."""
    statuses, deadline = {}, time.monotonic() + PATIENCE
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-group, os.WNOHANG | os.WUNTRACED)
            if pid == 0:
                assert time.monotonic() < deadline, "a process hangs"
                time.sleep(0.002)
            else:
                assert not os.WIFSTOPPED(status), f"process {pid} is stopped"
                statuses[pid] = os.waitstatus_to_exitcode(status)
    return statuses


def open_or_refuse(tape):
    """The tape's summary, or None if it is refused with a reason."""
    result = run(HEAPTAPE, "report", tape, "--format", "json")
    if result.status == 0:
        return json.loads(result.out)
    assert result.status == 2, result.err
    assert re.fullmatch(r"heaptape: .*(empty|cut|incomplete|damaged).*\.\n", result.err), result.err
    return None
