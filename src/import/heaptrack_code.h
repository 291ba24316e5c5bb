// Turns a heaptrack file's strings (`s`), locations (`i`) and stack nodes (`t`) into a tape's
// modules, frames and stacks. Those that the file repeats are written once.
#pragma once

#include "import/lines.h"
#include "tape/symbol_codec.h"
#include "tape/writer.h"

typedef struct {
    uint32_t frame; // TAPE_NONE if its line was malformed
    bool outermost; // only for winheaptrack: a stack begins here
    bool hook;      // only for winheaptrack: a stack ends here
} CodeLocation;

typedef struct {
    uint32_t stack;
    bool hook;
} CodeNode;

// Set `writer`, and leave the rest zero.
typedef struct {
    TapeWriter *writer;
    bool windows;        // mend winheaptrack's stacks
    const char *program; // the module of `main`, once that has been seen

    StringPool texts;
    ARRAY_OF(uint32_t) strings; // numbers in `texts`
    ARRAY_OF(CodeLocation) locations;
    ARRAY_OF(CodeNode) nodes;
    Map modules;         // by number in `texts`: the index plus 1
    StringPool spelling; // of each distinct location; the number follows the frame's index
    Map stacks;          // by parent and frame
    ARRAY_OF(TapeSymbol) symbols;
    Buffer key;
    SymbolEncoder encoder;
    size_t unwritten; // at most this many bytes wait in `encoder`
} HeaptrackCode;

// Each takes the fields of one line. A malformed line returns false, but still uses up its number.
bool heaptrack_code_string(HeaptrackCode *code, Line fields, bool sized);
bool heaptrack_code_location(HeaptrackCode *code, Line fields);
bool heaptrack_code_node(HeaptrackCode *code, Line fields);

// Returns false for a node that has not been defined.
bool heaptrack_code_stack(const HeaptrackCode *code, uint64_t node, uint32_t *stack);

// Writes the remaining symbols, and frees everything but the writer.
void heaptrack_code_finish(HeaptrackCode *code);
