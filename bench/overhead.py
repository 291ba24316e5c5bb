"""Compares the cost of recording with heaptrack's. docs/benchmarks.md gives the method."""

import argparse
import re
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from measure import HEAPTAPE, Cost, check, cost, output, recorded_allocations, scratch_folder

WORKLOADS = {
    "python": ["/usr/bin/python3", "documents.py"],
    "sqlite": ["sqlite3", ":memory:", ".read orders.sql"],
    "clang": ["clang++", "-O1", "-c", "library.cpp", "-o", "/dev/null"],
    "jq": ["jq", "--null-input", "--from-file", "reshape.jq"],
    "cmake": ["cmake", "-P", "strings.cmake"],
    "xmllint": ["xmllint", "--xpath", "count(//order[contains(note, '77')])", "orders.xml"],
    "churn-1": ["./churn", "1", "5000000", "50000"],
    "churn-4": ["./churn", "4", "5000000", "50000"],
    "churn-16": ["./churn", "16", "5000000", "50000"],
}
MEAN_GAIN, LEAST_GAIN, CPU_GAIN, MOST_SIZE_RATIO, REPORT_SPEED_UP = 10.0, 4.0, 6.0, 2.0, 5.0
SMALLEST_ADDED_SHARE = 0.02  # of the bare time; anything less is noise


class Ratios(NamedTuple):
    gain: float
    cpu_gain: float
    size: float
    report_speed: float

    def cells(self) -> str:
        return " | ".join(f"{value:.1f}" for value in self)


def gain(bare: float, peer: float, ours: float) -> float:
    return (peer - bare) / max(ours - bare, bare * SMALLEST_ADDED_SHARE)


def least(costs: list[Cost]) -> Cost:
    return Cost(min(each.wall for each in costs), min(each.cpu for each in costs))


def write_orders() -> None:
    orders = (f'<order id="{n}"><item count="{n % 9}">part {n * 7919 % 50021}</item>'
              f"<note>for customer {n % 997}</note></order>" for n in range(300_000))
    Path("orders.xml").write_text("<orders>\n" + "\n".join(orders) + "\n</orders>\n")


def compare(name: str, runs: int) -> Ratios:
    command, tape = WORKLOADS[name], Path(f"{name}.tape")
    costs: tuple[list[Cost], list[Cost], list[Cost]] = ([], [], [])
    for _ in range(runs):
        tape.unlink(missing_ok=True)
        costs[0].append(cost(command))
        costs[1].append(cost(["heaptrack", "-o", f"{name}-peer", *command]))
        costs[2].append(cost([HEAPTAPE, "record", "-o", str(tape), "--", *command]))
    bare, peer, ours = map(least, costs)

    peer_file = next(Path().glob(f"{name}-peer.*"))
    printing = ["heaptrack_print", str(peer_file)]
    expected = int(re.findall(r"^calls to allocation functions: (\d+)", output(printing), re.M)[0])
    count = recorded_allocations(str(tape))
    if abs(count - expected) > expected / 100:
        sys.exit(f"{name}: heaptape has {count} allocations, and heaptrack {expected}")

    ratios = Ratios(
        gain(bare.wall, peer.wall, ours.wall),
        gain(bare.cpu, peer.cpu, ours.cpu),
        tape.stat().st_size / peer_file.stat().st_size,
        cost(printing).wall / cost([HEAPTAPE, "report", str(tape)]).wall,
    )
    times = f"{bare.wall:.2f} | {peer.wall:.2f} | {ours.wall:.2f}"
    times += f" | {tape.stat().st_size / count:.1f}"
    print(f"| {name} | {count / 1e6:.1f} | {times} | {ratios.cells()} |", flush=True)
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", action="append", choices=list(WORKLOADS), help="one workload")
    arguments = parser.parse_args()
    print("| Workload | Allocations, millions | Bare, s | heaptrack, s | heaptape, s "
          "| Bytes each | Gain | CPU gain | Size ratio | Report speed-up |")
    print("|---" + "|--:" * 9 + "|")
    with scratch_folder():
        write_orders()
        results = [compare(name, arguments.runs) for name in arguments.only or WORKLOADS]
    mean = Ratios(*map(geometric_mean, zip(*results)))
    print(f"| geometric mean | | | | | | {mean.cells()} |\n")
    verdicts = [
        check(f"mean gain of {MEAN_GAIN} or more", mean.gain >= MEAN_GAIN),
        check(f"each gain {LEAST_GAIN} or more", all(each.gain >= LEAST_GAIN for each in results)),
        check(f"mean CPU gain of {CPU_GAIN} or more", mean.cpu_gain >= CPU_GAIN),
        check(f"mean size ratio of {MOST_SIZE_RATIO} or less", mean.size <= MOST_SIZE_RATIO),
        check(f"mean report speed-up of {REPORT_SPEED_UP} or more",
              mean.report_speed >= REPORT_SPEED_UP),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
