"""A recorded program behaves as it does bare."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from record_support import (ALLOCATORS, ENVIRONMENT, KEPT, NOBODY, TAPE, Tape, assert_as_bare,
                            build, build_plugin, in_namespaces, needs_root, record_as_bare,
                            record_command, record_whole, run)


def unusual_signals():
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGUSR1, signal.SIGCHLD})


def unusual_limits():
    os.umask(0o27)
    os.nice(3)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))


def closed_input_and_errors():
    os.close(0)
    os.close(2)


@pytest.mark.parametrize("prepare", [None, unusual_signals, unusual_limits,
                                     closed_input_and_errors])
def test_inherited_state(prepare):
    with open(os.devnull) as extra:
        tape = record_as_bare(build("state.c"), "", "two words", "--force", preexec_fn=prepare,
                              pass_fds=[extra.fileno()])
        assert f"descriptor {extra.fileno()} " in tape.result.out


def test_state_of_a_child():
    tape = record_as_bare(build("launch.c"), "posix_spawn", "cleared", build("state.c"))
    assert "Threads:\t1\n" in tape.result.out


def test_environment_gains_only_the_agents_variables():
    lines = record_whole("/usr/bin/env", env={"A": "1", "EMPTY": ""}).result.out.splitlines()
    assert [line for line in lines if "heaptape" not in line.lower()] == ["A=1", "EMPTY="]


def test_standard_streams():
    tape = record_as_bare("sh", "-c", "cat; echo complaint >&2", text="input\n" * 50000)
    assert tape.result.out == "input\n" * 50000 and "complaint\n" in tape.result.err


def test_program_that_reuses_every_descriptor():
    tape = record_whole(build("close_all.c"))
    assert Path("own-file").read_text() == "x" * 64
    assert (tape.made("after_closing")[0], tape.leaked("after_closing")) == (300003, (3, 60))


@pytest.mark.parametrize("flags, name", [
    ("-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins", "libfirst.so"),
    ("-Wl,--disable-new-dtags,-rpath,$ORIGIN/plugins", "libfirst.so"),
    ("", "$ORIGIN/plugins/libfirst.so")])
def test_dlopen_searches_from_its_caller(flags, name):
    Path("plugins").mkdir()
    shutil.copy(build_plugin("first"), "plugins")
    shutil.copy(build("plugin_host.c", *flags.split()), ".")
    assert record_as_bare("./plugin_host", "now", name).leaked("in_first") == (1, 50)


def test_deep_bound_plugin():
    tape = record_as_bare(build("plugin_host.c"), "deep", build_plugin("first"))
    assert (tape.made("through_plugin"), tape.leaked("through_plugin")) == ((2, 100), (1, 50))
    assert (tape.made("across_the_border"), tape.leaked("across_the_border")) == ((2, 120), (0, 0))
    assert tape.data["unknown_frees"] == 0


@pytest.mark.parametrize("way", ["descriptors", "files", "undumpable", "locked"])
def test_program_that_confines_itself(way):
    assert record_as_bare(build("confine.c"), way).leaked("when_confined") == (3, 264)


def test_chroot_into_an_empty_folder():
    prefix = [] if os.geteuid() == 0 else in_namespaces()
    assert record_whole(*prefix, build("confine.c"), "chroot").leaked("when_confined") == (3, 264)


@needs_root
@pytest.mark.parametrize("ways", ["user", "chroot user"])
def test_program_that_drops_root(ways):
    assert record_whole(build("confine.c"), *ways.split()).leaked("when_confined") == (3, 264)


def as_nobody(*command):
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]


@needs_root
def test_child_that_runs_as_another_user(public_heaptape):
    os.chmod(shutil.copy(build("keep.c"), "."), 0o755)
    result = run(*record_command(*as_nobody("./keep"), heaptape=public_heaptape))
    assert_as_bare(result, run("./keep"))
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == KEPT


@needs_root
def test_child_whose_user_cannot_read_the_agent(public_heaptape):
    os.chmod(shutil.copy(build("keep.c"), "."), 0o755)
    os.chmod("libheaptape-agent.so", 0o700)
    result = run(*record_command(*as_nobody("./keep"), heaptape=public_heaptape))
    assert_as_bare(result, run("./keep"))
    tape = Tape()
    assert not tape.complete and "keep" in tape.warnings


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_ordinary_user(public_heaptape, allocator):
    os.chmod(shutil.copy(build("fork_storm.c", *ALLOCATORS[allocator]), "."), 0o755)
    command = record_command("../fork_storm", "vfork", 20, heaptape=public_heaptape)
    os.mkdir("home")
    if os.geteuid() == 0:
        os.chown("home", NOBODY, NOBODY)
        command = as_nobody(*command)
    result = run(*command, cwd="home", env={"PATH": ENVIRONMENT["PATH"]})
    assert result.status == 0, result.err
    tape = Tape(f"home/{TAPE}")
    assert tape.complete and tape.leaked("in_child") == (20, 20 * 333)


def test_nothing_is_left_behind():
    Path("temporary").mkdir()
    record_whole(build("keep.c"), env={**ENVIRONMENT, "TMPDIR": os.path.abspath("temporary")})
    assert sorted(os.listdir()) == ["temporary", TAPE] and os.listdir("temporary") == []


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_blocks_are_not_enlarged(allocator):
    assert int(record_as_bare(build("usable_size.c", *ALLOCATORS[allocator])).result.out) >= 100


def test_ldd_does_not_list_the_agent():
    listing = record_whole("ldd", build("keep.c")).result.out
    assert "libc.so" in listing and "heaptape" not in listing
