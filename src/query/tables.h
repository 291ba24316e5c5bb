// What each table is called, and what can be asked of it.
#pragma once

#include "base/units.h"
#include "query/question.h"
#include "tape/catalog.h"

const char *query_table_name(TapeTable table);
bool query_parse_table(const char *text, TapeTable *table, Error *error);
// "block", "mapping", "sample", "wait" and so on. Each plural adds an s.
const char *query_table_noun(TapeTable table);

bool query_table_has_key(TapeTable table, QueryKey key);
bool query_table_has_column(TapeTable table, QueryColumn column);
// Fails, and says why, if the table was not recorded.
bool query_table_require(const TapeCatalog *catalog, TapeTable table, Error *error);
// Fails for a filter or a key that means nothing in the query's table.
bool query_table_accepts(const Query *query, Error *error);

// The magnitude of a figure, in the unit that its column has in the table.
UnitsText query_table_figure(TapeTable table, QueryColumn column, uint64_t magnitude);
// A level of the timeline of a table of spans, which is its size in each second.
UnitsText query_table_rate(TapeTable table, uint64_t rate);
