"""`record --name`. Each test has programs with names that nothing else uses."""

import contextlib
import os
import secrets
import shutil
import signal
from pathlib import Path

import pytest
from attach_support import (AS_NOBODY, Recorder, build_service, children_of, has_agent, service,
                            status_of)
from record_support import (ENVIRONMENT, HEAPTAPE, NOBODY, TAPE, build, build_plugin, holds,
                            needs_root, read_line, report, run, started, wait_until)


def new_name(length=12):
    return "ht" + secrets.token_hex(length // 2 - 1)


def named_copy(program=None, folder=".", length=12):
    Path(folder).mkdir(exist_ok=True)
    return Path(shutil.copy(program or build_service(), Path(folder) / new_name(length))).resolve()


@contextlib.contextmanager
def watching(*names, prefix=(), heaptape=HEAPTAPE, flags=()):
    command = [*prefix, heaptape, "record", "-o", TAPE, *flags, "--name", ",".join(map(str, names))]
    with started(*command) as process:
        recorder = Recorder(process)
        recorder.notices = "\n".join(read_line(process.stderr) for _ in names)
        assert recorder.notices.count("watching for") == len(names), recorder.notices
        yield recorder


@contextlib.contextmanager
def catching(*names, **options):
    with watching(*names, **options) as recorder:
        if "CAP_SYS_ADMIN" in recorder.notices:
            pytest.skip("fanotify needs CAP_SYS_ADMIN")
        if "Before Linux 6.8" in recorder.notices:
            pytest.skip("on this kernel, catching a new process is a race")
        yield recorder


def test_nothing_is_live_between_two_processes():
    program = named_copy()
    with service(program) as target, watching(program.name, flags=["--live"]) as recorder:
        recorder.await_news("attached to")
        target.tell("keep", 40)
        target.end()
        pid = recorder.process.pid
        wait_until(lambda: "Live        0 B in 0 blocks" in run(HEAPTAPE, "top", pid, "-n", 1).out)
        assert run(HEAPTAPE, "snapshot", pid, "-o", "now.tape").status == 0
        assert recorder.detach().leaked("keep")[0] == 40
    data = report(tape="now.tape")
    assert data["total"]["count"] == 0 and data["recorded"]["allocations"] >= 40


@pytest.mark.parametrize("length", [12, 24])
def test_running_processes_of_those_names_only(length):
    first, second = named_copy(length=length), named_copy(length=length)
    other = shutil.copy(first, f"{first}x")
    with service(first) as one, service(first) as two, service(second) as three, \
            service(other) as bystander, watching(first.name, second.name) as recorder:
        for _ in range(3):
            recorder.await_news("attached to")
        for target in (one, two, three, bystander):
            target.tell("keep", 1)
        assert not has_agent(bystander.pid)
        rows = recorder.detach().rows("keep")
    assert {row["process"]["id"] for row in rows} == {one.pid, two.pid, three.pid}


@pytest.mark.parametrize("flags", [[], ["--no-children"]])
def test_new_processes_from_their_first_allocation(flags):
    near, far = named_copy(), named_copy(folder="far", length=24)
    with catching(near.name, far, flags=flags) as recorder:
        assert recorder.notices.count("from their first allocation") == 2
        for _ in range(20):
            assert run(near, 1) == run(far, 2) == (0, "", "")
        assert recorder.detach().leaked("keep") == (60, 6000)


def test_children_count_once():
    program = named_copy()
    with catching(program) as recorder, service(program) as target:
        for way in ("fork", "exec", "spawn", "system"):
            target.tell("child", way)
        assert recorder.detach().leaked("keep") == (12, 1200)


def test_the_program_sees_its_own_environment():
    program = named_copy(shutil.which("printenv"))
    preloading = {**ENVIRONMENT, "LD_PRELOAD": str(build_plugin("preloaded"))}
    environments = [{}, ENVIRONMENT, preloading]
    bare = [sorted(run(program, env=variables).out.splitlines()) for variables in environments]
    with catching(program) as recorder:
        for variables, expected in zip(environments, bare):
            assert sorted(run(program, env=variables).out.splitlines()) == expected
        assert "of 3 processes" in recorder.detach().result.err


def test_a_file_is_learned_from_its_first_process_and_may_be_replaced():
    program = named_copy(folder="far")
    with catching(program.name) as recorder:
        assert "not known" in recorder.notices
        with service(program):
            recorder.await_news("attached to")
        assert run(program, 2).status == 0
        os.rename(named_copy(), program)
        mark = f"fanotify ino:{program.stat().st_ino:x} "
        children = children_of(recorder.process.pid)
        wait_until(lambda: any(holds(child, mark, "fdinfo") for child in children))
        assert run(program, 3).status == 0
        assert recorder.detach().leaked("keep") == (5, 500)


def test_the_same_file_by_another_name_is_left_alone():
    program = named_copy()
    alias = Path(new_name()).resolve()
    alias.symlink_to(program)
    with catching(program) as recorder, service(alias) as bystander:
        assert not has_agent(bystander.pid)
        assert recorder.detach().data["total"]["count"] == 0


def test_a_script_whose_interpreter_is_watched_too():
    interpreter, script = named_copy(), named_copy()
    script.write_text(f"#!{interpreter} 3\n")
    with catching(script, interpreter) as recorder:
        assert run(script) == (0, "", "")
        assert recorder.detach().leaked("keep") == (3, 300)


def test_a_failed_exec_is_let_go():
    program = named_copy()
    program.write_text("neither a program nor a script")
    attempt = f"import os\ntry: os.execv('{program}', ['x'])\nexcept OSError: input('failed\\n')"
    with catching(program), started("/usr/bin/python3", "-uc", attempt) as caller:
        assert read_line(caller.stdout) == "failed"
        wait_until(lambda: status_of(caller.pid, "TracerPid") == "0")


def answerer_of(recorder):
    return next(child for child in children_of(recorder) if holds(child, "fanotify", "fdinfo"))


@pytest.mark.parametrize("victim, number", [
    ("recorder", signal.SIGSTOP), ("recorder", signal.SIGKILL), ("answerer", signal.SIGKILL)])
def test_programs_start_whatever_becomes_of_heaptape(victim, number):
    program = named_copy()
    with catching(program) as recorder:
        pid = recorder.process.pid
        os.kill(pid if victim == "recorder" else answerer_of(pid), number)
        wait_until(lambda: victim == "answerer" or status_of(pid, "State") in "TZ")
        assert run(program, 1) == (0, "", "")


def test_a_process_that_refuses_is_a_gap():
    program = named_copy(build("obey.c", "-static"))
    with started(program) as target:
        read_line(target.stdout)
        result = run(HEAPTAPE, "record", "--name", program, "--duration", "10ms")
    assert result.status == 0 and Path(f"heaptape.{program.name}.{target.pid}.tape").exists()
    assert "statically linked" in result.err and "incomplete" in result.err


@needs_root
def test_a_user_who_cannot_read_the_agent_is_attached_to(public_heaptape):
    program = named_copy()
    os.chmod("libheaptape-agent.so", 0o700)
    with catching(program, heaptape=public_heaptape) as recorder:
        with service(*AS_NOBODY, program) as target:
            recorder.await_news("attached to")
            target.tell("keep", 2)
            target.end()
        assert recorder.detach().leaked("keep") == (2, 200)


@needs_root
def test_without_the_privilege_it_attaches_and_says_so(public_heaptape):
    if Path("/proc/sys/kernel/yama").exists():
        pytest.skip("Yama may let only root attach")
    program = named_copy()
    os.chown(".", NOBODY, NOBODY)
    with watching(program.name, prefix=AS_NOBODY, heaptape=public_heaptape) as recorder:
        assert "miss their first allocations" in recorder.notices
        with service(*AS_NOBODY, program) as target:
            recorder.await_news("attached to")
            target.tell("keep", 2)
        assert recorder.detach().leaked("keep") == (2, 200)


@pytest.mark.parametrize("words, complaint", [
    (["--name", ""], "takes names"), (["--name", f"{new_name()},"], "takes names"),
    (["--name", new_name(), "--pid", "2147483647"], "do not go together")],
    ids=["empty", "comma", "both"])
def test_bad_options(words, complaint):
    result = run(HEAPTAPE, "record", *words)
    assert result.status == 125 and complaint in result.err
