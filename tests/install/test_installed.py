"""Each way to get heaptape gives one that works wherever it is put, with the checkout gone."""

import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from attach_support import attached, service
from record_support import (ENVIRONMENT, KEPT, ROOT, TAPE, Tape, assert_as_bare, build,
                            record_command, run, started)
from view_support import Viewer

PREFIXES = {"space": "with space", "colon": "with:colon $ORIGIN"}
INSTALLATIONS = [*PREFIXES, "deb", "tarball"]
ON_DEMAND = {"libmicrohttpd": "Depends", "libdebuginfod": "Recommends", "libcurl": "Recommends"}


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def clone(checkout):
    """With the changes to tracked files that are not yet committed."""
    output("git", "clone", "--quiet", ROOT, checkout)
    changes = subprocess.check_output(["git", "diff", "--binary", "HEAD"], cwd=ROOT)
    if changes:
        subprocess.run(["git", "apply"], input=changes, cwd=checkout, check=True)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """All that one build of a clone gives, by name. The clone and its build folder are gone."""
    folder = tmp_path_factory.mktemp("install")
    checkout = folder / "a clone"
    clone(checkout)
    output(checkout / "scripts/build", "packages", umask=0o077)
    for prefix in PREFIXES.values():
        output("cmake", "--install", checkout / "build", "--prefix", folder / prefix)
    (folder / "build").mkdir()
    for name in ("heaptape", "libheaptape-agent.so", "packages"):
        shutil.move(checkout / "build" / name, folder / "build")
    shutil.rmtree(checkout)

    [deb] = folder.glob("build/packages/*.deb")
    [tarball] = folder.glob("build/packages/*.tar.gz")
    output("dpkg-deb", "--extract", deb, folder / "deb")
    output("tar", "--extract", "--file", tarball, "--directory", folder)
    return {**{name: folder / prefix for name, prefix in PREFIXES.items()},
            "deb": folder / "deb/usr", "tarball": folder / tarball.name.removesuffix(".tar.gz"),
            "build": folder / "build", "deb file": deb, "tarball file": tarball}


@pytest.fixture(params=INSTALLATIONS)
def prefix(made, request):
    return made[request.param]


@pytest.fixture(params=[*INSTALLATIONS, "build"])
def heaptape(made, request):
    return made[request.param] / ("heaptape" if request.param == "build" else "bin/heaptape")


def assert_records(heaptape):
    command = ["sh", "-c", f"{build('keep.c')}; env -i {build('keep.c')}"]
    assert_as_bare(run(*record_command(*command, heaptape=heaptape)), run(*command))
    tape = Tape()
    assert tape.complete and tape.leaked("keep") == (2 * KEPT[0], 2 * KEPT[1])


def test_records_reports_and_views(heaptape):
    assert_records(heaptape)
    result = run(heaptape, "report", TAPE, "--leaked", "--group-by", "line")
    assert result.status == 0 and "keep.c:6" in result.out
    with started(heaptape, "view", "--no-open", TAPE) as process:
        viewer = Viewer(process)
        page = viewer.get(f"/?token={viewer.token}")
        assert page.status == 200 and "<script>" in page.text
        assert (ROOT / "licences/d3-hierarchy.txt").read_text() in page.text
        assert "keep.c" in viewer.request("overview").text


def test_attaches(heaptape):
    with service() as target:
        with attached(target.pid, heaptape=heaptape) as recorder:
            target.tell("keep", 5)
            assert recorder.detach().leaked("keep")[0] == 5
        target.end()


def test_headers_and_library(prefix):
    [library] = prefix.rglob("libheaptape.so")
    # Neither pkg-config's search path nor the loader's can hold a colon.
    Path("prefix").symlink_to(prefix)
    folder = "prefix" / library.parent.relative_to(prefix)
    flags = shlex.split(output("pkg-config", "--cflags", "--libs", "heaptape",
                               env={**ENVIRONMENT, "PKG_CONFIG_PATH": f"{folder}/pkgconfig"}))
    output("gcc", prefix / "share/doc/heaptape/examples/top_leaks.c", *flags, "-o", "top_leaks")
    Path("pool.c").write_text("#include <heaptape/annotate.h>\n"
                              'int main(int n, char **v) { heaptape_alloc("pool", v, 987654); }\n')
    output("gcc", "pool.c", f"-I{prefix}/include", "-o", "pool")
    assert run(*record_command("./pool", heaptape=prefix / "bin/heaptape")).status == 0
    shown = output("./top_leaks", TAPE, env={**ENVIRONMENT, "LD_LIBRARY_PATH": str(folder)})
    assert shown.startswith("987654 bytes in 1 blocks\n")


def test_documents(prefix):
    for name in ("man/man1/heaptape.1", "bash-completion/completions/heaptape",
                 "zsh/site-functions/_heaptape", "fish/vendor_completions.d/heaptape.fish"):
        assert "lifetime" in (prefix / "share" / name).read_text()
    documents = prefix / "share/doc/heaptape"
    for name in ("README.md", "docs/licences.md", "licences/libiberty.txt",
                 "licences/d3-hierarchy.txt"):
        assert (documents / name).read_text() == (ROOT / name).read_text()


def test_moved_prefix(made):
    shutil.copytree(made["space"], "plain")
    assert_records("plain/bin/heaptape")


def test_symbolic_link(made):
    Path("link").symlink_to(made["space"] / "bin/heaptape")
    assert_records("./link")


def test_missing_agent(made):
    shutil.copy(made["space"] / "bin/heaptape", ".")
    result = run(*record_command(build("keep.c"), heaptape="./heaptape"))
    assert (result.status, result.out) == (125, "")
    assert "libheaptape-agent.so" in result.err


def dynamic_sections(prefix):
    return output("readelf", "--dynamic", prefix / "bin/heaptape", *prefix.rglob("*.so"))


def needed_libraries(prefix):
    return set(re.findall(r"Shared library: \[(.*)\]", dynamic_sections(prefix)))


def field(made, name):
    return output("dpkg-deb", "--field", made["deb file"], name).strip()


def packages_in(made, name):
    return {entry.split()[0] for entry in re.split(r"[,|]", field(made, name))}


def test_the_deb_names_every_library(made):
    needed = needed_libraries(made["deb"])
    assert "libzstd.so.1" in needed
    provided = output("dpkg-query", "--listfiles", *(
        f"{package}:{field(made, 'Architecture')}" for package in packages_in(made, "Depends")))
    assert needed <= {Path(path).name for path in provided.splitlines()}
    for library, name in ON_DEMAND.items():
        assert any(package.startswith(library) for package in packages_in(made, name))
    assert run("dpkg-checkbuilddeps", "-I", "-d", field(made, "Depends"), "/dev/null").status == 0


def test_every_library_has_its_licence_listed(made):
    listed = set(re.findall(r"`([\w-]+)`", (ROOT / "docs/licences.md").read_text()))
    assert {name.split(".so")[0] for name in needed_libraries(made["deb"])} | {*ON_DEMAND} <= listed
    bundled = {name for path in (ROOT / "web/src").rglob("*.ts")
               for name in re.findall(r'from "([^.][^"]*)";', path.read_text())}
    assert bundled and bundled <= listed


def test_the_version_is_the_packages(made):
    version = field(made, "Version")
    assert run(made["deb"] / "bin/heaptape", "--version") == (0, f"heaptape {version}\n", "")
    assert made["tarball"].name.startswith(f"heaptape-{version}-")
    assert f'"heaptape {version}"' in (made["deb"] / "share/man/man1/heaptape.1").read_text()


def test_no_library_is_sought_in_the_checkout(prefix):
    assert not re.search(r"RPATH|RUNPATH", dynamic_sections(prefix))


def test_any_user_can_read_the_packages_of_a_private_builder(made):
    contents = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", made["deb file"]])
    Path("deb.tar").write_bytes(contents)
    for path in ("deb.tar", made["tarball file"]):
        with tarfile.open(path) as archive:
            modes = {member.name: member.mode for member in archive if not member.issym()}
        assert set(modes.values()) == {0o644, 0o755}, modes
