"""What the resident size is made of."""

import pytest

from windows_support import ROOT, build, run

MIB = 1 << 20


def test_pages_are_counted_and_told_apart():
    sources = [ROOT / "src/record/windows/pages.c", ROOT / "src/base/memory.c"]
    result = run(build("own_pages.c", flags=[f"-I{ROOT / 'src'}", "-D_GNU_SOURCE", *sources]))
    assert result.returncode == 0
    kinds, figures = result.stdout.splitlines()
    assert kinds == "anonymous stack file none"
    whole, part, anonymous, files = map(int, figures.split())
    assert whole == pytest.approx(24 * MIB, abs=2 * MIB)  # the host may use huge pages
    assert part == 5000
    assert 24 * MIB <= anonymous < 64 * MIB and files > 0
