#include "predict/packed_tree.h"

#include "base/memory.h"
#include "parallel/pool.h"

static uint32_t assign_slots(dt_key_layout *layout, bool is_numeric, uint32_t next)
{
    for (uint32_t feature = 0; feature < layout->model->schema->feature_count; feature++)
        if (layout->indexes[feature].is_used &&
            is_numeric == (layout->indexes[feature].thresholds != NULL))
            layout->slots[feature] = next++;
    return next;
}

bool dt_key_layout_init(dt_key_layout *layout, const dt_model *model,
                        const dt_threshold_index *indexes)
{
    *layout = (dt_key_layout){
        .model = model, .indexes = indexes, .missing_last_offset = 1, .slot_bits = 1};
    layout->slots = dt_alloc_zero(model->schema->feature_count, sizeof *layout->slots);
    if (!layout->slots)
        return false;
    layout->first_category = assign_slots(layout, true, 1);
    layout->slot_count = assign_slots(layout, false, layout->first_category);
    for (; layout->missing_last_offset < layout->slot_count; layout->missing_last_offset *= 2)
        layout->slot_bits++;
    layout->max_field = UINT32_MAX >> layout->slot_bits;
    return true;
}

/* Statistics of one range of nodes. */
typedef struct range_stats {
    size_t term_cursor;  /* its leaves' term count; later, the index of its next term */
    double split_weight; /* total weight of its binary splits */
    bool has_fractional;
    bool is_unbounded;
    bool has_categorical;
} range_stats;

typedef struct pack_job {
    dt_packed_tree *packed;
    const dt_key_layout *layout;
    const dt_tree *tree;
    size_t pure_term_count;
    range_stats *stats; /* one per range */
} pack_job;

static uint64_t encode_node(const pack_job *job, uint32_t next, size_t field, uint32_t slot)
{
    return (uint64_t)next << 32 | field << job->layout->slot_bits | slot;
}

static dt_node_prediction get_prediction(const pack_job *job, const dt_node *leaf)
{
    return dt_get_node_prediction(job->layout->model, job->tree, leaf);
}

static bool is_pure_leaf(const pack_job *job, dt_node_prediction prediction)
{
    return prediction.count == 1 && prediction.values[0].value == prediction.divisor &&
           prediction.values[0].output < job->pure_term_count;
}

static void pack_leaf(const pack_job *job, uint32_t node_index, range_stats *stats)
{
    dt_packed_tree *packed = job->packed;
    const dt_node_prediction prediction = get_prediction(job, &job->tree->nodes[node_index]);
    const dt_output_value *values = prediction.values;
    const bool is_pure = is_pure_leaf(job, prediction);
    const size_t first = is_pure ? 1 + (size_t)values[0].output : stats->term_cursor;
    for (uint32_t i = 0; !is_pure && i < prediction.count; i++) {
        const double value = values[i].value / prediction.divisor;
        stats->is_unbounded |= !(value >= 0 && value <= 1);
        packed->terms[stats->term_cursor++] =
            (dt_leaf_term){value, values[i].output, i + 1 == prediction.count};
    }
    if (prediction.count > 0 && first <= job->layout->max_field)
        packed->nodes[node_index] = encode_node(job, node_index, first, 0);
}

static void pack_numeric_split(const pack_job *job, uint32_t node_index)
{
    const dt_key_layout *layout = job->layout;
    const dt_node *node = &job->tree->nodes[node_index];
    const dt_threshold_index *index = &layout->indexes[node->feature];
    if (index->count >= layout->max_field)
        return;
    const uint32_t rank = dt_find_threshold_rank(index, job->tree->thresholds[node->first_operand]);
    const uint32_t slot = layout->slots[node->feature] +
                          (node->missing_branch == 1 ? layout->missing_last_offset : 0);
    job->packed->nodes[node_index] =
        encode_node(job, node->first_child, layout->max_field - rank, slot);
}

/* Returns false if allocation fails. */
static bool pack_categorical_split(const pack_job *job, uint32_t node_index)
{
    enum {
        BASE_BITS = 1024,
        BITS_PER_LEVEL = 256 /* keeps the bitsets' size proportional to the model's */
    };
    dt_packed_tree *packed = job->packed;
    const dt_node *node = &job->tree->nodes[node_index];
    const size_t rank_count = (size_t)job->layout->indexes[node->feature].count + 1;
    const size_t first = DT_MAX(packed->bit_count, 64);
    const size_t end = first + (rank_count + 63) / 64 * 64;
    if (dt_is_fractional_node(node) || end > job->layout->max_field ||
        rank_count > BASE_BITS + (size_t)BITS_PER_LEVEL * node->operand_count)
        return true;
    if (!DT_RESERVE(packed->bits, packed->word_capacity, end / 64))
        return false;
    packed->bits[0] = 0;
    packed->bit_count = end;
    uint64_t *words = &packed->bits[first / 64];
    memset(words, node->missing_branch ? 0xff : 0, (end - first) / 8);
    const dt_category_branch *entries = &job->tree->category_branches[node->first_operand];
    for (const dt_category_branch *entry = entries; entry < entries + node->operand_count; entry++)
        words[entry->level / 64] ^= (uint64_t)(entry->branch != node->missing_branch)
                                    << entry->level % 64;
    packed->nodes[node_index] =
        encode_node(job, node->first_child, first, job->layout->slots[node->feature]);
    return true;
}

static void prefetch_thresholds(const dt_key_layout *layout, const dt_tree *tree, size_t first,
                                size_t count)
{
    const dt_node *end = &tree->nodes[DT_MIN(first + count, tree->node_count)];
    for (const dt_node *node = &tree->nodes[first]; node < end; node++)
        if (node->kind == DT_NUMERIC_SPLIT)
            dt_prefetch_threshold(&layout->indexes[node->feature],
                                  tree->thresholds[node->first_operand]);
}

/* Packs the numeric splits, and collects the statistics that the other nodes need. */
static void scan_nodes(void *argument, dt_range range)
{
    const uint32_t prefetch_count = 128;
    const pack_job *job = argument;
    range_stats stats = {0};
    for (uint32_t i = (uint32_t)range.begin; i < range.end; i++) {
        const dt_node *node = &job->tree->nodes[i];
        if (i % prefetch_count == 0)
            prefetch_thresholds(job->layout, job->tree, i, prefetch_count);
        job->packed->nodes[i] = encode_node(job, i, DT_NOT_PACKED, 0);
        if (node->kind == DT_LEAF) {
            const dt_node_prediction prediction = get_prediction(job, node);
            stats.term_cursor += is_pure_leaf(job, prediction) ? 0 : prediction.count;
            continue;
        }
        stats.has_fractional |= dt_is_fractional_node(node);
        stats.has_categorical |= node->kind == DT_CATEGORICAL_SPLIT;
        stats.split_weight += node->branch_count == 2 ? node->weight : 0;
        if (node->branch_count == 2 && node->kind == DT_NUMERIC_SPLIT)
            pack_numeric_split(job, i);
    }
    job->stats[range.index] = stats;
}

static void pack_leaves(void *argument, dt_range range)
{
    const pack_job *job = argument;
    range_stats stats = job->stats[range.index];
    for (uint32_t i = (uint32_t)range.begin; i < range.end; i++)
        if (job->tree->nodes[i].kind == DT_LEAF)
            pack_leaf(job, i, &stats);
    job->stats[range.index] = stats;
}

/* Term 0 is unused. Next are one shared term per class, for pure leaves, then each range's. */
static bool allocate_terms(const pack_job *job, size_t range_count)
{
    size_t count = 1 + job->pure_term_count;
    for (range_stats *stats = job->stats; stats < job->stats + range_count; stats++) {
        const size_t needed = stats->term_cursor;
        stats->term_cursor = count;
        count += needed;
    }
    dt_leaf_term *terms = job->packed->terms = dt_alloc(count, sizeof *terms);
    if (!terms)
        return false;
    terms[0] = (dt_leaf_term){.is_last = true};
    for (uint32_t output = 0; output < job->pure_term_count; output++)
        terms[1 + output] = (dt_leaf_term){1, output, true};
    return true;
}

bool dt_pack_tree(dt_packed_tree *packed, const dt_key_layout *layout, const dt_tree *tree,
                  dt_pool *pool)
{
    const uint32_t max_depth = 64;
    range_stats stats[DT_MAX_RANGES];
    pack_job job = {packed, layout, tree,
                    DT_MIN(dt_count_outputs(layout->model->schema), tree->node_count), stats};
    *packed = (dt_packed_tree){.nodes = dt_alloc(tree->node_count, sizeof *packed->nodes)};
    if (!packed->nodes ||
        !allocate_terms(&job, dt_parallel_for_ranges(pool, tree->node_count, scan_nodes, &job)))
        return false;
    const size_t range_count = dt_parallel_for_ranges(pool, tree->node_count, pack_leaves, &job);
    double depth = 0;
    bool has_categorical = false;
    for (size_t i = 0; i < range_count; i++) {
        depth += stats[i].split_weight / tree->nodes[0].weight;
        has_categorical |= stats[i].has_categorical;
        packed->has_fractional |= stats[i].has_fractional;
        packed->is_unbounded |= stats[i].is_unbounded;
    }
    packed->mean_depth = depth < max_depth ? (uint32_t)depth : max_depth;
    for (uint32_t i = 0; has_categorical && i < tree->node_count; i++)
        if (tree->nodes[i].kind == DT_CATEGORICAL_SPLIT && tree->nodes[i].branch_count == 2 &&
            !pack_categorical_split(&job, i))
            return false;
    return true;
}

void dt_packed_tree_free(dt_packed_tree *packed)
{
    free(packed->nodes);
    free(packed->terms);
    free(packed->bits);
    *packed = (dt_packed_tree){0};
}
