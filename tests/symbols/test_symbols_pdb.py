"""What PDBs, COFF symbols and exports say about Windows modules."""
import re
import struct
import subprocess

import pytest

from pdb_oracle import as_printed, inlined_calls
from pe_support import (MACHINES, WIDTHS, build_depot, build_with_mingw, read_streams,
                        write_streams)
from symbols_support import DRIVER, PROGRAMS, has_lines, lookup_command, marked, names, run

INLINED = [marked("depot::Crate<char,3>::fill", "depot.cpp", "fill allocates"),
           marked("depot::stack", "depot.cpp", "stack calls"),
           marked("depot::`anonymous namespace'::hidden", "depot.cpp", "hidden calls")]
C_NAMES = {"by_cdecl", "_underscored", "by_stdcall", "by_fastcall", "by_vectorcall"}
DEBUG_STREAM = 3


def as_clang_spells(name):
    """Its PDBs differ from those of Microsoft's compiler in constructors and in some types."""
    name = name.replace("wchar_t const", "const wchar_t").replace("__int64", "long long")
    return name.removesuffix("<char,3>")


def outermost(answers):
    return [frames[-1].function if frames else "" for frames in answers]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -gcolumn-info -ffunction-sections"])
def test_agrees_with_llvm(tmp_path, width, flags):
    module = build_depot(tmp_path, width, flags)
    answers = module.lookup()
    assert INLINED in answers and C_NAMES <= names(answers)
    assert [as_printed(frames[:-1]) for frames in answers] == inlined_calls(module, module.code)
    for ours, theirs in zip(answers, module.oracle()):
        if not theirs[-1].line:
            continue  # padding
        # Where it can, llvm-symbolizer gives the real function's symbol instead of its name.
        assert [frame.function for frame in ours[:-1]] == [frame.function for frame in theirs[:-1]]
        assert (ours[-1].file, ours[-1].line) == (theirs[-1].file, theirs[-1].line)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kind", ["public symbols", "exports"])
def test_undecorated_names_are_those_of_the_pdb(tmp_path, width, kind):
    expected = outermost(build_depot(tmp_path / "full", width).lookup())
    module = build_depot(tmp_path / "bare", width, "-g0")
    if kind == "exports":
        module.pdb.unlink()
    answers = module.lookup()
    assert not has_lines(answers) and len(answers) == len(expected)
    for ours, right in zip(outermost(answers), expected):
        if "hidden" in right or "lambda" in right:
            # Neither exported nor public. On x86, only the look of the code tells that.
            assert ours == "" or (width, kind) == (32, "public symbols") or right == ""
        elif right:
            assert as_clang_spells(ours) == right


@pytest.mark.parametrize("width", WIDTHS)
def test_coff_symbols(tmp_path, width):
    module = build_with_mingw(tmp_path / "shop.exe", width, "-Wl,--strip-debug",
                              [PROGRAMS / "shop.cpp"])
    answers = module.lookup()
    assert not has_lines(answers)
    assert {"main", "shop::order<double>(int)", "__tmainCRTStartup"} <= names(answers)
    table = run(f"{MACHINES[width]}-w64-mingw32-nm", "-C", module.path)
    listed = re.findall(r"^(\w+) [tT] (shop::.*)", table, re.M)
    assert len(listed) >= 3
    for address, name in listed:
        frame, = answers[int(address, 16) - module.base - module.code.start]
        assert frame.function.split("(")[0] == name.split("(")[0]


def test_module_without_any_symbols(tmp_path):
    assert not any(build_with_mingw(tmp_path / "bare.exe", flags="-s").lookup())


@pytest.mark.parametrize("symbol, name", [
    ("??2@YAPEAX_K@Z", "operator new"),
    ("??_U@YAPAXI@Z", "operator new[]"),
    ("??_GShop@@UEAAPEAXI@Z", "Shop::`scalar deleting destructor'"),
    ("??__Eshelves@shop@@YAXXZ", "`dynamic initializer for 'shop::shelves''"),
    ("?run@Pass@?A0x1234abcd@@QEAAXXZ", "`anonymous namespace'::Pass::run"),
    ("??R<lambda_1>@?1??load@@YAXH@Z@QEBA@XZ", "load::__l2::<lambda_1>::operator()"),
    ("?_Tidy@?$vector@HV?$allocator@H@std@@@std@@AEAAXXZ",
     "std::vector<int,std::allocator<int> >::_Tidy"),
    ("??$call@P6AHPEBDZZ@@YAXXZ", "call<int (*)(char const *,...)>"),
    ("_ZN4shop5auditEi", "shop::audit(int)"),
    ("?cut@Sho", "?cut@Sho"), ("?", "?"), ("@", "@"), ("??0@@", "??0@@")])
def test_undecorating(symbol, name):
    assert run(DRIVER, "undecorate", input=symbol + "\n") == name + "\n"


@pytest.mark.parametrize("width", WIDTHS)
def test_build_id(tmp_path, width):
    def has(module, identity):
        return run(DRIVER, "has-build-id", module.path, identity) == "yes\n"

    module, plain = build_depot(tmp_path, width), build_with_mingw(tmp_path / "plain.exe", width)
    assert (len(module.identity), len(plain.identity)) == (60, 20)
    assert has(module, module.identity) and has(plain, plain.identity)
    assert not has(module, module.identity[:20]) and not has(plain, module.identity)
    for position in 2, 6, 10, 26:
        other = bytearray.fromhex(module.identity)
        other[position] ^= 1
        assert not has(module, other.hex())


@pytest.mark.parametrize("block, hole", [(512, 0), (4096, 0), (16384, 5 << 30)])
def test_block_sizes_scattered_blocks_and_far_offsets(tmp_path, block, hole):
    module = build_depot(tmp_path)
    expected = module.lookup()
    write_streams(module.pdb, read_streams(module.pdb), block, hole)
    assert module.lookup() == expected


def test_only_the_needed_parts_are_read(tmp_path):
    source = tmp_path / "bulk.c"
    source.write_text("".join(
        f"struct s{n} {{ int a; }}; int f{n}(struct s{n} *s) {{ return s->a; }}\n"
        for n in range(8000)))
    run("clang", "--target=x86_64-pc-windows-msvc", "-g", "-gcodeview", "-c", source, "-o",
        tmp_path / "bulk.obj")
    module = build_depot(tmp_path, link_flags=str(tmp_path / "bulk.obj"))
    addresses = [address for address, frames in zip(module.code, module.lookup())
                 if frames == INLINED]
    trace = subprocess.run(
        ["strace", "-P", module.pdb, "-e", "trace=pread64,read,mmap",
         *lookup_command(module.path, module.identity)],
        input=f"{addresses[0]:x}\n", capture_output=True, text=True, check=True)
    assert INLINED[0].function in trace.stdout
    read = sum(map(int, re.findall(r"= (\d+)$", trace.stderr, re.M)))
    assert 0 < read < module.pdb.stat().st_size / 50


def test_age_is_that_of_the_debug_stream(tmp_path):
    module = build_depot(tmp_path)
    streams = read_streams(module.pdb)
    streams[1][8] += 1  # as after source indexing
    write_streams(module.pdb, streams)
    assert INLINED in module.lookup()
    streams[DEBUG_STREAM][8] += 1
    write_streams(module.pdb, streams)
    assert not has_lines(module.lookup())


def test_code_that_was_rearranged_after_linking(tmp_path):
    module = build_depot(tmp_path)
    expected, streams = module.lookup(), read_streams(module.pdb)
    half, start = len(module.code) // 2, 0x50000
    rest = len(module.code) - half
    streams.append(struct.pack("<6I", start, module.code[half], start + rest, module.code[0],
                               start + len(module.code), 0))
    debug = streams[DEBUG_STREAM]
    table = len(debug) - struct.unpack_from("<I", debug, 48)[0]
    struct.pack_into("<H", debug, table + 6, len(streams) - 1)
    debug[table + 20:table + 22] = debug[table + 10:table + 12]
    write_streams(module.pdb, streams)
    module.path.unlink()
    answers = module.lookup(range(start, start + len(module.code) + 1))
    assert answers == expected[half:] + expected[:half] + [[]]
