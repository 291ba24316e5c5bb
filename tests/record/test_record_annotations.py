"""Tags and named heaps."""

import json
import sqlite3

from record_support import (HEAPTAPE, ROOT, TAPE, Tape, build, record, record_as_bare,
                            record_verified, report, run)


def pools():
    return build("pools.c", f"-I{ROOT / 'include'}")


def grouped(keys, *query, columns=("count", "size")):
    rows = report("--group-by", keys, *query)["rows"]
    return {tuple(row[key] for key in keys.split(",")): tuple(row[name] for name in columns)
            for row in rows}


def test_tags_nest_and_belong_to_their_thread():
    tape = record_as_bare(pools(), "tags")
    tagged = grouped("tag,heap")
    assert tagged.pop(("(none)", "malloc"))[0] == 3  # with pthread_create's own
    assert tagged == {("level", "malloc"): (2, 300), ("textures", "malloc"): (2, 2001),
                      ("textures", "pool"): (3, 30), ("<sound>", "malloc"): (1, 50)}
    assert report("--tag", "textures", "--leaked")["total"]["size"] == 20
    assert report("--tag", "level,<sound>", "--heap", "malloc")["total"]["size"] == 350
    assert tape.data["threads"] == 2
    threads = report("--group-by", "thread")["rows"]
    assert [(row["thread"]["name"], row["count"]) for row in threads] == [
        ("pools", 9), ("mixer", 2)]
    assert report("--thread", "mixer")["total"]["size"] == 55


def test_tags_in_rows_summaries_differences_and_sql():
    record_as_bare(pools(), "tags")
    block = report("--rows", "--size", "50..50")["rows"][0]
    assert (block["tag"], block["heap"], block["thread"]["name"]) == ("<sound>", "malloc", "mixer")
    summary = run(HEAPTAPE, "report", TAPE).out
    assert "Named heaps   pool;" in summary and "level, textures, <sound>" in summary
    wrong = run(HEAPTAPE, "report", TAPE, "--tag", "texture")
    assert wrong.status == 2 and "It has: (none), level, textures, <sound>." in wrong.err

    run(HEAPTAPE, "record", "-o", "plain.tape", "--", pools(), "nothing")
    changes = run(HEAPTAPE, "diff", "plain.tape", TAPE, "--group-by", "tag", "--format", "json")
    sizes = {row["tag"]: row["size"] for row in json.loads(changes.out)["rows"]}
    assert (sizes["level"], sizes["textures"], sizes["<sound>"]) == (300, 20, 50)

    assert run(HEAPTAPE, "export", TAPE, "--format", "sqlite", "-o", "t.db").status == 0
    assert sqlite3.connect("t.db").execute(
        "SELECT tag, threads.name FROM blocks JOIN threads ON threads.id = freed_by "
        "WHERE heap = 'pool'").fetchall() == [("textures", "mixer")]


def test_named_heaps_are_apart_and_can_be_reset():
    tape = record_verified(pools(), "heaps")
    assert grouped("heap", columns=("count", "peak", "leaked", "impact")) == {
        ("arena",): (1006, 10000, 50, 30), ("Arena",): (5, 50, 50, 50)}
    assert grouped("type,heap", "--from", "full", "--to", "reset") == {
        ("AOFI", "arena"): (1000, 10000), ("AOFO", "Arena"): (5, 50)}
    assert list(grouped("function")) == [("from_pool",)]
    assert tape.data["unknown_frees"] == 1


def test_a_block_given_out_twice_is_no_silent_error():
    assert record(pools(), "twice").status == 0
    assert not Tape().complete and Tape().leaked("from_pool") == (1, 10)


def test_names_beyond_the_limit_share_one():
    assert record(pools(), "names").status == 0
    total = report("--heap", "(other)")["total"]
    assert (total["count"], total["leaked_count"]) == (66000 - 65536, (66000 - 65536) // 2)
    assert report("--leaked")["total"]["count"] == 33000


def test_tags_survive_signal_handlers_that_interrupt_the_agent():
    record_as_bare(pools(), "signals")
    assert grouped("tag") == {("in",): (200000, 2200000), ("(none)",): (200000, 4400000)}
