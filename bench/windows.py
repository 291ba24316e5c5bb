"""Under Wine, compares the cost of recording with that of one RtlCaptureStackBackTrace a call."""

import argparse
import subprocess
import sys
from pathlib import Path

from measure import ENVIRONMENT, HEAPTAPE, check, cost, recorded_allocations, scratch_folder

WINE = "/usr/lib/wine/wine64"
BUILD = Path(HEAPTAPE).parent
COMPILE = ["x86_64-w64-mingw32-gcc-win32", "-O2", "-g", "-static", "churn.c"]
ALLOCATIONS, LIVE_BLOCKS = 3_000_000, 50_000
MOST_SHARE = 0.1


def quietly(*command: str) -> None:
    subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def compare(threads: int, runs: int) -> float:
    arguments = [str(threads), str(ALLOCATIONS), str(LIVE_BLOCKS)]
    recording = [str(BUILD / "windows" / "heaptape.exe"), "record", "--force", "-o", "churn.tape"]
    commands = [["churn.exe"], ["baseline.exe"], [*recording, "--", "churn.exe"]]
    rounds = [[cost([WINE, *command, *arguments]).wall for command in commands]
              for _ in range(runs)]
    bare, baseline, ours = (float(min(times)) for times in zip(*rounds))
    if recorded_allocations("churn.tape") < ALLOCATIONS:
        sys.exit("the tape lacks allocations")
    share = (ours - bare) / (baseline - bare)
    print(f"| {threads} | {bare:.2f} | {baseline:.2f} | {ours:.2f} | {share:.3f} |", flush=True)
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    print("| Threads | Bare, s | Baseline, s | heaptape, s | Share |\n" + "|--:" * 5 + "|")
    with scratch_folder():
        ENVIRONMENT.update(WINEPREFIX=str(Path("wine").resolve()), WINEDEBUG="-all",
                           WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=")
        subprocess.run([*COMPILE, "-o", "churn.exe", "-lpthread"], check=True)
        subprocess.run([*COMPILE, "backtrace_baseline.c", "-Wl,--wrap=malloc", "-o", "baseline.exe",
                        "-lpthread"], check=True)
        Path("wine").mkdir()
        quietly("wineserver", "--persistent")
        try:
            quietly(WINE, "cmd", "/c", "exit")
            shares = [compare(threads, runs) for threads in (1, 4)]
        finally:
            quietly("wineserver", "--kill")
            quietly("wineserver", "--wait")
    print()
    met = check(f"at most {MOST_SHARE} of what the baseline adds", max(shares) <= MOST_SHARE)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
