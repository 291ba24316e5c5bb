"""--ring, --save-when and `heaptape save`."""

import os
import signal
import time
from pathlib import Path

import pytest

from excerpt_support import (error_of, figures, kept, leaked_blocks, numbered, record_wander,
                             succeed)
from record_support import (TAPE, Puppet, Tape, build, finish, puppet, read_line, record_command,
                            report, started, wait_until)

RING = ["--ring", "256K"]


def test_a_ring_answers_as_a_whole_tape_does_within_its_history():
    record_wander(tape="whole.tape")
    assert record_wander("--ring", "512K") == leaked_blocks()
    data = report()
    labels = [mark["label"] for mark in data["marks"]]
    assert data["complete"] and data["window"]["from_us"] > 0
    assert 2 <= len(labels) < 15 and labels[-1] == "m19"
    assert os.path.getsize(TAPE) < os.path.getsize("whole.tape") / 2
    for query in (["--from", labels[0]], ["--from", labels[0], "--to", labels[1]],
                  ["--from", labels[-1], "--at", labels[-1]], ["--from", labels[1], "--leaked"]):
        assert figures(*query) == figures(*query, tape="whole.tape")


def test_a_ring_that_never_fills_is_the_whole_history():
    record_wander(tape="whole.tape", steps=20_000)
    record_wander("--ring", "64M", steps=20_000)
    assert figures() == figures(tape="whole.tape")
    succeed("check", TAPE, "--max-peak", "1G")


def test_what_came_before_the_ring_is_an_error():
    record_wander(*RING)
    assert "is earlier" in error_of("report", TAPE, "--from", "1us")
    assert "--from start" in error_of("check", TAPE, "--max-peak", "1G")
    succeed("check", TAPE, "--max-peak", "1G", "--from", "start")
    data = report("--at", "peak")
    assert data["total"]["size"] == report()["total"]["peak"]


def test_a_ring_says_that_it_lacks_the_leaks_of_earlier_processes():
    obey = build("obey.c")
    script = f"echo keep 50 | {obey}; echo churn 1000000 | {obey}"
    succeed("record", *RING, "-o", TAPE, "--", "sh", "-c", script)
    assert kept(TAPE) == 0 and "neither are their leaks" in report()["warnings"][0]
    assert "--from start" in error_of("check", TAPE, "--max-leaked", 0, "--stack", "^keep$")
    succeed("record", "--ring", "64M", "-o", "all.tape", "--", "sh", "-c", script)
    assert kept("all.tape") == 50 and report(tape="all.tape")["warnings"] == []


def test_save_writes_the_blocks_from_before_the_ring_too():
    with puppet(RING) as program:
        program.tell("keep", 500)
        program.tell("churn", 1_000_000)
        program.tell("keep", 30)
        assert os.path.getsize(TAPE) == 0
        succeed("save", program.pid, "-o", "ring.tape")
        assert Path(succeed("save", program.recorder.pid).strip()).name == "test.0001.tape"
        assert finish(program.recorder).status == 0
    for tape in "ring.tape", "test.0001.tape", TAPE:
        rows = report("--stack", "^keep$", "--group-by", "type", tape=tape)["rows"]
        assert {row["type"]: row["count"] for row in rows} == {"AOFO": 500, "AIFO": 30}
        assert 10_000 < Tape(tape).made("churn")[0] < 500_000


def await_save(program, words):
    while "saved the ring" not in (line := read_line(program.recorder.stderr)):
        pass
    assert words in line
    return line.split(": ")[-1]


def test_a_brief_spike_fires_and_the_condition_rearms():
    with puppet([*RING, "--save-when", "heap>50M"]) as program:
        for size in 60 << 20, 70 << 20:
            program.tell("spike", 40 << 20)
            program.tell("spike", size)
            tape = await_save(program, "heap>50M")
            assert report("--at", "peak", "--stack", "^spike$", tape=tape)["total"]["size"] == size
        assert finish(program.recorder).status == 0
    assert len(numbered()) == 2


def test_a_condition_that_stays_true_fires_once():
    with puppet([*RING, "--save-when", "heap>50K"]) as program:
        program.tell("keep", 1000)
        await_save(program, "heap>50K")
        time.sleep(1.3)  # longer than the least time between saves
        assert finish(program.recorder).status == 0
    assert len(numbered()) == 1


def test_rearm_fires_again_and_keep_drops_the_oldest():
    with puppet([*RING, "--save-when", "heap>50K", "--rearm", "30ms", "--keep", "2"]) as program:
        program.tell("keep", 1000)
        for _ in range(5):
            await_save(program, "heap>50K")
        assert finish(program.recorder).status == 0
    assert len(numbered()) == 2 and numbered()[0] >= "test.0004.tape"


@pytest.mark.parametrize("measure", ["rss", "private"])
def test_resident_conditions(measure):
    flags = [f"--save-when={measure}+60M", f"--save-when={measure}<30M"]
    with puppet([*RING, *flags]) as program:
        time.sleep(0.2)  # for a sample of the small size
        program.tell("touch", 80 << 20)
        tape = await_save(program, "fired")
        while report(tape=tape)["recorded"]["cause"] != f"'{measure}+60M' fired":
            tape = await_save(program, "fired")
        assert report(tape=tape)["peak_resident"] > 60 << 20
        program.tell("untouch", 80 << 20)
        await_save(program, f"{measure}<30M")


def test_a_command_fires_on_status_0():
    with puppet([*RING, "--save-when", 'run:echo "$HEAPTAPE_PID" >>polls; test -e go']) as program:
        program.tell("keep", 4)
        wait_until(lambda: Path("polls").exists() and len(Path("polls").read_text().split()) > 1)
        assert numbered() == []
        Path("go").touch()
        assert kept(await_save(program, "test -e go")) == 4
    assert set(Path("polls").read_text().split()) == {str(program.pid)}


def test_the_last_ring_ends_with_the_last_event_before_a_kill():
    with puppet(RING) as program:
        program.tell("churn", 500_000)
        program.tell("keep", 77)
        os.kill(program.pid, signal.SIGKILL)
        assert finish(program.recorder).status == 128 + signal.SIGKILL
    assert Tape().complete and kept(TAPE) == 77 and numbered() == []


def test_the_death_of_a_worker_is_saved_while_its_supervisor_lives():
    script = f"{build('obey.c')}; exec sleep 600"
    with started(*record_command("sh", "-c", script, flags=RING)) as recorder:
        program = Puppet(recorder)
        program.tell("keep", 300_000)
        time.sleep(0.2)  # for a sample of its size
        os.kill(program.pid, signal.SIGKILL)
        tape = await_save(program, f"obey ({program.pid}) died")
    assert report("--at", "end", "--stack", "^keep$", tape=tape)["total"]["count"] == 300_000
