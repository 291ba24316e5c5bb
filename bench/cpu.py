"""Compares the cost of --cpu with perf's. docs/benchmarks.md gives the method."""

import argparse
import json
import sys
from pathlib import Path
from statistics import geometric_mean

from measure import HEAPTAPE, check, cost, output, scratch_folder
from overhead import WORKLOADS

NAMES = ["python", "sqlite", "clang"]
RATE, SMALLER_BY = "999", 50
PERF = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf",
        "-o", "perf.data", "--"]
RECORD = [HEAPTAPE, "record", "--force", "--no-heap", "--no-vm"]
TOOLS: dict[str, list[str]] = {
    "bare": [],
    "perf": PERF,
    "cpu": [*RECORD, "-o", "cpu.tape", "--cpu", "--cpu-rate", RATE, "--"],
    "all": [*RECORD, "-o", "all.tape", "--cpu", "--cpu-rate", RATE, "--blocked", "--io", "--"],
}


def require_all_samples(name: str) -> None:
    command = [HEAPTAPE, "report", "cpu.tape", "--table", "cpu", "--format", "json"]
    report = json.loads(output(command))
    if not report["complete"]:
        sys.exit(f"{name}: the tape is incomplete: {report['warnings']}")


def compare(name: str, runs: int) -> tuple[float, float, float]:
    """Returns the seconds that perf and heaptape add, and how much smaller the tape is."""
    times: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    for _ in range(runs):
        Path("perf.data").unlink(missing_ok=True)
        for tool, prefix in TOOLS.items():
            times[tool].append(cost([*prefix, *WORKLOADS[name]]).wall)
        require_all_samples(name)
    bare, peer, ours, everything = (min(each) for each in times.values())
    theirs, tape = (Path(file).stat().st_size for file in ("perf.data", "cpu.tape"))
    print(f"| {name} | {bare:.2f} | {peer:.2f} | {ours:.2f} | {everything:.2f} "
          f"| {theirs / 1e6:.1f} | {tape / 1e6:.3f} | {theirs / tape:.0f} |", flush=True)
    return peer - bare, ours - bare, theirs / tape


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Workload | Bare, s | perf, s | `--cpu`, s | With `--blocked --io`, s "
          "| perf, MB | Tape, MB | Smaller by |")
    print("|---" + "|--:" * 7 + "|")
    with scratch_folder():
        peer, ours, smaller = zip(*[compare(name, arguments.runs) for name in NAMES])
    print(f"\nperf adds {sum(peer):.2f} s in all, and heaptape {sum(ours):.2f} s. "
          f"Tapes are {geometric_mean(smaller):.0f} times smaller in the mean.")
    verdicts = [check("no more added time than perf", sum(ours) <= sum(peer)),
                check(f"each file {SMALLER_BY} times smaller or more", min(smaller) >= SMALLER_BY)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
