import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("record_support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public_heaptape(monkeypatch):
    """A copy of heaptape that any user can run, in the current folder."""
    from record_support import BUILD

    with tempfile.TemporaryDirectory(prefix="heaptape-test-") as folder:
        os.chmod(folder, 0o755)
        for name in ("heaptape", "libheaptape-agent.so"):
            os.chmod(shutil.copy(BUILD / name, folder), 0o755)
        monkeypatch.chdir(folder)
        yield Path(folder) / "heaptape"
