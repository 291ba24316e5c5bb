"""Builds the test programs, and asks the driver and llvm-symbolizer about them."""
import collections
import json
import os
import pathlib
import re
import struct
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
BUILD = pathlib.Path(os.environ.get("HEAPTAPE_BUILD", HERE.parents[1] / "build")).resolve()
HEAPTAPE = BUILD / "heaptape"
DRIVER = BUILD / "tests" / "unit" / "symbols_driver"
LAYERS = [PROGRAMS / "layers.c", PROGRAMS / "helper.c"]
LAYERS_SIZE = 3  # of the block that layers.c allocates when it has no arguments
# No test may reach a server that the user has named.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not re.search("DEBUGINFOD|^_NT_|_proxy$", name, re.IGNORECASE)}

Frame = collections.namedtuple("Frame", "function file line")
Section = collections.namedtuple("Section", "header address offset size")


def marked(function, file, mark):
    lines = (PROGRAMS / file).read_text().splitlines()
    number, = [number for number, line in enumerate(lines, 1) if line.endswith(mark)]
    return Frame(function, str(PROGRAMS / file), number)


INLINED = [marked("inner", "inner.h", "inner allocates"),
           marked("middle", "middle.h", "middle calls"),
           marked("outer", "layers.c", "outer calls")]


def run(*command, **options):
    options.setdefault("env", ENVIRONMENT)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=60, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def build(output, compiler="gcc", flags="", sources=LAYERS):
    output.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-g", "-Wl,--build-id", *sources, *flags.split(), "-o", output,
        cwd=output.parent)
    return output


def separate(program, debug, link=False):
    """Moves the symbols and the DWARF of `program` into `debug`."""
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), program)
    return debug


def sections(path):
    data = path.read_bytes()
    table, = struct.unpack_from("<Q", data, 0x28)
    count, names = struct.unpack_from("<HH", data, 0x3c)
    headers = [struct.unpack_from("<IIQQQQ", data, table + 64 * index) for index in range(count)]
    found = {}
    for index, (name, _, _, address, offset, size) in enumerate(headers):
        start = headers[names][4] + name
        text = data[start:data.index(b"\0", start)].decode()
        found[text] = Section(table + 64 * index, address, offset, size)
    return found


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    match = re.search(r"Build ID: (\w+)", notes)
    return match[1] if match else ""


def id_path(identity):
    return f".build-id/{identity[:2]}/{identity[2:]}.debug"


def functions(path, *flags):
    """Maps the symbol of each function that has a size to its addresses."""
    rows = (line.split() for line in run("nm", "-S", "--defined-only", *flags, path).splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTWi"}


def code_addresses(path, most=3000):
    every = sorted({address for extent in functions(path).values() for address in extent})
    return every[::len(every) // most + 1]


def lookup_command(path, identity=None, **options):
    identity = build_id(path) if identity is None else identity
    command = [DRIVER, "lookup", path, "--build-id", identity]
    for name, value in options.items():
        command += [f"--{name}", value]
    return [str(word) for word in command]


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def parse_answers(output):
    answers, frames = [], []
    for line in output.split("\n")[:-1]:
        if line:
            function, file, number = line.split("\t")
            frames.append(Frame(function, file, int(number)))
        else:
            answers.append(frames)
            frames = []
    return answers


def lookup(path, addresses, identity=None, variables=None, **options):
    """Returns the frames of each address, innermost first."""
    output = run(*lookup_command(path, identity, **options), input=as_input(addresses),
                 env={**ENVIRONMENT, **(variables or {})})
    answers = parse_answers(output[len("ready\n"):])
    assert len(answers) == len(addresses)
    return answers


def refusal(path, identity=None, variables=None, **options):
    result = subprocess.run(lookup_command(path, identity, **options), input="", text=True,
                            capture_output=True, timeout=20,
                            env={**ENVIRONMENT, **(variables or {})})
    assert result.returncode == 3, result.stderr
    return result.stderr


def oracle(path, addresses):
    """What llvm-symbolizer says, with names left mangled."""
    output = run("llvm-symbolizer", f"--obj={path}", "--output-style=JSON", "--no-demangle",
                 input=as_input(addresses))
    return [[Frame(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in output.splitlines()]


def demangle(symbols):
    return run(DRIVER, "demangle", input="".join(f"{name}\n" for name in symbols)).splitlines()


def names(answers):
    return {frame.function for frames in answers for frame in frames}


def has_lines(answers):
    return any(frame.line for frames in answers for frame in frames)


def record(tape, *command):
    run(HEAPTAPE, "record", "-o", tape, "--", *command, cwd=tape.parent)
    return tape


def report(tape, *options):
    return json.loads(run(HEAPTAPE, "report", tape, "--format", "json", *options))


def stack_of(tape, size):
    """The frames of the one stack that allocated `size` bytes, in the form of lookup()."""
    row, = [row for row in report(tape, "--group-by", "stack")["rows"] if row["size"] == size]
    return [Frame(frame["function"], frame["file"], frame["line"]) for frame in row["stack"]]


class Sample:
    """A program, and the answers that it gives while its debug information is in place."""

    def __init__(self, path, **options):
        self.path = build(path, **options)
        self.identity = build_id(path)
        self.addresses = code_addresses(path)
        self.expected = self.lookup()
        assert max(map(len, self.expected)) >= 3 and has_lines(self.expected)

    def lookup(self, path=None, **options):
        return lookup(path or self.path, self.addresses, self.identity, **options)
