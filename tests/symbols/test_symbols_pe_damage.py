"""Windows modules, PDBs and symbols that are cut or corrupt, read under ASan and UBSan."""
import os
import random
import re
import subprocess

import pytest

from pe_support import WIDTHS, build_depot, build_with_mingw, read_streams, write_streams
from symbols_support import ENVIRONMENT, HERE, as_input, lookup_command, run

ROUNDS = int(os.environ.get("HEAPTAPE_CORRUPTIONS", 150))
SOURCES = ["base/*.c", "os/linux/file.c", "os/linux/path.c", "os/linux/draft.c", "os/linux/clock.c",
           "symbols/pe/*.c", "symbols/pdb/*.c", "symbols/linux/*.c", "symbols/windows/no_elf.c",
           "symbols/symbol_file.c", "symbols/module_probe.c", "symbols/range_index.c",
           "symbols/dwarf_lines.c", "symbols/demangle.c",
           "symbols/undecorate.c", "symbols/microsoft_names.c"]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    source, program = HERE.parents[1] / "src", tmp_path_factory.mktemp("sanitized") / "driver"
    run("gcc", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GNU_SOURCE",
        f"-I{source}", HERE.parent / "unit" / "symbols_driver.c",
        *(file for pattern in SOURCES for file in source.glob(pattern)),
        "-liberty", "-o", program)
    return program


def survives(driver, module, addresses=None, **variables):
    """Returns the answers."""
    result = subprocess.run([driver, *lookup_command(module.path, module.identity)[1:]],
                            input=as_input(addresses or module.code[::3]).encode(), timeout=60,
                            capture_output=True, env={**ENVIRONMENT, **variables})
    assert result.returncode in (0, 3), result.stderr.decode(errors="replace")
    return result.stdout


def corrupt(original, span, chance):
    data = bytearray(original)
    for _ in range(chance.choice([1, 3, 20])):
        place, width = chance.choice(span), chance.choice([1, 1, 2, 4])
        place -= place % width
        value = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
        data[place:place + width] = bytes([value]) * len(data[place:place + width])
    return data


def test_cut_files(tmp_path, driver):
    module = build_depot(tmp_path)
    for file, step in (module.pdb, 4001), (module.path, 101):
        for size in reversed(range(0, file.stat().st_size, step)):
            os.truncate(file, size)
            assert b"depot.cpp" not in survives(driver, module)


def test_corrupt_container(tmp_path, driver):
    module, chance = build_depot(tmp_path), random.Random(1)
    write_streams(module.pdb, read_streams(module.pdb), 512)
    original, answers = module.pdb.read_bytes(), set()
    for _ in range(ROUNDS):
        span = chance.choice([range(32, 60), range(len(original) - 1024, len(original) - 500)])
        module.pdb.write_bytes(corrupt(original, span, chance))
        answers.add(survives(driver, module))
    assert len(answers) > 2


@pytest.mark.parametrize("width, flags", [(64, ""), (32, ""), (64, "-g0")])
def test_corrupt_streams(tmp_path, driver, width, flags):
    module, chance = build_depot(tmp_path, width, flags), random.Random(width)
    streams, answers = read_streams(module.pdb), set()
    for _ in range(ROUNDS):
        victim, = chance.choices(range(len(streams)), [len(data) ** 0.5 for data in streams])
        damaged = corrupt(streams[victim], range(len(streams[victim])), chance)
        write_streams(module.pdb, streams[:victim] + [damaged] + streams[victim + 1:])
        answers.add(survives(driver, module))
    assert len(answers) > 5


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kind", ["exports", "symbols"])
def test_corrupt_modules(tmp_path, driver, width, kind):
    if kind == "exports":
        module = build_depot(tmp_path, width)
        module.pdb.unlink()
    else:
        module = build_with_mingw(tmp_path / "layers.exe", width, "-Wl,--strip-debug")
    spans = [range(60, 1024), module.symbol_table]
    spans += [offsets for name, (_, offsets) in module.sections.items() if name[2:] == "data"]
    original, chance, answers = module.path.read_bytes(), random.Random(width), set()
    for _ in range(ROUNDS):
        module.path.write_bytes(corrupt(original, chance.choice([*filter(None, spans)]), chance))
        answers.add(survives(driver, module, module.code[::len(module.code) // 400]))
    assert len(answers) > 3


@pytest.mark.parametrize("width, flags", [(64, "-gdwarf-5"), (32, "-gdwarf-4")])
def test_corrupt_dwarf(tmp_path, driver, width, flags):
    module = build_with_mingw(tmp_path / "layers.exe", width,
                              f"{flags} -nostdlib -Wl,--noinhibit-exec")
    spans = [offsets for name, (_, offsets) in module.sections.items() if name.startswith(".debug")]
    original, chance, answers = module.path.read_bytes(), random.Random(width), set()
    for _ in range(ROUNDS):
        module.path.write_bytes(corrupt(original, chance.choice(spans), chance))
        answers.add(survives(driver, module))
    assert len(answers) > 5


def test_corrupt_symbols(tmp_path, driver):
    exports = run("llvm-readobj", "--coff-exports", build_depot(tmp_path).path)
    symbols = re.findall(r"\?\S+", exports)
    chance, lines = random.Random(1), []
    for _ in range(200 * ROUNDS):
        one, other = chance.choices(symbols, k=2)
        lines.append(one[:chance.randrange(1, len(one))] + chance.choice("?$@0168PY_VZ")
                     + other[chance.randrange(len(other)):])
    lines += ["??$f@" + "PEA" * 100000, "?f@" + "?1?" + "?f@?1?" * 100000, "?f@" + "a@" * 100000,
              "??$f@" + "V?$t@" * 50 + "H" + "@@V1@V1@" * 50, "??$f@YPPPPPPPP@" + "0" * 100000]
    assert len(run(driver, "undecorate", input="\n".join(lines)).splitlines()) == len(lines)
