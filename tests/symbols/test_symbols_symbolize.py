"""`heaptape symbolize`: what it adds, what it keeps, and what it refuses."""
import resource
import shutil
import signal
import subprocess

import pytest

from symbols_support import (ENVIRONMENT, HEAPTAPE, INLINED, LAYERS_SIZE, PROGRAMS, Frame, build,
                             record, report, run, separate, stack_of)

NAMELESS = Frame(None, None, None)


def symbolize(*arguments, status=0, **options):
    result = subprocess.run([HEAPTAPE, "symbolize", *arguments], capture_output=True, text=True,
                            env=ENVIRONMENT, timeout=60, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


@pytest.fixture
def tape(tmp_path):
    """Of a stripped program, whose debug file is in debug/ and whose original is in full/."""
    program = tmp_path / "layers"
    shutil.copy(build(tmp_path / "full" / "layers"), program)
    separate(program, tmp_path / "debug" / "layers.debug")
    return record(tmp_path / "test.tape", program)


def figures(tape):
    summary = report(tape, "--group-by", "process,thread,module")
    del summary["modules_without_symbols"]
    return summary


@pytest.mark.parametrize("folder", ["debug", "full"])
def test_stripped_program_gains_symbols(tmp_path, tape, folder):
    before, stack = figures(tape), stack_of(tape, LAYERS_SIZE)
    assert stack[:2] == [NAMELESS] * 2
    (tmp_path / "layers").unlink()
    said = symbolize(tape, "--symbols", tmp_path, "--symbols", tmp_path / folder)
    assert f"{tmp_path}/layers: new symbols for " in said
    after = stack_of(tape, LAYERS_SIZE)
    assert after[:3] == INLINED and after[4:-1] == stack[2:-1]
    assert figures(tape) == before and before["complete"]


def test_wrong_or_missing_files_change_nothing(tmp_path, tape):
    original = tape.read_bytes()
    build(tmp_path / "other" / "layers", flags="-O1")
    said = symbolize(tape, "--symbols", tmp_path / "other")
    assert f"{tmp_path}/layers still has no names" in said and "unchanged" in said
    shutil.copy(tmp_path / "other" / "layers", tmp_path)
    assert "has changed since the program ran" in symbolize(tape)
    assert tape.read_bytes() == original


def test_symbols_only_ever_improve(tmp_path, tape):
    (tmp_path / "names").mkdir()
    run("strip", "--strip-debug", tmp_path / "full/layers", "-o", tmp_path / "names/layers")
    assert "names but no lines" in symbolize(tape, "--symbols", tmp_path / "names")
    assert stack_of(tape, LAYERS_SIZE)[0] == Frame("outer", None, None)
    symbolize(tape, "--symbols", tmp_path / "debug")
    best = report(tape, "--group-by", "stack")
    assert stack_of(tape, LAYERS_SIZE)[:3] == INLINED
    symbolize(tape, "--symbols", tmp_path / "names", "-o", tmp_path / "poorer.tape")
    (tmp_path / "layers").unlink()
    assert "no symbols for" not in symbolize(tmp_path / "poorer.tape", "-o", tmp_path / "gone.tape")
    assert report(tmp_path / "gone.tape", "--group-by", "stack") == best


def test_link_and_permissions_stay(tmp_path, tape):
    tape.chmod(0o640)
    (tmp_path / "link").symlink_to(tape)
    files = set(tmp_path.iterdir())
    symbolize(tmp_path / "link", "--symbols", tmp_path / "debug")
    assert (tmp_path / "link").is_symlink() and tape.stat().st_mode & 0o777 == 0o640
    assert stack_of(tape, LAYERS_SIZE)[:3] == INLINED and set(tmp_path.iterdir()) == files


@pytest.mark.parametrize("copy", [False, True])
def test_failed_write_leaves_the_tape_and_nothing_else(tmp_path, tape, copy):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    original, files = tape.read_bytes(), set(tmp_path.iterdir())
    said = symbolize(tape, "--symbols", tmp_path / "debug", *["-o", tmp_path / "copy"] * copy,
                     status=2, preexec_fn=limit_file_size)
    assert "cannot write" in said and "new symbols" not in said
    assert tape.read_bytes() == original and set(tmp_path.iterdir()) == files


@pytest.mark.parametrize("ending, words", [(b"", "no end mark"), (b"?" * 32, "damaged at byte")])
def test_incomplete_tape_is_only_copied(tmp_path, tape, ending, words):
    broken = tape.read_bytes()[:-32] + ending
    tape.write_bytes(broken)
    assert words in symbolize(tape, "--symbols", tmp_path / "debug", status=2)
    copy = tmp_path / "copy.tape"
    symbolize(tape, "--symbols", tmp_path / "debug", "-o", copy)
    assert tape.read_bytes() == broken
    assert stack_of(copy, LAYERS_SIZE)[:3] == INLINED
    assert not report(copy)["complete"] and report(copy)["total"] == report(tape)["total"]


def test_growing_tape_is_left_to_its_recorder(tmp_path):
    host, tape = build(tmp_path / "host", "gcc", "-ldl", [PROGRAMS / "host.c"]), tmp_path / "t.tape"
    with subprocess.Popen([HEAPTAPE, "record", "-o", tape, "--", host, "pause"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=ENVIRONMENT) as recorder:
        assert recorder.stdout.readline() == "paused\n"
        assert "still being written" in symbolize(tape, status=2)
        recorder.communicate("\n", timeout=60)
    assert recorder.returncode == 0 and report(tape)["complete"]


def test_mistakes(tmp_path, tape):
    original = tape.read_bytes()
    for arguments, words in [
        ([], "needs a tape"), ([tape, tape], "takes one tape"), ([tape, "--all"], "--all"),
        ([tmp_path / "layers"], "is not a tape"), ([tape, "-o", tape], "File exists"),
        ([tape, "--symbols", tmp_path / "absent"], "No such file"),
        ([tape, "--symbols", tmp_path / "debug/layers.debug"], "is not a directory"),
    ]:
        assert words in symbolize(*arguments, status=2)
    assert tape.read_bytes() == original
    assert "heaptape symbolize app.tape --symbols" in run(HEAPTAPE, "symbolize", "--help")
