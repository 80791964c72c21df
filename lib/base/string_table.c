#include "base/string_table.h"

#include "base/memory.h"

bool dt_string_list_add(dt_string_list *list, dt_string_view text)
{
    dt_append_view(&list->bytes, text);
    if (list->bytes.failed || !DT_RESERVE(list->ends, list->capacity, list->count + 1))
        return false;
    list->ends[list->count++] = list->bytes.length;
    return true;
}

bool dt_string_list_add_range(dt_string_list *list, const dt_string_list *from, size_t first,
                              size_t count)
{
    if (count == 0)
        return true;
    const size_t start = first > 0 ? from->ends[first - 1] : 0;
    const size_t base = list->bytes.length;
    dt_append_view(&list->bytes, (dt_string_view){from->bytes.bytes + start,
                                                  from->ends[first + count - 1] - start});
    if (list->bytes.failed || !DT_RESERVE(list->ends, list->capacity, list->count + count))
        return false;
    for (size_t i = first; i < first + count; i++)
        list->ends[list->count++] = from->ends[i] - start + base;
    return true;
}

void dt_string_list_clear(dt_string_list *list)
{
    list->bytes.length = 0;
    list->count = 0;
}

void dt_string_list_free(dt_string_list *list)
{
    dt_buffer_free(&list->bytes);
    free(list->ends);
    *list = (dt_string_list){0};
}

/*
 * Open addressing, at most half full. A short string's key and length encode it exactly, so most
 * lookups never read the stored bytes. A long string's key is a hash.
 */
typedef struct string_key {
    uint64_t head;
    uint64_t tail;
} string_key;

struct dt_slot {
    string_key key;
    uint32_t length;
    uint32_t id_plus_one; /* 0 in a free slot */
};

enum {
    MAX_INLINE_LENGTH = sizeof(string_key),
    INITIAL_SLOT_COUNT = 64
};

static inline uint64_t load_u32(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t load_u64(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t mix_bits(uint64_t bits)
{
    const dt_uint128 product = (dt_uint128)bits * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

DT_INLINE string_key make_key(dt_string_view text)
{
    const char *bytes = text.bytes;
    const size_t length = text.length;
    if (length >= 8) {
        uint64_t head = load_u64(bytes);
        for (size_t i = 8; i + 8 < length; i += 8)
            head = mix_bits(head) ^ load_u64(bytes + i);
        return (string_key){head, load_u64(bytes + length - 8)};
    }
    if (length >= 4)
        return (string_key){load_u32(bytes), load_u32(bytes + length - 4)};
    if (length == 0)
        return (string_key){0};
    return (string_key){(uint64_t)(uint8_t)bytes[0] | (uint64_t)(uint8_t)bytes[length / 2] << 8,
                        (uint8_t)bytes[length - 1]};
}

static inline uint64_t hash_key(string_key key)
{
    return mix_bits(mix_bits(key.head) ^ key.tail);
}

uint64_t dt_hash_string(dt_string_view text)
{
    return hash_key(make_key(text));
}

/* Returns the slot that holds `text`, or else the free slot where it belongs. */
DT_INLINE struct dt_slot *find_slot(const dt_string_table *table, dt_string_view text,
                                    string_key key)
{
    const size_t mask = table->slot_count - 1;
    for (size_t index = hash_key(key) & mask;; index = (index + 1) & mask) {
        struct dt_slot *slot = &table->slots[index];
        if (slot->id_plus_one == 0)
            return slot;
        if (slot->key.head == key.head && slot->key.tail == key.tail &&
            slot->length == (uint32_t)text.length &&
            (text.length <= MAX_INLINE_LENGTH ||
             dt_views_equal(text, dt_string_list_get(&table->strings, slot->id_plus_one - 1))))
            return slot;
    }
}

static DT_NOINLINE bool grow_table(dt_string_table *table)
{
    const size_t count = DT_MAX(2 * table->slot_count, INITIAL_SLOT_COUNT);
    struct dt_slot *slots = dt_alloc_zero(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < table->slot_count; i++) {
        if (table->slots[i].id_plus_one == 0)
            continue;
        size_t index = hash_key(table->slots[i].key) & (count - 1);
        while (slots[index].id_plus_one != 0)
            index = (index + 1) & (count - 1);
        slots[index] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

uint32_t dt_string_table_find(const dt_string_table *table, dt_string_view text)
{
    if (table->slot_count == 0)
        return DT_NO_ID;
    return find_slot(table, text, make_key(text))->id_plus_one - 1;
}

uint32_t dt_string_table_add(dt_string_table *table, dt_string_view text)
{
    if (DT_UNLIKELY(2 * table->strings.count >= table->slot_count) && !grow_table(table))
        return DT_NO_ID;
    const string_key key = make_key(text);
    struct dt_slot *slot = find_slot(table, text, key);
    if (slot->id_plus_one == 0) {
        if (table->strings.count == DT_NO_ID || !dt_string_list_add(&table->strings, text))
            return DT_NO_ID;
        *slot = (struct dt_slot){key, (uint32_t)text.length, (uint32_t)table->strings.count};
    }
    return slot->id_plus_one - 1;
}

void dt_string_table_clear(dt_string_table *table)
{
    if (table->strings.count > 0)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    dt_string_list_clear(&table->strings);
}

void dt_string_table_free(dt_string_table *table)
{
    dt_string_list_free(&table->strings);
    free(table->slots);
    *table = (dt_string_table){0};
}
