"""Leaks and growth that are easy to overlook must not look like none."""

import subprocess

import pytest

from report_support import HEAPTAPE, Command, build, record

REPORT, DIFF, CHECK = Command("report"), Command("diff"), Command("check")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("disguised"), "disguised.cpp", "-foptimize-sibling-calls")


def record_script(program, script, name):
    tape = program.parent / f"{name}.tape"
    subprocess.run([HEAPTAPE, "record", "-o", tape, "--", "sh", "-c", script], check=True)
    return tape


@pytest.mark.parametrize("way", ["tail", "stream", "environment", "threads"])
def test_these_are_not_the_runtimes_own(program, way):
    tape = record(program, way, name=way)
    CHECK.text(tape, "--max-leaked", "10K", "--ignore-runtime", status=1)


def test_a_static_runtime_looks_clean(tmp_path):
    tape = record(build(tmp_path, "disguised.cpp", "-static-libstdc++"), "nothing")
    assert "--ignore-runtime took" in CHECK.text(tape, "--max-leaked", "0", "--ignore-runtime")


def test_leaks_of_a_process_that_ends_before_its_shell(program):
    old = record_script(program, f"{program} nothing; true", "old")
    new = record_script(program, f"{program} tail; /bin/true; true", "new")
    assert DIFF.data(old, new, "--leaked", "--size", "100000..100000")["total"]["size"] == 100000
    assert "--leaked compares" in DIFF.text(old, new)
    assert DIFF.data(old, new, "--process", "true")["complete"]
    assert "no process 'absent'" in DIFF.refusal(old, new, "--process", "absent")


def test_a_window_counts_only_its_own_allocations(program):
    tape = record(program, "environment", name="window")
    limit = ["--max-allocations", "0"]
    CHECK.text(tape, "--from", "idle", "--to", "busy", *limit)
    assert CHECK.data(tape, "--from", "busy", *limit, status=1)["checks"][0]["value"] == 1


def test_growth_of_a_process_that_ends_early(program):
    tape = record_script(program, f"{program} slowly; sleep 0.3", "early")
    assert REPORT.data(tape)["total"]["growth"] > 0
    assert REPORT.data(tape, "--process", "disguised")["total"]["growth"] > 0


@pytest.mark.posix
def test_export_to_standard_output_keeps_what_is_there(program, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        result = Command("export").run(record(program, "tail", name="log"), "--format", "folded",
                                       "-o", "/dev/stdout", "--force", stdout=stream)
    assert result.returncode == 0
    assert log.read_text().startswith("earlier\n") and " 100000\n" in log.read_text()
