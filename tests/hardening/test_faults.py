"""Each allocation and each write of the collector fails in turn, through programs/faults.c.

Usually, only the first calls from each place fail. With HEAPTAPE_THOROUGH=1, every call does.
"""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from attach_support import attach_command, status_of
from hardening_support import (IS_THOROUGH, PROGRAMS, adopting_orphans, await_orphans, bare_errand,
                               empty_folder, errand, open_or_refuse)
from record_support import (ENVIRONMENT, HEAPTAPE, TAPE, Tape, build_library, finish, puppet,
                            read_line, record_command, report, run, started)

ROUNDS = 300
ALLOCATIONS = 8 * ROUNDS + 7  # at least
MODES = {"plain": "", "replacing": "--force --cwd .", "ring": "--ring 1M --save-when heap>1K",
         "crash": "--dump-on-crash", **({"spans": "--io --cpu"} if IS_THOROUGH else {})}
OLD_TAPE = b"what was there before"
CAUSE = re.compile(r"memory|No space left|No buffer space|Input/output|cannot (start|attach)|"
                   r"not recorded")


class Faults:
    """The journal of faults.c. Calls that one test has failed are not failed by the next."""

    HEADER, SIZE = 4096, 4096 + (16 << 18)

    def __init__(self, file, kind, lasts):
        self.file = file.fileno()
        self.noticed = 0
        file.truncate(self.SIZE)
        frames, repeats = (30, 8) if kind == "write" else (3, 1)
        if IS_THOROUGH:
            frames, repeats = 30, 1 if kind == "allocation" and lasts else 1 << 30
        self.environment = {
            **ENVIRONMENT, "LD_PRELOAD": str(build_library(PROGRAMS / "faults.c")),
            "FAULT_JOURNAL": file.name, "FAULT_KIND": kind, "FAULT_LASTS": str(int(lasts)),
            "FAULT_FRAMES": str(frames), "FAULT_REPEATS": str(repeats)}

    def take_last(self):
        call = os.pread(self.file, self.HEADER, 0).split(b"\0")[0].decode()
        os.pwrite(self.file, bytes(self.HEADER), 0)
        return call

    def sweep(self, attempt):
        """Repeats the attempt, which returns what heaptape has said, until no call is left to fail.
        Returns how many of the journal's failures heaptape has spoken of."""
        count = 0
        while True:
            empty_folder()
            try:
                with adopting_orphans():
                    said = attempt(self.environment)
            except Exception as error:
                raise AssertionError(f"after the failure of {self.take_last()}") from error
            if not self.take_last():
                assert not CAUSE.search(said), "it fails without a fault"
                break
            count += 1
            self.noticed += bool(CAUSE.search(said))
        print(f"{count} faults")
        return self.noticed


@pytest.fixture(scope="module", ids="-".join, params=[
    ("allocation", "once"), ("write", "once"), ("write", "lasting"),
    *([("allocation", "lasting")] if IS_THOROUGH else [])])
def faults(request, tmp_path_factory):
    kind, span = request.param
    with open(tmp_path_factory.mktemp("faults") / "journal", "w+b") as file:
        yield Faults(file, kind, span == "lasting")


def check_tapes(result):
    """Only a tape that heaptape has said to be spoilt may be refused or lack events."""
    summaries = {str(path): open_or_refuse(path) for path in Path().glob("*.tape")}
    assert all(summary for name, summary in summaries.items() if name != TAPE)
    if result.status != 125 and "incomplete" not in result.err:
        assert summaries[TAPE]["complete"] and summaries[TAPE]["total"]["count"] >= ALLOCATIONS
    else:
        assert CAUSE.search(result.err), result.err


def launch(environment, way, flags):
    bare = bare_errand(ROUNDS, way)
    status = bare.status if bare.status >= 0 else 128 - bare.status
    if "--force" in flags:
        Path(TAPE).write_bytes(OLD_TAPE)
    with started(*record_command(*errand(ROUNDS, way), flags=flags), env=environment) as recorder:
        result = finish(recorder)
        # These are heaptape's helpers. One that writes a dump is killed when recording ends.
        assert set(await_orphans(recorder.pid).values()) <= {0, 1, -signal.SIGKILL}
    # The second is what an assertion in libdw prints when it has no memory for its own message.
    assert re.fullmatch(r"(heaptape: .*\n|Unexpected error\.\n)*", result.err), result.err
    if result.out == "":
        assert result.status == 125 and CAUSE.search(result.err), result.err
        assert [path.read_bytes() for path in Path().iterdir()] == [OLD_TAPE] * ("--force" in flags)
        return result.err
    assert result.out == bare.out
    assert result.status == status or (
        result.status == 125 and f"exit status was {status}." in result.err), result.err
    if "cannot replace" in result.err:
        assert [path.read_bytes() for path in Path().iterdir()] == [OLD_TAPE]
    else:
        check_tapes(result)
    return result.err


@pytest.mark.parametrize("mode", MODES)
def test_a_launched_program_is_unharmed(faults, mode):
    way = "crash" if mode == "crash" else "plain"
    # The kernel takes long to close a recording's events.
    fewer = {"FAULT_REPEATS": "1"} if mode == "spans" else {}
    assert faults.sweep(lambda variables: launch(variables | fewer, way, MODES[mode].split())) > 0


def attach(environment):
    with started(*errand(ROUNDS, "wait")) as program:
        begun = read_line(program.stdout)
        with started(*attach_command(program.pid), env=environment) as recorder:
            news = read_line(recorder.stderr)
            outcome = finish(program)
            result = finish(recorder)
            await_orphans(recorder.pid)
    assert outcome._replace(out=f"{begun}\n{outcome.out}") == bare_errand(ROUNDS, "wait")
    result = result._replace(err=f"{news}\n{result.err}")
    assert result.status in (0, 125), result.err
    check_tapes(result)
    return result.err


def test_an_attached_program_is_unharmed(faults):
    assert faults.sweep(attach) > 0


def test_a_real_limit_leaves_the_command_its_signals_and_its_status():
    with puppet() as program:
        recorder = program.recorder
        program.tell("catch", signal.SIGUSR1.value)
        program.tell("keep", 5)
        assert run(HEAPTAPE, "mark", program.pid, "kept").status == 0
        assert run(HEAPTAPE, "snapshot", program.pid).status == 0  # which waits for the disk
        limit = (int(status_of(recorder.pid, "VmSize")) + 8192) << 10
        resource.prlimit(recorder.pid, resource.RLIMIT_AS, (limit, limit))
        program.tell("keep", 3000000)
        assert read_line(recorder.stderr) == "heaptape: out of memory."
        assert "The command runs on" in read_line(recorder.stderr)
        assert status_of(recorder.pid, "Name") == "heaptape"
        recorder.send_signal(signal.SIGUSR1)
        assert read_line(recorder.stdout) == f"got {signal.SIGUSR1.value}"
        result = finish(recorder, "exit 6\n")
    assert result.status == 125 and "exit status was 6." in result.err
    assert not Tape().complete and report("--to", "kept")["total"]["count"] >= 5
