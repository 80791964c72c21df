#include "cmd/eval/output.h"

#include "base/escape.h"
#include "base/memory.h"
#include "cmd/common/text_table.h"
#include "cmd/eval/curves.h"
#include "cmd/eval/labels.h"
#include "number/format.h"

#include <inttypes.h>

enum {
    MAX_KEY_COLUMNS = 3,
    BATCH_POINTS = 1 << 17,
    MAX_MATRIX_CLASSES = 10000
};

/* One target in one group of one source, and the columns that tell it from the others. */
typedef struct report_section {
    report *out;
    const eval_request *request;
    bool names_target;
    const eval_input_result *source;
    const eval_target *target;
    size_t group;
    const char *label; /* of the current series of points */
    double *points;    /* a batch of BATCH_POINTS, for the reports of curves.h */
    size_t point_count, value_count;
} report_section;

/* Whether a report of all metrics has this one. */
static bool is_reported(dt_metric metric, const eval_target *target)
{
    return !dt_metrics[metric].is_optional && eval_metric_applies(metric, target);
}

static bool is_count(double weight)
{
    return weight == trunc(weight) && weight < 0x1p53;
}

/* Lists the cells that identify the section, and returns their count. */
static size_t list_keys(const report_section *section, const char *keys[MAX_KEY_COLUMNS])
{
    const eval_result *scores = &section->source->scores;
    size_t count = 0;
    if (section->request->is_per_file)
        keys[count++] = section->source->file;
    if (scores->group_column)
        keys[count++] = scores->groups.names[section->group];
    if (section->names_target)
        keys[count++] = section->target->name;
    return count;
}

static void start_row(const report_section *section)
{
    const char *keys[MAX_KEY_COLUMNS];
    const size_t count = list_keys(section, keys);
    for (size_t i = 0; i < count; i++)
        report_string(section->out, keys[i]);
}

static void write_value(const report_section *section, dt_metric metric, const char *label,
                        double value)
{
    start_row(section);
    report_string(section->out, dt_metrics[metric].name);
    report_string(section->out, section->target->name);
    report_string(section->out, label);
    report_number(section->out, value);
}

static void write_all_metrics(const report_section *section)
{
    const eval_scores *scores = &section->target->groups[section->group];
    for (dt_metric metric = 0; metric < DT_METRIC_COUNT; metric++) {
        if (!is_reported(metric, section->target))
            continue;
        for (size_t i = 0; dt_metrics[metric].by_class && i < scores->class_count; i++)
            write_value(section, metric, section->target->labels.names[scores->classes[i].label],
                        dt_compute_class_metric(&scores->classes[i], metric));
        write_value(section, metric, NULL,
                    eval_compute_metric(section->target, section->group, metric));
    }
}

static void write_metrics(const report_section *section)
{
    start_row(section);
    for (size_t i = 0; i < section->request->metric_count; i++)
        report_number(section->out, eval_compute_listed_metric(&section->request->metrics[i],
                                                               section->target, section->group));
}

static void write_confusion(const report_section *section)
{
    const dt_levels *labels = &section->target->labels;
    const eval_scores *scores = &section->target->groups[section->group];
    size_t next = 0;
    for (uint32_t actual = 0; actual < labels->count; actual++) {
        start_row(section);
        report_string(section->out, labels->names[actual]);
        for (uint32_t predicted = 0; predicted < labels->count; predicted++) {
            const double weight = eval_read_next_cell(scores, actual, predicted, &next);
            if (is_count(weight))
                report_count(section->out, (uint64_t)weight);
            else
                report_number(section->out, weight);
        }
    }
}

static void flush_points(report_section *section)
{
    const char *keys[MAX_KEY_COLUMNS + 1];
    size_t count = list_keys(section, keys);
    if (section->label)
        keys[count++] = section->label;
    if (section->point_count > 0)
        report_number_rows(section->out,
                           (report_rows){keys, count, section->points, section->point_count});
    section->point_count = 0;
}

static void begin_series(void *state, const char *label)
{
    report_section *section = state;
    flush_points(section);
    section->label = label;
}

static void write_point(void *state, const double *values)
{
    report_section *section = state;
    memcpy(&section->points[section->point_count++ * section->value_count], values,
           section->value_count * sizeof *values);
    if (section->point_count == BATCH_POINTS)
        flush_points(section);
}

static void write_points(const report_section *section)
{
    report_section state = *section;
    eval_list_points(section->request, section->target, section->group,
                     &(eval_point_sink){begin_series, write_point, &state});
    flush_points(&state);
}

static const char *const ALL_METRICS_COLUMNS[] = {"metric", "target", "class", "value"};

static size_t name_columns(const report_section *section, const char **columns)
{
    const eval_result *scores = &section->source->scores;
    size_t count = 0;
    if (section->request->is_per_file)
        columns[count++] = "file";
    if (scores->group_column)
        columns[count++] = scores->group_column;
    if (section->names_target)
        columns[count++] = "target";

    switch (section->request->output) {
    case EVAL_ALL_METRICS:
        memcpy(columns + count, ALL_METRICS_COLUMNS, sizeof ALL_METRICS_COLUMNS);
        return count + DT_COUNT(ALL_METRICS_COLUMNS);

    case EVAL_CONFUSION:
        columns[count++] = "actual";
        for (uint32_t i = 0; i < scores->targets[0].labels.count; i++)
            columns[count++] = scores->targets[0].labels.names[i];
        return count;
    case EVAL_LISTED_METRICS:
        for (size_t i = 0; i < section->request->metric_count; i++)
            columns[count++] = section->request->metrics[i].text;
        return count;
    default:
        if (section->request->output != EVAL_RESIDUALS)
            columns[count++] = "class";
        for (const char *const *name = eval_get_point_columns(section->request->output); *name;
             name++)
            columns[count++] = *name;
        return count;
    }
}

static void write_source(report_section *section)
{
    static void (*const writers[])(const report_section *) = {
        [EVAL_ALL_METRICS] = write_all_metrics,
        [EVAL_LISTED_METRICS] = write_metrics,
        [EVAL_CONFUSION] = write_confusion,
        [EVAL_ROC] = write_points,
    };
    const eval_result *scores = &section->source->scores;
    for (section->group = 0; section->group < scores->groups.count; section->group++)
        for (section->target = scores->targets;
             section->target < scores->targets + scores->target_count; section->target++)
            writers[DT_MIN(section->request->output, EVAL_ROC)](section);
}

bool eval_write_table(command *cmd, const eval_request *request, const eval_input_result *sources,
                      size_t count, dt_error *error)
{
    const uint32_t class_count = sources[0].scores.targets[0].labels.count;
    if (request->output == EVAL_CONFUSION && class_count > MAX_MATRIX_CLASSES)
        return DT_FAIL(error, DT_BAD_DATA,
                       "-e confusion takes at most %d classes, and there are %u",
                       MAX_MATRIX_CLASSES, class_count);

    report_section section = {.request = request, .source = sources};
    for (size_t i = 0; i < count && request->output != EVAL_ALL_METRICS; i++)
        section.names_target |= sources[i].scores.target_count > 1;
    const char **columns = dt_alloc(MAX_KEY_COLUMNS + (size_t)EVAL_MAX_POINT_VALUES +
                                        request->metric_count + class_count,
                                    sizeof *columns);
    while (request->output >= EVAL_ROC &&
           eval_get_point_columns(request->output)[section.value_count])
        section.value_count++;
    section.points = dt_alloc(BATCH_POINTS * section.value_count, sizeof *section.points);
    if ((columns && section.points) || dt_fail_out_of_memory(error))
        section.out =
            report_begin(cmd, request->format, columns, name_columns(&section, columns), error);
    for (; section.out && section.source < sources + count; section.source++)
        write_source(&section);
    const bool ok = section.out && report_end(section.out, error);
    free(section.points);
    free(columns);
    return ok;
}

/* ---- Terminal report: overall metrics, per-class metrics and the confusion matrix ---- */

enum {
    DECIMALS = 4,
    MAX_DRAWN_CLASSES = 26,
    MAX_MATRIX_WIDTH = 100,
    MAX_LISTED_ERRORS = 10
};

/* A text table, and a buffer for formatting its next cell. */
typedef struct summary_table {
    text_table table;
    dt_buffer cell;
} summary_table;

static void add_cell(summary_table *out, cell_alignment alignment)
{
    out->table.bytes.failed |= out->cell.failed;
    text_table_add(&out->table, (dt_string_view){out->cell.bytes, out->cell.length}, alignment);
    out->cell.length = 0;
}

static void add_text(summary_table *out, const char *text, cell_alignment alignment)
{
    text_table_add(&out->table, dt_view_string(text), alignment);
}

static void add_count(summary_table *out, double weight)
{
    if (is_count(weight))
        dt_append_uint(&out->cell, (uint64_t)weight);
    else
        dt_append_number(&out->cell, round_for_display(weight));
    add_cell(out, ALIGN_NUMBER);
}

static void add_score(summary_table *out, dt_metric metric, double value)
{
    const bool has_unit = dt_metrics[metric].task == DT_REGRESS && metric != DT_METRIC_R2 &&
                          metric != DT_METRIC_COVERAGE;
    if (isnan(value))
        dt_append_string(&out->cell, "-");
    else if (has_unit || fabs(value) >= 1000)
        dt_append_number(&out->cell, round_for_display(value));
    else
        dt_append_fixed(&out->cell, value, DECIMALS);
    add_cell(out, ALIGN_NUMBER);
}

static bool print_table(summary_table *out, dt_error *error)
{
    putchar('\n');
    const bool ok = text_table_print(&out->table, stdout, error);
    text_table_free(&out->table);
    dt_buffer_free(&out->cell);
    return ok;
}

static bool print_overall(const eval_target *target, size_t group, dt_error *error)
{
    summary_table out = {.table = {.columns = 2}};
    for (dt_metric metric = DT_METRIC_N + 1; metric < DT_METRIC_COUNT; metric++) {
        if (is_reported(metric, target) && !dt_metrics[metric].by_class) {
            add_text(&out, dt_metrics[metric].name, ALIGN_TEXT);
            add_score(&out, metric, eval_compute_metric(target, group, metric));
        }
    }
    return print_table(&out, error);
}

static bool print_classes(const eval_target *target, size_t group, dt_error *error)
{
    dt_metric metrics[DT_METRIC_COUNT];
    size_t count = 0;
    for (dt_metric metric = 0; metric < DT_METRIC_COUNT; metric++)
        if (is_reported(metric, target) && dt_metrics[metric].by_class)
            metrics[count++] = metric;

    const eval_scores *scores = &target->groups[group];
    summary_table out = {.table = {.columns = 2 + count}};
    add_text(&out, "class", ALIGN_HEADER);
    add_text(&out, "n", ALIGN_HEADER);
    for (size_t i = 0; i < count; i++)
        add_text(&out, dt_metrics[metrics[i]].name, ALIGN_HEADER);
    for (size_t row = 0; row < scores->class_count; row++) {
        const dt_class_counts *counts = &scores->classes[row];
        add_text(&out, target->labels.names[counts->label], ALIGN_TEXT);
        add_count(&out, counts->actual);
        for (size_t i = 0; i < count; i++)
            add_score(&out, metrics[i], dt_compute_class_metric(counts, metrics[i]));
    }
    add_text(&out, "(macro mean)", ALIGN_TEXT);
    add_text(&out, "", ALIGN_TEXT);
    for (size_t i = 0; i < count; i++)
        add_score(&out, metrics[i], eval_compute_metric(target, group, metrics[i]));
    return print_table(&out, error);
}

/* Whether the class names are too wide for column headings, and are replaced by letters. */
static bool needs_letters(const eval_target *target, const eval_scores *scores)
{
    size_t total_width = 0;
    size_t max_width = 0;
    for (size_t i = 0; i < scores->class_count; i++) {
        const size_t width =
            dt_get_display_width(dt_view_string(target->labels.names[scores->classes[i].label]));
        total_width += width + 2;
        max_width = DT_MAX(max_width, width);
    }
    return max_width > 3 && total_width + max_width > MAX_MATRIX_WIDTH;
}

static bool print_matrix(const eval_target *target, const eval_scores *scores, dt_error *error)
{
    const bool uses_letters = needs_letters(target, scores);
    summary_table out = {.table = {.columns = 1 + scores->class_count}};
    add_text(&out, "actual \\ predicted", ALIGN_HEADER);
    for (size_t i = 0; i < scores->class_count; i++) {
        const char letter[] = {(char)('a' + i), '\0'};
        add_text(&out, uses_letters ? letter : target->labels.names[scores->classes[i].label],
                 ALIGN_HEADER);
    }
    size_t next = 0;
    for (size_t row = 0; row < scores->class_count; row++) {
        const uint32_t actual = scores->classes[row].label;
        if (uses_letters)
            dt_append_format(&out.cell, "%c = ", (char)('a' + row));
        dt_append_string(&out.cell, target->labels.names[actual]);
        add_cell(&out, ALIGN_TEXT);
        for (size_t i = 0; i < scores->class_count; i++)
            add_count(&out, eval_read_next_cell(scores, actual, scores->classes[i].label, &next));
    }
    return print_table(&out, error);
}

/* The off-diagonal cell after `previous`, by descending count and then matrix order; or NULL. */
static const dt_confusion_cell *find_next_error(const eval_scores *scores,
                                                const dt_confusion_cell *previous)
{
    const dt_confusion_cell *best = NULL;
    for (size_t i = 0; i < scores->cell_count; i++) {
        const dt_confusion_cell *cell = &scores->cells[i];
        const bool is_later = !previous || cell->weight < previous->weight ||
                              (cell->weight == previous->weight && cell > previous);
        if (cell->actual != cell->predicted && is_later && (!best || cell->weight > best->weight))
            best = cell;
    }
    return best;
}

static bool print_frequent_errors(const eval_target *target, const eval_scores *scores,
                                  dt_error *error)
{
    const dt_confusion_cell *cell = find_next_error(scores, NULL);
    if (!cell)
        return true;
    summary_table out = {.table = {.columns = 3}};
    add_text(&out, "actual", ALIGN_HEADER);
    add_text(&out, "most often taken for", ALIGN_HEADER);
    add_text(&out, "n", ALIGN_HEADER);
    for (int i = 0; cell && i < MAX_LISTED_ERRORS; i++, cell = find_next_error(scores, cell)) {
        add_text(&out, target->labels.names[cell->actual], ALIGN_TEXT);
        add_text(&out, target->labels.names[cell->predicted], ALIGN_TEXT);
        add_count(&out, cell->weight);
    }
    return print_table(&out, error);
}

static bool print_title(const eval_request *request, const eval_input_result *source,
                        const eval_target *target, size_t group, dt_error *error)
{
    dt_buffer title = {0};
    if (request->is_per_file) {
        dt_append_printable(&title, dt_view_string(source->file));
        dt_append_string(&title, ", ");
    }
    if (source->scores.group_column) {
        dt_append_printable(&title, dt_view_string(source->scores.group_column));
        dt_append_char(&title, ' ');
        dt_append_printable(&title, dt_view_string(source->scores.groups.names[group]));
        dt_append_string(&title, ", ");
    }
    dt_append_printable(&title, dt_view_string(target->name));
    const uint64_t row_count = target->groups[group].row_count;
    dt_append_format(&title, ": %" PRIu64 " %s\n", row_count, row_count == 1 ? "row" : "rows");
    const bool ok = dt_buffer_flush(&title, stdout, error);
    dt_buffer_free(&title);
    return ok;
}

static bool print_scores(const eval_target *target, size_t group, dt_error *error)
{
    const eval_scores *scores = &target->groups[group];
    if (scores->row_count == 0)
        return true;
    if (!print_overall(target, group, error))
        return false;
    if (target->task == DT_REGRESS)
        return true;
    return print_classes(target, group, error) &&
           (scores->class_count <= MAX_DRAWN_CLASSES
                ? print_matrix(target, scores, error)
                : print_frequent_errors(target, scores, error));
}

bool eval_write_summary(const eval_request *request, const eval_input_result *source, bool is_first,
                        dt_error *error)
{
    for (size_t group = 0; group < source->scores.groups.count; group++) {
        for (size_t i = 0; i < source->scores.target_count; i++) {
            const eval_target *target = &source->scores.targets[i];
            if (!is_first || group > 0 || i > 0)
                putchar('\n');
            if (!print_title(request, source, target, group, error) ||
                !print_scores(target, group, error))
                return false;
        }
    }
    return true;
}
