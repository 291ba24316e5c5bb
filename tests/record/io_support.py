"""Records file and socket calls, and sums them."""

import collections
import os

from attach_support import INCLUDE
from record_support import build, record, report

INPUT, OUTPUT = ("read", "pread", "recv"), ("write", "pwrite", "send")


def forms():
    return build("io_forms.c", INCLUDE)


def hazards():
    return build("io_hazards.c", "-Wl,-z,now")


def here(name):
    return os.path.join(os.getcwd(), name)


class Calls:
    def __init__(self, result=None):
        data = report("--table", "io", "--rows")
        self.rows, self.complete = data["rows"], data["complete"]
        # Whether there are disk requests too depends on the user and the kernel.
        self.warnings = "\n".join(line for line in data["warnings"] if "disk requests" not in line)
        self.result = result

    def on(self, file):
        return [row for row in self.rows if row["file"] == file]

    def summary(self, file):
        """Each call on the file but `close`, as (call, bytes) or (call, minus the error)."""
        return sorted((row["call"], -row["error"] if row["error"] else row["size"])
                      for row in self.on(file) if row["call"] != "close")

    def totals(self, direction):
        """The bytes by file."""
        sums = collections.Counter()
        for row in self.rows:
            if row["call"].startswith(direction) and row["size"]:
                sums[row["file"]] += row["size"]
        return sums

    def written_here(self):
        return {os.path.basename(file): size for file, size in self.totals(OUTPUT).items()
                if file.startswith(here(""))}


def record_calls(*command, flags=(), whole=True, **options):
    result = record(*command, flags=["--io", *flags], **options)
    assert result.status == 0, result.err
    calls = Calls(result)
    assert (calls.complete, not calls.warnings) == (whole, whole), calls.warnings
    return calls
