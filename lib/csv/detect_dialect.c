#include "csv/detect_dialect.h"

#include "base/error.h"
#include "csv/byte_scan.h"
#include "csv/detect_titles.h"

enum {
    MAX_REPAIRED_LINES = 4,
    MIN_CONSISTENT_ROWS = 10 /* of equal word count, which one text column rarely has */
};

/* The candidates. The earlier wins a tie: commas and spaces are the commonest inside cells. */
static const char SEPARATORS[] = {'\t', ';', '|', ',', ' '};

/* Statistics of the text under one candidate separator. */
typedef struct separator_stats {
    dt_dialect dialect;
    size_t cell_count;      /* of the first record */
    size_t row_count;       /* non-empty rows, from the first record on */
    size_t multicell_count; /* rows with more than one cell */
    size_t mismatches;      /* rows with another cell count, or with invalid quotes */
    size_t space_run_count; /* rows with a run of spaces inside a cell */
    size_t extent;          /* cells up to the last non-empty one, in the longest record */
    size_t body_cell_count; /* of the records after the first, or 0 if they differ */
    bool has_leading_digit; /* in some cell */
    bool has_number;        /* some cell is a number */
    bool has_titles;
    bool has_bad_quote;
    bool has_literal_quote;
    bool has_unpaired_quote; /* as when the separator splits a quoted cell */
} separator_stats;

typedef struct dialect_detector {
    const dt_detect_hints *hints;
    dt_string_view text;
    dt_record_batch *batch;
    dt_buffer repaired; /* `text` with the invalid quotes of a few lines replaced */
    size_t repaired_end;
    dt_error *error;
} dialect_detector;

/* Tolerates invalid quotes, which a title may have. In a data row they are reported later. */
static bool parse_leniently(dialect_detector *detector, char separator)
{
    dt_record_batch *batch = detector->batch;
    dt_string_view text = detector->text;
    detector->repaired_end = 0;
    for (int attempt = 0;; attempt++) {
        if (!dt_tokenize(batch, text, separator, detector->error))
            return false;
        if (batch->status != DT_BROKEN_QUOTING || batch->count > DT_MAX_TITLES ||
            attempt == MAX_REPAIRED_LINES)
            return true;
        if (attempt == 0) {
            detector->repaired.length = 0;
            dt_append_view(&detector->repaired, text);
            if (!dt_buffer_reserve(&detector->repaired, DT_CELL_PADDING))
                return dt_fail_out_of_memory(detector->error);
            text.bytes = detector->repaired.bytes;
        }
        detector->repaired_end = dt_find_line_end(text, batch->error_offset);
        for (size_t i = batch->error_offset; i < detector->repaired_end; i++)
            if (text.bytes[i] == '"')
                detector->repaired.bytes[i] = '\'';
    }
}

static void add_cell_stats(const dialect_detector *detector, separator_stats *stats,
                           dt_record record)
{
    bool has_space_run = false;
    for (size_t column = 0; column < record.count; column++) {
        const dt_string_view cell = record.cells[column];
        has_space_run |= cell.length > 3 && memmem(cell.bytes, cell.length, "  ", 2);
        stats->has_unpaired_quote |=
            detector->batch->has_literal_quote && dt_count_byte(cell, '"') % 2 == 1;
        stats->has_leading_digit |= cell.length > 0 && dt_is_digit(cell.bytes[0]);
    }
    stats->space_run_count += has_space_run;
    stats->has_number = stats->has_number || dt_has_number(detector->hints, record);
}

static bool is_consistent_row(const separator_stats *stats, dt_record record)
{
    const dt_string_view first_cell = record.cells[0];
    /* The comma is the separator, and the blank is only padding. */
    if (record.count > 1 && first_cell.length > 0 &&
        first_cell.bytes[first_cell.length - 1] == ',' && dt_is_blank(stats->dialect.separator))
        return false;
    /* A separator may end the header and not the rows, or the reverse. */
    return record.count == stats->cell_count || dt_get_extent(record) == stats->cell_count ||
           (record.count + 1 == stats->cell_count && record.count > 1);
}

static void add_row_stats(const dialect_detector *detector, separator_stats *stats, size_t first)
{
    const dt_record_batch *batch = detector->batch;
    const bool has_row_names = dt_may_have_row_names(batch, first, detector->text.bytes);
    for (size_t i = first; i < batch->count; i = dt_skip_empty(batch, i + 1)) {
        const dt_record record = dt_get_record(batch, i);
        add_cell_stats(detector, stats, record);
        if (stats->row_count > 0)
            stats->body_cell_count =
                stats->row_count == 1 || record.count == stats->body_cell_count ? record.count : 0;
        stats->row_count++;
        stats->multicell_count += record.count > 1;
        stats->extent = DT_MAX(stats->extent, dt_get_extent(record));
        stats->mismatches += !has_row_names && !is_consistent_row(stats, record);
    }
}

static bool evaluate_separator(dialect_detector *detector, char separator, separator_stats *stats,
                               size_t *first)
{
    const dt_record_batch *batch = detector->batch;
    *stats = (separator_stats){.dialect.separator = separator};
    if (!parse_leniently(detector, separator))
        return false;
    const size_t first_nonempty = *first = dt_skip_empty(batch, 0);
    if (first_nonempty == batch->count) {
        const uint32_t start = batch->status ? 0 : (uint32_t)detector->text.length;
        stats->dialect.range = (dt_byte_range){start, (uint32_t)detector->text.length};
        return true;
    }
    if (!dt_skip_titles(detector->hints, batch, detector->text.bytes, separator, first,
                        detector->error))
        return false;
    stats->has_titles = *first > first_nonempty;
    stats->dialect.range = batch->ranges[*first];
    if (stats->has_titles && !dt_classify_header(detector->hints, batch, *first,
                                                 &stats->dialect.confidence, detector->error))
        return false;
    stats->cell_count = dt_get_record(batch, *first).count;
    add_row_stats(detector, stats, *first);
    /* Trailing tabs are padding. */
    if (separator == '\t' && stats->extent == 1)
        stats->cell_count = 1;
    stats->has_bad_quote = detector->repaired_end > stats->dialect.range.start;
    stats->has_literal_quote = batch->has_literal_quote;
    stats->mismatches += stats->has_bad_quote;
    stats->mismatches += batch->status == DT_BROKEN_QUOTING ? stats->row_count : 0;
    return true;
}

static bool is_more_consistent(const separator_stats *a, const separator_stats *b)
{
    if (a->cell_count < 2 || b->cell_count < 2)
        return a->cell_count > 1;
    const size_t a_mismatches = a->mismatches * b->row_count;
    const size_t b_mismatches = b->mismatches * a->row_count;
    if (a_mismatches != b_mismatches)
        return a_mismatches < b_mismatches;
    /* As in 1,"a;b", where the semicolon splits a quoted cell. */
    if (a->has_literal_quote != b->has_literal_quote)
        return b->has_literal_quote;
    if (a->row_count != b->row_count)
        return a->row_count > b->row_count;
    /* As in 1,a|b,3, where splitting at `|` leaves no numeric cell. */
    return a->has_number && !b->has_number && a->cell_count > b->cell_count && b->extent > 1;
}

/* Whether runs of blanks could beat `other`, as with spaces and one tab per line. */
static bool is_weak_candidate(const separator_stats *other)
{
    return other->cell_count < 2 || other->has_bad_quote ||
           (other->multicell_count == 1 && other->row_count > 2) ||
           (other->dialect.separator == '\t' && 2 * other->space_run_count > other->row_count);
}

/* Spaces are common inside cells, so text without numbers needs stronger consistency. */
static bool are_blanks_plausible(const separator_stats *blanks)
{
    if (blanks->cell_count < 2)
        return false;
    if (blanks->has_leading_digit)
        return 2 * blanks->mismatches <= blanks->row_count ||
               (blanks->body_cell_count > 3 && blanks->row_count > 2);
    if (blanks->has_titles)
        return blanks->mismatches == 0 && (blanks->dialect.confidence >= DT_LIKELY_HEADER ||
                                           blanks->row_count >= MIN_CONSISTENT_ROWS);
    return blanks->cell_count > 2 ? 5 * blanks->mismatches <= blanks->row_count
                                  : blanks->mismatches == 0 && blanks->row_count > 1;
}

static bool detect_separator(dialect_detector *detector, char *separator)
{
    separator_stats best = {.dialect.separator = ','};
    for (size_t i = 0; i < DT_COUNT(SEPARATORS); i++) {
        const bool is_blanks = SEPARATORS[i] == ' ';
        /* An apparent title above rows like `1,5 2,5` may be their header. */
        const bool lacks_header = best.has_titles && best.dialect.confidence == DT_DATA_ROW;
        const bool may_be_blanks = is_weak_candidate(&best) || lacks_header;
        if (!dt_has_byte(detector->text, SEPARATORS[i]) ||
            (is_blanks && !may_be_blanks && !best.has_unpaired_quote))
            continue;
        separator_stats candidate;
        size_t first;
        if (!evaluate_separator(detector, SEPARATORS[i], &candidate, &first))
            return false;
        if (is_blanks && !may_be_blanks && candidate.has_literal_quote)
            continue;
        const bool is_no_worse =
            best.cell_count < 2 ||
            (candidate.mismatches <= best.mismatches &&
             (!lacks_header || (candidate.has_number && !candidate.has_titles)));
        if (is_blanks ? are_blanks_plausible(&candidate) && is_no_worse
                      : is_more_consistent(&candidate, &best))
            best = candidate;
    }
    *separator = best.dialect.separator;
    return true;
}

bool dt_detect_dialect(const dt_detect_hints *hints, dt_string_view text, char separator,
                       dt_record_batch *batch, dt_dialect *dialect, dt_error *error)
{
    dialect_detector detector = {.hints = hints, .text = text, .batch = batch, .error = error};
    separator_stats stats = {0};
    size_t first;
    const bool ok = (separator || detect_separator(&detector, &separator)) &&
                    evaluate_separator(&detector, separator, &stats, &first) &&
                    (stats.row_count == 0 ||
                     dt_classify_header(hints, batch, first, &stats.dialect.confidence, error));
    *dialect = stats.dialect;
    dt_buffer_free(&detector.repaired);
    return ok;
}

/* How one record matches the model under one separator. */
typedef struct record_match {
    size_t name_count; /* 0 unless the names identify a header */
    bool is_data;
    bool is_too_wide_for_title;
    bool has_open_quote;
} record_match;

static bool match_record(const dt_detect_hints *hints, const dt_record_batch *batch, char separator,
                         record_match *match, dt_error *error)
{
    *match = (record_match){.has_open_quote = batch->status == DT_UNCLOSED_QUOTE};
    if (batch->status || batch->count != 1)
        return true;
    const dt_record record = dt_get_record(batch, 0);
    const size_t nonempty_count = dt_count_nonempty(record);
    if (hints->csv.header != DT_HEADER_ABSENT &&
        !dt_count_names(hints, record, &match->name_count, error))
        return false;
    /* A title may contain the column names among other words. */
    if (!dt_has_enough_names(hints, record, match->name_count) ||
        (separator == ' ' && match->name_count < nonempty_count))
        match->name_count = 0;
    match->is_data = hints->csv.header != DT_HEADER_PRESENT && dt_matches_schema(hints, record);
    match->is_too_wide_for_title =
        separator != ' ' && nonempty_count >= DT_MAX(dt_count_inputs(hints->model), 3);
    return true;
}

bool dt_recognize_record(const dt_detect_hints *hints, dt_string_view text, char separator,
                         bool may_be_data, dt_record_batch *batch, dt_dialect *dialect,
                         dt_recognition *recognition, dt_error *error)
{
    size_t max_name_count = 0;
    *recognition = DT_UNRECOGNIZED;
    for (size_t i = 0; i < (separator ? 1 : DT_COUNT(SEPARATORS)); i++) {
        const char candidate = (char)(separator ? separator : SEPARATORS[i]);
        if (!separator && candidate != ',' && !dt_has_byte(text, candidate))
            continue;
        record_match match;
        if (!dt_tokenize(batch, text, candidate, error) ||
            !match_record(hints, batch, candidate, &match, error))
            return false;
        const bool is_data = match.is_data && may_be_data && *recognition != DT_RECOGNIZED;
        if (match.name_count > max_name_count || is_data) {
            max_name_count = match.name_count;
            *dialect = (dt_dialect){candidate, batch->ranges[0],
                                    max_name_count ? DT_CERTAIN_HEADER : DT_DATA_ROW};
            *recognition = DT_RECOGNIZED;
        } else if (match.is_too_wide_for_title || match.has_open_quote) {
            const dt_recognition fallback =
                match.is_too_wide_for_title ? DT_NEEDS_FULL_DETECTION : DT_NEEDS_NEXT_LINE;
            *recognition = DT_MAX(*recognition, fallback);
        }
    }
    return true;
}
