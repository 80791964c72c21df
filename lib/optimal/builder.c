#include "optimal/builder.h"

#include "base/memory.h"
#include "optimal/stump.h"

/* A categorical node gets space in left_levels, which the caller fills. */
static bool append_node(dt_optimal_builder *builder, dt_optimal_node node)
{
    dt_optimal_tree *tree = &builder->tree;
    if (node.feature != DT_OPTIMAL_LEAF && !builder->features[node.feature].values) {
        node.level_offset = tree->level_count;
        tree->level_count += (size_t)builder->features[node.feature].value_count + 1;
    }
    if (!DT_RESERVE(tree->nodes, builder->node_capacity, (size_t)tree->node_count + 1) ||
        !DT_RESERVE(tree->left_levels, builder->level_capacity, tree->level_count))
        return false;
    tree->nodes[tree->node_count++] = node;
    return true;
}

static void link_next_node(dt_optimal_tree *tree, uint32_t parent, size_t side)
{
    *(side == 0 ? &tree->nodes[parent].left : &tree->nodes[parent].right) = tree->node_count;
}

bool dt_optimal_append_leaf(dt_optimal_builder *builder)
{
    return append_node(builder, (dt_optimal_node){.feature = DT_OPTIMAL_LEAF});
}

bool dt_optimal_append_copy(dt_optimal_builder *builder, const dt_optimal_tree *source,
                            uint32_t root)
{
    const dt_optimal_node *node = &source->nodes[root];
    if (node->feature == DT_OPTIMAL_LEAF)
        return dt_optimal_append_leaf(builder);
    dt_optimal_tree *tree = &builder->tree;
    const uint32_t index = tree->node_count;
    const size_t offset = tree->level_count;
    if (!append_node(builder, *node))
        return false;
    DT_COPY_ELEMENTS(tree->left_levels, offset, source->left_levels, node->level_offset,
                     tree->level_count - offset);
    for (size_t side = 0; side < 2; side++) {
        link_next_node(tree, index, side);
        if (!dt_optimal_append_copy(builder, source, side == 0 ? node->left : node->right))
            return false;
    }
    return true;
}

/* Translates from sort keys to codes. `left_keys` replaces `split`'s rows unless it is NULL. */
static bool append_split(dt_optimal_builder *builder, const dt_optimal_dataset *data,
                         const dt_optimal_subset *subset, const dt_optimal_split *split,
                         const bool *left_keys)
{
    const dt_optimal_column *column = &data->columns[split->column];
    const dt_optimal_entry *entries = dt_optimal_get_entries(subset, split->column);
    const uint32_t code_count = builder->features[column->feature].value_count;
    uint32_t low = 0, high = 0;
    if (split->end > 0) {
        low =
            split->begin ? dt_optimal_get_key(data, split->column, entries[split->begin] >> 1) : 0;
        high = dt_optimal_get_key(data, split->column, entries[split->end - 1] >> 1);
    }
    dt_optimal_node node = {.feature = column->feature};
    if (!column->level_keys) {
        node.missing_left = column->missing_first;
        node.threshold = high - column->missing_first;
        return append_node(builder, node);
    }
    const size_t offset = builder->tree.level_count;
    if (!append_node(builder, node))
        return false;
    for (size_t code = 0; code <= code_count; code++) {
        const uint32_t key = column->level_keys[code];
        builder->tree.left_levels[offset + code] =
            key < column->level_count && (left_keys         ? left_keys[key]
                                          : split->key_mask ? (split->key_mask >> key & 1) != 0
                                                            : low <= key && key <= high);
    }
    return true;
}

static bool append_side(dt_optimal_builder *builder, const dt_optimal_dataset *data,
                        const dt_optimal_subset *subset, const dt_optimal_solution *parent,
                        size_t side)
{
    if (!parent->children || parent->children[side].kind == DT_OPTIMAL_KIND_LEAF)
        return dt_optimal_append_leaf(builder);
    uint16_t *masks = dt_alloc(data->all.row_count, sizeof *masks);
    dt_optimal_subset child = {0};
    const bool ok =
        masks && dt_optimal_select_side(data, subset, &parent->split, side == 0, masks, &child) &&
        dt_optimal_append_solution(builder, data, &child, &parent->children[side]);
    free(masks);
    free(child.entries);
    return ok;
}

/* No threshold sends only the missing values left, so such a node is stored as its mirror image. */
static void mirror_missing_split(dt_optimal_builder *builder, uint32_t index)
{
    dt_optimal_node *node = &builder->tree.nodes[index];
    if (node->threshold == UINT32_MAX)
        *node = (dt_optimal_node){.feature = node->feature,
                                  .left = node->right,
                                  .right = node->left,
                                  .threshold = builder->features[node->feature].value_count - 1};
}

bool dt_optimal_append_solution(dt_optimal_builder *builder, const dt_optimal_dataset *data,
                                const dt_optimal_subset *subset,
                                const dt_optimal_solution *solution)
{
    if (solution->kind == DT_OPTIMAL_KIND_LEAF)
        return dt_optimal_append_leaf(builder);
    const uint32_t index = builder->tree.node_count;
    dt_optimal_stump stump = {solution->split, NULL};
    bool ok =
        solution->kind == DT_OPTIMAL_KIND_SPLIT || dt_optimal_find_stump(data, subset, &stump);
    ok = ok && append_split(builder, data, subset, &stump.split,
                            data->columns[stump.split.column].unordered ? stump.left_keys : NULL);
    free(stump.left_keys);
    for (size_t side = 0; ok && side < 2; side++) {
        link_next_node(&builder->tree, index, side);
        ok = append_side(builder, data, subset, solution, side);
    }
    if (ok)
        mirror_missing_split(builder, index);
    return ok;
}
