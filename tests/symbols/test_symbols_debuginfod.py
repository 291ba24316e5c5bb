"""Downloads, from a server that each test runs in a network namespace of its own."""
import subprocess
import sys

import pytest

from symbols_support import (ENVIRONMENT, HERE, Sample, as_input, lookup_command, parse_answers,
                             separate)


@pytest.mark.parametrize("answer", ["continue", "cancel"])
def test_download(tmp_path, answer):
    sample = Sample(tmp_path / "layers")
    separate(sample.path, tmp_path / "served" / "layers.debug")
    result = subprocess.run(
        ["unshare", "-rn", sys.executable, HERE / "serve_and_run.py", tmp_path / "served",
         sample.identity, *lookup_command(sample.path, download=answer)],
        input=as_input(sample.addresses), capture_output=True, text=True, timeout=60,
        env={**ENVIRONMENT, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")})
    assert result.returncode == 0, result.stderr
    assert f"download {sample.path} " in result.stderr
    answers = parse_answers(result.stdout[len("ready\n"):])
    assert answers == (sample.expected if answer == "continue" else [[]] * len(sample.expected))


def test_library_is_not_loaded_without_a_server(tmp_path):
    sample = Sample(tmp_path / "layers")
    separate(sample.path, tmp_path / "served" / "layers.debug")
    result = subprocess.run(lookup_command(sample.path), input="", capture_output=True, text=True,
                            env={**ENVIRONMENT, "LD_DEBUG": "files"})
    assert result.returncode == 0
    assert "libelf" in result.stderr and "libdebuginfod" not in result.stderr
