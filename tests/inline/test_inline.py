"""The inline hooker, in 64-bit and 32-bit code. The decoder is checked against objdump."""

import random
import re
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"
SOURCES = Path(__file__).resolve().parents[2] / "src"
INLINE = SOURCES / "agent" / "inline"
COMPILE = ["gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{SOURCES}"]
PREFIXES = r"(?:(?:bnd|notrack|repn?z|rep|lock|data16|addr\d+|[c-gs]s|rex\S*|x[ar]\w+e) +)*"
FLOWS = [(r"jmp +[0-9a-f]", "jump"), (r"call +[0-9a-f]", "call"), (r"call\w? +\*", "indirect"),
         (r"l?jmp|[il]?ret", "leave"), (r"loop|j[er]?cxz|xbegin", "rare"), (r"j", "branch"),
         (r"int3|ud2|hlt", "trap"), (r"syscall|sysenter|int |lcall", "system"), ("", "on")]
FLOW = re.compile(PREFIXES + "(?:" + "|".join(f"({pattern})" for pattern, _ in FLOWS) + ")")


def output_of(*command, text=None):
    return subprocess.run([str(word) for word in command], input=text, check=True, text=True,
                          stdout=subprocess.PIPE, timeout=120).stdout


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    program = tmp_path_factory.mktemp("decode") / "decode"
    output_of(*COMPILE, "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
              PROGRAMS / "decode.c", INLINE / "decode.c", "-o", program)

    def run(bits, samples):
        text = "".join(f"{address} {code}\n" for address, code in samples)
        return output_of(program, bits, text=text).splitlines()
    return run


def disassemble(*arguments):
    """Returns (address, bytes, text) of each instruction."""
    listing = output_of("objdump", "--insn-width=15", *arguments)
    found = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", listing, re.MULTILINE)
    # objdump shows fwait as one with the instruction after it.
    return [(address, code.replace(" ", ""), text) for address, code, text in found
            if not code.startswith("9b")]


def as_objdump_has_it(code, text):
    match = FLOW.match(text)
    flow = FLOWS[match.lastindex - 1][1]
    if flow in ("jump", "call", "rare", "branch"):
        target = text[match.start(match.lastindex):].split()[1]
    else:
        target = text.split("# ")[1].split()[0] if "(%rip)" in text else "-"
    return f"{len(code) // 2} {flow} {target.removeprefix('0x')}"


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "libmvec.so.1", "libstdc++.so.6"])
def test_decoder_on_real_libraries(decode, library, bits):
    if (library, bits) == ("libmvec.so.1", 32):
        library = "libgcc_s.so.1"
    path = output_of("gcc", f"-m{bits}", f"-print-file-name={library}").strip()
    listed = disassemble("-d", "-j", ".text", path)
    assert len(listed) > 10000
    answers = decode(bits, ((address, code + "90" * 4) for address, code, _ in listed))
    wrong = [(entry, answer) for entry, answer in zip(listed, answers, strict=True)
             if answer != as_objdump_has_it(*entry[1:])]
    assert wrong[:10] == []


@pytest.mark.parametrize("bits", [64, 32])
def test_decoder_on_random_bytes(decode, bits, tmp_path):
    """It may refuse a rare instruction, but never gives a wrong length or reads past the end."""
    (tmp_path / "code").write_bytes(random.Random(bits).randbytes(300000))
    machine = "i386:x86-64" if bits == 64 else "i386"
    listed = [(address, code, text) for address, code, text
              in disassemble("-D", "-b", "binary", "-m", machine, tmp_path / "code")
              if not re.search(r"bad|\.byte|fwait", text) and "9b" not in code[:6]
              and not re.fullmatch(PREFIXES, text.strip() + " ")]
    answers = decode(bits, (entry[:2] for entry in listed))
    lengths = [int(answer.split()[0]) for answer in answers]
    assert [entry for entry, length in zip(listed, lengths, strict=True)
            if length not in (0, len(entry[1]) // 2)] == []
    assert lengths.count(0) < len(lengths) / 100
    cut = decode(bits, ((address, code[:-2]) for address, code, _ in listed if len(code) > 2))
    assert set(cut) == {"0 unknown -"}


@pytest.fixture(scope="module", params=["-m64 -pie", "-m64 -no-pie", "-m32 -no-pie"])
def hooker(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("hook") / "hook"
    system = PROGRAMS / "system_32.c" if "32" in request.param else INLINE / "linux" / "system.c"
    output_of(*COMPILE, *request.param.split(), "-pthread", "-rdynamic", "-mno-red-zone",
              PROGRAMS / "hook.c", PROGRAMS / "starts.S", system, *INLINE.glob("*.c"),
              "-o", program, "-ldl")
    return program


@pytest.mark.parametrize("function, outcome", [
    ("long_first", "live"), ("across_words", "paused"), ("pushes", "paused"),
    ("padding_after", "live"), ("padding_before", "live"), ("tiny_with_padding", "live"),
    ("reads_data", "live"), ("branches", "paused"), ("jumps", "live"), ("jumps_through", "live"),
    ("calls", "paused"), ("calls_through", "paused"), ("finds_itself", "live"),
    ("loops_past_a_short_jump", "live"), ("tiny", "too short"), ("loops", "jumps back"),
    ("loops_to_start", "jumps back"), ("counts_down", "cannot be moved"),
    ("unknown", "does not know")])
def test_ways_to_start_a_function(hooker, function, outcome):
    assert outcome in output_of(hooker, function)
    assert outcome in output_of(hooker, function, "unsized")
