"""Who may ask the viewer, which files it shows, and how it starts and ends."""

import shutil
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from record_support import ENVIRONMENT, finish, run, started, wait_until
from view_support import READER, SHOP, Viewer, build_shop, shop, tape_of, viewing

TOPICS = ["tape", "overview", "timeline", "branches", "blocks", "stack", "function", "progress"]


@pytest.fixture(scope="module")
def viewer():
    with viewing(shop()) as running:
        yield running


def test_it_listens_on_loopback_with_a_new_token(viewer):
    with viewing(shop()) as other:
        assert viewer.host == other.host == "127.0.0.1"
        assert len(viewer.token) == 32 and viewer.token != other.token


@pytest.mark.parametrize("path", ["/", *(f"/api/{topic}" for topic in TOPICS)])
def test_every_route_needs_the_token(viewer, path):
    assert viewer.get(f"{path}?token={viewer.token}").status == 200
    for wrong in ["", "?token=", f"?token={viewer.token[:-1]}", f"?token={viewer.token}0",
                  f"?token={'0' * 32}", f"?ticket={viewer.token}"]:
        reply = viewer.get(path + wrong)
        assert reply.status == 403 and "needs its token" in reply.text


@pytest.mark.parametrize("host, status", [
    ("localhost:8080", 200), ("127.0.0.1", 200), ("[::1]:9", 200), ("example.test", 403),
    ("localhost.example.test", 403), ("127.0.0.1.example.test:80", 403),
])
def test_foreign_hosts_are_refused(viewer, host, status):
    assert viewer.get(f"/?token={viewer.token}", Host=host).status == status


@pytest.mark.parametrize("path", ["/api/", "/api/none", "/shop200.tape", f"/..{SHOP}", str(SHOP)])
def test_no_path_is_a_file(viewer, path):
    assert viewer.get(f"{path}?token={viewer.token}").status == 404


def test_the_page_may_load_nothing_from_elsewhere(viewer):
    assert "default-src 'none'" in viewer.get(f"/?token={viewer.token}").text


@pytest.mark.parametrize("topic, parameters, cause", [
    ("overview", {"stack": "("}, "("), ("overview", {"from": "never"}, "never"),
    ("overview", {"size": "9..1"}, "9..1"), ("branches", {"group-by": "colour"}, "colour"),
    ("branches", {"sort": "weight"}, "weight"), ("blocks", {"within": "abc"}, "branch"),
    ("stack", {"number": "99999999999"}, "no stack"), ("timeline", {"table": "disk"}, "disk"),
])
def test_a_mistaken_request_is_told_why(viewer, topic, parameters, cause):
    reply = viewer.request(topic, **parameters)
    assert reply.status == 400 and cause in reply.text
    assert viewer.ask("overview")["total"]


def test_a_request_cannot_name_a_file_of_suppressions(viewer):
    Path("all.txt").write_text("leak:main\n")
    assert viewer.ask("overview", suppressions=Path("all.txt").resolve()) == viewer.ask("overview")


def source_of_leak(tape, *arguments, **options):
    with viewing(tape, *arguments, **options) as running:
        site = running.ask("overview")["rankings"]["leaked"]["sites"][0]
        return running.ask("function", function=site["function"])["source"]


def shows_leak(source):
    return "absent" not in source and "the planted leak" in source["text"][
        source["line"] - source["first"]]


@pytest.mark.posix
def test_source_under_the_current_folder_is_shown():
    assert shows_leak(source_of_leak(shop(), cwd=SHOP.parents[1]))


def test_other_source_needs_its_folder_named():
    source = source_of_leak(shop())
    assert source["text"] == [] and "--source DIR" in source["absent"]
    assert shows_leak(source_of_leak(shop(), "--source", SHOP.parent))


def test_source_that_has_moved_is_found_in_a_named_folder():
    Path("copy/programs").mkdir(parents=True)
    shutil.copy(SHOP, "copy/programs")
    assert shows_leak(source_of_leak(shop(), "--source", "copy"))


@pytest.mark.posix
@pytest.mark.parametrize("named", ["allowed/link", "allowed/../allowed2", "allowed2"])
def test_a_tape_cannot_lead_out_of_the_folders(named, tmp_path):
    Path("allowed").mkdir()
    Path("allowed2").mkdir()
    Path("allowed/link").symlink_to("../allowed2")
    shutil.copy(SHOP, "allowed2")
    tape = tape_of(build_shop(source=tmp_path / named / "shop.c"), 20)
    assert source_of_leak(tape, "--source", ".", cwd="allowed")["text"] == []
    assert shows_leak(source_of_leak(tape, cwd="allowed2"))


@pytest.mark.posix
def test_the_browser_gets_a_ticket_that_works_once(tmp_path):
    opener = tmp_path / "xdg-open"
    opener.write_text('#!/bin/sh\necho "$1" >part && mv part opened\n')
    opener.chmod(0o700)
    variables = {**ENVIRONMENT, "PATH": f"{tmp_path}:/usr/bin:/bin", "DISPLAY": "unused"}
    variables.pop("BROWSER", None)
    with started(READER, "view", shop(), env=variables) as process:
        running = Viewer(process)
        wait_until(Path("opened").exists)
        query = urlsplit(Path("opened").read_text().strip()).query
        assert running.token not in query
        assert running.get(f"/?{query}").headers["Location"] == running.url
        assert running.get(f"/?{query}").status == 403


@pytest.mark.posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_well(number):
    with viewing(shop()) as running:
        running.process.send_signal(number)
        assert finish(running.process).status == 0


def refusal(*arguments):
    result = run(READER, "view", "--no-open", *arguments)
    assert (result.status, result.out) == (2, "")
    return result.err


def test_mistakes_are_refused_before_it_serves(viewer):
    Path("text").write_text("no tape\n")
    assert "needs a tape" in refusal()
    assert "absent" in refusal("absent")
    assert "text" in refusal("text")
    assert "at most two" in refusal(shop(), shop(), shop())
    assert "not a port" in refusal(shop(), "--port", "127.0.0.1:80")
    assert "not a port" in refusal(shop(), "--port", "65536")
    assert f"port {viewer.port}" in refusal(shop(), "--port", viewer.port)
    assert "not a folder" in refusal(shop(), "--source", "text")
    assert "for one tape" in refusal(shop(), shop(), "--from", "1ms")
