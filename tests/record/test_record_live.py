"""--live, and what a tape without history can and cannot tell."""

import os
from pathlib import Path

import pytest

from excerpt_support import (OURS, error_of, figures, leaked_blocks, record_wander, succeed)
from record_support import (HEAPTAPE, KEPT, TAPE, build, finish, puppet, record_as_bare, report,
                            run, wait_until)


def test_live_has_the_totals_and_the_leaks_of_a_whole_recording():
    record_wander(tape="whole.tape")
    assert record_wander("--live") == leaked_blocks()
    whole, live = report(tape="whole.tape")["total"], report()
    assert live["complete"] and not live["estimated"]
    assert [live["recorded"][key] for key in ("extent", "allocations", "bytes", "peak")] == [
        "live", whole["count"], whole["size"], whole["peak"]]
    assert (live["total"]["count"], live["total"]["size"]) == (whole["leaked_count"],
                                                               whole["leaked"])
    assert live["total"]["short_lived"] is None
    since_mark = ["--leaked", "--from", "m13"]
    assert figures(*since_mark) == figures(*since_mark, tape="whole.tape")


def test_a_live_tape_does_not_grow_with_the_allocations():
    record_wander("--live", tape="short.tape", steps=100_000, slots=1000)
    record_wander("--live", steps=5_000_000, slots=1000)
    assert os.path.getsize(TAPE) < os.path.getsize("short.tape") + 50_000  # for a longer timeline


def test_leaks_of_processes_that_ended_early_are_kept():
    keep = build("keep.c")
    tape = record_as_bare("sh", "-c", f"{keep}; {keep}; sleep 0.1", flags=["--live"])
    assert tape.leaked("keep") == (2 * KEPT[0], 2 * KEPT[1])
    assert report("--at", "end", "--stack", "^keep$")["total"]["count"] == 0


@pytest.mark.parametrize("flags", [[], ["--live"]])
def test_mappings_of_processes_that_ended_early_are_not_called_alive(flags):
    keep = build("keep.c")
    record_as_bare("sh", "-c", f"{keep}; {keep}; true", flags=flags)
    summary = succeed("report", TAPE, "--table", "vm")
    assert "Not unmapped" in summary and "alive" not in summary.lower()
    succeed("record", *flags, "-o", "one.tape", "--", keep)
    assert "Alive at end" in succeed("report", "one.tape", "--table", "vm")


@pytest.mark.parametrize("query, words", [
    ("--type AIFI", "freed blocks"), ("--type AOFI,AIFO", "freed blocks"),
    ("--sort short_lived", "short-lived"), ("--sort growth", "growth"),
    ("--at peak", "the peak"), ("--at m5", "earlier moments"), ("--to m5", "earlier moments"),
    ("--from m5", "--type AIFO"), ("--group-by type", "--type AIFO,AOFO")])
def test_questions_about_the_history_are_errors(query, words):
    record_wander("--live", steps=2000)
    message = error_of("report", TAPE, *query.split())
    assert "--live" in message and words in message


def test_check_uses_the_totals():
    record_wander("--live")
    recorded = report()["recorded"]
    for limit, value in ("--max-peak", recorded["peak"]), ("--max-allocations",
                                                           recorded["allocations"]):
        succeed("check", TAPE, limit, value)
        result = run(HEAPTAPE, "check", TAPE, limit, value - 1)
        assert result.status == 1 and "unknown without the history" in result.out
        assert "of a selection" in error_of("check", TAPE, limit, value, *OURS)
    result = run(HEAPTAPE, "check", TAPE, "--max-leaked", 0, *OURS)
    assert result.status == 1 and "large" in result.out


def test_the_tape_of_a_killed_recorder_has_totals_and_unknown_leaks():
    with puppet(["--live"]) as program:
        program.tell("keep", 1000)
        wait_until(lambda: (report()["recorded"]["bytes"] or 0) >= 100_000)
        program.recorder.kill()
        program.recorder.wait()
    data = report()
    assert not data["complete"] and 1000 <= data["recorded"]["allocations"] < 1010
    assert set(data["total"].values()) == {None}
    assert "Leaked        unknown" in succeed("report", TAPE)
    for command in ("report --leaked", "report --format csv", "report --group-by stack",
                    "report --table vm --rows", "check --max-leaked 0", f"diff {TAPE}", "top",
                    "export --format folded -o out"):
        assert "has no blocks" in error_of(*command.split(), TAPE)


@pytest.mark.parametrize("flags, tape", [(["--live"], TAPE), (["--live"], "now.tape"),
                                         (["--ring", "64M"], TAPE)])
def test_no_cut_makes_the_blocks_pass_for_none(flags, tape):
    with puppet(flags) as program:
        program.tell("keep", 600_000)
        succeed("snapshot", program.pid, "-o", "now.tape")
        assert finish(program.recorder).status == 0
    whole, outcomes = Path(tape).read_bytes(), set()
    for size in [*range(len(whole) // 4, len(whole), len(whole) // 16), len(whole) - 1]:
        Path("cut.tape").write_bytes(whole[:size])
        result = run(HEAPTAPE, "report", "cut.tape", "--leaked")
        outcomes.add(result.status)
        if result.status != 0:
            assert "this tape is incomplete" in result.err
        else:
            data = report("--leaked", tape="cut.tape")
            assert data["total"]["count"] > 0 and not data["complete"]
            assert "--ring" in flags or " at least " in result.out
    assert outcomes == {0, 2}
    assert report("--stack", "^keep$", tape="cut.tape")["total"]["count"] == 600_000


def test_a_program_that_frees_everything_passes():
    record_as_bare(build("usable_size.c"), flags=["--live"])
    assert report()["recorded"]["allocations"] > 0
    succeed("check", TAPE, "--max-peak", "1G")


@pytest.mark.parametrize("flags, words", [
    ("--live --ring 1M", "Choose one"), ("--no-heap --no-vm", "nothing to record"),
    ("--no-heap --sample 4K", "--no-heap"), ("--sample 0", "from 1 B"), ("--sample 2G", "1.00 GiB"),
    ("--save-when rss>1G", "Add --ring"), ("--ring 1M --rearm 1s", "Add --save-when"),
    ("--ring 10", "at least"), ("--ring 1M --save-when rss=1G", "not a condition"),
    ("--ring 1M --save-when run:", "needs a command"), ("--ring 1M --save-when heap+0", "zero"),
    ("--ring 1M --no-heap --save-when heap>1", "never fire"), ("--keep 3", "Add one"),
    ("--ring 1M --keep 0", "1 or more"), ("--snapshot-every 1ms", "at least 10")])
def test_options_that_make_no_sense_are_refused_before_the_program_runs(flags, words):
    assert words in error_of("record", *flags.split(), "--", "touch", "ran", status=125)
    assert os.listdir() == []
