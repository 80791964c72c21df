#include "load/na_codes.h"

#include "base/memory.h"

static bool has_tag(const dt_raw_column *raw, unsigned tag)
{
    return raw->tag_set & DT_TAG_BIT(tag);
}

static bool has_only_codes(const dt_raw_column *raw, const dt_missing_tokens *missing)
{
    const dt_tag_set allowed =
        DT_TAG_BIT(DT_TAG_TEXT) | DT_TAG_BIT(DT_TAG_MISSING) | DT_TAG_BIT(DT_TAG_NA);
    if (!has_tag(raw, DT_TAG_TEXT) || raw->tag_set & ~allowed)
        return false;
    for (size_t i = 0; i < raw->texts.count; i++) {
        const dt_string_view text = dt_string_list_get(&raw->texts, i);
        if (!dt_is_two_letter_code(text) && !dt_is_missing(missing, text))
            return false;
    }
    return true;
}

static bool resolve_column(dt_raw_column *raw, const dt_missing_tokens *missing)
{
    if (!has_tag(raw, DT_TAG_NA))
        return true;
    if (has_only_codes(raw, missing))
        return dt_convert_na_to_text(raw);
    dt_convert_na_to_missing(raw);
    return true;
}

static bool has_targets(const dt_table_builder *builder, size_t row)
{
    for (uint32_t i = 0; i < builder->target_count; i++) {
        if (dt_get_cell_tag(&builder->columns[builder->feature_count + i].raw, row) ==
            DT_TAG_MISSING)
            return false;
    }
    return true;
}

static bool select_rows(dt_table_builder *builder, const uint32_t *rows, size_t row_count,
                        uint32_t *input_rows)
{
    dt_line_map line_map = {0};
    /* dt_locate_row() searches backward, so it is given only the entries up to the row. */
    dt_line_map prefix = {.entries = builder->line_map.entries};
    bool ok = true;
    for (size_t i = 0; ok && i < row_count; i++) {
        while (prefix.count < builder->line_map.count &&
               prefix.entries[prefix.count].row <= rows[i])
            prefix.count++;
        dt_line_map_entry location = dt_locate_row(&prefix, rows[i]);
        location.row = i;
        ok = dt_line_map_add(&line_map, location);
        if (input_rows)
            input_rows[i] = input_rows[rows[i]];
    }
    free(builder->line_map.entries);
    builder->line_map = line_map;
    for (uint32_t i = 0; ok && i < builder->column_count; i++)
        ok = dt_raw_column_select_rows(&builder->columns[i].raw, rows, row_count);
    builder->missing_target_count += builder->row_count - row_count;
    builder->row_count = row_count;
    return ok;
}

static bool remove_rows_without_target(dt_table_builder *builder, uint32_t *input_rows)
{
    uint32_t *rows = dt_alloc(builder->row_count, sizeof *rows);
    if (!rows)
        return false;
    size_t row_count = 0;
    for (uint32_t row = 0; row < builder->row_count; row++) {
        if (has_targets(builder, row))
            rows[row_count++] = row;
    }
    bool ok = true;
    if (row_count < builder->row_count) {
        dt_record_missing_target(builder->missing_target_token, dt_view_string("NA"));
        ok = select_rows(builder, rows, row_count, input_rows);
    }
    free(rows);
    return ok;
}

bool dt_resolve_na_codes(dt_table_builder *builder, uint32_t *input_rows)
{
    bool has_na_target = false;
    for (uint32_t i = 0; i < builder->target_count; i++) {
        dt_raw_column *raw = &builder->columns[builder->feature_count + i].raw;
        has_na_target |= has_tag(raw, DT_TAG_NA);
        if (!resolve_column(raw, &builder->missing))
            return false;
    }
    if (has_na_target && !remove_rows_without_target(builder, input_rows))
        return false;
    for (uint32_t i = 0; i < builder->column_count; i++) {
        if (!resolve_column(&builder->columns[i].raw, &builder->missing))
            return false;
    }
    return true;
}
