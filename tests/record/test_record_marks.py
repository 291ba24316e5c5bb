"""heaptape_mark and `heaptape mark`."""

import os
import signal
import subprocess

import pytest

from record_support import (HEAPTAPE, NOBODY, PROGRAMS, ROOT, TAPE, build, build_library, finish,
                            needs_root, puppet, record_as_bare, report, run, started, wait_until)

INCLUDE = f"-I{ROOT / 'include'}"


def blocks_between(start, end, size=1000):
    return report("--from", start, "--to", end, "--type", "AIFO,AIFI", "--size",
                  f"{size}..{size}")["total"]["count"]


@pytest.mark.parametrize("command", [
    "gcc -std=c89 -O0", "gcc -O2 -no-pie -fno-pie -s", "gcc -O2 -flto",
    "gcc -O2 -ffunction-sections -fdata-sections -Wl,--gc-sections", "g++ -x c++ -std=c++98",
    "clang -O2 -fuse-ld=lld -Wl,--gc-sections", "clang++ -x c++ -O2 -flto -fuse-ld=lld"])
def test_marks_fall_exactly_between_events(command):
    subprocess.run([*command.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", INCLUDE,
                    PROGRAMS / "marks.c", "-o", "marks"], check=True)
    record_as_bare("./marks")
    edges = ["start", "twice", "mark:twice#2", "x" * 1024]
    assert [blocks_between(*pair) for pair in zip(edges, edges[1:])] == [1, 2, 3]


def test_marks_in_the_constructor_of_a_plugin():
    record_as_bare(build("marks.c", INCLUDE), build_library("marks.c", INCLUDE, "-DLIBRARY"))
    assert (blocks_between("loading", "loaded"), blocks_between("loaded", "end")) == (2, 3)


def test_disabled_marks_leave_nothing():
    record_as_bare(build("marks.c", INCLUDE, "-DHEAPTAPE_DISABLE"))
    result = run(HEAPTAPE, "report", TAPE, "--from", "twice")
    assert result.status == 2 and "no marks" in result.err


def mark(pid, label, **options):
    return run(options.pop("heaptape", HEAPTAPE), "mark", pid, label, **options)


def test_marks_from_outside_by_either_process():
    with puppet() as program:
        program.tell("keep", 5)
        assert mark(program.pid, "first").status == 0
        program.tell("keep", 7)
        assert mark(program.recorder.pid, "1s").status == 0
        program.tell("keep", 11)
        wait_until(lambda: run(HEAPTAPE, "report", TAPE, "--at", "mark:1s").status == 0)
        assert finish(program.recorder).status == 0
    assert [report("--at", moment, "--stack", "^keep$")["total"]["count"]
            for moment in ("first", "mark:1s", "end")] == [5, 12, 23]


def test_a_stopped_recording_does_not_hold_up_another(tmp_path):
    (tmp_path / "other").mkdir()
    with puppet(cwd="other") as stopped, puppet() as program:
        os.kill(stopped.recorder.pid, signal.SIGSTOP)
        assert mark(program.pid, "here").status == 0


def test_a_process_that_is_not_recorded():
    with started("sleep", "60") as process:
        result = mark(process.pid, "here")
    assert result.status == 2 and f"{process.pid} is not being recorded" in result.err
    assert f"no process {process.pid}" in mark(process.pid, "here").err


@pytest.mark.parametrize("arguments, message", [
    ([], "PID LABEL"), (["12"], "PID LABEL"), (["12", "a", "b"], "one label"),
    (["app", "a"], "'app' is not a process id"), (["0", "a"], "not a process id"),
    (["12", ""], "1 to 1024 bytes"), (["12", "x" * 1025], "1 to 1024 bytes")])
def test_bad_arguments(arguments, message):
    result = run(HEAPTAPE, "mark", *arguments)
    assert result.status == 2 and message in result.err


@needs_root
def test_another_user_cannot_mark(public_heaptape):
    with puppet() as program:
        result = mark(program.pid, "here", heaptape=public_heaptape, user=NOBODY)
        finish(program.recorder)
    assert result.status == 2 and "by this user" in result.err
    assert "no marks" in run(HEAPTAPE, "report", TAPE, "--at", "here").err
