"""The parts of the resident size, for programs whose memory is known; and the machine's memory."""

import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from attach_support import AS_NOBODY, INCLUDE, status_of
from record_support import (ALLOCATORS, HEAPTAPE, TAPE, build, finish, needs_root, read_line,
                            record_command, report, run, started, wait_until)

MIB = 1 << 20
SLACK = 4  # MiB, for the C library, the agent and the allocator's own needs


def program(ways, allocator="glibc"):
    return [build("residents.c", INCLUDE, *ALLOCATORS[allocator]), *ways.split()]


@contextlib.contextmanager
def filled(ways, flags=(), allocator="glibc"):
    with started(*record_command(*program(ways, allocator), flags=flags)) as recorder:
        yield recorder, int(read_line(recorder.stdout))


def save(pid, *query, command="snapshot"):
    """The report on a snapshot or ring whose survey began after the program had come to rest."""
    def is_fresh():
        result = run(HEAPTAPE, command, pid, "--force", "-o", "saved.tape")
        assert result.status == 0, result.err
        data.update(report(*query, tape="saved.tape"))
        return data["resident"] and (command == "save"
                                     or data["resident"]["time_us"] == data["duration_us"])

    data = {}
    wait_until(is_fresh)
    return data


def survey(ways, *query, flags=(), allocator="glibc"):
    with filled(ways, flags, allocator) as (_, pid):
        return save(pid, *query)["resident"]


def assert_parts(resident, slack=SLACK, **expected):
    """The parts have these MiB or are null, and those that are not named have next to nothing."""
    parts = resident["parts"]
    assert sum(filter(None, parts.values())) == resident["size"]
    assert {name: size and size / MIB for name, size in parts.items()} == {
        name: pytest.approx(expected.get(name, 0), abs=slack) for name in parts}


def summary(*query, tape="saved.tape"):
    return " ".join(run(HEAPTAPE, "report", tape, *query).out.split())


def await_survey(size):
    wait_until(lambda: run(HEAPTAPE, "report", TAPE).status == 0
               and (resident := report()["resident"])
               and resident["size"] >= size * MIB and resident["drift"] == 0)


@pytest.mark.parametrize("ways, parts", [
    ("large 48", dict(live=48)),
    ("small 48", dict(live=48)),
    ("fragments 64", dict(live=16, allocator=48)),
    ("arena 48", dict(live=12, allocator=36)),
    ("direct 32", dict(direct=32)),
    ("direct 16 large 24 direct 16 untouched 64 direct 16", dict(direct=48, live=24)),
    ("stack 32", dict(stacks=32)),
    ("file 32", dict(files=32)),
    ("shared 32", dict(shared=32)),
    ("global 32", dict(globals=32)),
    ("pool 32", dict(live=32))])
def test_each_kind_of_memory_has_its_part(ways, parts):
    if "files" in parts and run("stat", "-f", "-c%T", ".").out.strip() == "tmpfs":
        parts = dict(shared=32)
    resident = survey(ways)
    assert_parts(resident, **parts)
    assert resident["limits"] == []


def test_the_size_is_the_system_s():
    with filled("large 20 fragments 20 shared 8") as (_, pid):
        resident = save(pid)["resident"]
        size = int(status_of(pid, "VmRSS")) * 1024
    assert size - 5 * MIB <= resident["size"] <= size + MIB  # less the ring, of up to 4 MiB


def test_untouched_blocks_do_not_hide_fragmentation():
    resident = survey("untouched 500 only-read 100 large 16 fragments 64")
    assert_parts(resident, live=32, allocator=48)
    assert resident["requested"] / MIB == pytest.approx(632, abs=1)
    assert "live blocks, of 632 MiB requested; the other bytes are untouched" in summary()


def test_untouched_small_blocks_are_admitted_to():
    resident = survey("untouched-small 200")
    assert resident["limits"] == ["untouched"]
    assert resident["size"] < 30 * MIB < resident["requested"]
    assert "too low" in summary()


@pytest.mark.parametrize("flags", [[], ["--no-vm"]])
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc", "mimalloc"])
def test_other_allocators(allocator, flags):
    resident = survey("large 32 untouched 200 fragments 64 direct 24", flags=flags,
                      allocator=allocator)
    assert resident["parts"]["live"] / MIB == pytest.approx(48, abs=SLACK)
    assert 48 - SLACK < resident["parts"]["allocator"] / MIB < 48 + 16
    assert resident["parts"]["rest" if flags else "direct"] / MIB == pytest.approx(24, abs=SLACK)


def test_an_allocator_that_is_linked_in():
    linked = build("residents.c", INCLUDE, "-l:libjemalloc_pic.a", "-lm")
    with started(*record_command(linked, "fragments", 64, "direct", 24)) as recorder:
        resident = save(int(read_line(recorder.stdout)))["resident"]
    assert_parts(resident, slack=2 * SLACK, live=16, allocator=52, direct=24)


def test_without_mappings_the_heap_is_still_explained():
    resident = survey("large 32 fragments 32 arena 32 direct 24", flags=["--no-vm"])
    assert_parts(resident, live=48, allocator=48, direct=None, rest=24)
    assert "--no-vm cannot tell" in summary()


def test_without_blocks_the_allocator_is_one_part():
    resident = survey("fragments 32 arena 32 large 16 direct 24", "--table", "vm",
                      flags=["--no-heap"])
    assert_parts(resident, live=None, allocator=80, direct=24)
    assert resident["requested"] is None
    assert "--no-heap cannot tell" in summary("--table", "vm")


def test_samples_give_an_estimate():
    resident = survey("large 32 untouched 200 fragments 64", flags=["--sample", "8K"])
    assert_parts(resident, live=48, allocator=48)
    assert "live blocks (estimated)" in summary()


def test_a_vast_sparse_mapping_is_probed():
    resident = survey("sparse 16 fragments 32")
    assert_parts(resident, live=8, allocator=24, direct=16)
    assert resident["limits"] == ["probed"]
    assert "the parts are estimates" in summary()


def test_after_an_attach_older_blocks_are_the_allocator_s():
    with started(*program("small 24 arena 16 direct 12 wait 0 large 32 direct 20")) as process:
        pid = int(read_line(process.stdout))
        with started(HEAPTAPE, "record", "-o", TAPE, "--pid", pid):
            wait_until(lambda: run(HEAPTAPE, "mark", pid, "attached").status == 0)
            process.stdin.write(b"\n")
            read_line(process.stdout)
            resident = save(pid)["resident"]
    assert_parts(resident, live=32, allocator=40, direct=20, rest=12)
    assert resident["limits"] == ["late"]
    assert "blocks from before an attach" in summary()


@needs_root
def test_a_process_that_hides_its_pages(public_heaptape):
    os.chmod(".", 0o777)
    Path("residents").write_bytes(program("")[0].read_bytes())
    os.chmod("residents", 0o755)
    command = record_command("./residents", "hide", 0, "large", 32, "shared", 16,
                             heaptape=public_heaptape)
    with started(*AS_NOBODY, *command) as recorder:
        await_survey(48)
        assert finish(recorder).status == 0
    resident = report()["resident"]
    assert_parts(resident, shared=16, rest=32,
                 **dict.fromkeys(["live", "allocator", "direct", "stacks", "globals"]))
    assert resident["limits"] == ["hidden"]


def test_processes_are_summed_and_listed():
    with filled("small 16 fork 0 large 32") as (recorder, _):
        await_survey(96)
        assert finish(recorder).status == 0
    resident = report()["resident"]
    assert_parts(resident, slack=2 * SLACK, live=80, allocator=16)
    parent, child = sorted(resident["processes"], key=lambda process: process["limits"])
    assert_parts(parent, live=48)
    assert_parts(child, live=32, allocator=16)
    assert (parent["limits"], child["limits"]) == ([], ["late"])
    assert "in 2 processes" in summary(tape=TAPE)


@pytest.mark.parametrize("flags", [[], ["--live"]])
def test_a_tape_explains_its_peak(flags):
    script = '"$0" fragments 32 large 64; exec "$0" small 8'
    with started(*record_command("sh", "-c", script, *program(""), flags=flags)) as recorder:
        await_survey(96)
        assert finish(recorder).status == 0
    data = report()
    assert_parts(data["resident"], slack=2 * SLACK, live=72, allocator=24)
    assert data["resident"]["size"] == pytest.approx(data["peak_resident"], rel=0.05)


def test_a_window_has_its_own_survey():
    with filled("small 16 wait 0 large 64") as (recorder, pid):
        await_survey(16)
        assert run(HEAPTAPE, "mark", pid, "small").status == 0
        recorder.stdin.write(b"\n")
        await_survey(80)
        assert finish(recorder).status == 0
    assert_parts(report("--to", "small")["resident"], live=16)
    assert_parts(report("--from", "small")["resident"], live=80)


def test_a_saved_ring_is_explained():
    with filled("large 32 fragments 32", flags=["--ring", "1M"]) as (_, pid):
        save(pid)
        data = save(pid, command="save")
    assert_parts(data["resident"], live=40, allocator=24)
    assert data["machine"]["available"] > 0


def exported(query):
    result = run(HEAPTAPE, "export", TAPE, "--format", "sqlite", "--force", "-o", "test.db")
    assert result.status == 0, result.err
    with contextlib.closing(sqlite3.connect("test.db")) as database:
        return database.execute(query).fetchall()


def test_the_machine_is_sampled_twice_a_second_and_exported():
    with filled("fragments 32") as (recorder, _):
        await_survey(32)
        wait_until(lambda: len(exported("SELECT * FROM machine")) >= 4)
        assert finish(recorder).status == 0
    data, samples = report(), exported("SELECT * FROM machine")
    halves = [time // 500000 for time, *_ in samples]
    assert halves == sorted(set(halves))
    for _, total, available, cached, free in samples:
        assert total == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        assert 0 < available < total and 0 < cached < total - free
    assert tuple(data["machine"].values()) == min(samples, key=lambda sample: sample[2])
    resident = data["resident"]
    assert exported(f"SELECT bytes, {', '.join(resident['parts'])} FROM surveys "
                    f"WHERE time = {resident['time_us']}") == [
        (resident["size"], *resident["parts"].values())]
