#include "cmd/eval/request.h"

#include "base/memory.h"
#include "cmd/common/plot.h"
#include "cmd/eval/labels.h"
#include "number/parse.h"

/* ---- Reading -e ---- */

static bool begins_with_item(const char *text, const char *name)
{
    return strcspn(text, ",:") == strlen(name) && !strncmp(text, name, strlen(name));
}

/* DT_METRIC_COUNT if the text does not begin with one. */
static dt_metric parse_metric_name(const char *text)
{
    if (begins_with_item(text, "pinball"))
        return DT_METRIC_QUANTILE;
    dt_metric metric = 0;
    while (metric < DT_METRIC_COUNT && !begins_with_item(text, dt_metrics[metric].name))
        metric++;
    return metric;
}

/* A class name may contain commas, so it ends only before another metric's name. */
static char *find_item_end(char *item)
{
    char *end = item + strcspn(item, ",:");
    if (*end == ':')
        while (*end && (*end != ',' || parse_metric_name(end + 1) == DT_METRIC_COUNT))
            end++;
    return end;
}

static const char *get_item_label(const char *item)
{
    const char *colon = strchr(item, ':');
    return colon ? colon + 1 : NULL;
}

static bool add_metric(eval_request *request, const char *item, dt_error *error)
{
    const eval_metric requested = {item, parse_metric_name(item), get_item_label(item)};
    if (requested.metric == DT_METRIC_COUNT)
        return DT_FAIL(error, DT_BAD_USAGE,
                       "-e takes a list of metrics, or one report, not '%s'; -h lists them", item);
    if (requested.label && !dt_metrics[requested.metric].by_class)
        return DT_FAIL(error, DT_BAD_USAGE,
                       "-e %s: this metric takes no class; -h lists those that do", item);
    request->metrics[request->metric_count++] = requested;
    return true;
}

static bool parse_output_list(eval_request *request, const char *list, dt_error *error)
{
    request->metric_list = strdup(list);
    request->metrics = dt_alloc(strlen(list) + 1, sizeof *request->metrics);
    if (!request->metric_list || !request->metrics)
        return dt_fail_out_of_memory(error);
    static const struct {
        const char *name;
        eval_output output;
        dt_metric metric;
    } reports[] = {{"confusion", EVAL_CONFUSION, DT_METRIC_ACCURACY},
                   {"roc", EVAL_ROC, DT_METRIC_AUC},
                   {"pr", EVAL_PR, DT_METRIC_AUC},
                   {"calibration", EVAL_CALIBRATION, DT_METRIC_AUC},
                   {"cutoffs", EVAL_CUTOFFS, DT_METRIC_AUC},
                   {"residuals", EVAL_RESIDUALS, DT_METRIC_MSE}};
    for (size_t i = 0; i < DT_COUNT(reports); i++) {
        if (!begins_with_item(list, reports[i].name))
            continue;
        const char next = list[strlen(reports[i].name)];
        if (next == '\0' || (next == ':' && dt_metrics[reports[i].metric].by_class)) {
            request->output = reports[i].output;
            request->metrics[request->metric_count++] =
                (eval_metric){list, reports[i].metric, get_item_label(list)};
            return true;
        }
    }
    request->output = EVAL_LISTED_METRICS;
    for (char *item = request->metric_list, *next = NULL; item; item = next) {
        char *end = find_item_end(item);
        next = *end ? end + 1 : NULL;
        *end = '\0';
        if (!add_metric(request, item, error))
            return false;
    }
    return true;
}

static bool derive_options(eval_request *request, dt_error *error)
{
    eval_options *options = &request->options;
    options->uses_probabilities = options->finds_intervals = request->output == EVAL_ALL_METRICS;
    options->keeps_estimates = request->output == EVAL_RESIDUALS;
    options->default_task = options->task;
    for (size_t i = 0; i < request->metric_count; i++) {
        const dt_metric_info *kind = &dt_metrics[request->metrics[i].metric];
        options->is_requested[request->metrics[i].metric] = true;
        options->uses_probabilities |= kind->needs_probabilities;
        if (options->default_task == DT_TASK_AUTO)
            options->default_task = kind->task;
        if (kind->task != DT_TASK_AUTO && kind->task != options->default_task)
            return DT_FAIL(error, DT_BAD_USAGE, "-e %s is for %s, unlike the other options",
                           request->metrics[i].text,
                           kind->task == DT_CLASSIFY ? "classes" : "numbers");
    }
    return true;
}

static bool parse_cost(eval_request *request, const char *text, dt_error *error)
{
    if (!text)
        return true;
    const char *colon = strrchr(text, ':');
    if (!colon || !dt_parse_number(dt_view_string(colon + 1), &request->cost) ||
        !(request->cost > 0 && isfinite(request->cost)))
        return DT_FAIL(error, DT_BAD_USAGE, "-o cost takes CLASS:X, with X above 0, not '%s'",
                       text);
    request->cost_label = strndup(text, (size_t)(colon - text));
    return request->cost_label || dt_fail_out_of_memory(error);
}

static bool parse_parameters(eval_request *request, const arguments *args, dt_error *error)
{
    const bool *is_requested = request->options.is_requested;
    dt_metric_parameters *parameters = &request->options.parameters;
    const option_rule rules[] = {
        {"-G", request->output != EVAL_CONFUSION, "with -e confusion"},
        {"-o delta", is_requested[DT_METRIC_HUBER], "without -e huber"},
        {"-o quantile", is_requested[DT_METRIC_QUANTILE], "without -e quantile"},
        {"-o power", is_requested[DT_METRIC_TWEEDIE], "without -e tweedie"},
        {"-o bins", request->output == EVAL_CALIBRATION, "without -e calibration"},
        {"-o cost", request->output == EVAL_CUTOFFS, "without -e cutoffs"},
        {"-o mean", request->output == EVAL_LISTED_METRICS, "without a list of metrics in -e"},
        {"-o mean", request->is_per_file || request->options.group, "without -g or -G"},
        {"-o noheader", !request->is_plot, "with -T gnuplot"},
    };
    if (request->is_plot && request->output < EVAL_ROC)
        return DT_FAIL(error, DT_BAD_USAGE,
                       "-T gnuplot is for -e roc, pr, calibration, cutoffs or residuals");
    return reject_inapplicable_options(args, rules, DT_COUNT(rules), error) &&
           parse_number_option(args, "-o delta", 0, INFINITY, &parameters->huber_delta, error) &&
           parse_number_option(args, "-o quantile", 0, 1, &parameters->quantile, error) &&
           parse_number_option(args, "-o power", 1, 2, &parameters->tweedie_power, error) &&
           parse_count_option(args, "-o bins", 1, EVAL_MAX_BINS, &request->bin_count, error) &&
           parse_cost(request, get_option(args, "-o cost"), error);
}

bool eval_request_parse(eval_request *request, const command *cmd, dt_error *error)
{
    const arguments *args = &cmd->args;
    *request = (eval_request){
        .is_per_file = has_option(args, "-G"),
        .is_plot = is_plot_requested(args),
        .is_averaged = has_option(args, "-o mean"),
        .bin_count = 10,
        .cost = 1,
        .options = {.actual = cmd->roles.targets,
                    .predicted = get_option(args, "-Y"),
                    .group = get_option(args, "-g"),
                    .task = cmd->roles.task,
                    .weight = cmd->roles.weight,
                    .parameters = {.huber_delta = 1, .quantile = 0.5, .tweedie_power = 1.5}},
    };
    const char *output_list = get_option(args, "-e");
    if (output_list && !parse_output_list(request, output_list, error))
        return false;
    if (!parse_plot_or_format_option(args, &request->format, error) ||
        !derive_options(request, error) || !parse_parameters(request, args, error))
        return false;
    if (request->output >= EVAL_ROC) {
        const char *label = request->metrics[0].label;
        request->options.curve_label = label ? label : request->cost_label;
        request->options.ranking_use =
            request->output == EVAL_CALIBRATION ? EVAL_FOR_BINS : EVAL_FOR_CURVES;
    }
    return true;
}

void eval_request_free(eval_request *request)
{
    free(request->metric_list);
    free(request->cost_label);
    free(request->metrics);
}

/* ---- Applying the request to the scores ---- */

bool eval_metric_applies(dt_metric metric, const eval_target *target)
{
    const dt_metric_info *kind = &dt_metrics[metric];
    return (kind->task == DT_TASK_AUTO || kind->task == target->task) &&
           (!kind->needs_probabilities || target->has_probabilities) &&
           (!kind->needs_interval || target->has_interval);
}

double eval_compute_listed_metric(const eval_metric *requested, const eval_target *target,
                                  size_t group)
{
    if (!requested->label)
        return eval_compute_metric(target, group, requested->metric);
    const dt_class_counts *counts =
        eval_find_class(&target->groups[group], eval_find_label(target, requested->label));
    return counts ? dt_compute_class_metric(counts, requested->metric) : NAN;
}

static bool check_target(const eval_metric *requested, const eval_target *target, dt_error *error)
{
    if (eval_metric_applies(requested->metric, target))
        return true;
    if (dt_metrics[requested->metric].needs_interval && target->task == DT_REGRESS)
        return DT_FAIL(
            error, DT_BAD_DATA,
            "column '%s': -e %s needs the columns lower_%s and upper_%s; train with -o interval",
            target->name, requested->text, target->name, target->name);
    if (dt_metrics[requested->metric].task == target->task)
        return DT_FAIL(error, DT_BAD_DATA,
                       "column '%s': -e %s needs probabilities; run dt-predict or dt-cv with -p",
                       target->name, requested->text);
    const bool classes = target->task == DT_CLASSIFY;
    return DT_FAIL(error, DT_BAD_USAGE,
                   "column '%s': -e %s is not for %s; choose another metric, or use -t %s",
                   target->name, requested->text, classes ? "classes" : "numbers",
                   classes ? "regress" : "classify");
}

static bool check_metric(const eval_metric *requested, const eval_input_result *sources,
                         size_t count, dt_error *error)
{
    bool is_label_known = !requested->label;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < sources[i].scores.target_count; k++) {
            const eval_target *target = &sources[i].scores.targets[k];
            if (!check_target(requested, target, error))
                return false;
            is_label_known =
                is_label_known || eval_find_label(target, requested->label) != DT_NO_ID;
        }
    }
    return is_label_known ||
           DT_FAIL(error, DT_BAD_USAGE, "-e %s: there is no class '%s'; without -e, all are listed",
                   requested->text, requested->label);
}

/* With more than two classes, one-vs-rest counts do not tell which class a false positive has. */
static bool check_cost(const eval_request *request, const eval_input_result *sources, size_t count,
                       dt_error *error)
{
    const char *label = request->metrics[0].label;
    for (const eval_input_result *source = sources; source < sources + count; source++) {
        for (size_t i = 0; i < source->scores.target_count; i++) {
            const eval_target *target = &source->scores.targets[i];
            if (eval_find_label(target, request->cost_label) == DT_NO_ID)
                return DT_FAIL(error, DT_BAD_USAGE, "-o cost: column '%s' has no class '%s'",
                               target->name, request->cost_label);
            if (label &&
                eval_find_label(target, label) != eval_find_label(target, request->cost_label) &&
                target->labels.count > 2)
                return DT_FAIL(
                    error, DT_BAD_USAGE,
                    "with more than two classes, -e cutoffs and -o cost must name the same one");
        }
    }
    return true;
}

bool eval_request_check(const eval_request *request, const eval_input_result *sources, size_t count,
                        dt_error *error)
{
    for (size_t i = 0; i < request->metric_count; i++)
        if (!check_metric(&request->metrics[i], sources, count, error))
            return false;
    if (request->output == EVAL_CONFUSION && sources[0].scores.target_count > 1)
        return DT_FAIL(error, DT_BAD_USAGE, "-e confusion is for one target; choose it with -y");
    return !request->cost_label || check_cost(request, sources, count, error);
}
