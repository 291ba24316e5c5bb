"""Times questions about a tape of 100 million allocations. docs/benchmarks.md gives the method."""

import argparse
import json
import sys

from measure import HEAPTAPE, check, output, scratch_folder, with_peak

MOST_SECONDS, MOST_MEGABYTES, LEAST_RATE = 1.0, 300, 20e6  # for 100 million allocations
WINDOWS = [(0.0, 1.0), (0.1, 0.9), (0.5, 0.51), (0.3, 1.0)]
SCANS = [
    "--stack make_text",
    "--size 100..200",
    "--leaked",
    "--type AIFI --group-by stack",
    "--group-by size",
    "--lifetime 1ms..",
    "--group-by lifetime",
]


def measure(options: str, runs: int, count: float) -> tuple[float, float]:
    command = [HEAPTAPE, "report", "churn.tape", *options.split()]
    seconds, megabytes = min(with_peak(command) for _ in range(runs))
    print(f"| {f'`{options}`' if options else 'The summary'} | {seconds:.2f} | {megabytes:.0f} "
          f"| {count / seconds / 1e6:.0f} |", flush=True)
    return seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--live", type=int, default=50_000, help="blocks that the program holds")
    arguments = parser.parse_args()
    count = 100_000_000
    with scratch_folder():
        output([HEAPTAPE, "record", "-o", "churn.tape", "--",
                "./churn", "1", str(count), str(arguments.live)])
        summary = json.loads(output([HEAPTAPE, "report", "churn.tape", "--format", "json"]))
        if not summary["complete"] or summary["total"]["count"] < count:
            sys.exit("the tape is incomplete")
        length = summary["duration_us"]
        windows = [f"--from {int(length * start) // 1000}ms --to {int(length * end) // 1000}ms "
                   "--group-by type,stack" for start, end in WINDOWS]
        print("| Query | Time, s | Memory, MB | Million allocations a second |\n|---|--:|--:|--:|")
        quick = [measure(options, arguments.runs, count) for options in ["", *windows]]
        scans = [measure(options, arguments.runs, count) for options in SCANS]
    print()
    verdicts = [
        check(f"the summary and each window within {MOST_SECONDS} s and {MOST_MEGABYTES} MB",
              all(time <= MOST_SECONDS and memory <= MOST_MEGABYTES for time, memory in quick)),
        *(check(f"{options}: {LEAST_RATE / 1e6:.0f} million a second", count / time >= LEAST_RATE)
          for options, (time, _) in zip(SCANS, scans)),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
