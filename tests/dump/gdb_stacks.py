"""Runs inside gdb, and prints each thread's calls as [function, line], innermost first."""

import json

import gdb

stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    calls = stacks[thread.ptid[1]] = []
    frame = gdb.newest_frame()
    while frame and len(calls) < 100:
        # gdb infers these from debug information. They are on no stack.
        if frame.type() != gdb.TAILCALL_FRAME:
            calls.append([frame.name(), frame.find_sal().line or None])
        frame = frame.older()
print("STACKS", json.dumps(stacks))
