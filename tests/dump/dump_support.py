"""Makes cores in each way, and reads them with heaptape and with gdb."""

import contextlib
import json
import resource
from pathlib import Path

import record_support
from record_support import HEAPTAPE, read_line, report, run, started, wait_until

HERE = Path(__file__).resolve().parent
CORE = "test.core"
OWN_FUNCTIONS = {"main", "fail", "fault", "store", "idle", "poller", "poll_once", "sleeper",
                 "locker", "signalled", "rest_in_handler", "misuse_heap", "free_twice",
                 "raise_again"}


def build(source, *flags, name=None):
    return record_support.build(HERE / "programs" / source, *flags, name=name)


def states(pid):
    return [path.read_text().rpartition(")")[2].split()[0]
            for path in Path(f"/proc/{pid}/task").glob("*/stat")]


@contextlib.contextmanager
def service(*arguments, flags=(), **options):
    """A running service.c, all of whose threads wait."""
    with started(build("service.c", *flags), *arguments, **options) as process:
        read_line(process.stdout)
        wait_until(lambda: set(states(process.pid)) == ({"S", "D"} if "vfork" in arguments
                                                        else {"S"}))
        yield process


def dump(pid, *flags, output=CORE):
    result = run(HEAPTAPE, "dump", pid, "-o", output, *flags)
    assert result.status == 0, result.err
    return result


def allow_cores():
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))


def gdb(program, core, *commands):
    words = [word for command in commands for word in ("-ex", command)]
    result = run("gdb", "-nx", "-batch", "-iex", "set backtrace past-main", program, core, *words)
    assert result.status == 0, result.err
    return result


def crash_core(program, how):
    """The kernel's core of a crash; or gdb's, where the system sends those elsewhere."""
    run(program, how, preexec_fn=allow_cores)
    found = list(Path().glob("core*"))
    if found:
        found[0].rename(CORE)
    else:
        run("gdb", "-nx", "-batch", "-ex", "run", "-ex", f"gcore {CORE}", "--args", program, how)
    return CORE


def read(core=CORE, *options):
    return report(*options, tape=core)


def names(row):
    return [frame["function"] for frame in row["stack"]]


def faulting(answer):
    (row,) = [row for row in answer["rows"] if row["faulting"]]
    return row


def assert_as_in_gdb(program, core):
    """Every call has the same line. The C library has several names for most of its functions."""
    def plain(calls):
        return [(name if name in OWN_FUNCTIONS else None, line) for name, line in calls][:100]

    output = gdb(program, core, f"source {HERE / 'gdb_stacks.py'}").out
    theirs = json.loads(output.partition("STACKS")[2])
    answer = read(core)
    ours = {row["thread"]["id"]: plain((call["function"], call["line"]) for call in row["stack"])
            for row in answer["rows"]}
    assert ours == {int(tid): plain(calls) for tid, calls in theirs.items()}
    assert answer["complete"], answer["warnings"]
    return answer
