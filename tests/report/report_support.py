"""Builds and records the test programs, and runs the commands that read their tapes."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
HEAPTAPE = Path(os.environ.get("HEAPTAPE_BUILD", ROOT / "build")).resolve() / "heaptape"
READER = os.environ.get("HEAPTAPE_READER", HEAPTAPE)  # tests/windows makes it heaptape.exe
FLAGS = ["-O2", "-g", "-fno-builtin", "-fno-optimize-sibling-calls", "-pthread",
         f"-I{ROOT / 'include'}"]


def build(folder, source, *flags, name=None):
    program = folder / (name or Path(source).stem)
    compiler = "g++" if str(source).endswith(".cpp") else "gcc"
    subprocess.run([compiler, *FLAGS, *flags, PROGRAMS / source, "-o", program], check=True)
    return program


def record(program, *arguments, name="test", flags=()):
    tape = program.parent / f"{name}.tape"
    subprocess.run([HEAPTAPE, "record", "-o", tape, *flags, "--", program, *arguments], check=True)
    return tape


class Command:
    def __init__(self, name):
        self.name = name

    def run(self, *arguments, stdout=subprocess.PIPE, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
        return subprocess.run(
            [READER, self.name, *arguments], stdout=stdout, stderr=subprocess.PIPE,
            encoding="utf-8", env={**environment, "LC_ALL": "C.UTF-8", **variables}, timeout=60,
        )

    def text(self, *arguments, status=0, **variables):
        result = self.run(*arguments, **variables)
        assert (result.returncode, result.stderr) == (status, "")
        return result.stdout

    def data(self, *arguments, status=0):
        return json.loads(self.text(*arguments, "--format", "json", status=status))

    def refusal(self, *arguments):
        result = self.run(*arguments)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    def examples(self):
        """The arguments of each example in the help."""
        lines = self.text("--help").split("Examples:\n")[1].splitlines()
        return [line.split("|")[0].replace("'", "").split()[2:] for line in lines]
