"""Programs that Microsoft's compiler has built, from conda-forge."""

import functools
import os
import shutil
import subprocess

from windows_support import BUILD

FOLDER = BUILD / "conda"


@functools.cache
def installed():
    """The folder with python.exe, and Library/bin/sqlite3.exe. It is downloaded once."""
    if not (FOLDER / "ready").exists():
        assert shutil.which("micromamba"), "these tests need micromamba on PATH"
        shutil.rmtree(FOLDER, ignore_errors=True)
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--root-prefix", FOLDER,
                        "--prefix", FOLDER / "env", "--platform", "win-64", "--override-channels",
                        "--channel", "conda-forge", "sqlite", "python=3.11"],
                       env={**os.environ, "CONDA_PKGS_DIRS": str(FOLDER / "pkgs")}, check=True)
        (FOLDER / "ready").touch()
    return FOLDER / "env"


def python_package():
    """Python as it was built. Installing it rewrites paths inside the PDBs, which spoils them."""
    return next(installed().parent.glob("pkgs/**/python-3.11*/python311.pdb")).parent
