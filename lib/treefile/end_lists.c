#include "treefile/end_lists.h"

#include "model/preorder.h"
#include "number/format.h"

static bool is_single_tree(const dt_model *model)
{
    return !dt_is_ensemble(model->algorithm) && model->tree_count == 1;
}

static bool has_row_counts(const dt_model *model)
{
    return is_single_tree(model) && model->trees[0].row_counts;
}

bool dt_has_end_lists(const dt_model *model)
{
    return model->oob_gains || has_row_counts(model);
}

/* `order` maps the list's items to indices in `numbers`; NULL is the identity. */
static void append_list(dt_buffer *buffer, const char *key, const double *numbers, size_t count,
                        const dt_preorder_entry *order)
{
    dt_append_string(buffer, key);
    for (size_t i = 0; i < count; i++) {
        dt_append_string(buffer, i > 0 ? "," : "");
        dt_append_number(buffer, numbers[order ? order[i].node : i]);
    }
}

void dt_append_end_lists(dt_buffer *buffer, const dt_model *model)
{
    if (model->oob_gains)
        append_list(buffer, " importance=", model->oob_gains, model->schema->feature_count, NULL);
    if (!has_row_counts(model))
        return;
    dt_error error;
    dt_preorder_entry *order = dt_list_preorder(model->trees, &error);
    if (order)
        append_list(buffer, " rows=", model->trees->row_counts, model->trees->node_count, order);
    buffer->failed |= !order;
    free(order);
}

static bool scan_list(dt_lexer *lexer, const char *key, double **numbers, size_t count,
                      const dt_preorder_entry *order)
{
    *numbers = dt_alloc_zero(count, sizeof **numbers);
    if (!*numbers)
        return dt_fail_out_of_memory(lexer->error);
    size_t i = 0;
    for (; i < count && (i == 0 || dt_scan_literal(lexer, ",")); i++) {
        double *number = &(*numbers)[order ? order[i].node : i];
        if (!dt_scan_number(lexer, number))
            return false;
        if (!isfinite(*number) || (order && *number < 0))
            return DT_REJECT(lexer, "item %zu of '%s' is out of range", i + 1, key);
    }
    return (i == count && *lexer->cursor != ',') ||
           DT_REJECT(lexer, "'%s' must list %zu numbers; after editing a model, delete that list",
                     key, count);
}

bool dt_scan_end_lists(dt_lexer *lexer, dt_model *model)
{
    if (model->algorithm == DT_FOREST && dt_scan_literal(lexer, "importance="))
        return scan_list(lexer, "importance=", &model->oob_gains, model->schema->feature_count,
                         NULL);
    if (!is_single_tree(model) || !dt_scan_literal(lexer, "rows="))
        return true;
    dt_tree *tree = model->trees;
    dt_preorder_entry *order = dt_list_preorder(tree, lexer->error);
    const bool ok = order && scan_list(lexer, "rows=", &tree->row_counts, tree->node_count, order);
    free(order);
    return ok;
}
