/*
 * Checks boosted models, node for node, against the textbook's formulas in plain doubles, on seeded
 * random tables. It keeps its own scores and derivatives, and tries every threshold in every node.
 *
 * The library chooses splits in fixed point, so one that is best within rounding is accepted.
 *
 * usage: boost FIRST_SEED COUNT ROWS FEATURES THREADS
 */
#include "base/random.h"
#include "model/model.h"

#include <stdlib.h>

enum {
    MAX_FEATURES = 200,
    MAX_CLASSES = 4,
    MAX_NODES = 32,
    MISSING = 200, /* a cell is an integer below MISSING, or MISSING */
    ROUNDS = 3
};

static const char *const LEVEL_NAMES[] = {"apple", "birch", "cedar", "daisy", "elder", "fig"};

typedef struct gradient_sums {
    double gradient, hessian, weight, rows;
} gradient_sums;

typedef struct test_row {
    unsigned char cells[MAX_FEATURES];
    double target, weight;
    double scores[MAX_CLASSES];
    gradient_sums gradients[MAX_CLASSES];
    size_t node;
} test_row;

typedef struct test_case {
    unsigned long seed;
    size_t row_count, feature_count;
    size_t class_count; /* 1 in regression */
    bool is_weighted;
    bool is_category[MAX_FEATURES];
    test_row *rows;
    dt_settings settings;
    const dt_model *model;
} test_case;

static void *allocate_array(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

static void expect_true(bool condition, const test_case *test, const char *description)
{
    if (condition)
        return;
    (void)fprintf(stderr, "seed %lu: wrong %s\n", test->seed, description);
    exit(EXIT_FAILURE);
}

/* ---- Random test cases ---- */

static size_t draw_below(dt_random *random, size_t count)
{
    return dt_random_below(random, count);
}

/* The first rows have every level, so that a level's index in the model equals its cell. */
static void draw_feature(test_case *test, size_t feature, dt_random *random)
{
    static const size_t cardinalities[] = {2, 3, 6, 12, 60, MISSING};
    test->is_category[feature] = draw_below(random, 4) == 0;
    const size_t cardinality =
        cardinalities[draw_below(random, test->is_category[feature] ? 3 : 6)];
    const bool has_missing = draw_below(random, 3) == 0, is_sparse = feature >= 40;
    for (size_t i = 0; i < test->row_count; i++) {
        const size_t cell = i < DT_COUNT(LEVEL_NAMES)                ? i % cardinality
                            : is_sparse && draw_below(random, 9) > 0 ? 0
                            : has_missing && draw_below(random, 5) == 0
                                ? MISSING
                                : draw_below(random, cardinality);
        test->rows[i].cells[feature] = (unsigned char)cell;
    }
}

static void draw_targets(test_case *test, dt_random *random)
{
    const size_t first_feature = draw_below(random, test->feature_count),
                 second_feature = draw_below(random, test->feature_count);
    for (size_t i = 0; i < test->row_count; i++) {
        test_row *row = &test->rows[i];
        const size_t signal = row->cells[first_feature] / 2U + (row->cells[second_feature] > 0) +
                              draw_below(random, 2);
        row->target = test->class_count > 1
                          ? (double)((i < test->class_count ? i : signal) % test->class_count)
                          : 1000 + (double)(signal % 7) + dt_random_uniform(random);
        row->weight = test->is_weighted ? 0.5 + 3 * dt_random_uniform(random) : 1;
    }
}

static void draw_test_case(test_case *test, dt_random *random)
{
    dt_settings *settings = &test->settings;
    *settings = dt_settings_default(DT_BOOST);
    settings->trees = ROUNDS;
    settings->max_leaves = 2 + (uint32_t)draw_below(random, MAX_NODES / 2 - 1);
    settings->max_depth = draw_below(random, 4) == 0 ? 2 : DT_NO_LIMIT;
    settings->min_leaf = (double)(1 + draw_below(random, 8));
    settings->rate = draw_below(random, 2) ? 0.1 : 0.3;
    settings->l2 = draw_below(random, 3) == 0 ? 2.5 : 0;
    settings->jitter = draw_below(random, 4) == 0;
    test->class_count = 1 + draw_below(random, MAX_CLASSES);
    test->is_weighted = draw_below(random, 3) == 0;
    test->rows = allocate_array(test->row_count, sizeof *test->rows);
    for (size_t feature = 0; feature < test->feature_count; feature++)
        draw_feature(test, feature, random);
    draw_targets(test, random);
}

static double get_value(const test_row *row, size_t feature)
{
    return row->cells[feature] == MISSING ? NAN : (double)row->cells[feature];
}

static dt_model *train_model(const test_case *test, const dt_context *context)
{
    const size_t columns = test->feature_count + 1 + test->is_weighted, count = test->row_count;
    double *numbers = allocate_array(columns * count, sizeof *numbers);
    const char **texts = allocate_array(columns * count, sizeof *texts);
    char names[MAX_FEATURES + 2][24];
    dt_array arrays[MAX_FEATURES + 2];
    for (size_t c = 0; c < columns; c++) {
        const bool is_text = c < test->feature_count
                                 ? test->is_category[c]
                                 : c == test->feature_count && test->class_count > 1;
        for (size_t i = 0; i < count; i++) {
            const test_row *row = &test->rows[i];
            const double x = c < test->feature_count    ? get_value(row, c)
                             : c == test->feature_count ? row->target
                                                        : row->weight;
            numbers[c * count + i] = x;
            texts[c * count + i] = is_text && !isnan(x) ? LEVEL_NAMES[(size_t)x] : NULL;
        }
        (void)snprintf(names[c], sizeof names[c], "c%zu", c);
        arrays[c] = is_text ? (dt_array){names[c], .texts = &texts[c * count]}
                            : (dt_array){names[c], .numbers = &numbers[c * count]};
    }
    const dt_roles roles = {.targets = names[test->feature_count],
                            .weight = test->is_weighted ? names[test->feature_count + 1] : NULL,
                            .task = test->class_count > 1 ? DT_CLASSIFY : DT_REGRESS};
    dt_error error;
    dt_table *table = dt_table_from_arrays(arrays, columns, count, &roles, context, &error);
    dt_model *model = table ? dt_train(table, &test->settings, context, &error) : NULL;
    expect_true(model, test, error.message);
    dt_table_free(table);
    free(numbers);
    free(texts);
    return model;
}

/* ---- Reference implementation ---- */

static gradient_sums add_sums(gradient_sums a, double sign, gradient_sums b)
{
    return (gradient_sums){a.gradient + sign * b.gradient, a.hessian + sign * b.hessian,
                           a.weight + sign * b.weight, a.rows + sign * b.rows};
}

static void init_scores(const test_case *test)
{
    double totals[MAX_CLASSES] = {0}, weight = 0;
    for (const test_row *row = test->rows; row < test->rows + test->row_count; row++) {
        totals[test->class_count > 1 ? (size_t)row->target : 0] +=
            row->weight * (test->class_count > 1 ? 1 : row->target);
        weight += row->weight;
    }
    for (size_t k = 0; k < test->class_count; k++) {
        const double base = test->class_count == 1   ? totals[0] / weight
                            : test->class_count == 2 ? log(totals[k] / totals[0])
                                                     : log(totals[k] / weight);
        expect_true(fabs(test->model->base_scores[k] - base) < 1e-9, test, "base");
        for (size_t i = 0; i < test->row_count; i++)
            test->rows[i].scores[k] = base;
    }
}

static void compute_gradients(const test_case *test, test_row *row)
{
    const double class_count = (double)test->class_count,
                 hessian_scale = class_count > 2 ? class_count / (class_count - 1) : 1;
    double exp_sum = 0;
    for (size_t k = 0; test->class_count > 1 && k < test->class_count; k++)
        exp_sum += exp(row->scores[k]);
    for (size_t k = 0; k < test->class_count; k++) {
        const double p = test->class_count > 1 ? exp(row->scores[k]) / exp_sum : 0;
        const gradient_sums pair =
            test->class_count > 1
                ? (gradient_sums){p - (row->target == (double)k), hessian_scale * p * (1 - p), 1, 0}
                : (gradient_sums){row->scores[0] - row->target, 1, 1, 0};
        row->gradients[k] = add_sums((gradient_sums){.rows = 1}, row->weight, pair);
    }
}

static double compute_leaf_value(const test_case *test, gradient_sums s)
{
    const double leaf_value = -s.gradient / (s.hessian + test->settings.l2);
    return test->class_count > 1 ? fmax(-5, fmin(leaf_value, 5)) : leaf_value;
}

static double compute_leaf_gain(const test_case *test, gradient_sums s)
{
    const double leaf_value = compute_leaf_value(test, s);
    return -2 * s.gradient * leaf_value - (s.hessian + test->settings.l2) * leaf_value * leaf_value;
}

static double compute_split_gain(const test_case *test, gradient_sums left, gradient_sums total)
{
    const gradient_sums right = add_sums(total, -1, left);
    if (fmin(left.rows, right.rows) < test->settings.min_leaf)
        return 0;
    return compute_leaf_gain(test, left) + compute_leaf_gain(test, right) -
           compute_leaf_gain(test, total);
}

/* Levels are sorted by gradient / hessian, smoothed with ten average rows. */
static double compute_sort_key(gradient_sums level, gradient_sums total)
{
    return (level.gradient - level.hessian * total.gradient / total.hessian) /
           (level.hessian + 10 * total.hessian / total.rows);
}

static double find_best_gain(const test_case *test, size_t feature,
                             const gradient_sums cells[MISSING + 1], gradient_sums total)
{
    double best = 0;
    gradient_sums left = {0};
    for (size_t threshold = 0; threshold <= MISSING; threshold++) {
        if (cells[threshold].rows == 0)
            continue;
        if (test->is_category[feature]) {
            const double last =
                compute_sort_key(cells[threshold], total) + 1e-6; /* ties may fall either way */
            left = (gradient_sums){0};
            for (size_t cell = 0; cell <= MISSING; cell++)
                left = add_sums(left, compute_sort_key(cells[cell], total) <= last, cells[cell]);
            best = fmax(best, compute_split_gain(test, left, total));
        } else if (threshold < MISSING) {
            left = add_sums(left, 1, cells[threshold]);
            best = fmax(best, compute_split_gain(test, left, total));
            best = fmax(best, compute_split_gain(test, add_sums(left, 1, cells[MISSING]), total));
        }
    }
    return best;
}

/* ---- Checking ---- */

typedef struct node_result {
    gradient_sums total;
    double best;         /* of any feature */
    double feature_gain; /* of the feature that the node splits on */
    double gain;         /* of the node's split */
    double tolerance;
    uint32_t depth;
} node_result;

static void search_node(const test_case *test, const dt_tree *tree, size_t index,
                        node_result *result)
{
    const size_t output = tree->values->output;
    gradient_sums(*cells)[MISSING + 1] = allocate_array(test->feature_count, sizeof *cells);
    for (const test_row *row = test->rows; row < test->rows + test->row_count; row++) {
        if (row->node != index)
            continue;
        result->total = add_sums(result->total, 1, row->gradients[output]);
        for (size_t f = 0; f < test->feature_count; f++)
            cells[f][row->cells[f]] = add_sums(cells[f][row->cells[f]], 1, row->gradients[output]);
    }
    for (size_t f = 0; result->depth < test->settings.max_depth && f < test->feature_count; f++) {
        const double gain = find_best_gain(test, f, cells[f], result->total);
        result->best = fmax(result->best, gain);
        if (f == tree->nodes[index].feature)
            result->feature_gain = gain;
    }
    result->tolerance = 1e-3 * (1 + result->best);
    free(cells);
}

/* Moves the rows to the children, or adds a leaf's value to them. Returns the left sums. */
static gradient_sums route_rows(const test_case *test, const dt_tree *tree, size_t index)
{
    const dt_node *node = &tree->nodes[index];
    const dt_output_value leaf_value = tree->values[node->first_value];
    double nearest[2] = {-INFINITY, INFINITY};
    gradient_sums left = {0};
    for (test_row *row = test->rows; row < test->rows + test->row_count; row++) {
        if (row->node != index)
            continue;
        if (node->kind == DT_LEAF) {
            row->scores[leaf_value.output] += leaf_value.value;
            continue;
        }
        const uint32_t branch = dt_select_branch(tree, node, get_value(row, node->feature));
        nearest[branch] = (branch ? fmin : fmax)(nearest[branch], get_value(row, node->feature));
        left = add_sums(left, branch == 0, row->gradients[leaf_value.output]);
        row->node = node->first_child + branch;
    }
    if (node->kind == DT_NUMERIC_SPLIT)
        expect_true(tree->thresholds[node->first_operand] == (nearest[0] + nearest[1]) / 2, test,
                    "threshold");
    return left;
}

/* Children are numbered in creation order, which reveals the leaves queued at each split. */
static void check_order(const test_case *test, const dt_tree *tree, const node_result *results)
{
    for (size_t i = 0; i < tree->node_count; i++)
        for (size_t j = 0; tree->nodes[i].kind != DT_LEAF && j < tree->nodes[i].first_child; j++)
            if (tree->nodes[j].kind == DT_LEAF ||
                tree->nodes[j].first_child > tree->nodes[i].first_child)
                expect_true(results[i].gain >= results[j].best - results[j].tolerance, test,
                            "order of growth");
}

static void check_tree(const test_case *test, const dt_tree *tree, bool is_greedy)
{
    const size_t max_nodes = 2 * (size_t)test->settings.max_leaves - 1;
    expect_true(tree->node_count <= max_nodes, test, "number of leaves");
    node_result results[MAX_NODES] = {0};
    for (size_t i = 0; i < test->row_count; i++)
        test->rows[i].node = 0;
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        node_result *result = &results[i];
        search_node(test, tree, i, result);
        const double leaf_value = tree->values[node->first_value].value / test->settings.rate;
        expect_true(fabs(leaf_value - compute_leaf_value(test, result->total)) < 1e-4, test,
                    "leaf value");
        expect_true(fabs(node->weight - result->total.weight) < 1e-6, test, "weight");
        expect_true(i == 0 || result->total.rows >= test->settings.min_leaf, test,
                    "size of a leaf");
        const gradient_sums left = route_rows(test, tree, i);
        if (node->kind == DT_LEAF) {
            expect_true(tree->node_count == max_nodes || result->best < result->tolerance, test,
                        "stopping decision");
            continue;
        }
        expect_true(result->depth < test->settings.max_depth, test, "depth");
        result->gain = compute_split_gain(test, left, result->total);
        expect_true(result->gain >=
                        (is_greedy ? result->best : result->feature_gain) - result->tolerance,
                    test, "split");
        results[node->first_child].depth = results[node->first_child + 1].depth = result->depth + 1;
    }
    if (is_greedy)
        check_order(test, tree, results);
}

static size_t check_model(const test_case *test)
{
    const size_t trees_per_round = test->class_count == 2 ? 1 : test->class_count;
    expect_true(test->model->schema->feature_count == test->feature_count, test,
                "number of features");
    expect_true(test->model->tree_count == ROUNDS * trees_per_round, test, "number of trees");
    init_scores(test);
    size_t nodes = 0;
    for (size_t t = 0; t < test->model->tree_count; t++) {
        const dt_tree *tree = &test->model->trees[t];
        for (size_t i = 0; t % trees_per_round == 0 && i < test->row_count; i++)
            compute_gradients(test, &test->rows[i]);
        expect_true(tree->values->output == t % trees_per_round + (test->class_count == 2), test,
                    "output");
        check_tree(test, tree, t < trees_per_round || test->settings.jitter == 0);
        nodes += tree->node_count;
    }
    return nodes;
}

int main(int argc, char **argv)
{
    unsigned long numbers[5] = {0};
    for (int i = 1; argc == 6 && i < argc; i++)
        numbers[i - 1] = strtoul(argv[i], NULL, 10);
    if (numbers[2] < DT_COUNT(LEVEL_NAMES) || numbers[3] == 0 || numbers[3] > MAX_FEATURES)
        return EXIT_FAILURE;
    const dt_context context = {.pool = dt_pool_new((unsigned)numbers[4])};
    size_t nodes = 0;
    for (unsigned long seed = numbers[0]; seed < numbers[0] + numbers[1]; seed++) {
        test_case test = {.seed = seed, .row_count = numbers[2], .feature_count = numbers[3]};
        draw_test_case(&test, &(dt_random){seed});
        dt_model *model = train_model(&test, &context);
        test.model = model;
        nodes += check_model(&test);
        dt_model_free(model);
        free(test.rows);
    }
    dt_pool_free(context.pool);
    return printf("%zu nodes agree\n", nodes) < 0;
}
