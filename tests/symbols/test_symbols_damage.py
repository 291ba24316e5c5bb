"""Files that are cut, corrupt, changed while in use, or not files at all."""
import os
import random
import subprocess

import pytest

from symbols_support import (ENVIRONMENT, Sample, as_input, has_lines, lookup_command, names,
                             parse_answers, refusal, run, sections, separate)


def survives(sample):
    result = subprocess.run(lookup_command(sample.path, sample.identity), capture_output=True,
                            input=as_input(sample.addresses).encode(), timeout=20, env=ENVIRONMENT)
    assert result.returncode in (0, 3), result.stderr.decode(errors="replace")


def test_fifos_devices_and_other_files(tmp_path):
    sample = Sample(tmp_path / "layers")
    debug = separate(sample.path, tmp_path / "x.dbg", link=True)
    debug.unlink()
    os.mkfifo(debug)
    assert not any(sample.lookup())
    (tmp_path / "empty").touch()
    for path in debug, "/dev/zero", tmp_path, tmp_path / "empty", __file__:
        assert str(path) in refusal(path, "")


def test_cut_files(tmp_path):
    sample = Sample(tmp_path / "layers")
    for size in reversed(range(0, sample.path.stat().st_size, 499)):
        os.truncate(sample.path, size)
        survives(sample)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gz"), ("clang", "-gdwarf-5"), ("clang", "-gsplit-dwarf")])
def test_corrupt_files(tmp_path, compiler, flags):
    sample = Sample(tmp_path / "layers", compiler=compiler, flags=flags)
    victim = sample.path
    if "split" in flags:
        victim, objects = tmp_path / "layers.dwp", list(tmp_path.glob("*.dwo"))
        run("llvm-dwp", "-o", victim, *objects)
        for file in objects:
            file.unlink()
    original, table = victim.read_bytes(), sections(victim)
    spans = [range(64), range(table[""].header, len(original))]
    spans += [range(section.offset, section.offset + section.size)
              for name, section in table.items()
              if section.size and (name.startswith(".debug") or name.endswith("tab"))]
    chance = random.Random(1)
    for _ in range(int(os.environ.get("HEAPTAPE_CORRUPTIONS", 100))):
        data, span = bytearray(original), chance.choice(spans)
        for _ in range(chance.choice([1, 3, 20])):
            data[chance.choice(span)] = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
        victim.write_bytes(data)
        survives(sample)


@pytest.mark.parametrize("change", ["emptied", "overwritten", "touched", "deleted"])
def test_file_changed_after_opening(tmp_path, change):
    sample = Sample(tmp_path / "layers")
    with subprocess.Popen(lookup_command(sample.path), stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, env=ENVIRONMENT) as driver:
        assert driver.stdout.readline() == "ready\n"
        if change == "emptied":
            os.truncate(sample.path, 0)
        elif change == "overwritten":
            other = sample.path.read_bytes().replace(b"inner", b"wrong")
            sample.path.write_bytes(other.replace(bytes.fromhex(sample.identity), bytes(20)))
        elif change == "touched":
            os.utime(sample.path, (1, 1))
        else:
            sample.path.unlink()
        answers = parse_answers(driver.communicate(as_input(sample.addresses), timeout=20)[0])
    assert driver.returncode == 0
    if change in ("touched", "deleted"):
        assert answers == sample.expected
    else:
        assert "outer" in names(answers) and not has_lines(answers)
