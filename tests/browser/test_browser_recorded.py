"""Chromium, with all of its processes, shows a local page under heaptape as it does bare."""

import shutil
from pathlib import Path

from browser_support import CHROMIUM_FLAGS
from record_support import record, report, run

PAGE = """<!doctype html><body><script>
const canvas = document.createElement("canvas").getContext("2d");
canvas.fillStyle = "teal";
canvas.fillRect(0, 0, 9, 9);
for (let row = 0; row < 200; row++)
  document.body.appendChild(document.createElement("p")).textContent = (row ** 3).toString(36);
document.title = `${document.body.offsetHeight > 0} ${canvas.getImageData(1, 1, 1, 1).data}`;
</script>"""


def test_chromium_on_a_local_page():
    Path("page.html").write_text(PAGE)

    def command(profile):
        return [shutil.which("chromium"), *CHROMIUM_FLAGS, f"--user-data-dir={profile}",
                "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom",
                Path("page.html").resolve().as_uri()]

    bare = run(*command("bare"))
    result = record(*command("recorded"))
    assert bare.status == 0 and "<title>true 0,128,128,255</title>" in bare.out
    assert (result.status, result.out) == (0, bare.out), result.err
    # Its heap is in an allocator of its own, which the tape shows only as mappings.
    mappings = report("--table", "vm", "--group-by", "process")
    assert all("a malloc of its own" in warning for warning in mappings["warnings"])
    assert sum(row["size"] > 1 << 30 for row in mappings["rows"]) >= 3
