// Turns a row's stacks into a call tree of functions, with inclusive figures, and chooses the lines
// that are worth printing. calls.h says which calls it has.
#pragma once

#include "query/query.h"

typedef enum {
    TREE_CHAIN,  // the only child shown of the line above, and at its depth
    TREE_BRANCH, // one of several children, a level deeper than their parent
    TREE_LAST_BRANCH
} TreeJoint;

typedef struct {
    QueryFigures figures;
    StackCall call;     // its line is 0 where there are several
    const char *remark; // if not NULL, stands in for the call: "(no stack)", say
    size_t others;      // if not 0, the line sums this many branches not shown; `call` is the first
    size_t depth;
    TreeJoint joint;
    bool recursive;
} TreeLine;

typedef ARRAY_OF(TreeLine) TreeLines;

typedef struct {
    Pattern *focus; // the roots are the functions that match; may be NULL
    bool invert;    // children are callers
    QueryColumn column;
    size_t top; // the most leaves: each next one continues the heaviest branch not yet shown
} TreeShape;

typedef struct Tree Tree;

Tree *tree_new(const QueryResult *result, const TreeShape *shape);
void tree_free(Tree *tree);

// Appends the lines of one row's tree, in the order of printing, heaviest child first.
void tree_add_lines(Tree *tree, const QueryRow *row, TreeLines *lines);
