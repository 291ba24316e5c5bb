"""DWARF in the modules that mingw builds."""
import os

import pytest

from pe_support import MACHINES, WIDTHS, Module, build_with_mingw
from symbols_support import INLINED, LAYERS, PROGRAMS, names, run


def positions(frames):
    return [(os.path.normpath(frame.file), frame.line) for frame in frames]


def differences(module, answers, addresses):
    return [(hex(address), ours, theirs)
            for address, ours, theirs in zip(addresses, answers, module.oracle(addresses))
            if theirs[0].line and positions(ours) != positions(theirs)]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-Wl,--build-id"])
def test_c(tmp_path, width, flags):
    module = build_with_mingw(tmp_path / "layers.exe", width, flags)
    answers = module.lookup()
    assert INLINED in answers and "scaled" in names(answers)
    assert differences(module, answers, module.code) == []


@pytest.mark.parametrize("width", WIDTHS)
def test_cpp(tmp_path, width):
    module = build_with_mingw(tmp_path / "shop.exe", width, sources=[PROGRAMS / "shop.cpp"])
    answers = module.lookup()
    assert ["shop::Shelf::stock", "shop::reorder", "shop::audit(int, char const*)"] in [
        [frame.function for frame in frames] for frames in answers]
    assert differences(module, answers, module.code) == []


@pytest.mark.parametrize("version", [4, 5])
def test_clang(tmp_path, version):
    target = f"{MACHINES[64]}-w64-mingw32"
    runtime = os.path.dirname(run(f"{target}-gcc-win32", "-print-libgcc-file-name"))
    run("clang", f"--target={target}", "-O2", f"-gdwarf-{version}", "-fuse-ld=lld", f"-L{runtime}",
        *LAYERS, "-o", tmp_path / "layers.exe")
    answers = Module(tmp_path / "layers.exe").lookup()
    # With version 5, clang 14 writes wrong offsets for the names of files.
    compared = slice(None, None, 1 if version == 4 else 2)
    assert [frame[compared] for frame in INLINED] in [
        [frame[compared] for frame in frames] for frames in answers]


def test_paths_of_a_build_on_windows(tmp_path):
    module = build_with_mingw(tmp_path / "layers.exe", 64, f"-fdebug-prefix-map={PROGRAMS}=C:/src")
    assert {frame.file for frames in module.lookup() for frame in frames
            if frame.function == "inner"} == {"C:/src/inner.h"}


@pytest.mark.parametrize("width", WIDTHS)
def test_unstripped_copy_serves_for_a_stripped_program(tmp_path, width):
    (tmp_path / "debug").mkdir()
    full = build_with_mingw(tmp_path / "debug" / "layers.exe", width, "-Wl,--build-id")
    run(f"{MACHINES[width]}-w64-mingw32-strip", full.path, "-o", tmp_path / "layers.exe")
    stripped = Module(tmp_path / "layers.exe")
    assert stripped.size != full.size and not any(stripped.lookup())
    assert INLINED in stripped.lookup(directory=tmp_path / "debug")


@pytest.mark.parametrize("width", WIDTHS)
def test_local_functions_of_libstdcxx_are_named_by_their_sections(tmp_path, width):
    module = build_with_mingw(tmp_path / "shop.exe", width, "-static", [PROGRAMS / "shop.cpp"])
    found = names(module.lookup(module.code[::8]))
    assert "_GLOBAL__sub_I__ZN9__gnu_cxx9__freeresEv" in found
    assert "(anonymous namespace)::pool::free(void*)" in found
