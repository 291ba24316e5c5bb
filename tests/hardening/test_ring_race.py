"""The ring's two ends, as they are in src/, run against each other under ThreadSanitizer."""

import json
import subprocess
from pathlib import Path

from hardening_support import PROGRAMS
from record_support import ROOT, run

SOURCES = ["agent/ring.c", "agent/session.c", "record/reader.c", "base/memory.c"]


def race(*flags):
    subprocess.run(["gcc", "-O2", "-g", "-w", "-D_GNU_SOURCE", "-fsanitize=thread", "-pthread",
                    f"-I{ROOT / 'src'}", *flags, PROGRAMS / "ring_race.c",
                    *(ROOT / "src" / name for name in SOURCES), "-o", "ring_race"], check=True)
    # Older runtimes cannot cope with as much randomness in addresses as newer kernels have.
    fixed = ["setarch", "-R"] if run("setarch", "-R", "true").status == 0 else []
    return run(*fixed, "./ring_race", env={"TSAN_OPTIONS": "halt_on_error=1"})


def test_no_race_through_growth_wraps_and_full_rings():
    result = race()
    assert (result.status, result.err) == (0, "")
    rings = [json.loads(line) for line in result.out.splitlines()]
    assert len(rings) == 2
    for ring in rings:
        assert ring["received"] == ring["sent"]
        assert ring["growths"] > 0 and ring["wraps"] >= 3 and ring["naps"] > 0


def test_a_weaker_order_is_found():
    Path("weaken.h").write_text(
        "#include <stdatomic.h>\n#define memory_order_release memory_order_relaxed\n")
    result = race("-include", "weaken.h")
    assert result.status != 0 and "ThreadSanitizer: data race" in result.err
