"""The vm table follows every change to the address space, and marks the allocator's own."""

import collections
import re
import signal
from pathlib import Path

import pytest
from attach_support import attached, children_of, service, status_of
from record_support import (ALLOCATORS, HEAPTAPE, LINKED_ALLOCATORS, TAPE, Tape, build, finish,
                            functions, record, record_as_bare, record_command, record_verified,
                            report, run)

PAGE = 4096
AREA = range(0x200000000000, 0x200000000000 + 256 * PAGE)
EVERY_ALLOCATOR = {**ALLOCATORS, **LINKED_ALLOCATORS}


def rows(function):
    found = report("--table", "vm", "--group-by", "process,heap,stack")["rows"]
    return [row for row in found if function in functions(row)]


def pages_left(function):
    """By kind."""
    pages = collections.Counter()
    for row in rows(function):
        pages[row["heap"]] += row["leaked"] / PAGE
    return {kind: count for kind, count in pages.items() if count}


def assert_whole(result):
    assert result.status == 0 and "incomplete" not in result.err, result.err


@pytest.fixture(params=["launched", "attached"])
def play(request):
    """Records mapper.c as it follows these lines."""
    def launch(*lines, flags=(), link=()):
        text = "".join(f"{line}\n" for line in lines)
        result = record(build("mapper.c", *link), text=text, flags=flags)
        assert result.out == "ready\n" + "done\n" * len(lines)
        assert_whole(result)

    def attach(*lines, flags=(), link=()):
        with service(build("mapper.c", *link)) as target:
            with attached(target.pid, flags=flags) as recorder:
                for line in lines:
                    target.tell(*line.split())
                recorder.process.send_signal(signal.SIGINT)
                assert_whole(finish(recorder.process))
            target.end()
    return launch if request.param == "launched" else attach


def test_partial_unmaps_and_an_overlay(play):
    play("cut 0")
    assert pages_left("in_whole") == {"anonymous": 62}
    assert pages_left("in_overlay") == {"anonymous": 7}
    whole, = rows("in_whole")
    assert whole["leaked_count"] == 3 and functions(whole)[0] == "map"


def test_kinds(play):
    play("kinds 0")
    assert pages_left("in_kinds") == {"anonymous": 1, "shared": 2, "stack": 3, "file": 4}


def test_every_form_of_mremap(play):
    play("remap 0")
    assert pages_left("in_shrink") == {} and rows("in_shrink")[0]["size"] == 4 * PAGE
    assert pages_left("in_regrow") == {"anonymous": 9}
    assert pages_left("in_move") == {"anonymous": 5000}
    assert pages_left("in_move_part") == {"stack": 3}
    assert pages_left("in_second_view") == {"shared": 6}
    assert pages_left("in_move_and_keep") == {"anonymous": 10}
    assert pages_left("in_source") == {"stack": 8, "shared": 10, "anonymous": 10}


def test_brk(play):
    play("break 0")
    assert pages_left("in_break") == {"anonymous": 6}


def test_calls_through_syscall(play):
    play("syscall 0")
    assert pages_left("in_system_calls") == {"anonymous": 11}


def test_failed_calls_change_nothing(play):
    play("fail 0")
    assert [(row["count"], row["leaked"]) for row in rows("in_failures")] == [(1, 3 * PAGE)]


def test_racing_threads_and_their_stacks(play):
    play("race 5000")
    assert pages_left("in_race") == {"anonymous": 4}
    # A range that is mapped anew before its unmapping is heard of can leave a brief remainder.
    assert sum(row["count"] for row in rows("in_race")) >= 4 * (2 * 5000 + 1)
    assert pages_left("in_threads") == {"stack": 4 * 256}


def test_a_child_has_its_own_mappings(play):
    play("fork 0")
    assert pages_left("in_whole") == {"anonymous": 100}
    assert pages_left("in_child") == {"anonymous": 5}
    assert rows("in_child")[0]["process"] != rows("in_whole")[0]["process"]


@pytest.mark.parametrize("flags", [[], ["--no-heap"], ["--sample", "512K"]], ids=" ".join)
@pytest.mark.parametrize("allocator", EVERY_ALLOCATOR)
def test_an_allocator_maps_for_itself(play, allocator, flags):
    play(f"malloc {200 << 20}", "kinds 0", "break 0", flags=flags, link=EVERY_ALLOCATOR[allocator])
    kinds = pages_left("in_malloc")
    assert set(kinds) == {"allocator"} and kinds["allocator"] * PAGE >= 200 << 20
    assert "--no-heap" in flags or Tape().leaked("in_malloc") == (1, 200 << 20)
    assert pages_left("in_kinds")["anonymous"] == 1 and pages_left("in_break") == {"anonymous": 6}
    for row in report("--table", "vm", "--group-by", "heap,stack")["rows"]:
        assert row["heap"] == "allocator" or {"in_kinds", "in_break"} & set(functions(row))


def test_no_vm(play):
    play("cut 0", "malloc 1000000", flags=["--no-vm"])
    assert Tape().leaked("in_malloc") == (1, 1000000)
    assert "no vm table" in run(HEAPTAPE, "report", TAPE, "--table", "vm").err


def test_no_heap(play):
    play("cut 0", "malloc 100", flags=["--no-heap"])
    assert "no heap table" in run(HEAPTAPE, "report", TAPE).err
    assert pages_left("in_whole") == {"anonymous": 62}


def kernels_pages(pid):
    pages = {}
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        start, end, rights, inode = re.match(r"(\w+)-(\w+) (\S+) \S+ \S+ (\d+)", line).groups()
        kind = "shared" if "s" in rights else "anonymous" if inode == "0" else "file"
        if int(start, 16) in AREA:
            pages.update(dict.fromkeys(range(int(start, 16), int(end, 16), PAGE), kind))
    return pages


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_changes_end_as_the_kernel_has_them(seed):
    with service(*record_command(build("mapper.c"))) as target:
        target.tell("shuffle", seed)
        expected = kernels_pages(next(child for child in children_of(target.pid)
                                      if status_of(child, "Name") == "mapper"))
        target.process.communicate()
    pages = []
    for row in report("--table", "vm", "--rows", "--leaked", "--top", "1000")["rows"]:
        start = int(row["address"], 16)
        if start in AREA:
            pages += [(page, row["heap"]) for page in range(start, start + row["size"], PAGE)]
    assert len(expected) > 100 and sorted(pages) == sorted(expected.items())


def test_stacks_are_those_that_libgcc_finds():
    lines = "cut 0\nremap 0\nbreak 0\nsyscall 0\nrace 10\nmalloc 10000000\n"
    record_verified(build("mapper.c"), text=lines)
    names = functions(rows("in_malloc")[0])
    assert names[names.index("in_malloc") + 1] == "main"


def test_attaching_while_threads_map():
    for _ in range(5):
        with service(build("mapper.c")) as target:
            target.tell("spin")
            target.tell("spin")
            for flags in (["--no-vm"], [], []):
                with attached(target.pid, flags=flags) as recorder:
                    target.tell("cut")
                    recorder.detach()
            assert pages_left("in_whole") == {"anonymous": 62}
            assert pages_left("map_for_ever").get("anonymous", 0) <= 4
            target.end()


def test_a_system_that_forbids_changing_code():
    command = build("no_new_code.c"), build("mapper.c")
    result = record(*command, text="cut 0\nmalloc 100\n")
    assert (result.status, result.out) == (0, "ready\ndone\ndone\n")
    tape = Tape()
    assert "mapper has mappings that are not on this tape" in tape.warnings
    assert "forbids changing code" in tape.warnings and not tape.complete
    assert tape.leaked("in_malloc") == (1, 100)
    record_as_bare(*command, text="cut 0\n", flags=["--no-vm"])
