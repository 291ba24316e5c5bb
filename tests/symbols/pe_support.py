"""Builds Windows modules, and reads what the tests need from them and from their PDBs."""
import contextlib
import http.server
import struct
import threading
import uuid

from symbols_support import LAYERS, PROGRAMS, lookup, oracle, run

WIDTHS = [64, 32]
MACHINES = {64: "x86_64", 32: "i686"}


class Module:
    """The headers of an executable or DLL."""

    def __init__(self, path):
        self.path, self.pdb = path, path.with_suffix(".pdb")
        data = path.read_bytes()
        start, = struct.unpack_from("<I", data, 60)
        count, self.stamp, symbols, symbol_count, size = struct.unpack_from("<HIIIH", data,
                                                                            start + 6)
        wide = data[start + 25] == 2
        self.base, = struct.unpack_from("<Q" if wide else "<I", data, start + (48 if wide else 52))
        self.size, = struct.unpack_from("<I", data, start + 80)
        self.sections = {}  # a name gives the addresses, and the offsets in the file
        for index in range(count):
            name, length, address, _, offset = struct.unpack_from(
                "<8sIIII", data, start + 24 + size + 40 * index)
            name = name.rstrip(b"\0")
            if name.startswith(b"/"):
                name = data[symbols + 18 * symbol_count + int(name[1:]):][:40].split(b"\0")[0]
            self.sections[name.decode()] = (range(address, address + length),
                                            range(offset, offset + length))
        self.symbol_table = range(symbols, len(data)) if symbols else range(0)
        self.code = self.sections[".text"][0]
        record = data.find(b"RSDS")
        self.signature = data[record + 4:record + 24] if record >= 0 else b""
        self.identity = (b"PE" + struct.pack("<II", self.stamp, self.size) + self.signature).hex()

    def pdb_key(self):
        age, = struct.unpack("<I", self.signature[16:])
        return f"{uuid.UUID(bytes_le=self.signature[:16]).hex.upper()}{age:X}"

    def key(self):
        return f"{self.stamp:08X}{self.size:x}"

    def lookup(self, addresses=None, path=None, **options):
        return lookup(path or self.path, addresses or self.code, self.identity, **options)

    def oracle(self, addresses=None):
        return oracle(self.path, [self.base + address for address in addresses or self.code])


def build_depot(folder, width=64, flags="", link_flags="", name="depot.dll"):
    """A DLL with a PDB, as Microsoft's tools would make them."""
    folder.mkdir(parents=True, exist_ok=True)
    code = folder / "depot.obj"
    run("clang++", f"--target={MACHINES[width]}-pc-windows-msvc", "-O2", "-g", "-gcodeview",
        "-fno-exceptions", "-fno-omit-frame-pointer", "-funwind-tables", "-msse2", *flags.split(),
        "-c", PROGRAMS / "depot.cpp", "-o", code)
    run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/debug", *link_flags.split(),
        code, f"/out:{folder / name}")
    code.unlink()
    return Module(folder / name)


def build_with_mingw(output, width=64, flags="", sources=LAYERS):
    compiler = "g++" if sources[0].suffix == ".cpp" else "gcc"
    run(f"{MACHINES[width]}-w64-mingw32-{compiler}-win32", "-O2", "-g", *sources, *flags.split(),
        "-o", output)
    return Module(output)


def read_streams(path):
    data = path.read_bytes()
    block, _, _, size, _, first = struct.unpack_from("<6I", data, 32)

    def gather(table, offset, length):
        numbers = struct.unpack_from(f"<{-(-length // block)}I", table, offset)
        return bytearray(b"".join(data[n * block:(n + 1) * block] for n in numbers)[:length])

    directory = gather(data, first * block, size)
    count, = struct.unpack_from("<I", directory)
    streams, offset = [], 4 + 4 * count
    for length in struct.unpack_from(f"<{count}i", directory, 4):
        streams.append(gather(directory, offset, max(length, 0)))
        offset += 4 * -(-len(streams[-1]) // block)
    return streams


def write_streams(path, streams, block=4096, hole=0):
    """Writes a PDB whose blocks are in reverse order, after a hole of that many bytes."""
    with path.open("wb") as file:
        file.seek(3 * block + hole)

        def put(data):
            numbers = []
            for start in reversed(range(0, len(data), block)):
                numbers.insert(0, file.tell() // block)
                file.write(data[start:start + block].ljust(block, b"\0"))
            return struct.pack(f"<{len(numbers)}I", *numbers)

        directory = struct.pack(f"<{len(streams) + 1}I", len(streams), *map(len, streams))
        directory += b"".join(map(put, streams))
        top = put(put(directory))
        count = file.tell() // block
        file.seek(0)
        file.write(b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
                   + struct.pack("<5I", block, 1, count, len(directory), 0) + top)


@contextlib.contextmanager
def symbol_server(files):
    """Serves on the loopback address. A file is bytes, a status, or a path to redirect to.
    Yields the URL and the list of requests."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            answer = files.get(self.path, 404)
            body = answer if isinstance(answer, bytes) else b"no file"
            self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
            if isinstance(answer, str):
                self.send_header("Location", answer)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
            thread.join()
