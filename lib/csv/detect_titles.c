#include "csv/detect_titles.h"

#include "csv/byte_scan.h"
#include "schema/cell_parser.h"

typedef struct title_scan {
    const dt_detect_hints *hints;
    const dt_record_batch *batch;
    const char *text;
    char separator;
    dt_error *error;
} title_scan;

typedef struct table_shape {
    size_t cell_count;
    size_t extent;     /* up to the last column in use */
    size_t used_count; /* the columns in use */
} table_shape;

/* The shape of the records with the most frequent cell count. Later records win a tie. */
static table_shape find_table_shape(const dt_record_batch *batch)
{
    dt_record records[4 * DT_MAX_TITLES];
    size_t count = 0;
    for (size_t i = dt_skip_empty(batch, 0); i < batch->count && count < DT_COUNT(records);
         i = dt_skip_empty(batch, i + 1))
        records[count++] = dt_get_record(batch, i);
    size_t mode = 0;
    size_t max_frequency = 0;
    for (size_t i = 0; i < count; i++) {
        size_t frequency = 0;
        for (size_t j = 0; j <= i; j++)
            frequency += records[j].count == records[i].count;
        if (frequency >= max_frequency) {
            max_frequency = frequency;
            mode = records[i].count;
        }
    }
    table_shape result = {.cell_count = mode};
    for (size_t column = 0; column < mode; column++) {
        size_t i = 0;
        while (i < count && (records[i].count != mode || records[i].cells[column].length == 0))
            i++;
        result.used_count += i < count;
        result.extent = i < count ? column + 1 : result.extent;
    }
    return result;
}

/* Whether `record` has a value in each used column, except for an unnamed first one. */
static bool is_full(dt_record record, table_shape table)
{
    const bool unnamed = record.cells[0].length == 0 && table.used_count == table.extent;
    return dt_get_extent(record) == table.extent &&
           dt_count_nonempty(record) + unnamed >= table.used_count;
}

static dt_string_view get_raw_text(const title_scan *scan, size_t index)
{
    return dt_get_raw_record(scan->batch, index, scan->text);
}

/* Prose has a space after each comma or, where blanks separate, after a colon. */
static bool is_punctuated(const title_scan *scan, size_t index)
{
    const dt_string_view raw = get_raw_text(scan, index);
    const size_t commas = dt_count_pair(raw, ',', ' ');
    if (scan->separator == ' ')
        return commas + dt_count_pair(raw, ':', ' ') > 0;
    return scan->separator == ',' && commas > 0 && commas == dt_count_byte(raw, ',');
}

/* Whether the first word is capitalized and the second is not. */
static bool is_sentence(const title_scan *scan, size_t index)
{
    const dt_string_view raw = get_raw_text(scan, index);
    const char *space = memchr(raw.bytes, ' ', raw.length);
    return space && dt_is_upper(raw.bytes[0]) && !dt_is_upper(space[1]);
}

/* Whether a blank line follows this record, but not the next one. */
static bool precedes_blank_line(const title_scan *scan, size_t index)
{
    const size_t next = dt_skip_empty(scan->batch, index + 1);
    return next > index + 1 && next + 1 < scan->batch->count &&
           dt_skip_empty(scan->batch, next + 1) == next + 1;
}

static bool has_uniform_cell_count(const title_scan *scan, size_t index)
{
    const dt_record_batch *batch = scan->batch;
    for (size_t i = index; i < batch->count; i = dt_skip_empty(batch, i + 1))
        if (dt_get_record(batch, i).count != dt_get_record(batch, index).count)
            return false;
    return true;
}

/* Whether a possible header differs from the following records as a title would. */
static bool is_outlier(const title_scan *scan, size_t index)
{
    const size_t next = dt_skip_empty(scan->batch, index + 1);
    if (dt_skip_empty(scan->batch, next + 1) >= scan->batch->count)
        return false;
    const dt_record below = dt_get_record(scan->batch, next);
    if (below.count != dt_get_record(scan->batch, index).count && is_sentence(scan, index))
        return true;
    return !dt_has_number(scan->hints, below) &&
           (precedes_blank_line(scan, index) ||
            (is_punctuated(scan, index) && !is_punctuated(scan, next)));
}

/* One word may also be the name of a single column whose cells contain commas or spaces. */
static bool is_one_word_title(const title_scan *scan, size_t index)
{
    const size_t next = dt_skip_empty(scan->batch, index + 1);
    if (precedes_blank_line(scan, index))
        return true;
    if (scan->separator == ',' || dt_has_byte(get_raw_text(scan, index), ','))
        return false;
    const dt_record row = dt_get_record(scan->batch, next);
    return has_uniform_cell_count(scan, next) &&
           (scan->separator != ' ' || dt_count_numeric_cells(scan->hints, row) > 1);
}

/* Whether a record with an atypical cell count is a title, even if no header follows. */
static bool is_clear_title(const title_scan *scan, size_t index, table_shape table)
{
    const dt_missing_tokens *missing = &scan->hints->missing;
    const dt_record title = dt_get_record(scan->batch, index);
    const size_t next = dt_skip_empty(scan->batch, index + 1);
    if (next == scan->batch->count)
        return false;
    const bool phrase = title.count == 1 && dt_has_byte(title.cells[0], ' ');
    /* Above `1,5` or `31 Jan 2024` it may be the name of a single column. */
    if (dt_classify_cell(missing, get_raw_text(scan, next)) != DT_CELL_TEXT)
        return phrase && (table.extent > 2 || scan->separator != ',');
    if (phrase || dt_classify_cell(missing, title.cells[0]) != DT_CELL_TEXT)
        return phrase;
    const bool more_titles = dt_get_record(scan->batch, next).count != table.cell_count;
    if (title.count == 1)
        return more_titles || is_one_word_title(scan, index);
    return is_sentence(scan, index) &&
           (more_titles || precedes_blank_line(scan, index) ||
            (is_punctuated(scan, index) && !is_punctuated(scan, next)) ||
            (scan->separator == ' ' && !is_sentence(scan, next)));
}

/* The less the record resembles a title, the higher the confidence needed in a header below. */
static dt_header_likelihood get_min_confidence(const title_scan *scan, size_t index,
                                               table_shape table)
{
    const dt_record title = dt_get_record(scan->batch, index);
    const size_t nonempty_count = dt_count_nonempty(title);
    const bool is_auto = scan->hints->csv.header == DT_HEADER_AUTO;
    const bool is_clear = title.count != table.cell_count && is_clear_title(scan, index, table);
    if (scan->hints->csv.header == DT_HEADER_ABSENT)
        return title.count == 1 || is_clear ? DT_DATA_ROW : DT_CERTAIN_HEADER + 1;
    if (is_full(title, table))
        return is_outlier(scan, index) ? DT_LIKELY_HEADER : DT_CERTAIN_HEADER;
    if (is_auto && is_clear)
        return DT_DATA_ROW;
    if (nonempty_count == 1 && (title.count == 1 || table.extent > 2))
        return DT_POSSIBLE_HEADER;
    const bool is_atypical = title.count != table.cell_count && !dt_has_number(scan->hints, title);
    return is_auto && (2 * nonempty_count <= table.extent || is_atypical || is_outlier(scan, index))
               ? DT_LIKELY_HEADER
               : DT_INDEX_HEADER;
}

/* A full record ends the titles, unless it differs from the rows or the expected names follow. */
static bool ends_titles(const title_scan *scan, size_t index, bool *ends)
{
    const size_t next = dt_skip_empty(scan->batch, index + 1);
    *ends = !is_outlier(scan, index);
    if (!*ends || next == scan->batch->count)
        return true;
    const dt_record below = dt_get_record(scan->batch, next);
    size_t names;
    size_t names_below;
    if (!dt_count_names(scan->hints, dt_get_record(scan->batch, index), &names, scan->error) ||
        !dt_count_names(scan->hints, below, &names_below, scan->error))
        return false;
    *ends = names_below <= names || !dt_has_enough_names(scan->hints, below, names_below) ||
            dt_has_number(scan->hints, below);
    return true;
}

/* Sets `first` to `index` if that record reaches min_confidence and rows follow it. */
static bool try_table_start(const title_scan *scan, size_t index,
                            dt_header_likelihood min_confidence, size_t *first)
{
    if (index == *first || dt_skip_empty(scan->batch, index + 1) >= scan->batch->count)
        return true;
    dt_header_likelihood confidence;
    if (!dt_classify_header(scan->hints, scan->batch, index, &confidence, scan->error))
        return false;
    *first = confidence >= min_confidence ? index : *first;
    return true;
}

bool dt_skip_titles(const dt_detect_hints *hints, const dt_record_batch *batch, const char *text,
                    char separator, size_t *first, dt_error *error)
{
    const title_scan *scan = &(title_scan){hints, batch, text, separator, error};
    const table_shape table = find_table_shape(batch);
    dt_header_likelihood min_confidence = DT_DATA_ROW;
    size_t index = *first;
    for (size_t skipped = 0; index < batch->count && skipped <= DT_MAX_TITLES; skipped++) {
        const dt_record record = dt_get_record(batch, index);
        const bool full = is_full(record, table);
        /* Below clear titles, the first record may lack a name or a value. */
        const bool nearly_full = record.count == table.cell_count &&
                                 2 * dt_count_nonempty(record) > table.used_count &&
                                 min_confidence <= DT_POSSIBLE_HEADER;
        const dt_header_likelihood threshold =
            full || min_confidence == DT_DATA_ROW ? min_confidence : DT_CERTAIN_HEADER;
        if ((full || nearly_full) && !try_table_start(scan, index, threshold, first))
            return false;
        bool ends = false;
        if (full && !ends_titles(scan, index, &ends))
            return false;
        if (ends)
            break;
        const dt_header_likelihood record_threshold = get_min_confidence(scan, index, table);
        min_confidence = DT_MAX(min_confidence, record_threshold);
        index = dt_skip_empty(batch, index + 1);
    }
    return true;
}
