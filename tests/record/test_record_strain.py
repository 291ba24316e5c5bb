"""Crowds, scarce descriptors, odd clocks and odd ways to start a child."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

from record_support import (ENVIRONMENT, KEPT, Tape, build, build_library, finish, holds,
                            in_namespaces, read_line, record, record_as_bare, record_command,
                            record_whole, started, wait_until)


def test_thousands_of_threads():
    assert record_whole(build("crowd.c"), 3000).made("member") == (3000, 3000 * 77)


def test_more_processes_than_descriptors():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    script = f"for n in $(seq 150); do (sleep 2; {build('keep.c')}) & done; wait"
    tape = record_whole("sh", "-c", script, preexec_fn=limit)
    assert tape.leaked("keep") == (150 * KEPT[0], 150 * KEPT[1])


def test_the_steady_clock_in_a_time_namespace():
    prefix = in_namespaces("--time", "--monotonic", "1000", "--fork")
    tape = record_whole(*prefix, build("crowd.c"), 50,
                        env={**ENVIRONMENT, "HEAPTAPE_CLOCK": "monotonic"})
    assert tape.made("member")[0] == 50 and tape.data["unknown_frees"] == 0


def test_the_shell_of_popen_outlives_its_caller():
    for _ in range(5):
        Path("test.tape").unlink(missing_ok=True)
        tape = record_whole(build("odd_children.c"), "popen", build("keep.c"))
        assert tape.leaked("keep") == KEPT


def test_vfork_before_the_first_event_of_a_bare_fork():
    assert record_whole(build("odd_children.c"), "vfork").made("after_vfork") == (1000, 7000)


def test_a_runtime_whose_forms_of_new_call_each_other_directly():
    library = build_library("own_runtime.cpp", "-DLIBRARY", "-static-libstdc++", "-Wl,-Bsymbolic")
    tape = record_as_bare(build("own_runtime.cpp", str(library)))
    assert tape.made("use_forms") == (200, 1800) and tape.leaked("use_forms") == (0, 0)


def test_a_preloaded_sanitizer():
    library = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    result = record("env", f"LD_PRELOAD={library}", "ASAN_OPTIONS=detect_leaks=0", build("keep.c"))
    assert result.status == 0 and "AddressSanitizer" in Tape().warnings


def test_files_are_let_go_once_their_programs_have_ended():
    shutil.copy(build("keep.c"), "short-lived")
    script = "./short-lived >/dev/null; echo ran; read line; ./short-lived"
    with started(*record_command("sh", "-c", script)) as recorder:
        read_line(recorder.stdout)
        wait_until(lambda: not holds(recorder.pid, "short-lived"))
        assert finish(recorder, "again\n").status == 0
    assert Tape().leaked("keep") == (2 * KEPT[0], 2 * KEPT[1])


def test_unmounting_where_a_program_has_just_run():
    os.mkdir("place")
    script = f"mount -t tmpfs x place; cp {build('keep.c')} place; place/keep; umount place"
    assert record_whole(*in_namespaces("--mount"), "sh", "-c", script).leaked("keep") == KEPT


def test_a_stopped_collector_is_given_up_at_an_exec():
    script = "echo up; read line; /bin/true; /bin/true; /usr/bin/env"
    with started(*record_command("sh", "-c", script)) as recorder:
        read_line(recorder.stdout)
        recorder.send_signal(signal.SIGSTOP)
        recorder.stdin.write(b"go\n")
        read_line(recorder.stdout)
        recorder.send_signal(signal.SIGCONT)
        result = finish(recorder)
    assert result.status == 0 and "HEAPTAPE_SESSION" not in result.out
    assert "ended early" in Tape().warnings
