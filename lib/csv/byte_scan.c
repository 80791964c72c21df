#include "csv/byte_scan.h"

#include "base/simd.h"

#include <utf8proc.h>

enum {
    STRIDE = 4 * sizeof(dt_i8x16),
    STRIDES_PER_SUM = 31 /* keeps each signed 8-bit lane at or below 124 */
};

/* Returns -1 in each lane that equals `first` and, if is_pair, is followed by `second`. */
DT_INLINE dt_i8x16 match_lanes(const char *bytes, char first, char second, bool is_pair)
{
    const dt_i8x16 mask = dt_load_i8x16(bytes) == (signed char)first;
    return is_pair ? mask & (dt_load_i8x16(bytes + 1) == (signed char)second) : mask;
}

DT_INLINE size_t count_matches(dt_string_view text, char first, char second, bool is_pair)
{
    size_t count = 0;
    size_t offset = 0;
    while (offset + STRIDE < text.length) {
        dt_i8x16 sums = {0};
        for (int i = 0; i < STRIDES_PER_SUM && offset + STRIDE < text.length;
             i++, offset += STRIDE) {
            const char *bytes = text.bytes + offset;
            sums -= match_lanes(bytes, first, second, is_pair) +
                    match_lanes(bytes + 16, first, second, is_pair) +
                    match_lanes(bytes + 32, first, second, is_pair) +
                    match_lanes(bytes + 48, first, second, is_pair);
        }
        for (size_t lane = 0; lane < sizeof sums; lane++)
            count += (size_t)sums[lane];
    }
    for (; offset + is_pair < text.length; offset++)
        count += text.bytes[offset] == first && (!is_pair || text.bytes[offset + 1] == second);
    return count;
}

size_t dt_count_byte(dt_string_view text, char byte)
{
    return dt_has_byte(text, byte) ? count_matches(text, byte, 0, false) : 0;
}

size_t dt_count_pair(dt_string_view text, char first, char second)
{
    return count_matches(text, first, second, true);
}

size_t dt_count_line_ends(dt_string_view text)
{
    const size_t lf_count = dt_count_byte(text, '\n');
    const size_t cr_count = dt_count_byte(text, '\r');
    return lf_count + cr_count - (cr_count > 0 ? dt_count_pair(text, '\r', '\n') : 0);
}

uint64_t dt_find_line_number(const char *bytes, size_t offset, uint64_t first_line)
{
    return first_line + dt_count_line_ends((dt_string_view){bytes, offset});
}

size_t dt_find_line_end(dt_string_view text, size_t from)
{
    for (; from + sizeof(dt_i8x16) <= text.length; from += sizeof(dt_i8x16)) {
        const dt_i8x16 bytes = dt_load_i8x16(text.bytes + from);
        if (dt_extract_mask_bits((bytes == '\n') | (bytes == '\r')) != 0)
            break;
    }
    while (from < text.length && !dt_is_line_end(text.bytes[from]))
        from++;
    return from;
}

size_t dt_find_next_line(dt_string_view text, size_t from)
{
    const size_t end = dt_find_line_end(text, from);
    const bool is_pair = end + 1 < text.length && memcmp(text.bytes + end, "\r\n", 2) == 0;
    return DT_MIN(end + 1 + is_pair, text.length);
}

static bool is_plain_ascii(const char *stride)
{
    const dt_i8x16 plain = (dt_load_i8x16(stride) > 0) & (dt_load_i8x16(stride + 16) > 0) &
                           (dt_load_i8x16(stride + 32) > 0) & (dt_load_i8x16(stride + 48) > 0);
    return dt_extract_mask_bits(~plain) == 0;
}

size_t dt_validate_utf8(dt_string_view text)
{
    size_t offset = 0;
    while (offset < text.length) {
        while (offset + STRIDE <= text.length && is_plain_ascii(text.bytes + offset))
            offset += STRIDE;
        for (const size_t end = DT_MIN(offset + STRIDE, text.length); offset < end;) {
            if ((signed char)text.bytes[offset] > 0) {
                offset++;
                continue;
            }
            utf8proc_int32_t character;
            const utf8proc_ssize_t length =
                utf8proc_iterate((const utf8proc_uint8_t *)text.bytes + offset,
                                 (utf8proc_ssize_t)(text.length - offset), &character);
            if (length < 0 || character == 0)
                return offset;
            offset += (size_t)length;
        }
    }
    return offset;
}

dt_string_view dt_strip_bom(dt_string_view text)
{
    const dt_string_view bom = dt_view_string("\xef\xbb\xbf");
    return dt_starts_with(text, bom) ? dt_skip_bytes(text, bom.length) : text;
}
