#include "prune/row_traversal.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"

enum {
    PREFETCH_ROWS = 24,
    MIN_RANGES_FOR_TWO_PASSES = 3
};

typedef enum stage {
    ARRIVED,
    ENTERED,
    PARTITIONED,
    DONE
} stage;

/*
 * A node on the current path. Its rows are sorted by branch in place, and each child uses its range
 * of them. If some are fractional, each child gets a copy at the top of the row stack.
 */
typedef struct dt_traversal_frame {
    uint32_t node;
    stage stage;
    size_t begin, end;
    size_t stack_top;        /* the row stack's height on arrival */
    size_t fractional_begin; /* fractional rows sort last */
    bool uses_row_weights;   /* fractions follow the other rows' weights, not the children's */
    double total_weight;     /* the sum of those weights */
    uint32_t next_branch;
    size_t child_begin, child_end; /* the latest child's range */
    bool is_overwritten;           /* that child overwrote its rows' branches */
} stack_frame;

static bool record_allocation(dt_row_traversal *traversal, bool allocated)
{
    traversal->failed |= !allocated;
    return !traversal->failed;
}

static void push_frame(dt_row_traversal *traversal, uint32_t node, size_t begin, size_t end)
{
    if (record_allocation(traversal, DT_RESERVE(traversal->frames, traversal->frame_capacity,
                                                traversal->frame_count + 1)))
        traversal->frames[traversal->frame_count++] = (stack_frame){
            .node = node, .begin = begin, .end = end, .stack_top = traversal->row_count};
}

void dt_traversal_start(dt_row_traversal *traversal, uint32_t node)
{
    traversal->row_count = traversal->frame_count = 0;
    push_frame(traversal, node, 0, 0);
}

typedef struct copy_job {
    dt_weighted_row *destination;
    const dt_weighted_row *source;
} copy_job;

DT_INLINE void copy_range(void *job, dt_range range)
{
    const copy_job *args = job;
    DT_COPY_ELEMENTS(args->destination, range.begin, args->source, range.begin,
                     range.end - range.begin);
}

void dt_copy_weighted_rows(dt_weighted_row *destination, dt_weighted_rows rows, dt_pool *pool)
{
    dt_parallel_for_ranges(pool, rows.count, copy_range, &(copy_job){destination, rows.items});
}

void dt_traversal_add_rows(dt_row_traversal *traversal, dt_weighted_rows rows)
{
    if (rows.count == 0 ||
        !record_allocation(traversal, DT_RESERVE(traversal->rows, traversal->row_capacity,
                                                 traversal->row_count + rows.count)))
        return;
    dt_copy_weighted_rows(traversal->rows + traversal->row_count, rows, traversal->pool);
    traversal->row_count += rows.count;
    traversal->frames[0].end = traversal->frames[0].stack_top = traversal->row_count;
}

static double sum_weights(const dt_row_traversal *traversal, size_t begin, size_t end)
{
    double weight = 0;
    for (size_t i = begin; i < end; i++)
        weight += traversal->rows[i].weight;
    return weight;
}

/* Computes the denominator of the branches' fractions. */
static void compute_total_weight(const dt_row_traversal *traversal, stack_frame *frame)
{
    const dt_node *node = &traversal->tree->nodes[frame->node];
    frame->total_weight = traversal->recomputes_fractions
                              ? sum_weights(traversal, frame->begin, frame->fractional_begin)
                              : 0;
    frame->uses_row_weights = frame->total_weight > 0;
    if (!frame->uses_row_weights)
        frame->total_weight = dt_sum_child_weights(traversal->tree, node);
}

typedef struct sort_job {
    const dt_row_traversal *traversal;
    const dt_node *node;
    dt_weighted_row *rows;
    size_t stride; /* between the ranges' offsets: one per branch, one for fractional rows */
} sort_job;

DT_INLINE void find_branches(void *job, dt_range range)
{
    const sort_job args = *(const sort_job *)job;
    const dt_row_traversal *traversal = args.traversal;
    const dt_node *node = args.node;
    dt_weighted_row *scratch = traversal->scratch;
    for (size_t i = range.begin; i < range.end; i++) {
        const dt_weighted_row row = args.rows[i];
        const double value = dt_get_source_feature(traversal->source, row.row, node->feature);
        scratch[i] =
            (dt_weighted_row){row.row, dt_select_branch(traversal->tree, node, value), row.weight};
    }
    size_t *offsets = traversal->offsets + range.index * args.stride;
    memset(offsets, 0, ((size_t)node->branch_count + 1) * sizeof *offsets);
    for (size_t i = range.begin; i < range.end; i++)
        offsets[DT_MIN(scratch[i].branch, node->branch_count)]++;
}

DT_INLINE void scatter_rows(void *job, dt_range range)
{
    const sort_job args = *(const sort_job *)job;
    const dt_weighted_row *scratch = args.traversal->scratch;
    const uint32_t branches = args.node->branch_count;
    size_t *offsets = args.traversal->offsets + range.index * args.stride;
    for (size_t i = range.begin; i < range.end; i++)
        args.rows[offsets[DT_MIN(scratch[i].branch, branches)]++] = scratch[i];
}

/* A stable counting sort, so that rows stay ascending and columns are read forwards. */
static void sort_by_branch(dt_row_traversal *traversal, stack_frame *frame, const dt_node *node)
{
    const size_t count = frame->end - frame->begin;
    const size_t range_count = dt_count_ranges(traversal->pool, count);
    sort_job job = {traversal, node, traversal->rows + frame->begin,
                    node->branch_count + 1 + DT_CACHE_LINE / sizeof *traversal->offsets};
    if (!record_allocation(traversal, DT_RESERVE(traversal->offsets, traversal->offset_capacity,
                                                 range_count * job.stride)))
        return;
    dt_parallel_for_ranges(traversal->pool, count, find_branches, &job);
    for (size_t group = 0, next = 0; group <= node->branch_count; group++) {
        frame->fractional_begin = frame->begin + next;
        for (size_t range = 0; range < range_count; range++) {
            size_t *offset = &traversal->offsets[range * job.stride + group];
            const size_t size = *offset;
            *offset = next;
            next += size;
        }
    }
    dt_parallel_for_ranges(traversal->pool, count, scatter_rows, &job);
}

/* The same in one pass over the codes, for one threshold in a column without missing values. */
static void sort_by_code(dt_row_traversal *traversal, stack_frame *frame, const dt_node *node)
{
    if (!traversal->left_code_counts)
        traversal->left_code_counts =
            dt_alloc_zero(traversal->tree->threshold_count, sizeof *traversal->left_code_counts);
    if (!record_allocation(traversal, traversal->left_code_counts != NULL))
        return;
    const dt_encoded_column column = traversal->source->table->columns[node->feature];
    if (traversal->left_code_counts[node->first_operand] == 0)
        traversal->left_code_counts[node->first_operand] =
            dt_count_values_up_to(&column, traversal->tree->thresholds[node->first_operand]);
    const uint32_t left_code_count = traversal->left_code_counts[node->first_operand];
    const size_t count = frame->end - frame->begin;
    dt_weighted_row *rows = traversal->rows + frame->begin;
    dt_weighted_row *scratch = traversal->scratch;
    size_t right_count = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t prefetched_row = rows[DT_MIN(i + PREFETCH_ROWS, count - 1)].row;
        __builtin_prefetch((const char *)column.codes + prefetched_row * column.code_size);
        dt_weighted_row row = rows[i];
        row.branch = dt_get_code(&column, row.row) >= left_code_count;
        rows[i - right_count] = scratch[right_count] = row;
        right_count += row.branch;
    }
    memcpy(rows + count - right_count, scratch, right_count * sizeof *rows);
    frame->fractional_begin = frame->end;
}

static void partition_rows(dt_row_traversal *traversal, stack_frame *frame)
{
    const dt_node *node = &traversal->tree->nodes[frame->node];
    const dt_table *table = traversal->source->table;
    if (!record_allocation(traversal, DT_RESERVE(traversal->scratch, traversal->scratch_capacity,
                                                 frame->end - frame->begin)))
        return;
    if (table && node->kind == DT_NUMERIC_SPLIT && node->operand_count == 1 &&
        !table->columns[node->feature].has_missing &&
        dt_count_ranges(traversal->pool, frame->end - frame->begin) < MIN_RANGES_FOR_TWO_PASSES)
        sort_by_code(traversal, frame, node);
    else
        sort_by_branch(traversal, frame, node);
    if (!traversal->failed && frame->fractional_begin < frame->end)
        compute_total_weight(traversal, frame);
    frame->next_branch = 0;
    frame->child_begin = frame->child_end = frame->begin;
    frame->stage = PARTITIONED;
    if (frame > traversal->frames)
        frame[-1].is_overwritten = true;
}

/* Pushes the child with copies of its own rows and its fraction of the fractional rows. */
static void push_fractional_child(dt_row_traversal *traversal, const stack_frame *frame,
                                  uint32_t branch)
{
    const dt_node *node = &traversal->tree->nodes[frame->node];
    const double fraction =
        frame->uses_row_weights
            ? sum_weights(traversal, frame->child_begin, frame->child_end) / frame->total_weight
            : dt_get_branch_fraction(traversal->tree, node, branch, frame->total_weight);
    const size_t own_count = frame->child_end - frame->child_begin;
    const size_t capacity = frame->stack_top + own_count + (frame->end - frame->fractional_begin);
    if (!record_allocation(traversal,
                           DT_RESERVE(traversal->rows, traversal->row_capacity, capacity)))
        return;
    dt_copy_weighted_rows(traversal->rows + frame->stack_top,
                          (dt_weighted_rows){traversal->rows + frame->child_begin, own_count},
                          traversal->pool);
    traversal->row_count = frame->stack_top + own_count;
    for (size_t i = frame->fractional_begin; i < frame->end; i++) {
        const double weight = traversal->rows[i].weight * fraction;
        if (weight > 0)
            traversal->rows[traversal->row_count++] =
                (dt_weighted_row){traversal->rows[i].row, 0, weight};
    }
    push_frame(traversal, node->first_child + branch, frame->stack_top, traversal->row_count);
}

/* False if no branch is left. */
static bool push_child(dt_row_traversal *traversal, stack_frame *frame)
{
    const dt_node *node = &traversal->tree->nodes[frame->node];
    for (size_t i = frame->child_begin; frame->is_overwritten && i < frame->child_end; i++)
        traversal->rows[i].branch = frame->next_branch - 1;
    frame->is_overwritten = false;
    traversal->row_count = frame->stack_top;
    if (frame->next_branch == node->branch_count)
        return false;
    const uint32_t branch = frame->next_branch++;
    frame->child_begin = frame->child_end;
    frame->child_end += dt_count_rows_before_branch(
        (dt_weighted_rows){traversal->rows + frame->child_begin, frame->end - frame->child_begin},
        branch + 1);
    if (frame->fractional_begin < frame->end)
        push_fractional_child(traversal, frame, branch);
    else
        push_frame(traversal, node->first_child + branch, frame->child_begin, frame->child_end);
    return true;
}

static bool make_event(const dt_row_traversal *traversal, const stack_frame *frame, bool is_exit,
                       dt_traversal_event *event)
{
    *event =
        (dt_traversal_event){.node = frame->node,
                             .parent = frame > traversal->frames ? frame[-1].node : 0,
                             .depth = (size_t)(frame - traversal->frames),
                             .is_exit = is_exit,
                             .rows = {traversal->rows + frame->begin, frame->end - frame->begin}};
    return true;
}

bool dt_traversal_next(dt_row_traversal *traversal, dt_traversal_event *event)
{
    while (traversal->frame_count > 0 && !traversal->failed) {
        stack_frame *frame = &traversal->frames[traversal->frame_count - 1];
        if (frame->stage == DONE || frame->begin == frame->end) {
            traversal->frame_count--;
        } else if (frame->stage == ARRIVED) {
            frame->stage = traversal->tree->nodes[frame->node].kind == DT_LEAF ? DONE : ENTERED;
            return make_event(traversal, frame, false, event);
        } else if (frame->stage == ENTERED) {
            partition_rows(traversal, frame);
        } else if (!push_child(traversal, frame)) {
            frame->stage = DONE;
            return make_event(traversal, frame, true, event);
        }
    }
    return false;
}

void dt_traversal_skip_children(dt_row_traversal *traversal)
{
    traversal->frames[traversal->frame_count - 1].stage = DONE;
}

void dt_traversal_reenter(dt_row_traversal *traversal)
{
    traversal->frames[traversal->frame_count - 1].stage = ARRIVED;
}

bool dt_traversal_end(dt_row_traversal *traversal, dt_error *error)
{
    free(traversal->rows);
    free(traversal->scratch);
    free(traversal->offsets);
    free(traversal->left_code_counts);
    free(traversal->frames);
    return !traversal->failed || dt_fail_out_of_memory(error);
}
