/*
 * A model may have millions of lines, so each part of a line reserves its space once. The print
 * functions then write at `cursor` and return its new position.
 */
#include "treefile/write_nodes.h"

#include "number/format.h"
#include "schema/date.h"
#include "treefile/syntax.h"

enum {
    TOKEN_BYTES = DT_NUMBER_BUFFER_SIZE + 16, /* for a number, with its key and punctuation */
    PREFETCH_DISTANCE = 24,
    MAX_NODE_TOKENS = 8 /* the most tokens in a line, apart from its values */
};

/* ---- Tokens ---- */

DT_INLINE char *print_string(char *cursor, const char *string)
{
    return mempcpy(cursor, string, strlen(string));
}

/* Fixed-length copies are inlined. Both the buffer and the tokens are padded for the excess. */
DT_INLINE char *print_token(char *cursor, dt_string_view token)
{
    size_t offset = 0;
    do
        memcpy(cursor + offset, token.bytes + offset, DT_TOKEN_PADDING);
    while ((offset += DT_TOKEN_PADDING) < token.length);
    return cursor + token.length;
}

/* Most nodes are small, so half of all numbers are one digit. */
DT_INLINE char *print_number(char *cursor, double value)
{
    if (signbit(value) || !(value < 10) || value != (int)value)
        return dt_format_number(cursor, value);
    *cursor = (char)('0' + (int)value);
    return cursor + 1;
}

static void commit_text(dt_buffer *buffer, const char *end)
{
    buffer->length = (size_t)(end - buffer->bytes);
}

/* ---- Values ---- */

/* An upper bound on the bytes of `count` values, or of a prediction. */
static size_t bound_value_bytes(const dt_model_writer *writer, size_t count)
{
    return writer->class_bytes + (count + writer->model->schema->target_count) * TOKEN_BYTES;
}

static char *print_classes(char *cursor, const dt_model_writer *writer,
                           const dt_output_value *value, uint32_t count)
{
    const dt_schema *schema = writer->model->schema;
    for (uint32_t target = 0, first = 0; target < schema->target_count; target++) {
        const uint32_t end = first + dt_get_target_column(schema, target)->level_count;
        cursor = target > 0 ? print_string(cursor, ",[") : print_string(cursor, "[");
        for (const dt_output_value *start = value; count > 0 && value->output < end;
             value++, count--) {
            *cursor = ' ';
            cursor = print_token(
                cursor + (value > start),
                dt_get_level_token(writer, schema->feature_count + target, value->output - first));
            cursor = print_number(print_string(cursor, ":"), value->value);
        }
        *cursor++ = ']';
        first = end;
    }
    return cursor;
}

DT_INLINE char *print_values(char *cursor, const dt_model_writer *writer,
                             const dt_output_value *value, uint32_t count)
{
    const dt_schema *schema = writer->model->schema;
    if (schema->task == DT_CLASSIFY)
        return print_classes(cursor, writer, value, count);
    const dt_output_value *end = value + count;
    for (uint32_t target = 0; target < schema->target_count; target++) {
        if (target > 0)
            *cursor++ = ',';
        cursor = value < end && value->output == target ? dt_format_number(cursor, value++->value)
                                                        : print_string(cursor, "?");
    }
    return cursor;
}

void dt_append_values(dt_buffer *buffer, const dt_model_writer *writer,
                      const dt_output_value *values, uint32_t count)
{
    char *cursor = dt_buffer_reserve(buffer, bound_value_bytes(writer, count));
    if (cursor)
        commit_text(buffer, print_values(cursor, writer, values, count));
}

/* Whether one class of each target has all of the node's weight. */
static bool is_pure(const dt_schema *schema, const dt_node *node, const dt_output_value *values)
{
    if (node->value_count != schema->target_count || node->weight == 0)
        return false;
    for (uint32_t target = 0, first = 0; target < schema->target_count; target++) {
        const uint32_t class_count = dt_get_target_column(schema, target)->level_count;
        if (values[target].output - first >= class_count || values[target].value != node->weight)
            return false;
        first += class_count;
    }
    return true;
}

static char *print_prediction(char *cursor, const dt_model_writer *writer,
                              dt_node_prediction prediction)
{
    const dt_schema *schema = writer->model->schema;
    cursor = print_string(cursor, " -> ");
    if (!dt_stores_class_weights(writer->model))
        return print_values(cursor, writer, prediction.values, prediction.count);
    for (uint32_t target = 0; target < schema->target_count; target++) {
        if (target > 0)
            *cursor++ = ',';
        cursor = print_token(
            cursor, dt_get_level_token(writer, schema->feature_count + target,
                                       dt_get_predicted_class(schema, prediction, target)));
    }
    return cursor;
}

/* Prints the properties of a split that its children's lines do not imply. */
static char *print_branching(char *cursor, dt_algorithm algorithm, const dt_tree *tree,
                             const dt_node *node)
{
    if (node->branch_count > 2)
        cursor = dt_format_uint(print_string(cursor, " branches="), node->branch_count);
    const dt_node *children = &tree->nodes[node->first_child];
    if (node->saw_missing || node->missing_branch == dt_get_default_missing_branch(
                                                         algorithm, children, node->branch_count))
        return cursor;
    cursor = print_string(cursor, " missing=");
    return node->missing_branch == DT_ALL_BRANCHES
               ? print_string(cursor, "all")
               : dt_format_uint(cursor, node->missing_branch + 1);
}

/* Appends all that follows the condition. A leaf omits the values that its prediction implies. */
static void append_contents(dt_buffer *buffer, const dt_model_writer *writer, const dt_tree *tree,
                            const dt_node *node)
{
    const dt_model *model = writer->model;
    const dt_output_value *values = &tree->values[node->first_value];
    const bool is_leaf = node->kind == DT_LEAF;
    const bool has_class_weights = dt_stores_class_weights(model);
    char *cursor = dt_buffer_reserve(buffer, bound_value_bytes(writer, node->value_count) +
                                                 bound_value_bytes(writer, node->adjusted_count) +
                                                 bound_value_bytes(writer, MAX_NODE_TOKENS));
    if (!cursor)
        return;
    cursor = print_number(print_string(cursor, "  n="), node->weight);
    cursor = print_number(print_token(cursor, writer->impurity_key), node->impurity);
    if (!is_leaf || node->adjusted_count > 0 ||
        (has_class_weights && !is_pure(model->schema, node, values)))
        cursor = print_values(print_token(cursor, writer->values_key), writer, values,
                              node->value_count);
    if (node->adjusted_count > 0 && (has_class_weights || !is_leaf))
        cursor = print_values(print_string(cursor, " answer="), writer, values + node->value_count,
                              node->adjusted_count);
    cursor = is_leaf ? print_prediction(cursor, writer, dt_get_node_prediction(model, tree, node))
                     : print_branching(cursor, model->algorithm, tree, node);
    commit_text(buffer, print_string(cursor, "\n"));
}

/* ---- Conditions ---- */

/*
 * Each threshold appears on two lines, which are usually close, so the text of the latest one at
 * each depth is cached. A zero-initialized entry is empty.
 */
typedef struct cached_threshold {
    const double *threshold;
    size_t start, length; /* in the buffer */
} cached_threshold;

static void append_cached_threshold(dt_buffer *buffer, const dt_column *column,
                                    const double *threshold, cached_threshold *cache)
{
    if (cache->threshold == threshold) {
        char *cursor = dt_buffer_reserve(buffer, cache->length + DT_TOKEN_PADDING);
        if (cursor)
            commit_text(buffer, print_token(cursor, (dt_string_view){buffer->bytes + cache->start,
                                                                     cache->length}));
        return;
    }
    const size_t start = buffer->length;
    dt_append_threshold(buffer, column, *threshold);
    *cache = (cached_threshold){threshold, start, buffer->length - start};
}

static void append_interval(dt_buffer *buffer, const dt_column *column, const double *thresholds,
                            uint32_t threshold_count, uint32_t branch, cached_threshold *cache)
{
    if (branch == 0) {
        dt_append_string(buffer, " <= ");
        append_cached_threshold(buffer, column, &thresholds[0], cache);
    } else if (branch == threshold_count) {
        dt_append_string(buffer, " > ");
        append_cached_threshold(buffer, column, &thresholds[branch - 1], cache);
    } else {
        dt_append_string(buffer, " in (");
        append_cached_threshold(buffer, column, &thresholds[branch - 1], cache);
        dt_append_string(buffer, ", ");
        append_cached_threshold(buffer, column, &thresholds[branch], cache);
        dt_append_char(buffer, ']');
    }
}

/* Returns false, and appends nothing, if `branch` has no levels. */
static bool append_level_set(dt_buffer *buffer, const dt_model_writer *writer,
                             const dt_preorder *preorder, const dt_node *parent, uint32_t branch)
{
    const dt_branch_levels levels = dt_get_branch_levels(preorder->by_branch, parent, branch);
    if (levels.count == 0)
        return false;
    dt_append_string(buffer, levels.count > 1 ? " in {" : " = ");
    for (uint32_t i = 0; i < levels.count; i++) {
        if (i > 0)
            dt_append_string(buffer, ", ");
        dt_append_view(buffer, dt_get_level_token(writer, parent->feature, levels.items[i].level));
    }
    if (levels.count > 1)
        dt_append_char(buffer, '}');
    return true;
}

/* After the feature's name. */
static void append_condition(dt_buffer *buffer, const dt_model_writer *writer,
                             const dt_preorder *preorder, const dt_node *parent, uint32_t branch,
                             cached_threshold *cache)
{
    const bool takes_missing = parent->saw_missing && (parent->missing_branch == branch ||
                                                       parent->missing_branch == DT_ALL_BRANCHES);
    if (parent->kind == DT_NUMERIC_SPLIT) {
        const double *thresholds = &preorder->tree->thresholds[parent->first_operand];
        if (parent->saw_missing && parent->missing_branch == 1 && parent->branch_count == 2 &&
            thresholds[0] == INFINITY) {
            dt_append_string(buffer, takes_missing ? " is missing" : " is known");
            return;
        }
        append_interval(buffer, &writer->model->schema->columns[parent->feature], thresholds,
                        parent->operand_count, branch, cache);
    } else if (!append_level_set(buffer, writer, preorder, parent, branch)) {
        dt_append_string(buffer, takes_missing ? " is missing" : " in {}");
        return;
    }
    if (takes_missing)
        dt_append_string(buffer, " or missing");
}

static void append_indented(dt_buffer *buffer, uint32_t depth, dt_string_view name)
{
    static const char max_indent[] = "                    ";
    const size_t max_width = sizeof max_indent - 1;
    const size_t width = 2 * (size_t)depth;
    char *cursor = dt_buffer_reserve(buffer, max_width + TOKEN_BYTES + name.length);
    if (!cursor)
        return;
    memcpy(cursor, max_indent, max_width);
    cursor += DT_MIN(width, max_width);
    if (width > max_width)
        cursor = print_string(dt_format_uint(print_string(cursor, "["), depth), "] ");
    commit_text(buffer, print_token(cursor, name));
}

static void append_tree_line(dt_buffer *buffer, const dt_tree *tree)
{
    dt_append_string(buffer, "\ntree ");
    dt_append_uint(buffer, tree->index);
    dt_append_string(buffer, " nodes=");
    dt_append_uint(buffer, tree->node_count);
    dt_append_string(buffer, "\nall");
}

/* Preorder access is not sequential: prefetch a node, and later the elements that it refers to. */
DT_INLINE void prefetch_nodes(const dt_tree *tree, const dt_preorder_entry *entry)
{
    __builtin_prefetch(&tree->nodes[entry[PREFETCH_DISTANCE].node]);
    __builtin_prefetch(&tree->nodes[entry[PREFETCH_DISTANCE].node].kind);
    const dt_node *nearer = &tree->nodes[entry[PREFETCH_DISTANCE / 2].node];
    if (tree->values && tree->thresholds) {
        __builtin_prefetch(&tree->values[nearer->first_value]);
        __builtin_prefetch(
            &tree->thresholds[nearer->kind == DT_NUMERIC_SPLIT ? nearer->first_operand : 0]);
        __builtin_prefetch(&tree->nodes[nearer->branch_count > 0 ? nearer->first_child : 0]);
    }
}

void dt_append_nodes(dt_buffer *buffer, const dt_model_writer *writer, const dt_preorder *preorder,
                     size_t first, size_t end)
{
    const dt_tree *tree = preorder->tree;
    cached_threshold cache[16] = {{0}};
    for (size_t i = first; i < end; i++) {
        const dt_preorder_entry *entry = &preorder->entries[i];
        const dt_node *node = &tree->nodes[entry->node];
        if (i + PREFETCH_DISTANCE < end)
            prefetch_nodes(tree, entry);
        if (i == 0) {
            append_tree_line(buffer, tree);
        } else {
            const dt_node *parent = dt_get_preorder_node(preorder, entry->parent);
            append_indented(buffer, entry->depth, dt_get_name_token(writer, parent->feature));
            append_condition(buffer, writer, preorder, parent, entry->branch,
                             &cache[entry->depth % DT_COUNT(cache)]);
        }
        append_contents(buffer, writer, tree, node);
    }
}
