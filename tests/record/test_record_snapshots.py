"""`heaptape snapshot` and --snapshot-every."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

import pytest

from attach_support import attached, service
from excerpt_support import error_of, kept, numbered, succeed
from record_support import (HEAPTAPE, TAPE, Puppet, build, finish, puppet, record_command, report,
                            started, wait_until)


@pytest.mark.parametrize("flags", [[], ["--live"], ["--ring", "64K"]])
def test_a_snapshot_has_every_event_before_the_request(flags):
    with puppet(flags) as program:
        for round in range(1, 9):
            program.tell("churn", 20_000)
            program.tell("keep", 1000)
            succeed("snapshot", program.pid, "-o", f"{round}.tape")
        assert finish(program.recorder).status == 0
    assert [kept(f"{round}.tape") for round in range(1, 9)] == list(range(1000, 9000, 1000))
    assert kept(TAPE) == 8000
    change = json.loads(succeed("diff", "2.tape", "7.tape", "--format", "json"))
    assert change["complete"] and change["total"]["size"] == 500_000
    assert [row["function"] for row in change["rows"]] == ["keep"]


def test_a_snapshot_describes_each_block_as_the_whole_tape_does():
    with puppet() as program:
        program.tell("keep", 300)
        program.tell("churn", 1000)
        program.tell("keep", 300)
        succeed("snapshot", program.pid, "-o", "now.tape")
        assert finish(program.recorder).status == 0

    def blocks(tape):
        keys = ("address", "size", "allocated_us", "thread", "process", "heap", "stack")
        rows = report("--rows", "--stack", "^keep$", tape=tape)["rows"]
        return sorted(json.dumps([row[key] for key in keys]) for row in rows)

    assert len(blocks(TAPE)) == 600 and blocks("now.tape") == blocks(TAPE)
    data = report("--rows", tape="now.tape")
    assert all(row["allocated_us"] + row["lifetime_us"] == data["duration_us"]
               for row in data["rows"])
    assert "a snapshot cannot" in error_of("report", "now.tape", "--type", "AIFI")
    assert "the peak" in error_of("check", "now.tape", "--max-peak", "1G")
    assert "Alive at end" in succeed("report", "now.tape")


def test_no_request_is_dropped():
    with puppet(["--live"]) as program, contextlib.ExitStack() as stack:
        program.tell("keep", 50_000)
        askers = [stack.enter_context(started(HEAPTAPE, "snapshot", program.pid))
                  for _ in range(60)]
        results = [finish(asker) for asker in askers]
        assert finish(program.recorder).status == 0
    assert [result.err for result in results if result.status != 0] == []
    assert sorted(Path(result.out.strip()).name for result in results) == numbered()
    assert [kept(name) for name in numbered()] == [50_000] * 60


def test_a_snapshot_is_of_one_process_or_of_all():
    obey = build("obey.c")
    script = f"(echo keep 5; exec sleep 600) | {obey} >other & exec {obey}"
    with started(*record_command("sh", "-c", script)) as recorder:
        program = Puppet(recorder)
        program.tell("keep", 7)
        wait_until(lambda: Path("other").exists() and "done" in Path("other").read_text())
        other = Path("other").read_text().split()[0]
        for pid, count in (program.pid, 7), (other, 5), (recorder.pid, 12):
            succeed("snapshot", pid, "-o", "now.tape", "--force")
            assert kept("now.tape") == count


def test_the_totals_of_all_processes_include_those_that_have_ended():
    obey = build("obey.c")
    script = f"echo churn 5000 | {obey} >other; exec {obey}"
    with started(*record_command("sh", "-c", script, flags=["--live"])) as recorder:
        program = Puppet(recorder)
        program.tell("keep", 7)
        succeed("snapshot", recorder.pid, "-o", "all.tape")
        succeed("snapshot", program.pid, "-o", "one.tape")
        assert finish(recorder).status == 0
    whole, of_all, of_one = (report(tape=tape)["recorded"]["allocations"]
                             for tape in (TAPE, "all.tape", "one.tape"))
    assert of_all == whole > 5007 and 7 <= of_one < 20


def test_a_snapshot_of_an_attached_process():
    with service() as target, attached(target.pid, flags=["--live"]) as recorder:
        target.tell("keep", 40)
        succeed("snapshot", target.pid, "-o", "now.tape")
        target.tell("keep", 2)
        recorder.detach()
        target.end()
    assert [report("--stack", "^keep", tape=tape)["total"]["count"]
            for tape in ("now.tape", TAPE)] == [40, 42]


def test_periodic_snapshots_keep_the_newest_and_spare_other_files():
    Path("test.0002.tape").write_text("mine")
    with puppet(["--live", "--snapshot-every", "20ms", "--keep", "3"]) as program:
        program.tell("keep", 9)
        asked = succeed("snapshot", program.pid).strip()
        wait_until(lambda: numbered()[-1] > f"test.{int(asked.split('.')[-2]) + 10:04}.tape")
        assert finish(program.recorder).status == 0
    assert Path("test.0002.tape").read_text() == "mine"
    periodic = [name for name in numbered() if name not in ("test.0002.tape", Path(asked).name)]
    assert [kept(name) for name in [asked, *periodic]] == [9] * 4


def test_a_snapshot_that_lacks_events_says_so():
    with puppet(["--live", "--snapshot-every", "10ms"]) as program:
        program.tell("keep", 5)
        program.recorder.send_signal(signal.SIGSTOP)
        program.tell("churn", 2_000_000)  # the program gives up waiting for heaptape
        program.recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: any(report(tape=tape)["recorded"]["allocations"] > 1000
                               for tape in numbered()[-1:]))
        assert finish(program.recorder).status == 0
    last = report(tape=numbered()[-1])
    assert last["recorded"]["allocations"] < 2_000_000
    assert not last["complete"] and "ended early" in last["warnings"][0]


def test_failures_leave_no_file_and_recording_goes_on():
    Path("taken.tape").write_text("mine")
    with puppet() as program:
        assert "--force" in error_of("snapshot", program.pid, "-o", "taken.tape")
        assert "No such file" in error_of("snapshot", program.pid, "-o", "no/such.tape")
        assert "Give -o a file" in error_of("snapshot", program.pid, "-o", "/dev/null")
        assert "--ring" in error_of("save", program.pid, "-o", "ring.tape")
        assert "not a process id" in error_of("snapshot", "me")
        assert str(os.getpid()) in error_of("snapshot", os.getpid(), "-o", "mine.tape")
        program.tell("keep", 3)
        assert finish(program.recorder).status == 0
    assert sorted(os.listdir()) == ["taken.tape", TAPE] and kept(TAPE) == 3
    assert Path("taken.tape").read_text() == "mine"


@pytest.mark.parametrize("delay", [0, 0.002, 0.005, 0.01, 0.02])
def test_a_request_that_races_with_the_end_gets_all_or_an_error(delay):
    with puppet(["--live"]) as program:
        program.tell("keep", 200_000)
        with started(HEAPTAPE, "snapshot", program.pid, "-o", "last.tape") as asker:
            time.sleep(delay)
            assert finish(program.recorder).status == 0
            result = finish(asker)
    if result.status == 0:
        assert kept("last.tape") == 200_000
    else:
        assert (result.status, os.listdir()) == (2, [TAPE]) and str(program.pid) in result.err
