#include "treefile/link_nodes.h"

/* A split that still lacks children. The indices refer to the pending stacks. */
typedef struct dt_open_split {
    size_t node;
    size_t first_threshold, first_category;
    uint32_t missing_count; /* branches with "or missing" */
} open_split;

static int compare_by_level(const void *left, const void *right)
{
    const dt_category_branch *a = left;
    const dt_category_branch *b = right;
    return (a->level > b->level) - (a->level < b->level);
}

static size_t count_ascending(const dt_category_branch *entries, size_t count)
{
    size_t length = 1;
    while (length < count && entries[length - 1].level < entries[length].level)
        length++;
    return length;
}

/* Each branch's levels are sorted, so one merge usually suffices. */
bool dt_sort_by_level(dt_category_branch *sorted, const dt_category_branch *entries, size_t count)
{
    const size_t middle = count_ascending(entries, count);
    for (size_t i = 0, a = 0, b = middle; i < count; i++)
        sorted[i] =
            entries[b == count || (a < middle && entries[a].level < entries[b].level) ? a++ : b++];
    if (count_ascending(sorted, count) == count)
        return true;
    qsort(sorted, count, sizeof *sorted, compare_by_level);
    return count_ascending(sorted, count) == count;
}

static bool move_operands(dt_node_linker *linker, const open_split *split, dt_node *node,
                          dt_error *error)
{
    dt_tree *tree = &linker->tree;
    dt_tree *pending = &linker->pending;
    if (node->kind == DT_NUMERIC_SPLIT) {
        node->first_operand = (uint32_t)tree->threshold_count;
        node->operand_count = node->branch_count - 1;
        for (uint32_t i = 0; i < node->operand_count; i++)
            tree->thresholds[tree->threshold_count++] =
                pending->thresholds[split->first_threshold + i];
        pending->threshold_count = split->first_threshold;
        return true;
    }
    node->first_operand = (uint32_t)tree->category_count;
    node->operand_count = (uint32_t)(pending->category_count - split->first_category);
    if (node->operand_count == 0)
        return DT_FAIL(error, DT_BAD_DATA, "a split that ends here names no level");
    if (!dt_sort_by_level(&tree->category_branches[node->first_operand],
                          &pending->category_branches[split->first_category], node->operand_count))
        return DT_FAIL(error, DT_BAD_DATA, "a split that ends here names a level twice");
    tree->category_count += node->operand_count;
    pending->category_count = split->first_category;
    return true;
}

/* Moves the children into the tree. */
static bool close_split(dt_node_linker *linker, const open_split *split, dt_error *error)
{
    dt_node *node = &linker->pending.nodes[split->node];
    const dt_node *children = node + 1;
    if (split->missing_count == node->branch_count)
        node->missing_branch = DT_ALL_BRANCHES;
    else if (split->missing_count > 1)
        return DT_FAIL(error, DT_BAD_DATA, "missing values take some branches but not all");
    else if (node->missing_branch == DT_UNSPECIFIED_BRANCH)
        node->missing_branch =
            dt_get_default_missing_branch(linker->algorithm, children, node->branch_count);
    node->saw_missing = split->missing_count > 0;
    dt_node *destination = dt_linker_prepend(linker, node->branch_count);
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        destination[branch] = children[branch];
    node->first_child = dt_linker_get_front(linker);
    linker->pending.node_count = split->node + 1;
    return move_operands(linker, split, node, error);
}

static bool add_threshold(dt_tree *pending, const dt_node_line *line, uint32_t branch,
                          uint32_t branch_count)
{
    const bool last = branch == branch_count - 1;
    if (line->condition != (branch == 0 ? DT_CONDITION_AT_MOST
                            : last      ? DT_CONDITION_ABOVE
                                        : DT_CONDITION_BETWEEN))
        return false;
    if (branch > 0 && (line->lower != pending->thresholds[pending->threshold_count - 1] ||
                       line->upper < line->lower))
        return false;
    if (!last)
        pending->thresholds[pending->threshold_count++] = line->upper;
    return true;
}

/* Adds the line's condition to its parent's split. Returns false if they are inconsistent. */
static bool add_branch(dt_node_linker *linker, const dt_node_line *line, const uint32_t *levels)
{
    dt_tree *pending = &linker->pending;
    open_split *split = &linker->open[linker->open_count - 1];
    dt_node *parent = &pending->nodes[split->node];
    const uint32_t branch = (uint32_t)(pending->node_count - split->node - 1);
    if (branch == 0)
        parent->feature = line->feature;
    if (line->takes_missing) {
        parent->missing_branch = branch;
        split->missing_count++;
    }
    if (line->feature != parent->feature)
        return false;
    parent->kind = line->condition == DT_CONDITION_IN_SET ? DT_CATEGORICAL_SPLIT : DT_NUMERIC_SPLIT;
    if (parent->kind == DT_NUMERIC_SPLIT)
        return add_threshold(pending, line, branch, parent->branch_count);
    for (uint32_t i = 0; levels && i < line->level_count; i++)
        pending->category_branches[pending->category_count++] =
            (dt_category_branch){levels[i], branch};
    return true;
}

bool dt_fail_condition(dt_error *error)
{
    return DT_FAIL(error, DT_BAD_DATA, "the condition does not follow from the lines above");
}

bool dt_linker_add(dt_node_linker *linker, const dt_node_line *line, const uint32_t *levels,
                   dt_error *error)
{
    dt_tree *pending = &linker->pending;
    if (linker->open_count > 0 && !add_branch(linker, line, levels))
        return dt_fail_condition(error);
    dt_node *node = dt_linker_get_next(linker);
    if (node->branch_count > 0 && node->operand_count == 0) {
        node->missing_branch = line->missing_branch;
        linker->open[linker->open_count++] =
            (open_split){pending->node_count, pending->threshold_count, pending->category_count, 0};
    }
    pending->node_count++;
    return true;
}

bool dt_linker_close(dt_node_linker *linker, dt_error *error)
{
    const dt_tree *pending = &linker->pending;
    for (; linker->open_count > 0; linker->open_count--) {
        const open_split *split = &linker->open[linker->open_count - 1];
        if (pending->node_count - split->node <= pending->nodes[split->node].branch_count)
            break;
        if (!close_split(linker, split, error))
            return false;
    }
    return true;
}

bool dt_linker_reserve(dt_node_linker *linker, size_t line_count, size_t level_count,
                       dt_error *error)
{
    return dt_tree_reserve(&linker->pending, line_count, 0, line_count, level_count, error) &&
           (DT_RESERVE(linker->open, linker->open_capacity, linker->open_count + line_count) ||
            dt_fail_out_of_memory(error));
}

void dt_linker_free(dt_node_linker *linker)
{
    dt_tree_free(&linker->tree);
    dt_tree_free(&linker->pending);
    free(linker->open);
}
