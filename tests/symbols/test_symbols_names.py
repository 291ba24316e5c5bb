"""Demangling, and names from symbol tables alone."""
import lzma

import pytest

from symbols_support import Frame, build, demangle, functions, lookup, run, sections


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4shop5orderIdEEPT_i", "shop::order<double>(int)"),
    ("_ZNK4shop4Till5totalEv.isra.0.cold", "shop::Till::total() const"),
    ("_Znwm@@GLIBCXX_3.4", "operator new(unsigned long)"),
    ("_ZN7orchard7harvest17h0123456789abcdefE", "orchard::harvest"),
    ("_ZN7orchard7harvest17h0123456789abcdefE.llvm.123", "orchard::harvest"),
    ("_ZN7orchard16pick$LT$a..b$GT$17h0123456789abcdefE", "orchard::pick<a::b>"),
    ("_RNvCs1234_7orchard7harvest.llvm.9", "orchard::harvest"),
    ("parse.constprop.0.isra.0", "parse"),
    ("parse.part.3", "parse"),
    ("parse.lto_priv.0", "parse"),
    ("runtime.mallocgc", "runtime.mallocgc"),
    ("main.partition", "main.partition"),
    ("_Znonsense", "_Znonsense"),
    ("_R", "_R"),
])
def test_demangling(symbol, name):
    assert demangle([symbol]) == [name]


def test_long_symbols():
    assert demangle(["_Z1f" + "i" * 900]) == ["f(" + ", ".join(["int"] * 900) + ")"]
    assert demangle(["_ZN" + "9something" * 200 + "Ev"]) == ["::".join(["something"] * 200) + "()"]
    for deep in ["_Z1f" + "P" * 8000 + "i", "_Z1f" + "P" * 100000 + "i", "_R" + "I" * 8000]:
        assert demangle([deep]) == [deep]


def test_a_name_that_grows_exponentially_is_cut():
    doubling = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVW")
    name, = demangle(["_Z1f1AIiiE" + doubling])
    assert name.startswith("f(A<int, int>, ") and name.endswith("...") and len(name) < 70000


def test_symbol_table_with_clones(tmp_path):
    program = build(tmp_path / "layers", flags="-g0")
    extents = functions(program)
    clones = [extent[-1] for name, extent in extents.items() if name.startswith("scaled.")]
    assert len(clones) == 2
    assert lookup(program, clones) == [[Frame("scaled", "", 0)]] * 2


def test_an_address_outside_every_symbol_has_no_name(tmp_path):
    program = build(tmp_path / "layers", flags="-rdynamic")
    exported, text = functions(program, "-D"), sections(program)[".text"]
    run("strip", program)
    addresses = [*range(text.address, text.address + text.size), 0, 2**64 - 1]
    expected = [[Frame(name, "", 0) for name, extent in exported.items() if address in extent]
                for address in addresses]
    assert lookup(program, addresses) == expected
    assert expected.count([]) > 100 and [Frame("outer", "", 0)] in expected


def test_packed_symbols(tmp_path):
    program = build(tmp_path / "layers", flags="-g0")
    address = functions(program)["outer"][0]
    run("objcopy", "--only-keep-debug", program, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    run("strip", program)
    assert lookup(program, [address]) == [[]]
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program)
    assert lookup(program, [address]) == [[Frame("outer", "", 0)]]
