"""A reader of sound tapes that follows docs/tape-format.md, and shares no code with heaptape."""
import collections
import struct
import subprocess
import zlib

WRAP = 2**64
Block = collections.namedtuple("Block", "number size stack thread")
Event = collections.namedtuple("Event", "kind time actor block address")
Thread = collections.namedtuple("Thread", "process tid heap tag copies labels")
Labels = collections.namedtuple("Labels", "kind object peer waker waker_stack",
                                defaults=["", "", "", 0, 0])
Span = collections.namedtuple("Span", "start end lane stack length size detail")
SPAN_TABLES = {2: "cpu", 3: "blocked", 4: "io", 5: "disk", 6: "trace"}


def signed(code):
    return -(code + 1) // 2 if code & 1 else code // 2


class Part:
    def __init__(self, data=b""):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def byte(self):
        self.at += 1
        return self.data[self.at - 1]

    def number(self):
        byte = self.byte()
        return byte if byte < 0x80 else byte & 0x7f | self.number() << 7

    def bytes(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]

    def text(self):
        return self.bytes().decode(errors="replace")

    def position(self):
        """A time, and for each table the events and blocks before it."""
        return self.number(), [(self.number(), self.number()) for _ in range(self.number())]


def chunks(data):
    offset = 32
    while offset < len(data):
        kind, size, start, end, inner, outer = struct.unpack_from("<IIQQII", data, offset)
        payload = Part(data[offset + 32:offset + 32 + size])
        assert (zlib.crc32(payload.data), zlib.crc32(data[offset:offset + 28])) == (inner, outer)
        parts = []
        while payload:
            unpacked, stored = payload.number(), payload.bytes()
            if unpacked != len(stored):
                stored = subprocess.check_output(["zstd", "-dc"], input=stored)
            parts.append(Part(stored))
        yield kind, start, end, parts + [Part()] * (16 - len(parts))
        offset += 32 + size


def times(part, time):
    while part:
        code = part.byte()
        delay, run = divmod(code, 32) if code else (part.number(), part.number())
        time += delay
        yield from [time] * run


class AddressLane:
    def __init__(self):
        self.frontier, self.lists = 0, collections.defaultdict(lambda: [0] * 64)

    def recent(self, size):
        return self.lists[(max(size, 9) + 7) // 16 if size <= 1528
                          else min(85 + size.bit_length(), 127)]

    def free(self, size, address):
        self.recent(size).insert(0, address)
        self.recent(size).pop()

    def allocate(self, size, part):
        code = part.number()
        if code < 8:
            self.recent(size).append(0)
            return self.recent(size).pop(code)
        address = part.number() if code == 8 else (self.frontier + 8 * signed(code - 9)) % WRAP
        self.frontier = (address + ((max(size, 9) + 23) & ~15)) % WRAP
        return address


class Operations:
    """The state that starts afresh in each chunk of events."""

    def __init__(self, parts, first_block):
        self.numbers, self.owners, self.tokens, self.sizes, _, self.threads = parts[3:9]
        self.old_size = [0] * 4096
        self.actor = self.highest_stack = self.old_block = self.old_thread = 0
        self.last_size, self.blocks, self.first_block = [0] * 4096, [], first_block

    def allocate(self, stack, size_follows):
        if size_follows:
            self.last_size[stack % 4096] = self.sizes.number()
        self.blocks.append(Block(self.first_block + len(self.blocks), self.last_size[stack % 4096],
                                 stack, self.actor))
        return "allocate", self.blocks[-1]

    def old_end(self):
        self.old_block += signed(self.numbers.number())
        stack, flags = divmod(self.owners.number(), 16)
        if flags & 2:
            self.old_thread = self.owners.number()
        if flags & 1:
            self.old_size[stack % 4096] = self.owners.number()
        return ("release" if flags & 8 else "free",
                Block(self.old_block, self.old_size[stack % 4096], stack, self.old_thread))

    def next(self):
        value, tag = divmod(self.tokens.number(), 4)
        if tag < 2:
            return self.allocate(value, tag == 1)
        if tag == 2:
            return "free", self.blocks[-1 - value]
        if value == 0:
            self.actor = self.threads.number()
            return self.next()
        if value >= 8:
            self.highest_stack += value - 7
            return self.allocate(self.highest_stack, True)
        return self.old_end() if value == 1 else ("unknown", None)


class Table:
    def __init__(self):
        self.events, self.outlines, self.live = [], [], {}
        self.cells = {}  # by the chunk's first event

    def read(self, parts, start):
        self.outlines.append([parts[0].number() for _ in range(12)])
        stack = 0
        while parts[2]:
            stack += signed(parts[2].number())
            self.cells.setdefault(self.outlines[-1][0], []).append(
                [stack] + [parts[2].number() for _ in range(11)])
        operations = Operations(parts, self.outlines[-1][2])
        lanes = [AddressLane() for _ in range(16)]
        for time in times(parts[7], start):
            kind, block = operations.next()
            lane, address = lanes[operations.actor % 16], None
            if kind == "allocate":
                address = lane.allocate(block.size, parts[9])
                self.live[block] = address
            elif block:
                address = self.live.pop(block)
            if kind == "free":
                lane.free(block.size, address)
            self.events.append(Event(kind, time, operations.actor, block, address))


class Tape:
    # The fields of each kind of record: number, text, bytes or position.
    FIELDS = {1: "tbnn", 2: "nnttn", 3: "nnt", 4: "nt", 5: "nn", 6: "nnnn", 7: "nnn", 8: "nt",
              9: "tnp", 10: "tn", 11: "nttnn", 12: "nnnt", 13: "p", 14: "n" * 7, 15: "n" * 14,
              16: "n" * 5, 17: "nnnttnn"}
    OPTIONAL_FIELDS = {8: "n", 11: "tttnn"}

    def __init__(self, path):
        data = path.read_bytes()
        magic, self.version, self.started, checksum = struct.unpack_from("<8sI4xQ4xI", data)
        assert (magic, checksum) == (b"\x89TAPE\r\n\x1a", zlib.crc32(data[:28]))
        self.records = collections.defaultdict(list)
        self.frames, self.stacks, self.texts = [None, None], [None], [None]
        self.symbols, self.threads, self.heap, self.vm = {}, [], Table(), Table()
        self.spans = {name: [] for name in SPAN_TABLES.values()}
        for kind, start, end, parts in chunks(data):
            if kind == 1:
                self.read_catalog(*parts[:4])
            elif kind in (2, 5):
                (self.heap if kind == 2 else self.vm).read(parts, start)
            elif kind == 3:
                self.read_symbols(*parts[:2])
            elif kind == 4:
                self.duration = end
            elif kind == 6:
                self.read_spans(parts, start, end)

    def read_catalog(self, records, frames, parents, leaves):
        while records:
            kind, fields = records.number(), Part(records.bytes())
            read = {"n": fields.number, "t": fields.text, "b": fields.bytes, "p": fields.position}
            values = [read[field]() for field in self.FIELDS.get(kind, "")]
            if fields:
                values += [read[field]() for field in self.OPTIONAL_FIELDS.get(kind, "")]
            self.records[kind].append(values)
            if kind == 3:
                self.threads.append(Thread(*values[:2], "", "", 1, Labels()))
            elif kind == 11:
                self.threads.append(Thread(*self.threads[values[0]][:2], *values[1:4],
                                           Labels(*values[5:])))
        unused, offset = len(self.frames), 0
        while frames:
            module = frames.number() - 1
            offset = (offset + signed(frames.number())) % WRAP
            self.frames.append((module, offset))
        while parents:
            leaf = leaves.number()
            frame, unused = (leaf - 1, unused) if leaf else (unused, unused + 1)
            self.stacks.append((len(self.stacks) - parents.number() - 1, frame))

    def read_spans(self, parts, earliest, latest):
        head, ends, lanes, stacks, lengths, sizes, details = parts[:7]
        table, spans, end = head.number(), [], 0
        if table not in SPAN_TABLES:
            return
        for _ in range(head.number()):
            end += signed(ends.number())
            length = lengths.number()
            spans.append(Span(max(end - length // 1000, 0), end, lanes.number(), stacks.number(),
                              length, length if table == 3 else sizes.number(), details.number()))
        assert not any(parts)
        assert earliest == min(span.start for span in spans)
        assert latest == max(span.end for span in spans)
        self.spans[SPAN_TABLES[table]] += spans

    def read_symbols(self, texts, entries):
        while texts:
            self.texts.append(texts.text())
        frame = 0
        while entries:
            frame += signed(entries.number())
            self.symbols[frame] = [
                (self.texts[entries.number()], self.texts[entries.number()], entries.number())
                for _ in range(entries.number())]

    def calls(self, stack):
        """The (function, file, line) of each call on the stack, innermost first."""
        while stack:
            stack, frame = self.stacks[stack]
            if frame >= 2:
                yield from self.symbols.get(frame, [(None, None, 0)])
