"""Functions, lines and inlined frames, checked against llvm-symbolizer and against the sources."""
import os
import pathlib

import pytest

from symbols_support import (INLINED, LAYERS, PROGRAMS, build, build_id, code_addresses, demangle,
                             functions, id_path, lookup, marked, names, oracle, run, sections)

SHOP = [PROGRAMS / "shop.cpp"]


def positions(frames):
    return [(os.path.normpath(frame.file), frame.line) for frame in frames if frame.file]


def check_against_oracle(program, addresses, reference=None, real_names=True):
    ours, theirs = lookup(program, addresses), oracle(reference or program, addresses)
    symbols = sorted(names(theirs))
    readable = dict(zip(symbols, demangle(symbols)))
    compared = 0
    for address, got, expected in zip(addresses, ours, theirs):
        # Between functions, llvm-symbolizer gives at most a bare name from the symbol table.
        if not expected[0].line and "/" not in expected[0].file:
            continue
        compared += 1
        assert positions(got) == positions(expected), hex(address)
        for mine, other in zip(got if real_names else got[:-1], expected):
            # Where there is no linkage name, llvm-symbolizer gives the name without its scopes.
            name = readable[other.function]
            assert mine.function == name or mine.function.endswith("::" + name), hex(address)
    assert compared > len(addresses) // 2
    assert max(map(len, ours)) >= 3


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-2"), ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5 -no-pie"), ("gcc", "-flto"),
    ("gcc", "-gdwarf64"), ("gcc", "-O0"), ("clang", "-gdwarf-4 -no-pie"), ("clang", "-gdwarf-5"),
    ("clang", "-flto -fuse-ld=lld"), ("clang", "-flto=thin -fuse-ld=lld"),
    ("clang", "-gline-tables-only"),
])
def test_c(tmp_path, compiler, flags):
    program = build(tmp_path / "layers", compiler, flags)
    check_against_oracle(program, code_addresses(program))


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("g++", "-flto"), ("clang++", "-gdwarf-4"),
    ("clang++", "-gdwarf-5 -ffunction-sections -fuse-ld=lld"),
])
def test_cpp(tmp_path, compiler, flags):
    program = build(tmp_path / "shop", compiler, flags, SHOP)
    addresses = code_addresses(program)
    check_against_oracle(program, addresses)
    found = names(lookup(program, addresses))
    assert {"shop::audit(int, char const*)", "shop::order<double>(int)"} <= found
    assert {"shop::reorder", "shop::(anonymous namespace)::Shelf::stock"} <= {
        name.removesuffix("(int)") for name in found}


@pytest.mark.parametrize("flags, method", [
    ([], "::fill"), (["-Csymbol-mangling-version=v0"], "<orchard::Basket<u32>>::fill")])
def test_rust(tmp_path, flags, method):
    program = tmp_path / "orchard"
    run("rustc", "-O", "-g", *flags, PROGRAMS / "orchard.rs", "-o", program)
    addresses = code_addresses(program)
    check_against_oracle(program, addresses, real_names=False)
    own = [extent[0] for name, extent in functions(program).items() if "orchard" in name]
    found = names(lookup(program, own))
    assert "orchard::harvest" in found
    assert any(name.endswith(method) for name in found)


def test_libc_with_the_systems_debug_file():
    libc = pathlib.Path(run("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    debug = pathlib.Path("/usr/lib/debug") / id_path(build_id(libc))
    assert debug.exists(), "install libc6-dbg"
    addresses = code_addresses(debug, 1500)
    for got, expected in zip(lookup(libc, addresses), oracle(debug, addresses)):
        if expected[0].file:
            assert [frame.line for frame in got] == [frame.line for frame in expected]
    exported = {name.split("@")[0]: extent for name, extent in functions(libc, "-D").items()}
    wanted = ["strdup", "malloc", "free", "fopen", "getline", "__libc_start_main"]
    answers = lookup(libc, [exported[name][0] for name in wanted])
    assert [frames[-1].function for frames in answers] == wanted


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_inlined_frame_has_its_own_file(tmp_path, compiler):
    program = build(tmp_path / "layers", compiler)
    assert INLINED in lookup(program, functions(program)["outer"])


def test_units_with_and_without_address_tables(tmp_path):
    run("clang", "-O2", "-g", "-c", LAYERS[1], "-o", tmp_path / "helper.o")
    assert ".debug_aranges" not in sections(tmp_path / "helper.o")
    program = build(tmp_path / "layers", sources=[LAYERS[0], tmp_path / "helper.o"])
    check_against_oracle(program, code_addresses(program))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-fuse-ld=gold"), ("clang", "-fuse-ld=lld"),
])
def test_discarded_functions_name_nothing(tmp_path, compiler, flags):
    flags += " -ffunction-sections -Wl,--gc-sections,--undefined=survivor"
    program = build(tmp_path / "layers", compiler, flags, [PROGRAMS / "discarded.c", *LAYERS])
    extents = functions(program)
    assert "never_linked" not in extents and extents["survivor"][0] < 10000
    answers = lookup(program, range(10000))
    assert not [name for name in names(answers) if "never" in name]
    from_its_file = {address for address, frames in enumerate(answers)
                     if any(frame.file.endswith("discarded.c") for frame in frames)}
    assert from_its_file == set(extents["survivor"])
    assert answers[extents["survivor"][0]] == [marked("survivor", "discarded.c", "survivor reads")]
