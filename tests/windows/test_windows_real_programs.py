"""Programs that Microsoft's compiler has built, on Microsoft's C runtime and on Wine's."""

import pytest

from conda_support import installed
from recorder_support import assert_stacks_agree, assert_whole, query, record_whole
from windows_support import WINE_VARIABLES, run, windows_path

SQL = """CREATE TABLE t AS
WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 3000)
SELECT x, printf('%08x', x * 7919) AS y FROM n; SELECT count(DISTINCT y), max(y) FROM t;"""
SCRIPT = """
import json, subprocess, sys, threading
kept = [bytearray(123456) for _ in range(7)]
thread = threading.Thread(target=lambda: kept.append(json.dumps(list(range(999)))))
thread.start(), thread.join()
print(len(kept[-1]), subprocess.check_output([sys.executable, "-Sc", "print(6 * 7)"]).strip())
"""


@pytest.fixture(params=["n,b", "b"], ids=["microsoft", "wine"])
def variables(request):
    overrides = f"{WINE_VARIABLES['WINEDLLOVERRIDES']};ucrtbase,vcruntime140={request.param}"
    return {"WINEDLLOVERRIDES": overrides, "WINEPATH": windows_path(installed())}


def record_as_bare(tape, *command, variables):
    bare = run(*command, variables=variables)
    result = record_whole(tape, *command, options=["--verify-stacks"], variables=variables)
    assert bare.returncode == 0 and bare.stdout and result.stdout == bare.stdout
    assert_stacks_agree(result)
    assert not any(row["stack_unfinished"] for row in query(tape, "--group-by", "stack")["rows"])


def test_sqlite(tmp_path, variables):
    tape = tmp_path / "test.tape"
    record_as_bare(tape, installed() / "Library/bin/sqlite3.exe", ":memory:", SQL,
                   variables=variables)
    total = query(tape, "--stack", "sqlite3")["total"]
    assert total["count"] > 500 and total["leaked"] < total["peak"] / 2


def test_python_with_a_thread_and_a_child(tmp_path, variables):
    tape = tmp_path / "test.tape"
    record_as_bare(tape, installed() / "python.exe", "-Sc", SCRIPT, variables=variables)
    assert assert_whole(tape)["processes"] == 2
    assert query(tape, "--size", "123457..123457")["total"]["count"] == 7
