/* Integer arrays of the narrowest sufficient type: uint8_t, int16_t, int32_t or int64_t. */
#ifndef DT_LOAD_INTEGER_ARRAY_H
#define DT_LOAD_INTEGER_ARRAY_H

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

typedef struct dt_integer_array {
    void *data;
    unsigned width; /* in bytes */
    size_t count;
    int64_t min; /* bounds on the values */
    int64_t max;
} dt_integer_array;

/* Specializes a DT_INLINE function by passing `width` as a constant first argument. */
#define DT_FOR_WIDTH(width, function, ...)     \
    ((width) == 1   ? function(1, __VA_ARGS__) \
     : (width) == 2 ? function(2, __VA_ARGS__) \
     : (width) == 4 ? function(4, __VA_ARGS__) \
                    : function(8, __VA_ARGS__))

static inline unsigned dt_get_integer_width(int64_t min, int64_t max)
{
    if (min >= 0 && max <= UINT8_MAX)
        return 1;
    if (min >= INT16_MIN && max <= INT16_MAX)
        return 2;
    return min >= INT32_MIN && max <= INT32_MAX ? 4 : 8;
}

DT_INLINE int64_t dt_load_integer(unsigned width, const void *data, size_t index)
{
    if (width <= 2)
        return width == 1 ? ((const uint8_t *)data)[index] : ((const int16_t *)data)[index];
    return width == 4 ? ((const int32_t *)data)[index] : ((const int64_t *)data)[index];
}

static inline int64_t dt_get_integer(const dt_integer_array *integers, size_t index)
{
    return dt_load_integer(integers->width, integers->data, index);
}

DT_INLINE void dt_store_integer(unsigned width, void *data, size_t index, int64_t value)
{
    if (width == 1)
        ((uint8_t *)data)[index] = (uint8_t)value;
    else if (width == 2)
        ((int16_t *)data)[index] = (int16_t)value;
    else if (width == 4)
        ((int32_t *)data)[index] = (int32_t)value;
    else
        ((int64_t *)data)[index] = value;
}

#endif
