/*
 * Compares dt_tokenize(), which runs libcsv on the structural index, with libcsv on the full text.
 * Random texts must give the same cells and records, and an error in the same record.
 */
#include "csv/tokenizer.h"

#include "base/random.h"
#include "csv/chunker.h"

#include <csv.h>
#include <stdlib.h>

enum {
    TEXT_COUNT = 3000
};

static void append_random_chars(dt_buffer *text, const char *choices, size_t max_length,
                                dt_random *random)
{
    for (size_t count = dt_random_below(random, max_length + 1); count > 0; count--)
        dt_append_char(text, choices[dt_random_below(random, strlen(choices))]);
}

/* Each style adds a feature to the previous one, to cover every path of the tokenizer. */
typedef enum style {
    UNQUOTED,
    INNER_BLANKS,
    PADDED,
    QUOTED,
    DOUBLED,
    LITERAL_QUOTES,
    STYLE_COUNT
} style;

static void append_cell(dt_buffer *text, style kind, dt_random *random)
{
    const bool quoted = kind >= QUOTED && dt_random_below(random, 2);
    const size_t max_length = dt_random_below(random, 500) == 0 ? 20000 : 12;
    append_random_chars(text, " ", kind >= PADDED ? 2 : 0, random);
    dt_append_string(text, quoted ? "\"" : "");
    for (uint64_t word_count = dt_random_below(random, 3) + (quoted && kind < DOUBLED);
         word_count > 0; word_count--) {
        dt_append_string(text, dt_random_below(random, 8) ? "w" : "é");
        append_random_chars(text,
                            quoted                   ? "abcdef ,;\t\r\n"
                            : kind >= LITERAL_QUOTES ? "abc \""
                            : kind >= PADDED         ? "abcd  \t"
                                                     : "ab",
                            max_length, random);
        dt_append_string(text, quoted && kind >= DOUBLED ? "\"\""
                               : kind >= INNER_BLANKS    ? " x"
                                                         : "");
    }
    dt_append_string(text, quoted ? "\"" : "");
    append_random_chars(text, " ", kind >= PADDED ? 2 : 0, random);
}

/* Plain rows may come first, so that a feature can first appear at any offset. */
static void make_text(dt_buffer *text, char separator, dt_random *random)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\n\n"};
    const style last_style = (style)dt_random_below(random, STYLE_COUNT);
    const size_t length = dt_random_below(random, dt_random_below(random, 4) ? 400 : 30000);
    const size_t plain_length = dt_random_below(random, 2) * dt_random_below(random, length);
    text->length = 0;
    while (text->length <= length) {
        append_cell(text, text->length < plain_length ? UNQUOTED : last_style, random);
        if (dt_random_below(random, 4) > 0)
            dt_append_char(text, separator);
        else
            dt_append_string(text, line_ends[dt_random_below(random, DT_COUNT(line_ends))]);
    }
    dt_append_string(text, "\n");
    char *mutated_byte = &text->bytes[dt_random_below(random, text->length - 1)];
    if (dt_random_below(random, 4) == 0 && (signed char)*mutated_byte > 0)
        *mutated_byte = '"';
}

/* Cells and records end in bytes that no text contains. Blank lines are omitted. */
static void list_cell(void *bytes, size_t length, void *list)
{
    dt_append_view(list, (dt_string_view){bytes, length});
    dt_append_char(list, '\1');
}

static void list_record(int line_end, void *list)
{
    (void)line_end;
    dt_append_char(list, '\2');
}

/* Whether the text is valid. libcsv is strict in quoted cells, and lenient in the others. */
static bool list_by_libcsv(dt_buffer *list, dt_string_view text, char separator)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    bool is_valid = true;
    char first_byte = 0; /* of the current cell, after blanks */
    for (size_t i = 0; i < text.length && is_valid; i++) {
        const char c = text.bytes[i];
        const size_t previous_length = list->length;
        const bool is_unquoted = first_byte != 0 && first_byte != '"';
        csv_set_opts(&parser, is_unquoted ? 0 : CSV_STRICT | CSV_STRICT_FINI);
        is_valid = csv_parse(&parser, &c, 1, list_cell, list_record, list) == 1;
        if (list->length > previous_length)
            first_byte = 0;
        else if (first_byte == 0 && !strchr(" \t\r\n", c))
            first_byte = c;
    }
    is_valid = is_valid && csv_fini(&parser, NULL, NULL, NULL) == 0;
    csv_free(&parser);
    while (list->length > 0 && list->bytes[list->length - 1] != '\2')
        list->length--;
    return is_valid;
}

static void list_batch(dt_buffer *list, const dt_record_batch *batch)
{
    for (size_t index = 0; index < batch->count; index++) {
        const dt_record record = dt_get_record(batch, index);
        for (size_t i = 0; i < record.count; i++) {
            dt_append_view(list, record.cells[i]);
            dt_append_char(list, '\1');
        }
        dt_append_string(list, record.count > 0 ? "\2" : "");
    }
}

/* Whether dt_find_last_row_end() agrees with `batch` on a random prefix of `text`. */
static bool check_row_end(const dt_record_batch *batch, dt_string_view text, char separator,
                          dt_random *random)
{
    text.length = dt_random_below(random, text.length + 1);
    while (text.length > 0 && strchr("\"\r", text.bytes[text.length - 1]))
        text.length--;
    size_t expected = 0;
    for (size_t i = 0; i < batch->count && batch->ranges[i].end < text.length; i++)
        expected = batch->ranges[i].end + 1;
    if (expected > 0 && text.bytes[expected - 1] == '\r' && text.bytes[expected] == '\n')
        expected++;
    bool quoted = false;
    return dt_find_last_row_end(text, 0, separator, &quoted) == expected;
}

int main(void)
{
    dt_random random = {1};
    dt_buffer buffer = {0}, expected = {0}, actual = {0};
    dt_record_batch batch = {0};
    dt_error error;
    int match_count = 0, malformed_count = 0;
    for (; match_count < TEXT_COUNT; match_count++) {
        const char separator = ",;\t"[match_count % 3];
        make_text(&buffer, separator, &random);
        if (!buffer.bytes)
            break;
        const dt_string_view text =
            buffer.bytes ? (dt_string_view){buffer.bytes, buffer.length} : dt_view_string("");
        expected.length = actual.length = 0;
        const bool is_valid = list_by_libcsv(&expected, text, separator);
        if (!dt_tokenize(&batch, text, separator, &error))
            break;
        list_batch(&actual, &batch);
        if (is_valid != (batch.status == DT_SYNTAX_OK) ||
            !dt_views_equal((dt_string_view){actual.bytes, actual.length},
                            (dt_string_view){expected.bytes, expected.length}))
            break;
        if (is_valid && !check_row_end(&batch, text, separator, &random))
            break;
        malformed_count += !is_valid;
    }
    printf("%d texts agree, of which %d are malformed\n", match_count, malformed_count);
    dt_record_batch_free(&batch);
    dt_buffer_free(&buffer);
    dt_buffer_free(&expected);
    dt_buffer_free(&actual);
    return match_count < TEXT_COUNT;
}
