#include "cmd/eval/means.h"

#include "base/memory.h"

/* Writes the mean and the standard error over all groups of `sources`, by Welford's algorithm. */
static void write_mean(report *out, const eval_metric *metric, const eval_input_result *sources,
                       size_t count, size_t target_index, const dt_context *context)
{
    double mean = 0, sum_of_squares = 0, value_count = 0;
    size_t undefined_count = 0;
    for (const eval_input_result *source = sources; source < sources + count; source++) {
        for (size_t group = 0; group < source->scores.groups.count; group++) {
            const double value =
                eval_compute_listed_metric(metric, &source->scores.targets[target_index], group);
            undefined_count += isnan(value) != 0;
            if (isnan(value))
                continue;
            const double deviation = value - mean;
            mean += deviation / ++value_count;
            sum_of_squares += deviation * (value - mean);
        }
    }
    if (undefined_count > 0)
        dt_emit_note(context,
                     "%s is undefined in %zu of the groups or files, which its mean leaves out",
                     metric->text, undefined_count);
    report_number(out, value_count > 0 ? mean : NAN);
    report_number(out,
                  value_count > 1 ? sqrt(sum_of_squares / (value_count - 1) / value_count) : NAN);
}

static bool check_same_targets(const eval_input_result *sources, size_t count, dt_error *error)
{
    const eval_result *first = &sources[0].scores;
    for (const eval_input_result *source = sources; source < sources + count; source++) {
        bool is_same = source->scores.target_count == first->target_count;
        for (size_t i = 0; is_same && i < first->target_count; i++)
            is_same = !strcmp(source->scores.targets[i].name, first->targets[i].name);
        if (!is_same)
            return DT_FAIL(
                error, DT_BAD_DATA,
                "%s: the targets differ from those of %s, so -o mean cannot average them",
                source->file, sources[0].file);
    }
    return true;
}

/* Returns the NUL-separated names METRIC_se, to which `columns` then points. */
static char *name_metric_columns(const eval_request *request, const char **columns)
{
    dt_buffer buffer = {0};
    for (size_t i = 0; i < request->metric_count; i++) {
        dt_append_format(&buffer, "%s_se", request->metrics[i].text);
        dt_append_char(&buffer, '\0');
    }
    char *names = dt_buffer_release(&buffer);
    for (size_t i = 0, offset = 0; names && i < request->metric_count; i++) {
        columns[2 * i] = request->metrics[i].text;
        columns[2 * i + 1] = names + offset;
        offset += strlen(names + offset) + 1;
    }
    return names;
}

bool eval_write_means(command *cmd, const eval_request *request, const eval_input_result *sources,
                      size_t count, dt_error *error)
{
    const bool names_file = request->is_per_file && request->options.group;
    const size_t sources_per_row = names_file ? 1 : count;
    if (!check_same_targets(sources, sources_per_row, error))
        return false;
    bool names_target = false;
    for (size_t i = 0; i < count; i++)
        names_target |= sources[i].scores.target_count > 1;
    const size_t key_count = (size_t)names_file + names_target;
    const size_t column_count = key_count + 2 * request->metric_count;
    const char **columns = dt_alloc(column_count, sizeof *columns);
    char *names = columns ? name_metric_columns(request, columns + key_count) : NULL;
    if (!names) {
        free(columns);
        return dt_fail_out_of_memory(error);
    }
    for (size_t i = 0; i < key_count; i++)
        columns[i] = i == 0 && names_file ? "file" : "target";
    report *out = report_begin(cmd, request->format, columns, column_count, error);
    for (const eval_input_result *source = sources; out && source < sources + count;
         source += sources_per_row) {
        for (size_t target = 0; target < source->scores.target_count; target++) {
            if (names_file)
                report_string(out, source->file);
            if (names_target)
                report_string(out, source->scores.targets[target].name);
            for (size_t i = 0; i < request->metric_count; i++)
                write_mean(out, &request->metrics[i], source, sources_per_row, target,
                           &cmd->context);
        }
    }
    const bool ok = out && report_end(out, error);
    free(names);
    free(columns);
    return ok;
}
