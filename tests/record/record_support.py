"""Builds the test programs, runs them bare and under `heaptape record`, and reads the tapes."""

import contextlib
import functools
import json
import os
import re
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD = Path(os.environ.get("HEAPTAPE_BUILD", ROOT / "build")).resolve()
HEAPTAPE = BUILD / "heaptape"
TAPE = "test.tape"
PATIENCE = 60  # seconds; only a hang takes this long
NOBODY = 65534

# No test may reach a symbol server that the user has named.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "DEBUGINFOD" not in name}
C_FLAGS = ["-O2", "-g", "-w", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-fno-builtin",
           "-fno-optimize-sibling-calls", "-pthread"]
COMPILERS = {".c": ["gcc", *C_FLAGS], ".cpp": ["g++", "-std=c++17", *C_FLAGS],
             ".rs": ["rustc", "--edition=2021", "-Copt-level=3", "-g"]}
ALLOCATORS = {"glibc": [], "jemalloc": ["-ljemalloc"], "tcmalloc": ["-ltcmalloc_minimal"],
              "mimalloc": ["-lmimalloc"]}
LINKED_ALLOCATORS = {"linked jemalloc": ["-l:libjemalloc_pic.a", "-lm"],
                     "linked tcmalloc": ["-l:libtcmalloc_minimal.a", "-lstdc++", "-lm"]}
KEPT = (7, 7000)  # what keep.c leaks

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
binaries = tempfile.TemporaryDirectory(prefix="heaptape-test-programs-")


@functools.lru_cache(maxsize=None)
def build(source, *flags, name=None):
    """Compiles a file of programs/, once for each set of flags."""
    path = PROGRAMS / source
    output = Path(tempfile.mkdtemp(dir=binaries.name)) / (name or path.stem)
    link = [] if path.suffix == ".rs" else ["-Wl,--no-as-needed"]
    subprocess.run([*COMPILERS[path.suffix], path, "-o", output, *link, *flags], check=True)
    return output


def build_library(source, *flags, name=None):
    return build(source, "-shared", "-fPIC", *flags, name=f"lib{name or Path(source).stem}.so")


def build_plugin(name, frame=16):
    return build_library("plugin.c", f"-DNAME=in_{name}", f"-DFRAME={frame}", name=name)


def reset_signals():
    """A test run in the background or under nohup would pass on ignored signals."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(*command, **options):
    """Runs a command in a process group of its own, which does not outlive the block."""
    defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                    env=ENVIRONMENT, start_new_session=True, preexec_fn=reset_signals, bufsize=0)
    with subprocess.Popen([str(word) for word in command], **{**defaults, **options}) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Result(NamedTuple):
    status: int  # negative for a death by that signal
    out: str
    err: str


def finish(process, text=""):
    outputs = process.communicate(text.encode() or None, timeout=PATIENCE)
    return Result(process.returncode, *((out or b"").decode(errors="replace") for out in outputs))


def run(*command, text="", **options):
    with started(*command, **options) as process:
        return finish(process, text)


def record_command(*command, flags=(), heaptape=HEAPTAPE):
    return [heaptape, "record", "-o", TAPE, *flags, "--", *command]


def record(*command, flags=(), **options):
    return run(*record_command(*command, flags=flags), **options)


def report(*query, tape=TAPE):
    result = run(HEAPTAPE, "report", tape, "--format", "json", *query)
    assert result.status == 0, result.err
    return json.loads(result.out)


def functions(row):
    """The names on a row's stack, innermost first, without parameters."""
    return [(frame["function"] or "?").split("(")[0] for frame in row["stack"]]


class Tape:
    """A recording. Its figures are (blocks, bytes), over the stacks that have a function."""

    def __init__(self, path=TAPE, result=None):
        self.data = report("--group-by", "process,thread,stack", tape=path)
        self.complete = self.data["complete"]
        self.warnings = "\n".join(self.data["warnings"])
        self.result = result

    def rows(self, function):
        return [row for row in self.data["rows"] if function in functions(row)]

    def made(self, function):
        rows = self.rows(function)
        return sum(row["count"] for row in rows), sum(row["size"] for row in rows)

    def leaked(self, function):
        rows = self.rows(function)
        return sum(row["leaked_count"] for row in rows), sum(row["leaked"] for row in rows)

    def callers(self, function):
        """The distinct stacks with this function, as far out as main."""
        stacks = (functions(row) for row in self.rows(function))
        return {tuple(names[:names.index("main") + 1] if "main" in names else names)
                for names in stacks}


def record_whole(*command, status=0, **options):
    """Records a command, of which nothing may be missing."""
    result = record(*command, **options)
    assert result.status == status, result.err
    tape = Tape(result=result)
    assert tape.complete and not tape.warnings, tape.warnings
    return tape


def assert_as_bare(result, bare):
    assert result.status == (128 - bare.status if bare.status < 0 else bare.status), result.err
    assert result.out == bare.out
    own_lines = re.compile(r"^heaptape: .*\n(  .*\n)*", re.MULTILINE)
    assert own_lines.sub("", result.err) == bare.err


def record_as_bare(*command, flags=(), status=0, **options):
    """Records a command whole. It must behave as it does bare."""
    bare = run(*command, **options)
    Path(TAPE).unlink(missing_ok=True)
    tape = record_whole(*command, flags=flags, status=status, **options)
    assert_as_bare(tape.result, bare)
    return tape


def record_verified(*command, **options):
    """Records a command whole. Each of its stacks must be the one that libgcc finds."""
    tape = record_as_bare(*command, flags=["--verify-stacks"], **options)
    verdict = re.search(r"compared (\d+) stacks with the system's: (\d+) differ", tape.result.err)
    assert verdict, tape.result.err
    # What is left of a mapping has no stack of its own to compare.
    of_mappings = int(verdict[1]) - tape.data["total"]["count"]
    assert 0 <= of_mappings <= report("--table", "vm")["total"]["count"] and int(verdict[2]) == 0
    return tape


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def descriptors(pid, folder="fd"):
    """Each one's link, or its text in fdinfo, by path. One that closes meanwhile is left out."""
    found = {}
    for path in Path(f"/proc/{pid}/{folder}").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[path] = os.readlink(path) if folder == "fd" else path.read_text()
    return found


def holds(pid, text, folder="fd"):
    return any(text in each for each in descriptors(pid, folder).values())


def read_line(stream):
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], PATIENCE)[0], f"no more output after {line!r}"
        letter = stream.read(1)
        assert letter, f"the output ended after {line!r}"
        line += letter
    return line.decode().strip()


class Puppet:
    """A running obey.c, and the `heaptape record` that started it."""

    def __init__(self, recorder):
        self.recorder = recorder
        self.pid = int(read_line(recorder.stdout))

    def tell(self, command, number):
        self.recorder.stdin.write(f"{command} {number}\n".encode())
        assert read_line(self.recorder.stdout) == "done"


@contextlib.contextmanager
def puppet(flags=(), **options):
    with started(*record_command(build("obey.c"), flags=flags), **options) as recorder:
        yield Puppet(recorder)


def growing_tape_shows(function, figures):
    """Whether the unfinished tape has come as far as these leaks."""
    return run(HEAPTAPE, "report", TAPE).status == 0 and Tape().leaked(function) == figures


def in_namespaces(*kinds):
    """The prefix of a command that is to be root in these namespaces of its own."""
    prefix = ["unshare", "--user", "--map-root-user", *kinds]
    result = run(*prefix, "true")
    if result.status != 0:
        pytest.skip(f"the kernel allows no such namespace: {result.err.strip()}")
    return prefix
