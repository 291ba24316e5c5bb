"""Shows that memory follows the live heap, not the length of the run."""

import argparse
import sys
from pathlib import Path

from measure import HEAPTAPE, check, recorded_allocations, scratch_folder, with_peak

LIVE_BLOCKS = 50_000
MOST_GROWTH = 1.15
MOST_REPORT_MEGABYTES = 1000


def measure(millions: int) -> tuple[float, float]:
    tape, count = Path("churn.tape"), millions * 1_000_000
    # The collector is several times the size of this program, so the peak is the collector's.
    _, collector = with_peak(
        [HEAPTAPE, "record", "-o", str(tape), "--", "./churn", "1", str(count), str(LIVE_BLOCKS)])
    if recorded_allocations(str(tape)) < count:
        sys.exit(f"the tape has fewer than {count} allocations")
    _, report = with_peak([HEAPTAPE, "report", str(tape)])
    print(f"| {millions} | {collector:.0f} | {tape.stat().st_size / 1e6:.0f} | {report:.0f} |",
          flush=True)
    tape.unlink()
    return collector, report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=int, nargs="*", default=[10, 100],
                        help="allocations in each run; 1000 needs 7 GB in the temporary folder")
    arguments = parser.parse_args()
    print("| Allocations, millions | Collector, MB | Tape, MB | Report, MB |")
    print("|--:" * 4 + "|")
    with scratch_folder():
        collectors, reports = zip(*map(measure, sorted(arguments.millions)))
    print()
    verdicts = [
        check(f"the collector grows by a factor of {MOST_GROWTH} or less",
              max(collectors) <= collectors[0] * MOST_GROWTH),
        check(f"a report needs less than {MOST_REPORT_MEGABYTES} MB",
              max(reports) < MOST_REPORT_MEGABYTES),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
