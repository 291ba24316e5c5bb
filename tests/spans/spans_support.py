"""Records samples and waits, and reads them."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

from attach_support import AS_NOBODY, attach_command
from record_support import (BUILD, NOBODY, ROOT, TAPE, build, finish, functions, read_line, record,
                            record_command, report, run, started, wait_until, HEAPTAPE)

PROGRAMS = Path(__file__).resolve().parent / "programs"
KERNEL_ALONE = ["--no-heap", "--no-vm"]


def program(name, *flags):
    return build(PROGRAMS / f"{name}.c", f"-I{ROOT / 'include'}", *flags)


def recorded(*command, flags):
    """What the command printed."""
    result = record(*command, flags=["--force", *flags])
    assert result.status == 0, result.err
    return result.out


def timings(text):
    return {name: int(number) for name, number in map(str.split, text.splitlines())}


def total(table, *query, column="size", tape=TAPE):
    return report("--table", table, *query, tape=tape)["total"][column]


def under(table, function, *query, column="size"):
    return total(table, "--stack", f"^{function}$", *query, column=column)


def rows(table, keys, *query):
    return report("--table", table, "--group-by", keys, *query)["rows"]


def user_functions(row, member="stack"):
    return functions({"stack": [call for call in row[member] if call["module"] != "[kernel]"]})


@contextlib.contextmanager
def ready(*command, **options):
    with started(*command, **options) as process:
        assert read_line(process.stdout) == "ready"
        yield process


@contextlib.contextmanager
def watching(pid, flags):
    """Attaches for the length of the block."""
    with started(*attach_command(pid, flags=flags)) as recorder:
        wait_until(lambda: run(HEAPTAPE, "mark", pid, "attached").status == 0)
        yield recorder
        with contextlib.suppress(ProcessLookupError):
            os.kill(recorder.pid, signal.SIGINT)
        result = finish(recorder)
        assert result.status == 0, result.err


def record_as_nobody(path, *words, flags):
    """Leaves the tape in the current folder."""
    with tempfile.TemporaryDirectory(prefix="heaptape-test-") as folder:
        os.chown(folder, NOBODY, NOBODY)
        copies = [shutil.copy(file, folder)
                  for file in (BUILD / "heaptape", BUILD / "libheaptape-agent.so", path)]
        for copy in copies:
            os.chmod(copy, 0o755)
        command = record_command(copies[2], *words, flags=flags, heaptape=copies[0])
        result = run(*AS_NOBODY, *command, cwd=folder)
        if (Path(folder) / TAPE).exists():
            shutil.copy(Path(folder) / TAPE, TAPE)
    return result
