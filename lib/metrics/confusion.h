/* Sparse confusion matrices, one per group, in a hash table of the non-zero cells. */
#ifndef DT_METRICS_CONFUSION_H
#define DT_METRICS_CONFUSION_H

#include "base/compiler.h"
#include "dt.h"

typedef struct dt_confusion_cell {
    uint32_t group;
    uint32_t actual;
    uint32_t predicted;
    uint64_t row_count; /* 0 in a free slot */
    double weight;
} dt_confusion_cell;

/* Open addressing with linear probing. A zero-initialized table is valid and empty. */
typedef struct dt_confusion {
    dt_confusion_cell *slots;
    size_t slot_count; /* a power of two */
    size_t count;
} dt_confusion;

bool dt_confusion_grow(dt_confusion *table);

/* Returns the slot that holds `cell`, or the free slot in which to insert it. */
DT_INLINE dt_confusion_cell *dt_find_confusion_slot(const dt_confusion *table,
                                                    dt_confusion_cell cell)
{
    const uint64_t hash = cell.actual * 0x9e3779b97f4a7c15 + cell.predicted * 0xbf58476d1ce4e5b9 +
                          cell.group * 0x94d049bb133111eb;
    for (size_t index = hash >> 32;; index++) {
        dt_confusion_cell *slot = &table->slots[index & (table->slot_count - 1)];
        if (slot->row_count == 0 ||
            (slot->actual == cell.actual && slot->predicted == cell.predicted &&
             slot->group == cell.group))
            return slot;
    }
}

/* Adds the cell's weight and positive row count. Returns false if allocation fails. */
DT_INLINE bool dt_confusion_add(dt_confusion *table, dt_confusion_cell cell)
{
    if (2 * table->count >= table->slot_count && !dt_confusion_grow(table))
        return false;
    dt_confusion_cell *slot = dt_find_confusion_slot(table, cell);
    if (slot->row_count > 0) {
        slot->row_count += cell.row_count;
        slot->weight += cell.weight;
    } else {
        *slot = cell;
        table->count++;
    }
    return true;
}

/* Sorts the cells into the first `count` slots. No cell may be added afterwards. */
void dt_confusion_sort(dt_confusion *table);

/* Empties the table, and keeps its memory. */
void dt_confusion_clear(dt_confusion *table);
void dt_confusion_free(dt_confusion *table);

#endif
