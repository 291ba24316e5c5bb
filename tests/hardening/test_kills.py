"""SIGKILL strikes the collector, the program or both, at random moments.

It does so 150 times, or 1,000 times with HEAPTAPE_THOROUGH=1. HEAPTAPE_SEED changes the choices.
"""

import collections
import contextlib
import os
import random
import signal
import time
from pathlib import Path

import pytest

from attach_support import attach_command, children_of, status_of
from hardening_support import (IS_THOROUGH, adopting_orphans, await_orphans, bare_errand,
                               empty_folder, errand, open_or_refuse)
from record_support import TAPE, finish, read_line, record_command, started

KILLS = 1000 if IS_THOROUGH else 150
SEED = os.environ.get("HEAPTAPE_SEED", "1")
ROUNDS = 20000  # which fill a ring several times
MODES = {"whole": "", "live": "--live --snapshot-every 10ms", "sampled": "--sample 4K",
         "ring": "--ring 1M --save-when heap>1K", "attached": ""}
VICTIMS = ["collector", "collector", "program", "program", "collector program"]
KILLED = -signal.SIGKILL


def kill_command_of(recorder):
    """It is heaptape's first child, until heaptape has waited for it."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for pid in children_of(recorder.pid)[:1]:
            with open(os.pidfd_open(pid), "rb") as handle:
                if status_of(pid, "Name") != "signal-witness":
                    signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)


def check_tapes(result):
    """Returns the output's summary. A numbered tape has its name only once it is whole."""
    summaries = {str(path): open_or_refuse(path) for path in Path().glob("*.tape")}
    assert all(summary for name, summary in summaries.items() if name != TAPE)
    assert all(line.startswith("heaptape: ") for line in result.err.splitlines())
    if result.status == 125:
        assert result.err and not summaries
    elif result.status != KILLED:
        assert summaries[TAPE]["complete"] == ("incomplete" not in result.err)
    return summaries.get(TAPE)


def check_figures(summary, result):
    """A tape that calls itself complete has all the work that the program has reported."""
    works = len(result.out.splitlines()[1:])
    if result.status != KILLED and works > 0:
        assert summary["complete"], summary["warnings"]
    if summary and summary["complete"]:
        assert summary["total"]["count"] >= works * 2 * ROUNDS


def launch(mode, victims, delay):
    """Returns whether the kill has come in time to end anything."""
    bare = bare_errand(ROUNDS)
    with started(*record_command(*errand(ROUNDS), flags=MODES[mode].split())) as recorder:
        time.sleep(delay)
        if "program" in victims:
            kill_command_of(recorder)
        if "collector" in victims:
            recorder.kill()
        result = finish(recorder)
        orphans = set(await_orphans(recorder.pid).values())
    has_begun = result.out != ""
    if "program" in victims:
        assert bare.out.startswith(result.out)
        assert result.status in (6, 128 - KILLED, KILLED) or not has_begun
    else:
        assert result.status in (6, KILLED)
        assert result.out == bare.out or (result.status == KILLED and not has_begun)
    # A command that was never let go ends with 1. heaptape's helper ends with 0, unless heaptape
    # has finished and killed it.
    may_be_killed = "program" in victims or "wrote" in result.err
    assert orphans <= {0, 6 if has_begun else 1, *[KILLED] * may_be_killed}
    summary = check_tapes(result)
    if mode == "whole":
        check_figures(summary, result)
    return result.status != 6


def attach(mode, victims, delay):
    bare = bare_errand(ROUNDS, "wait")
    with started(*errand(ROUNDS, "wait")) as program:
        begun = read_line(program.stdout)
        with started(*attach_command(program.pid)) as recorder:
            time.sleep(delay / 2)
            program.stdin.close()
            program.stdin = None
            time.sleep(delay / 2)
            if "program" in victims:
                program.kill()
            if "collector" in victims:
                recorder.kill()
            outcome, result = finish(program), finish(recorder)
            assert set(await_orphans(recorder.pid).values()) <= {0, KILLED}
        assert set(await_orphans(program.pid).values()) <= {0}
    outcome = outcome._replace(out=f"{begun}\n{outcome.out}")
    if "program" in victims:
        assert outcome.status in (6, KILLED) and bare.out.startswith(outcome.out)
        assert outcome.err == ""
    else:
        assert outcome == bare
    assert result.status in (0, 125, KILLED)
    check_tapes(result)
    return KILLED in (outcome.status, result.status)


def length_of_a_run(mode):
    lengths = []
    for _ in range(3):
        empty_folder()
        command = record_command(*errand(ROUNDS), flags=MODES[mode].split())
        start = time.monotonic()
        with started(*command) as recorder:
            assert finish(recorder).status == 6
        lengths.append(time.monotonic() - start)
    return min(lengths)


@pytest.mark.parametrize("mode", MODES)
def test_kills_at_random_moments(mode):
    chance = random.Random(f"{SEED} {mode}")
    length = length_of_a_run(mode)
    attempt = attach if mode == "attached" else launch
    strikes = collections.Counter()
    # A kill that comes after the end is checked too, but does not count.
    while strikes.total() < KILLS // len(MODES):
        victims, part = chance.choice(VICTIMS), chance.random()
        empty_folder()
        try:
            with adopting_orphans():
                has_struck = attempt(mode, victims, part * length)
        except Exception as error:
            raise AssertionError(f"after a kill of the {victims} at {part:.0%}") from error
        strikes[victims] += has_struck
        length *= 1.02 if has_struck else 0.9  # follows the machine's load
    print(dict(strikes))
