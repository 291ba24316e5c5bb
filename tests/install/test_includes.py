"""scripts/check-includes, on a copy of the sources with one line added."""

import shutil
from pathlib import Path

import pytest

from record_support import ROOT, run


@pytest.mark.parametrize("path, line, status", [
    ("src/query/new.c", '#include "tape/reader.h"', 0),
    ("src/tape/new.c", '#include "query/query.h"', 1),
    ("src/tape/new.c", '#include "base/../query/query.h"', 1),
    ("src/unlisted/new.c", "", 1)])
def test_includes_must_point_one_way(path, line, status):
    for name in ("scripts", "docs", "src"):
        shutil.copytree(ROOT / name, name)
    shutil.copy(ROOT / "CMakeLists.txt", ".")
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(line + "\n")
    result = run("scripts/check-includes")
    assert (result.status, result.err) == (status, "")
    assert (str(Path(path).parent) in result.out) == bool(status)
