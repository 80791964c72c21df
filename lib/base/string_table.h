/* A list of strings, and a hash table that interns strings with ids in insertion order. */
#ifndef DT_BASE_STRING_TABLE_H
#define DT_BASE_STRING_TABLE_H

#include "base/buffer.h"

#define DT_NO_ID UINT32_MAX

/* Strings stored contiguously. A zero-initialized value is valid and empty. */
typedef struct dt_string_list {
    dt_buffer bytes;
    size_t *ends;
    size_t count;
    size_t capacity;
} dt_string_list;

/* The view is valid until the next string is added. */
static inline dt_string_view dt_string_list_get(const dt_string_list *list, size_t index)
{
    const size_t start = index > 0 ? list->ends[index - 1] : 0;
    return (dt_string_view){list->bytes.bytes + start, list->ends[index] - start};
}

/* These return false if memory runs out. */
bool dt_string_list_add(dt_string_list *list, dt_string_view text);
bool dt_string_list_add_range(dt_string_list *list, const dt_string_list *from, size_t first,
                              size_t count);

/* Empties the list, and keeps its memory. */
void dt_string_list_clear(dt_string_list *list);
void dt_string_list_free(dt_string_list *list);

uint64_t dt_hash_string(dt_string_view text);

/* Valid when zero-initialized. Concurrent lookups are safe while nothing is added. */
typedef struct dt_string_table {
    dt_string_list strings; /* by id */
    struct dt_slot *slots;
    size_t slot_count;
} dt_string_table;

/* The id of exactly these bytes, or DT_NO_ID. */
uint32_t dt_string_table_find(const dt_string_table *table, dt_string_view text);

/* The id of the text, which is added if it is new. DT_NO_ID if memory runs out. */
uint32_t dt_string_table_add(dt_string_table *table, dt_string_view text);

/* Empties the table, and keeps its memory. */
void dt_string_table_clear(dt_string_table *table);
void dt_string_table_free(dt_string_table *table);

#endif
