#include "symbols/pe/dwarf_frames.h"

#include "base/string_pool.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_codes.h"
#include "symbols/dwarf_lines.h"
#include "symbols/pe/dwarf_reader.h"

// Damaged references may form a circle.
enum {
    DEEPEST_NESTING = 1024,
    LONGEST_CHAIN = 16,
    DEEPEST_SCOPE = 32,
    MOST_PIECES = 1 << 24, // in a unit; damaged entries could all share one long list
};

// A function, or a call that is inlined.
typedef struct {
    uint64_t entry;
    size_t outer;        // 1 + the number of the scope that it is inlined into; 0 for a function
    size_t first, after; // the pieces that are its own or inside it
    uint32_t call_file, call_line;
} Scope;

// One range of a scope's code. A scope's pieces come before those inside it.
typedef struct {
    CodeSpan span;
    size_t scope;
} Piece;

// What has been gathered from a unit.
typedef struct {
    Buffer line_bytes;
    LineTable *lines; // NULL until the unit is read
    ARRAY_OF(Scope) scopes;
    ARRAY_OF(Piece) pieces;
    RangeIndex functions; // the value is a number in `scopes`
} Contents;

struct DwarfFrames {
    DwarfReader reader;
    Contents *contents; // for each unit
    Map containers;     // from an entry to that of the namespace, type or function around it
    StringPool texts;
    Map names; // from an entry to a number in `texts`
    CodeSpans spans;
};

DwarfFrames *dwarf_frames_open(const PeFile *file) {
    if (!pe_file_section_named(file, ".debug_info"))
        return NULL;
    DwarfFrames *dwarf = memory_zeroed(1, sizeof *dwarf);
    dwarf_reader_open(&dwarf->reader, file);
    dwarf->contents = memory_zeroed(dwarf->reader.units.count, sizeof *dwarf->contents);
    return dwarf;
}

void dwarf_frames_close(DwarfFrames *dwarf) {
    if (!dwarf)
        return;
    for (size_t index = 0; index < dwarf->reader.units.count; index++) {
        Contents *contents = &dwarf->contents[index];
        line_table_free(contents->lines);
        buffer_free(&contents->line_bytes);
        free(contents->scopes.items);
        free(contents->pieces.items);
        range_index_free(&contents->functions);
    }
    free(dwarf->contents);
    free(dwarf->spans.items);
    map_free(&dwarf->containers);
    map_free(&dwarf->names);
    string_pool_free(&dwarf->texts);
    dwarf_reader_close(&dwarf->reader);
    free(dwarf);
}

// What surrounds an entry.
typedef struct {
    uint32_t container; // an entry, or 0 at the top
    size_t scope;       // 1 + a number in the unit's scopes, or 0 outside code
} Place;

// Returns 1 + its number, or 0 for a function without code.
static size_t add_scope(DwarfFrames *dwarf, Contents *contents, const DwarfEntry *entry,
                        size_t outer) {
    size_t number = contents->scopes.count;
    dwarf_reader_spans(&dwarf->reader, entry, &dwarf->spans);
    if (outer == 0 && dwarf->spans.count == 0)
        return 0;
    ARRAY_PUSH(contents->scopes, (Scope){entry->offset, outer, contents->pieces.count, 0,
                                         (uint32_t)entry->values[FIELD_CALL_FILE].number,
                                         (uint32_t)entry->values[FIELD_CALL_LINE].number});
    for (size_t index = 0; index < dwarf->spans.count; index++) {
        CodeSpan span = dwarf->spans.items[index];
        ARRAY_PUSH(contents->pieces, (Piece){span, number});
        if (outer == 0)
            range_index_add(&contents->functions, span.low, span.high, number);
    }
    return number + 1;
}

// Returns what surrounds the entry's children.
static Place visit(DwarfFrames *dwarf, Contents *contents, const DwarfEntry *entry, Place place) {
    uint64_t tag = entry->tag;
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
        tag == DW_TAG_structure_type || tag == DW_TAG_union_type) {
        // An entry with a linkage name needs no container to name it.
        if (place.container != 0 && entry->values[FIELD_LINKAGE_NAME].form == 0)
            map_set(&dwarf->containers, entry->offset, place.container);
        place.container = (uint32_t)entry->offset;
    }
    if (tag == DW_TAG_subprogram)
        place.scope = add_scope(dwarf, contents, entry, 0);
    else if (tag == DW_TAG_inlined_subroutine && place.scope != 0)
        place.scope = add_scope(dwarf, contents, entry, place.scope);
    return place;
}

// Goes through a list of children, and returns where it ends: the unit's end if it is damaged.
static uint64_t visit_children(DwarfFrames *dwarf, Contents *contents, const DwarfEntry *parent,
                               Place place, unsigned depth) {
    uint64_t offset = parent->end, end = parent->unit->end;
    DwarfEntry entry;
    while (offset < end && depth < DEEPEST_NESTING && contents->pieces.count < MOST_PIECES &&
           dwarf_reader_entry(&dwarf->reader, offset, &entry)) {
        if (entry.tag == 0)
            return entry.end;
        Place inner = visit(dwarf, contents, &entry, place);
        offset = entry.has_children ? visit_children(dwarf, contents, &entry, inner, depth + 1)
                                    : entry.end;
        if (inner.scope != 0 && inner.scope != place.scope)
            contents->scopes.items[inner.scope - 1].after = contents->pieces.count;
    }
    return end;
}

typedef struct {
    const DwarfReader *reader;
    Buffer *bytes;
} LineContext;

static Cursor load_lines(void *context, uint64_t offset, uint64_t size) {
    const LineContext *lines = context;
    const PeFile *file = lines->reader->file;
    return pe_file_read_section(file, pe_file_section_named(file, ".debug_line"), offset, size,
                                lines->bytes);
}

static const char *load_text(void *context, bool of_lines, uint64_t offset) {
    const Buffer *sections = ((const LineContext *)context)->reader->sections;
    return bytes_text_at(bytes_of(&sections[of_lines ? DWARF_LINE_STRINGS : DWARF_STRINGS]),
                         offset);
}

static void read_unit(DwarfFrames *dwarf, size_t number) {
    DwarfReader *reader = &dwarf->reader;
    Contents *contents = &dwarf->contents[number];
    LineContext context = {reader, &contents->line_bytes};
    LineSource source = {load_lines, load_text, &context, UINT64_MAX, NULL, reader->code};
    DwarfEntry root;
    if (dwarf_reader_entry(reader, reader->units.items[number].root, &root)) {
        if (root.values[FIELD_LINES].form != 0)
            source.offset = root.values[FIELD_LINES].number;
        source.folder = dwarf_reader_text(reader, &root, FIELD_FOLDER);
        visit_children(dwarf, contents, &root, (Place){0}, 0);
    }
    contents->lines = line_table_read(&source);
}

typedef struct {
    const char *mangled, *plain;
    uint64_t declaration; // the end of the chain, which lies inside the right containers
} Naming;

// An inlined call refers to an abstract function, and that to its declaration.
static Naming naming_of(DwarfReader *reader, uint64_t offset) {
    Naming naming = {0};
    DwarfEntry entry;
    for (unsigned step = 0;
         step < LONGEST_CHAIN && !naming.mangled && dwarf_reader_entry(reader, offset, &entry);
         step++) {
        const char *linkage = dwarf_reader_text(reader, &entry, FIELD_LINKAGE_NAME);
        naming.mangled = linkage && demangle_applies(linkage) ? linkage : NULL;
        naming.plain = naming.plain ? naming.plain : dwarf_reader_text(reader, &entry, FIELD_NAME);
        naming.declaration = offset;
        offset = entry.values[FIELD_ORIGIN].number;
    }
    return naming;
}

// Returns a new string, or NULL. Nameless containers are left out.
static char *qualified_name(DwarfFrames *dwarf, uint64_t entry, unsigned depth) {
    Naming naming = naming_of(&dwarf->reader, entry);
    if (naming.mangled)
        return demangle(naming.mangled);
    uint32_t container = map_get(&dwarf->containers, naming.declaration);
    char *outer =
        container && depth < DEEPEST_SCOPE ? qualified_name(dwarf, container, depth + 1) : NULL;
    if (!naming.plain)
        return outer;
    char *name = memory_format("%s%s%s", outer ? outer : "", outer ? "::" : "", naming.plain);
    free(outer);
    return name;
}

static const char *name_of(DwarfFrames *dwarf, uint64_t entry) {
    if (map_get(&dwarf->names, entry) == 0) {
        char *name = qualified_name(dwarf, entry, 0);
        if (name)
            map_set(&dwarf->names, entry, string_pool_add(&dwarf->texts, name, strlen(name)));
        free(name);
    }
    return string_pool_text(&dwarf->texts, map_get(&dwarf->names, entry));
}

static const Scope *innermost_scope(const Contents *contents, const Scope *scope,
                                    uint64_t address) {
    for (size_t index = scope->first; index < scope->after; index++)
        if (code_span_holds(contents->pieces.items[index].span, address))
            scope = &contents->scopes.items[contents->pieces.items[index].scope];
    return scope;
}

bool dwarf_frames_lookup(DwarfFrames *dwarf, uint32_t offset, SourceFrames *frames) {
    uint64_t address = dwarf->reader.file->base + offset;
    const Range *range = range_index_find(&dwarf->reader.by_address, address);
    if (!range)
        return false;
    Contents *contents = &dwarf->contents[range->value];
    if (!contents->lines)
        read_unit(dwarf, range->value);
    SourceFrame frame = {0};
    line_table_find(contents->lines, address, &frame.file, &frame.line);
    range = range_index_find(&contents->functions, address);
    if (!range) {
        ARRAY_PUSH(*frames, frame);
        return false;
    }
    const Scope *scope = innermost_scope(contents, &contents->scopes.items[range->value], address);
    for (;; scope = &contents->scopes.items[scope->outer - 1]) {
        frame.function = name_of(dwarf, scope->entry);
        ARRAY_PUSH(*frames, frame);
        if (scope->outer == 0)
            return naming_of(&dwarf->reader, scope->entry).mangled != NULL;
        // An inlined call holds the position in its caller, which is the next frame out.
        frame.file = line_table_file(contents->lines, scope->call_file);
        frame.line = scope->call_line;
    }
}
