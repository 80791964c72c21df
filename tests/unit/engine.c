/*
 * Compares the tree builder with a brute-force learner, node for node, on seeded random tables.
 *
 * The brute-force learner shares no code with it. It tries every threshold and every subset, and
 * computes each branch's loss from the rows, by the textbook formula. Where several subsets of one
 * column are equally good, any of them is accepted.
 *
 * usage: engine FIRST_SEED SEED_COUNT MAX_ROWS FEATURE_COUNT THREAD_COUNT
 */
#include "base/random.h"
#include "model/model.h"

#include <stdlib.h>

enum {
    MAX_FEATURES = 64,
    MAX_TARGETS = 2,
    MAX_CLASSES = 6,
    MAX_LEVELS = 6,
    MAX_INTERVALS = 4,
    MAX_COLUMNS = MAX_FEATURES + MAX_TARGETS + 1
};

static const char *const WORDS[] = {"apple", "birch", "cedar", "daisy", "elder", "fig"};

typedef struct test_case {
    unsigned long seed;
    size_t row_count;
    size_t feature_count;
    size_t target_count;
    bool is_classification;
    bool is_weighted;
    bool is_category[MAX_COLUMNS];
    double
        *columns[MAX_COLUMNS]; /* features, targets, then weights; a level is its index in WORDS */
    dt_settings settings;
    double weight_scale; /* raises the mean of the positive weights to at least 1 */
    double root_weight;
    const dt_model *model;
} test_case;

typedef struct row_set {
    size_t *rows;
    size_t count;
} row_set;

static void *allocate(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

static void expect(bool condition, const test_case *test, size_t node, const char *property)
{
    if (condition)
        return;
    (void)fprintf(stderr, "seed %lu, node %zu: wrong %s\n", test->seed, node, property);
    exit(EXIT_FAILURE);
}

static bool is_near(double a, double b)
{
    return fabs(a - b) <= 1e-9 * (1 + fabs(b));
}

/* ---- Random test cases ---- */

static size_t draw_below(dt_random *random, size_t count)
{
    return dt_random_below(random, count);
}

static void draw_feature(test_case *test, size_t feature, dt_random *random)
{
    static const size_t cardinalities[] = {1, 2, 3, 5, 12, 40, 300, 100000};
    const bool is_expensive = test->settings.ways > 2 || test->row_count > 500;
    /* Under mae, levels are ordered by their mean, which need not be optimal. */
    test->is_category[feature] = draw_below(random, 4) == 0 && test->settings.criterion != DT_MAE;
    const size_t cardinality =
        test->is_category[feature] ? 2 + draw_below(random, MAX_LEVELS - 1)
        : is_expensive && feature > 0
            ? cardinalities[draw_below(random, 5)]
            : cardinalities[draw_below(random, test->settings.ways > 2 ? 5 : 8)];
    const bool has_missing = draw_below(random, 3) == 0 && test->settings.ways == 2;
    const bool is_duplicate = feature > 0 && draw_below(random, 8) == 0;
    if (is_duplicate)
        test->is_category[feature] = test->is_category[feature - 1];
    for (size_t row = 0; row < test->row_count; row++) {
        const double value =
            (double)draw_below(random, cardinality) / (test->is_category[feature] ? 1 : 4);
        test->columns[feature][row] = is_duplicate ? test->columns[feature - 1][row]
                                      : has_missing && row > 0 && draw_below(random, 5) == 0
                                          ? NAN
                                          : value;
    }
}

static void draw_target(test_case *test, size_t column, dt_random *random)
{
    /* Under mae, the scan's bounds are loose only with many distinct values. */
    const size_t max_cardinality =
        test->settings.criterion == DT_MAE && test->row_count > 50 ? 1000 : 30;
    const size_t cardinality = test->is_classification
                                   ? 2 + draw_below(random, 2) * draw_below(random, MAX_CLASSES - 1)
                                   : 2 + draw_below(random, max_cardinality);
    const double *predictor = test->columns[draw_below(random, test->feature_count)];
    const double step = test->is_classification ? 1 : draw_below(random, 2) ? 0.1 : 1;
    test->is_category[column] = test->is_classification;
    for (size_t row = 0; row < test->row_count; row++) {
        const bool is_predicted = !isnan(predictor[row]) && draw_below(random, 3) > 0;
        const size_t value =
            is_predicted ? (size_t)predictor[row] % cardinality : draw_below(random, cardinality);
        test->columns[column][row] = (double)value / (1 / step);
    }
}

static void draw_settings(test_case *test, dt_random *random)
{
    static const dt_criterion criteria[] = {DT_GINI, DT_GINI, DT_ENTROPY,
                                            DT_MSE,  DT_MAE,  DT_POISSON};
    dt_settings *settings = &test->settings;
    *settings = dt_settings_default(DT_CART);
    settings->criterion = criteria[draw_below(random, DT_COUNT(criteria))];
    test->is_classification = settings->criterion <= DT_ENTROPY;
    if (test->row_count > 500 && settings->criterion == DT_MAE)
        settings->criterion = DT_MSE;
    settings->min_leaf = draw_below(random, 4) == 0 ? (double)(2 + draw_below(random, 4)) : 0;
    settings->min_split = draw_below(random, 6) == 0 ? (double)draw_below(random, 12) : 0;
    settings->min_gain = draw_below(random, 6) == 0 ? 0.00437 : 0;
    settings->max_depth =
        draw_below(random, 6) == 0 ? (uint32_t)draw_below(random, 4) : DT_NO_LIMIT;
    if (settings->criterion != DT_MAE) {
        settings->multiway = draw_below(random, 6) == 0;
        settings->ways = draw_below(random, 6) == 0 && test->row_count <= 500
                             ? 3 + (uint32_t)draw_below(random, 2)
                             : 2;
    }
}

static void draw_test_case(test_case *test, unsigned long seed, size_t max_rows, size_t features)
{
    dt_random random = {seed};
    *test = (test_case){.seed = seed,
                        .row_count =
                            max_rows - draw_below(&random, max_rows) / (max_rows > 500 ? 8 : 1),
                        .feature_count = features};
    test->target_count = 1 + (draw_below(&random, 5) == 0);
    test->is_weighted = draw_below(&random, 3) == 0;
    draw_settings(test, &random);
    const size_t weights = test->feature_count + test->target_count;
    for (size_t column = 0; column <= weights; column++)
        test->columns[column] = allocate(test->row_count, sizeof(double));
    for (size_t feature = 0; feature < test->feature_count; feature++)
        draw_feature(test, feature, &random);
    for (size_t column = test->feature_count; column < weights; column++)
        draw_target(test, column, &random);
    /* Integer weights, decimal ones, and thirds, which no power of ten makes integers. */
    const double divisor = (const double[]){1, 10, 3}[draw_below(&random, 3)];
    for (size_t row = 0; row < test->row_count; row++)
        test->columns[weights][row] =
            test->is_weighted ? (double)(draw_below(&random, 5) + (row == 0)) / divisor : 1;
    double weight_sum = 0, positive_count = 0;
    for (size_t row = 0; row < test->row_count; row++) {
        weight_sum += test->columns[weights][row];
        positive_count += test->columns[weights][row] > 0;
    }
    test->weight_scale = fmax(positive_count / weight_sum, 1);
}

static dt_model *train_model(const test_case *test, const dt_context *context)
{
    char names[MAX_COLUMNS][8];
    dt_array arrays[MAX_COLUMNS];
    const size_t weights = test->feature_count + test->target_count;
    const char **texts = allocate(test->row_count * MAX_COLUMNS, sizeof *texts);
    for (size_t column = 0; column <= weights; column++) {
        (void)snprintf(
            names[column], sizeof names[column], column < test->feature_count ? "x%u" : "y%u",
            (unsigned)(column < test->feature_count ? column : column - test->feature_count) % 100);
        const double *values = test->columns[column];
        const char **words = texts + column * test->row_count;
        for (size_t row = 0; test->is_category[column] && row < test->row_count; row++)
            words[row] = isnan(values[row]) ? NULL : WORDS[(size_t)values[row]];
        arrays[column] = test->is_category[column] ? (dt_array){names[column], NULL, words}
                                                   : (dt_array){names[column], values, NULL};
    }
    char features[16];
    (void)snprintf(features, sizeof features, "1-%u", (unsigned)test->feature_count);
    const dt_roles roles = {.targets = test->target_count == 1 ? "y0" : "y0,y1",
                            .features = features,
                            .weight = test->is_weighted ? names[weights] : NULL,
                            .task = test->is_classification ? DT_CLASSIFY : DT_REGRESS};
    dt_error error;
    dt_table *table =
        dt_table_from_arrays(arrays, weights + 1, test->row_count, &roles, context, &error);
    dt_model *model = table ? dt_train(table, &test->settings, context, &error) : NULL;
    expect(model != NULL, test, 0, error.message);
    expect(model->schema->feature_count == test->feature_count, test, 0, "count of features");
    dt_table_free(table);
    free(texts);
    return model;
}

/* ---- Losses, straight from the rows ---- */

static double get_weight(const test_case *test, size_t row)
{
    return test->weight_scale * test->columns[test->feature_count + test->target_count][row];
}

static double sum_weights(const test_case *test, row_set subset)
{
    double sum = 0;
    for (size_t i = 0; i < subset.count; i++)
        sum += get_weight(test, subset.rows[i]);
    return sum;
}

static double compute_mean(const test_case *test, const double *y, row_set subset)
{
    double sum = 0;
    for (size_t i = 0; i < subset.count; i++)
        sum += get_weight(test, subset.rows[i]) * y[subset.rows[i]];
    return sum / sum_weights(test, subset);
}

static double compute_loss_at(const test_case *test, const double *y, row_set subset, double centre)
{
    double loss = 0;
    for (size_t i = 0; i < subset.count; i++) {
        const double value = y[subset.rows[i]];
        double row_loss = (value - centre) * (value - centre);
        if (test->settings.criterion == DT_MAE)
            row_loss = fabs(value - centre);
        else if (test->settings.criterion == DT_POISSON)
            row_loss = (value > 0 ? value * log(value / centre) : 0) - value + centre;
        loss += get_weight(test, subset.rows[i]) * row_loss;
    }
    return loss;
}

static double compute_target_loss(const test_case *test, const double *y, row_set subset)
{
    if (test->settings.criterion == DT_MAE) {
        double min_loss = INFINITY;
        for (size_t i = 0; i < subset.count; i++)
            min_loss = fmin(min_loss, compute_loss_at(test, y, subset, y[subset.rows[i]]));
        return min_loss;
    }
    if (!test->is_classification)
        return compute_loss_at(test, y, subset, compute_mean(test, y, subset));
    double counts[MAX_CLASSES] = {0};
    for (size_t i = 0; i < subset.count; i++)
        counts[(size_t)y[subset.rows[i]]] += get_weight(test, subset.rows[i]);
    const double total = sum_weights(test, subset);
    double loss = 0;
    for (size_t k = 0; k < MAX_CLASSES; k++)
        if (counts[k] > 0)
            loss += counts[k] * (test->settings.criterion == DT_GINI ? 1 - counts[k] / total
                                                                     : -log2(counts[k] / total));
    return loss;
}

static double compute_loss(const test_case *test, row_set subset)
{
    double loss = 0;
    for (size_t target = 0; target < test->target_count; target++)
        loss += compute_target_loss(test, test->columns[test->feature_count + target], subset);
    return loss / (double)test->target_count;
}

/* ---- Brute-force search ---- */

typedef struct split {
    double loss; /* infinite if it is not allowed */
    size_t feature;
    size_t branch_count;
    double thresholds[MAX_INTERVALS - 1];
    size_t level_branches[MAX_LEVELS];
    size_t missing_branch;
} split;

static size_t find_branch(const test_case *test, const split *candidate, size_t row)
{
    const double value = test->columns[candidate->feature][row];
    if (isnan(value))
        return candidate->missing_branch;
    if (test->is_category[candidate->feature])
        return candidate->level_branches[(size_t)value];
    size_t branch = 0;
    while (branch + 1 < candidate->branch_count && value > candidate->thresholds[branch])
        branch++;
    return branch;
}

static row_set select_branch(const test_case *test, const split *candidate, row_set subset,
                             size_t branch)
{
    row_set child = {allocate(subset.count, sizeof(size_t)), 0};
    for (size_t i = 0; i < subset.count; i++)
        if (find_branch(test, candidate, subset.rows[i]) == branch)
            child.rows[child.count++] = subset.rows[i];
    return child;
}

static bool is_allowed(const test_case *test, row_set parent, row_set child)
{
    if (child.count == 0 || sum_weights(test, child) < test->settings.min_leaf - 1e-9)
        return false;
    for (size_t target = 0; test->settings.criterion == DT_POISSON && target < test->target_count;
         target++) {
        const double *y = test->columns[test->feature_count + target];
        if (compute_mean(test, y, child) == 0 && compute_mean(test, y, parent) > 0)
            return false;
    }
    return true;
}

static double compute_split_loss(const test_case *test, const split *candidate, row_set subset)
{
    double loss = 0;
    for (size_t branch = 0; branch < candidate->branch_count; branch++) {
        const row_set child = select_branch(test, candidate, subset, branch);
        loss += is_allowed(test, subset, child) ? compute_loss(test, child) : INFINITY;
        free(child.rows);
    }
    return loss;
}

static void keep_if_better(const test_case *test, split candidate, row_set subset, split *best)
{
    candidate.loss = compute_split_loss(test, &candidate, subset);
    if (candidate.loss < best->loss - 1e-10)
        *best = candidate;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The distinct non-missing values, ascending. */
static size_t list_values(const double *column, row_set subset, double *values, bool *has_missing)
{
    size_t count = 0;
    for (size_t i = 0; i < subset.count; i++)
        if (!isnan(column[subset.rows[i]]))
            values[count++] = column[subset.rows[i]];
    *has_missing = count < subset.count;
    qsort(values, count, sizeof *values, compare_doubles);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || values[i] != values[distinct - 1])
            values[distinct++] = values[i];
    return distinct;
}

/* Six significant digits, which for values that are multiples of 0.25 include a decimal. */
static bool is_rounded_midpoint(double threshold, double midpoint)
{
    return threshold == midpoint || (fabs(midpoint) >= 1000 && fabs(threshold - midpoint) < 0.051);
}

static void search_numeric(const test_case *test, size_t feature, const double *values,
                           size_t count, bool has_missing, row_set subset, split *best)
{
    for (size_t i = 0; i < count; i++) {
        split candidate = {.feature = feature, .branch_count = 2, .missing_branch = 1};
        candidate.thresholds[0] = i + 1 < count ? (values[i] + values[i + 1]) / 2 : INFINITY;
        keep_if_better(test, candidate, subset, best);
        candidate.missing_branch = 0;
        if (has_missing)
            keep_if_better(test, candidate, subset, best);
    }
    for (size_t ways = 3; ways <= test->settings.ways && count > 0; ways++) {
        for (unsigned chosen = 0; chosen < 1U << (count - 1); chosen++) {
            if ((size_t)__builtin_popcount(chosen) != ways - 1)
                continue;
            split candidate = {.feature = feature, .branch_count = 1};
            for (size_t i = 0; i + 1 < count; i++)
                if (chosen >> i & 1)
                    candidate.thresholds[candidate.branch_count++ - 1] =
                        (values[i] + values[i + 1]) / 2;
            keep_if_better(test, candidate, subset, best);
        }
    }
}

static void search_categorical(const test_case *test, size_t feature, const double *levels,
                               size_t count, bool has_missing, row_set subset, split *best)
{
    split candidate = {
        .feature = feature, .branch_count = count + has_missing, .missing_branch = count};
    if (test->settings.multiway) {
        for (size_t i = 0; i < count; i++)
            candidate.level_branches[(size_t)levels[i]] = i;
        if (candidate.branch_count > 1)
            keep_if_better(test, candidate, subset, best);
        return;
    }
    for (unsigned mask = 0; mask < 1U << (count + has_missing); mask += 2) {
        for (size_t i = 0; i < count; i++)
            candidate.level_branches[(size_t)levels[i]] = mask >> i & 1;
        candidate.branch_count = 2;
        candidate.missing_branch = mask >> count & 1;
        keep_if_better(test, candidate, subset, best);
    }
}

static split find_best_split(const test_case *test, row_set subset, size_t depth)
{
    split best = {.loss = INFINITY};
    const double loss = compute_loss(test, subset);
    if (loss < 1e-12 || depth >= test->settings.max_depth ||
        sum_weights(test, subset) < test->settings.min_split - 1e-9)
        return best;
    double *values = allocate(subset.count, sizeof *values);
    for (size_t feature = 0; feature < test->feature_count; feature++) {
        bool has_missing;
        const size_t count = list_values(test->columns[feature], subset, values, &has_missing);
        (test->is_category[feature] ? search_categorical : search_numeric)(
            test, feature, values, count, has_missing, subset, &best);
    }
    free(values);
    if (test->settings.min_gain > 0 &&
        (loss - best.loss) / test->root_weight < test->settings.min_gain)
        best.loss = INFINITY;
    return best;
}

/* ---- The comparison ---- */

static size_t get_level_index(const char *word)
{
    return (size_t)(word[0] - 'a');
}

static split get_node_split(const test_case *test, const dt_node *node)
{
    const dt_tree *tree = &test->model->trees[0];
    split candidate = {.feature = node->feature,
                       .branch_count = node->branch_count,
                       .missing_branch = node->missing_branch};
    for (size_t i = 0; i < node->operand_count; i++) {
        if (node->kind == DT_NUMERIC_SPLIT) {
            candidate.thresholds[i] = tree->thresholds[node->first_operand + i];
        } else {
            const dt_category_branch category = tree->category_branches[node->first_operand + i];
            candidate.level_branches[get_level_index(
                test->model->schema->columns[candidate.feature].levels[category.level])] =
                category.branch;
        }
    }
    return candidate;
}

static void check_values(const test_case *test, size_t index, row_set subset)
{
    const dt_tree *tree = &test->model->trees[0];
    const dt_node *node = &tree->nodes[index];
    expect(is_near(node->weight, sum_weights(test, subset)), test, index, "weight");
    expect(is_near(node->impurity, compute_loss(test, subset) / node->weight), test, index,
           "impurity");
    const dt_column *target = dt_get_target_column(test->model->schema, 0);
    const double *y = test->columns[test->feature_count];
    const dt_output_value *values = &tree->values[node->first_value];
    if (!test->is_classification) {
        expect(is_near(compute_loss_at(test, y, subset, values[0].value),
                       compute_target_loss(test, y, subset)),
               test, index, "estimate");
        return;
    }
    for (size_t i = 0; i < node->value_count && values[i].output < target->level_count; i++) {
        double count = 0;
        for (size_t j = 0; j < subset.count; j++)
            if ((size_t)y[subset.rows[j]] == get_level_index(target->levels[values[i].output]))
                count += get_weight(test, subset.rows[j]);
        expect(count > 0 && is_near(values[i].value, count), test, index, "class count");
    }
}

static void check_missing(const test_case *test, size_t index, row_set subset,
                          const split *expected)
{
    const dt_node *nodes = test->model->trees[0].nodes;
    const dt_node *node = &nodes[index];
    bool has_missing = false;
    for (size_t i = 0; i < subset.count; i++)
        has_missing |= isnan(test->columns[node->feature][subset.rows[i]]) != 0;
    expect(node->saw_missing == has_missing, test, index, "saw_missing");
    if (has_missing && node->kind == DT_NUMERIC_SPLIT)
        expect(node->missing_branch == expected->missing_branch, test, index,
               "side for missing values");
    for (size_t branch = 0; !has_missing && branch < node->branch_count; branch++)
        expect(nodes[node->first_child + node->missing_branch].weight >=
                   nodes[node->first_child + branch].weight - 1e-9,
               test, index, "heaviest child");
}

/* Parents precede their children, so one pass over the nodes distributes the rows. */
static size_t check_tree(test_case *test)
{
    const dt_tree *tree = &test->model->trees[0];
    row_set *node_rows = allocate(tree->node_count, sizeof *node_rows);
    size_t *depths = allocate(tree->node_count, sizeof *depths);
    node_rows[0].rows = allocate(test->row_count, sizeof(size_t));
    for (size_t row = 0; row < test->row_count; row++)
        if (get_weight(test, row) > 0)
            node_rows[0].rows[node_rows[0].count++] = row;
    test->root_weight = sum_weights(test, node_rows[0]);
    for (size_t index = 0; index < tree->node_count; index++) {
        const dt_node *node = &tree->nodes[index];
        const row_set subset = node_rows[index];
        check_values(test, index, subset);
        const split expected = find_best_split(test, subset, depths[index]);
        expect((node->kind == DT_LEAF) == (expected.loss == INFINITY), test, index, "leaf status");
        if (node->kind != DT_LEAF) {
            const split found = get_node_split(test, node);
            expect(found.feature == expected.feature, test, index, "feature");
            expect(found.branch_count == expected.branch_count, test, index, "count of branches");
            expect(is_near(compute_split_loss(test, &found, subset), expected.loss), test, index,
                   "loss");
            for (size_t i = 0; node->kind == DT_NUMERIC_SPLIT && i < node->operand_count; i++)
                expect(is_rounded_midpoint(found.thresholds[i], expected.thresholds[i]), test,
                       index, "threshold");
            expect(node->kind == DT_NUMERIC_SPLIT ||
                       tree->category_branches[node->first_operand].branch == 0,
                   test, index, "side for the first level");
            check_missing(test, index, subset, &expected);
            for (size_t branch = 0; branch < node->branch_count; branch++) {
                node_rows[node->first_child + branch] = select_branch(test, &found, subset, branch);
                depths[node->first_child + branch] = depths[index] + 1;
            }
        }
        free(subset.rows);
    }
    free(node_rows);
    free(depths);
    return tree->node_count;
}

int main(int argc, char **argv)
{
    unsigned long arguments[5] = {0};
    for (int i = 1; argc == 6 && i < argc; i++)
        arguments[i - 1] = strtoul(argv[i], NULL, 10);
    if (arguments[2] == 0 || arguments[3] == 0 || arguments[3] > MAX_FEATURES)
        return EXIT_FAILURE;
    const dt_context context = {.pool = dt_pool_new((unsigned)arguments[4])};
    size_t nodes = 0;
    for (unsigned long seed = arguments[0]; seed < arguments[0] + arguments[1]; seed++) {
        test_case test;
        draw_test_case(&test, seed, arguments[2], arguments[3]);
        dt_model *model = train_model(&test, &context);
        test.model = model;
        nodes += check_tree(&test);
        dt_model_free(model);
        for (size_t column = 0; column < MAX_COLUMNS; column++)
            free(test.columns[column]);
    }
    dt_pool_free(context.pool);
    return printf("%zu nodes agree\n", nodes) < 0;
}
