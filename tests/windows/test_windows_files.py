"""Arguments, paths and outputs of heaptape.exe, and the zip that it comes in."""

import contextlib
import gzip
import os
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from servant_support import eventually
from windows_support import (BUILD, HEAPTAPE_EXE, ROOT, TARGETS, build, heaptape, linux_heaptape,
                             record, report, run, start, windows_path)

TAPES = ROOT / "tests" / "tapes"
TAPE = TAPES / "version1.tape"
FORMATS = ["heaptrack", "massif", "pprof", "folded", "svg", "sqlite"]
SYSTEM_LIBRARIES = {"advapi32", "bcrypt", "kernel32", "msvcrt", "ntdll", "winhttp", "ws2_32"}


def export(source, format_name, out, *options, **settings):
    result = heaptape("export", source, "--format", format_name, "-o", out, *options, **settings)
    assert result.returncode == 0, result.stderr


def both_outputs(*arguments):
    return [program(*arguments, cwd=TAPES, encoding=None, check=True).stdout
            for program in (linux_heaptape, heaptape)]


@pytest.mark.parametrize("name", sorted(path.name for path in TAPES.glob("*.tape")))
@pytest.mark.parametrize("query", [
    [], ["--format", "json"], ["--group-by", "thread,stack"], ["--group-by", "size"],
    ["--rows", "--format", "csv"], ["--group-by", "line", "--sort", "count"],
])
def test_a_tape_from_linux_gives_the_same_report(name, query):
    on_linux, on_windows = both_outputs("report", name, *query)
    assert on_windows == on_linux != b""


@pytest.mark.parametrize("format_name", FORMATS[:-1])
def test_exports_have_the_same_bytes(format_name):
    outputs = both_outputs("export", TAPE.name, "--format", format_name, "-o", "-")
    # The header of gzip names the system.
    on_linux, on_windows = map(gzip.decompress, outputs) if format_name == "pprof" else outputs
    assert on_windows == on_linux != b""


@pytest.mark.parametrize("format_name", ["folded", "sqlite"])
@pytest.mark.parametrize("folder", ["Größe 大 🧵 'x'", "/".join(["long" * 20] * 5)],
                         ids=["letters", "length"])
def test_any_path_will_do(tmp_path, folder, format_name):
    folder = tmp_path / folder
    folder.mkdir(parents=True)
    tape, known, out = folder / "ü.tape", folder / "ü.supp", folder / "ü.out"
    shutil.copy(TAPE, tape)
    known.write_bytes(b"leak:leak\r\n")
    assert report(tape, "--suppressions", known)["total"]["leaked"] == 7384 - 3000
    export(tape, format_name, out)
    first = out.read_bytes()
    export(tape, format_name, out, "--force", "--leaked")
    assert out.read_bytes() != first
    assert set(folder.iterdir()) == {tape, known, out}


def test_arguments_arrive_as_typed(tmp_path):
    (tmp_path / "match").touch()
    for word in ["*", 'a "b" c\\', "大 🧵"]:
        assert f"'{word}' is not a command" in heaptape(word, cwd=tmp_path).stderr


def test_devices_are_no_files(tmp_path):
    export(TAPE, "folded", "NUL", cwd=tmp_path)
    assert "not a regular file" in heaptape("report", "NUL").stderr
    assert not list(tmp_path.iterdir())


def test_a_file_that_another_has_open_is_replaced(tmp_path):
    out = tmp_path / "out"
    out.write_text("old")
    result = run(build("hold_file.c"), out, HEAPTAPE_EXE, "export",
                 TAPE, "--format", "folded", "--force", "-o", out)
    assert (result.returncode, result.stdout) == (0, "old"), result.stderr
    assert "churn" in out.read_text() and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("format_name, number", [
    ("svg", signal.SIGINT), ("sqlite", signal.SIGINT), ("svg", signal.SIGKILL)])
def test_an_interrupted_export_leaves_nothing(tmp_path, format_name, number):
    # A billion events, which the export will not get through.
    head, body = (subprocess.check_output(["zstd"], input=data) for data in (
        b"v 10500 3\ni 1 0\nt 1 0\na 8 1\n", b"+ 0\n- 0\n" * 500000))
    source = tmp_path / "endless"
    source.write_bytes(head + body * 1000)
    with start(HEAPTAPE_EXE, "export", source, "--format", format_name, "-o", tmp_path / "out",
               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        # The scratch file comes after the draft.
        eventually(lambda: len(partial_files(process.pid)) == 2)
        process.send_signal(number)
    eventually(lambda: list(tmp_path.iterdir()) == [source])


def partial_files(pid):
    links = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it closed meanwhile
            links.add(os.readlink(path))
    return {link for link in links if link.endswith(".partial")}


def test_a_reader_that_leaves_early_is_no_news():
    result = run("cmd", "/c", HEAPTAPE_EXE, "report", TAPES / "version1-ring.tape", "--rows",
                 "--top", "0", "|", "cmd", "/c", "echo", "left")
    assert (result.stdout, result.stderr) == ("left\n", "")


def test_a_plugin_can_be_rewritten_as_soon_as_it_is_unloaded(tmp_path, width):
    plugin = build("rewrite_plugin.c", width, ["-shared", "-DPLUGIN"])
    record(tmp_path / "a.tape", build("rewrite_plugin.c", width), plugin, tmp_path / "copy.dll")
    [row] = report(tmp_path / "a.tape", "--size", "3003..3003", "--group-by", "function")["rows"]
    assert (row["function"], row["count"]) == ("plugin_keep", 50)


def test_scratch_files_go_to_the_chosen_folder_and_vanish(tmp_path):
    source, scratch = tmp_path / "in.heaptrack", tmp_path / "ü"
    export(TAPE, "heaptrack", source)
    # Set inside, since Wine itself follows the variable.
    command = ["cmd", "/c", f"set TMPDIR={windows_path(scratch)}&&", HEAPTAPE_EXE, "report", source]
    assert "TMPDIR" in run(*command).stderr
    scratch.mkdir()
    assert "Allocations" in run(*command).stdout
    assert not list(scratch.iterdir())


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip") / "Program Files ü"
    with zipfile.ZipFile(BUILD / "heaptape-windows.zip") as package:
        package.extractall(folder)
    return folder / "heaptape"


def test_the_zip_needs_only_the_system(unpacked):
    files = [*unpacked.glob("*.exe"), *unpacked.glob("*.dll")]
    tables = subprocess.check_output([f"{TARGETS[64]}-objdump", "-p", *files], text=True)
    assert {"kernel32"} < set(re.findall(r"dll name: (\S+)\.dll", tables.lower())) <= (
        SYSTEM_LIBRARIES)


def test_the_zip_records_and_serves(unpacked, tmp_path, width):
    tape = tmp_path / "a.tape"
    result = run(unpacked / "heaptape.exe", "record", "--serve", "0", "-o", tape, "--",
                 build("servant.c", width), input="keep 5\n")
    assert result.returncode == 0, result.stderr
    assert report(tape, "--leaked", "--size", "1001..1001")["total"]["count"] == 5
