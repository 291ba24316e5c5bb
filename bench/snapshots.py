"""Measures snapshots and --live: the size of the file, and the collector's memory."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measure import (ENVIRONMENT, HEAPTAPE, check, cost, output, recorded_allocations,
                     scratch_folder, with_peak)

BLOCKS = 1_800_000
MOST_SNAPSHOT_MEGABYTES, MOST_BYTES_PER_BLOCK = 7, 48
MOST_MEMORY_GROWTH, MOST_DISK_GROWTH = 1.15, 1.5


class Snapshot(NamedTuple):
    blocks: int
    megabytes: float
    seconds: float
    before: int  # the collector's most resident bytes
    after: int


def most_resident(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def take_snapshot(program: str, blocks: int, flags: list[str]) -> Snapshot:
    command = (["/usr/bin/python3", "cache.py", str(blocks)] if program == "cache"
               else ["./churn", "1", str(6 * blocks), str(blocks), "hold"])
    with subprocess.Popen([HEAPTAPE, "record", *flags, "-o", "/dev/null", "--", *command],
                          env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as recorder:
        if not recorder.stdout or recorder.stdout.readline() != b"full\n":
            sys.exit(f"{program} failed")
        pid = str(recorder.pid)
        output([HEAPTAPE, "mark", pid, "full"])  # which waits for the collector
        before = most_resident(recorder.pid)
        seconds = cost([HEAPTAPE, "snapshot", pid, "--force", "-o", "now.tape"]).wall
        after = most_resident(recorder.pid)
    return Snapshot(recorded_allocations("now.tape"), Path("now.tape").stat().st_size / 1e6,
                    seconds, before, after)


def measure_snapshots() -> list[bool]:
    print("| Program | Mode | Live blocks, millions | Snapshot, MB | Time, s "
          "| Collector, bytes a block | During a snapshot |\n|---|---" + "|--:" * 5 + "|")
    sizes, costs = [], []
    for program in "cache", "churn":
        for blocks, is_live in (BLOCKS, True), (5 * BLOCKS, True), (5 * BLOCKS, False):
            flags = ["--live"] if is_live else []
            small, large = (take_snapshot(program, count, flags) for count in (1000, blocks))
            more = large.blocks - small.blocks
            costs.append((large.before - small.before) / more)
            sizes.append(large.megabytes * BLOCKS / large.blocks)
            print(f"| {program} | {'live' if flags else 'whole'} | {large.blocks / 1e6:.1f} "
                  f"| {large.megabytes:.1f} | {large.seconds:.2f} | {costs[-1]:.0f} "
                  f"| {(large.after - small.after) / more:.0f} |", flush=True)
    print()
    return [check(f"a snapshot of the cache's {BLOCKS:,} blocks in at most "
                  f"{MOST_SNAPSHOT_MEGABYTES} MB", sizes[0] <= MOST_SNAPSHOT_MEGABYTES),
            check(f"at most {MOST_BYTES_PER_BLOCK} bytes for each live block",
                  max(costs) <= MOST_BYTES_PER_BLOCK)]


def measure_length(lengths: list[int]) -> list[bool]:
    print("\n| Allocations, millions | Collector, MB | Tape, MB |\n" + "|--:" * 3 + "|")
    memory, disk = [], []
    for millions in lengths:
        memory.append(with_peak([HEAPTAPE, "record", "--live", "--force", "-o", "live.tape", "--",
                                 "./churn", "1", str(millions * 10**6), "50000", "hold"])[1])
        report = json.loads(output([HEAPTAPE, "report", "live.tape", "--format", "json"]))
        if not report["complete"] or report["recorded"]["allocations"] < millions * 10**6:
            sys.exit("the tape lacks allocations")
        disk.append(Path("live.tape").stat().st_size / 1e6)
        print(f"| {millions} | {memory[-1]:.0f} | {disk[-1]:.2f} |", flush=True)
    print()
    return [check(f"memory grows by a factor of {MOST_MEMORY_GROWTH} or less",
                  max(memory) <= memory[0] * MOST_MEMORY_GROWTH),
            check(f"the tape grows by a factor of {MOST_DISK_GROWTH} or less",
                  max(disk) <= disk[0] * MOST_DISK_GROWTH)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=int, nargs="*", default=[10, 100, 1000],
                        help="allocations in each run with --live")
    arguments = parser.parse_args()
    with scratch_folder():
        return 0 if all(measure_snapshots() + measure_length(sorted(arguments.millions))) else 1


if __name__ == "__main__":
    sys.exit(main())
