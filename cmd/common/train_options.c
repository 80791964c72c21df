#include "cmd/common/train_options.h"

#include "number/parse.h"
#include "train/settings.h"

#include <math.h>

/* -P METHOD, where ccp is spelled ccp=ALPHA. */
static bool parse_pruning(const dt_setting *setting, const char *text, dt_settings *settings,
                          dt_error *error)
{
    if (dt_starts_with(dt_view_string(text), dt_view_string("ccp="))) {
        settings->pruning = DT_PRUNE_CCP;
        const char *alpha = strchr(text, '=') + 1;
        if (dt_parse_number(dt_view_string(alpha), &settings->alpha) && isfinite(settings->alpha) &&
            settings->alpha >= 0)
            return true;
        return DT_FAIL(error, DT_BAD_USAGE, "-P ccp takes a number of at least 0, not '%s'", alpha);
    }
    for (dt_pruning pruning = DT_PRUNE_NONE; pruning <= (unsigned)setting->max; pruning++) {
        settings->pruning = pruning;
        if (pruning != DT_PRUNE_CCP && !strcmp(text, setting->choices[pruning]))
            return true;
    }
    return DT_FAIL(error, DT_BAD_USAGE, "there is no -P %s; -h lists the methods", text);
}

/* For every type but strings and paths. The option was given. */
static bool parse_value(const arguments *args, const dt_setting *setting, double *value,
                        dt_error *error)
{
    const char *name = setting->option;
    const double max = setting->max > 0 ? setting->max : INFINITY;
    const uint32_t min_integer = (uint32_t)setting->min;
    uint32_t integer = setting->type == DT_SETTING_FLAG;
    size_t index = 0;
    bool ok = true;
    if (setting->type == DT_SETTING_NUMBER_LIMIT && strcmp(get_option(args, name), "none") == 0) {
        *value = INFINITY;
        return true;
    }
    if (setting->type == DT_SETTING_NUMBER || setting->type == DT_SETTING_NUMBER_LIMIT ||
        (setting->type == DT_SETTING_LOWER_LIMIT && strcmp(get_option(args, name), "none") != 0))
        return parse_number_option(args, name, setting->min, max, value, error);
    if (setting->type == DT_SETTING_INTEGER)
        ok = parse_count_option(args, name, min_integer, (uint32_t)fmin(max, INT32_MAX), &integer,
                                error);
    if (setting->type == DT_SETTING_UPPER_LIMIT)
        ok = parse_limit_option(args, name, min_integer, &integer, error);
    if (setting->type == DT_SETTING_CHOICE)
        ok = parse_choice_option(args, name, setting->choices, (size_t)max + 1, &index, error);
    *value = setting->type == DT_SETTING_CHOICE ? (double)index : integer;
    return ok;
}

static bool parse_setting(const arguments *args, const dt_setting *setting, dt_settings *settings,
                          dt_error *error)
{
    const char *text = get_option(args, setting->option);
    double value = 0;
    if (setting->offset == offsetof(dt_settings, pruning))
        return parse_pruning(setting, text, settings, error);
    if (setting->type == DT_SETTING_STRING || setting->type == DT_SETTING_PATH)
        memcpy((char *)settings + setting->offset, &text, sizeof text);
    else if (parse_value(args, setting, &value, error))
        dt_set_setting(settings, setting, value);
    else
        return false;
    return true;
}

bool parse_setting_option(const arguments *args, const char *name, dt_settings *settings,
                          dt_error *error)
{
    for (const dt_setting *setting = dt_setting_table; setting->option; setting++)
        if (!strcmp(setting->option, name) && has_option(args, name))
            return parse_setting(args, setting, settings, error);
    return true;
}

static bool parse_settings(const arguments *args, dt_settings *settings, dt_error *error)
{
    /* dt_settings_check() cannot detect an inapplicable option given with its default value. */
    for (const dt_setting *setting = dt_setting_table; setting->option; setting++)
        if (has_option(args, setting->option) &&
            !(parse_setting(args, setting, settings, error) &&
              dt_check_setting_applies(setting, settings->algorithm, error)))
            return false;
    const option_rule rules[] = {
        {"-o cf", settings->pruning == DT_PRUNE_PESSIMISTIC, "without -P pessimistic"},
        {"-o quantile", settings->criterion == DT_QUANTILE, "without -c quantile"},
        {"-o power", settings->criterion == DT_TWEEDIE, "without -c tweedie"},
        {"-o patience", settings->validation_csv || settings->holdout > 0,
         "without -o valid or -o holdout"},
    };
    return reject_inapplicable_options(args, rules, DT_COUNT(rules), error) &&
           check_exclusive_options(args, "-o multiway", "-o binary", error) &&
           dt_settings_check(settings, error);
}

/* id3 and c45 imply classification through their default criteria. */
static bool infer_task(const dt_settings *settings, dt_task *task, dt_error *error)
{
    if (settings->criterion == DT_CRITERION_AUTO)
        return true;
    const dt_task implied =
        dt_is_regression_criterion(settings->criterion) ? DT_REGRESS : DT_CLASSIFY;
    if (*task != DT_TASK_AUTO && *task != implied)
        return DT_FAIL(
            error, DT_BAD_USAGE, "%s with %s predicts %s; leave out -t, or change -a or -c",
            dt_algorithm_names[settings->algorithm], dt_criterion_names[settings->criterion],
            implied == DT_CLASSIFY ? "classes" : "numbers");
    *task = implied;
    return true;
}

bool parse_training_settings(command *cmd, dt_settings *settings, dt_error *error)
{
    size_t algorithm = DT_CART;
    if (!parse_choice_option(&cmd->args, "-a", dt_algorithm_names, DT_COUNT(dt_algorithm_names),
                             &algorithm, error))
        return false;
    *settings = dt_settings_default((dt_algorithm)algorithm);
    settings->seed = cmd->seed;
    cmd->roles.group = get_option(&cmd->args, "-g");
    cmd->roles.in_order = has_option(&cmd->args, "-i");
    return parse_settings(&cmd->args, settings, error) &&
           infer_task(settings, &cmd->roles.task, error);
}
