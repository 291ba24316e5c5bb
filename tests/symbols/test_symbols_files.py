"""Finding debug information: separate, compressed, shared and split; and refusing the wrong one."""
import os
import shutil
import struct
import subprocess

import pytest

from symbols_support import (LAYERS, PROGRAMS, Sample, as_input, build, code_addresses, has_lines,
                             id_path, lookup, lookup_command, names, parse_answers, refusal, run,
                             sections, separate)


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path / "bin" / "layers")


def move(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return source.rename(target)


@pytest.mark.parametrize("place", ["bin/x.dbg", "bin/.debug/x.dbg", "search/x.dbg"])
@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_debug_link(tmp_path, place, flags):
    sample = Sample(tmp_path / "bin" / "layers", flags=flags)
    debug = separate(sample.path, tmp_path / place, link=True)
    assert sample.lookup(directory=tmp_path / "search") == sample.expected
    separate(build(tmp_path / "other", flags=flags + " -O1"), debug)
    assert not any(sample.lookup(directory=tmp_path / "search"))


@pytest.mark.parametrize("name", ["by id", "layers.debug", "layers"])
def test_search_directory_with_and_without_the_module(tmp_path, sample, name):
    search = tmp_path / "search"
    debug = separate(sample.path, search / (id_path(sample.identity) if name == "by id" else name))
    assert not any(sample.lookup())
    assert sample.lookup(directory=search) == sample.expected
    sample.path.unlink()
    assert sample.lookup(directory=search) == sample.expected
    separate(build(tmp_path / "other", flags="-O1"), debug)
    assert str(sample.path) in refusal(sample.path, sample.identity, directory=search)


def test_unstripped_copy(tmp_path, sample):
    shutil.copy(sample.path, tmp_path)
    run("strip", sample.path)
    assert sample.lookup(directory=tmp_path) == sample.expected


def test_copy_with_only_a_symbol_table(tmp_path, sample):
    run("strip", "--strip-debug", sample.path, "-o", tmp_path / "layers")
    run("strip", sample.path)
    assert "outer" in names(sample.lookup(directory=tmp_path))


@pytest.mark.parametrize("place", ["by id", "opt/app/x.dbg"])
def test_another_root(tmp_path, sample, place):
    root = tmp_path / "root"
    debug = separate(sample.path, tmp_path / "x.dbg", link=True)
    place = id_path(sample.identity) if place == "by id" else place
    move(debug, root / "usr/lib/debug" / place)
    move(sample.path, root / "versions/2/layers")
    (root / "opt").mkdir()
    (root / "opt/app").symlink_to("/versions/2")  # means something only inside the root
    assert sample.lookup("/opt/app/layers", root=root) == sample.expected
    assert "missing" in refusal("/opt/app/layers", sample.identity)


def test_rebuilt_module(sample):
    with open(sample.path, "rb") as original:
        sample.path.unlink()
        build(sample.path, flags="-O1")
        assert "has changed" in refusal(sample.path, sample.identity)
        command = lookup_command(sample.path, sample.identity, descriptor=original.fileno())
        output = run(*command, input=as_input(sample.addresses), pass_fds=[original.fileno()])
    assert parse_answers(output[len("ready\n"):]) == sample.expected


def test_size_and_time_stand_in_for_a_build_id(tmp_path):
    sample = Sample(tmp_path / "layers", flags="-Wl,--build-id=none")
    size, modified = sample.path.stat().st_size, sample.path.stat().st_mtime_ns
    assert sample.lookup(size=size, modified=modified) == sample.expected
    assert "has changed" in refusal(sample.path, size=size + 1, modified=modified)
    assert "has changed" in refusal(sample.path, size=size, modified=modified + 1)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(tmp_path, method):
    # Large enough for a section to be decompressed in several steps.
    units = [tmp_path / f"unit{index}.c" for index in range(4)]
    for index, unit in enumerate(units):
        unit.write_text("".join(f"int value_{index}_{n};\n" for n in range(4000)))
    sample = Sample(tmp_path / "layers", sources=[LAYERS[0], *units, LAYERS[1]])
    size = sample.path.stat().st_size
    run("objcopy", f"--compress-debug-sections={method}", sample.path)
    assert sample.path.stat().st_size < size
    assert sample.lookup() == sample.expected


def test_zstd_in_several_frames(sample):
    data = bytearray(sample.path.read_bytes())
    for name, section in sections(sample.path).items():
        if name.startswith(".debug_"):
            plain = data[section.offset:section.offset + section.size]
            packed = struct.pack("<IIQQ", 2, 0, len(plain), 1)
            for part in plain[:len(plain) // 2], plain[len(plain) // 2:]:
                packed += subprocess.check_output(["zstd", "-c"], input=part)
            struct.pack_into("<QQQQ", data, section.header + 8, 0x800, 0, len(data), len(packed))
            data += packed
    sample.path.write_bytes(data)
    assert sample.lookup() == sample.expected


@pytest.mark.parametrize("link", ["absolute", "relative"])
@pytest.mark.parametrize("compiler, sources", [("gcc", LAYERS), ("g++", [PROGRAMS / "shop.cpp"])])
def test_dwz_common_file(tmp_path, link, compiler, sources):
    sample = Sample(tmp_path / "bin" / "program", compiler=compiler, sources=sources)
    twin, common = shutil.copy(sample.path, tmp_path / "twin"), tmp_path / "common.debug"
    run("dwz", "-m", common, *(["-r"] if link == "relative" else []), sample.path, twin)
    assert ".gnu_debugaltlink" in sections(sample.path)
    assert sample.lookup() == sample.expected
    move(common, tmp_path / "search" / common.name)
    assert sample.lookup(directory=tmp_path / "search") == sample.expected
    os.mkfifo(common)
    without = sample.lookup()
    assert without != sample.expected and has_lines(without) and "main" in names(without)


@pytest.mark.parametrize("compiler, flags, packer", [
    ("gcc", "-gdwarf-4", "dwp"),
    ("gcc", "-gdwarf-5", None),  # llvm-dwp 14 never finishes on these objects
    ("clang", "-gdwarf-4", "llvm-dwp"), ("clang", "-gdwarf-5", "llvm-dwp"),
    ("clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp"),
])
def test_split_dwarf(tmp_path, compiler, flags, packer):
    plain = Sample(tmp_path / "plain", compiler=compiler, flags=flags)
    run(compiler, "-O2", "-g", "-gsplit-dwarf", *flags.split(), "-c", *LAYERS, cwd=tmp_path)
    program = build(tmp_path / "bin" / "split", compiler, sources=[
        tmp_path / "layers.o", tmp_path / "helper.o"])
    assert code_addresses(program) == plain.addresses
    assert lookup(program, plain.addresses) == plain.expected

    search = tmp_path / "search"
    objects = [move(file, search / file.name) for file in sorted(tmp_path.glob("*.dwo"))]
    assert lookup(program, plain.addresses, directory=search) == plain.expected

    # A FIFO and another unit's file now lie where the compiler left the right ones.
    os.mkfifo(tmp_path / "helper.dwo")
    shutil.copy(search / "helper.dwo", tmp_path / "layers.dwo")
    without = lookup(program, plain.addresses)
    assert has_lines(without) and "outer" in names(without) and "inner" not in names(without)

    if packer:
        run(packer, "-o", f"{program}.dwp", *objects)
        assert lookup(program, plain.addresses) == plain.expected
