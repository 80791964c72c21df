/*
 * Each worker counts raw keys: the class and, with groups, a NUL and the level. Missing values and
 * normalization are resolved once for each distinct key, at the end.
 */
#include "cmd/gini/classes.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/impurity.h"
#include "parallel/pool.h"

typedef struct counter {
    dt_raw_values pairs;
    dt_buffer key;
    char padding[64]; /* avoids false sharing between workers */
} counter;

typedef struct count_job {
    gini_scan *scan;
    counter *counters;
} count_job;

/* The row count of one class in one group: raw value IDs until resolve_levels(), then levels. */
typedef struct class_count {
    uint32_t group;
    uint32_t label;
    uint64_t rows;
} class_count;

typedef struct class_counts {
    class_count *items;
    size_t count;
    size_t capacity;
    dt_raw_values labels;
} class_counts;

static bool count_block(void *argument, const dt_csv_block *block, size_t slot, unsigned worker,
                        dt_error *error)
{
    (void)slot;
    const count_job *job = argument;
    const gini_scan *scan = job->scan;
    counter *own = &job->counters[worker];
    for (size_t row = 0; row < block->row_count; row++) {
        const dt_string_view *cells = dt_get_row_cells(block, row);
        dt_string_view key = cells[scan->target];
        if (scan->group != DT_NO_COLUMN) {
            own->key.length = 0;
            dt_append_view(&own->key, key);
            dt_append_char(&own->key, '\0');
            dt_append_view(&own->key, cells[scan->group]);
            key = (dt_string_view){own->key.bytes, own->key.length};
        }
        if (own->key.failed || dt_raw_values_add(&own->pairs, key, 1) == DT_NO_ID)
            return dt_fail_out_of_memory(error);
    }
    return true;
}

static dt_string_view get_label(dt_string_view key)
{
    return (dt_string_view){key.bytes, key.length > 0 ? strnlen(key.bytes, key.length) : 0};
}

/* Whether `NA` is a class: all other labels are two-letter codes, as in training. */
static bool has_code_labels(const dt_missing_tokens *missing, const counter *counters,
                            unsigned worker_count)
{
    bool has_code = false;
    for (unsigned worker = 0; worker < worker_count; worker++) {
        for (uint32_t id = 0; id < dt_count_raw_values(&counters[worker].pairs); id++) {
            const dt_string_view label = get_label(dt_get_raw_value(&counters[worker].pairs, id));
            if (dt_is_missing(missing, label))
                continue;
            if (!dt_is_two_letter_code(label))
                return false;
            has_code = true;
        }
    }
    return has_code;
}

static bool add_class_count(gini_scan *scan, class_counts *counts, dt_string_view key,
                            uint64_t row_count, bool keeps_na)
{
    const dt_string_view label = get_label(key);
    if (dt_is_missing(&scan->missing, label) &&
        !(keeps_na && dt_is_na_code(&scan->missing, label))) {
        scan->missing_target_count += row_count;
        return true;
    }
    const size_t skipped = DT_MIN(label.length + 1, key.length);
    const dt_string_view level = {key.bytes + skipped, key.length - skipped};
    class_count next = {DT_NO_ID, dt_raw_values_add(&counts->labels, label, row_count), row_count};
    if (!dt_is_missing(&scan->missing, level)) {
        next.group = dt_raw_values_add(&scan->group_values, level, row_count);
        if (next.group == DT_NO_ID)
            return false;
    }
    if (next.label == DT_NO_ID || !DT_RESERVE(counts->items, counts->capacity, counts->count + 1))
        return false;
    counts->items[counts->count++] = next;
    return true;
}

static int compare_class_counts(const void *left, const void *right)
{
    const class_count *a = left;
    const class_count *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->label > b->label) - (a->label < b->label);
}

/* Also sorts by group and class, so that the sums do not depend on thread scheduling. */
static bool resolve_levels(gini_scan *scan, class_counts *counts)
{
    dt_levels classes;
    const bool ok =
        dt_build_levels(&classes, &counts->labels, scan->exact) && gini_create_groups(scan);
    if (ok && counts->count > 0) {
        dt_note_merged_levels(&classes, &counts->labels, gini_get_column_name(scan, scan->target),
                              scan->context);
        for (class_count *item = counts->items; item < counts->items + counts->count; item++) {
            item->group = gini_get_group_index(scan, item->group);
            item->label = classes.level_by_id[item->label];
        }
        qsort(counts->items, counts->count, sizeof *counts->items, compare_class_counts);
    }
    dt_levels_free(&classes);
    return ok;
}

static bool compute_impurities(const gini_scan *scan, const class_counts *counts)
{
    double *weights = dt_alloc(dt_count_raw_values(&counts->labels), sizeof *weights);
    if (!weights)
        return false;
    for (size_t first = 0, i = 0; first < counts->count; first = i) {
        gini_group *group = &scan->result->groups[counts->items[first].group];
        size_t weight_count = 0;
        for (; i < counts->count && counts->items[i].group == counts->items[first].group; i++) {
            if (i == first || counts->items[i].label != counts->items[i - 1].label)
                weights[weight_count++] = 0;
            weights[weight_count - 1] += (double)counts->items[i].rows;
            group->row_count += counts->items[i].rows;
        }
        group->impurity = dt_compute_class_impurity(scan->criterion, weights, weight_count);
    }
    free(weights);
    return true;
}

static bool merge_counters(gini_scan *scan, const counter *counters, unsigned worker_count)
{
    const bool keeps_na = has_code_labels(&scan->missing, counters, worker_count);
    class_counts counts = {0};
    bool ok = true;
    for (unsigned worker = 0; worker < worker_count; worker++) {
        const dt_raw_values *pairs = &counters[worker].pairs;
        for (uint32_t id = 0; ok && id < dt_count_raw_values(pairs); id++)
            ok = add_class_count(scan, &counts, dt_get_raw_value(pairs, id), pairs->counts[id],
                                 keeps_na);
    }
    ok = ok && resolve_levels(scan, &counts) && compute_impurities(scan, &counts);
    free(counts.items);
    dt_raw_values_free(&counts.labels);
    return ok;
}

bool gini_scan_classes(gini_scan *scan, dt_error *error)
{
    const unsigned worker_count = dt_get_worker_count(dt_get_pool(scan->context));
    count_job job = {scan, dt_alloc_zero(worker_count, sizeof(counter))};
    if (!job.counters)
        return dt_fail_out_of_memory(error);
    const dt_block_consumer consumer = {
        .process = count_block, .job = &job, .is_required = scan->needed};
    const bool ok =
        dt_csv_reader_run(scan->reader, &consumer, error) &&
        (merge_counters(scan, job.counters, worker_count) || dt_fail_out_of_memory(error));
    for (unsigned worker = 0; worker < worker_count; worker++) {
        dt_raw_values_free(&job.counters[worker].pairs);
        dt_buffer_free(&job.counters[worker].key);
    }
    free(job.counters);
    return ok;
}
