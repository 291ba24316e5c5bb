"""Runs the tests of the commands that read tapes on heaptape.exe. Linux records their tapes."""

import shlex
import subprocess
import sys

import pytest

from windows_support import HEAPTAPE_EXE, ROOT, environment, wine

SUITES = ["report/test_report.py", "report/test_report_queries.py", "report/test_comparing.py",
          "report/test_false_passes.py", "formats/test_formats_export.py",
          "formats/test_formats_import.py", "formats/test_formats_output.py", "tapes", "view"]


@pytest.mark.parametrize("suite", SUITES)
def test_portable_suite(suite, tmp_path):
    reader = tmp_path / "heaptape"
    reader.write_text(f'#!/bin/sh\nexec {shlex.join(wine(HEAPTAPE_EXE))} "$@"\n')
    reader.chmod(0o700)
    subprocess.run([sys.executable, "-m", "pytest", "--quiet", "-m", "not posix",
                    f"--basetemp={tmp_path / 'tests'}", ROOT / "tests" / suite], cwd=ROOT,
                   env=environment(HEAPTAPE_READER=str(reader), PYTEST_ADDOPTS=""), check=True)
