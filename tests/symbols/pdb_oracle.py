"""The inlined calls at an address, from the tables as llvm-pdbutil prints them.

llvm-symbolizer cannot serve for these: in the tables of Microsoft's compiler it misses each row
that is followed by one with a length, and it gives some rows the line of a neighbour."""
import bisect
import collections
import re

from symbols_support import Frame, run

Call = collections.namedtuple("Call", "name file rows inner")
Function = collections.namedtuple("Function", "start inner")
PATTERN = re.compile(r"""
    ^\s*Mod\ (?P<unit>\d+)\ \| |
    ^\s+(?P<origin>0x\w+)\ \|\s+(?P<first>\d+)\ \|\ (?P<file>.*)\ \(\w |
    PROC32.*\n.*addr\ =\ 0001:(?P<start>\d+) |
    inlinee\ =\ (?P<inlinee>0x\w+)\ \((?P<name>.*)\),\ parent |
    \|\ (?P<end>S_INLINESITE_END) |
    ^\s+[0-9A-F]+\ +(?P<step>(?:code|line)\ .*)""", re.MULTILINE | re.VERBOSE)


def add_step(call, step, line):
    """A row is its start and its line, which is None for a gap. Returns the line after the step."""
    change = re.search(r"line \S+ \(([-+]\d+)\)", step)
    line += int(change[1]) if change else 0
    for end, offset in re.findall(r"code (end )?(0x\w+)", step):
        call.rows.append((int(offset, 16), None if end else line))
    return line


def read_functions(pdb):
    origins, functions, unit, scopes, line = {}, [], None, [], 0
    text = run("llvm-pdbutil", "dump", "--il", pdb) + run("llvm-pdbutil", "dump", "--symbols", pdb)
    for match in PATTERN.finditer(text):
        if match["unit"]:
            unit = match["unit"]
        elif match["origin"]:
            origins[unit, match["origin"]] = match["file"], int(match["first"])
        elif match["start"]:
            scopes = [Function(int(match["start"]), [])]
            functions += scopes
        elif match["inlinee"]:
            file, line = origins[unit, match["inlinee"]]
            scopes.append(Call(match["name"], file, [], []))
            scopes[-2].inner.append(scopes[-1])
        elif match["end"]:
            scopes.pop()
        else:
            line = add_step(scopes[-1], match["step"], line)
    return sorted(functions, key=lambda function: function.start)


def calls_at(scope, offset):
    for call in scope.inner:
        lines = [line for start, line in call.rows if start <= offset]
        if lines and lines[-1] is not None:
            return calls_at(call, offset) + [Frame(call.name, call.file, lines[-1])]
    return []


def inlined_calls(module, addresses):
    """Each address's calls, innermost first. Names lack scopes, and long ones are cut."""
    functions = read_functions(module.pdb)
    starts = [module.code.start + function.start for function in functions]
    places = [bisect.bisect_right(starts, address) - 1 for address in addresses]
    return [calls_at(functions[place], address - starts[place]) if place >= 0 else []
            for address, place in zip(addresses, places)]


def as_printed(frames):
    """Puts our frames into that form."""
    names = [frame.function.split("::")[-1] for frame in frames]
    return [frame._replace(function=name[:32] + "..." if len(name) > 32 else name)
            for frame, name in zip(frames, names)]
