import subprocess

import pytest

from formats_support import HEAPTAPE, HERE, ROOT


@pytest.fixture(scope="session")
def phases(tmp_path_factory):
    program = tmp_path_factory.mktemp("phases") / "phases"
    subprocess.run(
        ["gcc", "-O2", "-g", "-fno-builtin", "-fno-optimize-sibling-calls", "-fno-ipa-cp",
         "-pthread", f"-I{ROOT}/include", HERE / "programs" / "phases.c", "-o", program],
        check=True,
    )
    return program


def record(tape, *command):
    subprocess.run([HEAPTAPE, "record", "-o", tape, "--", *command], check=True)
    return tape


@pytest.fixture(scope="session")
def phases_tape(phases):
    return record(phases.with_name("one.tape"), phases)


@pytest.fixture(scope="session")
def family_tape(phases):
    return record(phases.with_name("family.tape"), phases, "fork")
