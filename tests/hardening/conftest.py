import sys
from pathlib import Path

import pytest

for folder in "record", "view":
    sys.path.append(str(Path(__file__).resolve().parents[1] / folder))
pytest.register_assert_rewrite("record_support", "hardening_support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
