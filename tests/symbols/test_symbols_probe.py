"""Build ids, and allocators that are linked in statically."""
import pathlib
import re
import shutil

import pytest

from symbols_support import DRIVER, PROGRAMS, build, build_id, run

ALLOCATES = [PROGRAMS / "allocates.c"]


def allocator(path):
    return run(DRIVER, "allocator", path).strip()


def library(name):
    return pathlib.Path(run("gcc", f"-print-file-name={name}").strip())


def check_stripped_or_not(program, expected):
    assert allocator(program) == expected
    run("strip", program)
    assert allocator(program) == expected


def test_build_id(tmp_path):
    with_id = build(tmp_path / "with")
    without = build(tmp_path / "without", flags="-Wl,--build-id=none")
    right = build_id(with_id)
    questions = [(with_id, right), (without, ""), (with_id, right[:-2]), (with_id, "00" * 20),
                 (with_id, ""), (without, right), (__file__, right)]
    answers = [run(DRIVER, "has-build-id", *question).strip() for question in questions]
    assert answers == ["yes"] * 2 + ["no"] * 5


@pytest.mark.parametrize("archive, expected", [
    ("jemalloc_pic", "jemalloc"), ("tcmalloc_minimal", "tcmalloc")])
def test_static_allocator_in_c(tmp_path, archive, expected):
    flags = f"-DALLOCATE=malloc -l:lib{archive}.a -lstdc++ -lm -Wl,--gc-sections"
    check_stripped_or_not(build(tmp_path / "program", "gcc", flags, ALLOCATES), expected)


def test_static_mimalloc(tmp_path):
    message = re.search(rb"mimalloc: error[^\0]*", library("libmimalloc.so").read_bytes())[0]
    run("gcc", "-DALLOCATE=mi_malloc", f'-DMESSAGE="{message.decode()}"', *ALLOCATES,
        PROGRAMS / "mimalloc_stand_in.c", "-o", tmp_path / "program")
    check_stripped_or_not(tmp_path / "program", "mimalloc")


def test_prefixed_jemalloc_in_rust(tmp_path):
    archive = library("libjemalloc_pic.a")
    exported = re.findall(r" [TW] (\w+)", run("nm", archive))
    (tmp_path / "renames").write_text("".join(f"{name} _rjem_{name}\n" for name in set(exported)))
    run("objcopy", f"--redefine-syms={tmp_path}/renames", archive, tmp_path / "librjem.a")
    run("rustc", PROGRAMS / "prefixed.rs", "-L", tmp_path, "-lstatic=rjem", "-lm", "-o",
        tmp_path / "program")
    check_stripped_or_not(tmp_path / "program", "jemalloc")


@pytest.mark.parametrize("name, function", [
    ("jemalloc", "mallocx"), ("mimalloc", "mi_malloc"), ("tcmalloc_minimal", "tc_malloc")])
def test_calling_a_shared_allocator_is_no_alarm(tmp_path, name, function):
    program = build(tmp_path / "program", "gcc", f"-DALLOCATE={function} -l{name}", ALLOCATES)
    check_stripped_or_not(program, "none")


def test_ordinary_files_are_no_alarm():
    # redis-check-rdb is the server under another name.
    programs = [shutil.which(name) for name in ("redis-check-rdb", "clang", "bash")]
    for path in *programs, "/usr/bin/python3", DRIVER, library("libc.so.6"), __file__:
        assert allocator(path) == "none", path
