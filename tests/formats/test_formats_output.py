"""What `heaptape export` does with its output file, when it succeeds and when it fails."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from formats_support import FORMATS, HEAPTAPE, READER, export, refusal, run, write_stacks

each_format = pytest.mark.parametrize("format_name", FORMATS)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@each_format
def test_output_is_private_and_replaced_only_by_force(phases_tape, tmp_path, format_name):
    out = tmp_path / "out"
    command = ["export", phases_tape, "--format", format_name, "-o", out, "--leaked"]
    assert run(*command).returncode == 0
    # Wine shows the rights of the administrators as those of the group.
    assert out.stat().st_mode & 0o777 == (0o600 if READER == HEAPTAPE else 0o750)
    out.write_bytes(b"old")
    assert "--force" in refusal(*command)
    assert contents(tmp_path) == {"out": b"old"}
    assert run(*command, "--force").returncode == 0
    assert list(contents(tmp_path)) == ["out"] and out.read_bytes() != b"old"


@pytest.mark.posix
@each_format
def test_failed_write_leaves_the_old_file(phases_tape, tmp_path, format_name):
    out = tmp_path / "out"
    out.write_bytes(b"old")
    message = refusal("export", phases_tape, "--format", format_name, "-o", out, "--force",
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert f"cannot write {out}" in message
    assert contents(tmp_path) == {"out": b"old"}


@pytest.mark.parametrize("arguments, words", [
    (["--format", "sqlite", "--from", "no-such-mark"], "no-such-mark"),
    (["--format", "svg", "--stack", "("], "("),
    (["--format", "svg", "--sort", "sise"], "count, size"),
    (["--format", "xml"], ", ".join(FORMATS)),
    ([], ", ".join(FORMATS)),
    (["--format", "massif", "--sort", "count"], "folded and svg"),
    (["--format", "pprof", "--invert"], "folded and svg"),
    (["--format", "sqlite", "-o", "-"], "pipe"),
    (["--format", "svg", "-o", "."], "directory"),
    (["--format", "svg", "-o", "missing/out"], "missing/out"),
])
def test_mistakes_are_named_and_leave_nothing(phases_tape, tmp_path, arguments, words):
    assert words in refusal("export", phases_tape, "-o", "out", *arguments, cwd=tmp_path)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_input_is_never_the_output(tmp_path, link):
    source = out = write_stacks(tmp_path / "in", [([b"main"], 8)])
    if link:
        link(source, out := tmp_path / "alias")
    before = contents(tmp_path)
    assert "being exported" in refusal("export", source, "--format", "svg", "-o", out, "--force")
    assert contents(tmp_path) == before


def test_symbolic_link_stays_one(phases_tape, tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "link").symlink_to("real")
    assert export(phases_tape, "folded", tmp_path / "link").is_symlink()
    assert "spike" in (tmp_path / "real").read_text()


@pytest.mark.posix
def test_pipe_is_written_in_place(phases_tape, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert export(phases_tape, "folded", pipe, "--focus", "spike").is_fifo()
    assert os.read(reader, 100) == b"spike 3000000\n"
    os.close(reader)


def has_draft(process, folder):
    try:
        links = [os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    except FileNotFoundError:
        return False
    return any(link.startswith(str(folder)) for link in links)


@pytest.mark.posix
@pytest.mark.parametrize("format_name", ["svg", "sqlite"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_the_old_file(tmp_path, format_name, number):
    # A billion events, which the export will not get through.
    source = write_stacks(tmp_path / "endless", [([b"main"], 8)])
    head, body = (subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout
                  for data in (source.read_bytes(), b"+ 0\n- 0\n" * 500000))
    source.write_bytes(head + body * 1000)
    folder = tmp_path / "outputs"
    folder.mkdir()
    (folder / "out").write_bytes(b"old")
    command = [HEAPTAPE, "export", source, "--format", format_name, "-o", folder / "out", "--force"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not has_draft(process, folder):
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == -number
    assert contents(folder) == {"out": b"old"}


@each_format
def test_warnings_of_a_cut_tape_are_repeated(phases_tape, tmp_path, format_name):
    cut = tmp_path / "cut.tape"
    cut.write_bytes(phases_tape.read_bytes()[:-40])
    result = run("export", cut, "--format", format_name, "-o", tmp_path / "out", "--size", "1K..")
    assert result.returncode == 0 and "incomplete" in result.stderr
