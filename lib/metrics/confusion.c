#include "metrics/confusion.h"

#include "base/memory.h"

#include <string.h>

enum {
    INITIAL_SLOT_COUNT = 256
};

bool dt_confusion_grow(dt_confusion *table)
{
    dt_confusion larger = {NULL, DT_MAX(2 * table->slot_count, INITIAL_SLOT_COUNT), table->count};
    larger.slots = dt_alloc_zero(larger.slot_count, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->slot_count; i++)
        if (table->slots[i].row_count > 0)
            *dt_find_confusion_slot(&larger, table->slots[i]) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

static int compare_cells(const void *left, const void *right)
{
    const dt_confusion_cell *a = left;
    const dt_confusion_cell *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->actual != b->actual)
        return a->actual < b->actual ? -1 : 1;
    return (a->predicted > b->predicted) - (a->predicted < b->predicted);
}

void dt_confusion_sort(dt_confusion *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->slot_count; i++)
        if (table->slots[i].row_count > 0)
            table->slots[count++] = table->slots[i];
    if (count > 0)
        qsort(table->slots, count, sizeof *table->slots, compare_cells);
}

void dt_confusion_clear(dt_confusion *table)
{
    if (table->count > 0)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->count = 0;
}

void dt_confusion_free(dt_confusion *table)
{
    free(table->slots);
    *table = (dt_confusion){0};
}
