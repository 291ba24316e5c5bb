"""Usage: seeds.py HEAPTAPE FOLDER

Writes sound inputs for each fuzz target to FOLDER/TARGET, with the tools that scripts/test
installs. FOLDER/tape/tables is what tables.tape is a copy of.
"""
import gzip
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path += [str(HERE.parent / name) for name in ("formats", "symbols", "tapes")]

import pe_support  # noqa: E402
import tape_reader  # noqa: E402
import test_formats_import  # noqa: E402
from fuzz_support import (chunk, make_minidump, make_world, numbers, plain_part,  # noqa: E402
                          tape_header)

QUERIES = """\
report --from late --to end --type AIFO,AOFI --group-by thread,stack --sort count --top 3
report --at peak --size 1..1.5K --lifetime 1us..2s --invert --wrapper ^churn$
report --from mark:late#1 --to 1.5s --stack ch(ur)+n --focus main --flat --format csv
report --leaked --suppressions rest --format json\f#\rleak:^ch*n$\rleak:libc
report --rows --sort time --process tables,1 --thread worker --heap pool --tag worker
report --table blocked --reason lock --lock 0x10 --waker worker --group-by reason,lock,on_cpu
report --table io --call read --file pipe --peer a --device b --event c --group-by call,file
report --table cpu --group-by module,function,line --sort size
diff tape --group-by function --format json
diff --from start --to 1m
check --max-peak 1M --max-leaked 1 --max-allocations 9 --baseline tape --max-growth 5%
export --format svg -o - --sort peak --invert
overview from=late sums=1 leaked=1
timeline table=vm from=1ms to=end old=1 difference=1
branches group-by=thread,stack open=1,2 more=1 hot=0 wide=0 within=1 invert=1 sort=count
blocks order=time within=0
stack number=1
function function=1 line=2
window from=peak
tape"""


NAMES = ["std::vector<std::pair<int, char>>::operator()(a<b> const&) const [clone .cold]",
         "<alloc::vec::Vec<T> as core::ops::Drop>::drop::{{closure}}",
         "(anonymous namespace)::f()::{lambda(int)#1}::operator<<(void (*)(int))"]


# The steps of wire_fuzz.c, with the numbers of wire/records.h.
def step(action, *operands, ring=0):
    return bytes([action << 2 | ring, *operands])


def record(kind, *words, ring=0):
    return step(1, len(words) << 4 | kind, ring=ring) + numbers(*words)


def message(kind, layout="", *fields, text=b"", ring=0):
    body = struct.pack("<" + layout, *fields) + text
    given = body.rstrip(b"\0")
    return step(2, kind, (len(body) + 1) // 2, len(given), ring=ring) + given


def block(kind, address, size=64, ring=0):
    return record(kind, address, size, 2, 0x1100, 0x9000, ring=ring)


def call(kind, part=0, key=7):
    return message(17, "5QIHBB", 16000, 19000, 5, key, 9, 0, kind, part, 0, text=b"\2\0ab1234")


def scripts_of_programs():
    wait = step(4, 30)
    socket = struct.pack("<H112s", 16, b"\2\0ab1234"), struct.pack("<H112s", 28, b"\x0a\0ab1")
    yield (block(1, 0x20, 1 << 40) + record(3, 0x20) + step(0, 64, ring=1) + block(1, 0x20, ring=1)
           + record(4, 1) + record(2, 0x10) + wait + record(2, 0x20) + record(2, 0x30))
    yield (message(10, text=b"tag") + message(12, text=b"pool") + block(7, 0x20) + record(8, 0x20)
           + block(7, 0x30) + message(13, text=b"pool") + message(11) + message(9, text=b"mark")
           + message(2, "3I", 1, 1, 0, text=b"name") + message(8, "I", 7, text=b"cause"))
    yield (message(14, "3QII", 0, 0, 0, 1, 0) + block(9, 0x10000, 0x4000)
           + message(14, "3QII", 0x11000, 0x1000, 1 << 40, 256, 0) + block(9, 0x10000, 0x8000))
    yield b"".join(message(15, "QII", 5, news, 0, text=b"dll") + block(1, 0x20 + news)
                   for news in (2, 0, 1, 3))
    yield (message(16, "QQII232x", 8, 0, 0, 0) + block(10, 0)
           + message(16, "QQII114s114s4x", 7, 3, 1, 0, *socket)
           + call(0) + call(14, 1) + call(14, 2)
           + message(18, "QIi", 6, 1, 2) + message(18, "QIi", 6, 0, 2) + call(4, key=6))
    yield (message(5, "Q4I", 1, 2, 2, 0, 0, text=b"child") + message(5, "Q4I", 1, 3, 3, 1, 0)
           + step(0, 5, ring=1) + block(1, 0x10, ring=1) + message(7, ring=1) + step(5, 2) + wait
           + message(6, "Q4I", 1, 3, 3, 0, 0) + message(4, "4Q72x", 0x1000, 0x2000, 0, 0))
    yield step(6, 255, 12) + block(1, 0x20) + wait + step(6, 0) + record(2, 0x20)


class Seeds:
    def __init__(self, heaptape, output, scratch):
        self.heaptape, self.output, self.scratch = heaptape, output, scratch
        self.flags = ["-g", "-O2", f"-ffile-prefix-map={ROOT}=.", f"-ffile-prefix-map={scratch}=."]

    def run(self, *words, **options):
        return subprocess.run(list(map(str, words)), cwd=self.scratch, check=True, **options)

    def disguise(self, data):
        """Hides this machine's folders, and keeps every length."""
        for folder in map(bytes, (self.scratch, self.heaptape.parent, ROOT)):
            data = bytes(data).replace(folder, b"/".ljust(len(folder), b"x"))
        return data

    def put(self, target, name, data):
        (self.output / target).mkdir(parents=True, exist_ok=True)
        (self.output / target / name).write_bytes(self.disguise(data))

    def put_tape(self, name, data, use=0):
        tape = tape_header(use)
        for kind, start, end, parts in tape_reader.chunks(data):
            payload = b"".join(plain_part(self.disguise(part.data)) for part in parts)
            tape += chunk(kind, payload, start, end)
        self.put("tape", name, tape)

    def recordings(self):
        self.run("gcc", *self.flags, "-D_GNU_SOURCE", f"-I{ROOT}/include", "-pthread",
                 HERE / "programs" / "tables.c", "-o", "tables")
        for name, options in [("tables", "--cpu --blocked --io"), ("live", "--live"),
                              ("ring", "--ring 1M"), ("sampled", "--sample 200")]:
            self.run(self.heaptape, "record", *options.split(), "-o", f"{name}.tape", "./tables",
                     env={})
            self.put_tape(name, (self.scratch / f"{name}.tape").read_bytes())
        for use in range(1, 32):
            self.put_tape(f"use{use}", (self.scratch / "tables.tape").read_bytes(), use)
        for path in sorted((HERE.parent / "tapes").glob("version1*.tape")):
            if "ring" not in path.name:
                self.put_tape(path.stem, path.read_bytes())
        with subprocess.Popen(["./tables", "wait"], cwd=self.scratch, env={},
                              stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                self.run(self.heaptape, "dump", process.pid, "--mini", "-o", "mini.core")
            finally:
                process.kill()
        self.put("core", "mini", (self.scratch / "mini.core").read_bytes())

    def texts(self):
        files = [test_formats_import.sample(version) for version in range(4)]
        for number, text in enumerate(files + [test_formats_import.WINDOWS.encode()]):
            self.put("heaptrack", f"plain{number}", text)
        self.put("heaptrack", "gzip", gzip.compress(files[3], mtime=0))
        self.put("heaptrack", "zstd",
                 self.run("zstd", input=files[3], stdout=subprocess.PIPE).stdout)
        for number, line in enumerate(QUERIES.split("\n")):
            self.put("query", f"query{number}", line.replace(" ", "\n").encode())
        for number, name in enumerate(NAMES):
            self.put("heaptrack", f"name{number}", files[2].replace(b"fill cart", name.encode()))

    def programs(self):
        start = step(0, 0) + message(3, "4QII64s", 0x1000, 0x2000, 0x1000, 0x1800, 1, 2, b"id",
                                     text=b"m\0m") + block(1, 0x10)
        for number, script in enumerate(scripts_of_programs()):
            for options in 0, 1, 4:
                self.put("wire", f"script{number}-{options}", bytes([options]) + start + script)

    def windows_modules(self):
        layers = HERE.parent / "symbols" / "programs"
        for width, machine in pe_support.MACHINES.items():
            module = pe_support.build_depot(
                self.scratch, width, f"-ffile-prefix-map={ROOT}=. -fdebug-compilation-dir=.",
                "/pdbaltpath:depot.pdb")
            self.put("pe", f"exports{width}", module.path.read_bytes())
            streams = [self.disguise(data) for data in pe_support.read_streams(module.pdb)]
            pe_support.write_streams(module.pdb, streams, 512)
            self.put("pdb", f"depot{width}", module.pdb.read_bytes())
            self.run(f"{machine}-w64-mingw32-gcc-win32", *self.flags,
                     f"-gdwarf-{5 if width == 64 else 4}", "-nostdlib", "-Wl,--noinhibit-exec",
                     layers / "layers.c", layers / "helper.c", "-o", "layers.exe",
                     stderr=subprocess.DEVNULL)
            self.put("pe", f"dwarf{width}", (self.scratch / "layers.exe").read_bytes())
            for code in 0xc0000005, 0xc0000374:
                self.put("minidump", f"{code:x}-{width}", make_minidump(width, code))
        for choice in range(4):
            self.put("pdata", f"world{choice}", bytes([choice]) + make_world()[1:])

    def linux_modules(self):
        layers = HERE.parent / "symbols" / "programs"
        for number, words in enumerate(["gcc -gdwarf-4", "gcc -gz -fexceptions", "clang -gdwarf-5",
                                        "gcc -g0 -mstackrealign -mincoming-stack-boundary=3"]):
            compiler, *flags = words.split()
            self.run(compiler, *self.flags, *flags, "-shared", "-fPIC", "-nostdlib",
                     "-Wl,--build-id=none,-z,noseparate-code,-z,norelro,-z,max-page-size=16",
                     layers / "layers.c", layers / "helper.c", "-o", "layers.so")
            self.put("elf", f"layers{number}", (self.scratch / "layers.so").read_bytes())
            self.run("objcopy", "-O", "binary", "-j", ".eh_frame_hdr", "-j", ".eh_frame",
                     "layers.so", "tables.bin")
            self.put("eh_frame", f"layers{number}", (self.scratch / "tables.bin").read_bytes())


def main():
    heaptape, output = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        seeds = Seeds(heaptape, output, Path(scratch))
        seeds.texts()
        seeds.programs()
        seeds.windows_modules()
        seeds.linux_modules()
        seeds.recordings()


if __name__ == "__main__":
    main()
