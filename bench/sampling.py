"""Measures what --sample and --no-heap add to real programs, beside jemalloc's profiler."""

import argparse
import json
import sys
from pathlib import Path
from statistics import geometric_mean, median

from measure import HEAPTAPE, check, cost, output, scratch_folder
from overhead import WORKLOADS

REAL = ["python", "sqlite", "clang"]
MOST_RATIO = 1.05
RECORD = [HEAPTAPE, "record", "--force"]
JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]
PROFILE = "MALLOC_CONF=prof:true,lg_prof_sample:19,prof_final:true,prof_prefix:jeprof"
PREFIXES: dict[str, list[str]] = {
    "bare": [],
    "sampled": [*RECORD, "-o", "sampled.tape", "--sample", "512K", "--"],
    "no heap": [*RECORD, "-o", "mappings.tape", "--no-heap", "--"],
    "jemalloc": JEMALLOC,
    "jemalloc sampled": [*RECORD, "-o", "other.tape", "--sample", "512K", "--", *JEMALLOC],
    "jemalloc profiled": [*JEMALLOC, PROFILE],
}
RATIOS = [("sampled", "bare"), ("no heap", "bare"), ("jemalloc sampled", "jemalloc"),
          ("jemalloc profiled", "jemalloc")]


def compare(name: str, runs: int) -> list[float]:
    rounds = [{kind: cost(prefix + WORKLOADS[name]).wall for kind, prefix in PREFIXES.items()}
              for _ in range(runs)]
    report = json.loads(output([HEAPTAPE, "report", "sampled.tape", "--format", "json"]))
    if not report["complete"] or not report["rows"] or not list(Path().glob("jeprof.*")):
        sys.exit(f"{name}: a profile is missing or incomplete")
    return [median(times[ours] / times[base] for times in rounds) for ours, base in RATIOS]


def print_row(name: str, ratios: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{ratio - 1:+.1%}" for ratio in ratios) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    print("| Workload | `--sample 512K` | `--no-heap` | On jemalloc: `--sample 512K` "
          "| On jemalloc: its profiler |\n|---" + "|--:" * 4 + "|")
    results = []
    with scratch_folder():
        for name in REAL:
            results.append(compare(name, arguments.runs))
            print_row(name, results[-1])
    means = [geometric_mean(column) for column in zip(*results)]
    print_row("geometric mean", means)
    print()
    return 0 if check(f"--sample adds at most {MOST_RATIO - 1:.0%}", means[0] <= MOST_RATIO) else 1


if __name__ == "__main__":
    sys.exit(main())
