"""Names, lines and sites on the tapes of Windows programs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from windows_support import (FLAGS, PROGRAMS, ROOT, TARGETS, build, heaptape, linux_heaptape,
                             record, report, windows_path)

sys.path.append(str(ROOT / "tests" / "symbols"))
from pe_support import Module, symbol_server  # noqa: E402

SIZE = 5 << 20
SITES = {"by_malloc", "by_calloc", "by_aligned_malloc", "by_strdup", "by_new", "by_vector",
         "by_heap_alloc", "by_local_alloc", "by_global_alloc", "by_task_alloc", "by_basic_string"}


def line_of(mark, source="shelf.c"):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(mark))


NAMED = [("take_block", line_of("takes a block")), ("stock", line_of("stocks")),
         ("main", line_of("orders"))]


def build_shelf(folder, width, *flags):
    """Builds order.exe and shelf.dll with PDBs, and then renames the build folder."""
    work = folder.with_name("build")
    work.mkdir()
    library = subprocess.check_output([f"{TARGETS[width]}-gcc-win32", "-print-libgcc-file-name"])
    for output, more in ("shelf.dll", ["-DLIBRARY", "-shared"]), ("order.exe", ["shelf.dll"]):
        subprocess.run(["clang", f"--target={TARGETS[width]}", *FLAGS, "-gcodeview", "-fuse-ld=lld",
                        f"-L{Path(library.decode().strip()).parent}", "-s", *flags,
                        f"-Wl,--pdb={(work / output).with_suffix('.pdb')}", PROGRAMS / "shelf.c",
                        *more, "-o", output], cwd=work, check=True)
    return work.rename(folder)


def own_frames(tape):
    row, = report(tape, "--size", f"{SIZE}..{SIZE}", "--group-by", "stack")["rows"]
    assert row["size"] == SIZE
    return [frame for frame in row["stack"] if frame["module"].endswith(("shelf.dll", "order.exe"))]


def named(tape, count=3):
    return [(frame["function"], frame["line"]) for frame in own_frames(tape)[:count]]


@pytest.fixture
def shipped(tmp_path, width):
    return build_shelf(tmp_path / "Étagère x", width)


@pytest.fixture
def bare(tmp_path, shipped):
    """The tape of a run without the PDBs, which are in tmp_path/pdbs, with names in capitals."""
    (tmp_path / "pdbs").mkdir()
    for pdb in shipped.glob("*.pdb"):
        pdb.rename(tmp_path / "pdbs" / pdb.name.upper())
    record(tmp_path / "bare.tape", shipped / "order.exe")
    return tmp_path / "bare.tape"


def test_pdbs_beside_their_modules_after_the_build_folder_is_gone(tmp_path, shipped):
    record(tmp_path / "t.tape", shipped / "order.exe")
    assert named(tmp_path / "t.tape") == NAMED
    assert own_frames(tmp_path / "t.tape")[0]["file"] == str(PROGRAMS / "shelf.c")


def test_stale_pdb_of_the_same_name(tmp_path, width, shipped):
    shutil.copy(build_shelf(tmp_path / "other", width, "-O0") / "order.pdb", shipped)
    tape = tmp_path / "t.tape"
    record(tape, shipped / "order.exe")
    assert named(tape) == NAMED[:2] + [(None, None)]
    for command in "report", "symbolize":
        result = heaptape(command, tape)
        assert "order.pdb was not used: it belongs to another build" in " ".join(
            (result.stdout + result.stderr).split())


def test_without_pdbs_exports_and_offsets_remain(bare):
    assert named(bare, 2) == [("stock", None), (None, None)]
    row, = report(bare, "--size", f"{SIZE}..", "--group-by", "function")["rows"]
    assert (row["function"], row["size"], row["count"]) == ("stock", SIZE, 1)


@pytest.mark.parametrize("symbolizer", [heaptape, linux_heaptape])
def test_symbolize_with_only_the_pdbs(tmp_path, shipped, bare, symbolizer):
    shutil.rmtree(shipped)
    result = symbolizer("symbolize", bare, "--symbols", tmp_path / "pdbs")
    assert result.returncode == 0, result.stderr
    assert named(bare) == NAMED


def test_symbol_server(tmp_path, shipped, bare):
    files = {}
    for module in map(Module, [shipped / "shelf.dll", shipped / "order.exe"]):
        name = module.pdb.name
        files[f"/s/{name}/{module.pdb_key()}/{name}"] = f"/moved/{name}"
        files[f"/moved/{name}"] = (tmp_path / "pdbs" / name.upper()).read_bytes()
    with symbol_server(files) as (url, requests):
        variables = {"_NT_SYMBOL_PATH": f"srv*{windows_path(tmp_path / 'é' / 'cache')}*{url}/s"}
        assert heaptape("symbolize", bare, variables=variables).returncode == 0
        record(tmp_path / "t.tape", shipped / "order.exe", variables=variables)
    assert named(bare) == named(tmp_path / "t.tape") == NAMED
    assert sorted(path for path in requests if path in files) == sorted(files)
    assert len(list(tmp_path.glob("é/cache/*/*/*"))) == 2


def test_server_that_is_down_is_named(tmp_path, bare):
    with symbol_server({}) as (url, _):
        variables = {"_NT_SYMBOL_PATH": f"srv*{windows_path(tmp_path / 'cache')}*{url}"}
    result = heaptape("symbolize", bare, variables=variables)
    assert result.returncode == 0 and result.stderr.count(f"from {url}: the connection") == 1


def test_symbols_of_a_linux_program_are_refused(tmp_path):
    tape = tmp_path / "t.tape"
    assert linux_heaptape("record", "-o", tape, "--", "ls").returncode == 0
    result = heaptape("symbolize", tape)
    assert result.returncode == 0 and "Run 'heaptape symbolize' on Linux" in result.stderr


@pytest.mark.parametrize("flags", [[], ["-Wl,--strip-debug"]], ids=["dwarf", "coff"])
def test_sites_are_the_programs_own_and_the_runtime_is_set_apart(tmp_path, width, flags):
    tape = tmp_path / "t.tape"
    record(tape, build("sites.cpp", width, ["-lole32", "-loleaut32", *flags]))
    leaks = report(tape, "--leaked", "--group-by", "function,line")
    lines = {row["function"]: row["line"] for row in leaks["rows"]
             if row["size"] > row["runtime_kept"]}
    assert set(lines) == SITES and leaks["total"]["runtime_kept"] > 0
    if not flags:
        assert lines["by_malloc"].endswith(f"sites.cpp:{line_of('is called', 'sites.cpp')}")
    row, = report(tape, "--table", "vm", "--size", "7M..7M", "--group-by", "function")["rows"]
    assert row["function"] == "by_virtual_alloc"
