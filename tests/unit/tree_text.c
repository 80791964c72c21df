/*
 * Random models of every kind must round-trip through tree text, to the same model and the same
 * bytes, and no proper prefix of the text may load. Usage: tree_text [MODELS]
 */
#include "base/memory.h"
#include "base/random.h"
#include "model/preorder.h"
#include "same_form.h"
#include "treefile/write.h"

static dt_random generator;
static dt_error error;
static long seed;

static void require(bool ok, const char *message)
{
    if (!ok) {
        printf("model %ld: %s (last error: %s)\n", seed, message, error.message);
        exit(1);
    }
}

static uint32_t draw_below(uint32_t bound)
{
    return (uint32_t)dt_random_below(&generator, bound);
}

/* ---- Making models ---- */

/* In byte order. */
static const char *const names[] = {"",
                                    "\x01",
                                    "\n",
                                    " lead",
                                    "\"",
                                    "'); --",
                                    "*/",
                                    "->",
                                    "0",
                                    "<=50K",
                                    "=",
                                    "?",
                                    "[1]",
                                    "\\n",
                                    "a b",
                                    "a,b",
                                    "a:1",
                                    "all",
                                    "answer=",
                                    "dt-tree 1",
                                    "end",
                                    "ending",
                                    "größe [cm]",
                                    "in",
                                    "n=1",
                                    "or",
                                    "tree",
                                    "x\r\nend trees=1",
                                    "{}",
                                    "\x7f",
                                    "\xc2\x85",
                                    "\xc2\xa0",
                                    "\xe2\x80\xae\xe2\x80\xac",
                                    "犬",
                                    "\xef\xbb\xbf"};

static double draw_number(void)
{
    static const double special[] = {0, -0.0, 1e-310, 1.7e308, -1e21, 0.1, 1700000001.5};
    switch (draw_below(4)) {
    case 0:
        return special[draw_below(DT_COUNT(special))];
    case 1:
        return 43200.0 * draw_below(50000);
    default:
        return ldexp(dt_random_uniform(&generator) - 0.5, (int)draw_below(80) - 40);
    }
}

static void make_column(dt_column *column, uint32_t position, const char *name, dt_type type)
{
    *column = (dt_column){.name = strdup(name), .type = type, .position = position};
    column->format.decimal_comma = type == DT_NUMBER && draw_below(4) == 0;
    column->format.order = type == DT_DATE ? draw_below(3) : DT_YEAR_FIRST;
    column->format.keeps_case = type == DT_CATEGORY && draw_below(4) == 0;
    if (type != DT_CATEGORY)
        return;
    column->levels = dt_alloc(DT_COUNT(names), sizeof(char *));
    for (uint32_t i = draw_below(10); i < DT_COUNT(names); i += 2 + draw_below(8))
        column->levels[column->level_count++] = strdup(names[i]);
}

static dt_schema *make_schema(void)
{
    dt_schema *schema = dt_alloc(1, sizeof *schema);
    *schema = (dt_schema){.task = draw_below(2) ? DT_CLASSIFY : DT_REGRESS,
                          .feature_count = draw_below(8),
                          .target_count = draw_below(3) ? 1 : 3,
                          .missing_tokens =
                              draw_below(3) ? NULL : strdup(names[draw_below(DT_COUNT(names))]),
                          .exact = draw_below(2)};
    const uint32_t count = schema->feature_count + schema->target_count;
    const dt_type target_type = schema->task == DT_CLASSIFY ? DT_CATEGORY : DT_NUMBER;
    schema->columns = dt_alloc(count, sizeof(dt_column));
    schema->file_column_count = 2 * count;
    for (uint32_t c = 0, name = draw_below(DT_COUNT(names)); c < count; c++, name += 3)
        make_column(&schema->columns[c], 2 * c, names[name % DT_COUNT(names)],
                    c < schema->feature_count ? draw_below(3) : target_type);
    return schema;
}

static uint32_t add_values(const dt_model *model, dt_tree *tree, double weight)
{
    const size_t before = tree->value_count;
    const uint32_t output_count = dt_count_outputs(model->schema);
    const uint32_t rarity = 1 + draw_below(output_count + 1);
    require(dt_tree_reserve(tree, 0, output_count, 0, 0, &error), "reserving");
    for (uint32_t output = 0; output < output_count; output++) {
        const double value =
            dt_stores_class_weights(model) ? weight / (1 + draw_below(2)) : draw_number();
        if (draw_below(rarity) == 0)
            tree->values[tree->value_count++] = (dt_output_value){output, value};
    }
    return (uint32_t)(tree->value_count - before);
}

static void add_leaf(const dt_model *model, dt_tree *tree)
{
    dt_node node = {.weight = draw_below(2) ? draw_below(4) : fabs(draw_number()),
                    .impurity = draw_below(20) ? draw_number() : NAN,
                    .first_value = (uint32_t)tree->value_count};
    if (node.weight > 0 || !dt_stores_class_weights(model))
        node.value_count = add_values(model, tree, node.weight);
    node.adjusted_count = draw_below(3) ? 0 : add_values(model, tree, 1);
    require(dt_tree_reserve(tree, 1, 0, 0, 0, &error), "reserving");
    tree->nodes[tree->node_count++] = node;
}

static void add_split(const dt_model *model, dt_tree *tree, size_t index)
{
    require(dt_tree_reserve(tree, 0, 0, 8, DT_COUNT(names), &error), "reserving");
    dt_node *node = &tree->nodes[index];
    const uint32_t branch_count = node->branch_count = draw_below(3) ? 2 : 3 + draw_below(4);
    node->feature = draw_below(model->schema->feature_count);
    node->first_child = (uint32_t)tree->node_count;
    node->missing_branch = draw_below(4) ? draw_below(branch_count) : DT_ALL_BRANCHES;
    node->saw_missing = draw_below(2);
    const dt_column *column = &model->schema->columns[node->feature];
    node->kind = column->type == DT_CATEGORY ? DT_CATEGORICAL_SPLIT : DT_NUMERIC_SPLIT;
    node->first_operand =
        (uint32_t)(node->kind == DT_NUMERIC_SPLIT ? tree->threshold_count : tree->category_count);
    for (uint32_t level = 0; level < column->level_count;
         level += 1 + draw_below(2), node->operand_count++)
        tree->category_branches[tree->category_count++] =
            (dt_category_branch){level, draw_below(branch_count)};
    double threshold = draw_below(10) ? draw_number() : branch_count == 2 ? INFINITY : -INFINITY;
    for (; node->kind == DT_NUMERIC_SPLIT && node->operand_count < branch_count - 1;
         node->operand_count++) {
        tree->thresholds[tree->threshold_count++] = threshold;
        threshold = fmax(threshold, -1e9) + fabs(draw_number());
    }
    for (uint32_t branch = 0; branch < branch_count; branch++)
        add_leaf(model, tree);
}

static dt_model *make_model(uint32_t max_nodes)
{
    dt_schema *schema = make_schema();
    const dt_algorithm algorithm = draw_below(DT_BOOST + 1);
    dt_model *model = dt_model_new(schema, algorithm, draw_below(DT_POISSON + 1), &error);
    model->row_count = draw_below(100000);
    model->settings = draw_below(3) ? strdup(names[1 + draw_below(DT_COUNT(names) - 1)]) : NULL;
    const bool is_forest = algorithm == DT_FOREST || algorithm == DT_EXTRA;
    model->layout = is_forest && draw_below(3) ? DT_LAYOUT_COMPACT : DT_LAYOUT_FULL;
    model->oob_score = algorithm == DT_FOREST ? draw_number() : NAN;
    model->base_scores =
        algorithm == DT_BOOST ? dt_alloc(dt_count_outputs(schema), sizeof(double)) : NULL;
    for (uint32_t output = 0; model->base_scores && output < dt_count_outputs(schema); output++)
        model->base_scores[output] = draw_number();
    for (uint32_t tree_count = dt_is_ensemble(algorithm) ? 1 + draw_below(4) : 1; tree_count > 0;
         tree_count--) {
        dt_tree tree = {.index = draw_below(1000)};
        add_leaf(model, &tree);
        for (uint32_t node_count = draw_below(max_nodes);
             schema->feature_count > 0 && tree.node_count < node_count;) {
            const uint32_t count = (uint32_t)tree.node_count;
            const size_t index = draw_below(2) ? count - 1 : draw_below(count);
            if (tree.nodes[index].kind == DT_LEAF)
                add_split(model, &tree, index);
        }
        require(dt_model_add_tree(model, &tree, &error), "adding");
    }
    dt_schema_free(schema);
    return model;
}

/* ---- Comparing ---- */

static bool numbers_equal(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b;
}

static bool strings_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void compare_nodes(const dt_tree *s, const dt_node *a, const dt_tree *t, const dt_node *b)
{
    require(a->weight == b->weight && numbers_equal(a->impurity, b->impurity) &&
                a->kind == b->kind && a->value_count == b->value_count &&
                a->adjusted_count == b->adjusted_count && a->branch_count == b->branch_count &&
                a->feature == b->feature && a->missing_branch == b->missing_branch &&
                a->saw_missing == b->saw_missing && a->operand_count == b->operand_count,
            "a node differs");
    for (uint32_t i = 0; i < a->value_count + a->adjusted_count; i++) {
        const dt_output_value x = s->values[a->first_value + i];
        const dt_output_value y = t->values[b->first_value + i];
        require(x.output == y.output && x.value == y.value, "a value differs");
    }
    for (uint32_t i = a->first_operand, j = b->first_operand;
         i < a->first_operand + a->operand_count; i++, j++)
        require(a->kind == DT_NUMERIC_SPLIT
                    ? s->thresholds[i] == t->thresholds[j]
                    : memcmp(&s->category_branches[i], &t->category_branches[j],
                             sizeof(dt_category_branch)) == 0,
                "a split differs");
    require(b->kind == DT_LEAF || t->nodes + b->first_child > b, "a child precedes its parent");
}

static void compare_trees(const dt_tree *a, const dt_tree *b)
{
    require(a->index == b->index && a->node_count == b->node_count, "a tree differs");
    dt_preorder_entry *first = dt_list_preorder(a, &error);
    dt_preorder_entry *second = dt_list_preorder(b, &error);
    for (size_t i = 0; i < a->node_count; i++) {
        const dt_node *parent = &a->nodes[first[first[i].parent].node];
        require(i == 0 || first[i].node == parent->first_child + first[i].branch,
                "the preorder is wrong");
        compare_nodes(a, &a->nodes[first[i].node], b, &b->nodes[second[i].node]);
    }
    free(first);
    free(second);
}

static void compare_schemas(const dt_schema *a, const dt_schema *b)
{
    require(a->task == b->task && a->feature_count == b->feature_count && a->exact == b->exact &&
                a->target_count == b->target_count &&
                a->file_column_count == b->file_column_count &&
                strings_equal(a->missing_tokens, b->missing_tokens),
            "the schema differs");
    for (uint32_t c = 0; c < a->feature_count + a->target_count; c++) {
        const dt_column *x = &a->columns[c];
        const dt_column *y = &b->columns[c];
        require(strings_equal(x->name, y->name) && x->type == y->type &&
                    x->position == y->position && is_same_format(&x->format, &y->format) &&
                    x->level_count == y->level_count,
                "a column differs");
        for (uint32_t level = 0; level < x->level_count; level++)
            require(strings_equal(x->levels[level], y->levels[level]), "a level differs");
    }
}

static void compare_models(const dt_model *a, const dt_model *b)
{
    require(a->algorithm == b->algorithm && a->criterion == b->criterion &&
                a->row_count == b->row_count && strings_equal(a->settings, b->settings) &&
                numbers_equal(a->oob_score, b->oob_score) && a->tree_count == b->tree_count &&
                !a->base_scores == !b->base_scores,
            "the header differs");
    compare_schemas(a->schema, b->schema);
    for (uint32_t output = 0; a->base_scores && output < dt_count_outputs(a->schema); output++)
        require(a->base_scores[output] == b->base_scores[output], "the base differs");
    for (size_t i = 0; i < a->tree_count; i++)
        compare_trees(&a->trees[i], &b->trees[i]);
}

/* ---- Round trips ---- */

static dt_buffer write_incrementally(const dt_model *model)
{
    dt_buffer text = {0};
    dt_model_writer *writer = dt_model_writer_new(model, &error);
    dt_append_model_header(&text, writer);
    for (size_t i = 0; i < model->tree_count; i++)
        dt_append_tree(&text, writer, &model->trees[i]);
    dt_append_model_end(&text, model, model->tree_count);
    dt_model_writer_free(writer);
    return text;
}

static dt_model *load_model(const char *bytes, size_t length, const dt_context *context)
{
    (void)remove("model.tree");
    FILE *file = fopen("model.tree", "wb");
    require(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0, "saving");
    return dt_model_read("model.tree", context, &error);
}

static void check_rewriting(const dt_model *model, const dt_buffer *text, const dt_context *context)
{
    char *rewritten;
    size_t length;
    FILE *memory = open_memstream(&rewritten, &length);
    require(dt_model_write(model, memory, context, &error) && fclose(memory) == 0, "writing");
    require(length == text->length && memcmp(rewritten, text->bytes, length) == 0,
            "the bytes differ");
    free(rewritten);
}

/* Only the last newline is optional. A corrupted byte may load, but must not crash the reader. */
static void check_corruption(dt_buffer *text, size_t step, const dt_context *context)
{
    for (size_t offset = 1; offset < text->length - 1; offset += step) {
        require(!load_model(text->bytes, offset, context) && strstr(error.message, "cut off"),
                "a truncated model was accepted");
        const char original = text->bytes[offset];
        text->bytes[offset] = (char)(draw_below(4) ? text->bytes[draw_below((uint32_t)text->length)]
                                                   : (char)draw_below(256));
        dt_model *corrupted = load_model(text->bytes, text->length, context);
        require(corrupted || error.status == DT_BAD_DATA, "corruption gave another kind of error");
        dt_model_free(corrupted);
        text->bytes[offset] = original;
    }
}

int main(int argc, char **argv)
{
    const long model_count = argc > 1 ? strtol(argv[1], NULL, 10) : 400;
    const dt_context threads = {.pool = dt_pool_new(3)};
    for (seed = 0; seed < model_count; seed++) {
        generator = (dt_random){(uint64_t)seed};
        const dt_context *context = seed % 3 ? &threads : NULL;
        dt_model *model = make_model(seed % 50 == 49 ? 20000 : 30);
        dt_buffer text = write_incrementally(model);
        dt_model *loaded = load_model(text.bytes, text.length, context);
        require(loaded, "loading");
        compare_models(model, loaded);
        check_rewriting(loaded, &text, context);
        check_corruption(&text, seed % 100 == 0 ? 1 : text.length / 3, context);
        dt_buffer_free(&text);
        dt_model_free(loaded);
        dt_model_free(model);
    }
    dt_pool_free(threads.pool);
    return 0;
}
