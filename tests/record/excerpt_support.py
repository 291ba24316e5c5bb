"""For the tests of tapes that hold a part of a run: live blocks, snapshots, samples and rings."""

from pathlib import Path

from record_support import HEAPTAPE, ROOT, TAPE, build, functions, record, report, run

OURS = ["--stack", "^(small|large|resized)$"]


def record_wander(*flags, tape=TAPE, steps=400_000, slots=20_000):
    """Returns the blocks that the program says it has leaked, as (address, size)."""
    result = record(build("wander.c", f"-I{ROOT / 'include'}"), steps, slots, flags=flags)
    assert result.status == 0, result.err
    Path(TAPE).rename(tape)
    return sorted((address, int(size)) for address, size in map(str.split, result.out.splitlines()))


def leaked_blocks(tape=TAPE):
    rows = report("--rows", "--leaked", *OURS, tape=tape)["rows"]
    return sorted((row["address"], row["size"]) for row in rows)


def figures(*query, tape=TAPE, columns=("count", "size", "impact", "peak", "leaked")):
    """The rows of a query by type, size and stack, in a form that two runs can be compared in."""
    rows = report(*OURS, "--group-by", "type,size,stack", *query, tape=tape)["rows"]
    assert rows
    return sorted((row["type"], row["size_range"]["min"], functions(row),
                   *(row[column] for column in columns)) for row in rows)


def kept(tape):
    """How many of obey.c's kept blocks a tape has."""
    return report("--stack", "^keep$", "--leaked", tape=tape)["total"]["count"]


def numbered():
    return sorted(path.name for path in Path().glob("test.[0-9]*.tape"))


def error_of(*arguments, status=2):
    result = run(HEAPTAPE, *arguments)
    assert (result.status, result.out) == (status, ""), result.err
    return " ".join(result.err.split())


def succeed(*arguments):
    result = run(HEAPTAPE, *arguments)
    assert result.status == 0, result.out + result.err
    return result.out
