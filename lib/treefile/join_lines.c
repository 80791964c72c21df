#include "treefile/join_lines.h"

#include "base/error.h"
#include "base/memory.h"
#include "treefile/optional_lines.h"

/* NaN marks an output that no part has set yet. Every output belongs to at least one part. */
static bool allocate_outputs(double **numbers, uint32_t output_count)
{
    *numbers = dt_alloc(output_count, sizeof **numbers);
    for (uint32_t output = 0; *numbers && output < output_count; output++)
        (*numbers)[output] = NAN;
    return *numbers != NULL;
}

/* Returns false if memory runs out. */
static bool copy_line(dt_model *joined, const dt_model *first, const dt_optional_line *line)
{
    void *member = dt_get_line_member(joined, line);
    const void *value = dt_get_line_value(first, line);
    if (line->type == DT_LINE_OUTPUTS)
        return allocate_outputs(member, dt_count_outputs(joined->schema));
    if (line->type == DT_LINE_NAME)
        return (*(char **)member = strdup(*(char *const *)value)) != NULL;
    memcpy(member, value, line->type == DT_LINE_CHOICE ? sizeof(unsigned) : sizeof(double));
    return true;
}

static bool match_outputs(double *joined, const double *numbers, uint32_t output_count,
                          const uint32_t *output_map)
{
    for (uint32_t output = 0; output < output_count; output++) {
        double *expected = &joined[output_map[output]];
        if (!isnan(*expected) && *expected != numbers[output])
            return false;
        *expected = numbers[output];
    }
    return true;
}

static bool match_line(dt_model *joined, const dt_model *part, const uint32_t *output_map,
                       const dt_optional_line *line)
{
    if (!dt_has_line(joined, line) || !dt_has_line(part, line))
        return dt_has_line(joined, line) == dt_has_line(part, line);
    const void *expected = dt_get_line_value(joined, line);
    const void *actual = dt_get_line_value(part, line);
    switch (line->type) {
    case DT_LINE_OUTPUTS:
        return match_outputs(*(double *const *)expected, *(double *const *)actual,
                             dt_count_outputs(part->schema), output_map);
    case DT_LINE_NAME:
        return strcmp(*(char *const *)expected, *(char *const *)actual) == 0;
    case DT_LINE_CHOICE:
        return *(const unsigned *)expected == *(const unsigned *)actual;
    default:
        return *(const double *)expected == *(const double *)actual;
    }
}

static const char *get_offset_name(const dt_schema *schema)
{
    const uint32_t offset = dt_find_offset_feature(schema);
    return offset == DT_NO_OFFSET ? "" : schema->columns[offset].name;
}

static bool check_offsets(const dt_model_part *parts, size_t part_count, size_t *part_index,
                          dt_error *error)
{
    for (*part_index = 0; *part_index < part_count; ++*part_index)
        if (strcmp(get_offset_name(parts[*part_index].model->schema),
                   get_offset_name(parts->model->schema)) != 0)
            return DT_FAIL(error, DT_BAD_DATA,
                           "its -o offset differs from that of an earlier model");
    return true;
}

bool dt_join_optional_lines(dt_model *joined, const dt_model_part *parts, size_t part_count,
                            uint32_t *const *output_maps, size_t *part_index, dt_error *error)
{
    if (!check_offsets(parts, part_count, part_index, error))
        return false;
    for (const dt_optional_line *line = dt_optional_lines; line->keyword; line++) {
        const bool must_match = line->join_rule == DT_JOIN_MATCH;
        if (must_match && dt_has_line(parts->model, line) && !copy_line(joined, parts->model, line))
            return dt_fail_out_of_memory(error);
        for (size_t part = 0; part < part_count; part++) {
            *part_index = part;
            if (line->join_rule == DT_JOIN_REFUSE && dt_has_line(parts[part].model, line))
                return DT_FAIL(error, DT_BAD_DATA,
                               "its '%s' line holds only for this model; use it alone",
                               line->keyword);
            if (must_match && !match_line(joined, parts[part].model, output_maps[part], line))
                return DT_FAIL(error, DT_BAD_DATA,
                               "it differs from an earlier model in the '%s' line; train all with "
                               "the same options",
                               line->keyword);
        }
    }
    return true;
}
