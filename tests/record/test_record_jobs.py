"""heaptape stands between a shell and the command, and neither is to notice."""

import contextlib
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from record_support import (ENVIRONMENT, HEAPTAPE, KEPT, PATIENCE, TAPE, Tape, build, finish,
                            puppet, read_line, record, record_command, reset_signals, run, started,
                            wait_until)

RECORD = f"{HEAPTAPE} record -o {TAPE} --"


class Shell:
    def __init__(self, terminal):
        self.terminal, self.shown = terminal, b""

    def type(self, text):
        os.write(self.terminal, text.encode())

    def expect(self, text):
        while text.encode() not in self.shown:
            assert select.select([self.terminal], [], [], PATIENCE / 3)[0], self.shown
            self.shown += os.read(self.terminal, 4096)
        self.shown = self.shown.partition(text.encode())[2]


@contextlib.contextmanager
def interactive_shell():
    terminal, other_end = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", "bash", "--norc", "--noediting", "-ib"],
                          stdin=other_end, stdout=other_end, stderr=other_end,
                          env={**ENVIRONMENT, "PS1": "ready>", "HISTFILE": "", "LC_ALL": "C"},
                          preexec_fn=reset_signals):
        os.close(other_end)
        try:
            shell = Shell(terminal)
            shell.expect("ready>")
            yield shell
        finally:
            os.close(terminal)


@pytest.mark.parametrize("start", [
    "sh -c 'kill -TSTP $$; echo went-$((1+1))'\n",
    "sh -c 'stty -echo; stty echo; echo went-$((1+1))' &\n"])
def test_a_command_that_stops_by_itself(start):
    with interactive_shell() as shell:
        shell.type(f"{RECORD} {start}")
        shell.expect("Stopped")
        shell.type("fg\n")
        shell.expect("went-2")
        shell.expect("To read it")
    assert Tape().complete


def test_ctrl_z():
    with interactive_shell() as shell:
        shell.type(f"{RECORD} sh -c 'echo up-$((1+1)); read line; echo got-$line'\n")
        shell.expect("up-2")
        shell.type("\x1a")
        shell.expect("Stopped")
        shell.type("fg\nthis\n")
        shell.expect("got-this")
        shell.expect("To read it")
    assert Tape().complete


def test_a_command_that_makes_its_own_group_keeps_the_terminal():
    with interactive_shell() as shell:
        shell.type(f"{RECORD} timeout 50 sh -c 'echo up-$((1+1)); read line; echo got-$line'\n")
        shell.expect("up-2")
        shell.type("this\n")
        shell.expect("got-this")
        shell.expect("To read it")


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def test_heaptape_goes_on_when_only_the_command_is_continued():
    # A group in a session of its own is orphaned, and the kernel would drop the signal.
    with puppet(start_new_session=False, preexec_fn=os.setpgrp) as program:
        os.kill(program.pid, signal.SIGTSTP)
        wait_until(lambda: state(program.recorder.pid) == "T")
        os.kill(program.pid, signal.SIGCONT)
        wait_until(lambda: state(program.recorder.pid) != "T")
        program.tell("keep", 5)
        assert finish(program.recorder).status == 0
    assert Tape().complete and Tape().leaked("keep") == (5, 500)


def test_a_signal_to_the_parent_reaches_the_real_one():
    script = f"trap 'echo told' USR1; {RECORD} sh -c 'kill -USR1 $PPID; sleep 0.5'; echo $?"
    assert run("bash", "-c", script).out.split() == ["told", "0"]


def test_a_real_time_signal_to_the_group():
    assert record("bash", "-c", "trap '' RTMIN; kill -RTMIN 0").status == 0
    assert Tape().complete


def test_a_hangup_under_nohup_does_not_end_the_recording():
    script = f"exec 3<&0; (read line <&3; {build('keep.c')}) &"
    with started("nohup", *record_command("sh", "-c", script)) as recorder:
        assert "still run" in read_line(recorder.stderr)
        recorder.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            recorder.wait(1)
        assert finish(recorder, "go\n").status == 0
    assert Tape().leaked("keep") == KEPT
