/* A binary heap in an array that the caller allocates. Element 0 precedes all the others. */
#ifndef DT_BASE_HEAP_H
#define DT_BASE_HEAP_H

#include "base/compiler.h"

#include <stdbool.h>
#include <string.h>

typedef bool dt_heap_comparator(const void *a, const void *b);

/* Sifts `element` up from the vacant `index`. To insert, pass the heap's count as `index`. */
DT_INLINE void dt_heap_push(void *heap, size_t index, const void *element, size_t size,
                            dt_heap_comparator *precedes)
{
    char *items = heap;
    for (; index > 0 && precedes(element, items + (index - 1) / 2 * size); index = (index - 1) / 2)
        memcpy(items + index * size, items + (index - 1) / 2 * size, size);
    memmove(items + index * size, element, size);
}

/* Removes element 0, and leaves `count` - 1. */
DT_INLINE void dt_heap_pop(void *heap, size_t count, size_t size, dt_heap_comparator *precedes)
{
    char *items = heap;
    const size_t last = count - 1;
    size_t index = 0;
    for (size_t child; (child = 2 * index + 1) < last; index = child) {
        child += child + 1 < last && precedes(items + (child + 1) * size, items + child * size);
        memcpy(items + index * size, items + child * size, size);
    }
    dt_heap_push(heap, index, items + last * size, size, precedes);
}

#endif
