#include "export/onnx.h"

#include "base/error.h"
#include "base/memory.h"
#include "export/level_aliases.h"
#include "export/onnx_trees.h"
#include "model/decision.h"
#include "model/interval.h"
#include "number/parse.h"
#include "schema/calendar.h"

/* ---- Inputs ---- */

/* The keys and values of a LabelEncoder, which matches strings exactly. */
typedef struct level_map {
    dt_string_table strings;
    int64_t *levels;
    size_t capacity;
    dt_buffer text;
} level_map;

/* Maps `key`, with its first `upper_count` bytes in upper case, unless that is mapped already. */
static void add_level_key(level_map *map, dt_string_view key, size_t upper_count, uint32_t level)
{
    map->text.length = 0;
    dt_append_view(&map->text, key);
    for (size_t i = 0; !map->text.failed && i < DT_MIN(upper_count, key.length); i++)
        if (dt_is_letter(key.bytes[i]))
            map->text.bytes[i] = (char)(dt_to_lower(key.bytes[i]) - 'a' + 'A');
    const size_t count = map->strings.strings.count;
    const bool ok = !map->text.failed && DT_RESERVE(map->levels, map->capacity, count + 1);
    const uint32_t id =
        ok ? dt_string_table_add(&map->strings, (dt_string_view){map->text.bytes, key.length})
           : DT_NO_ID;
    map->text.failed |= id == DT_NO_ID;
    if (id == count)
        map->levels[id] = level;
}

/* Level indices of shape [N], with level_count for any other string. */
static dt_onnx_value encode_levels(dt_onnx_graph *graph, const dt_column *column,
                                   const dt_level_keys *keys, dt_onnx_value input)
{
    level_map map = {0};
    for (uint32_t level = 0; level < column->level_count; level++)
        add_level_key(&map, dt_view_string(column->levels[level]), 0, level);
    const size_t upper_counts[] = {0, 1, SIZE_MAX};
    for (size_t id = 0; id < keys->table.strings.count; id++)
        for (size_t i = 0; i < (keys->lowers ? DT_COUNT(upper_counts) : 1); i++)
            add_level_key(&map, dt_string_list_get(&keys->table.strings, id), upper_counts[i],
                          keys->levels[id]);
    const size_t count = map.strings.strings.count;
    dt_string_view *strings = dt_alloc(count, sizeof *strings);
    graph->bytes.failed |= !strings || map.text.failed;
    for (size_t i = 0; strings && i < count; i++)
        strings[i] = dt_string_list_get(&map.strings.strings, i);
    const dt_onnx_value levels = dt_onnx_add_node(
        graph,
        &(dt_onnx_node){DT_ONNX_CALL("LabelEncoder", input), .is_ml = true,
                        .attributes = {{"keys_strings", DT_ONNX_LIST,
                                        .array = {DT_ONNX_STRING, strings, strings ? count : 0, 0}},
                                       {"values_int64s", DT_ONNX_LIST,
                                        .array = {DT_ONNX_INT64, map.levels, count, 0}},
                                       {"default_int64", .integer = column->level_count}}});
    free(strings);
    free(map.levels);
    dt_buffer_free(&map.text);
    dt_string_table_free(&map.strings);
    return DT_ONNX_APPLY(graph, "Squeeze", levels, dt_onnx_add_integer(graph, 1));
}

/* Replaces the numbers that -M declared missing by NaN. */
static dt_onnx_value mask_missing(dt_onnx_graph *graph, const dt_string_list *missing_keys,
                                  dt_onnx_value input)
{
    for (size_t i = 0; i < missing_keys->count; i++) {
        double number;
        if (!dt_parse_number(dt_string_list_get(missing_keys, i), &number) || isnan(number))
            continue;
        const dt_onnx_value is_missing =
            DT_ONNX_APPLY(graph, "Equal", input, dt_onnx_add_number(graph, number));
        input = DT_ONNX_APPLY(graph, "Where", is_missing, dt_onnx_add_number(graph, NAN), input);
    }
    return input;
}

static dt_onnx_value add_cast(dt_onnx_graph *graph, dt_onnx_value value, dt_onnx_type type)
{
    return dt_onnx_add_node(graph, &(dt_onnx_node){DT_ONNX_CALL("Cast", value),
                                                   .attributes = {{"to", .integer = type}}});
}

/* Each calendar field is periodic, so it is looked up in a table of one period. */
static dt_onnx_value derive_calendar_field(dt_onnx_graph *graph, const dt_column *column,
                                           dt_onnx_value seconds)
{
    enum {
        GREGORIAN_CYCLE_DAYS = 146097
    };
    const bool is_weekday = column->field == DT_WEEKDAY;
    const double unit = column->field == DT_HOUR ? 3600 : 86400;
    const size_t period = column->field == DT_HOUR ? 24
                          : is_weekday             ? DT_WEEKDAY_COUNT
                                                   : GREGORIAN_CYCLE_DAYS;
    uint8_t *table = dt_alloc(period, 1);
    graph->bytes.failed |= !table;
    for (size_t i = 0; table && i < period; i++) {
        const int value = dt_get_calendar_value(column->field, (double)i * unit);
        const int entry = is_weekday ? dt_find_weekday_level(column, value) : value;
        table[i] = (uint8_t)(entry < 0 ? column->level_count : (uint32_t)entry);
    }
    dt_onnx_value field =
        dt_onnx_add_constant(graph, (dt_onnx_array){DT_ONNX_UINT8, table, period, 0});
    free(table);
    const dt_onnx_value has_begun = DT_ONNX_APPLY(graph, "GreaterOrEqual", seconds,
                                                  dt_onnx_add_number(graph, DT_CALENDAR_BEGIN));
    const dt_onnx_value has_not_ended =
        DT_ONNX_APPLY(graph, "Less", seconds, dt_onnx_add_number(graph, DT_CALENDAR_END));
    const dt_onnx_value is_valid = DT_ONNX_APPLY(graph, "And", has_begun, has_not_ended);
    seconds = DT_ONNX_APPLY(graph, "Where", is_valid, seconds, dt_onnx_add_number(graph, 0));
    dt_onnx_value index = DT_ONNX_APPLY(graph, "Div", seconds, dt_onnx_add_number(graph, unit));
    index = add_cast(graph, DT_ONNX_APPLY(graph, "Floor", index), DT_ONNX_INT64);
    index = DT_ONNX_APPLY(graph, "Mod", index, dt_onnx_add_integer(graph, (int64_t)period));
    field = add_cast(graph, DT_ONNX_APPLY(graph, "Gather", field, index), DT_ONNX_DOUBLE);
    field =
        DT_ONNX_APPLY(graph, "Where", is_valid, field,
                      dt_onnx_add_number(graph, is_weekday ? (double)column->level_count : NAN));
    if (!is_weekday)
        return field;
    field = add_cast(graph, field, DT_ONNX_INT64);
    return DT_ONNX_APPLY(graph, "Squeeze", field, dt_onnx_add_integer(graph, 1));
}

/* Sets `features` as dt_onnx_add_trees() takes them. */
static bool add_inputs(dt_onnx_graph *graph, const dt_schema *schema, const dt_level_keys *keys,
                       dt_onnx_value *features, dt_error *error)
{
    bool has_input = false;
    for (uint32_t i = 0; i < schema->feature_count; i++) {
        const dt_column *column = &schema->columns[i];
        features[i] =
            !keys[i].is_used || column->field
                ? DT_NO_ID
                : dt_onnx_add_input(graph, column->name,
                                    column->type == DT_CATEGORY ? DT_ONNX_STRING : DT_ONNX_DOUBLE);
        has_input |= keys[i].is_used;
    }
    dt_string_list missing_keys = {0};
    const bool ok = has_input ? dt_list_missing_keys(schema, &missing_keys, error)
                              : DT_FAIL(error, DT_BAD_DATA,
                                        "-T onnx: the model has no split, so a graph would have no "
                                        "input; use its constant prediction, which dt-show prints");
    for (uint32_t i = 0; ok && i < schema->feature_count; i++) {
        if (keys[i].is_used && schema->columns[i].field)
            features[i] = derive_calendar_field(graph, &schema->columns[i],
                                                features[schema->columns[i].source]);
        else if (keys[i].is_used && schema->columns[i].type == DT_CATEGORY)
            features[i] = encode_levels(graph, &schema->columns[i], &keys[i], features[i]);
        else if (keys[i].is_used && schema->columns[i].type == DT_NUMBER)
            features[i] = mask_missing(graph, &missing_keys, features[i]);
    }
    dt_string_list_free(&missing_keys);
    return ok;
}

/* ---- Outputs ---- */

static dt_onnx_value slice_columns(dt_onnx_graph *graph, dt_onnx_value matrix, uint32_t begin,
                                   uint32_t end)
{
    /* One statement each, so that the constants are numbered alike under every compiler. */
    const dt_onnx_value starts = dt_onnx_add_integer(graph, begin);
    const dt_onnx_value ends = dt_onnx_add_integer(graph, end);
    return DT_ONNX_APPLY(graph, "Slice", matrix, starts, ends, dt_onnx_add_integer(graph, 1));
}

static dt_onnx_value slice_target(dt_onnx_graph *graph, const dt_schema *schema,
                                  dt_onnx_value scores, uint32_t target)
{
    return slice_columns(graph, scores, dt_get_first_output(schema, target),
                         dt_get_first_output(schema, target + 1));
}

static dt_onnx_value compute_probabilities(dt_onnx_graph *graph, const dt_model *model,
                                           dt_onnx_value scores)
{
    return model->transform == DT_TRANSFORM_SOFTMAX ? DT_ONNX_APPLY(graph, "Softmax", scores)
                                                    : scores;
}

/* The index of the class that dt_decide_class() gives. */
static dt_onnx_value decide_class(dt_onnx_graph *graph, const dt_model *model, dt_onnx_value scores)
{
    const dt_decision decision = dt_get_decision(model);
    if (dt_has_decision(model))
        scores = compute_probabilities(graph, model, scores);
    if (decision.has_cutoff) {
        scores = slice_columns(graph, scores, decision.cutoff_class, decision.cutoff_class + 1);
        const dt_onnx_value cutoff = dt_onnx_add_number(graph, decision.cutoff);
        return add_cast(graph,
                        DT_ONNX_APPLY(graph, decision.cutoff_class == 1 ? "GreaterOrEqual" : "Less",
                                      scores, cutoff),
                        DT_ONNX_INT64);
    }
    const dt_onnx_array costs = {DT_ONNX_DOUBLE, decision.costs, dt_count_outputs(model->schema),
                                 0};
    if (decision.costs)
        scores = DT_ONNX_APPLY(graph, "Mul", scores, dt_onnx_add_constant(graph, costs));
    return dt_onnx_add_node(graph, &(dt_onnx_node){DT_ONNX_CALL("ArgMax", scores),
                                                   .attributes = {{"axis", .integer = 1}}});
}

static void add_label(dt_onnx_graph *graph, const dt_column *target, dt_onnx_value index)
{
    dt_string_view *classes = dt_alloc(target->level_count, sizeof *classes);
    graph->bytes.failed |= !classes;
    if (!classes)
        return;
    for (uint32_t i = 0; i < target->level_count; i++)
        classes[i] = dt_view_string(target->levels[i]);
    const dt_onnx_value labels = dt_onnx_add_constant(
        graph, (dt_onnx_array){DT_ONNX_STRING, classes, target->level_count, 0});

    dt_onnx_add_output(graph, "predicted_", target->name,
                       DT_ONNX_APPLY(graph, "Gather", labels, index), DT_ONNX_STRING, 1);
    free(classes);
}

/* The outputs of dt_compute_bounds(). */
static void add_bounds(dt_onnx_graph *graph, const dt_model *model, const dt_onnx_value *features,
                       dt_onnx_value estimate)
{
    const dt_interval *interval = &model->interval;
    const dt_model scale_model = {
        .schema = model->schema, .trees = interval->trees, .tree_count = interval->tree_count};
    dt_onnx_value scale = dt_onnx_add_trees(graph, &scale_model, features);
    scale =
        DT_ONNX_APPLY(graph, "Div", scale, dt_onnx_add_number(graph, (double)interval->tree_count));
    const dt_onnx_value minimum =
        interval->floor == DT_FLOOR_ZERO
            ? DT_ONNX_APPLY(graph, "Min", estimate, dt_onnx_add_number(graph, 0))
            : dt_onnx_add_number(graph, -INFINITY);
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        const double *factors = is_upper ? interval->upper.items : interval->lower.items;
        dt_onnx_value factor = dt_onnx_add_number(graph, factors[0]);
        for (size_t i = 0; i < interval->edges.count; i++) {
            const dt_onnx_value is_above = DT_ONNX_APPLY(
                graph, "Greater", estimate, dt_onnx_add_number(graph, interval->edges.items[i]));
            factor = DT_ONNX_APPLY(graph, "Where", is_above,
                                   dt_onnx_add_number(graph, factors[i + 1]), factor);
        }
        const dt_onnx_value bound =
            DT_ONNX_APPLY(graph, "Add", estimate, DT_ONNX_APPLY(graph, "Mul", scale, factor));
        dt_onnx_add_output(graph, is_upper ? "upper_" : "lower_",
                           dt_get_target_column(model->schema, 0)->name,
                           DT_ONNX_APPLY(graph, "Max", bound, minimum), DT_ONNX_DOUBLE, 1);
    }
}

/* NaN where the exposure is negative or missing. */
static dt_onnx_value multiply_by_exposure(dt_onnx_graph *graph, dt_onnx_value rates,
                                          dt_onnx_value exposure)
{
    const dt_onnx_value is_negative =
        DT_ONNX_APPLY(graph, "Less", exposure, dt_onnx_add_number(graph, 0));
    exposure = DT_ONNX_APPLY(graph, "Where", is_negative, dt_onnx_add_number(graph, NAN), exposure);
    return DT_ONNX_APPLY(graph, "Mul", rates, exposure);
}

static void add_outputs(dt_onnx_graph *graph, const dt_model *model, const dt_onnx_value *features)
{
    const uint32_t offset = dt_find_offset_feature(model->schema);
    dt_onnx_value scores = dt_onnx_add_trees(graph, model, features);
    const dt_schema *schema = model->schema;
    if (model->aggregation == DT_AGGREGATE_MEAN)
        scores = DT_ONNX_APPLY(graph, "Div", scores,
                               dt_onnx_add_number(graph, (double)model->tree_count));
    if (model->transform == DT_TRANSFORM_EXP)
        scores = DT_ONNX_APPLY(graph, "Exp", scores);
    if (offset != DT_NO_OFFSET)
        scores = multiply_by_exposure(graph, scores, features[offset]);
    for (uint32_t i = 0; i < schema->target_count; i++) {
        const dt_column *target = dt_get_target_column(schema, i);
        const dt_onnx_value outputs = slice_target(graph, schema, scores, i);
        if (schema->task == DT_CLASSIFY)
            add_label(graph, target, decide_class(graph, model, outputs));
        else
            dt_onnx_add_output(graph, "estimated_", target->name, outputs, DT_ONNX_DOUBLE, 1);
    }
    if (dt_has_interval(model))
        add_bounds(graph, model, features, scores);
    for (uint32_t i = 0; schema->task == DT_CLASSIFY && i < schema->target_count; i++) {
        const dt_column *target = dt_get_target_column(schema, i);
        const dt_onnx_value outputs =
            compute_probabilities(graph, model, slice_target(graph, schema, scores, i));
        dt_onnx_add_output(graph, "probabilities_", target->name, outputs, DT_ONNX_DOUBLE,
                           target->level_count);
    }
}

bool dt_export_onnx(const dt_model *model, const dt_export_options *options, FILE *out,
                    dt_error *error)
{
    if (options->terminal_width > 0)
        return DT_FAIL(error, DT_BAD_USAGE,
                       "-T onnx is binary; redirect it to a file, as in > model.onnx");
    for (size_t i = 0; i < model->tree_count; i++)
        if (dt_has_fractional_nodes(&model->trees[i]))
            return DT_FAIL(error, DT_BAD_USAGE,
                           "-T onnx: ONNX cannot send a missing value down every branch, as -a c45 "
                           "does; use -T c, or train with -a cart");
    dt_onnx_graph graph = {0};
    dt_level_keys *keys = dt_level_keys_new(model, true, error);
    dt_onnx_value *features = dt_alloc(model->schema->feature_count, sizeof *features);
    bool ok = keys && (features || dt_fail_out_of_memory(error)) &&
              add_inputs(&graph, model->schema, keys, features, error);
    if (ok) {
        add_outputs(&graph, model, features);
        ok = dt_onnx_write(&graph, out, error);
    }
    free(features);
    dt_level_keys_free(keys, model->schema);
    dt_onnx_graph_free(&graph);
    return ok;
}
