#include "treefile/parse_compact.h"

#include "model/derived_stats.h"
#include "treefile/link_nodes.h"

#include <inttypes.h>

enum {
    MIN_LINE_BYTES = 4 /* as in "1 0\n" */
};

/* The weight of a split whose statistics are to be derived. */
static const double UNKNOWN_WEIGHT = -1;

typedef struct tree_parser {
    dt_lexer lexer;
    const dt_symbol_table *symbols;
    const dt_schema *schema;
    uint32_t output_count;
    const char *next_line, *end;
    uint64_t line_count;
    dt_stats_deriver deriver;
    dt_tree *tree;
    dt_value_list values; /* becomes the tree's */
    uint32_t *stack;      /* the nodes whose lines are still to come */
    size_t stack_size, stack_capacity;
    double *thresholds;           /* of the current line */
    dt_category_branch *branches; /* of the current line */
    size_t threshold_capacity, branch_capacity;
} tree_parser;

/* Moves to the next line that is not blank. Returns false at the end of the text. */
static bool begin_line(tree_parser *parser)
{
    for (; parser->next_line < parser->end; parser->line_count++) {
        dt_skip_blanks_from(&parser->lexer, parser->next_line);
        if (*parser->lexer.cursor != '\n')
            return true;
        parser->next_line = parser->lexer.cursor + 1;
    }
    return false;
}

static bool end_line(tree_parser *parser)
{
    if (!dt_scan_line_end(&parser->lexer))
        return false;
    parser->next_line = parser->lexer.cursor + 1;
    parser->line_count++;
    return true;
}

/* dt_scan_integer(), with a fast path for valid input. */
DT_INLINE bool scan_index(dt_lexer *lexer, uint32_t minimum, uint32_t maximum, uint32_t *index)
{
    const char *cursor = lexer->cursor;
    uint64_t value = 0;
    for (; dt_is_digit(*cursor) && value <= maximum; cursor++)
        value = 10 * value + (uint64_t)(*cursor - '0');
    if (cursor > lexer->cursor && value >= minimum && value <= maximum && dt_ends_name(*cursor))
        dt_skip_blanks_from(lexer, cursor);
    else if (!dt_scan_integer(lexer, minimum, maximum, &value))
        return false;
    *index = (uint32_t)value;
    return true;
}

/* ---- Statistics ---- */

/* `total` is the value of a class that stands alone. */
static bool parse_classes(tree_parser *parser, double total)
{
    dt_lexer *lexer = &parser->lexer;
    uint32_t number = 0;
    if (!dt_scan_literal(lexer, "["))
        return scan_index(lexer, 1, parser->output_count, &number) &&
               dt_value_list_add(&parser->values, (dt_output_value){number - 1, total},
                                 lexer->error);
    while (!dt_scan_literal(lexer, "]")) {
        double weight;
        if (!scan_index(lexer, number + 1, parser->output_count, &number) ||
            !(dt_scan_literal(lexer, ":") || dt_fail_expected(lexer, "':'")) ||
            !dt_scan_number(lexer, &weight))
            return false;
        if (!(weight >= 0))
            return DT_REJECT(lexer, "a class has a weight below 0");
        if (!dt_value_list_add(&parser->values, (dt_output_value){number - 1, weight},
                               lexer->error))
            return false;
    }
    return true;
}

static bool parse_values(tree_parser *parser, double total, uint32_t *count)
{
    if (parser->schema->task == DT_REGRESS)
        return dt_scan_values(&parser->lexer, parser->symbols, &parser->values, count);
    const size_t initial_count = parser->values.count;
    const bool ok = parse_classes(parser, total);
    *count = (uint32_t)(parser->values.count - initial_count);
    return ok;
}

static bool parse_stats(tree_parser *parser, dt_node *node)
{
    dt_lexer *lexer = &parser->lexer;
    node->first_value = (uint32_t)parser->values.count;
    if (!dt_scan_number(lexer, &node->weight))
        return false;
    if (!(node->weight >= 0))
        return DT_REJECT(lexer, "the node has a weight below 0");
    if (!parse_values(parser, node->weight, &node->value_count))
        return false;
    if (node->weight == 0 && node->value_count > 0 && parser->schema->task == DT_CLASSIFY)
        return DT_REJECT(lexer, "the node has weight 0, but lists class weights");
    if (*lexer->cursor != '\n' && *lexer->cursor != 'a') {
        if (!dt_scan_number(lexer, &node->impurity))
            return false;
    } else if (node->value_count > 1) {
        node->impurity = dt_derive_impurity(
            &parser->deriver, &parser->values.items[node->first_value], node->value_count);
    }
    return !dt_scan_literal(lexer, "answer=") || parse_values(parser, 1, &node->adjusted_count);
}

/* ---- Splits ---- */

static bool parse_thresholds(tree_parser *parser, dt_node_split *split)
{
    dt_lexer *lexer = &parser->lexer;
    double previous = -INFINITY;
    do {
        if (!DT_RESERVE(parser->thresholds, parser->threshold_capacity, split->operand_count + 1UL))
            return dt_fail_out_of_memory(lexer->error);
        double *threshold = &parser->thresholds[split->operand_count++];
        if (!dt_scan_number(lexer, threshold))
            return false;
        if (!(*threshold >= previous))
            return DT_REJECT(lexer, "a threshold is nan or out of order");
        previous = *threshold;
    } while (dt_scan_literal(lexer, ","));
    split->branch_count = split->operand_count + 1;
    return true;
}

static bool parse_level_sets(tree_parser *parser, uint32_t level_count, dt_node_split *split)
{
    dt_lexer *lexer = &parser->lexer;
    for (; dt_scan_literal(lexer, "{"); split->branch_count++) {
        for (uint32_t number = 0, gap; !dt_scan_literal(lexer, "}"); number += gap) {
            if (!scan_index(lexer, 1, level_count - number, &gap))
                return false;
            if (!DT_RESERVE(parser->branches, parser->branch_capacity, split->operand_count + 1UL))
                return dt_fail_out_of_memory(lexer->error);
            parser->branches[split->operand_count++] =
                (dt_category_branch){number + gap - 1, split->branch_count};
        }
    }
    return (split->branch_count > 1 && split->operand_count > 0) ||
           DT_REJECT(lexer, "a split on levels needs two branches and a level");
}

static bool parse_split_rule(tree_parser *parser, dt_node_split *split)
{
    dt_lexer *lexer = &parser->lexer;
    uint32_t number;
    if (!scan_index(lexer, 1, parser->schema->feature_count, &number))
        return false;
    const dt_column *column = &parser->schema->columns[number - 1];
    const bool is_categorical = column->type == DT_CATEGORY;
    *split = (dt_node_split){.kind = is_categorical ? DT_CATEGORICAL_SPLIT : DT_NUMERIC_SPLIT,
                             .feature = number - 1,
                             .missing_branch = DT_UNSPECIFIED_BRANCH};
    if (!(is_categorical ? parse_level_sets(parser, column->level_count, split)
                         : parse_thresholds(parser, split)))
        return false;
    split->saw_missing = dt_scan_literal(lexer, "?");
    if (!split->saw_missing && !dt_scan_literal(lexer, "!"))
        return true;
    if (!scan_index(lexer, 0, split->branch_count, &number))
        return false;
    split->missing_branch = number > 0 ? number - 1 : DT_ALL_BRANCHES;
    return true;
}

static bool parse_split(tree_parser *parser, uint32_t node_index)
{
    dt_lexer *lexer = &parser->lexer;
    dt_tree *tree = parser->tree;
    dt_node_split split;
    if (!parse_split_rule(parser, &split) ||
        !dt_tree_add_split(tree, node_index, split, lexer->error))
        return false;
    dt_node *node = &tree->nodes[node_index];
    if (split.kind == DT_NUMERIC_SPLIT)
        for (uint32_t i = 0; i < split.operand_count; i++)
            tree->thresholds[node->first_operand + i] = parser->thresholds[i];
    else if (!dt_sort_by_level(&tree->category_branches[node->first_operand], parser->branches,
                               split.operand_count))
        return DT_REJECT(lexer, "the split names a level twice");
    if (!DT_RESERVE(parser->stack, parser->stack_capacity, parser->stack_size + split.branch_count))
        return dt_fail_out_of_memory(lexer->error);
    for (uint32_t branch = split.branch_count; branch-- > 0;)
        parser->stack[parser->stack_size++] = node->first_child + branch;
    node->weight = UNKNOWN_WEIGHT;
    return !dt_scan_literal(lexer, ":") || parse_stats(parser, node);
}

/* ---- Trees ---- */

/* Fills in what the lines omitted, children first. */
static bool complete_splits(tree_parser *parser)
{
    dt_tree *tree = parser->tree;
    dt_stats_deriver *derived = &parser->deriver;
    for (size_t i = tree->node_count; i-- > 0;) {
        dt_node *node = &tree->nodes[i];
        if (node->missing_branch == DT_UNSPECIFIED_BRANCH)
            node->missing_branch =
                dt_get_default_missing_branch(parser->symbols->model->algorithm,
                                              &tree->nodes[node->first_child], node->branch_count);
        if (node->weight != UNKNOWN_WEIGHT)
            continue;
        if (!dt_derive_split(derived, tree, node))
            return DT_REJECT(&parser->lexer,
                             "tree %" PRIu32 " omits statistics that cannot be derived",
                             tree->index);
        if (!dt_tree_reserve(tree, 0, derived->value_count, 0, 0, parser->lexer.error))
            return false;
        node->weight = derived->weight;
        node->impurity = derived->impurity;
        node->first_value = (uint32_t)tree->value_count;
        node->value_count = derived->value_count;
        for (uint32_t k = 0; k < derived->value_count; k++)
            tree->values[tree->value_count++] = derived->values[k];
    }
    return true;
}

static bool parse_nodes(tree_parser *parser)
{
    dt_lexer *lexer = &parser->lexer;
    dt_tree *tree = parser->tree;
    tree->nodes[tree->node_count++] = (dt_node){0};
    for (uint32_t index = 0;; index = parser->stack[--parser->stack_size]) {
        if (!begin_line(parser) || *lexer->cursor == 't')
            return DT_REJECT(lexer, "tree %" PRIu32 " lacks some of its nodes", tree->index);
        if (!(dt_scan_literal(lexer, "f") ? parse_split(parser, index)
                                          : parse_stats(parser, &tree->nodes[index])) ||
            !end_line(parser))
            return false;
        if (parser->stack_size == 0)
            return true;
    }
}

/* Growth by doubling leaves up to half of an array unused. If realloc() fails, it stays so. */
static void *shrink_array(void *array, size_t count, size_t *capacity, size_t size)
{
    void *shrunk = count > 0 && count < *capacity ? realloc(array, count * size) : NULL;
    if (shrunk)
        *capacity = count;
    return shrunk ? shrunk : array;
}

static bool parse_tree(tree_parser *parser, dt_tree *tree)
{
    dt_lexer *lexer = &parser->lexer;
    uint64_t tree_index, declared_count;
    if (!dt_scan_keyword(lexer, "tree"))
        return DT_REJECT(lexer, "the node belongs to no tree");
    if (!dt_scan_tree_line(lexer, &tree_index, &declared_count) || !end_line(parser))
        return false;
    /* The declared count may be wrong, so the length of the text bounds the reservation. */
    const size_t count =
        DT_MIN(declared_count, (size_t)(parser->end - parser->next_line) / MIN_LINE_BYTES + 1);
    tree->index = (uint32_t)tree_index;
    if (!dt_tree_reserve(tree, count, count, count / 2, 0, lexer->error))
        return false;
    parser->tree = tree;
    parser->values = (dt_value_list){tree->values, 0, tree->value_capacity};
    const bool ok = parse_nodes(parser);
    tree->values = parser->values.items;
    tree->value_count = parser->values.count;
    tree->value_capacity = parser->values.capacity;
    if (!ok || !dt_tree_reserve(tree, 0, 0, 0, 0, lexer->error))
        return false;
    parser->line_count--; /* the errors below belong to the tree's last line */
    if (tree->node_count != declared_count)
        return DT_REJECT(lexer, "tree %" PRIu32 " ends after %zu nodes, but claims %" PRIu64,
                         tree->index, tree->node_count, declared_count);
    if (!complete_splits(parser))
        return false;
    parser->line_count++;
    tree->values =
        shrink_array(tree->values, tree->value_count, &tree->value_capacity, sizeof *tree->values);
    tree->category_branches = shrink_array(tree->category_branches, tree->category_count,
                                           &tree->category_capacity, sizeof(dt_category_branch));
    return true;
}

bool dt_parse_compact_trees(dt_tree_batch *batch, dt_string_view text,
                            const dt_symbol_table *symbols, dt_error *error)
{
    const dt_model *model = symbols->model;
    tree_parser parser = {.lexer = {.error = error},
                          .symbols = symbols,
                          .schema = model->schema,
                          .output_count = dt_count_outputs(model->schema),
                          .next_line = text.bytes,
                          .end = text.bytes + text.length};
    bool ok = dt_stats_deriver_init(&parser.deriver, model->schema, model->criterion) ||
              dt_fail_out_of_memory(error);
    while (ok && begin_line(&parser)) {
        ok = DT_RESERVE(batch->trees, batch->capacity, batch->count + 1) ||
             dt_fail_out_of_memory(error);
        if (ok) {
            batch->trees[batch->count] = (dt_tree){0};
            ok = parse_tree(&parser, &batch->trees[batch->count++]);
        }
    }
    batch->line_count = parser.line_count;
    dt_stats_deriver_free(&parser.deriver);
    free(parser.stack);
    free(parser.thresholds);
    free(parser.branches);
    return ok;
}

void dt_tree_batch_free(dt_tree_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        dt_tree_free(&batch->trees[i]);
    free(batch->trees);
    *batch = (dt_tree_batch){0};
}
