"""On real programs, totals agree with valgrind's memcheck and stacks with libgcc."""

import re
from pathlib import Path

import pytest

from record_support import PROGRAMS, record_verified, record_whole, run

SQL = """
create table t(n, word);
with recursive c(n) as (select 1 union all select n + 1 from c where n < 3000)
insert into t select n, printf('%x', n * n) from c;
create index i on t(word);
select count(distinct substr(word, 1, 2)), length(group_concat(word)) from t;
"""
COMMANDS = {
    "sqlite": ["/usr/bin/sqlite3", ":memory:", SQL],
    "python": ["/usr/bin/python3", "-S", "-B", "-c",
               "print(len(repr({str(n): [n] * (n % 90) for n in range(3000)})))"],
    "sed": ["/bin/sed", "-E", r"s/([a-z]+)\((.*)\)/\2 \1/", PROGRAMS / "launch.c"],
    "dwp": ["/usr/bin/dwp", "--help"],
}
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "PYTHONHASHSEED": "0"}


def memcheck(command):
    """Returns the blocks and bytes in all, then those in use at the end."""
    result = run("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no",
                 "--undef-value-errors=no", "--log-file=memcheck", *command, env=ENVIRONMENT)
    assert result.status == 0, result.err
    log = Path("memcheck").read_text().replace(",", "")
    made = re.search(r"total heap usage: (\d+) allocs \d+ frees (\d+) bytes", log)
    left = re.search(r"in use at exit: (\d+) bytes in (\d+) blocks", log)
    return int(made[1]), int(made[2]), int(left[2]), int(left[1])


@pytest.mark.parametrize("name", COMMANDS)
def test_totals_agree_with_memcheck(name):
    total = record_whole(*COMMANDS[name], env=ENVIRONMENT).data["total"]
    found = total["count"], total["size"], total["leaked_count"], total["leaked"]
    assert found == memcheck(COMMANDS[name])


@pytest.mark.parametrize("name", COMMANDS)
def test_stacks_agree_with_libgcc(name):
    assert record_verified(*COMMANDS[name], env=ENVIRONMENT).data["total"]["count"] > 0


def test_compiler_and_its_children():
    Path("unit.c").write_text("int twice(int number) { return 2 * number; }\n")
    tape = record_verified("gcc", "-O2", "-c", "unit.c", env=ENVIRONMENT)
    assert {"gcc", "cc1", "as"} <= {row["process"]["name"] for row in tape.data["rows"]}
