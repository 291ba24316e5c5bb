"""Files that claim absurd sizes or depths get a refusal or a marked answer, in little memory."""
import gzip
import json
import resource
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import fuzz_support
from fuzz_support import (chunk, make_minidump, numbers, plain_part, put, sized, tape_header,
                          varint)

sys.path.append(str(Path(__file__).resolve().parents[1] / "symbols"))

from pe_support import build_depot, read_streams, write_streams  # noqa: E402
from symbols_support import ENVIRONMENT, HEAPTAPE, as_input, lookup_command  # noqa: E402

MEMORY = 256 << 20
LARGEST = 0xfffffff0
MOST_CALLS = 1 << 20


def capped(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", timeout=120,
        env=ENVIRONMENT, **options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)))
    assert result.returncode >= 0 and "out of memory" not in result.stderr, result.stderr
    return result


@pytest.fixture
def report(tmp_path):
    def run(data, *options):
        (tmp_path / "absurd").write_bytes(data)
        return capped(HEAPTAPE, "report", tmp_path / "absurd", *options)
    return run


@pytest.fixture
def objection(report):
    """The error or the warnings, of which there must be some."""
    def run(data):
        result = report(data, "--format", "json")
        if result.returncode != 0:
            assert result.returncode == 2 and "absurd" in result.stderr
            return result.stderr
        answer = json.loads(result.stdout)
        assert not answer["complete"]
        return " ".join(answer["warnings"])
    return run


def packed_part(data):
    stored = subprocess.check_output(["zstd"], input=data)
    return plain_part(data) if len(data) < 64 else varint(len(data)) + sized(stored)


def make_tape(depth=1, inlined=1, events=1, more=b""):
    """One block, under a function that calls itself."""
    records = [(1, sized(b"module") + numbers(0, 0, 0)),
               (2, numbers(1, 0) + 2 * sized(b"program") + numbers(0)),
               (3, numbers(0, 1) + sized(b"thread"))]
    catalog = [b"".join(varint(kind) + sized(fields) for kind, fields in records), numbers(1, 2),
               bytes(depth), b"\3" * depth]
    symbols = [sized(b"function"), numbers(4, inlined) + b"\1\1\1" * inlined]
    columns = [numbers(0, events, 0, events, 0, 8, 1, 0, 0, 0, 0, 0), b"", b"", b"", b"",
               numbers(depth << 2 | 1), b"\x08", b"\1", b"", b"\x09"]
    return (tape_header() + chunk(1, b"".join(map(packed_part, catalog)))
            + chunk(3, b"".join(map(packed_part, symbols))) + more
            + chunk(2, b"".join(map(packed_part, columns)), 0, 1) + chunk(4, b"", 9, 9))


@pytest.mark.parametrize("depth, inlined", [(MOST_CALLS, 1), (8192, MOST_CALLS // 8192)])
@pytest.mark.parametrize("options", [[], ["--group-by", "stack"], ["--invert"]])
def test_deepest_stack_of_a_tape_is_read(report, depth, inlined, options):
    result = report(make_tape(depth, inlined), *options)
    assert result.returncode == 0 and "function" in result.stdout
    assert "incomplete" not in result.stdout + result.stderr


@pytest.mark.parametrize("depth, inlined", [(MOST_CALLS + 1, 1), (1, MOST_CALLS + 1),
                                            (1100, 1100), (MOST_CALLS, MOST_CALLS)])
def test_tape_with_a_deeper_stack(objection, depth, inlined):
    assert "more than 1,048,576 calls" in objection(make_tape(depth, inlined))


@pytest.mark.parametrize("kind", [1, 2, 3, 5, 6])
@pytest.mark.parametrize("size", [255 << 20, 1 << 40, 2**64 - 1])
def test_tape_whose_part_claims_a_size(objection, kind, size):
    assert "damaged" in objection(make_tape(more=chunk(kind, varint(size) + sized(b"zstd"))))


@pytest.mark.parametrize("kind, part", [(1, 1), (3, 0)], ids=["frames", "texts"])
def test_tape_whose_chunks_unpack_to_gigabytes(objection, kind, part):
    bomb = chunk(kind, plain_part(b"") * part + packed_part(bytes(1 << 20)))
    assert "claims 1.95 GiB" in objection(make_tape(more=bomb * 2000))


def test_tape_that_claims_events_spans_or_symbols(objection):
    assert "damaged" in objection(make_tape(events=1 << 40))
    assert "damaged" in objection(make_tape(more=chunk(6, plain_part(numbers(2, 1 << 40)))))
    symbols = plain_part(b"") + plain_part(numbers(4, 1 << 31))
    assert "damaged" in objection(make_tape(more=chunk(3, symbols)))


def test_tape_with_very_many_warnings(objection):
    records = b"".join(b"\x08" + sized(b"\1" + sized(b"%d" % (number % 300000)))
                       for number in range(600000))
    assert len(objection(make_tape(more=chunk(1, plain_part(records)))).split()) == 300000


def test_tape_whose_chunk_claims_a_size(objection):
    for size, words in (255 << 20, "cut short"), (LARGEST, "damaged"):
        header = fuzz_support.checked(struct.pack("<IIQQI", 1, size, 0, 0, 0))
        assert words in objection(make_tape(more=header))


HEAPTRACK = b"v 10400 3\ns 1 f\ni 1 1 1 1 1\nt 1 0\na 8 1\n+ 0\n"


@pytest.mark.parametrize("line", [
    b"s ffffffffffff f", b"i 1 ffffffff", b"t ffffffff 0", b"t 1 ffffffff", b"a 8 ffffffff",
    b"a ffffffffffffffff 1", b"+ ffffffff", b"c ffffffffffffffff", b"i 1 1" + b" 1 1 1" * 2000],
    ids=lambda line: line[:24].decode())
def test_heaptrack_line_that_claims_too_much(objection, line):
    assert "up to line 7" in objection(HEAPTRACK + line + b"\n")


def test_heaptrack_line_without_end(objection):
    data = gzip.compress(HEAPTRACK) + gzip.compress(b"s" * (1 << 20)) * 4096
    assert "longer than 16 MiB" in objection(data)


def test_heaptrack_file_that_claims_a_window_of_gigabytes(objection):
    assert "zstd data is damaged" in objection(b"\x28\xb5\x2f\xfd\0\xa8\x09\0\0v")


def test_heaptrack_file_with_too_deep_a_stack(objection):
    nodes = b"".join(b"t 1 %x\n" % parent for parent in range(1, MOST_CALLS + 1))
    assert "more than 1,048,576 calls" in objection(HEAPTRACK + nodes)


def look_up(module, addresses=None):
    """Returns the answers, and what was said of the files."""
    result = capped(*lookup_command(module.path, module.identity),
                    input=as_input(addresses or module.code))
    assert result.returncode in (0, 3)
    return result.stdout, result.stderr


@pytest.fixture
def depot(tmp_path):
    module = build_depot(tmp_path)
    assert "depot.cpp" in look_up(module)[0]
    return module


def each_word_enlarged(data, offsets):
    for offset in offsets:
        changed = bytearray(data)
        put(changed, offset, "I", LARGEST)
        yield changed


def test_pdb_whose_container_claims_sizes(depot):
    original = depot.pdb.read_bytes()
    block, _, _, _, _, top = struct.unpack_from("<6I", original, 32)
    directory = block * struct.unpack_from("<I", original, top * block)[0]
    for data in each_word_enlarged(original, [32, 40, 44, 52, directory, directory + 16]):
        depot.pdb.write_bytes(data)
        assert "is damaged" in look_up(depot)[1]


def test_pdb_whose_streams_claim_sizes(depot):
    streams, answers = read_streams(depot.pdb), set()
    for index, stream in enumerate(streams):
        for data in each_word_enlarged(stream, range(0, min(len(stream), 64) - 3, 4)):
            write_streams(depot.pdb, streams[:index] + [data] + streams[index + 1:])
            answers.add(look_up(depot, depot.code[::16])[0])
    assert len(answers) > 2 and all(answer.startswith("ready") for answer in answers)


def test_pdb_whose_units_all_claim_one_large_stream(depot):
    streams, count = read_streams(depot.pdb), 500
    name = b"f" * 60000 + b"\0"
    thunk = struct.pack("<HH4IHHB", 23 + len(name), 0x1102, 0, 0, 0, 0, 1, count, 0) + name
    large = bytes(4) + thunk * 20
    units = (bytes(34) + struct.pack("<HI", len(streams), len(large)) + bytes(28)) * count
    pieces = bytes(4) + b"".join(struct.pack("<4IH10x", 1, unit, 1, 0x20, unit)
                                 for unit in range(count))
    old = streams[3]
    streams[3] = old[:64] + units + pieces + old[64 + sum(struct.unpack_from("<II", old, 24)):]
    put(streams[3], 24, "I", len(units), len(pieces))
    write_streams(depot.pdb, streams + [large])
    assert look_up(depot, depot.code[:count])[0].count("f" * 60000) == 1


def test_module_whose_headers_claim_sizes(depot):
    depot.pdb.unlink()
    original, answers = depot.path.read_bytes(), set()
    start, = struct.unpack_from("<I", original, 60)
    exports, = struct.unpack_from("<I", original, start + 136)
    addresses, offsets = depot.sections[".rdata"]
    table = offsets[addresses.index(exports)]
    for data in each_word_enlarged(original, [60, *range(start, start + 400, 4),
                                              *range(table, table + 40, 4)]):
        put(data, start + 12, "I", 1024)  # there are symbols
        depot.path.write_bytes(data)
        answers.add(look_up(depot)[0])
    assert "" in answers and len(answers) > 3


def test_module_with_too_many_sections(depot):
    depot.pdb.unlink()
    data = bytearray(depot.path.read_bytes() + bytes(40 << 16))
    put(data, struct.unpack_from("<I", data, 60)[0] + 6, "H", 0xffff)
    depot.path.write_bytes(data)
    assert "no symbols for" in look_up(depot)[1]


@pytest.mark.parametrize("offset", [
    8, 12, 48, 60, 84, fuzz_support.THREADS, fuzz_support.THREADS + 36, fuzz_support.THREADS + 44,
    fuzz_support.MODULES, fuzz_support.MODULES + 80, fuzz_support.MEMORY, fuzz_support.MEMORY + 4,
    fuzz_support.MEMORY + 24, fuzz_support.NAMES, fuzz_support.TEXT])
def test_minidump_that_claims_sizes(report, objection, offset):
    sound = make_minidump()
    put(sound, fuzz_support.EXCEPTION + 160, "I", 0)
    assert json.loads(report(sound, "--format", "json").stdout)["complete"]
    assert objection(*each_word_enlarged(sound, [offset]))


def endless_stack(start, code, word):
    """More frame pointers than are followed, each with a return address."""
    size = struct.calcsize(word)
    return b"".join(struct.pack(f"<2{word}", start + 2 * size * (depth + 1), code)
                    for depth in range(1100))


def test_minidump_whose_threads_share_an_endless_stack(report):
    data, count = make_minidump(32), 1 << 16
    stack = endless_stack(0x800000, fuzz_support.IMAGE_BASE + 0x409, "I")
    thread = struct.pack("<I20xQ4I", 1, 0x800000, len(stack), len(data), 256, fuzz_support.CONTEXT)
    put(data, fuzz_support.CONTEXT + 180, "I", 0x800000, fuzz_support.IMAGE_BASE + 0x409, 0, 0,
        0x800000)
    put(data, 48, "I", 4 + 48 * count, len(data) + len(stack))
    result = report(data + stack + struct.pack("<I", count) + thread * count)
    assert result.returncode == 0 and "After a million frames" in result.stdout


def note(kind, body):
    return struct.pack("<3I8s", 5, len(body), kind, b"CORE") + body


def make_core(threads=1, more=b""):
    registers = [0] * 27
    registers[4], registers[16], registers[19] = 0x800000, 0x400010, 0x800000
    notes = note(1, struct.pack("<32xI76x27Q8x", 1, *registers)) * threads + more
    stack = endless_stack(0x800000, 0x400010, "Q")
    segments = [(4, 0, 232 + len(stack), 0, 0, len(notes), 0, 4),
                (1, 6, 232, 0x800000, 0, len(stack), len(stack), 1),
                (1, 5, 0, 0x400000, 0, 0, 0x1000, 1)]
    return (struct.pack("<16sHHI3QI6H", b"\177ELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0)
            + b"".join(struct.pack("<II6Q", *segment) for segment in segments) + stack + notes)


@pytest.mark.parametrize("offset, words", [
    (32, "list of segments"), (56, "list of segments"), (64 + 32, "cut short"),
    (64 + 36, "cut short"), (120 + 36, "damaged"), (-356, "registers"), (-352, "registers")])
def test_core_that_claims_sizes(objection, offset, words):
    assert words in objection(*each_word_enlarged(make_core(), [offset]))


def test_core_that_claims_mapped_files(objection):
    assert "damaged" in objection(make_core(more=note(0x46494c45, struct.pack("<QQ", 1 << 60, 1))))


def test_core_whose_threads_share_an_endless_stack(report):
    result = report(make_core(threads=1100))
    assert result.returncode == 0 and "After a million frames" in result.stdout
