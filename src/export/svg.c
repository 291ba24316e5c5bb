// A flame graph in one SVG file, with its root at the top. It fills the window's width and needs no
// script to be read; svg_script.js adds zoom and search.
//
// Each box is an <svg> of its own, which clips its label. Boxes come in pre-order.
#include "base/text.h"
#include "base/units.h"
#include "export/flame.h"
#include "export/names.h"
#include "query/short_name.h"

#include <inttypes.h>

enum {
    MOST_BOXES = 10000, // the widest
    DEEPEST = 500,
    LONGEST_LABEL = 120, // characters
    LONGEST_TIP = 400,
    LONGEST_COMMAND = 64,
    MOST_WARNINGS = 3,
    ROW_HEIGHT = 18,
    HEADER_HEIGHT = 84
};

static const char script[] = {
#include "svg_script.inc"
    0};

static const char style[] =
    "<style>\n"
    "text{font:12px system-ui,'DejaVu Sans',sans-serif;fill:#1c1917}\n"
    "#heading{font-size:17px;font-weight:600}.note{fill:#57534e}.warning{fill:#b91c1c}\n"
    ".box{cursor:pointer}.box text{pointer-events:none}.box rect{stroke:#fff;stroke-width:1}\n"
    ".box:hover rect{stroke:#1c1917}.outer rect{opacity:.5}.match rect{fill:#8ec5ff}\n"
    ".narrow text,.hidden{display:none}\n"
    "#controls{display:flex;gap:6px;font:13px system-ui,sans-serif;align-items:center}\n"
    "input{width:230px}\n"
    "</style>\n";

static const char *const headings[QUERY_COLUMN_COUNT] = {
    [QUERY_COUNT] = "Allocations",
    [QUERY_SIZE] = "Bytes allocated",
    [QUERY_IMPACT] = "Increase in live bytes",
    [QUERY_PEAK] = "Bytes held at the peak",
    [QUERY_LEAKED] = "Bytes leaked",
    [QUERY_LEAKED_COUNT] = "Blocks leaked",
    [QUERY_SHORT_LIVED] = "Short-lived blocks",
    [QUERY_GROWTH] = "Steady growth in each second",
    [QUERY_RUNTIME] = "Bytes kept by runtimes",
    [QUERY_RUNTIME_COUNT] = "Blocks kept by runtimes",
    [QUERY_LATENCY] = "Time in I/O",
};

// For the count and the size.
static const char *const span_headings[TAPE_TABLES][QUERY_SIZE + 1] = {
    [TAPE_CPU] = {"Samples", "Time on the CPU"},
    [TAPE_BLOCKED] = {"Waits", "Time waiting"},
    [TAPE_IO] = {"Calls", "Bytes moved"},
    [TAPE_DISK] = {"Disk requests", "Bytes moved"},
    [TAPE_TRACE] = {"Hits", "Hits"}};

typedef struct {
    uint64_t total;
    uint32_t node, depth;
    uint32_t first_child, next_sibling; // boxes; 0 for none
} Box;

typedef struct {
    const Export *export;
    Stream *output;
    Flame flame;
    Box *boxes; // widest first
    size_t count, left_out;
    uint32_t depth;
} Graph;

// `text` must be printable, which leaves two more characters that XML forbids.
static void put_escaped(Stream *output, const char *text, size_t longest) {
    for (size_t length; *text && longest > 0; text += length, longest--) {
        uint32_t character;
        length = MAX_OF(text_decode(text, &character), 1);
        if (character == '<' || character == '>' || character == '&')
            stream_format(output, "&#%" PRIu32 ";", character);
        else if (character == 0xfffe || character == 0xffff)
            stream_text(output, "&#xfffd;");
        else
            stream_bytes(output, text, length);
    }
    if (*text)
        stream_text(output, "&#x2026;");
}

static UnitsText amount(const Graph *graph, uint64_t value) {
    return query_table_figure(graph->export->result->table, graph->export->query->sort, value);
}

// A parent is never narrower than its child and has a lower number, so it sorts first.
static int compare_boxes(const void *left, const void *right) {
    const Box *a = left, *b = right;
    if (a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return (a->node > b->node) - (a->node < b->node);
}

static void choose_boxes(Graph *graph) {
    const FlameNode *nodes = graph->flame.nodes.items;
    size_t node_count = graph->flame.nodes.count, wanted = 0;
    uint32_t *by_node = memory_zeroed(node_count, sizeof *by_node); // its depth, and then its box
    graph->boxes = memory_zeroed(node_count, sizeof *graph->boxes);
    for (uint32_t node = 0; node < node_count; node++) {
        by_node[node] = node ? by_node[nodes[node].parent] + 1 : 0;
        wanted += nodes[node].total > 0;
        if (nodes[node].total > 0 && by_node[node] <= DEEPEST)
            graph->boxes[graph->count++] = (Box){nodes[node].total, node, by_node[node], 0, 0};
    }
    qsort(graph->boxes, graph->count, sizeof *graph->boxes, compare_boxes);
    graph->count = MIN_OF(graph->count, MOST_BOXES);
    graph->left_out = wanted - graph->count;
    for (uint32_t box = 0; box < graph->count; box++) {
        by_node[graph->boxes[box].node] = box;
        graph->depth = MAX_OF(graph->depth, graph->boxes[box].depth);
    }
    for (size_t box = graph->count; box-- > 1;) {
        Box *parent = &graph->boxes[by_node[nodes[graph->boxes[box].node].parent]];
        graph->boxes[box].next_sibling = parent->first_child;
        parent->first_child = (uint32_t)box;
    }
    free(by_node);
}

// A function keeps its colour from one graph to the next.
static void put_colour(Stream *output, const char *name) {
    uint32_t hash = 2166136261U;
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 16777619U;
    stream_format(output, "#%02x%02x%02x", 245 + (unsigned)(hash >> 8) % 11,
                  165 + (unsigned)(hash >> 12) % 60, 105 + (unsigned)(hash >> 20) % 45);
}

static void put_box(Graph *graph, const Box *box, uint64_t start) {
    Stream *output = graph->output;
    double whole = (double)graph->boxes[0].total, percent = 100 * (double)box->total / whole;
    const char *name =
        box->node ? string_pool_text(&graph->flame.names, graph->flame.nodes.items[box->node].name)
                  : "all";
    stream_format(output,
                  "<svg class=\"box%s\" x=\"%.4f%%\" y=\"%" PRIu32 "\" width=\"%.4f%%\" "
                  "height=\"%d\" data-start=\"%" PRIu64 "\" data-total=\"%" PRIu64 "\"><title>",
                  percent < 1.5 ? " narrow" : "", 100 * (double)start / whole,
                  box->depth * ROW_HEIGHT, percent, ROW_HEIGHT, start, box->total);
    put_escaped(output, name, LONGEST_TIP);
    stream_format(output, "\n%s, %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"",
                  amount(graph, box->total).text, percent);
    char *label = *name == '[' ? memory_copy_text(name) : short_name(name);
    put_colour(output, label);
    stream_text(output, "\"/><text x=\"4\" y=\"13\">");
    char *printable = text_printable(label);
    put_escaped(output, printable, LONGEST_LABEL);
    free(printable);
    free(label);
    stream_text(output, "</text></svg>\n");
    for (uint32_t child = box->first_child; child != 0; child = graph->boxes[child].next_sibling) {
        put_box(graph, &graph->boxes[child], start);
        start += graph->boxes[child].total;
    }
}

static void put_heading(Graph *graph) {
    const Query *query = graph->export->query;
    const Window *window = &graph->export->result->tally.window;
    const char *heading = headings[query->sort];
    if (tape_catalog_lacks_history(graph->export->catalog) && query->sort <= QUERY_PEAK)
        heading = query->sort == QUERY_COUNT ? "Live blocks" : "Live bytes";
    if (query->sort == QUERY_SIZE && (query->filter.leaked || query->filter.at))
        heading = query->filter.leaked ? headings[QUERY_LEAKED] : "Live bytes";
    if (tape_table_has_spans(query->filter.table) && query->sort <= QUERY_SIZE)
        heading = span_headings[query->filter.table][query->sort];
    char *command = names_command(graph->export->result);
    stream_format(graph->output, "<text id=\"heading\" x=\"1%%\" y=\"24\">%s: %s in ", heading,
                  amount(graph, graph->flame.nodes.items[0].total).text);
    put_escaped(graph->output, command, LONGEST_COMMAND);
    free(command);
    stream_format(graph->output,
                  "</text>\n<text class=\"note\" x=\"1%%\" y=\"43\">From %s to %s. Each function "
                  "stands above its %s. %s",
                  units_time(window->from.time).text, units_time(window->to.time).text,
                  graph->export->invert ? "callers" : "callees",
                  graph->count ? "Click one to zoom." : "There is nothing to draw.");
    if (query_sample_interval(graph->export->result) != 0)
        stream_format(graph->output, " The figures are estimates.");
    if (graph->left_out > 0)
        stream_format(graph->output, " %s boxes are too narrow or too deep to be kept.",
                      units_count(graph->left_out).text);
    stream_text(graph->output, "</text>\n");
}

static void put_warnings(Graph *graph, size_t count) {
    for (size_t index = 0, place = 0; index < count; index++) {
        const TapeWarning *warning = query_next_warning(graph->export->result, &place);
        char *text = text_printable(warning->text);
        stream_format(graph->output, "<text class=\"%s\" x=\"1%%\" y=\"%zu\">",
                      warning->gap ? "warning" : "note", HEADER_HEIGHT + 10 + index * ROW_HEIGHT);
        put_escaped(graph->output, text, LONGEST_TIP);
        stream_text(graph->output, "</text>\n");
        free(text);
    }
}

static void put_graph(Graph *graph) {
    Stream *output = graph->output;
    size_t warnings = 0;
    for (size_t place = 0;
         warnings < MOST_WARNINGS && query_next_warning(graph->export->result, &place);)
        warnings++;
    size_t top = HEADER_HEIGHT + warnings * ROW_HEIGHT;
    size_t height = ((size_t)graph->depth + 1) * ROW_HEIGHT;
    stream_format(output,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n%s"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  top + height + ROW_HEIGHT, style);
    put_heading(graph);
    put_warnings(graph, warnings);
    stream_format(output,
                  "<foreignObject x=\"1%%\" y=\"51\" width=\"98%%\" height=\"28\">"
                  "<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"controls\" "
                  "style=\"visibility:hidden\"><input id=\"search\" type=\"search\" "
                  "placeholder=\"Search: text or a pattern\" aria-label=\"Search\"/>"
                  "<button id=\"reset\">Reset zoom</button><span id=\"found\"></span></div>"
                  "</foreignObject>\n<svg x=\"1%%\" y=\"%zu\" width=\"98%%\" height=\"%zu\">\n",
                  top, height);
    if (graph->count > 0)
        put_box(graph, &graph->boxes[0], 0);
    stream_format(output, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}

static bool write_svg(Export *export, Error *error) {
    Graph graph = {.export = export, .output = &export->output};
    if (!flame_build(&graph.flame, export, error))
        return false;
    choose_boxes(&graph);
    put_graph(&graph);
    free(graph.boxes);
    flame_free(&graph.flame);
    return true;
}

const ExportFormat export_svg = {
    .name = "svg", .keys = {{QUERY_KEY_STACK}, 1}, .is_flame = true, .write = write_svg};
