"""What the tests of other tools' formats share."""

import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
HEAPTAPE = Path(os.environ.get("HEAPTAPE_BUILD", ROOT / "build")).resolve() / "heaptape"
READER = os.environ.get("HEAPTAPE_READER", HEAPTAPE)  # tests/windows makes it heaptape.exe
FORMATS = ["heaptrack", "massif", "pprof", "folded", "svg", "html", "sqlite"]

QUERIES = [
    [],
    ["--from", "loaded", "--to", "done"],
    ["--from", "done", "--type", "AOFI,AIFI"],
    ["--to", "loaded", "--size", "17..20"],
    ["--leaked"],
    ["--at", "peak"],
    ["--stack", "^(load|leak)$", "--from", "loaded"],
    ["--lifetime", "15ms.."],
    ["--size", "1G.."],
]


def run(*arguments, **options):
    return subprocess.run(
        [READER, *arguments], capture_output=True, encoding="utf-8", timeout=120, **options
    )


def output_of(*command):
    return subprocess.run(
        command, stdout=subprocess.PIPE, encoding="utf-8", timeout=300, check=True
    ).stdout


def report(path, *query):
    result = run("report", path, "--format", "json", *query)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def totals(path, *query):
    total = report(path, *query)["total"]
    return total["count"], total["peak"], total["leaked"]


def export(path, format_name, out, *query):
    result = run("export", path, "--format", format_name, "-o", out, "--force", *query)
    assert result.returncode == 0, result.stderr
    return out


def refusal(*arguments, **options):
    result = run(*arguments, **options)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def parse_folded(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines()]
    return {stack: int(value) for stack, value in pairs}


def folded(path, *query):
    return parse_folded(output_of(READER, "export", path, "--format", "folded", "-o-", *query))


def heaptrack_totals(path):
    """Allocations, peak and leaks. heaptrack_print rounds, except in its folded stacks."""
    stacks = path.with_name("stacks.txt")
    sums = []
    for cost in ["allocations", "peak", "leaked"]:
        result = subprocess.run(
            ["heaptrack_print", "--disable-builtin-suppressions", "--disable-embedded-suppressions",
             "-p0", "-a0", "-T0", "--flamegraph-cost-type", cost, "-F", stacks, "-f", path],
            capture_output=True, check=True,
        )
        assert result.stderr == b""
        sums.append(sum(int(line.split()[-1]) for line in stacks.read_bytes().splitlines()))
    return tuple(sums)


def write_stacks(path, stacks, command=b"./app"):
    """Writes a heaptrack file that leaks one block for each (names outermost first, size)."""
    lines, count = [b"v 10500 3", b"X " + command, b"I 1000 1"], 0
    for kind, (names, size) in enumerate(stacks):
        parent = 0
        for name in names:
            count += 1
            lines += [b"s %x %s" % (len(name), name), b"i %x 0 %x" % (count, count),
                      b"t %x %x" % (count, parent)]
            parent = count
        lines += [b"a %x %x" % (size, parent), b"+ %x" % kind]
    path.write_bytes(b"\n".join(lines) + b"\n")
    return path
