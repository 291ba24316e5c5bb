"""Runtimes and tools give the same output and status as they do bare, and are recorded whole."""

import shutil
import subprocess

import pytest

from hardening_support import PROGRAMS
from record_support import ENVIRONMENT, ROOT, build, record_as_bare, report

GIT = """
set -e
rm -rf one two
git init -q -b main one
cd one
cp -r ../source/* .
git add . && git commit -qm first
git checkout -qb side && sed -i s/Error/Mistake/ *.c && git commit -qam second
git checkout -q main && git rm -q *.h && git commit -qm third
git merge -q --no-edit side && git -c pack.threads=4 gc -q --aggressive
git clone -q --no-local . ../two && cd ../two
git fsck --strict && git log --stat --graph && git grep --threads=4 -c Mistake
git diff --exit-code --shortstat HEAD~2
"""


def processes(tape):
    return {(row["process"]["id"], row["process"]["name"]) for row in tape.data["rows"]}


def threads(tape):
    return {row["thread"]["id"] for row in tape.data["rows"]}


@pytest.mark.parametrize("way", ["fork", "spawn", "forkserver"])
def test_python_with_multiprocessing(way):
    tape = record_as_bare("/usr/bin/python3", "-B", PROGRAMS / "workers.py", way)
    assert tape.result.out.endswith("3 7\n") and len(processes(tape)) >= 8


def test_node():
    tape = record_as_bare("node", PROGRAMS / "workers.js", status=3)
    assert tape.result.out.endswith("RangeError\n")
    assert len(processes(tape)) == 2 and len(threads(tape)) >= 4


def test_java():
    subprocess.run(["javac", "-d", ".", PROGRAMS / "Workers.java"], check=True)
    tape = record_as_bare("java", "-Xmx128m", "-XX:-UsePerfData", "-cp", ".", "Workers", status=3)
    assert tape.result.out.endswith("5\noverflow\n") and len(threads(tape)) >= 4
    buffers = report("--size", "1234567..1240000", "--stack", "Unsafe_AllocateMemory")
    assert buffers["total"]["count"] == 4


def test_threaded_rust():
    tape = record_as_bare(build(PROGRAMS / "workers.rs"), status=3)
    assert tape.made("workers::parcel") == (40000, 400 * sum(range(100, 200)))
    assert tape.leaked("workers::parcel") == (0, 0)
    assert len({row["thread"]["id"] for row in tape.rows("workers::parcel")}) == 8


def test_git():
    shutil.copytree(ROOT / "src" / "tape", "source")
    identity = {"NAME": "A", "EMAIL": "a@example.test", "DATE": "2020-01-01T00:00:00Z"}
    environment = {"PATH": ENVIRONMENT["PATH"], "GIT_CONFIG_NOSYSTEM": "1",
                   **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER")
                      for key, value in identity.items()}}
    tape = record_as_bare("sh", "-c", GIT, env=environment, status=1)
    assert "Merge branch 'side'" in tape.result.out and "files changed" in tape.result.out
    assert {"git", "git-upload-pack"} <= {name for _, name in processes(tape)}
