"""Another user can neither read what a recording makes, nor command it.

Both users are ordinary ones. They share a folder, and their umask hides nothing. Each refusal comes
with the owner's success at the same thing.
"""

import contextlib
import os
import re
import resource
import shutil
import stat
import struct
import tempfile
from pathlib import Path

import pytest

from attach_support import AS_NOBODY
from hardening_support import PROGRAMS
from record_support import (BUILD, HEAPTAPE, KEPT, NOBODY, ROOT, TAPE, Puppet, build, descriptors,
                            finish, needs_root, record_as_bare, record_command, run, started,
                            wait_until)
from view_support import Viewer

OWNER_ID = NOBODY - 1
OWNER = ["setpriv", f"--reuid={OWNER_ID}", f"--regid={OWNER_ID}", "--clear-groups"]
STRANGER = AS_NOBODY
PUBLIC = "bin/heaptape"
PYTHON = ["/usr/bin/python3", "-I"]
FORMATS = ["heaptrack", "massif", "pprof", "folded", "svg", "html", "sqlite"]
CONTROL_VERBS = {"mark": 1, "find": 2, "snapshot": 3, "sums": 4, "save": 5, "path": 6}
WIRE_VERSION = int(re.search(r"WIRE_VERSION = (\d+)", (ROOT / "src/wire/arena.h").read_text())[1])
ASK = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2])
print(connection.getresponse().status)
"""


@pytest.fixture
def shared_folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="heaptape-test-") as folder:
        os.chmod(folder, 0o1777)
        monkeypatch.chdir(folder)
        mask = os.umask(0)
        os.mkdir("bin", 0o755)
        for path in (HEAPTAPE, BUILD / "libheaptape-agent.so", build("obey.c"), build("die.c"),
                     PROGRAMS / "knock.py"):
            os.chmod(shutil.copy(path, "bin"), 0o755)
        yield
        os.umask(mask)


def with_two_users(test):
    return needs_root(pytest.mark.usefixtures("shared_folder")(test))


@contextlib.contextmanager
def owners_recording(*flags, **options):
    command = record_command("bin/obey", flags=flags, heaptape=PUBLIC)
    with started(*OWNER, *command, **options) as recorder:
        program = Puppet(recorder)
        program.tell("keep", 5)
        yield program
        result = finish(recorder)
        assert result.status == 0, result.err


def succeed(*command):
    result = run(*command)
    assert result.status == 0, result.err
    return result.out


def assert_private(path):
    succeed(*OWNER, "head", "-c1", path)
    assert "Permission denied" in run(*STRANGER, "head", "-c1", path).err, path


def files():
    return sorted(path for path in Path().iterdir() if path.is_file())


@with_two_users
def test_tapes_snapshots_dumps_and_exports():
    with owners_recording("--ring", "1M", "--snapshot-every", "10ms", "--keep", "3") as program:
        assert_private(TAPE)
        wait_until(lambda: list(Path().glob("test.*.tape")))
        for words in (["snapshot"], ["snapshot", "-o", "asked.tape"], ["save"],
                      ["save", "-o", "saved.tape"]):
            succeed(*OWNER, PUBLIC, *words, program.pid)
    crash = record_command("bin/die", "abort", flags=["--force", "--dump-on-crash"],
                           heaptape=PUBLIC)
    assert run(*OWNER, *crash).status == 134
    for name in FORMATS:
        succeed(*OWNER, PUBLIC, "export", TAPE, "--format", name, "-o", f"out.{name}")
    assert {path.suffix[1:] for path in files()} == {"tape", "core", *FORMATS}
    for path in files():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path
    for path in {path.suffix: path for path in files()}.values():
        assert_private(path)


@with_two_users
@pytest.mark.parametrize("words", ["record -o old --force true", f"export {TAPE} -o old --force "
                                   "--format svg", "snapshot {pid} -o old --force",
                                   "dump {pid} -o old --force"], ids=lambda words: words.split()[0])
def test_a_replaced_file_passes_on_neither_its_owner_nor_its_permissions(words):
    succeed(*STRANGER, "touch", "old")
    with owners_recording() as program:
        wait_until(lambda: run(HEAPTAPE, "report", TAPE).status == 0)
        succeed(HEAPTAPE, *words.format(pid=program.pid).split())
    status = os.stat("old")
    assert status.st_size > 0 and (status.st_uid, stat.S_IMODE(status.st_mode)) == (0, 0o600)


def test_temporary_files_are_private_from_their_creation():
    Path("script").write_text("\n".join([
        "set -e", f"{HEAPTAPE} record -o {TAPE} true",
        f"{HEAPTAPE} record -o {TAPE} --force --ring 1M sh -c '{HEAPTAPE} snapshot $$; "
        f"{HEAPTAPE} save $$ -o saved.tape; {HEAPTAPE} top $$ -n 1'",
        *(f"{HEAPTAPE} export {TAPE} --format {name} -o out.{name}" for name in FORMATS),
        f"{HEAPTAPE} report out.heaptrack"]))
    succeed("strace", "-ff", "-o", "trace", "-e", "trace=open,openat,creat", "sh", "script")
    created = [line for log in Path().glob("trace.*") for line in log.read_text().splitlines()
               if re.search("O_CREAT|O_TMPFILE|^creat", line)]
    for sign in "O_TMPFILE", ".partial", f"{TAPE}.", "/heaptape-":
        assert any(sign in line for line in created), sign
    assert [line for line in created if ", 0600)" not in line] == []


@with_two_users
def test_shared_memory():
    with owners_recording() as program:
        assert_private(next(path for path, link in descriptors(program.recorder.pid).items()
                            if link.startswith("/memfd:heaptape ")))
        assert_private(f"/proc/{program.pid}/environ")  # which has the door's secret
        shared = re.findall(r" rw-s .* (/.*)", Path(f"/proc/{program.pid}/maps").read_text())
        assert set(shared) == {"/memfd:heaptape (deleted)"}


@with_two_users
def test_shared_memory_under_a_limit_on_file_size():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30))

    with owners_recording(preexec_fn=limit) as program:
        heads, *rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
        segments = [dict(zip(heads, row)) for row in rows]
        assert [(segment["perms"][-3:], int(segment["uid"])) for segment in segments
                if int(segment["cpid"]) == program.recorder.pid] == [("600", OWNER_ID)]


def knock(user, address, message):
    """The numbers of bytes and of files in the reply."""
    answer = succeed(*user, *PYTHON, "bin/knock.py", address.hex(), message.hex())
    return tuple(map(int, answer.split()))


@with_two_users
def test_the_door_opens_only_to_the_secret():
    with owners_recording() as program:
        variables = Path(f"/proc/{program.pid}/environ").read_bytes()
        question, path = re.search(rb"HEAPTAPE_SESSION=.(\w{24})\w{24}([^\0]+)", variables).groups()
        version = struct.pack("I", WIRE_VERSION)
        for address in path, (b"\0" + path).ljust(108, b"\0"):
            assert knock(OWNER, address, version + question)[1] == 1
            for wrong in bytes(24), question[:-1], question[:-1] + b"!", path[-24:]:
                assert knock(STRANGER, address, version + wrong) == (0, 0)


def test_the_secret_is_on_no_command_line():
    command = [build(PROGRAMS / "shells.c"), f"{build('keep.c')}; env | grep -c HANDOVER || true"]
    assert record_as_bare("sh", "-c", '"$@" | sort', "sh", *command).leaked("keep") == tuple(
        8 * figure for figure in KEPT)
    result = run("strace", "-f", "-s", "9999", "-o", "trace", "-e", "trace=execve",
                 *record_command("sh", "-c", 'printenv HEAPTAPE_SESSION; "$@"', "sh", *command,
                                 flags=["--force"]))
    secret, trace = result.out[1:49], Path("trace").read_text()
    assert result.status == 0 and secret.isalnum() and trace.count("grep -c HANDOVER") > 8
    assert secret[:24] not in trace and secret[24:] not in trace


def control_address(recorder):
    links = descriptors(recorder.pid).values()
    listed = re.findall(r" (\d+) @(heaptape-control-\S+)", Path("/proc/net/unix").read_text())
    return next(b"\0" + name.encode() for inode, name in listed if f"socket:[{inode}]" in links)


@with_two_users
def test_the_recorder_answers_no_request_of_another_user():
    with owners_recording("--ring", "1M") as program:
        address = control_address(program.recorder)
        requests = [struct.pack("II1028s", verb, program.pid, b"here")
                    for verb in CONTROL_VERBS.values()]
        assert {knock(STRANGER, address, request) for request in requests} == {(0, 0)}
        succeed(*OWNER, PUBLIC, "snapshot", program.pid, "-o", "since.tape")
        assert files() == [Path("since.tape"), Path(TAPE)]
        assert all(knock(OWNER, address, request)[0] > 0 for request in requests)
    assert run(HEAPTAPE, "report", TAPE, "--at", "mark:here#1").status == 0
    assert run(HEAPTAPE, "report", TAPE, "--at", "mark:here#2").status == 2


@with_two_users
def test_the_commands_tell_another_user_why_not():
    with owners_recording("--ring", "1M") as program:
        for pid in program.pid, program.recorder.pid:
            for words in (["mark", pid, "here"], ["snapshot", pid], ["save", pid, "-o", "out"],
                          ["top", pid, "-n", 1]):
                before = files()
                result = run(*STRANGER, PUBLIC, *words)
                assert (result.status, result.out, files()) == (2, "", before)
                assert "by this user" in result.err
                succeed(*OWNER, PUBLIC, *words)
            os.unlink("out")
        before = files()
        for words in ["top", TAPE, "-n", 1], ["report", TAPE], ["dump", program.pid]:
            result = run(*STRANGER, PUBLIC, *words)
            assert (result.status, result.out, files()) == (2, "", before)
            assert re.search("Permission denied|another user", result.err)


@with_two_users
def test_the_viewer_keeps_its_token_from_another_user():
    succeed(*OWNER, *record_command("true", heaptape=PUBLIC))
    with started(*OWNER, PUBLIC, "view", "--no-open", TAPE) as process:
        viewer = Viewer(process)
        origin = f"{viewer.host}:{viewer.port}"
        for target in "/", "/api/tape":
            assert succeed(*OWNER, *PYTHON, "-c", ASK, origin,
                           f"{target}?token={viewer.token}") == "200\n"
            assert succeed(*STRANGER, *PYTHON, "-c", ASK, origin, target) == "403\n"
        visible = succeed(*STRANGER, "cat", f"/proc/{process.pid}/cmdline")
        assert "view" in visible and viewer.token not in visible
        assert files() == [Path(TAPE)]
