"""What cannot be recorded is said plainly, and still runs as it does bare."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from record_support import (HEAPTAPE, KEPT, NOBODY, TAPE, Tape, assert_as_bare, build, build_plugin,
                            in_namespaces, record, record_as_bare, run)


def setuid_command():
    if "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        pytest.skip("this process may not gain privileges, so setuid has no effect")
    if os.geteuid() == 0:
        shutil.copy(build("keep.c"), "subject")
        os.chown("subject", NOBODY, NOBODY)
        os.chmod("subject", 0o4755)
        command = ["./subject"]
    else:
        command = [shutil.which("mount"), "--version"]
    marked = os.stat(command[0]).st_mode & stat.S_ISUID
    if not marked or os.statvfs(command[0]).f_flag & os.ST_NOSUID:
        pytest.skip(f"{command[0]} does not run setuid on this file system")
    return command


def command_of_kind(kind):
    if kind == "setuid":
        return setuid_command()
    flags = {"static": "-static", "static-pie": "-static-pie", "32-bit": "-m32",
             "Sanitizer": "-fsanitize=address"}
    program = build("deep.c", flags[kind], name="subject")
    try:
        run(program)
    except OSError as error:
        pytest.skip(f"the kernel cannot run a {kind} program: {error}")
    return [program]


KINDS = ["static", "static-pie", "32-bit", "setuid", "Sanitizer"]


def record_with_gap(*command):
    """Returns the tape of a command that cannot be recorded whole."""
    result = record(*command)
    assert_as_bare(result, run(*command))
    tape = Tape(result=result)
    assert not tape.complete and tape.warnings
    return tape


@pytest.mark.parametrize("kind", KINDS)
def test_launch_is_refused(kind):
    command = command_of_kind(kind)
    result = record(*command)
    assert (result.status, result.out) == (125, "")
    assert kind.replace("-pie", "") in result.err and Path(command[0]).name in result.err
    assert not Path(TAPE).exists()


def test_setuid_has_no_effect_where_the_owner_is_unknown():
    command = setuid_command()
    tape = record_as_bare(*in_namespaces(), *command)
    assert Path(command[0]).name in {row["process"]["name"] for row in tape.data["rows"]}


def test_script_with_a_static_interpreter_is_refused():
    Path("script").write_text(f"#!{command_of_kind('static')[0]}\n")
    Path("script").chmod(0o755)
    result = record("./script")
    assert result.status == 125 and "static" in result.err


@pytest.mark.parametrize("kind", KINDS)
def test_child_is_a_warning(kind):
    command = command_of_kind(kind)
    tape = record_with_gap("sh", "-c", f'"$@" && {build("keep.c")}', "sh", *command)
    for text in (tape.warnings, tape.result.err):
        assert kind.replace("-pie", "") in text and Path(command[0]).name in text
    assert tape.leaked("keep") == KEPT


@pytest.mark.parametrize("way", ["execve", "posix_spawn", "system"])
def test_static_program_started_in_other_ways(way):
    tape = record_with_gap(build("launch.c"), way, "cleared", *command_of_kind("static"))
    assert "static" in tape.warnings


def test_children_of_a_static_program_are_recorded():
    tape = record_with_gap("env", build("launch.c", "-static"), "fork", "kept", build("keep.c"))
    assert tape.leaked("keep") == KEPT


def test_library_in_a_namespace_of_the_loader():
    tape = record_with_gap(build("plugin_host.c"), "namespace", build_plugin("first"))
    assert "dlmopen" in tape.warnings


def test_program_that_forbids_the_time_stamp_counter():
    assert "confine" in record_with_gap(build("confine.c"), "counter").warnings


def test_recording_inside_a_recording():
    result = record(HEAPTAPE, "record", "-o", "inner.tape", "--", build("keep.c"))
    assert (result.status, result.out) == (0, "kept\n")
    inner, outer = Tape("inner.tape"), Tape()
    assert inner.complete and inner.leaked("keep") == KEPT
    assert not outer.complete and "another heaptape" in outer.warnings
    assert "keep" not in {row["process"]["name"] for row in outer.data["rows"]}
