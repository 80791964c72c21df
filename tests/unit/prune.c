/* Compares folds and pruning with naive, recursive definitions, on seeded random tables. */
#include "base/random.h"
#include "data/folds.h"
#include "model/traverse.h"
#include "prune/cost_complexity.h"
#include "prune/limits.h"
#include "prune/reduced_error.h"
#include "prune/shrinkage.h"
#include "train/train.h"

#include <stdlib.h>

enum {
    ROWS = 160,
    FEATURES = 4,
    CLASSES = 3,
    SEEDS = 150,
    MAX_COPIES = 512 /* of each row, so that one node's work runs in parallel */
};

static uint64_t seed;
static dt_error error;

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(bool passed, const char *text, int line)
{
    if (passed)
        return;
    printf("line %d, seed %llu: %s %s\n", line, (unsigned long long)seed, text, error.message);
    exit(1);
}

static bool is_near(double a, double b)
{
    return fabs(a - b) <= 1e-9 * (1 + fabs(a));
}

/*
 * Two numbers and two categories. Odd seeds have missing cells, and every third has weights. The
 * copies of a row each have its weight.
 */
static dt_table *make_replicated_table(dt_task task, size_t copies)
{
    static const char *const words[] = {"a", "b", "c", "d"};
    static double numbers[4][ROWS * MAX_COPIES];
    static const char *texts[2][ROWS * MAX_COPIES];
    dt_random random = {seed};
    for (size_t row = 0; row < ROWS; row++) {
        uint64_t signal = dt_random_below(&random, 3);
        for (size_t i = 0; i < 2; i++) {
            const uint64_t number = dt_random_below(&random, 30);
            const uint64_t level = dt_random_below(&random, 3 + i);
            signal += number / 12 + (level == i);
            numbers[i][row] = seed % 2 && dt_random_below(&random, 9) == 0 ? NAN : (double)number;
            texts[i][row] = seed % 4 == 1 && dt_random_below(&random, 9) == 0 ? NULL : words[level];
        }
        numbers[2][row] = seed % 3 ? 1 : (double)(1 + dt_random_below(&random, 4)) / 2;
        numbers[3][row] = (double)(task == DT_CLASSIFY ? signal / 2 % CLASSES : signal);
    }
    for (size_t row = ROWS; row < ROWS * copies; row++) {
        for (size_t i = 0; i < DT_COUNT(numbers); i++)
            numbers[i][row] = numbers[i][row % ROWS];
        for (size_t i = 0; i < DT_COUNT(texts); i++)
            texts[i][row] = texts[i][row % ROWS];
    }
    const dt_array columns[] = {{"u", numbers[0], NULL}, {"v", numbers[1], NULL},
                                {"p", NULL, texts[0]},   {"q", NULL, texts[1]},
                                {"w", numbers[2], NULL}, {"y", numbers[3], NULL}};
    const dt_roles roles = {.weight = "w", .task = task};
    dt_table *table =
        dt_table_from_arrays(columns, DT_COUNT(columns), ROWS * copies, &roles, NULL, &error);
    CHECK(table && table->schema->feature_count == FEATURES);
    return table;
}

static dt_table *make_random_table(dt_task task)
{
    return make_replicated_table(task, 1);
}

static dt_model *train_model(const dt_table *table, dt_settings settings)
{
    dt_model *model = dt_train(table, &settings, NULL, &error);
    CHECK(model != NULL);
    return model;
}

static uint32_t count_leaves(const dt_tree *tree)
{
    uint32_t leaves = 0;
    for (size_t i = 0; i < tree->node_count; i++)
        leaves += tree->nodes[i].kind == DT_LEAF;
    return leaves;
}

/* ---- Folds ---- */

static void test_folds(void)
{
    dt_random random = {seed};
    uint32_t strata[ROWS], renamed[ROWS];
    const uint32_t rows = 1 + (uint32_t)dt_random_below(&random, ROWS);
    const uint32_t folds = 2 + (uint32_t)dt_random_below(&random, 6);
    const uint32_t chosen = (uint32_t)dt_random_below(&random, rows + 1);
    for (size_t row = 0; row < rows; row++) {
        strata[row] = (uint32_t)(dt_random_below(&random, 10) / 4);
        renamed[row] = CLASSES - 1 - strata[row];
    }
    uint32_t *assigned = dt_assign_folds((dt_strata){rows, strata, CLASSES}, folds, seed, &error);
    uint32_t *again = dt_assign_folds((dt_strata){rows, renamed, CLASSES}, folds, seed, &error);
    uint8_t *fraction =
        dt_select_stratified((dt_strata){rows, strata, CLASSES}, chosen, seed, &error);
    CHECK(assigned && again && fraction && !memcmp(assigned, again, rows * sizeof *assigned));
    for (uint32_t stratum = 0; stratum <= CLASSES; stratum++) { /* the last is all rows */
        double size = 0, taken = 0, in_fold[8] = {0};
        for (size_t row = 0; row < rows; row++) {
            const bool counts = stratum == CLASSES || strata[row] == stratum;
            size += counts;
            taken += counts && fraction[row];
            in_fold[assigned[row]] += counts;
        }
        CHECK(fabs(taken - size * chosen / rows) < 1);
        for (uint32_t fold = 0; fold < folds; fold++)
            CHECK(fabs(in_fold[fold] - size / folds) < 1);
    }
    free(assigned);
    free(again);
    free(fraction);
}

/* ---- Cost-complexity pruning ---- */

/* The minimum-cost subtree at `alpha`. */
static dt_pruning_step find_min_cost_subtree(const dt_tree *tree, uint32_t i, double alpha)
{
    const dt_node *node = &tree->nodes[i];
    const double cost = node->weight / tree->nodes[0].weight * node->impurity;
    dt_pruning_step split = {0};
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const dt_pruning_step child =
            find_min_cost_subtree(tree, node->first_child + branch, alpha);
        split.impurity += child.impurity;
        split.leaf_count += child.leaf_count;
    }
    if (node->kind != DT_LEAF && split.impurity + alpha * split.leaf_count < cost + alpha)
        return split;
    return (dt_pruning_step){.impurity = cost, .leaf_count = 1};
}

static void test_path(void)
{
    static const dt_criterion criteria[] = {DT_GINI, DT_ENTROPY, DT_MSE, DT_MAE, DT_POISSON};
    dt_settings settings = dt_settings_default(DT_CART);
    settings.criterion = criteria[seed % DT_COUNT(criteria)];
    settings.multiway = settings.criterion == DT_ENTROPY;
    dt_table *table = make_random_table(settings.criterion < DT_MSE ? DT_CLASSIFY : DT_REGRESS);
    dt_model *full = train_model(table, settings), *limited = train_model(table, settings);
    size_t count;
    dt_pruning_step *steps = dt_compute_pruning_path(full->trees, NULL, &count, &error);
    CHECK(steps && steps[0].alpha == 0 && steps[0].leaf_count == count_leaves(full->trees));
    CHECK(steps[count - 1].leaf_count == 1);
    for (size_t i = 1; i + 1 < count; i++) {
        const double gap = steps[i + 1].alpha - steps[i].alpha;
        for (int end = 0; end < 2; end++) {
            const double alpha = steps[i].alpha + gap * (end ? 0.99 : 0.01);
            const dt_pruning_step best = find_min_cost_subtree(full->trees, 0, alpha);
            CHECK(best.leaf_count == steps[i].leaf_count &&
                  is_near(best.impurity, steps[i].impurity));
        }
    }
    settings.pruning = DT_PRUNE_CCP;
    settings.alpha = steps[count / 2].alpha;
    dt_model *pruned = train_model(table, settings);
    CHECK(count_leaves(pruned->trees) == steps[count / 2].leaf_count);
    for (uint32_t maximum = 12; maximum > 0; maximum--)
        CHECK(dt_prune_leaves(limited->trees, maximum, &error) &&
              count_leaves(limited->trees) <= maximum);
    free(steps);
    dt_model_free(full);
    dt_model_free(limited);
    dt_model_free(pruned);
    dt_table_free(table);
}

/* ---- Shrinkage and losses ---- */

static double get_output(const dt_model *model, const dt_node *node, uint32_t output)
{
    const dt_node_prediction prediction = dt_get_node_prediction(model, model->trees, node);
    for (uint32_t i = 0; i < prediction.count; i++)
        if (prediction.values[i].output == output)
            return prediction.values[i].value / prediction.divisor;
    return 0;
}

static void add_row_loss(const dt_model *model, const dt_node *node, double actual, double weight,
                         dt_node_loss *loss)
{
    double row_error = pow(actual - get_output(model, node, 0), 2), cv_loss = row_error;
    if (model->schema->task == DT_CLASSIFY) {
        row_error =
            dt_get_predicted_class(model->schema, dt_get_node_prediction(model, model->trees, node),
                                   0) != actual;
        cv_loss = row_error / 2;
        for (uint32_t level = 0; level < CLASSES; level++)
            cv_loss += pow(get_output(model, node, level) - (level == actual), 2);
    }
    loss->error += weight * row_error;
    loss->cv_loss += weight * cv_loss;
    if (model->schema->task == DT_CLASSIFY)
        loss->log_loss -= weight * log(fmax(get_output(model, node, (uint32_t)actual), 1e-4));
}

/* Follows one row's path. `losses` has a pair for each node: unshrunk, and shrunk. */
static void follow_row(const dt_model *plain, const dt_model *shrunk, double shrinkage,
                       const dt_table *table, dt_weighted_row weighted_row, dt_node_loss *losses)
{
    const dt_node *nodes = plain->trees->nodes;
    const double actual = dt_get_value(dt_get_encoded_target(table, 0), weighted_row.row);
    double expected = get_output(plain, nodes, 0);
    double minimum = expected, maximum = expected; /* of the path's predictions */
    for (size_t i = 0;;) {
        CHECK(is_near(expected, get_output(shrunk, &shrunk->trees->nodes[i], 0)));
        minimum = fmin(minimum, get_output(plain, &nodes[i], 0));
        maximum = fmax(maximum, get_output(plain, &nodes[i], 0));
        CHECK(is_near(expected, fmax(minimum, fmin(expected, maximum))));
        add_row_loss(plain, &nodes[i], actual, weighted_row.weight, &losses[2 * i]);
        add_row_loss(shrunk, &shrunk->trees->nodes[i], actual, weighted_row.weight,
                     &losses[2 * i + 1]);
        if (nodes[i].kind == DT_LEAF)
            return;
        const double value = dt_get_value(&table->columns[nodes[i].feature], weighted_row.row);
        const size_t child =
            nodes[i].first_child + dt_select_branch(plain->trees, &nodes[i], value);
        const double fraction = fmin(nodes[child].weight / nodes[i].weight, 0.5);
        expected += (get_output(plain, &nodes[child], 0) - get_output(plain, &nodes[i], 0)) /
                    (1 + shrinkage / (nodes[i].weight * sqrt(4 * fraction * (1 - fraction))));
        i = child;
    }
}

static void test_losses(void)
{
    const dt_task task = seed % 5 < 3 ? DT_CLASSIFY : DT_REGRESS;
    const double shrinkage = 1 + (double)seed;
    dt_settings settings = dt_settings_default(DT_CART);
    settings.multiway = seed % 7 == 0;
    dt_table *table = make_random_table(task);
    dt_model *plain = train_model(table, settings), *shrunk = train_model(table, settings);
    CHECK(dt_shrink_tree(shrunk, shrunk->trees, shrinkage, &error));
    seed += SEEDS;
    dt_table *validation = make_random_table(task);
    seed -= SEEDS;

    const size_t count = 2 * plain->trees->node_count;
    dt_node_loss *expected = calloc(count, sizeof *expected);
    dt_weighted_row weighted_rows[ROWS];
    CHECK(expected != NULL);
    for (uint32_t row = 0; row < ROWS; row++) {
        weighted_rows[row] = (dt_weighted_row){.row = row, .weight = 1 + row % 3};
        follow_row(plain, shrunk, shrinkage, validation, weighted_rows[row], expected);
    }
    const dt_row_source rows = dt_make_table_source(validation);
    dt_node_loss *losses =
        dt_compute_node_losses(plain, plain->trees, &rows, (dt_weighted_rows){weighted_rows, ROWS},
                               (dt_shrinkage_grid){&shrinkage, 1}, &error);
    CHECK(losses != NULL);
    for (size_t i = 0; i < count; i++)
        CHECK(is_near(losses[i].error, expected[i].error) &&
              is_near(losses[i].cv_loss, expected[i].cv_loss) &&
              is_near(losses[i].log_loss, expected[i].log_loss));
    free(losses);
    free(expected);
    dt_model_free(plain);
    dt_model_free(shrunk);
    dt_table_free(table);
    dt_table_free(validation);
}

/* Heavy shrinkage makes small nodes predict their ancestors' class. */
static void test_observed_classes(void)
{
    dt_table *table = make_random_table(DT_CLASSIFY);
    dt_model *model = train_model(table, dt_settings_default(DT_CART));
    dt_tree *tree = model->trees;
    CHECK(dt_shrink_tree(model, tree, 100, &error));
    dt_restore_observed_classes(model->schema, tree);
    for (const dt_node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        const uint32_t predicted =
            dt_get_predicted_class(model->schema, dt_get_node_prediction(model, tree, node), 0);
        bool is_observed = false;
        for (uint32_t i = 0; i < node->value_count; i++)
            is_observed |= tree->values[node->first_value + i].output == predicted;
        double total = 0;
        for (uint32_t level = 0; level < CLASSES; level++)
            total += get_output(model, node, level);
        CHECK(is_observed && is_near(total, 1));
    }
    dt_model_free(model);
    dt_table_free(table);
}

/* Each row adds its log loss and its error to every node on its path. */
static void test_training_losses(void)
{
    dt_table *table = make_random_table(DT_CLASSIFY);
    dt_model *model = train_model(table, dt_settings_default(DT_CART));
    dt_tree *tree = model->trees;
    dt_node_loss *expected = calloc(2 * tree->node_count, sizeof *expected);
    double *losses = dt_compute_training_losses(model->schema, tree, &error);
    CHECK(expected && losses);
    for (uint32_t row = 0; row < ROWS; row++) {
        const dt_weighted_row weighted_row = {.row = row,
                                              .weight = table->weights ? table->weights[row] : 1};
        follow_row(model, model, 0, table, weighted_row, expected);
    }
    for (size_t i = 0; i < tree->node_count; i++)
        CHECK(is_near(losses[i] * tree->nodes[i].weight,
                      expected[2 * i].log_loss + expected[2 * i].error));

    dt_model *relabelled = train_model(table, dt_settings_default(DT_CART));
    for (size_t i = 0; i < tree->node_count; i++)
        relabelled->trees->nodes[i].impurity = losses[i];
    const double alpha = 0.00123 * (double)(1 + seed % 20);
    CHECK(dt_prune_ccp(tree, losses, alpha, &error));
    CHECK(count_leaves(tree) == find_min_cost_subtree(relabelled->trees, 0, alpha).leaf_count);
    free(losses);
    free(expected);
    dt_model_free(model);
    dt_model_free(relabelled);
    dt_table_free(table);
}

/* ---- C4.5 ---- */

/* The weight of each row in a node. */
typedef struct row_weights {
    double weights[ROWS];
} row_weights;

typedef struct naive_pruner {
    const dt_table *table;
    dt_tree *tree;
    unsigned raised_count;
} naive_pruner;

static double count_classes(const naive_pruner *n, const row_weights *rows, double *counts)
{
    double weight = 0;
    for (size_t row = 0; row < ROWS; row++) {
        counts[dt_get_code(dt_get_encoded_target(n->table, 0), row)] += rows->weights[row];
        weight += rows->weights[row];
    }
    return weight;
}

static double compute_extra_errors(double weight, double errors)
{
    const double z = 0.6744897501960817, c = errors + 0.5;
    const double none = weight * (1 - pow(0.25, 1 / weight));
    if (errors < 1)
        return none + errors * (compute_extra_errors(weight, 1) - none);
    if (c >= weight)
        return fmax(weight - errors, 0);
    return weight * (c + z * z / 2 + z * sqrt(c * (1 - c / weight) + z * z / 4)) /
               (weight + z * z) -
           errors;
}

static double compute_leaf_errors(const naive_pruner *n, const row_weights *rows, bool estimated)
{
    double counts[CLASSES] = {0};
    const double weight = count_classes(n, rows, counts);
    const double errors = weight - fmax(counts[0], fmax(counts[1], counts[2]));
    return estimated && weight > 0 ? errors + compute_extra_errors(weight, errors) : errors;
}

static row_weights get_branch_weights(const naive_pruner *n, const dt_node *node,
                                      const row_weights *rows, uint32_t branch)
{
    uint32_t taken[ROWS];
    double known = 0, branch_weight = 0;
    for (size_t row = 0; row < ROWS; row++) {
        taken[row] =
            dt_select_branch(n->tree, node, dt_get_value(&n->table->columns[node->feature], row));
        known += taken[row] == DT_ALL_BRANCHES ? 0 : rows->weights[row];
        branch_weight += taken[row] == branch ? rows->weights[row] : 0;
    }
    row_weights branch_rows;
    for (size_t row = 0; row < ROWS; row++)
        branch_rows.weights[row] =
            rows->weights[row] * (taken[row] != DT_ALL_BRANCHES ? taken[row] == branch
                                  : branch_weight > 0           ? branch_weight / known
                                                                : 0);
    return branch_rows;
}

static double compute_tree_errors(const naive_pruner *n, const dt_node *node,
                                  const row_weights *rows, bool estimated)
{
    double sum = node->branch_count ? 0 : compute_leaf_errors(n, rows, estimated);
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const row_weights branch_rows = get_branch_weights(n, node, rows, branch);
        sum += compute_tree_errors(n, &n->tree->nodes[node->first_child + branch], &branch_rows,
                                   estimated);
    }
    return sum;
}

static void collapse_naively(const naive_pruner *n, dt_node *node, const row_weights *rows)
{
    if (compute_tree_errors(n, node, rows, false) >= compute_leaf_errors(n, rows, false) - 1e-3)
        node->branch_count = 0;
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const row_weights branch_rows = get_branch_weights(n, node, rows, branch);
        collapse_naively(n, &n->tree->nodes[node->first_child + branch], &branch_rows);
    }
}

static void prune_naively(naive_pruner *n, dt_node *node, const row_weights *rows)
{
    dt_node *heaviest = NULL;
    double maximum = 0;
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        const row_weights branch_rows = get_branch_weights(n, node, rows, branch);
        const double weight = count_classes(n, &branch_rows, (double[CLASSES]){0});
        prune_naively(n, &n->tree->nodes[node->first_child + branch], &branch_rows);
        if (weight >= maximum - 1e-6) {
            maximum = weight;
            heaviest = &n->tree->nodes[node->first_child + branch];
        }
    }
    if (!heaviest)
        return;
    const double margin = 0.1 + 1e-6;
    const double as_leaf = compute_leaf_errors(n, rows, true),
                 as_tree = compute_tree_errors(n, node, rows, true);
    const double raised = compute_tree_errors(n, heaviest, rows, true);
    if (as_leaf <= as_tree + margin && as_leaf <= raised + margin) {
        node->branch_count = 0;
    } else if (raised <= as_tree + margin) {
        *node = *heaviest;
        n->raised_count++;
        prune_naively(n, node, rows);
    }
}

/* Checks that `actual_model` has the same splits, and the statistics that `rows` give each node. */
static void compare_trees(const naive_pruner *n, const dt_node *node, const row_weights *rows,
                          const dt_model *actual_model, const dt_node *actual,
                          const dt_node *actual_parent)
{
    double counts[CLASSES] = {0}, entropy = 0;
    const double weight = count_classes(n, rows, counts);
    for (size_t i = 0; i < CLASSES; i++)
        entropy -= counts[i] > 0 ? counts[i] / weight * log2(counts[i] / weight) : 0;
    CHECK(is_near(actual->weight, weight) && is_near(actual->impurity, entropy));
    const dt_node_prediction prediction =
        dt_get_node_prediction(actual_model, actual_model->trees, actual);
    const dt_node_prediction inherited =
        dt_get_node_prediction(actual_model, actual_model->trees, actual_parent);
    double sum = 0;
    for (uint32_t i = 0; i < prediction.count; i++) {
        const double fraction = prediction.values[i].value / prediction.divisor;
        CHECK(is_near(fraction, weight > 0 ? counts[prediction.values[i].output] / weight
                                           : inherited.values[i].value / inherited.divisor));
        sum += fraction;
    }
    CHECK(is_near(sum, 1) && actual->branch_count == node->branch_count);
    for (uint32_t branch = 0; branch < node->branch_count; branch++) {
        CHECK(actual->feature == node->feature && actual->first_operand == node->first_operand);
        const row_weights branch_rows = get_branch_weights(n, node, rows, branch);
        compare_trees(n, &n->tree->nodes[node->first_child + branch], &branch_rows, actual_model,
                      &actual_model->trees->nodes[actual->first_child + branch], actual);
    }
}

/* Returns how many subtrees were raised. */
static unsigned test_pessimistic(size_t copies, unsigned threads)
{
    dt_table *table = make_replicated_table(DT_CLASSIFY, copies);
    dt_settings settings = dt_settings_default(seed % 5 ? DT_C45 : DT_CART);
    settings.criterion = seed % 5 ? DT_RATIO : DT_ENTROPY;
    settings.min_leaf *= (double)copies;
    settings.pruning = DT_PRUNE_PESSIMISTIC;
    const dt_context context = {.pool = dt_pool_new(threads)};
    dt_model *actual_model = dt_train(table, &settings, &context, &error);
    CHECK(actual_model != NULL);
    dt_pool_free(context.pool);
    settings.pruning = DT_PRUNE_NONE;
    dt_model *expected_model = train_model(table, settings);
    naive_pruner n = {table, expected_model->trees, 0};
    row_weights rows;
    for (size_t row = 0; row < ROWS; row++)
        rows.weights[row] = table->weights ? table->weights[row] * (double)copies : (double)copies;
    collapse_naively(&n, n.tree->nodes, &rows);
    prune_naively(&n, n.tree->nodes, &rows);
    compare_trees(&n, n.tree->nodes, &rows, actual_model, actual_model->trees->nodes,
                  actual_model->trees->nodes);
    dt_model_free(actual_model);
    dt_model_free(expected_model);
    dt_table_free(table);
    return n.raised_count;
}

int main(int argc, char **argv)
{
    const char *test = argc > 1 ? argv[1] : "";
    unsigned raised = 0;
    const bool large = !strcmp(test, "pessimistic-large");
    const unsigned seeds = large ? 24 : SEEDS;
    for (seed = 0; seed < seeds; seed++) {
        if (!strcmp(test, "folds"))
            test_folds();
        else if (!strcmp(test, "path"))
            test_path();
        else if (!strcmp(test, "observed"))
            test_observed_classes();
        else if (!strcmp(test, "losses"))
            test_losses();
        else if (!strcmp(test, "own"))
            test_training_losses();
        else
            raised += large ? test_pessimistic(MAX_COPIES, 1 + (unsigned)seed % 7 * 2)
                            : test_pessimistic(1, 1);
    }
    CHECK(!strstr(test, "pessimistic") || raised >= seeds / 3);
    return 0;
}
