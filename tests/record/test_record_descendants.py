"""All descendants go on one tape, however they are started."""

from pathlib import Path

import pytest

from record_support import (ENVIRONMENT, KEPT, Tape, build, finish, in_namespaces, read_line,
                            record_as_bare, record_command, record_whole, started)

EXECS = ["execve", "execv", "execvp", "execvpe", "execl", "execle", "execlp", "fexecve"]
CHILDREN = ["fork", "vfork", "posix_spawn", "posix_spawnp", "system", "popen"]


def processes(tape, function):
    return {(row["process"]["id"], row["process"]["name"]) for row in tape.rows(function)}


@pytest.mark.parametrize("way, count", [("fork", 1000), ("_Fork", 200), ("clone", 200),
                                        ("vfork", 200)])
def test_children_of_a_program_whose_threads_allocate(way, count):
    tape = record_whole(build("fork_storm.c"), way, count)
    assert tape.leaked("in_child") == (count, count * 333)
    assert (tape.made("in_parent"), tape.leaked("in_parent")) == ((count, count * 333), (0, 0))
    assert len(processes(tape, "in_child") - processes(tape, "in_parent")) == count
    assert all(row["thread"]["id"] == row["process"]["id"] for row in tape.rows("in_child"))


def test_inherited_blocks_count_in_the_parent_alone():
    tape = record_whole(build("inherit.c"))
    child, parent = map(int, tape.result.out.split())
    assert (tape.made("in_parent"), tape.leaked("in_parent")) == ((2, 2000), (1, 1000))
    assert tape.leaked("in_child") == (1, 5000)
    assert processes(tape, "in_parent") == {(parent, "inherit")}
    assert processes(tape, "in_child") == {(child, "inherit")}
    assert tape.data["unknown_frees"] == 2


@pytest.mark.parametrize("environment", ["kept", "cleared"])
@pytest.mark.parametrize("way", EXECS + CHILDREN)
def test_ways_to_start_a_program(way, environment):
    tape = record_as_bare(build("launch.c"), way, environment, build("keep.c"))
    assert (tape.leaked("before_launch"), tape.leaked("keep")) == ((1, 77), KEPT)
    [(first, first_name)] = processes(tape, "before_launch")
    [(second, _)] = processes(tape, "keep")
    assert first_name == "launch" and (first == second) == (way in EXECS)


def test_exec_by_system_call():
    assert record_as_bare(build("launch.c"), "syscall", "kept", build("keep.c")).leaked(
        "keep") == KEPT


def test_failed_launches_leave_no_gap():
    tape = record_as_bare(build("launch.c"), "fail", "kept", "./missing")
    assert (tape.leaked("before_launch"), tape.data["processes"]) == ((2, 154), 1)


@pytest.mark.parametrize("way", ["execve", "vfork", "posix_spawn"])
def test_cleared_environment_stays_empty(way):
    assert record_as_bare(build("launch.c"), way, "cleared", "/usr/bin/env").result.out == ""


def test_large_environment():
    environment = {"A": "x" * 100000, **{f"V{number}": "y" for number in range(5000)}}
    tape = record_as_bare("/usr/bin/env", "-u", "LD_PRELOAD", build("keep.c"), env=environment)
    assert tape.leaked("keep") == KEPT


def test_child_with_a_preload_of_its_own():
    tape = record_as_bare("env", "LD_PRELOAD=libjemalloc.so.2", build("keep.c"))
    assert tape.leaked("keep") == KEPT


def test_shell_of_a_program_that_has_changed_its_preload():
    code = "import os, sys; os.environ['LD_PRELOAD'] = 'libm.so.6'; os.system(sys.argv[1])"
    command = f"""{build("keep.c")}; echo "$0" 'a  b'; grep -c libm.so /proc/self/maps"""
    assert record_as_bare("/usr/bin/python3", "-c", code, command).leaked("keep") == KEPT


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env bash", "# no interpreter"])
def test_scripts(first_line):
    keep = build("keep.c")
    Path("script").write_text(f"{first_line}\n{keep} | cat\n(env -i {keep}) &\nwait\nexec {keep}\n")
    Path("script").chmod(0o755)
    tape = record_whole("./script")
    assert (tape.result.out, tape.leaked("keep")) == ("kept\n" * 3, (21, 21000))


def test_command_is_found_on_the_path():
    environment = {**ENVIRONMENT, "PATH": f"/missing:{build('keep.c').parent}"}
    assert record_as_bare("keep", env=environment).leaked("keep") == KEPT


def test_program_started_through_the_loader():
    assert record_as_bare("/lib64/ld-linux-x86-64.so.2", build("keep.c")).leaked("keep") == KEPT


def test_daemon_is_awaited_and_announced():
    with started(*record_command(build("daemon.c"))) as recorder:
        while "still run" not in read_line(recorder.stderr):
            pass
        assert recorder.poll() is None
        assert finish(recorder).status == 3
    tape = Tape()
    assert tape.complete and tape.leaked("in_daemon") == (1, 4321)


@pytest.mark.parametrize("kinds", ["--net", "--mount", "--ipc", "--pid --fork --mount-proc"])
def test_child_in_namespaces_of_its_own(kinds):
    tape = record_as_bare(*in_namespaces(*kinds.split()), "sh", "-c", f"{build('keep.c')}; :")
    assert tape.leaked("keep") == KEPT


def test_program_that_exists_only_in_another_mount_namespace():
    Path("private").mkdir()
    script = f"mount -t tmpfs none private && cp {build('keep.c')} private && private/keep"
    assert record_whole(*in_namespaces("--mount"), "sh", "-c", script).leaked("keep") == KEPT


@pytest.mark.parametrize("way", CHILDREN)
def test_no_children_leaves_out_new_programs(way):
    tape = record_as_bare(build("launch.c"), way, "kept", build("keep.c"), flags=["--no-children"])
    assert (tape.leaked("before_launch"), tape.made("keep")) == ((1, 77), (0, 0))
    assert tape.data["processes"] == 1


def test_no_children_leaves_out_forks():
    tape = record_whole(build("inherit.c"), flags=["--no-children"])
    assert (tape.made("in_parent"), tape.made("in_child")) == ((2, 2000), (0, 0))


def test_no_children_follows_an_exec():
    tape = record_as_bare("env", "-i", build("keep.c"), flags=["--no-children"])
    assert tape.leaked("keep") == KEPT
