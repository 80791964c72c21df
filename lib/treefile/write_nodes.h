/* Formats node lines, for write.c. */
#ifndef DT_TREEFILE_WRITE_NODES_H
#define DT_TREEFILE_WRITE_NODES_H

#include "base/string_table.h"
#include "model/preorder.h"
#include "treefile/write.h"

typedef struct dt_column_tokens {
    size_t first_token;
    uint32_t level_count; /* of those that are written */
} dt_column_tokens;

enum {
    DT_TOKEN_PADDING = 16 /* this many bytes are readable past the end of a token */
};

struct dt_model_writer {
    const dt_model *model;
    dt_string_list tokens; /* as written: each column's name and levels, then the two keys */
    dt_column_tokens *columns;
    dt_string_view impurity_key, values_key; /* such as ` mse=` and ` mean=` */
    size_t class_bytes;                      /* an upper bound on the length of all class tokens */
};

static inline dt_string_view dt_get_name_token(const dt_model_writer *writer, uint32_t column)
{
    return dt_string_list_get(&writer->tokens, writer->columns[column].first_token);
}

static inline dt_string_view dt_get_level_token(const dt_model_writer *writer, uint32_t column,
                                                uint32_t level)
{
    return dt_string_list_get(&writer->tokens, writer->columns[column].first_token + 1 + level);
}

/* `[a:1 b:2]` or `4.5` for each target, with commas between. */
void dt_append_values(dt_buffer *buffer, const dt_model_writer *writer,
                      const dt_output_value *values, uint32_t count);

/* Appends the nodes with preorder indices in [first, end). The root adds the `tree` line. */
void dt_append_nodes(dt_buffer *buffer, const dt_model_writer *writer, const dt_preorder *preorder,
                     size_t first, size_t end);

#endif
