"""`heaptape top` on a terminal."""

import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import termios
import time

import pytest

from record_support import HEAPTAPE, PATIENCE, reset_signals, started
from watch_support import WIDE, Frame, end, hoard, one_frame

ENTER, LEAVE = "\033[?1049h", "\033[?7h\033[?25h\033[?1049l"
DOWN, END = "\033[B", "\033[F"


class Terminal:
    def __init__(self):
        self.master, self.slave = os.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.unread = ""
        self.resize(24, 100)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read_through(self, pattern):
        """Drops what comes before the match."""
        while not (match := re.search(pattern, self.unread, re.DOTALL)):
            assert select.select([self.master], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.master, 65536).decode()
        self.unread = self.unread[match.end():]
        return match[0]

    def until(self, condition):
        """The next picture that meets the condition. Its `chosen` is the line in inverse."""
        deadline = time.monotonic() + PATIENCE
        while True:
            picture = self.read_through(r"\033\[H.*?q quit[^\033]*\033\[m")
            frame = Frame(re.sub(r"\033\[\d*[HKm]|\r", "", picture).split("\n"))
            frame.chosen = "".join(re.findall(r"\033\[7m([^\033]*)", picture))
            if condition(frame):
                return frame
            assert time.monotonic() < deadline, frame.text

    def is_restored(self):
        self.read_through(re.escape(LEAVE))
        deadline = time.monotonic() + PATIENCE
        while termios.tcgetattr(self.slave) != self.modes and time.monotonic() < deadline:
            time.sleep(0.01)
        return termios.tcgetattr(self.slave) == self.modes


def take_terminal():
    reset_signals()
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextlib.contextmanager
def on_terminal(*command):
    terminal = Terminal()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal.slave)
    try:
        with started(*command, env={**WIDE, "TERM": "xterm"}, preexec_fn=take_terminal,
                     **streams) as terminal.process:
            yield terminal
    finally:
        os.close(terminal.master)
        os.close(terminal.slave)


@pytest.fixture
def program():
    with hoard("--live") as puppet:
        puppet.tell("large", 1 << 20)
        puppet.tell("keep", 1000)
        yield puppet


@pytest.fixture
def screen(program):
    with on_terminal(HEAPTAPE, "top", program.pid, "--interval", "50ms") as terminal:
        terminal.until(lambda frame: frame.row("large"))
        assert not termios.tcgetattr(terminal.slave)[3] & (termios.ECHO | termios.ICANON)
        yield terminal


def test_it_refreshes_and_sorts(program, screen):
    program.tell("keep", 1024)
    frame = screen.until(lambda frame: frame.count("keep") == 2024)
    assert frame.rows[0].growth == "+100 KiB" and "keep" in frame.chosen
    screen.type("ss")
    assert "large" in screen.until(lambda frame: "*SIZE" in frame.text).rows[0].name
    screen.type("s")
    assert "keep" in screen.until(lambda frame: "*COUNT" in frame.text).rows[0].name


def test_the_cursor_stays_with_its_row(program, screen):
    screen.type(DOWN)
    screen.until(lambda frame: "keep" in frame.chosen)
    program.tell("deep", 1)
    frame = screen.until(lambda frame: frame.row("deep"))
    assert "keep" in frame.chosen and "keep" in frame.rows[2].name


def test_a_stack_expands_and_scrolls(program, screen):
    program.tell("deep", 60)
    screen.until(lambda frame: "deep" in frame.chosen)
    screen.type("\r")
    frame = screen.until(lambda frame: "> deep" in frame.text)
    assert "more below" in frame.text and "_start" not in frame.text and len(frame.lines) == 24
    screen.type(END)
    assert "more below" not in screen.until(lambda frame: "_start" in frame.text).text
    screen.type("\r")
    assert "_start" not in screen.until(lambda frame: frame.row("large")).text


def test_a_pause_holds_the_frame(program, screen):
    screen.type("p")
    held = screen.until(lambda frame: "Paused" in frame.text)
    program.tell("keep", 1)
    assert one_frame(program.pid).count("keep") == 1001
    screen.type("s")
    assert screen.until(lambda frame: "*RATE" in frame.text).lines[:2] == held.lines[:2]
    screen.type("p")
    assert "Paused" not in screen.until(lambda frame: frame.count("keep") == 1001).text


@pytest.mark.parametrize("rows, columns", [(50, 200), (10, 45), (5, 20), (2, 8), (1, 6)])
def test_it_follows_the_window(screen, rows, columns):
    screen.resize(rows, columns)
    for keys in ("", "\r", END, "\r", END):
        screen.type(keys)
        frame = screen.until(lambda frame: len(frame.lines) == rows)
        assert max(map(len, frame.lines)) <= columns
    screen.type("q")
    assert screen.is_restored() and screen.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("way, status", [
    ("q", 0), ("\x03", -signal.SIGINT), (signal.SIGTERM, -signal.SIGTERM),
    (signal.SIGHUP, -signal.SIGHUP)])
def test_every_exit_restores_the_terminal(program, screen, way, status):
    (screen.type if isinstance(way, str) else screen.process.send_signal)(way)
    assert screen.is_restored() and screen.process.wait(PATIENCE) == status
    program.tell("keep", 1)


def test_the_last_frame_stays_when_the_recording_ends(program, screen):
    end(program)
    assert screen.is_restored() and screen.process.wait(PATIENCE) == 0
    assert "1.00 MiB" in screen.read_through(".*has ended")


def test_keys_work_while_the_recorder_is_stopped(program, screen):
    program.recorder.send_signal(signal.SIGSTOP)
    screen.until(lambda frame: "Waiting" in frame.text)
    screen.type("q")
    assert screen.is_restored() and screen.process.wait(PATIENCE) == 0


def test_ctrl_z_gives_the_terminal_back(program):
    # dash does not mend a terminal itself, as bash would.
    script = f"'{HEAPTAPE}' top {program.pid}; echo stopped $?; read line; fg; echo ended $?"
    with on_terminal("dash", "-m", "-c", script) as terminal:
        terminal.until(lambda frame: frame.row("large"))
        terminal.type("\x1a")
        assert terminal.is_restored()
        terminal.read_through(f"stopped {128 + signal.SIGTSTP}")
        terminal.type("\n")
        terminal.read_through(re.escape(ENTER))
        terminal.until(lambda frame: frame.row("large"))
        terminal.type("q")
        assert terminal.is_restored()
        terminal.read_through("ended 0")


def test_a_count_prints_plain_frames(program):
    with on_terminal(HEAPTAPE, "top", program.pid, "--count", 1) as terminal:
        assert "\033" not in terminal.read_through(r".*large.*\r\n\r\n")
        assert terminal.process.wait(PATIENCE) == 0
