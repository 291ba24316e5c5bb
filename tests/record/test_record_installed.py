"""A plain CMake build installs a heaptape that works wherever it is put."""

import shutil
import subprocess
from pathlib import Path

import pytest

from record_support import KEPT, ROOT, Tape, assert_as_bare, build, record_command, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation whose build folder is gone."""
    folder = tmp_path_factory.mktemp("install")
    for arguments in (["-S", ROOT, "-B", "build"], ["--build", "build", "--parallel", "2"],
                      ["--install", "build", "--prefix", folder / "with space"]):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True)
    shutil.rmtree(folder / "build")
    return folder / "with space"


def assert_records(heaptape):
    command = ["sh", "-c", f"{build('keep.c')}; env -i {build('keep.c')}"]
    assert_as_bare(run(*record_command(*command, heaptape=heaptape)), run(*command))
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == (2 * KEPT[0], 2 * KEPT[1])


def test_prefix_with_a_space(prefix):
    assert_records(prefix / "bin/heaptape")


@pytest.mark.parametrize("name", ["plain", "with:colon"])
def test_moved_prefix(prefix, name):
    shutil.copytree(prefix, name)
    assert_records(f"{name}/bin/heaptape")


def test_symbolic_link(prefix):
    Path("link").symlink_to(prefix / "bin/heaptape")
    assert_records("./link")


def test_missing_agent(prefix):
    shutil.copy(prefix / "bin/heaptape", ".")
    result = run(*record_command(build("keep.c"), heaptape="./heaptape"))
    assert (result.status, result.out) == (125, "")
    assert "libheaptape-agent.so" in result.err
