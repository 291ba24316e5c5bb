"""The symbols that `heaptape record` puts on a tape, whatever becomes of the files."""
import shutil
import subprocess
import sys

import pytest

from symbols_support import (ENVIRONMENT, HEAPTAPE, HERE, INLINED, LAYERS_SIZE, PROGRAMS, build,
                             build_id, marked, record, report, run, separate, stack_of)


def plugin(path, name, size, flags=""):
    return build(path, flags=f"-shared -fPIC -DNAME={name} -DSIZE={size} {flags}",
                 sources=[PROGRAMS / "plugin.c"])


def check_plugin(tape, name, size):
    assert stack_of(tape, size)[0] == marked(name, "plugin.c", "plugin allocates")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build(tmp_path_factory.mktemp("host") / "host", flags="-ldl",
                 sources=[PROGRAMS / "host.c"])


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("gcc", "-no-pie -gz"), ("gcc", "-gsplit-dwarf"), ("clang", "")])
def test_inlined_functions_of_three_files(tmp_path, compiler, flags):
    program = build(tmp_path / "bin" / "layers", compiler, flags)
    tape = record(tmp_path / "test.tape", program)
    shutil.rmtree(program.parent)
    stack = stack_of(tape, LAYERS_SIZE)
    assert stack[:3] == INLINED and stack[3].function == "main"


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(tmp_path, flags):
    run("rustc", "-O", "-g", *flags, PROGRAMS / "orchard.rs", "-o", tmp_path / "orchard")
    tape = record(tmp_path / "test.tape", tmp_path / "orchard")
    rows = report(tape, "--group-by", "stack", "--stack", "orchard::Basket.*::fill$")["rows"]
    row, = rows
    own = [frame for frame in row["stack"] if (frame["file"] or "").endswith("orchard.rs")]
    assert own[0]["function"].endswith("::fill") and own[-1]["function"] == "orchard::main"
    assert not [frame for frame in row["stack"]
                if (frame["function"] or "").startswith(("_ZN", "_R"))]


def test_libraries_that_take_turns_at_one_address(tmp_path, host):
    first = plugin(tmp_path / "a.so", "early", 7001)
    second = plugin(tmp_path / "b.so", "later", 7002)
    tape = record(tmp_path / "test.tape", host, "load", first, "unload", "load", second, "unload")
    check_plugin(tape, "early", 7001)
    check_plugin(tape, "later", 7002)


def test_library_loaded_by_a_relative_path(tmp_path, host):
    plugin(tmp_path / "lib" / "a.so", "nearby", 7001)
    tape = record(tmp_path / "test.tape", "sh", "-c", f"cd lib && exec {host} load ./a.so")
    check_plugin(tape, "nearby", 7001)


@pytest.mark.parametrize("unload", [[], ["unload"]], ids=["loaded", "unloaded"])
def test_deleted_library(tmp_path, host, unload):
    library = plugin(tmp_path / "a.so", "doomed", 7001)
    tape = record(tmp_path / "test.tape", host, "load", library, *unload, "run", "rm a.so")
    check_plugin(tape, "doomed", 7001)


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_rebuilt_library(tmp_path, host, flags):
    library = plugin(tmp_path / "a.so", "early", 7001, flags)
    plugin(tmp_path / "b.so", "later", 7002, flags)
    tape = record(tmp_path / "test.tape", host, "load", library, "unload", "run", "mv b.so a.so",
                  "load", library)
    check_plugin(tape, "early", 7001)
    check_plugin(tape, "later", 7002)


def test_library_overwritten_in_place_never_gets_the_new_names(tmp_path, host):
    library = plugin(tmp_path / "a.so", "early", 7001)
    plugin(tmp_path / "b.so", "later", 7002)
    tape = record(tmp_path / "test.tape", host, "load", library, "unload", "run", "cp b.so a.so",
                  "load", library)
    assert stack_of(tape, 7001)[0].function in ("early", None)
    check_plugin(tape, "later", 7002)


@pytest.mark.parametrize("debug", ["inside", "separate"])
def test_another_mount_namespace(tmp_path, debug):
    program = build(tmp_path / "image" / "layers")
    if debug == "separate":
        separate(program, tmp_path / "image" / "x.dbg", link=True)
    build(tmp_path / "app" / "layers", flags="-O1")  # what that path means outside
    script = "mount -t tmpfs none app && mv image/* app && exec app/layers"
    tape = record(tmp_path / "test.tape", "unshare", "-Urm", "sh", "-c", script)
    stacks = report(tape, "--group-by", "stack", "--stack", "^outer$")["rows"]
    assert [[frame["line"] for frame in row["stack"][:3]] for row in stacks] == [
        [frame.line for frame in INLINED]]


@pytest.mark.parametrize("command", ["record", "symbolize"])
def test_debuginfod(tmp_path, command):
    program, tape = build(tmp_path / "layers"), tmp_path / "test.tape"
    separate(program, tmp_path / "served" / "layers.debug")
    arguments = ["-o", tape, "--", program] if command == "record" else [record(tape, program)]
    subprocess.run(
        ["unshare", "-rn", sys.executable, HERE / "serve_and_run.py", tmp_path / "served",
         build_id(program), HEAPTAPE, command, *arguments],
        check=True, timeout=60, env={**ENVIRONMENT, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "c")})
    assert stack_of(tape, LAYERS_SIZE)[:3] == INLINED
