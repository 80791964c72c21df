#include "export/onnx_graph.h"

#include "base/error.h"
#include "base/memory.h"

#include <onnx.pb-c.h>

/* Those of ONNX 1.16, which introduced TreeEnsemble. */
enum {
    IR_VERSION = 10,
    CORE_OPSET = 21,
    ML_OPSET = 5
};

/* The values of AttributeProto.AttributeType. */
enum {
    ATTRIBUTE_INT = 2,
    ATTRIBUTE_TENSOR = 4,
    ATTRIBUTE_INTS = 7,
    ATTRIBUTE_STRINGS = 8
};

#define ML_DOMAIN "ai.onnx.ml"

/* protobuf-c's messages have no const members, although packing only reads them. */
static void *drop_const(const void *pointer)
{
    union {
        const void *constant;
        void *mutable;
    } cast = {pointer};
    return cast.mutable;
}

static ProtobufCBinaryData get_name(const dt_onnx_graph *graph, dt_onnx_value value)
{
    const dt_string_view name =
        graph->bytes.failed ? dt_view_string("") : dt_string_list_get(&graph->names.strings, value);
    return (ProtobufCBinaryData){name.length, drop_const(name.bytes)};
}

/* With a NULL `name`, the value is internal and is numbered instead. */
static dt_onnx_value new_value(dt_onnx_graph *graph, const char *prefix, const char *name)
{
    dt_buffer text = {0};
    if (name)
        dt_append_format(&text, "%s%s", prefix, name);
    else
        dt_append_format(&text, "%s%zu", prefix, graph->names.strings.count);
    while (!text.failed &&
           dt_string_table_find(&graph->names, (dt_string_view){text.bytes, text.length}) !=
               DT_NO_ID)
        dt_append_char(&text, '_');
    const dt_onnx_value value =
        text.failed ? DT_NO_ID
                    : dt_string_table_add(&graph->names, (dt_string_view){text.bytes, text.length});
    graph->bytes.failed |= value == DT_NO_ID;
    dt_buffer_free(&text);
    return value;
}

static void append_message(dt_buffer *buffer, const ProtobufCMessage *message)
{
    char *end = buffer->failed
                    ? NULL
                    : dt_buffer_reserve(buffer, protobuf_c_message_get_packed_size(message));
    if (end)
        buffer->length += protobuf_c_message_pack(message, (uint8_t *)end);
}

/* Concatenated messages parse as one, so a graph can be written one element at a time. */
static void append_element(dt_onnx_graph *graph, DtOnnx__Graph element)
{
    element.base.descriptor = &dt_onnx__graph__descriptor;
    append_message(&graph->bytes, &element.base);
}

/* The caller frees the result, which is NULL unless `array` holds strings. */
static ProtobufCBinaryData *convert_strings(dt_onnx_graph *graph, dt_onnx_array array)
{
    if (array.type != DT_ONNX_STRING)
        return NULL;
    const dt_string_view *views = array.elements;
    ProtobufCBinaryData *strings = dt_alloc(array.count, sizeof *strings);
    graph->bytes.failed |= !strings;
    for (size_t i = 0; strings && i < array.count; i++)
        strings[i] = (ProtobufCBinaryData){views[i].length, drop_const(views[i].bytes)};
    return strings;
}

/* The result points to `dims`, and to the elements of `array`. It holds no strings. */
static DtOnnx__Tensor make_tensor(dt_onnx_array array, int64_t dims[2])
{
    DtOnnx__Tensor tensor = DT_ONNX__TENSOR__INIT;
    dims[0] = (int64_t)(array.count / DT_MAX(array.column_count, 1));
    dims[1] = (int64_t)array.column_count;
    tensor.dims = dims;
    tensor.n_dims = array.column_count > 0 ? 2 : 1;
    tensor.data_type = (int32_t)array.type;
    tensor.has_raw_data = array.type == DT_ONNX_UINT8;
    tensor.raw_data = (ProtobufCBinaryData){array.count, drop_const(array.elements)};
    tensor.n_int64_data = array.type == DT_ONNX_INT64 ? array.count : 0;
    tensor.int64_data = drop_const(array.elements);
    tensor.n_double_data = array.type == DT_ONNX_DOUBLE ? array.count : 0;
    tensor.double_data = drop_const(array.elements);
    return tensor;
}

dt_onnx_value dt_onnx_add_constant(dt_onnx_graph *graph, dt_onnx_array array)
{
    const dt_onnx_value value = new_value(graph, "constant", NULL);
    int64_t dims[2];
    DtOnnx__Tensor tensor = make_tensor(array, dims);
    tensor.has_name = true;
    tensor.name = get_name(graph, value);
    tensor.string_data = convert_strings(graph, array);
    tensor.n_string_data = tensor.string_data ? array.count : 0;
    append_element(graph, (DtOnnx__Graph){.initializer = &tensor});
    free(tensor.string_data);
    return value;
}

dt_onnx_value dt_onnx_add_number(dt_onnx_graph *graph, double number)
{
    return dt_onnx_add_constant(graph, (dt_onnx_array){DT_ONNX_DOUBLE, &number, 1, 0});
}

dt_onnx_value dt_onnx_add_integer(dt_onnx_graph *graph, int64_t integer)
{
    return dt_onnx_add_constant(graph, (dt_onnx_array){DT_ONNX_INT64, &integer, 1, 0});
}

typedef struct attribute_message {
    DtOnnx__Attribute message;
    DtOnnx__Tensor tensor;
    int64_t dims[2];
} attribute_message;

/* The caller frees result->message.strings. */
static void convert_attribute(dt_onnx_graph *graph, const dt_onnx_attribute *attribute,
                              attribute_message *result)
{
    DtOnnx__Attribute *message = &result->message;
    dt_onnx__attribute__init(message);
    message->name = drop_const(attribute->name);
    if (attribute->kind == DT_ONNX_INTEGER) {
        message->type = ATTRIBUTE_INT;
        message->has_i = true;
        message->i = attribute->integer;
    } else if (attribute->kind == DT_ONNX_TENSOR) {
        message->type = ATTRIBUTE_TENSOR;
        result->tensor = make_tensor(attribute->array, result->dims);
        message->t = &result->tensor;
    } else if (attribute->array.type == DT_ONNX_STRING) {
        message->type = ATTRIBUTE_STRINGS;
        message->strings = convert_strings(graph, attribute->array);
        message->n_strings = attribute->array.count;
    } else {
        message->type = ATTRIBUTE_INTS;
        message->ints = drop_const(attribute->array.elements);
        message->n_ints = attribute->array.count;
    }
}

static void append_node(dt_onnx_graph *graph, const dt_onnx_node *node, dt_onnx_value output)
{
    attribute_message attributes[DT_ONNX_MAX_ATTRIBUTES];
    DtOnnx__Attribute *pointers[DT_ONNX_MAX_ATTRIBUTES];
    DtOnnx__Node message = DT_ONNX__NODE__INIT;
    size_t count = 0;
    for (; count < DT_ONNX_MAX_ATTRIBUTES && node->attributes[count].name; count++) {
        convert_attribute(graph, &node->attributes[count], &attributes[count]);
        pointers[count] = &attributes[count].message;
    }
    message.attribute = pointers;
    message.n_attribute = count;
    message.op_type = drop_const(node->op_type);
    message.domain = drop_const(node->is_ml ? ML_DOMAIN : "");
    message.output = get_name(graph, output);
    message.n_input = node->input_count;
    message.input = dt_alloc(node->input_count, sizeof *message.input);
    graph->bytes.failed |= !message.input;
    for (size_t i = 0; message.input && i < node->input_count; i++)
        message.input[i] = get_name(graph, node->inputs[i]);
    append_element(graph, (DtOnnx__Graph){.node = &message});
    free(message.input);
    while (count > 0)
        free(attributes[--count].message.strings);
}

dt_onnx_value dt_onnx_add_node(dt_onnx_graph *graph, const dt_onnx_node *node)
{
    const dt_onnx_value output = new_value(graph, node->op_type, NULL);
    append_node(graph, node, output);
    return output;
}

static void declare_value(dt_onnx_graph *graph, dt_onnx_value value, dt_onnx_type element_type,
                          uint32_t column_count, bool is_output)
{
    DtOnnx__Dimension rows = DT_ONNX__DIMENSION__INIT, columns = DT_ONNX__DIMENSION__INIT;
    rows.dim_param = drop_const("N");
    columns.has_dim_value = true;
    columns.dim_value = column_count;
    DtOnnx__Shape shape = {PROTOBUF_C_MESSAGE_INIT(&dt_onnx__shape__descriptor), 2,
                           (DtOnnx__Dimension *[]){&rows, &columns}};
    DtOnnx__TensorType tensor_type = {PROTOBUF_C_MESSAGE_INIT(&dt_onnx__tensor_type__descriptor),
                                      (int32_t)element_type, &shape};
    DtOnnx__Type type = {PROTOBUF_C_MESSAGE_INIT(&dt_onnx__type__descriptor), &tensor_type};
    DtOnnx__ValueInfo info = {PROTOBUF_C_MESSAGE_INIT(&dt_onnx__value_info__descriptor),
                              get_name(graph, value), &type};
    append_element(graph,
                   is_output ? (DtOnnx__Graph){.output = &info} : (DtOnnx__Graph){.input = &info});
}

dt_onnx_value dt_onnx_add_input(dt_onnx_graph *graph, const char *name, dt_onnx_type type)
{
    const dt_onnx_value input = new_value(graph, "", name);
    declare_value(graph, input, type, 1, false);
    return input;
}

void dt_onnx_add_output(dt_onnx_graph *graph, const char *prefix, const char *name,
                        dt_onnx_value value, dt_onnx_type type, uint32_t column_count)
{
    const dt_onnx_value output = new_value(graph, prefix, name);
    append_node(graph, &(dt_onnx_node){DT_ONNX_CALL("Identity", value), .is_ml = false}, output);
    declare_value(graph, output, type, column_count, true);
}

bool dt_onnx_write(dt_onnx_graph *graph, FILE *out, dt_error *error)
{
    enum {
        MAX_GRAPH_BYTES = INT32_MAX - 1024 /* protobuf's limit, less the model's other fields */
    };
    append_element(graph, (DtOnnx__Graph){.name = drop_const("dt")});
    if (graph->bytes.length > MAX_GRAPH_BYTES)
        return DT_FAIL(
            error, DT_BAD_DATA,
            "the model exceeds ONNX's limit of 2 GB; train it with a smaller -n or a larger -l");
    const ProtobufCMessage base = PROTOBUF_C_MESSAGE_INIT(&dt_onnx__operator_set__descriptor);
    DtOnnx__OperatorSet core = {base, drop_const(""), CORE_OPSET};
    DtOnnx__OperatorSet ml = {base, drop_const(ML_DOMAIN), ML_OPSET};
    const DtOnnx__Model model = {PROTOBUF_C_MESSAGE_INIT(&dt_onnx__model__descriptor),
                                 IR_VERSION,
                                 drop_const("dt"),
                                 {graph->bytes.length, (uint8_t *)graph->bytes.bytes},
                                 2,
                                 (DtOnnx__OperatorSet *[]){&core, &ml}};
    dt_buffer file = {.failed = graph->bytes.failed};
    append_message(&file, &model.base);
    const bool ok = dt_buffer_flush(&file, out, error);
    dt_buffer_free(&file);
    return ok;
}

void dt_onnx_graph_free(dt_onnx_graph *graph)
{
    dt_string_table_free(&graph->names);
    dt_buffer_free(&graph->bytes);
}
