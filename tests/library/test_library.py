"""libheaptape, installed under a prefix with a space and found through pkg-config."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"
ROOT = PROGRAMS.parents[2]
BUILD = Path(os.environ.get("HEAPTAPE_BUILD", ROOT / "build")).resolve()


def output(*command, **variables):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8",
                          env={**os.environ, **variables}).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "with space"
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def library(prefix):
    [path] = prefix.rglob("libheaptape.so")
    return path


@pytest.fixture(scope="module")
def tape(prefix):
    program, path = prefix.parent / "two_leaks", prefix.parent / "test.tape"
    output("gcc", "-g", PROGRAMS / "two_leaks.c", "-o", program)
    output(prefix / "bin/heaptape", "record", "-o", path, "--", program)
    return path


def link(library, program, *command):
    flags = output("pkg-config", "--cflags", "--libs", "heaptape",
                   PKG_CONFIG_PATH=str(library.parent / "pkgconfig"))
    if "libasan" in output("readelf", "--dynamic", library):
        flags += " -fsanitize=address,undefined"
    output(*command, "-Wall", "-Wextra", "-pedantic", "-Werror", *shlex.split(flags),
           f"-Wl,-rpath,{library.parent}", "-o", program)
    return program


def test_the_example(library, tape, tmp_path):
    example = link(library, tmp_path / "top", "gcc", "-std=c99", ROOT / "examples/top_leaks.c")
    assert re.match(r"5000 bytes in 1 blocks\n +large  .*two_leaks.c:11\n +main .*"
                    r"300 bytes in 3 blocks\n +small ", output(example, tape), re.S)
    failure = subprocess.run([example, "absent.tape"], capture_output=True, encoding="utf-8")
    assert failure.returncode == 2 and "absent.tape" in failure.stderr


def test_every_function_from_cpp(library, tape, tmp_path):
    client = link(library, tmp_path / "client", "g++", "-std=c++11", PROGRAMS / "client.cpp")
    assert subprocess.run([client, tape]).returncode == 0


def test_it_exports_exactly_its_header(prefix, library):
    header = (prefix / "include/heaptape/heaptape.h").read_text()
    symbols = output("nm", "--dynamic", "--defined-only", library).splitlines()
    assert {line.split()[-1] for line in symbols} == set(
        re.findall(r"^HEAPTAPE_API .*?(heaptape_\w+)\(", header, re.M))
    assert (prefix / "include/heaptape/annotate.h").exists()


def test_it_has_a_soname_and_needs_no_symbol_reader(library):
    dynamic = output("readelf", "--dynamic", library)
    assert "soname: [libheaptape.so.0]" in dynamic
    assert "libdw" not in dynamic and "libelf" not in dynamic
