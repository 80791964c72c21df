#include "export/onnx_trees.h"

#include "base/memory.h"

/* TreeEnsemble's integer arrays. A true or false side takes two: whether it is a leaf, its index.
 */
enum {
    ROOTS,
    FEATURE_IDS,
    MISSING_IS_TRUE,
    TRUE_IS_LEAF,
    TRUE_IDS,
    FALSE_IS_LEAF,
    FALSE_IDS,
    LEAF_OUTPUTS,
    ARRAY_COUNT
};

/* One feature's columns in the ensemble's input. */
typedef struct feature_columns {
    int64_t first;
    dt_string_table splits; /* distinct categorical splits, each as its branch table's bytes */
} feature_columns;

/* The branches from `first` to `last` of a node, among which an ONNX node is still to choose. */
typedef struct branch_range {
    uint32_t node, first, last;
} branch_range;

typedef struct ensemble_writer {
    const dt_model *model;
    feature_columns *columns;
    dt_buffer arrays[ARRAY_COUNT], thresholds, leaf_values;
    dt_buffer branch_table;
    branch_range *queue;
    size_t queue_capacity;
    size_t group_count; /* of outputs: 1, or one for each tree */
    size_t group;
    bool failed;
} ensemble_writer;

static void append_integer(dt_buffer *array, int64_t value)
{
    dt_append_view(array, (dt_string_view){(const char *)&value, sizeof value});
}

static void append_double(dt_buffer *array, double value)
{
    dt_append_view(array, (dt_string_view){(const char *)&value, sizeof value});
}

static dt_onnx_array view_array(const dt_buffer *array, dt_onnx_type type)
{
    return (dt_onnx_array){type, array->bytes, array->length / sizeof(int64_t), 0};
}

/* Which of its feature's columns a split reads. A new categorical split gets the next one. */
static uint32_t find_column(ensemble_writer *writer, const dt_tree *tree, const dt_node *node)
{
    if (node->kind != DT_CATEGORICAL_SPLIT)
        return 0;
    const uint32_t level_count = writer->model->schema->columns[node->feature].level_count;
    dt_buffer *table = &writer->branch_table;
    table->length = 0;
    for (uint32_t level = 0; level <= level_count; level++)
        append_double(table,
                      dt_select_branch(tree, node, level < level_count ? (double)level : NAN));
    const uint32_t index = table->failed
                               ? DT_NO_ID
                               : dt_string_table_add(&writer->columns[node->feature].splits,
                                                     (dt_string_view){table->bytes, table->length});
    writer->failed |= index == DT_NO_ID;
    return index;
}

static dt_onnx_value gather_branches(dt_onnx_graph *graph, const dt_string_list *splits,
                                     size_t row_count, dt_onnx_value levels)
{
    const size_t column_count = DT_MAX(splits->count, 1);
    double *matrix = dt_alloc_zero(row_count * column_count, sizeof *matrix);
    graph->bytes.failed |= !matrix;
    for (size_t i = 0; matrix && i < splits->count; i++)
        for (size_t row = 0; row < row_count; row++)
            memcpy(&matrix[row * splits->count + i],
                   dt_string_list_get(splits, i).bytes + row * sizeof *matrix, sizeof *matrix);
    const dt_onnx_value table = dt_onnx_add_constant(
        graph, (dt_onnx_array){DT_ONNX_DOUBLE, matrix, row_count * column_count, column_count});
    free(matrix);
    return DT_ONNX_APPLY(graph, "Gather", table, levels);
}

/* Concatenates all columns. `inputs` is scratch space with an element for each feature. */
static dt_onnx_value add_input_matrix(dt_onnx_graph *graph, ensemble_writer *writer,
                                      const dt_onnx_value *features, dt_onnx_value *inputs)
{
    const dt_model *model = writer->model;
    for (const dt_tree *tree = model->trees; tree < model->trees + model->tree_count; tree++)
        for (size_t i = 0; i < tree->node_count; i++)
            find_column(writer, tree, &tree->nodes[i]);
    size_t input_count = 0;
    int64_t column_count = 0;
    for (uint32_t i = 0; i < model->schema->feature_count; i++) {
        const dt_string_list *splits = &writer->columns[i].splits.strings;
        if (features[i] == DT_NO_ID)
            continue;
        writer->columns[i].first = column_count;
        column_count += (int64_t)DT_MAX(splits->count, 1);
        inputs[input_count++] =
            model->schema->columns[i].type != DT_CATEGORY
                ? features[i]
                : gather_branches(graph, splits, (size_t)model->schema->columns[i].level_count + 1,
                                  features[i]);
    }
    return dt_onnx_add_node(graph, &(dt_onnx_node){"Concat", inputs, input_count,
                                                   .attributes = {{"axis", .integer = 1}}});
}

static int64_t count_nodes(const ensemble_writer *writer)
{
    return (int64_t)view_array(&writer->thresholds, DT_ONNX_DOUBLE).count;
}

static void add_node(ensemble_writer *writer, int64_t column, double threshold,
                     bool missing_is_true)
{
    append_integer(&writer->arrays[FEATURE_IDS], column);
    append_integer(&writer->arrays[MISSING_IS_TRUE], missing_is_true);
    append_double(&writer->thresholds, threshold);
}

/* `side` is TRUE_IS_LEAF or FALSE_IS_LEAF. */
static void link_leaf(ensemble_writer *writer, int side, dt_output_value leaf)
{
    append_integer(&writer->arrays[side], true);
    append_integer(&writer->arrays[side + 1],
                   (int64_t)view_array(&writer->leaf_values, DT_ONNX_DOUBLE).count);
    append_integer(
        &writer->arrays[LEAF_OUTPUTS],
        (int64_t)(writer->group * dt_count_outputs(writer->model->schema) + leaf.output));
    append_double(&writer->leaf_values, leaf.value);
}

static void add_constant_tree(ensemble_writer *writer, dt_output_value leaf)
{
    append_integer(&writer->arrays[ROOTS], count_nodes(writer));
    add_node(writer, 0, 0, false);
    link_leaf(writer, TRUE_IS_LEAF, leaf);
    link_leaf(writer, FALSE_IS_LEAF, leaf);
}

static dt_output_value get_leaf(const dt_model *model, const dt_tree *tree, const dt_node *node,
                                uint32_t output)
{
    const dt_node_prediction prediction = dt_get_node_prediction(model, tree, node);
    for (uint32_t i = 0; node->kind == DT_LEAF && i < prediction.count; i++)
        if (prediction.values[i].output == output)
            return (dt_output_value){output, prediction.values[i].value / prediction.divisor};
    return (dt_output_value){output, 0};
}

/* Adds the splits breadth first. Subtrees that are not `nonzero` for `output` become leaves. */
static void add_splits(ensemble_writer *writer, const dt_tree *tree, uint32_t output,
                       const bool *nonzero)
{
    const int64_t root = count_nodes(writer);
    append_integer(&writer->arrays[ROOTS], root);
    writer->queue[0] = (branch_range){0, 0, tree->nodes[0].branch_count - 1};
    for (size_t head = 0, tail = 1; head < tail; head++) {
        const branch_range range = writer->queue[head];
        const dt_node *node = &tree->nodes[range.node];
        const uint32_t middle = (range.first + range.last) / 2;
        add_node(writer, writer->columns[node->feature].first + find_column(writer, tree, node),
                 node->kind == DT_NUMERIC_SPLIT ? tree->thresholds[node->first_operand + middle]
                                                : middle,
                 node->missing_branch <= middle);
        for (int side = TRUE_IS_LEAF; side <= FALSE_IS_LEAF; side += 2) {
            branch_range half = side == TRUE_IS_LEAF
                                    ? (branch_range){range.node, range.first, middle}
                                    : (branch_range){range.node, middle + 1, range.last};
            const uint32_t child = node->first_child + half.first;
            if (half.first == half.last &&
                (tree->nodes[child].kind == DT_LEAF || !nonzero[child])) {
                link_leaf(writer, side, get_leaf(writer->model, tree, &tree->nodes[child], output));
                continue;
            }
            if (half.first == half.last)
                half = (branch_range){child, 0, tree->nodes[child].branch_count - 1};
            append_integer(&writer->arrays[side], false);
            append_integer(&writer->arrays[side + 1], root + (int64_t)tail);
            writer->queue[tail++] = half;
        }
    }
}

static void add_tree(ensemble_writer *writer, const dt_tree *tree)
{
    bool *nonzero = dt_alloc(tree->node_count, sizeof *nonzero);
    writer->failed |=
        !nonzero || !DT_RESERVE(writer->queue, writer->queue_capacity, tree->node_count);
    const uint32_t output_count = dt_count_outputs(writer->model->schema);
    for (uint32_t output = 0; nonzero && !writer->failed && output < output_count; output++) {
        for (size_t i = tree->node_count; i-- > 0;) {
            const dt_node *node = &tree->nodes[i];
            nonzero[i] = get_leaf(writer->model, tree, node, output).value != 0;
            for (uint32_t branch = 0; branch < node->branch_count; branch++)
                nonzero[i] |= nonzero[node->first_child + branch];
        }
        if (tree->nodes[0].kind == DT_LEAF)
            add_constant_tree(writer, get_leaf(writer->model, tree, tree->nodes, output));
        else if (nonzero[0])
            add_splits(writer, tree, output, nonzero);
    }
    free(nonzero);
}

static dt_onnx_value add_ensemble(dt_onnx_graph *graph, const ensemble_writer *writer,
                                  dt_onnx_value matrix)
{
    static const char *const names[ARRAY_COUNT] = {
        "tree_roots",         "nodes_featureids",  "nodes_missing_value_tracks_true",
        "nodes_trueleafs",    "nodes_truenodeids", "nodes_falseleafs",
        "nodes_falsenodeids", "leaf_targetids"};
    const size_t node_count = (size_t)count_nodes(writer);
    uint8_t *modes = dt_alloc_zero(node_count, 1); /* 0 is BRANCH_LEQ */
    dt_onnx_node node = {
        "TreeEnsemble", &matrix, 1, .is_ml = true,
        .attributes = {
            [ARRAY_COUNT] = {"n_targets",
                             .integer = (int64_t)(writer->group_count *
                                                  dt_count_outputs(writer->model->schema))},
            {"nodes_modes", DT_ONNX_TENSOR, .array = {DT_ONNX_UINT8, modes, node_count, 0}},
            {"nodes_splits", DT_ONNX_TENSOR,
             .array = view_array(&writer->thresholds, DT_ONNX_DOUBLE)},
            {"leaf_weights", DT_ONNX_TENSOR,
             .array = view_array(&writer->leaf_values, DT_ONNX_DOUBLE)}}};
    graph->bytes.failed |=
        !modes || writer->failed || writer->thresholds.failed || writer->leaf_values.failed;
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        node.attributes[i] = (dt_onnx_attribute){
            names[i], DT_ONNX_LIST, .array = view_array(&writer->arrays[i], DT_ONNX_INT64)};
        graph->bytes.failed |= writer->arrays[i].failed;
    }
    const dt_onnx_value sums = dt_onnx_add_node(graph, &node);
    free(modes);
    return sums;
}

/*
 * A runtime may sum the trees in any order, and rounding would then decide a forest's tied votes.
 * So each tree has outputs of its own, which CumSum adds in dt's order.
 */
static dt_onnx_value sum_groups(dt_onnx_graph *graph, const dt_model *model, dt_onnx_value groups)
{
    const int64_t last = (int64_t)model->tree_count - 1;
    const int64_t shape[] = {-1, last + 1, dt_count_outputs(model->schema)};
    groups =
        DT_ONNX_APPLY(graph, "Reshape", groups,
                      dt_onnx_add_constant(graph, (dt_onnx_array){DT_ONNX_INT64, shape, 3, 0}));
    dt_onnx_value sums = DT_ONNX_APPLY(graph, "CumSum", groups, dt_onnx_add_integer(graph, 1));
    sums = dt_onnx_add_node(
        graph, &(dt_onnx_node){DT_ONNX_CALL("Gather", sums, dt_onnx_add_integer(graph, last)),
                               .attributes = {{"axis", .integer = 1}}});
    return DT_ONNX_APPLY(graph, "Flatten", sums);
}

dt_onnx_value dt_onnx_add_trees(dt_onnx_graph *graph, const dt_model *model,
                                const dt_onnx_value *features)
{
    const uint32_t feature_count = model->schema->feature_count;
    ensemble_writer writer = {model,
                              .columns = dt_alloc_zero(feature_count, sizeof *writer.columns)};
    dt_onnx_value *inputs = dt_alloc(feature_count, sizeof *inputs);
    dt_onnx_value sums = DT_NO_ID;
    graph->bytes.failed |= !writer.columns || !inputs;
    if (writer.columns && inputs) {
        const dt_onnx_value matrix = add_input_matrix(graph, &writer, features, inputs);
        /* The base scores come first, as in dt's own order of summation. */
        for (uint32_t output = 0; output < dt_count_outputs(model->schema); output++)
            add_constant_tree(
                &writer,
                (dt_output_value){output, model->base_scores ? model->base_scores[output] : 0});
        writer.group_count = dt_stores_class_weights(model) ? model->tree_count : 1;
        for (size_t i = 0; i < model->tree_count; i++) {
            writer.group = i % writer.group_count;
            add_tree(&writer, &model->trees[i]);
        }
        sums = add_ensemble(graph, &writer, matrix);
        sums = writer.group_count > 1 ? sum_groups(graph, model, sums) : sums;
    }
    for (uint32_t i = 0; writer.columns && i < feature_count; i++)
        dt_string_table_free(&writer.columns[i].splits);
    for (size_t i = 0; i < ARRAY_COUNT; i++)
        dt_buffer_free(&writer.arrays[i]);
    dt_buffer_free(&writer.thresholds);
    dt_buffer_free(&writer.leaf_values);
    dt_buffer_free(&writer.branch_table);
    free(writer.queue);
    free(writer.columns);
    free(inputs);
    return sums;
}
