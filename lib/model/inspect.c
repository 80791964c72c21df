/* The model getters of dt.h: what a caller needs to encode rows and to decode outputs. */
#include "dt.h"

#include "model/decision.h"
#include "model/traverse.h"

#include <stdlib.h>

static const dt_column *find_feature(const dt_model *model, size_t feature)
{
    return feature < dt_count_inputs(model->schema) ? &model->schema->columns[feature] : NULL;
}

static const dt_column *find_target(const dt_model *model, size_t target)
{
    const dt_schema *schema = model->schema;
    return target < schema->target_count ? dt_get_target_column(schema, (uint32_t)target) : NULL;
}

static dt_column_info describe_column(const dt_column *column)
{
    if (!column)
        return (dt_column_info){0};
    return (dt_column_info){.name = column->name,
                            .is_date = column->type == DT_DATE,
                            .level_count = column->level_count,
                            .levels = (const char *const *)column->levels};
}

dt_model_info dt_model_describe(const dt_model *model)
{
    const dt_schema *schema = model->schema;
    return (dt_model_info){.algorithm = model->algorithm,
                           .task = schema->task,
                           .trees = model->tree_count,
                           .features = dt_count_inputs(schema),
                           .targets = schema->target_count,
                           .outputs = dt_count_outputs(schema)};
}

dt_column_info dt_model_feature(const dt_model *model, size_t feature)
{
    return describe_column(find_feature(model, feature));
}

dt_column_info dt_model_target(const dt_model *model, size_t target)
{
    return describe_column(find_target(model, target));
}

static int compare_to_level(const void *text, const void *level)
{
    return strcmp(text, *(char *const *)level);
}

double dt_model_level(const dt_model *model, size_t feature, const char *level)
{
    const dt_column *column = find_feature(model, feature);
    if (!column || !level || column->level_count == 0)
        return NAN;
    char *const *found = bsearch(level, column->levels, column->level_count, sizeof *column->levels,
                                 compare_to_level);
    return found ? (double)(found - column->levels) : NAN;
}

const char *dt_model_class(const dt_model *model, size_t target, const double *outputs)
{
    const dt_column *column = find_target(model, target);
    if (!column || model->schema->task != DT_CLASSIFY)
        return NULL;
    const uint32_t first = dt_get_first_output(model->schema, (uint32_t)target);
    const dt_decision decision = dt_get_decision(model);
    return column->levels[dt_decide_class(&decision, &outputs[first], column->level_count)];
}
