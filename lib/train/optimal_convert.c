#include "train/optimal_convert.h"

#include "base/error.h"
#include "base/memory.h"
#include "grow/expand.h"

static bool is_encoded_split(const dt_node *node, size_t node_count)
{
    return node->kind != DT_LEAF && node->first_child < node_count;
}

bool dt_encode_optimal_tree(const dt_table *table, const dt_tree *tree, size_t node_count,
                            dt_optimal_tree *encoded)
{
    node_count = DT_MIN(node_count, tree->node_count);
    *encoded = (dt_optimal_tree){.nodes = dt_alloc(node_count, sizeof *encoded->nodes),
                                 .node_count = (uint32_t)node_count};
    size_t level_capacity = 0;
    for (size_t i = 0; encoded->nodes && i < node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        encoded->nodes[i] = (dt_optimal_node){.feature = DT_OPTIMAL_LEAF};
        if (!is_encoded_split(node, node_count))
            continue;
        const dt_encoded_column *column = &table->columns[node->feature];
        encoded->nodes[i] = (dt_optimal_node){
            node->feature, node->first_child, node->first_child + 1,
            .missing_left = node->missing_branch == 0, .level_offset = encoded->level_count};
        if (column->values) {
            encoded->nodes[i].threshold =
                dt_count_values_up_to(column, tree->thresholds[node->first_operand]) - 1;
            continue;
        }
        if (!DT_RESERVE(encoded->left_levels, level_capacity,
                        encoded->level_count + column->value_count + 1))
            return false;
        for (uint32_t code = 0; code <= column->value_count; code++)
            encoded->left_levels[encoded->level_count++] = dt_select_branch(tree, node, code) == 0;
    }
    return encoded->nodes != NULL;
}

/* The source of one node of the decoded tree. */
typedef struct node_source {
    const dt_optimal_node *encoded;
    uint32_t *rows;
    uint32_t row_count;
} node_source;

typedef struct tree_decoder {
    const dt_split_problem *problem;
    const dt_optimal_tree *encoded;
    node_source *sources; /* by node of the decoded tree */
    dt_node_stats *stats;
    double *weights;                       /* of the current node's rows; NULL if each is 1 */
    bool *has_level;                       /* by code, in the current node */
    dt_category_branch *category_branches; /* of the current node */
} tree_decoder;

/* Reorders the node's rows, left ones first, and sets what `rule` needs to know of them. */
static uint32_t partition_rows(const tree_decoder *decoder, node_source source, dt_split_rule *rule)
{
    const dt_encoded_column *column = rule->column;
    const double *weights = decoder->problem->weights.values;
    uint32_t left_count = 0;
    for (uint32_t i = 0; i < source.row_count; i++) {
        const uint32_t row = source.rows[i], code = dt_get_code(column, row);
        const bool is_left = dt_optimal_goes_left(decoder->encoded, source.encoded, column, code);
        rule->weights[!is_left] += weights ? weights[row] : 1;
        if (code == column->value_count) {
            rule->saw_missing = true;
            rule->missing_branch = !is_left;
        } else if (!column->values) {
            decoder->has_level[code] = true;
        } else if (is_left) {
            rule->last_codes[0] = DT_MAX(rule->last_codes[0], code);
        } else {
            rule->next_codes[0] = DT_MIN(rule->next_codes[0], code);
        }
        if (is_left) {
            source.rows[i] = source.rows[left_count];
            source.rows[left_count++] = row;
        }
    }
    return left_count;
}

/* Returns 1 if the sides are swapped, so that the node's first level is in branch 0; else 0. */
static uint32_t list_levels(const tree_decoder *decoder, node_source source, dt_split_rule *rule)
{
    uint32_t swap = 0;
    rule->kind = DT_CATEGORICAL_SPLIT;
    rule->operand_count = 0;
    for (uint32_t code = 0; code < rule->column->value_count; code++) {
        if (!decoder->has_level[code])
            continue;
        decoder->has_level[code] = false;
        const uint32_t side =
            !dt_optimal_goes_left(decoder->encoded, source.encoded, rule->column, code);
        swap = rule->operand_count == 0 ? side : swap;
        rule->category_branches[rule->operand_count++] = (dt_category_branch){code, side ^ swap};
    }
    return swap;
}

static bool decode_split(const tree_decoder *decoder, uint32_t index, dt_tree *tree,
                         dt_error *error)
{
    const node_source source = decoder->sources[index];
    const dt_encoded_column *column = &decoder->problem->table->columns[source.encoded->feature];
    uint32_t last_code = 0, next_code = column->value_count;
    double weights[2] = {0, 0};
    dt_split_rule rule = {.kind = DT_NUMERIC_SPLIT,
                          .feature = source.encoded->feature,
                          .branch_count = 2,
                          .operand_count = 1,
                          .column = column,
                          .last_codes = &last_code,
                          .next_codes = &next_code,
                          .random_threshold = NAN,
                          .category_branches = decoder->category_branches,
                          .weights = weights};
    const uint32_t left_count = partition_rows(decoder, source, &rule);
    const uint32_t swap = column->values ? 0 : list_levels(decoder, source, &rule);
    rule.missing_branch =
        rule.saw_missing ? rule.missing_branch ^ swap : weights[!swap] > weights[swap];
    node_source *children = &decoder->sources[tree->node_count];
    const dt_optimal_node *nodes = decoder->encoded->nodes;
    children[swap] = (node_source){&nodes[source.encoded->left], source.rows, left_count};
    children[!swap] = (node_source){&nodes[source.encoded->right], source.rows + left_count,
                                    source.row_count - left_count};
    return dt_add_split_rule(tree, index, &rule, error);
}

static bool decode_node(const tree_decoder *decoder, uint32_t index, dt_tree *tree, dt_error *error)
{
    const node_source source = decoder->sources[index];
    for (uint32_t i = 0; decoder->weights && i < source.row_count; i++)
        decoder->weights[i] = decoder->problem->weights.values[source.rows[i]];
    dt_compute_node_stats(decoder->stats, source.rows, decoder->weights, source.row_count,
                          (dt_monotone_bounds){-INFINITY, INFINITY}, NULL);
    return dt_write_leaf(tree, index, decoder->stats, error) &&
           (source.encoded->feature == DT_OPTIMAL_LEAF ||
            decode_split(decoder, index, tree, error));
}

bool dt_decode_optimal_tree(const dt_split_problem *problem, const dt_optimal_tree *encoded,
                            uint32_t *rows, uint32_t row_count, dt_tree *tree, dt_error *error)
{
    const bool is_weighted = problem->weights.values != NULL;
    const tree_decoder decoder = {
        problem,
        encoded,
        .sources = dt_alloc(encoded->node_count, sizeof(node_source)),
        .stats = dt_node_stats_new(problem, dt_make_workspace_size(row_count, NULL, 0)),
        .weights = is_weighted ? dt_alloc(row_count, sizeof(double)) : NULL,
        .has_level = dt_alloc_zero(problem->max_level_count, sizeof(bool)),
        .category_branches = dt_alloc(problem->max_level_count, sizeof(dt_category_branch))};
    const bool is_allocated = decoder.sources && decoder.stats && decoder.has_level &&
                              decoder.category_branches && (decoder.weights || !is_weighted);
    bool ok =
        (is_allocated || dt_fail_out_of_memory(error)) && dt_tree_reserve(tree, 1, 0, 0, 0, error);
    if (ok) {
        decoder.sources[0] = (node_source){.encoded = encoded->nodes, .row_count = row_count};
        decoder.sources[0].rows = rows;
        tree->node_count = 1;
    }
    for (uint32_t index = 0; ok && index < tree->node_count; index++)
        ok = decode_node(&decoder, index, tree, error);
    free(decoder.sources);
    dt_node_stats_free(decoder.stats);
    free(decoder.weights);
    free(decoder.has_level);
    free(decoder.category_branches);
    return ok;
}
