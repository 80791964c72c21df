/* Parses node lines. Each is independent of the others, so chunks can be parsed in parallel. */
#ifndef DT_TREEFILE_READ_NODES_H
#define DT_TREEFILE_READ_NODES_H

#include "treefile/lexer.h"

typedef enum dt_condition {
    DT_CONDITION_NONE, /* the root's */
    DT_CONDITION_AT_MOST,
    DT_CONDITION_BETWEEN,
    DT_CONDITION_ABOVE,
    DT_CONDITION_IN_SET
} dt_condition;

/* As a branch index: the line does not specify where missing values go. */
#define DT_UNSPECIFIED_BRANCH (DT_ALL_BRANCHES - 1)

/* One node line. Its values and levels follow the previous line's in the chunk's arrays. */
typedef struct dt_node_line {
    double weight, impurity;
    double lower, upper; /* the condition's bounds, where it has them */
    uint32_t feature;    /* of the condition, and so of the parent's split */
    uint32_t level_count;
    uint32_t value_count, adjusted_count;
    uint32_t branch_count;
    uint32_t missing_branch; /* a branch, DT_ALL_BRANCHES or DT_UNSPECIFIED_BRANCH */
    uint32_t line_index;     /* of the line within the chunk */
    uint8_t condition;
    bool takes_missing;
} dt_node_line;

/* Consecutive lines of one tree. A chunk's first run continues the previous chunk's tree. */
typedef struct dt_line_run {
    uint64_t tree_index, declared_node_count;
    uint32_t tree_line_index; /* of the `tree` line within the chunk */
    size_t first_line, first_value, first_level;
} dt_line_run;

/* A zero-initialized value is valid and empty. Parsing another chunk reuses its memory. */
typedef struct dt_parsed_chunk {
    dt_node_line *lines;
    uint32_t *levels;
    dt_value_list values;
    dt_line_run *runs; /* plus a sentinel, which marks the end of the last */
    size_t line_count, level_count, run_count;
    size_t line_capacity, level_capacity, run_capacity;
    uint32_t text_line_count; /* of any kind; after a failure, the index of the invalid line */
} dt_parsed_chunk;

static inline const uint32_t *dt_get_parsed_levels(const dt_parsed_chunk *parsed, size_t index)
{
    return parsed->levels ? parsed->levels + index : NULL;
}

/* `text` must be complete lines, followed by DT_SCAN_PADDING readable bytes. */
bool dt_parse_nodes(dt_parsed_chunk *parsed, dt_string_view text, const dt_symbol_table *symbols,
                    dt_error *error);
void dt_parsed_chunk_free(dt_parsed_chunk *parsed);

#endif
