"""The viewer's figures, against sums made here from the rows of `heaptape report`."""

import random
from collections import Counter, defaultdict

import pytest

from record_support import functions, report
from view_support import SHOP, build_shop, figures, maze, shop, tape_of, viewing

COLUMNS = ["count", "size", "impact", "peak", "leaked", "short_lived"]
LARGEST_REPLY = 2_000_000


@pytest.fixture(scope="module")
def viewer():
    with viewing(maze(600)) as running:
        yield running


def random_filter(seed):
    chance = random.Random(seed)
    length = report(tape=maze(600))["duration_us"]
    born = [row["allocated_us"] for row in report("--rows", tape=maze(600))["rows"]]
    start = chance.choice(born)
    choices = [{"from": f"{start}us", "to": f"{chance.randint(start + 1, length)}us"},
               {"size": f"{chance.randint(16, 100)}..{chance.randint(200, 900)}"},
               {"stack": f"room_{chance.randrange(11)}_[ab]"}, {"type": "AIFO,AIFI"}]
    return {name: value for choice in chance.sample(choices, seed % 3)
            for name, value in choice.items()}


def rows_of(selection, keys="stack"):
    options = [word for name, value in selection.items() for word in (f"--{name}", value)]
    return report("--group-by", keys, *options, tape=maze(600))["rows"]


def calls_of(row):
    names = functions(row)
    return names[:names.index("main") + 1]


def sums(rows):
    return {column: sum(row[column] for row in rows) for column in COLUMNS}


def chosen(reply, values):
    return {column: figures(reply, values)[column] for column in COLUMNS}


@pytest.mark.parametrize("seed", range(12))
def test_each_branch_sums_its_stacks(viewer, seed):
    selection, invert = random_filter(seed), seed % 2
    under = defaultdict(list)
    for row in rows_of(selection):
        path = calls_of(row)[::1 if invert else -1]
        for length in range(len(path) + 1):
            under[tuple(path[:length])].append(row)
    reply = viewer.ask("branches", group_by="stack", wide=0, sort=COLUMNS[seed // 2 % 3],
                       **selection, **({"invert": 1} if invert else {}))
    paths, children = [], defaultdict(Counter)
    for node in reply["nodes"]:
        paths.append((*paths[node["parent"]], node.get("name")) if paths else ())
        if paths[-1]:
            children[node["parent"]].update(chosen(reply, node["figures"]))
        if "others" not in node:
            assert chosen(reply, node["figures"]) == sums(under[paths[-1]]), paths[-1]
    assert len(paths) > 20
    for parent, total in children.items():
        if paths[parent] != ("main",):  # which allocates too
            assert total == sums(under[paths[parent]])


@pytest.mark.parametrize("seed", range(6))
def test_keys_nest_in_any_order(viewer, seed):
    keys = random.Random(seed).sample(["type", "size", "function", "lifetime", "module"], 3)
    selection = random_filter(seed)
    rows = rows_of(selection, ",".join(keys))
    reply = viewer.ask("branches", group_by=",".join(keys), sort="count", wide=0, **selection)
    under = []
    for node in reply["nodes"]:
        key = node.get("key")
        under.append([row for row in under[node["parent"]] if node.get("name") == str(
            row.get(f"{key}_range", {}).get("min", row.get(key)))] if under else rows)
        if "others" not in node:
            assert chosen(reply, node["figures"]) == sums(under[-1])
    assert {node.get("key") for node in reply["nodes"]} == {None, *keys}


@pytest.mark.parametrize("seed", range(6))
def test_callers_and_callees(viewer, seed):
    selection = random_filter(seed)
    tree = viewer.ask("branches", group_by="stack", wide=0, **selection)
    node = random.Random(seed).choice(
        [node for node in tree["nodes"] if node.get("name", "").startswith("room")])
    reply = viewer.ask("function", function=node["function"], **selection)
    rows = [row for row in rows_of(selection) if node["name"] in calls_of(row)]
    assert chosen(reply, reply["figures"]) == sums(rows)
    for kind, step in ("callers", 1), ("callees", -1):
        expected = defaultdict(list)
        for row in rows:
            place = calls_of(row).index(node["name"]) + step
            if place >= 0:
                expected[calls_of(row)[place]].append(row)
        assert {item["name"]: chosen(reply, item["figures"]) for item in reply[kind]["items"]} == {
            name: sums(group) for name, group in expected.items()}


@pytest.mark.parametrize("key", ["type", "size", "lifetime"])
def test_sums_without_stacks_are_the_same(viewer, key):
    def rows(**more):
        reply = viewer.ask("branches", group_by=key, sort="size", from_="peak", **more)
        return {node.get("name"): chosen(reply, node["figures"]) for node in reply["nodes"]}
    assert rows(sums=1) == rows() and len(rows()) > 1


def test_the_layers_of_the_timeline_add_up_to_the_peak():
    with viewing(shop()) as running:
        line = running.ask("timeline")
    summary = report(tape=shop())
    assert line["peak"] == max(line["live"]) == summary["total"]["peak"]
    step = line["live"].index(line["peak"])
    assert {layer.get("name"): layer["live"][step] for layer in line["layers"]} == {
        "make_report": 4 << 20, "load_catalogue": 1_000_000, "print_receipt": 201_000, None: 0}
    seconds = (line["to"] - line["from"]) / len(line["rate"]) / 1e6
    assert sum(line["rate"]) * seconds == pytest.approx(summary["total"]["count"], rel=0.01)
    assert [(mark["label"], mark["time"]) for mark in line["marks"]] == [
        (mark["label"], mark["time_us"]) for mark in summary["marks"]]
    assert max(line["resident"]) > 0


def test_a_site_that_is_gone_by_the_peak_has_a_layer():
    with viewing(tape_of(build_shop(source=SHOP.with_name("hump.c")))) as running:
        layers = running.ask("timeline")["layers"]
    assert [(layer.get("name"), max(layer["live"])) for layer in layers] == [
        ("late", 4 << 20), ("early", 3 << 20), (None, 0)]


def test_a_mark_that_is_not_plain_text_is_named_by_its_time():
    with viewing(tape_of(build_shop(source=SHOP.with_name("hump.c")))) as running:
        [mark] = running.ask("timeline")["marks"]
        assert mark["moment"] == f"{mark['time']}us"
        assert running.ask("window", from_=mark["moment"])["from"] == mark["time"]


def test_the_layers_add_up_in_every_step(viewer):
    line = viewer.ask("timeline")
    assert list(map(sum, zip(*(layer["live"] for layer in line["layers"])))) == line["live"]


def test_replies_stay_small_and_lose_no_bytes():
    total = report("--top", "1", tape=maze(60_000))["total"]["size"]
    with viewing(maze(60_000)) as running:
        parameters = dict(group_by="size,lifetime,stack", wide=0, invert=1)
        assert len(running.request("branches", **parameters).text) < LARGEST_REPLY
        reply = running.ask("branches", **parameters)
        assert len(running.ask("blocks")["blocks"]) == 200
    parents = {node["parent"] for node in reply["nodes"]}
    assert sum(figures(reply, node["figures"])["size"]
               for index, node in enumerate(reply["nodes"]) if index not in parents) == total


@pytest.mark.parametrize("flags", [["--live"], ["--ring", "1M"], ["--sample", "4K"]])
def test_other_kinds_of_tape(flags):
    tape = tape_of(build_shop(), 200, flags=flags)
    expected = report(tape=tape)
    with viewing(tape) as running:
        about, overview = running.ask("tape")["tape"], running.ask("overview")
        assert running.ask("timeline")["live"]
    assert (about["extent"], about["sample"] > 0) == (
        expected["recorded"]["extent"], expected["estimated"])
    assert figures(overview, overview["total"])["size"] == expected["total"]["size"]
