/*
 * Builds an ONNX graph with protobuf-c. Each element is serialized as soon as it is added. A failed
 * allocation is kept for dt_onnx_write(), so callers need no checks.
 */
#ifndef DT_EXPORT_ONNX_GRAPH_H
#define DT_EXPORT_ONNX_GRAPH_H

#include "base/string_table.h"

/* A tensor in the graph: the id of its name. */
typedef uint32_t dt_onnx_value;

typedef enum dt_onnx_type {
    DT_ONNX_UINT8 = 2,
    DT_ONNX_INT64 = 7,
    DT_ONNX_STRING = 8,
    DT_ONNX_DOUBLE = 11
} dt_onnx_type;

/* A vector, or with column_count a matrix. Strings are given as dt_string_view. */
typedef struct dt_onnx_array {
    dt_onnx_type type;
    const void *elements;
    size_t count;
    size_t column_count;
} dt_onnx_array;

typedef struct dt_onnx_attribute {
    const char *name;
    enum {
        DT_ONNX_INTEGER,
        DT_ONNX_LIST,
        DT_ONNX_TENSOR
    } kind;
    int64_t integer;
    dt_onnx_array array; /* of a list or a tensor */
} dt_onnx_attribute;

enum {
    DT_ONNX_MAX_ATTRIBUTES = 12
};

typedef struct dt_onnx_node {
    const char *op_type;
    const dt_onnx_value *inputs;
    size_t input_count;
    dt_onnx_attribute attributes[DT_ONNX_MAX_ATTRIBUTES]; /* up to the first without a name */
    bool is_ml;                                           /* the operator is in ai.onnx.ml */
} dt_onnx_node;

/* The first three members of a dt_onnx_node. */
#define DT_ONNX_CALL(op_type, ...)                 \
    op_type, (const dt_onnx_value[]){__VA_ARGS__}, \
        sizeof((dt_onnx_value[]){__VA_ARGS__}) / sizeof(dt_onnx_value)

/* Adds a node without attributes, and returns its output. */
#define DT_ONNX_APPLY(graph, ...) \
    dt_onnx_add_node(graph, &(dt_onnx_node){DT_ONNX_CALL(__VA_ARGS__), .is_ml = false})

/* A zero-initialized value is valid and empty. */
typedef struct dt_onnx_graph {
    dt_string_table names;
    dt_buffer bytes;
} dt_onnx_graph;

/* Of shape [N, 1]. Inputs must be added first, so that their names are still free. */
dt_onnx_value dt_onnx_add_input(dt_onnx_graph *graph, const char *name, dt_onnx_type type);
dt_onnx_value dt_onnx_add_constant(dt_onnx_graph *graph, dt_onnx_array array);
dt_onnx_value dt_onnx_add_number(dt_onnx_graph *graph, double number);
dt_onnx_value dt_onnx_add_integer(dt_onnx_graph *graph, int64_t integer);
dt_onnx_value dt_onnx_add_node(dt_onnx_graph *graph, const dt_onnx_node *node);

/* Of shape [N, column_count], named `prefix` + `name`, with `_` appended while that is taken. */
void dt_onnx_add_output(dt_onnx_graph *graph, const char *prefix, const char *name,
                        dt_onnx_value value, dt_onnx_type type, uint32_t column_count);

/* Writes the graph as a model. */
bool dt_onnx_write(dt_onnx_graph *graph, FILE *out, dt_error *error);
void dt_onnx_graph_free(dt_onnx_graph *graph);

#endif
