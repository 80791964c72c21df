#include "grow/snap_thresholds.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"

enum {
    NODES_PER_TASK = 2048
};

/* A bit for each of the column's codes, set if a row of the sample has it. */
static uint8_t *find_present_codes(dt_row_sample sample, const dt_encoded_column *column)
{
    uint8_t *present_codes = dt_alloc_zero(column->value_count / 8 + 1, 1);
    for (uint32_t row = 0; present_codes && row < sample.table->row_count; row++) {
        const uint32_t code = dt_get_code(column, row);
        const bool is_present = dt_is_in_sample(sample, row);
        present_codes[code / 8] |= (uint8_t)(is_present << code % 8);
    }
    return present_codes;
}

static double snap_threshold(const dt_encoded_column *column, const uint8_t *present_codes,
                             double threshold)
{
    uint32_t code = dt_count_values_up_to(column, threshold) - 1;
    while (present_codes && !(present_codes[code / 8] >> code % 8 & 1))
        code--;
    return dt_decode_value(column, code);
}

typedef struct snap_job {
    const dt_table *table;
    dt_tree *tree;
    uint8_t **present_codes; /* by feature; NULL where every code counts */
} snap_job;

static void snap_node_range(void *job, size_t index, unsigned worker_index)
{
    (void)worker_index;
    const snap_job *args = job;
    const dt_tree *tree = args->tree;
    const dt_node *end = &tree->nodes[DT_MIN((index + 1) * NODES_PER_TASK, tree->node_count)];
    for (const dt_node *node = &tree->nodes[index * NODES_PER_TASK]; node < end; node++)
        for (uint32_t i = 0; node->kind == DT_NUMERIC_SPLIT && i < node->operand_count; i++) {
            double *threshold = &tree->thresholds[node->first_operand + i];
            *threshold = snap_threshold(&args->table->columns[node->feature],
                                        args->present_codes[node->feature], *threshold);
        }
}

bool dt_snap_thresholds(dt_row_sample sample, dt_tree *tree, dt_pool *pool, dt_error *error)
{
    const dt_table *table = sample.table;
    const bool has_all_rows = !sample.counts && !sample.weights;
    uint8_t **present_codes = dt_alloc_zero(table->schema->feature_count, sizeof *present_codes);
    bool ok = present_codes != NULL;
    for (size_t i = 0; ok && !has_all_rows && i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        if (node->kind == DT_NUMERIC_SPLIT && !present_codes[node->feature]) {
            present_codes[node->feature] =
                find_present_codes(sample, &table->columns[node->feature]);
            ok = present_codes[node->feature] != NULL;
        }
    }
    if (ok)
        dt_parallel_for(pool, (tree->node_count - 1) / NODES_PER_TASK + 1, snap_node_range,
                        &(snap_job){table, tree, present_codes});
    for (uint32_t feature = 0; present_codes && feature < table->schema->feature_count; feature++)
        free(present_codes[feature]);
    free(present_codes);
    return ok || dt_fail_out_of_memory(error);
}
