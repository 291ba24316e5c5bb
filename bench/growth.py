"""Shows how the cost of recording grows with the job. docs/benchmarks.md gives the method."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable

from measure import (HEAPTAPE, ROOT, check, cost, output, recorded_allocations, scratch_folder,
                     with_peak)

TAPE = "growth.tape"
RECORD = [HEAPTAPE, "record", "--force", "-o", TAPE, "--"]
ALLOCATIONS = 5_000_000
NOISE = 1.25  # the factor by which two equal costs may differ
MOST_START_SECONDS, MOST_BUILD_SHARE = 0.030, 0.25
JOBS: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "allocations": (ALLOCATIONS, lambda n: ["./churn", "1", str(n), "50000"]),
    "live blocks": (1_000_000, lambda n: ["./churn", "1", str(2 * n), str(n)]),
    "distinct stacks": (200_000, lambda n: ["./maze", str(n), str(2 * n), "50000"]),
    "threads": (100, lambda n: ["./churn", str(n), str(10_000 * n), str(100 * n)]),
    "processes": (300, lambda n: ["sh", "-c", f"seq {n} | xargs -P 4 -I _ ./churn 1 1000 100"]),
}


def threads(runs: int) -> bool:
    print("| Threads | Bare, ns | Recorded, ns | Added, ns |\n|--:|--:|--:|--:|")
    counts = (1, 4, 16, 64, 256)
    bare: dict[int, list[float]] = {count: [] for count in counts}
    ours: dict[int, list[float]] = {count: [] for count in counts}
    for _ in range(runs):
        for count in counts:
            command = ["./churn", str(count), str(ALLOCATIONS), "50000"]
            bare[count].append(cost(command).cpu)
            ours[count].append(cost([*RECORD, *command]).cpu)
            recorded_allocations(TAPE)
    added = []
    for count in counts:
        before, after = (min(side[count]) / ALLOCATIONS * 1e9 for side in (bare, ours))
        added.append(after - before)
        print(f"| {count} | {before:.0f} | {after:.0f} | {added[-1]:.0f} |")
    return check("no rise from 1 to 256 threads", max(added) <= added[0] * NOISE)


def start(runs: int) -> bool:
    seconds = sorted(cost([*RECORD, "true"]).wall for _ in range(10 * runs))[5 * runs]
    return check(f"recording true takes {seconds * 1000:.0f} ms", seconds < MOST_START_SECONDS)


def build(runs: int) -> bool:
    # The one from npm is static, and would leave the tape incomplete.
    output(["cmake", "-S", str(ROOT), "-B", "build", f"-DESBUILD={shutil.which('esbuild')}"])
    make = ["cmake", "--build", "build", "--clean-first", "--parallel", str(os.cpu_count())]
    rounds = [(cost(make).wall, cost([*RECORD, *make]).wall) for _ in range(runs)]
    bare, ours = (min(each[side] for each in rounds) for side in (0, 1))
    return check(f"a build takes {bare:.1f} s, and {ours:.1f} s with its "
                 f"{recorded_allocations(TAPE):,} allocations recorded",
                 ours < bare * (1 + MOST_BUILD_SHARE))


def measure(command: list[str], runs: int) -> list[float]:
    """The seconds and megabytes of the recording, and of the report."""
    rounds = [(*with_peak([*RECORD, *command]), *with_peak([HEAPTAPE, "report", TAPE]))
              for _ in range(runs)]
    recorded_allocations(TAPE)
    return list(map(min, zip(*rounds)))


def tenfold(runs: int) -> bool:
    output(["cc", "-O2", "-g", "maze.c", "-o", "maze"])
    print("| Ten times the | From | Bare time | Recording's time | Its memory | Report's time "
          "| Its memory |\n|---" + "|--:" * 6 + "|")
    met = True
    for name, (size, command) in JOBS.items():
        small, large = (min(cost(command(n)).wall for _ in range(runs)) for n in (size, 10 * size))
        factors = [after / before for before, after
                   in zip(measure(command(size), runs), measure(command(10 * size), runs))]
        cells = " | ".join(f"{factor:.1f}" for factor in (large / small, *factors))
        print(f"| {name} | {size:,} | {cells} |", flush=True)
        met &= max(factors) <= max(10, large / small) * NOISE
    return check("time and memory grow no faster than the job", met)


def main() -> int:
    parts = {part.__name__: part for part in (threads, start, build, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", choices=list(parts), help="one part")
    arguments = parser.parse_args()
    with scratch_folder():
        verdicts = [parts[name](arguments.runs) for name in arguments.only or parts]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
