"""`heaptape record --dump-on-crash`."""

import os
import re
import resource
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest
from dump_support import allow_cores, assert_as_in_gdb, build, faulting, names, read
from record_support import (HEAPTAPE, TAPE, assert_as_bare, finish, in_namespaces, read_line,
                            record, report, run, started)

FLAGS = ["--dump-on-crash"]


def forbid_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def dumps(folder="."):
    return sorted(Path(folder).glob("heaptape-crash.*"))


def crash(*command, flags=FLAGS, **options):
    """Records a command, which must behave as it does bare."""
    options.setdefault("preexec_fn", forbid_cores)
    bare = run(*command, **options)
    result = record(*command, flags=flags, **options)
    assert_as_bare(result, bare)
    return result


def crashes_on_tape():
    return report()["crashes"]


@pytest.mark.parametrize("how, cause, function", [
    ("segv", "SIGSEGV", "store"), ("null-call", "SIGSEGV", "fail"), ("abort", "SIGABRT", "fail"),
    ("divide", "SIGFPE", "fail"), ("trap", "SIGILL", "fail"), ("overflow", "SIGSEGV", "recurse"),
    ("thread-overflow", "SIGSEGV", "recurse_plainly"), ("raise-again", "SIGSEGV", "store"),
    ("one-shot", "SIGSEGV", "store"), ("abort-handled", "SIGABRT", "handle_and_fail"),
    ("double-free", "SIGABRT", "free_twice")])
def test_crash_is_dumped_and_on_the_tape(how, cause, function):
    result = crash(build("crash.c"), how)
    (path,) = dumps()
    assert path.name in result.err and stat.S_IMODE(path.stat().st_mode) == 0o600
    answer = read(path)
    assert answer["cause"]["name"] == cause and function in names(faulting(answer))
    assert answer["tape"] == str(Path(TAPE).resolve()) and answer["total"]["count"] >= 3
    (noted,) = crashes_on_tape()
    assert (noted["cause"], noted["dump"]) == (cause, str(path.resolve()))
    assert function in names(noted) and names(noted)[-3:] == names(faulting(answer))[-3:]
    assert report()["complete"]


@pytest.mark.parametrize("how", ["segv", "abort", "raise-again"])
def test_gdb_sees_the_fault_and_not_the_handler(how):
    crash(build("crash.c"), how)
    answer = assert_as_in_gdb(build("crash.c"), dumps()[0])
    assert answer["cause"]["address"] == (None if how == "abort" else "0x10")


def test_system_still_writes_its_own_core_of_the_fault():
    run(build("crash.c"), "segv", preexec_fn=allow_cores)
    bare = [(read(path)["cause"]["address"], names(faulting(read(path))), path.unlink())
            for path in Path().glob("core*")]
    record(build("crash.c"), "segv", flags=FLAGS, preexec_fn=allow_cores)
    assert bare == [(read(path)["cause"]["address"], names(faulting(read(path))), path.unlink())
                    for path in Path().glob("core*")]
    assert len(dumps()) == 1


@pytest.mark.parametrize("how", ["recover", "dispositions"])
def test_program_that_goes_on_notices_nothing(how):
    assert crash(build("crash.c"), how).status == 0
    assert dumps() == [] and crashes_on_tape() == []


def test_dump_finds_its_tape_after_both_have_moved():
    crash(build("crash.c"), "use-after-free")
    Path("moved").mkdir()
    for path in (TAPE, *dumps()):
        shutil.move(path, "moved")
    (block,) = read(dumps("moved")[0])["blocks"]
    assert (block["relation"], names(block)[0]) == ("inside", "make_victim")
    Path("moved", TAPE).unlink()
    assert "is gone" in read(dumps("moved")[0])["warnings"][0]


def test_stack_in_a_library_that_never_allocated():
    crash(build("crash.c"), build("plugin.c", "-shared", "-fPIC", name="plugin.so"))
    assert names(crashes_on_tape()[0])[:3] == ["plugin_store", "fail", "main"]


def test_children_are_dumped_and_the_newest_kept():
    Path("dumps").mkdir()
    Path("dumps/heaptape-crash.notes.core").touch()
    crash("sh", "-c", f"{build('crash.c')} children",
          flags=["--dump-on-crash=dumps", "--keep", "2"])
    written = [Path(noted["dump"]).name for noted in crashes_on_tape()]
    assert len(written) == 4
    assert [path.name for path in dumps("dumps")] == [*written[2:], "heaptape-crash.notes.core"]


@pytest.mark.parametrize("flags", [["--ring", "1M"], ["--live"], ["--no-heap"], ["--sample", "1M"]])
def test_other_kinds_of_recording(flags):
    crash(build("crash.c"), "thread-overflow", flags=FLAGS + flags)
    table = ["--table", "vm"] if flags == ["--no-heap"] else []
    assert names(report(*table)["crashes"][0])[0] == "recurse_plainly"
    assert read(dumps()[0])["cause"]["explanation"] == "stack overflow"


@pytest.mark.parametrize("how, number", [("segv", signal.SIGSEGV), ("overflow", signal.SIGSEGV),
                                         ("abort-handled", signal.SIGABRT)])
@pytest.mark.parametrize("detach", [False, True])
def test_after_an_attach(how, number, detach):
    with started(build("crash.c"), how, "wait", preexec_fn=forbid_cores) as process:
        read_line(process.stdout)
        with started(HEAPTAPE, "record", "-o", TAPE, "--pid", process.pid, *FLAGS) as recorder:
            assert "attached" in read_line(recorder.stderr)
            if detach:
                recorder.send_signal(signal.SIGINT)
                recorder.wait()
            assert finish(process, "\n").status == -number
            assert finish(recorder).status == 0
    assert len(dumps()) == len(crashes_on_tape()) == (0 if detach else 1)


def test_process_in_another_namespace():
    crash(*in_namespaces("--pid", "--fork"), "sh", "-c", f"{build('crash.c')} segv; echo $?")
    assert names(faulting(read(dumps()[0])))[0] == "store"


def test_runtimes_with_handlers_of_their_own():
    crash(sys.executable, "-X", "faulthandler", "-c",
          "import ctypes, os; os.close(2); ctypes.string_at(8)")
    assert read(dumps()[0])["cause"]["address"] == "0x8"


def test_runtime_that_lives_on_faults_leaves_no_dump():
    """V8 checks the bounds of WebAssembly's memory by catching SIGSEGV."""
    reader = "0061736d010000000105016000017f030201000503010001070501016600000a09010700417f2802000b"
    script = (f"const code = new WebAssembly.Module(Buffer.from('{reader}', 'hex'));"
              "try { new WebAssembly.Instance(code).exports.f() }"
              "catch (error) { console.log(error.name) }")
    assert crash("node", "-e", script).out == "RuntimeError\n" and dumps() == []


def test_threads_that_crash_together_leave_one_dump():
    crash(build("crash.c"), "together")
    assert len(dumps()) == len(crashes_on_tape()) == 1


def test_failed_dump_is_told_and_the_crash_still_noted():
    def limit():
        forbid_cores()
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    result = crash(build("crash.c"), "segv", preexec_fn=limit)
    assert re.search("has no dump: .*more room", result.err) and os.listdir() == [TAPE]
    (noted,) = crashes_on_tape()
    assert noted["dump"] is None and names(noted)[0] == "store"


def test_folder_that_takes_no_files_is_refused_at_once():
    result = record("echo", "ran", flags=["--dump-on-crash=missing/too"])
    assert (result.status, result.out) == (125, "") and "cannot write dumps" in result.err
