"""`record --pid` never harms a process: it attaches at a safe point, or refuses."""

import contextlib
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from attach_support import (AS_NOBODY, Recorder, attach_command, attached, build_service,
                            has_agent, refusal, service, status_of)
from record_support import (ENVIRONMENT, LINKED_ALLOCATORS, NOBODY, TAPE, build, build_plugin,
                            finish, in_namespaces, needs_root, read_line, run, started, wait_until)

MREMAP, SIGALTSTACK, REBOOT = 25, 131, 169  # system calls


@contextlib.contextmanager
def busy(kind, threads, *flags, **options):
    program = build("busy.c", "-lm", *flags)
    with started(program, kind, threads, build_plugin("busy"), **options) as target:
        assert read_line(target.stdout) == "ready"
        yield target
        target.terminate()
        assert finish(target) == (0, "sound\n", "")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kind", ["malloc", "dlopen", "asleep", "vectors"])
def test_rounds_against_a_busy_process(kind, threads):
    for _ in range(2):
        with busy(kind, threads) as target:
            for _ in range(3):
                result = run(*attach_command(target.pid, flags=["--duration", "10ms"]))
                assert result.status == 0 and "incomplete" not in result.err, result.err


@pytest.mark.parametrize("kind", ["asleep", "vectors"])
def test_a_program_without_unwind_tables(kind):
    with busy(kind, 1, "-fno-asynchronous-unwind-tables") as target:
        for _ in range(2):
            assert run(*attach_command(target.pid, flags=["--duration", "1ms"])).status == 0


def test_a_write_is_not_cut_short():
    with service() as target:
        target.send("flood", 1 << 20)
        wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text().startswith("1 "))
        with started(*attach_command(target.pid)) as process:
            wait_until(Path(TAPE).exists)
            time.sleep(0.1)
            left = 1 << 20
            while left and (piece := target.process.stdout.read(left)):
                left -= len(piece)
            assert read_line(target.process.stdout) == "done"
            Recorder(process).await_news("attached to")


def is_borrowed(target):
    return int(status_of(target.pid, "SigBlk"), 16) >> (signal.SIGUSR1 - 1) & 1


def test_a_stop_in_the_middle_of_an_attach_holds():
    for _ in range(5):
        with busy("vectors", 1) as target:
            with started(*attach_command(target.pid, flags=["--duration", "1ms"])) as recorder:
                while recorder.poll() is None and not is_borrowed(target):
                    pass
                target.send_signal(signal.SIGSTOP)
                assert finish(recorder).status == 0
            wait_until(lambda: status_of(target.pid, "State") == "T")
            target.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("kind", ["asleep", "vectors"])
def test_heaptape_ends_in_the_middle_of_an_attach(kind, number):
    caught = 0
    # Only heaptape can put errno back.
    spared = {"SPARE_ERRNO": "1"} if number == signal.SIGKILL else {}
    for delay in range(12):
        with busy(kind, 1, env={**ENVIRONMENT, **spared}) as target:
            with started(*attach_command(target.pid, flags=["--duration", "1ms"])) as recorder:
                while recorder.poll() is None and not is_borrowed(target):
                    pass
                time.sleep(delay / 4000)
                caught += is_borrowed(target)
                recorder.send_signal(number)
                assert finish(recorder).status in ([0] if number == signal.SIGINT else [0, -9])
            wait_until(lambda: not is_borrowed(target))
            result = run(*attach_command(target.pid, flags=["--duration", "1ms"]))
            assert result.status == 0, result.err
    if not caught:
        pytest.skip("every attach was over before the signal could be sent")


@pytest.mark.parametrize("place", ["handler", "callback"])
def test_it_waits_while_the_c_library_may_hold_a_lock(place):
    with service() as target:
        target.send(place)
        assert read_line(target.process.stdout) == "inside"
        switches = int(status_of(target.pid, "voluntary_ctxt_switches"))
        with started(*attach_command(target.pid)) as process:
            # Each look stops the thread.
            wait_until(lambda: int(status_of(target.pid, "voluntary_ctxt_switches")) > switches + 9)
            assert not has_agent(target.pid)
            target.process.stdin.write(b"\n")
            assert read_line(target.process.stdout) == "done"
            Recorder(process).await_news("attached to")


def assert_untouched(target):
    assert not has_agent(target.pid)
    target.tell("keep", 1)
    target.end()


def test_no_safe_point():
    with service() as target:
        target.send("handler")
        assert read_line(target.process.stdout) == "inside"
        assert "safe point" in refusal(target.pid)
        target.process.stdin.write(b"\n")
        assert read_line(target.process.stdout) == "done"
        assert_untouched(target)


def test_a_missing_process_keeps_the_others_and_an_old_tape_untouched():
    Path(TAPE).write_text("old")
    with service() as target:
        assert "no such process" in refusal(target.pid, 2147483647)
        assert_untouched(target)
    assert Path(TAPE).read_text() == "old"


def test_a_thread_and_an_ended_process():
    with busy("asleep", 2) as target:
        thread, = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        assert f"Attach to its process, {target.pid}" in refusal(thread)
    with started("true") as ended:
        wait_until(lambda: status_of(ended.pid, "State") == "Z")
        assert "has ended" in refusal(ended.pid)


def test_a_stopped_process_stays_stopped():
    with service() as target:
        target.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(target.pid, "State") == "T")
        assert "kill -CONT" in refusal(target.pid)
        assert status_of(target.pid, "State") == "T"
        target.process.send_signal(signal.SIGCONT)
        assert_untouched(target)


def test_a_debugger():
    with service() as target, started("strace", "-o", os.devnull, "-p", target.pid):
        wait_until(lambda: status_of(target.pid, "TracerPid") != "0")
        assert "(strace), is attached to it" in refusal(target.pid)
        assert_untouched(target)


def test_a_second_recorder():
    with service() as target, attached(target.pid) as recorder:
        target.tell("keep", 1)
        assert "another heaptape records it" in refusal(target.pid)
        target.tell("keep", 1)
        assert recorder.detach().leaked("keep") == (2, 200)


@pytest.mark.parametrize("flag, reason", [("-static", "statically linked"), ("-m32", "32-bit")])
def test_programs_that_cannot_load_the_agent(flag, reason):
    with started(build("obey.c", flag)) as target:
        read_line(target.stdout)
        assert reason in refusal(target.pid)
        assert finish(target, "keep 1\n") == (0, "done\n", "")


@needs_root
def test_another_user(public_heaptape):
    with service() as target:
        said = refusal(target.pid, prefix=AS_NOBODY, heaptape=public_heaptape)
        assert "belongs to another user. Run as root." in said
        assert_untouched(target)


@needs_root
@pytest.mark.parametrize("scope, remedy", [(0, "CAP_SYS_PTRACE"), (1, "ptrace_scope is 1"),
                                           (3, "until the next boot")])
def test_yama(public_heaptape, scope, remedy):
    """A program that cannot be read is not dumpable. Only heaptape sees the made-up setting."""
    in_namespaces("--mount")
    program = shutil.copy(build_service(), public_heaptape.parent)
    os.chmod(program, 0o711)
    pretend = "mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama && " \
              f'echo {scope} >/proc/sys/kernel/yama/ptrace_scope && exec "$@"'
    with service(*AS_NOBODY, "env", program) as target:
        prefix = ["unshare", "--mount", "sh", "-c", pretend, "sh", *AS_NOBODY]
        assert remedy in refusal(target.pid, prefix=prefix, heaptape=public_heaptape)
        assert_untouched(target)


def test_strict_seccomp():
    with service() as target:
        target.tell("keep", 1)
        target.tell("strict")
        assert "strict seccomp" in refusal(target.pid)
        target.tell("keep", 1)


@needs_root
def test_seccomp_filters_are_read():
    if status_of(os.getpid(), "Seccomp") != "0":
        pytest.skip("a process that has a filter cannot read another's")
    with service() as target:
        target.tell("forbid", REBOOT)
        with attached(target.pid) as recorder:
            target.tell("keep", 2)
            assert recorder.detach().leaked("keep") == (2, 200)
        target.tell("forbid", SIGALTSTACK)
        assert "filter forbids sigaltstack" in refusal(target.pid, flags=["--dump-on-crash"])
        target.tell("forbid", MREMAP)
        target.tell("forbid", REBOOT)
        assert "filter forbids mremap" in refusal(target.pid)
        target.end()


@needs_root
def test_a_seccomp_filter_that_cannot_be_read(public_heaptape):
    if Path("/proc/sys/kernel/yama").exists():
        pytest.skip("Yama may refuse first")
    program = shutil.copy(build_service(), public_heaptape.parent)
    os.chown(".", NOBODY, NOBODY)
    with service(*AS_NOBODY, program) as target:
        target.tell("forbid", MREMAP)
        assert "seccomp filter" in refusal(target.pid, prefix=AS_NOBODY, heaptape=public_heaptape)
        assert_untouched(target)


def test_an_agent_that_cannot_be_loaded(public_heaptape):
    Path("libheaptape-agent.so").write_text("not a library")
    with service() as target:
        descriptors = os.listdir(f"/proc/{target.pid}/fd")
        assert "could not load" in refusal(target.pid, heaptape=public_heaptape)
        assert os.listdir(f"/proc/{target.pid}/fd") == descriptors
        assert_untouched(target)


@needs_root
def test_a_filter_that_kills_for_any_unknown_call():
    if status_of(os.getpid(), "Seccomp") != "0":
        pytest.skip("a process that has a filter cannot read another's")
    with service(build("fragile.c"), "allowlist") as target:
        with attached(target.pid) as recorder:
            assert recorder.detach().complete
        target.send("end")
        target.end()


def test_a_refused_process_whose_filter_forbids_resuming_a_sleep():
    with service(build("fragile.c"), "refusing") as target:
        assert "seccomp filter" in refusal(target.pid)
        target.send("end")
        target.end()


@pytest.mark.parametrize("way", ["coroutine", "thread"])
def test_a_small_stack_with_data_below_it_is_not_borrowed(way):
    with service(build("fragile.c"), way) as target:
        assert "safe point" in refusal(target.pid)
        target.send("end")
        target.end()


@pytest.mark.parametrize("link", [[], LINKED_ALLOCATORS["linked jemalloc"]])
def test_children_that_are_forked_during_the_attach(link):
    for _ in range(10):
        with service(build("other_threads.c", *link), "fork") as target:
            result = run(*attach_command(target.pid, flags=["--duration", "1ms"]))
            assert result.status == 0, result.err
            target.end()


def damage(program, section, seed):
    listing = run("readelf", "--sections", "--wide", program).out
    found = re.search(rf" {re.escape(section)} +\S+ +\w+ (\w+) (\w+)", listing)
    start, size = (int(number, 16) for number in found.groups())
    data, dice = bytearray(program.read_bytes()), random.Random(seed)
    for _ in range(1 + size // 12):
        data[dice.randrange(start + 4, start + size)] = dice.choice([0x7f, 0xff, 0x0f, 0x10])
    copy = Path(shutil.copy(program, f"damaged{seed}")).resolve()
    copy.write_bytes(data)
    return copy


@pytest.mark.parametrize("section", [".eh_frame_hdr", ".eh_frame"])
def test_damaged_unwind_tables(section):
    for seed in range(8):
        with service(damage(build("mapper.c"), section, seed)) as target:
            with started(*attach_command(target.pid)) as process:
                news = read_line(process.stderr)
                target.tell("malloc", 100)
                # Wrong rules can make a stack look unsafe.
                if "safe point" not in news:
                    assert Recorder(process).detach().leaked("in_malloc") == (1, 100)
            target.end()
