"""Where Windows modules and their PDBs are found, and where they are not looked for."""
import os
import shutil
import subprocess

import pytest

from pe_support import build_depot, symbol_server
from symbols_support import ENVIRONMENT, has_lines, lookup_command, names, refusal

RECORDED = "C:\\Program Files\\Dépôt\\DEPOT.DLL"


@pytest.fixture
def module(tmp_path):
    module = build_depot(tmp_path / "build")
    module.expected = module.lookup()
    assert has_lines(module.expected)
    return module


def move(file, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)
    return target


def search_path(text, **others):
    return {"_NT_SYMBOL_PATH": text, **others}


def remark(module, **variables):
    return subprocess.run(lookup_command(module.path, module.identity), input="", text=True,
                          capture_output=True, check=True, env={**ENVIRONMENT, **variables}).stderr


def test_beside_the_module_after_the_build_folder_is_gone(tmp_path, module):
    moved = move(module.path.parent, tmp_path / "shipped")
    assert module.lookup(path=moved / "depot.dll") == module.expected


def test_where_the_linker_wrote_it(tmp_path, module):
    assert module.lookup(path=move(module.path, tmp_path / "x" / "renamed.dll")) == module.expected


def test_stale_pdb_is_passed_over_and_named(tmp_path, module):
    move(module.pdb, tmp_path / "right" / "depot.pdb")
    move(build_depot(tmp_path / "other", flags="-O1").pdb, module.pdb)
    answers = module.lookup()
    assert "depot::load" in names(answers) and not has_lines(answers)
    assert f"{module.pdb} was not used: it belongs to another build" in remark(module)
    assert module.lookup(variables=search_path(str(tmp_path / "right"))) == module.expected


def test_module_of_another_build_is_refused(tmp_path, module):
    other = build_depot(tmp_path / "other", flags="-O1")
    assert "another build" in refusal(RECORDED, module.identity, directory=other.path.parent)
    assert "--symbols" in refusal(RECORDED, module.identity)


@pytest.mark.parametrize("place", [
    "depot.pdb", "Depot.PDB", "any name.pdb", "dll/depot.pdb", "depot.pdb/KEY/depot.pdb",
    "DEPOT.pdb/key/depot.pdb", "de/depot.pdb/KEY/depot.pdb"])
def test_pdb_alone_in_a_directory(tmp_path, module, place):
    place = place.replace("KEY", module.pdb_key()).replace("key", module.pdb_key().lower())
    move(module.pdb, tmp_path / "symbols" / place)
    assert module.lookup(path=RECORDED, directory=tmp_path / "symbols") == module.expected


@pytest.mark.parametrize("form", [
    "{}", ";/nowhere;;{};", "srv*{}", "SRV*/nowhere*{}", "cache*{}", "symsrv*symsrv.dll*{}"])
def test_local_stores(tmp_path, module, form):
    move(module.pdb, tmp_path / "store" / "depot.pdb" / module.pdb_key() / "depot.pdb")
    variables = search_path(form.format(tmp_path / "store"))
    assert module.lookup(path=RECORDED, variables=variables) == module.expected


@pytest.mark.parametrize("form, cache", [
    ("srv*{folder}/a/b*{url}/s", "a/b"), ("cache*{folder}/c;srv*{url}/s/", "c"),
    ("srv*{url}/s", "heaptape/symbols"), ("srv**{url}/s", "heaptape/symbols")])
def test_download_is_cached(tmp_path, module, form, cache):
    place = f"depot.pdb/{module.pdb_key()}/depot.pdb"
    files = {f"/s/{place}": "/moved", "/moved": module.pdb.read_bytes()}
    module.pdb.unlink()
    with symbol_server(files) as (url, requests):
        variables = search_path(form.format(folder=tmp_path, url=url), XDG_CACHE_HOME=str(tmp_path))
        for _ in range(2):
            assert module.lookup(variables=variables) == module.expected
    assert requests == list(files)
    assert os.listdir((tmp_path / cache / place).parent) == ["depot.pdb"]


def test_module_is_downloaded_for_the_name_of_its_pdb(tmp_path):
    module = build_depot(tmp_path / "build", link_flags="/pdbaltpath:D:\\out\\a#é.pdb")
    files = {f"/DEPOT.DLL/{module.key()}/DEPOT.DLL": module.path.read_bytes(),
             f"/a%23%C3%A9.pdb/{module.pdb_key()}/a%23%C3%A9.pdb": module.pdb.read_bytes()}
    with symbol_server(files) as (url, _):
        variables = search_path(f"srv*{tmp_path}/cache*{url}")
        assert has_lines(module.lookup(path=RECORDED, variables=variables))


@pytest.mark.parametrize("answer, cause", [
    (404, None), (500, "status 500"), (b"<html>", "it sent another file"), (b"", "another file")])
def test_bad_answers_leave_nothing_in_the_cache(tmp_path, module, answer, cause):
    module.pdb.unlink()
    with symbol_server({f"/depot.pdb/{module.pdb_key()}/depot.pdb": answer}) as (url, requests):
        said = remark(module, **search_path(f"srv*{tmp_path}/cache*{url}"))
    assert len(requests) == 1
    assert cause in said if cause else said == ""
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]


def test_server_that_failed_is_not_asked_again(tmp_path, module):
    with symbol_server({f"/DEPOT.pdb/{module.pdb_key()}/DEPOT.pdb": 503}) as (url, requests):
        secret = url.replace("//", "//user:secret@")
        said = refusal(RECORDED, module.identity, search_path(f"srv*{tmp_path}/cache*{secret}"))
    assert len(requests) == 1 and "status 503" in said and "secret" not in said


def test_download_is_given_up(tmp_path, module):
    files = {f"/depot.pdb/{module.pdb_key()}/depot.pdb": module.pdb.read_bytes()}
    module.pdb.unlink()
    with symbol_server(files) as (url, _):
        variables = search_path(f"srv*{tmp_path}/cache*{url}")
        assert not has_lines(module.lookup(variables=variables, download="cancel"))
        assert has_lines(module.lookup(variables=variables, download="continue"))


def test_no_server_is_asked_without_need(tmp_path, module):
    with symbol_server({}) as (url, requests):
        assert module.lookup(variables=search_path(f"srv*{tmp_path}*{url}")) == module.expected
    assert requests == []
    module.pdb.unlink()
    loaded = remark(module, LD_DEBUG="files")
    assert "libc.so" in loaded and "libcurl" not in loaded


def test_paths_with_two_slashes_are_not_opened(tmp_path):
    # On Linux such a path would lead to the file, so the refusal shows.
    module = build_depot(tmp_path / "build", link_flags=f"/pdbaltpath:/{tmp_path}/build/depot.pdb")
    assert "neither the file nor its PDB" in refusal(f"/{module.path}", module.identity)
    assert not has_lines(module.lookup(path=move(module.path, tmp_path / "depot.dll")))


def test_name_cannot_lead_out_of_the_cache(tmp_path):
    module = build_depot(tmp_path / "build", link_flags="/pdbaltpath:..")
    with symbol_server({}) as (url, requests):
        assert not has_lines(module.lookup(variables=search_path(f"srv*{tmp_path}/c*{url}")))
    assert requests == []
