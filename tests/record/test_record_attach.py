"""What `record --pid` sees."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from attach_support import (AS_NOBODY, attach_command, attached, build_late_plugin, build_service,
                            children_of, service)
from record_support import (ALLOCATORS, HEAPTAPE, NOBODY, Tape, in_namespaces, needs_root,
                            read_line, report, run, started, wait_until)

LINKINGS = {"lazy": ["-Wl,-z,lazy"], "now": ["-Wl,-z,now,-z,relro"], "no-plt": ["-fno-plt"],
            "no-pie": ["-fno-pie", "-no-pie"], **ALLOCATORS}


@pytest.mark.parametrize("linking", [name for name in LINKINGS if name != "glibc"])
def test_each_call_counts_once(linking):
    with service(build_service(*LINKINGS[linking])) as target:
        target.tell("keep", 50)
        with attached(target.pid) as recorder:
            target.tell("forms")
            tape = recorder.detach()
        target.end()
    assert (tape.made("forms"), tape.leaked("forms")) == ((10, 901), (8, 800))
    assert tape.made("keep") == (0, 0)


def test_older_blocks_are_unknown_frees():
    with service() as target, attached(target.pid) as recorder:
        target.tell("keep", 2)
        target.tell("release")
        tape = recorder.detach()
    assert (tape.data["total"]["size"], tape.data["total"]["impact"]) == (200, 200)
    assert tape.data["unknown_frees"] == 5


@pytest.mark.parametrize("way", ["load", "deep"])
def test_libraries_that_come_and_go_later(way):
    with service() as target:
        for first, second in [("alpha", "gamma"), ("delta", "alpha")]:
            with attached(target.pid) as recorder:
                target.tell(way, build_late_plugin(first))
                target.tell(way, build_late_plugin(second))
                tape = recorder.detach()
            assert tape.leaked(first) == tape.leaked(second) == (2, 200)
            assert report("--to", "in-plugin", "--stack", f"^{first}")["total"]["count"] >= 1
            target.tell(way, build_late_plugin("omega"))


def test_marks_from_inside_and_outside():
    with service() as target, attached(target.pid) as recorder:
        target.tell("keep", 1)
        target.tell("mark", "inside")
        target.tell("keep", 2)
        assert run(HEAPTAPE, "mark", target.pid, "outside").status == 0
        target.tell("keep", 4)
        recorder.detach()
    assert report("--from", "inside", "--to", "outside", "--type", "AIFO")["total"]["count"] == 2


@pytest.mark.parametrize("way", ["fork", "exec", "spawn", "system"])
@pytest.mark.parametrize("flags, kept", [([], (3, 300)), (["--no-children"], (0, 0))])
def test_children(way, flags, kept):
    with service() as target, attached(target.pid, flags=flags) as recorder:
        target.tell("child", way)
        target.end()
        assert recorder.await_end().leaked("keep") == kept


def test_exec_of_the_process_itself():
    with service() as target, attached(target.pid, flags=["--no-children"]) as recorder:
        target.send("child", "self")
        assert recorder.await_end().leaked("keep") == (3, 300)


def test_several_processes_until_the_last_ends():
    with service() as first, service() as second, attached(first.pid, second.pid) as recorder:
        first.tell("keep", 1)
        first.end()
        second.tell("keep", 2)
        second.end()
        rows = recorder.await_end().rows("keep")
    assert {row["process"]["id"]: row["count"] for row in rows} == {first.pid: 1, second.pid: 2}


def test_duration_and_the_default_name():
    with service() as target:
        result = run(HEAPTAPE, "record", "--duration", "50ms", "--pid", target.pid)
        assert result.status == 0, result.err
        assert Tape(f"heaptape.service.{target.pid}.tape").complete
        target.tell("keep", 100000)
        target.end()


def test_a_process_whose_first_thread_has_ended():
    with service() as target:
        target.tell("thread")
        wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text())
        with attached(target.pid) as recorder:
            target.tell("keep", 4)
            assert recorder.detach().data["total"]["size"] == 400


@pytest.mark.parametrize("way", ["exec", "system"])
def test_a_process_that_an_earlier_recording_launched(way):
    launch = [HEAPTAPE, "record", "-o", "first.tape", "--duration", "100ms", "--", build_service()]
    with service(*launch) as target:
        while "wrote" not in read_line(target.process.stderr):
            pass
        pid, = [pid for pid in children_of(target.pid)
                if Path(f"/proc/{pid}/comm").read_text() == "service\n"]
        with attached(pid) as recorder:
            target.tell("forms")
            target.tell("child", way)
            tape = recorder.detach()
    assert (tape.leaked("forms"), tape.leaked("keep")) == ((8, 800), (3, 300))


def test_again_after_the_recorder_was_killed():
    with service() as target:
        with attached(target.pid) as recorder:
            target.tell("keep", 1)
            recorder.process.kill()
            recorder.process.wait()
        with attached(target.pid) as recorder:
            target.tell("keep", 2)
            assert recorder.detach().leaked("keep") == (2, 200)


def test_rounds_leave_nothing_behind():
    def footprint():
        folder = Path(f"/proc/{target.pid}")
        size = (folder / "statm").read_text().split()[0]
        return size, sorted(os.listdir(folder / "fd")), os.listdir(folder / "task")

    with service() as target:
        descriptors = footprint()[1]
        footprints = []
        for _ in range(8):
            with attached(target.pid) as recorder:
                target.tell("keep", 1)
                assert recorder.detach().leaked("keep") == (1, 100)
            footprints.append(footprint())
    assert footprints[0] == footprints[-1] and footprints[0][1] == descriptors


@needs_root
@pytest.mark.parametrize("readable", [True, False])
def test_root_attaches_to_another_user(public_heaptape, readable):
    program = shutil.copy(build_service(), public_heaptape.parent)
    os.chmod("libheaptape-agent.so", 0o755 if readable else 0o700)
    with service(*AS_NOBODY, program) as target:
        with attached(target.pid, heaptape=public_heaptape) as recorder:
            target.tell("keep", 2)
            target.tell("child", "exec")
            tape = recorder.detach(whole=readable)
        target.end()
    assert tape.leaked("keep") == ((5, 500) if readable else (2, 200))
    assert readable or "could not read heaptape's agent" in tape.warnings


@needs_root
def test_a_user_attaches_to_their_own_process(public_heaptape):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text() != "0\n":
        pytest.skip("Yama lets only root attach")
    program = shutil.copy(build_service(), public_heaptape.parent)
    os.chown(".", NOBODY, NOBODY)
    with service(*AS_NOBODY, program) as target:
        with attached(target.pid, prefix=AS_NOBODY, heaptape=public_heaptape) as recorder:
            target.tell("keep", 2)
            assert recorder.detach().leaked("keep") == (2, 200)


def test_a_container_that_sees_neither_files_nor_sockets(public_heaptape):
    prefix = in_namespaces("--mount", "--pid", "--net", "--ipc", "--fork", "--mount-proc")
    hide = f'exec 9<"$0"; mount -t tmpfs none {public_heaptape.parent.parent}; ' \
           f'cat <&9 >{public_heaptape.parent.parent}/inner; exec 9<&-; ' \
           f'cd {public_heaptape.parent.parent}; chmod +x inner; exec ./inner'
    with service(*prefix, "sh", "-c", hide, build_service()) as target:
        pid, = children_of(target.pid)
        assert not Path(f"/proc/{pid}/root/{public_heaptape}").exists()
        for count in (1, 2):
            with attached(pid, heaptape=public_heaptape) as recorder:
                target.tell("keep", count)
                tape = recorder.detach()
            assert [(row["process"]["id"], row["count"]) for row in tape.rows("keep")] == [
                (pid, count)]
        with attached(pid, heaptape=public_heaptape) as recorder:
            target.tell("child", "fork")
            target.end()
            assert recorder.await_end().data["total"]["size"] >= 300


def test_redis_under_load_grows_as_it_says():
    def redis(*words):
        return run("redis-cli", "-s", "redis.socket", *words).out

    def used():
        return int(re.search(r"used_memory:(\d+)", redis("info", "memory"))[1])

    load = ["redis-benchmark", "-s", "redis.socket", "-q", "-c", "2"]
    with started("redis-server", "--port", "0", "--unixsocket", "redis.socket", "--save", "",
                 stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: redis("ping") == "PONG\n")
        with started(*load, "-l", "-t", "get", stdout=subprocess.DEVNULL) as readers:
            wait_until(lambda: "cmdstat_get" in redis("info", "commandstats"))
            with attached(server.pid) as recorder:
                before = used()
                # Redis counts whole size classes. With its header, such a value fills one.
                filling = run(*load, "-t", "set", "-n", "10000", "-r", "100000000", "-d", "4090")
                growth = used() - before
                tape = recorder.detach()
            assert filling.status == 0 and readers.poll() is None
        assert redis("ping") == "PONG\n"
    assert growth > 40e6
    assert tape.data["total"]["impact"] == pytest.approx(growth, rel=0.01)
    assert tape.leaked("readQueryFromClient")[1] == pytest.approx(growth, rel=0.01)


@pytest.mark.parametrize("words, complaint", [
    (["--pid", "12x"], "takes process ids"), (["--pid", "2147483647,"], "takes process ids"),
    (["--pid", "0"], "takes process ids"), (["--pid", "-4"], "takes process ids"),
    (["--pid", "2147483647", "--", "true"], "either runs a command or attaches"),
    (["--pid", "2147483647", "--cwd", "."], "--cwd is only for a command")])
def test_bad_options(words, complaint):
    result = run(HEAPTAPE, "record", *words)
    assert result.status == 125 and complaint in result.err


def test_an_id_given_twice_counts_once():
    with service() as target:
        result = run(*attach_command(target.pid, target.pid, flags=["--duration", "1ms"]))
    assert result.status == 0 and result.err.count("attached to") == 1
