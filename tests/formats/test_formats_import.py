"""heaptrack and winheaptrack files in place of a tape."""

import gzip
import os
import random
import subprocess

import pytest

from formats_support import folded, heaptrack_totals, output_of, refusal, report, run, totals

NAMES = ["/opt/shop", "main", "shop.c", "fill cart", "price"]
CODE = "i 1000 1 2 3 b\ni 2000 1 {}\ni 3000 1\nt 1 0\nt 2 1\nt 3 1\n"
KIND_EVENTS = "a 64 2\na a 3\n+ 0\n+ 0\nc 14\nR 10\n+ 1\n- 0\nc 28\n"
POINTER_EVENTS = "+ 64 2 a0\n+ 64 2 b0\nc 14\nR 10\n+ a 3 c0\n- a0\n- ff0\nc 28\n"


def sample(version):
    header = ["", "v 10200\n", "v 10100 2\n", "v 10400 3\n"][version]
    strings = "".join(f"s {len(name):x} {name}\n" if version == 3 else f"s {name}\n"
                      for name in NAMES)
    return (header + "X ./shop --open\nI 1000 400\n" + strings
            + CODE.format("5 3 21 4 3 16" if version >= 2 else "4 3 16")
            + (KIND_EVENTS if version else POINTER_EVENTS)).encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture
def save(tmp_path):
    def write(data):
        path = tmp_path / "misnamed.tape"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path
    return write


@pytest.mark.parametrize("version", range(4))
@pytest.mark.parametrize("change", [
    bytes, gzip.compress, zstd,
    lambda data: data.replace(b"\n", b"\r\n"),
    lambda data: b"\xef\xbb\xbf\n# a comment\n" + data + b"\n# strings: 5",
    lambda data: gzip.compress(data[:50]) + gzip.compress(data[50:]),
    lambda data: zstd(data[:50]) + zstd(data[50:]),
], ids=["plain", "gzip", "zstd", "crlf", "bom", "two-gzip", "two-zstd"])
def test_each_version_and_container(save, version, change):
    path = save(change(sample(version)))
    answer = report(path)
    assert answer["complete"] and len(answer["warnings"]) == 1
    assert "no threads" in answer["warnings"][0]
    assert totals(path) == (3, 210, 110)
    cart = "main;fill cart;price" if version >= 2 else "main;fill cart"
    assert folded(path) == {cart: 200, "main;shop+0x3000": 10}
    assert report(path, "--from", "20ms", "--type", "AIFO")["total"]["size"] == 10


@pytest.mark.parametrize("version", range(4))
def test_samples_mean_the_same_to_heaptrack(save, version):
    assert heaptrack_totals(save(sample(version))) == (3, 210, 110)


def test_frames_keep_their_files_and_lines(save):
    [row] = report(save(sample(3)), "--stack", "price", "--group-by", "stack")["rows"]
    assert [(call["function"], call["file"], call["line"], call["module"]) for call in row["stack"]
            ] == [("price", "shop.c", 33, "shop"), ("fill cart", "shop.c", 22, "shop"),
                  ("main", "shop.c", 11, "shop")]


@pytest.mark.parametrize("program", ["phases", "perl", "sqlite3"])
def test_real_recordings_have_heaptracks_totals(tmp_path, phases, program):
    command = {"phases": [phases],
               "perl": ["perl", "-e", "my %h = map { $_, [$_] } 1..20000"],
               "sqlite3": ["sqlite3", ":memory:", "select sum(value) from generate_series(1,999)"]}
    output_of("heaptrack", "-o", tmp_path / "real", *command[program])
    [path] = tmp_path.glob("real.*")
    assert report(path)["complete"]
    assert totals(path) == heaptrack_totals(path)
    assert totals(path)[0] > 100


def test_command_with_line_breaks(save):
    path = save(sample(3).replace(b"--open", b"-c import os\ns = 3\nx = 1\nt 1 0"))
    assert report(path)["complete"]
    assert totals(path) == (3, 210, 110)


@pytest.mark.parametrize("query", [["--group-by", "thread"], ["--lifetime", "1ms.."]])
def test_questions_that_it_cannot_answer(save, query):
    assert "a heaptrack file cannot answer" in refusal("report", save(sample(3)), *query)


@pytest.mark.parametrize("line", [
    "+ 9", "- 9", "+ zz", "+ 0 0", "a 8 63", "t 63 0", "t 1 63", "i 10 63", "i 10 1 2 3",
    "s 9 short", "c 11111111111111111", "a ffffffffffffffff 1", "X again", "v 10400 3", "\0\0\0",
])
def test_damage_ends_the_file_at_its_line(save, line):
    data = sample(3)
    path = save(data + line.encode() + b"\n+ 0\n")
    answer = report(path)
    assert not answer["complete"] and answer["total"]["count"] == 3
    assert f"line {len(data.splitlines()) + 1}," in " ".join(answer["warnings"])


def test_half_a_last_line_is_not_believed(save):
    answer = report(save(sample(3) + b"+ 1"))
    assert not answer["complete"] and answer["total"]["count"] == 3


def test_unknown_record_is_skipped_and_named(save):
    answer = report(save(sample(3) + b"Q 1\n+ 1\n"))
    assert not answer["complete"] and answer["total"]["count"] == 4


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_cut_compressed_file_opens_as_far_as_it_goes(save, pack):
    choose = random.Random(1).choice
    data = pack(sample(3) + b"".join(choose([b"+ 0\n", b"+ 1\n"]) for _ in range(300000)))
    for size in [len(data) // 2, len(data) - 2]:
        answer = report(save(data[:size]))
        assert not answer["complete"] and "cut short" in " ".join(answer["warnings"])
        assert answer["total"]["count"] > 50000


def test_random_damage_never_crashes(save):
    generator = random.Random(2)
    for _ in range(120):
        data = bytearray(generator.choice([sample(0), sample(3), WINDOWS.encode()]))
        for _ in range(generator.randint(1, 4)):
            data[generator.randrange(len(data))] = generator.choice(b"0129af \n+-tisx\0\xff")
        result = run("export", save(data), "--format", "massif", "-o", "-")
        assert result.returncode in (0, 2) and result.stderr.startswith("heaptape: "), data


@pytest.mark.parametrize("data, words", [
    (b"v 10400 3\nx 5 /shop\nX shop\nI 1000 4\nm 1 -\nt 40 0\n+ 8 1 a0\n", "heaptrack_interpret"),
    (b"v 20000 4\n", "format 4"),
    (b"desc: none\ncmd: shop\n", "not a tape"),
    (b"I think so\nit is prose\n", "not a tape"),
    (gzip.compress(b"\x89TAPE\r\n\x1a"), "Decompress"),
    (gzip.compress(sample(3))[:12], "cut short"),
    (sample(3).decode().encode("utf-16"), "UTF-16"),
], ids=["raw", "newer", "massif", "prose", "packed-tape", "stub", "utf-16"])
def test_refusals_name_the_cause(save, data, words):
    assert words in refusal("report", save(data))


@pytest.mark.posix
def test_conversion_leaves_nothing_in_the_temporary_folder(save, tmp_path):
    path, scratch = save(sample(3)), tmp_path / "scratch"
    environment = {**os.environ, "TMPDIR": str(scratch)}
    assert "TMPDIR" in refusal("report", path, env=environment)
    scratch.mkdir()
    assert run("report", path, env=environment).returncode == 0
    assert list(scratch.iterdir()) == []


def test_symbolize_says_why_it_cannot(save):
    path = save(sample(3))
    assert "neither load addresses nor build ids" in refusal("symbolize", path)
    assert path.read_bytes() == sample(3)


# Three stacks, each under the leaf of the last. The second has an unresolved frame, and the third
# belongs to a thread whose entry has no known name.
WINDOWS = """X D
c 7b3f19aa
s main
s game
i 1000 2 1
s load_level
i 2000 2 3
s malloc
i 9000 2 4
t 1 0
t 2 1
t 3 2
+ 100 3 5000
c 2
i 1000 2 1
i 1000 0
s spawn
i 3000 2 5
i 9000 2 4
t 4 3
t 5 4
t 6 5
+ 20 6 6000
c 5
s mixer
i 4000 2 6
i 9000 2 4
t 7 6
t 8 7
+ 8 8 7000
c 4
+ 999 8 0
c 6
"""


def test_winheaptrack_stacks_are_mended(save):
    path = save(WINDOWS.replace("X D", "X D ").replace("\n", "\r\n"))
    assert folded(path) == {"main;load_level;malloc": 256, "main;spawn;malloc": 32,
                            "mixer;malloc": 8}
    answer = report(path, "--group-by", "process")
    assert answer["complete"] and "winheaptrack" in answer["warnings"][0]
    assert answer["rows"][0]["process"]["name"] == "game"


def test_winheaptrack_absurd_times_are_dropped_and_real_pauses_kept(save):
    path = save(WINDOWS + "c 7b3f19aa\nc 7\n+ 1 8 8000\nc 100000\nc 100001\n+ 2 8 9000\nc 100002\n")
    assert report(path, "--to", "8ms")["total"]["size"] == 297
    assert report(path, "--from", "1000s", "--to", "1100s", "--type", "AIFO")["total"]["size"] == 2


def test_winheaptrack_late_free_ends_the_older_block(save):
    path = save(WINDOWS + "+ 40 6 5000\n- 5000\n")
    assert folded(path, "--leaked") == {"main;spawn;malloc": 96, "mixer;malloc": 8}


def test_winheaptrack_goes_on_after_interleaved_lines(save):
    path = save(WINDOWS + "i 5000 2c 7\n 5\nt 9 8\n+ 4 9 a000\n+ 1 6 b000\n")
    answer = report(path)
    assert not answer["complete"] and answer["total"]["count"] == 5
    assert f"line {len(WINDOWS.splitlines()) + 1}." in " ".join(answer["warnings"])
