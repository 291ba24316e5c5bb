"""Makes small files of each kind, byte by byte."""
import struct
import zlib

IMAGE_BASE, IMAGE_SIZE, STACK_BASE, STACK_SIZE = 0x400000, 0x800, 0x20000, 0x200


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def put(data, offset, code, *numbers):
    struct.pack_into(f"<{len(numbers)}{code}", data, offset, *numbers)


def make_world():
    """The module and the stack of tests/unit/unwind_fixture.h."""
    world = bytearray(IMAGE_SIZE + STACK_SIZE)
    put(world, 0x3c, "I", 0x40, 0x4550)
    put(world, 0x58, "H", 0x20b)
    put(world, 0x90, "I", IMAGE_SIZE)
    put(world, 0xc4, "I", 16, 0, 0, 0, 0, 0, 0, 0x200, 48)
    put(world, 0x200, "I", 0x400, 0x410, 0x300, 0x440, 0x45a, 0x310, 0x480, 0x490, 0x320, 0x4c0,
        0x4d0, 0x340)
    for offset, code in [(0x300, "010401000442"), (0x310, "010b04250b03064202300150"),
                         (0x320, "21000025400400005a04000010030000"), (0x340, "01000100000a"),
                         (0x400, "4883ec28e83700000090"), (0x480, "90ebcf"), (0x500, "90c3"),
                         (0x440, "55534883ec28488d6c2420e8b0000000eb2e488d65085b5deb00c3")]:
        put(world, offset, "B", *bytes.fromhex(code))
    put(world, IMAGE_SIZE + 0xb8, "Q", IMAGE_BASE + 0x450)
    put(world, IMAGE_SIZE + 0xe8, "Q", 0x2222, 0x1111, IMAGE_BASE + 0x409)
    return bytes(world)


# The offsets in the file of make_minidump.
SYSTEM, THREADS, MODULES, EXCEPTION, MEMORY, NAMES, TEXT, CODEVIEW, CONTEXT, WORLD = (
    0x80, 0xc0, 0x100, 0x180, 0x240, 0x260, 0x280, 0x2a0, 0x2c0, 0x3c0)


def make_minidump(width=64, code=0xc0000005):
    dump = bytearray(WORLD) + make_world()
    put(dump, 0, "I", 0x504d444d, 0xa793, 8, 32)
    put(dump, 32, "I", 7, 56, SYSTEM, 3, 52, THREADS, 4, 112, MODULES, 6, 168, EXCEPTION,
        9, 32, MEMORY, 24, 16, NAMES, 15, 24, SYSTEM, 11, 12, TEXT + 4)
    put(dump, SYSTEM, "I", 9 if width == 64 else 0, 1, 10, 0, 0, 2)
    put(dump, THREADS, "I", 1, 44, 0, 0, 0, 0, 0, STACK_BASE, 0, STACK_SIZE, WORLD + IMAGE_SIZE,
        256, CONTEXT)
    put(dump, MODULES, "I", 1, IMAGE_BASE, 0, IMAGE_SIZE, 0, 99, TEXT)
    put(dump, MODULES + 80, "I", 24, CODEVIEW)
    put(dump, EXCEPTION, "Q", 44, code, 0, 0, 2, 1, 0x1230)
    put(dump, EXCEPTION + 160, "I", 256, CONTEXT)
    put(dump, MEMORY, "Q", 1, WORLD, IMAGE_BASE, IMAGE_SIZE)
    put(dump, NAMES, "I", 1, 44, TEXT, 0)
    put(dump, TEXT, "H", 18, 0, *b"ntdll.dll")
    put(dump, CODEVIEW, "B", *b"RSDS\1")
    if width == 64:
        put(dump, CONTEXT + 144, "Q", 0x7654320, STACK_BASE + 0xb8, STACK_BASE + 0xe0)
        put(dump, CONTEXT + 248, "Q", IMAGE_BASE + 0x500)
    else:
        put(dump, CONTEXT + 180, "I", STACK_BASE + 0xe0, IMAGE_BASE + 0x500, 0, 0,
            STACK_BASE + 0xb8)
    return dump


def sized(data):
    return varint(len(data)) + data


def numbers(*values):
    return b"".join(map(varint, values))


def checked(header):
    return header + struct.pack("<I", zlib.crc32(header))


def tape_header(started=0):
    return checked(b"\x89TAPE\r\n\x1a" + struct.pack("<IIQI", 1, 0, started, 0))


def plain_part(data):
    return varint(len(data)) + sized(data)


def chunk(kind, payload, start=0, end=0):
    return checked(struct.pack("<IIQQI", kind, len(payload), start, end,
                               zlib.crc32(payload))) + payload
