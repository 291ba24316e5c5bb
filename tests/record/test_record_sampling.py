"""--sample. Each tolerance is seven standard deviations, so chance fails no run."""

import json
import math
import sqlite3

import pytest

from excerpt_support import figures, record_wander, succeed
from record_support import HEAPTAPE, TAPE, build, record_as_bare, report, run

INTERVAL = 8192
SITES = {"tiny": (5_000_000, 8), "medium": (200_000, 4088), "held": (200_000, 200),
         "brief": (8000, 1000)}


def near(count, size):
    chance = -math.expm1(-size / INTERVAL)
    # The last term is for the rounding of weights to whole blocks.
    deviation = math.sqrt(count * (1 - chance) / chance + count * chance / 4)
    return pytest.approx(count, abs=7 * deviation)


def test_estimates_are_unbiased_for_every_size():
    tape = record_as_bare(build("mixture.c"), flags=["--sample", INTERVAL])
    assert tape.data["estimated"] and tape.data["unknown_frees"] == 0
    for site, (count, size) in SITES.items():
        blocks, bytes = tape.made(site)
        assert blocks == near(count, size) and bytes == blocks * size
        assert tape.leaked(site) == (tape.made(site) if site == "held" else (0, 0))
        by_size = report("--stack", f"^{site}$", "--size", f"{size}..{size}", "--group-by", "size")
        assert [(row["count"], row["size_range"]["min"]) for row in by_size["rows"]] == [
            (blocks, 1 << size.bit_length() - 1)]
    assert tape.leaked("huge") == (10, 30 << 20)


def test_live_samples_and_every_output_says_that_it_estimates():
    tape = record_as_bare(build("mixture.c"), flags=["--sample", INTERVAL, "--live"])
    blocks = tape.leaked("held")[0]
    assert blocks == near(*SITES["held"])
    assert tape.data["recorded"]["allocations"] == pytest.approx(5_408_000, rel=0.1)
    assert sum(row["count"] for row in report("--rows", "--stack", "^held$")["rows"]) == blocks
    assert json.loads(succeed("diff", TAPE, TAPE, "--format", "json"))["estimated"]
    for command in (["report"], ["report", "--rows"], ["report", "--format", "csv"],
                    ["diff", TAPE], ["check", "--max-leaked", "1G"],
                    ["export", "--format", "folded", "-o", "-"],
                    ["export", "--format", "sqlite", "-o", "blocks.db"]):
        result = run(HEAPTAPE, *command, TAPE)
        assert result.status == 0 and "estimates" in result.out + result.err, command
    database = sqlite3.connect("blocks.db")
    assert database.execute("SELECT sample_interval, extent FROM tape").fetchall() == [
        (INTERVAL, "live")]
    assert database.execute("SELECT sum(copies) FROM blocks WHERE size = 200 * copies").fetchall(
    ) == [(blocks,)]


def test_a_sampled_ring_and_blocks_far_above_the_interval_are_exact():
    record_wander(tape="whole.tape")
    record_wander("--sample", "64", "--ring", "64M")
    assert figures("--size", "5000..") == figures("--size", "5000..", tape="whole.tape")
