"""The PDBs and exports of programs that Microsoft's compiler has built."""

import random
import re
import shutil
import sys

import pytest

from conda_support import installed, python_package
from windows_support import ROOT, WINE_VARIABLES, record, report

sys.path.append(str(ROOT / "tests" / "symbols"))
from pdb_oracle import as_printed, inlined_calls  # noqa: E402
from pe_support import Module  # noqa: E402
from symbols_support import DRIVER, run  # noqa: E402

MICROSOFT_RUNTIME = {
    "WINEDLLOVERRIDES": "ucrtbase,vcruntime140=n,b;" + WINE_VARIABLES["WINEDLLOVERRIDES"]}


@pytest.fixture(scope="module")
def python():
    module = Module(python_package() / "python311.dll")
    module.addresses = sorted(random.Random(1).sample(module.code, 10000))
    module.answers = module.lookup(module.addresses)
    return module


def test_python_agrees_with_llvm_symbolizer(python):
    oracle = python.oracle(python.addresses)
    following = python.oracle([address + 1 for address in python.addresses])
    assert sum(bool(frames and frames[-1].line) for frames in python.answers) > 9000
    for ours, theirs, next_byte in zip(python.answers, oracle, following):
        if not ours:
            assert not theirs[-1].line  # padding, which it gives to the export before
            continue
        # Of two rows with one address, it takes the first for that byte and the last from there on.
        assert ours[-1] in (theirs[-1], theirs[-1]._replace(line=next_byte[-1].line))
        # It misses some inlined calls: see pdb_oracle.py.
        assert [frame[:2] for frame in ours[-len(theirs):]] == [frame[:2] for frame in theirs]
    assert sum(ours[-1] != theirs[-1] for ours, theirs in zip(python.answers, oracle) if ours) < 10


def test_inlined_calls_of_python_agree_with_llvm_pdbutil(python):
    inlined = [as_printed(frames[:-1]) for frames in python.answers]
    assert sum(map(bool, inlined)) > 1000
    assert inlined == inlined_calls(python, python.addresses)


def test_exports_of_python_are_never_another_function(python, tmp_path):
    shutil.copy(python.path, tmp_path)
    answers = python.lookup(python.addresses, tmp_path / python.path.name)
    pairs = [(frames[0].function, right[-1].function)
             for frames, right in zip(answers, python.answers) if frames and right]
    assert len(pairs) > 500
    # An export may be a mere jump to another function, or have been folded into one.
    assert sum(ours != right for ours, right in pairs) < len(pairs) / 20


def without_arguments(name):
    name = re.sub(r"operator(<<|>>|<|>|->)", "operator?", name)
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name


def test_exports_of_the_standard_library_agree_with_llvm_undname():
    table = run("llvm-readobj", "--coff-exports", installed() / "msvcp140.dll")
    symbols = [symbol for symbol in re.findall(r"\?\S+Z$", table, re.MULTILINE)
               if not symbol.startswith("??B")]  # a conversion is named by its result
    text = "".join(f"{symbol}\n" for symbol in symbols)
    theirs = run("llvm-undname", input=text).splitlines()[1::3]
    ours = run(DRIVER, "undecorate", input=text).splitlines()
    assert len(ours) == len(theirs) > 1000
    for name, full in zip(ours, theirs):
        full = full.replace("dtor'", "destructor'").replace("ctor closure", "constructor closure")
        assert without_arguments(name) + "(" in without_arguments(full)


def test_report_of_python_names_its_own_code(tmp_path):
    folder = shutil.copytree(python_package(), tmp_path / "python",
                             ignore=shutil.ignore_patterns("test", "__pycache__"))
    for name in "ucrtbase.dll", "vcruntime140.dll", "zlib.dll":
        shutil.copy(installed() / name, folder)
    tape = tmp_path / "python.tape"
    record(tape, folder / "python.exe", "-c", "block = bytes(1) * (40 << 20)",
           variables=MICROSOFT_RUNTIME)
    row, = report(tape, "--size", "40M..41M", "--group-by", "function,line")["rows"]
    assert row["function"] == "bytes_repeat" and re.search(r"bytesobject\.c:\d+$", row["line"])
    leaks = report(tape, "--leaked", "--group-by", "module")["rows"]
    assert [row["module"] for row in leaks
            if row["size"] > row["runtime_kept"] and "python" not in row["module"]] == []
