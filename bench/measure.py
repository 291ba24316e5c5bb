"""What the benchmarks share: a scratch folder with the workloads, and ways to measure a command."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
HEAPTAPE = str((ROOT / os.environ.get("HEAPTAPE_BUILD", "build") / "heaptape").resolve())
# Python's own allocator would hide most of its objects from both profilers.
ENVIRONMENT = {**os.environ, "PYTHONMALLOC": "malloc", "DEBUGINFOD_URLS": ""}


class Cost(NamedTuple):
    wall: float
    cpu: float  # seconds, of the command and all its descendants


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "bench" / "workloads", folder, dirs_exist_ok=True)
        os.chdir(folder)
        subprocess.run(["cc", "-O2", "-g", "-pthread", "churn.c", "-o", "churn"], check=True)
        yield
        os.chdir(ROOT)


def output(command: list[str]) -> str:
    result = subprocess.run(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True,
                            errors="replace")
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def cost(command: list[str]) -> Cost:
    before, start = os.times(), time.monotonic()
    output(command)
    wall, after = time.monotonic() - start, os.times()
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]))


def with_peak(command: list[str]) -> tuple[float, float]:
    """Returns the seconds, and the most megabytes that any one process had resident."""
    seconds = cost(["/usr/bin/time", "-o", "peak.txt", "-f", "%M", *command]).wall
    return seconds, int(Path("peak.txt").read_text()) * 1024 / 1e6


def recorded_allocations(tape: str) -> int:
    """Exits if the tape is incomplete: no figure counts then."""
    report = json.loads(output([HEAPTAPE, "report", tape, "--format", "json"]))
    if not report["complete"]:
        sys.exit(f"{tape} is incomplete: {report['warnings']}")
    return int(report["total"]["count"])


def check(target: str, met: bool) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {target}")
    return met
