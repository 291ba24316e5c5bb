"""Minidumps that heaptape.exe writes, and those that a crashing program writes of itself."""

import contextlib
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from recorder_support import query, running
from windows_support import (WINE_VARIABLES, build, heaptape, linux_heaptape, report, run,
                             windows_path)


def program(width):
    """64-bit code needs no frame pointers."""
    return build("dumped.c", width, ["-ldbghelp", *["-fomit-frame-pointer"] * (width == 64)])


def symbols(width):
    system = "system32" if width == 64 else "syswow64"
    return program(width).parent, Path(WINE_VARIABLES["WINEPREFIX"]) / "drive_c/windows" / system


def options(folders):
    return [word for folder in folders for word in ("--symbols", folder)]


def row_of(data, tid):
    return next(row for row in data["rows"] if row["thread"]["id"] == tid)


def own_functions(row):
    return [frame["function"] for frame in row["stack"]
            if (frame["file"] or "").endswith("dumped.c")]


@contextlib.contextmanager
def parked(width):
    """Gives the ids of the process and its threads. All must run on afterwards."""
    with running(program(width)) as process:
        yield list(map(int, process.stdout.readline().split()))
        assert process.communicate("alive\n")[0] == "alive\n"


def dump(pid, path, *words):
    result = heaptape("dump", pid, "-o", path, *words)
    assert result.returncode == 0, result.stderr
    return path


def crash(width, kind, path):
    result = run(program(width), kind, path)
    assert result.returncode == 0
    return int(result.stdout.split()[1])


def assert_parked(data, shallow, deep):
    assert data["complete"], data["warnings"]
    row = row_of(data, shallow)
    assert own_functions(row) == ["descend"] * 3 + ["park"]
    assert not row["stack_unfinished"] and not row["stack_cut"]
    assert row_of(data, deep)["stack_cut"]


@pytest.mark.parametrize("words", [[], ["--mini"]], ids=["full", "mini"])
def test_a_running_process_is_dumped_and_reads_the_same_on_linux(width, words, tmp_path):
    with parked(width) as (pid, _, shallow, deep):
        path = dump(pid, tmp_path / "a.dmp", *words)
    assert path.stat().st_mode & 0o007 == 0
    data = report(path)
    assert (data["pid"], data["cause"], data["total"]["count"]) == (pid, None, 3)
    assert all(frame["function"] for frame in row_of(data, shallow)["stack"])
    assert_parked(data, shallow, deep)
    there = report(path, *options(symbols(width)))
    assert there == query(path, *options(symbols(width)))
    assert there["rows"] == data["rows"]


def test_only_a_full_dump_unwinds_without_the_modules(tmp_path):
    with parked(64) as (pid, _, shallow, _):
        full, mini = dump(pid, tmp_path / "full.dmp"), dump(pid, tmp_path / "mini.dmp", "--mini")
    offsets = [[frame["offset"] for frame in row_of(data, shallow)["stack"]]
               for data in (query(full), report(mini))]
    assert offsets[0] == offsets[1]
    data = query(mini)
    assert row_of(data, shallow)["stack_unfinished"] and not data["complete"]
    assert "Stacks end early in" in data["warnings"][0]


@pytest.mark.parametrize("kind, name, words, address, innermost", [
    ("write", "EXCEPTION_ACCESS_VIOLATION", "write to", "0x1230", ["scribble"]),
    ("call", "EXCEPTION_ACCESS_VIOLATION", "address", "0x1230", []),
    ("heap", "STATUS_HEAP_CORRUPTION", "corrupted", None, []),
    ("abort", "STATUS_STACK_BUFFER_OVERRUN", "fail-fast: the program called abort", None, [])])
def test_a_crash_has_its_cause_and_stack(width, kind, name, words, address, innermost, tmp_path):
    tid = crash(width, kind, tmp_path / "a.dmp")
    data = query(tmp_path / "a.dmp", *options(symbols(width)))
    cause = data["cause"]
    assert (cause["name"], cause["address"], cause["thread"]) == (name, address, tid)
    assert words in cause["explanation"] and cause["heap_corruption"] == (kind == "heap")
    assert own_functions(row_of(data, tid)) == [*innermost, "crash", "main"]
    assert not row_of(data, tid)["stack_unfinished"]


def test_threads_modules_and_registers_are_those_that_obj2yaml_reads(width, tmp_path):
    crash(width, "write", tmp_path / "a.dmp")
    text = subprocess.run(["obj2yaml", tmp_path / "a.dmp"], capture_output=True, text=True,
                          check=True).stdout
    data = query(tmp_path / "a.dmp", *options(symbols(width)))

    def numbers(key):
        return [int(found, 16) for found in re.findall(rf"{key}: +(0x\w+)", text)]

    starts = [int(module["start"], 16) for module in data["modules"]]
    assert starts == numbers("Base of Image")
    assert [int(module["end"], 16) - start for module, start in zip(data["modules"], starts)] == \
        numbers("Size of Image")
    assert sorted(row["thread"]["id"] for row in data["rows"]) == sorted(numbers("Thread Id"))
    innermost = row_of(data, numbers("Thread ID")[0])["stack"][0]
    assert starts[0] + innermost["offset"] - numbers("Exception Address")[0] in (0, 1)


def test_a_module_of_another_build_is_not_used_to_unwind(tmp_path):
    tid = crash(64, "write", tmp_path / "a.dmp")
    other = Path(shutil.copy(program(64), tmp_path))
    image = bytearray(other.read_bytes())
    image[struct.unpack_from("<I", image, 0x3c)[0] + 8] ^= 1
    other.write_bytes(image)
    data = query(tmp_path / "a.dmp", *options([tmp_path, symbols(64)[1]]))
    assert row_of(data, tid)["stack_unfinished"]
    assert any("dumped.exe" in text and "another build" in text for text in data["warnings"])


def test_a_cut_dump_is_refused_or_marked(tmp_path):
    crash(64, "write", tmp_path / "a.dmp")
    whole = (tmp_path / "a.dmp").read_bytes()
    statuses = set()
    for size in (4, 31, 100, 400, 5000, len(whole) // 2):
        (tmp_path / "cut.dmp").write_bytes(whole[:size])
        result = linux_heaptape("report", tmp_path / "cut.dmp", "--format", "json")
        statuses.add(result.returncode)
        told = [result.stderr] if result.returncode else json.loads(result.stdout)["warnings"]
        assert any("cut off" in text for text in told)
    assert statuses == {0, 2}


def test_a_process_that_does_not_exist_leaves_no_file(tmp_path):
    result = heaptape("dump", 99999992, "-o", windows_path(tmp_path / "a.dmp"))
    assert result.returncode == 2 and "no such process" in result.stderr
    assert not list(tmp_path.iterdir())
