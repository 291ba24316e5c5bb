"""Threads: their ids and names, their ends, and the order of their events."""

import pytest

from record_support import ALLOCATORS, build, build_plugin, record_as_bare, record_whole


def test_ids_and_names():
    tape = record_whole(build("thread_names.c"))
    threads = {f"{row['thread']['id']} {row['thread']['name']}" for row in tape.rows("keep")}
    assert threads == set(tape.result.out.splitlines())
    assert tape.data["threads"] == len(threads) == 4


def test_allocation_in_a_threads_destructors():
    tape = record_as_bare(build("thread_exit.cpp"))
    assert tape.made("in_key_destructor") == (2000, 2000 * 601)
    assert tape.leaked("in_key_destructor") == (500, 500 * 601)
    assert tape.made("in_object_destructor") == (1000, 1000 * 602)
    assert tape.leaked("in_object_destructor") == (500, 500 * 602)
    assert tape.data["threads"] == 501


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc"])
def test_blocks_that_pass_between_threads(allocator):
    tape = record_whole(build("thread_exchange.c", *ALLOCATORS[allocator]))
    assert tape.made("exchange") == (800000, 400000 * 5000)
    assert tape.leaked("exchange") == (16, 16 * 2000)
    assert tape.data["unknown_frees"] == 0


def test_many_threads_with_small_stacks():
    tape = record_as_bare(build("thread_crowd.c"))
    assert tape.leaked("in_crowd") == (1000, 10000)
    assert len({row["thread"]["id"] for row in tape.rows("in_crowd")}) == 500


def test_threads_that_load_and_unload_libraries():
    plugins = [build_plugin("first"), build_plugin("other", frame=80)]
    tape = record_whole(build("plugin_storm.c"), *plugins, *plugins)
    for name in ("first", "other"):
        assert tape.leaked(f"in_{name}") == (400, 400 * 70)
        assert {names[:3] for names in tape.callers(f"in_{name}")} == {
            (f"in_{name}", "plugin_allocate", "reload")}
