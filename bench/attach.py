"""Attaches to busy programs and detaches, again and again. docs/benchmarks.md gives the method."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import HEAPTAPE, ROOT, check, output, recorded_allocations, scratch_folder

PROGRAMS = ROOT / "tests" / "record" / "programs"
KINDS = ["malloc", "dlopen", "asleep", "vectors"]
ROUNDS_PER_PROCESS = 25  # only the first of them loads the agent
MOST_GROWTH = 1024  # KiB of private memory, from a process's second round to its last


def build() -> None:
    flags = ["cc", "-O2", "-g", "-w", "-D_GNU_SOURCE", "-fno-builtin", "-pthread"]
    output([*flags, str(PROGRAMS / "busy.c"), "-o", "busy", "-lm"])
    output([*flags, str(PROGRAMS / "plugin.c"), "-o", "plugin.so", "-shared", "-fPIC",
            "-DNAME=inside", "-DFRAME=16"])


def private_memory(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))


def attach(pid: int) -> float:
    """Records for a moment, and returns the seconds that it took to attach."""
    command = [HEAPTAPE, "record", "-o", "busy.tape", "--force", "--duration", "20ms"]
    start = time.monotonic()
    with subprocess.Popen([*command, "--pid", str(pid)], stderr=subprocess.PIPE) as recorder:
        assert recorder.stderr
        news = recorder.stderr.readline()
        seconds = time.monotonic() - start
        news += recorder.communicate(timeout=60)[1]
    if recorder.returncode != 0:
        sys.exit(news.decode())
    recorded_allocations("busy.tape")
    return seconds


def torment(kind: str, threads: int, rounds: int, times: list[float]) -> int:
    """Returns by how much the process grew. Exits if it came to harm."""
    command = ["./busy", kind, str(threads), "./plugin.so"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as target:
        try:
            assert target.stdout and target.stdout.readline() == b"ready\n"
            sizes = []
            for _ in range(rounds):
                times.append(attach(target.pid))
                sizes.append(private_memory(target.pid))
            target.terminate()
            if target.communicate(timeout=60)[0] != b"sound\n":
                sys.exit(f"{' '.join(command)} ended with status {target.returncode}")
        finally:
            target.kill()
    return sizes[-1] - sizes[:2][-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=125, help="for each kind of work")
    parser.add_argument("--per-process", type=int, default=ROUNDS_PER_PROCESS, metavar="ROUNDS")
    options = parser.parse_args()
    print("| Work | Rounds | Median attach, ms | Slowest, ms | Most growth, KiB |")
    print("|---|--:|--:|--:|--:|")
    worst = 0
    with scratch_folder():
        build()
        for kind in KINDS:
            times: list[float] = []
            growths: list[int] = []
            while len(times) < options.rounds:
                rounds = min(options.per_process, options.rounds - len(times))
                growths.append(torment(kind, 1 if len(growths) % 2 else 4, rounds, times))
            print(f"| {kind} | {len(times)} | {statistics.median(times) * 1000:.0f} "
                  f"| {max(times) * 1000:.0f} | {max(growths)} |", flush=True)
            worst = max(worst, *growths)
    check("no refusal, crash, hang, changed result or incomplete tape", True)
    return 0 if check(f"no process grows by {MOST_GROWTH} KiB", worst < MOST_GROWTH) else 1


if __name__ == "__main__":
    sys.exit(main())
