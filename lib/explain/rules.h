/*
 * Split conditions and decision paths as text: `2.45 < width <= 4.95`, `deck is known`, `island in
 * {Dream, Torgersen} or missing`. An ambiguous name or level is written as a JSON string, so the
 * text is always one line and safe on a terminal.
 */
#ifndef DT_EXPLAIN_RULES_H
#define DT_EXPLAIN_RULES_H

#include "model/preorder.h"
#include "schema/schema.h"

/* A NULL or zero-initialized style is the full form in ASCII. */
typedef struct dt_rule_style {
    bool unicode;     /* ≤ and … in place of <= and ... */
    bool omit_name;   /* omit the column name: `Dream, Torgersen` */
    size_t max_width; /* approximate limit for a list of levels; 0 for none */
    /* Optional: the tree's dt_sort_levels_by_branch(), which avoids a scan of all levels. */
    const dt_category_branch *by_branch;
} dt_rule_style;

/* A column's name or a level, as rules write it. */
void dt_append_rule_name(dt_buffer *buffer, const char *name);

/* The condition under which `node` sends a row down `branch`. */
void dt_append_branch_condition(dt_buffer *buffer, const dt_schema *schema, const dt_tree *tree,
                                const dt_node *node, uint32_t branch, const dt_rule_style *style);

/*
 * The branches taken from a root, merged into one condition per feature. Reusable for any rows and
 * trees of its schema, by one thread at a time.
 */
typedef struct dt_decision_path dt_decision_path;

/* Returns NULL if allocation fails. */
dt_decision_path *dt_decision_path_new(const dt_schema *schema);
void dt_decision_path_free(dt_decision_path *path);

void dt_decision_path_clear(dt_decision_path *path);

/* Truncates the path to `depth` steps and appends one. Returns false if allocation fails. */
bool dt_decision_path_extend(dt_decision_path *path, size_t depth, const dt_tree *tree,
                             const dt_node *node, uint32_t branch);

/* The conditions, joined by ` and `; `true` if there are none. */
void dt_append_path(dt_buffer *buffer, const dt_decision_path *path, const dt_rule_style *style);

/*
 * Appends the rule that `row` follows. After a fractional node it lists the larger fractions:
 *
 *     windy = no and outlook is missing: 60% (outlook = sunny) + 35% (outlook = rainy) + 5% others
 *
 * `path` is scratch space. A failed allocation sets buffer->failed.
 */
void dt_append_row_rule(dt_buffer *buffer, dt_decision_path *path, const dt_tree *tree,
                        const double *row);

/* In a model's settings, precedes the file positions of the features that held only 0 and 1. */
#define DT_BOOLEANS_KEY "booleans="

/* Sets is_boolean in the columns that the settings list, so that rules read as yes and no. */
void dt_mark_boolean_columns(dt_model *model);

#endif
