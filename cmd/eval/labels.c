#include "cmd/eval/labels.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/string_view.h"
#include "number/parse.h"
#include "schema/boolean.h"

/* A level whose name is a number. */
typedef struct numeric_level {
    double value;
    uint32_t level;
} numeric_level;

static int compare_numeric_levels(const void *left, const void *right)
{
    const numeric_level *a = left;
    const numeric_level *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->level > b->level) - (a->level < b->level);
}

/* Sorts by value. Numbers from 2^53 up are excluded, as distinct ones may parse as equal. */
static numeric_level *sort_numeric_levels(const dt_levels *levels, uint32_t *count)
{
    numeric_level *numbers = dt_alloc(levels->count, sizeof *numbers);
    if (!numbers)
        return NULL;
    *count = 0;
    for (uint32_t level = 0; level < levels->count; level++) {
        double value = 0;
        if (dt_parse_number(dt_view_string(levels->names[level]), &value) && fabs(value) < 0x1p53)
            numbers[(*count)++] = (numeric_level){value, level};
    }
    qsort(numbers, *count, sizeof *numbers, compare_numeric_levels);
    return numbers;
}

static void remap_levels(dt_levels *levels, uint32_t raw_value_count, const uint32_t *new_level)
{
    for (uint32_t id = 0; id < raw_value_count; id++)
        levels->level_by_id[id] = new_level[levels->level_by_id[id]];
}

/* ---- Classes ---- */

static bool has_label(const dt_raw_values *raw_values, dt_string_view label)
{
    double number;
    const bool numeric = dt_parse_number(label, &number);
    for (uint32_t id = 0; id < dt_count_raw_values(raw_values); id++) {
        const dt_string_view raw_value = dt_get_raw_value(raw_values, id);
        double other;
        if (dt_equals_ignore_case(raw_value, label) ||
            (numeric && dt_parse_number(raw_value, &other) && other == number))
            return true;
    }
    const dt_boolean value = dt_parse_boolean(label);
    for (uint32_t id = 0; value != DT_NOT_BOOLEAN && id < dt_count_raw_values(raw_values); id++)
        if (dt_parse_boolean(dt_get_raw_value(raw_values, id)) == value)
            return true;
    return false;
}

bool eval_drop_copied_columns(eval_pair *pair, eval_target_totals *totals, dt_error *error)
{
    eval_probabilities *lists = totals->classes.probabilities;
    size_t kept = 0;
    for (size_t i = 0; totals->task != DT_REGRESS && i < pair->probability_count; i++) {
        const eval_probability_column column = pair->probabilities[i];
        const eval_probabilities list = lists[i];
        if (column.may_be_copied &&
            !has_label(&totals->classes.raw_values, dt_view_string(column.label)))
            continue;
        if (list.first_error.status != DT_OK) {
            *error = list.first_error;
            return false;
        }
        pair->probabilities[kept] = column;
        lists[i] = lists[kept]; /* to be freed with the rest */
        lists[kept++] = list;
    }
    pair->probability_count = kept;
    if (kept > 0) {
        totals->task = DT_CLASSIFY;
        pair->is_task_fixed = true;
    }
    return true;
}

/* For each level, whether the model has it, and the level that replaces it or DT_NO_ID. */
typedef struct level_mapping {
    bool *is_predicted;
    uint32_t *merged_into;
} level_mapping;

static void mark_predicted(const dt_levels *labels, const dt_confusion *confusion, bool *predicted)
{
    for (size_t i = 0; i < confusion->slot_count; i++)
        if (confusion->slots[i].row_count > 0)
            predicted[labels->level_by_id[confusion->slots[i].predicted]] = true;
}

static void merge_equal_numbers(const numeric_level *equals, uint32_t count, level_mapping mapping)
{
    uint32_t kept = equals[0].level;
    uint32_t predicted = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (mapping.is_predicted[equals[i].level]) {
            kept = equals[i].level;
            predicted++;
        }
    }
    for (uint32_t i = 0; predicted < 2 && i < count; i++)
        mapping.merged_into[equals[i].level] = kept;
}

static bool merge_numbers(const dt_levels *labels, level_mapping mapping)
{
    uint32_t count = 0;
    numeric_level *numbers = sort_numeric_levels(labels, &count);
    if (!numbers)
        return false;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && numbers[end].value == numbers[first].value)
            end++;
        merge_equal_numbers(numbers + first, end - first, mapping);
    }
    free(numbers);
    return true;
}

/* Merges the synonyms of false and of true, if all labels are booleans and none is ambiguous. */
static bool merge_booleans(const dt_levels *labels, level_mapping mapping,
                           const dt_missing_tokens *missing)
{
    uint32_t kept[2] = {DT_NO_ID, DT_NO_ID};
    for (uint32_t level = 0; level < labels->count; level++) {
        const dt_string_view name = dt_view_string(labels->names[level]);
        const dt_boolean value = dt_parse_boolean(name);
        if (value == DT_NOT_BOOLEAN) {
            if (mapping.is_predicted[level] || !dt_is_missing(missing, name))
                return false;
        } else if (kept[value] == DT_NO_ID || !mapping.is_predicted[kept[value]]) {
            kept[value] = level;
        } else if (mapping.is_predicted[level]) {
            return false; /* the model distinguishes two synonyms, such as `f` and `n` */
        }
    }
    for (uint32_t level = 0; level < labels->count; level++) {
        const dt_boolean value = dt_parse_boolean(dt_view_string(labels->names[level]));
        if (value != DT_NOT_BOOLEAN)
            mapping.merged_into[level] = kept[value];
    }
    return true;
}

static void drop_missing_words(const dt_levels *labels, level_mapping mapping,
                               const eval_label_options *options)
{
    for (uint32_t level = 0; level < labels->count; level++) {
        if (!dt_is_missing(options->missing, dt_view_string(labels->names[level])))
            continue;
        if (mapping.is_predicted[level])
            dt_emit_note(options->context,
                         "column '%s': '%s' is scored as a class, because it is predicted",
                         options->target, labels->names[level]);
        else
            mapping.merged_into[level] = DT_NO_ID;
    }
}

/* Keeps the levels that map to themselves, in their order. */
static bool apply_mapping(dt_levels *labels, uint32_t raw_value_count, const uint32_t *merged_into)
{
    const uint32_t count = labels->count;
    uint32_t *new_level = dt_alloc(count, sizeof *new_level);
    if (!new_level)
        return false;
    labels->count = 0;
    for (uint32_t level = 0; level < count; level++) {
        new_level[level] = merged_into[level] == level ? labels->count : DT_NO_ID;
        if (merged_into[level] == level)
            labels->names[labels->count++] = labels->names[level];
        else
            free(labels->names[level]);
    }
    for (uint32_t level = 0; level < count; level++)
        if (merged_into[level] != DT_NO_ID)
            new_level[level] = new_level[merged_into[level]];
    remap_levels(labels, raw_value_count, new_level);
    free(new_level);
    return true;
}

static bool merge_labels(dt_levels *labels, const uint32_t *column_ids,
                         const eval_class_totals *totals, const eval_label_options *options)
{
    const level_mapping mapping = {dt_alloc_zero(labels->count, sizeof *mapping.is_predicted),
                                   dt_alloc(labels->count, sizeof *mapping.merged_into)};
    bool ok = mapping.is_predicted && mapping.merged_into;
    if (ok) {
        for (uint32_t level = 0; level < labels->count; level++)
            mapping.merged_into[level] = level;
        mark_predicted(labels, &totals->confusion, mapping.is_predicted);
        const bool are_booleans =
            !options->exact && merge_booleans(labels, mapping, options->missing);
        for (size_t i = 0; i < options->pair->probability_count; i++)
            mapping.is_predicted[labels->level_by_id[column_ids[i]]] = true;
        ok = options->exact || are_booleans || merge_numbers(labels, mapping);
    }
    if (ok)
        drop_missing_words(labels, mapping, options);
    ok = ok && apply_mapping(labels, dt_count_raw_values(&totals->raw_values), mapping.merged_into);
    free(mapping.is_predicted);
    free(mapping.merged_into);
    return ok;
}

bool eval_resolve_labels(dt_levels *labels, uint32_t *column_labels, eval_class_totals *totals,
                         const eval_label_options *options)
{
    const eval_pair *pair = options->pair;
    for (size_t i = 0; i < pair->probability_count; i++) {
        column_labels[i] =
            dt_raw_values_add(&totals->raw_values, dt_view_string(pair->probabilities[i].label), 1);
        if (column_labels[i] == DT_NO_ID)
            return false;
    }
    if (!dt_build_levels(labels, &totals->raw_values, options->exact))
        return false;
    dt_note_merged_levels(labels, &totals->raw_values, options->target, options->context);
    if (!merge_labels(labels, column_labels, totals, options))
        return false;
    for (size_t i = 0; i < pair->probability_count; i++)
        column_labels[i] = labels->level_by_id[column_labels[i]];
    return true;
}

/* ---- Groups ---- */

static bool order_by_value(dt_levels *groups, uint32_t raw_value_count,
                           const numeric_level *numbers)
{
    char **names = dt_alloc(groups->count, sizeof *names);
    uint32_t *new_level = dt_alloc(groups->count, sizeof *new_level);
    const bool ok = names && new_level;
    if (ok) {
        for (uint32_t rank = 0; rank < groups->count; rank++) {
            names[rank] = groups->names[numbers[rank].level];
            new_level[numbers[rank].level] = rank;
        }
        memcpy(groups->names, names, groups->count * sizeof *names);
        remap_levels(groups, raw_value_count, new_level);
    }
    free(names);
    free(new_level);
    return ok;
}

bool eval_resolve_groups(dt_levels *groups, const dt_raw_values *raw_values, bool exact)
{
    if (!dt_build_levels(groups, raw_values, exact))
        return false;
    uint32_t count = 0;
    numeric_level *numbers = sort_numeric_levels(groups, &count);
    const bool ok = numbers && (count < groups->count ||
                                order_by_value(groups, dt_count_raw_values(raw_values), numbers));
    free(numbers);
    return ok;
}

/* ---- Class counts ---- */

static bool relabel_cells(eval_target *target, eval_class_totals *totals, const dt_levels *groups)
{
    const uint32_t *labels = target->labels.level_by_id;
    for (size_t i = 0; i < totals->confusion.slot_count; i++) {
        const dt_confusion_cell cell = totals->confusion.slots[i];
        if (cell.row_count == 0)
            continue;
        const dt_confusion_cell resolved = {groups->level_by_id[cell.group], labels[cell.actual],
                                            labels[cell.predicted], cell.row_count, cell.weight};
        if (resolved.actual == DT_NO_ID)
            totals->unlabelled_count += cell.row_count;
        else if (!dt_confusion_add(&target->confusion, resolved))
            return false;
    }
    dt_confusion_sort(&target->confusion);
    return true;
}

static int compare_classes(const void *left, const void *right)
{
    const dt_class_counts *a = left;
    const dt_class_counts *b = right;
    return (a->label > b->label) - (a->label < b->label);
}

/* class_indices[label] is the label's index in group->classes plus 1, or 0. */
static dt_class_counts *find_or_add_class(eval_scores *group, uint32_t label,
                                          uint32_t *class_indices)
{
    if (class_indices[label] == 0) {
        group->classes[group->class_count++] =
            (dt_class_counts){label, .auc = NAN, .log_loss = NAN, .average_precision = NAN};
        class_indices[label] = (uint32_t)group->class_count;
    }
    return &group->classes[class_indices[label] - 1];
}

static void count_group(eval_scores *group, uint32_t *class_indices)
{
    for (size_t i = 0; i < group->cell_count; i++) {
        const dt_confusion_cell *cell = &group->cells[i];
        find_or_add_class(group, cell->predicted, class_indices)->predicted += cell->weight;
        dt_class_counts *actual = find_or_add_class(group, cell->actual, class_indices);
        actual->actual += cell->weight;
        group->weight += cell->weight;
        group->row_count += cell->row_count;
        if (cell->actual == cell->predicted)
            actual->correct += cell->weight;
    }
    for (size_t i = 0; i < group->class_count; i++)
        class_indices[group->classes[i].label] = 0;
    qsort(group->classes, group->class_count, sizeof *group->classes, compare_classes);
}

bool eval_count_classes(eval_target *target, eval_class_totals *totals, const dt_levels *groups)
{
    if (!relabel_cells(target, totals, groups))
        return false;
    const dt_confusion *confusion = &target->confusion;
    for (size_t i = 0; i < confusion->count; i++) {
        eval_scores *group = &target->groups[confusion->slots[i].group];
        if (group->cell_count++ == 0)
            group->cells = &confusion->slots[i];
    }
    const uint64_t max_class_count =
        DT_MIN(2 * confusion->count, (uint64_t)groups->count * target->labels.count);
    target->classes = dt_alloc(max_class_count, sizeof *target->classes);
    uint32_t *class_indices = dt_alloc_zero(target->labels.count, sizeof *class_indices);
    const bool ok = target->classes && class_indices;
    for (uint32_t i = 0; ok && i < groups->count; i++) {
        target->groups[i].classes = target->classes + target->class_count;
        count_group(&target->groups[i], class_indices);
        target->class_count += target->groups[i].class_count;
    }
    free(class_indices);
    return ok;
}

bool eval_check_shared_labels(const eval_target *target, const uint32_t *column_labels,
                              size_t column_count, const char *file, dt_error *error)
{
    bool *is_model_class = dt_alloc_zero(target->labels.count, sizeof *is_model_class);
    if (!is_model_class)
        return dt_fail_out_of_memory(error);
    const char *actual = NULL, *predicted = NULL;
    for (size_t i = 0; i < column_count; i++)
        is_model_class[column_labels[i]] = true;
    for (size_t i = 0; i < target->class_count; i++) {
        if (target->classes[i].predicted > 0) {
            is_model_class[target->classes[i].label] = true;
            predicted = target->labels.names[target->classes[i].label];
        }
    }
    bool is_shared = false;
    for (size_t i = 0; i < target->class_count; i++) {
        if (target->classes[i].actual > 0) {
            is_shared |= is_model_class[target->classes[i].label];
            actual = target->labels.names[target->classes[i].label];
        }
    }
    free(is_model_class);
    if (is_shared || !actual || !predicted ||
        dt_is_boolean_pair(dt_view_string(actual), dt_view_string(predicted)))
        return true;
    return DT_FAIL(
        error, DT_BAD_DATA,
        "%s: column '%s': no actual label (such as '%s') is a class of the model (such as '%s'); "
        "spell the labels as in training, or list all classes with dt-predict -p",
        file, target->name, actual, predicted);
}

static int compare_names(const void *name, const void *level)
{
    return strcmp(name, *(char *const *)level);
}

uint32_t eval_find_label(const eval_target *target, const char *name)
{
    const dt_levels *labels = &target->labels;
    char *const *found = bsearch(name, labels->names, labels->count, sizeof *found, compare_names);
    if (found || target->is_exact)
        return found ? (uint32_t)(found - labels->names) : DT_NO_ID;
    const dt_string_view text = dt_view_string(name);
    const bool is_boolean =
        labels->count == 2 &&
        dt_is_boolean_pair(dt_view_string(labels->names[0]), dt_view_string(labels->names[1]));
    double number = 0, other = 0;
    const bool is_number = dt_parse_number(text, &number);
    uint32_t match = DT_NO_ID, match_count = 0;
    for (uint32_t label = 0; label < labels->count; label++) {
        const dt_string_view candidate = dt_view_string(labels->names[label]);
        if (dt_equals_ignore_case(candidate, text) ||
            (is_number && dt_parse_number(candidate, &other) && other == number) ||
            (is_boolean && dt_parse_boolean(candidate) == dt_parse_boolean(text))) {
            match = label;
            match_count++;
        }
    }
    return match_count == 1 ? match : DT_NO_ID;
}

dt_class_counts *eval_find_class(const eval_scores *scores, uint32_t label)
{
    dt_class_counts *found = scores->classes;
    for (size_t count = scores->class_count; count > 1; count -= count / 2)
        found += found[count / 2].label <= label ? count / 2 : 0;
    return scores->class_count > 0 && found->label == label ? found : NULL;
}

double eval_read_next_cell(const eval_scores *scores, uint32_t actual, uint32_t predicted,
                           size_t *next)
{
    const bool is_stored = *next < scores->cell_count && scores->cells[*next].actual == actual &&
                           scores->cells[*next].predicted == predicted;
    return is_stored ? scores->cells[(*next)++].weight : 0;
}
