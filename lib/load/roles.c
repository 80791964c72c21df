#include "load/roles.h"

#include "base/error.h"
#include "base/memory.h"
#include "csv/columns.h"

/* One flag for each option that names columns. */
enum {
    IN_TARGETS = 1,
    IN_FEATURES = 2,
    IN_EXCLUDED = 4,
    IN_CATEGORIES = 8,
    IN_KEPT = 16,
    IS_WEIGHT = 32,
    IS_OFFSET = 64,
    IS_GROUP = 128
};

typedef struct role_options {
    const char *const *names;
    uint32_t column_count;
    uint8_t *flags; /* indexed by file column */
    dt_column_selection targets;
    bool has_feature_list;
} role_options;

static bool parse_column_list(role_options *parsed, const char *list, const char *option,
                              uint8_t bit, dt_error *error)
{
    dt_column_selection selection = {0};
    if (!dt_select_columns(list, parsed->names, parsed->column_count, option, &selection, error))
        return false;
    for (uint32_t i = 0; i < selection.count; i++)
        parsed->flags[selection.columns[i]] |= bit;
    if (bit == IN_TARGETS)
        parsed->targets = selection;
    else
        free(selection.columns);
    return true;
}

static bool parse_single_column(role_options *parsed, const char *name, const char *option,
                                uint8_t bit, dt_error *error)
{
    uint32_t column;
    if (!name)
        return true;
    if (!dt_select_column(name, parsed->names, parsed->column_count, option, &column, error))
        return false;
    parsed->flags[column] |= bit;
    return true;
}

/* The default target is the last column that is not excluded and has no other role. */
static bool select_default_target(role_options *parsed, const dt_context *context, dt_error *error)
{
    uint32_t end = parsed->column_count;
    while (end > 0 && parsed->flags[end - 1] & (IN_EXCLUDED | IS_WEIGHT | IS_OFFSET | IS_GROUP))
        end--;
    if (end == 0)
        return DT_FAIL(error, DT_BAD_USAGE, "no column is left to be the target; name one with -y");
    if (end < parsed->column_count)
        dt_emit_note(context, "the target is '%s', the last column in use; -y names another",
                     parsed->names[end - 1]);
    free(parsed->targets.columns);
    parsed->targets = (dt_column_selection){dt_alloc(1, sizeof(uint32_t)), 1};
    if (!parsed->targets.columns)
        return dt_fail_out_of_memory(error);
    parsed->targets.columns[0] = end - 1;
    parsed->flags[end - 1] |= IN_TARGETS;
    return true;
}

static bool check_conflicts(const role_options *parsed, dt_error *error)
{
    static const struct {
        uint8_t options;
        const char *message;
    } conflicts[] = {
        {IN_TARGETS | IN_EXCLUDED, "a target, but -x leaves it out"},
        {IN_TARGETS | IN_FEATURES, "a target, so -f cannot make it a feature; -y names the target"},
        {IN_TARGETS | IS_WEIGHT, "a target, so -w cannot make it the weight"},
        {IS_WEIGHT | IN_FEATURES, "the weight, so -f cannot make it a feature"},
        {IS_WEIGHT | IN_CATEGORIES, "the weight, so -C cannot make it categories"},
        {IS_GROUP | IN_TARGETS, "a target, so -g cannot make it the group"},
        {IS_GROUP | IS_WEIGHT, "the weight, so -g cannot make it the group"},
        {IS_GROUP | IN_FEATURES, "the group, so -f cannot make it a feature"},
        {IS_GROUP | IN_KEPT, "the group, so -o keep cannot make it a feature"},
        {IS_OFFSET | IN_TARGETS, "a target, so it cannot be the offset"},
        {IS_OFFSET | IN_EXCLUDED, "the offset, but -x leaves it out"},
        {IS_OFFSET | IN_FEATURES, "the offset, so -f cannot make it a feature"},
        {IS_OFFSET | IN_CATEGORIES, "the offset, so -C cannot make it categories"},
        {IS_OFFSET | IS_WEIGHT, "the weight, so it cannot be the offset"},
        {IS_OFFSET | IS_GROUP, "the group, so it cannot be the offset"},
        {IN_KEPT | IN_EXCLUDED, "to be kept, but -x leaves it out"},
    };
    for (uint32_t column = 0; column < parsed->column_count; column++) {
        for (size_t i = 0; i < DT_COUNT(conflicts); i++) {
            if ((parsed->flags[column] & conflicts[i].options) == conflicts[i].options)
                return DT_FAIL(error, DT_BAD_USAGE, "column '%s' is %s", parsed->names[column],
                               conflicts[i].message);
        }
    }
    return true;
}

static void add_column(dt_table_builder *builder, const role_options *parsed, uint32_t position,
                       dt_role role)
{
    const uint8_t options = parsed->flags[position];
    builder->columns[builder->column_count++] = (dt_builder_column){
        .name = parsed->names[position],
        .role = role,
        .is_forced_categorical = options & (IN_CATEGORIES | IS_GROUP) ||
                                 (role == DT_TARGET && builder->task == DT_CLASSIFY),
        .is_required = role != DT_FEATURE || builder->csv.exact ||
                       options & (IN_FEATURES | IN_CATEGORIES | IN_KEPT | IS_OFFSET),
        .is_offset = options & IS_OFFSET,
        .column.position = position,
    };
}

static void add_columns(dt_table_builder *builder, const role_options *parsed)
{
    for (uint32_t position = 0; position < parsed->column_count; position++) {
        const uint8_t options = parsed->flags[position];
        const bool is_listed =
            !parsed->has_feature_list || options & (IN_FEATURES | IN_KEPT | IS_OFFSET);
        if (is_listed && !(options & (IN_TARGETS | IN_EXCLUDED | IS_WEIGHT | IS_GROUP)))
            add_column(builder, parsed, position, DT_FEATURE);
    }
    builder->feature_count = builder->column_count;
    builder->target_count = parsed->targets.count;
    for (uint32_t i = 0; i < parsed->targets.count; i++)
        add_column(builder, parsed, parsed->targets.columns[i], DT_TARGET);
    for (uint32_t position = 0; position < parsed->column_count; position++) {
        if (parsed->flags[position] & IS_WEIGHT)
            add_column(builder, parsed, position, DT_WEIGHT);
        if (parsed->flags[position] & IS_GROUP)
            add_column(builder, parsed, position, DT_GROUP);
    }
}

bool dt_assign_roles(dt_table_builder *builder, const char *const *names, const dt_roles *roles,
                     dt_error *error)
{
    const dt_roles lists = roles ? *roles : (dt_roles){0};
    const uint32_t column_count = builder->file_column_count;
    if (lists.group && lists.in_order)
        return DT_FAIL(error, DT_BAD_USAGE, "-g and -i exclude each other; give one of them");
    builder->task = lists.task;
    builder->calendar = lists.calendar;
    builder->is_ordered = lists.in_order;
    builder->columns = dt_alloc(column_count, sizeof *builder->columns);
    role_options parsed = {names, column_count, dt_alloc_zero(column_count, 1),
                           .has_feature_list = lists.features != NULL};
    const bool ok =
        ((builder->columns && parsed.flags) || dt_fail_out_of_memory(error)) &&
        parse_column_list(&parsed, lists.targets, "-y", IN_TARGETS, error) &&
        parse_column_list(&parsed, lists.features, "-f", IN_FEATURES, error) &&
        parse_column_list(&parsed, lists.excluded, "-x", IN_EXCLUDED, error) &&
        parse_column_list(&parsed, lists.categories, "-C", IN_CATEGORIES, error) &&
        parse_column_list(&parsed, lists.kept, "-o keep", IN_KEPT, error) &&
        parse_single_column(&parsed, lists.weight, "-w", IS_WEIGHT, error) &&
        parse_single_column(&parsed, lists.offset, "-o offset", IS_OFFSET, error) &&
        parse_single_column(&parsed, lists.group, "-g", IS_GROUP, error) &&
        (parsed.targets.count > 0 || select_default_target(&parsed, builder->context, error)) &&
        check_conflicts(&parsed, error);
    if (ok)
        add_columns(builder, &parsed);
    free(parsed.flags);
    free(parsed.targets.columns);
    return ok;
}

void dt_drop_features(dt_table_builder *builder)
{
    builder->column_count -= builder->feature_count;
    memmove(builder->columns, builder->columns + builder->feature_count,
            builder->column_count * sizeof *builder->columns);
    builder->feature_count = 0;
}
