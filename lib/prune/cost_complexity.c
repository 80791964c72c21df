#include "prune/cost_complexity.h"

#include "base/error.h"
#include "base/memory.h"

#include <float.h>

/* Relative differences below these are rounding error. */
static const double RELATIVE_TOLERANCE = 1e-12;
static const double ALPHA_TOLERANCE = 1 + 1e-9;

/* Splits that are collapsed at one alpha, indexed by their top node. A skew max-heap's node. */
typedef struct weakest_link {
    double gain;
    uint32_t leaf_count; /* that the splits add */
    uint32_t left, right;
    uint32_t heap; /* of all the links in this node's subtree */
} weakest_link;

#define NO_LINK UINT32_MAX

static double compute_cost(const dt_tree *tree, const double *losses, size_t i)
{
    const dt_node *node = &tree->nodes[i];
    const double loss = losses ? losses[i] : node->impurity;
    return node->weight > 0 ? node->weight / tree->nodes[0].weight * loss : 0;
}

static double compute_decrease(const dt_tree *tree, const double *losses, size_t i)
{
    const dt_node *node = &tree->nodes[i];
    const double node_cost = compute_cost(tree, losses, i);
    double gain = node_cost;
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        gain -= compute_cost(tree, losses, node->first_child + branch);
    if (!isfinite(node_cost))
        return INFINITY;
    return gain > RELATIVE_TOLERANCE * node_cost ? gain : 0;
}

double dt_compute_impurity_decrease(const dt_tree *tree, const dt_node *node)
{
    return compute_decrease(tree, NULL, (size_t)(node - tree->nodes));
}

static double get_alpha(const weakest_link *links, uint32_t i)
{
    return links[i].gain / links[i].leaf_count;
}

static uint32_t merge_heaps(weakest_link *links, uint32_t a, uint32_t b)
{
    uint32_t top;
    uint32_t *slot = &top;
    while (a != NO_LINK && b != NO_LINK) {
        const uint32_t higher = get_alpha(links, a) >= get_alpha(links, b) ? a : b;
        b = higher == a ? b : a;
        a = links[higher].right;
        links[higher].right = links[higher].left;
        *slot = higher;
        slot = &links[higher].left;
    }
    *slot = a != NO_LINK ? a : b;
    return top;
}

/* A descendant link with a higher alpha cannot outlive node i's, so it is merged into it. */
static void add_link(const dt_tree *tree, const double *losses, weakest_link *links, uint32_t i)
{
    const dt_node *node = &tree->nodes[i];
    uint32_t descendants = NO_LINK;
    for (uint32_t branch = 0; branch < node->branch_count; branch++)
        descendants = merge_heaps(links, descendants, links[node->first_child + branch].heap);
    links[i] = (weakest_link){compute_decrease(tree, losses, i), node->branch_count - 1,
                              descendants, NO_LINK, i};
    while (descendants != NO_LINK && get_alpha(links, descendants) > get_alpha(links, i)) {
        links[i].gain += links[descendants].gain;
        links[i].leaf_count += links[descendants].leaf_count;
        descendants = merge_heaps(links, links[descendants].left, links[descendants].right);
    }
    links[i].left = descendants;
}

double *dt_compute_effective_alphas(const dt_tree *tree, const double *losses, dt_error *error)
{
    weakest_link *links = dt_alloc(tree->node_count, sizeof *links);
    double *alphas = links ? dt_alloc_zero(tree->node_count, sizeof *alphas) : NULL;
    if (!alphas) {
        free(links);
        dt_fail_out_of_memory(error);
        return NULL;
    }
    for (uint32_t i = (uint32_t)tree->node_count; i-- > 0;) {
        links[i].heap = NO_LINK;
        if (tree->nodes[i].kind == DT_LEAF)
            continue;
        add_link(tree, losses, links, i);
        alphas[i] = fmax(get_alpha(links, i), DBL_MIN); /* alpha 0 prunes nothing */
    }
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        for (uint32_t child = node->first_child; child < node->first_child + node->branch_count;
             child++)
            alphas[child] = fmin(alphas[child], alphas[i]);
    }
    free(links);
    return alphas;
}

static int compare_steps(const void *left, const void *right)
{
    const dt_pruning_step *a = left, *b = right;
    if (a->alpha != b->alpha)
        return a->alpha < b->alpha ? -1 : 1;
    return (a->impurity > b->impurity) - (a->impurity < b->impurity);
}

/* Writes the full tree's step, then the change from collapsing each split. Returns the count. */
static size_t list_changes(const dt_tree *tree, const double *losses, const double *alphas,
                           dt_pruning_step *steps)
{
    size_t count = 1;
    steps[0] = (dt_pruning_step){0};
    for (size_t i = 0; i < tree->node_count; i++) {
        const dt_node *node = &tree->nodes[i];
        if (node->kind == DT_LEAF) {
            steps[0].impurity += compute_cost(tree, losses, i);
            steps[0].leaf_count++;
        } else {
            steps[count++] = (dt_pruning_step){alphas[i], compute_decrease(tree, losses, i),
                                               node->branch_count - 1};
        }
    }
    qsort(steps + 1, count - 1, sizeof *steps, compare_steps);
    return count;
}

dt_pruning_step *dt_compute_pruning_path(const dt_tree *tree, const double *losses,
                                         size_t *step_count, dt_error *error)
{
    double *alphas = dt_compute_effective_alphas(tree, losses, error);
    dt_pruning_step *steps = alphas ? dt_alloc(tree->node_count, sizeof *steps) : NULL;
    if (!steps) {
        free(alphas);
        dt_fail_out_of_memory(error);
        return NULL;
    }
    const size_t count = list_changes(tree, losses, alphas, steps);
    dt_pruning_step *last = steps;
    for (size_t i = 1; i < count; i++) {
        const dt_pruning_step change = steps[i];
        if (change.alpha > last->alpha * ALPHA_TOLERANCE) {
            last[1] = (dt_pruning_step){change.alpha, last->impurity, last->leaf_count};
            last++;
        }
        last->impurity += change.impurity;
        last->leaf_count -= change.leaf_count;
    }
    last->impurity = compute_cost(tree, losses, 0);
    *step_count = (size_t)(last - steps) + 1;
    free(alphas);
    return steps;
}

bool dt_prune_ccp(dt_tree *tree, const double *losses, double alpha, dt_error *error)
{
    double *alphas = dt_compute_effective_alphas(tree, losses, error);
    bool *collapse = alphas ? dt_alloc(tree->node_count, sizeof *collapse) : NULL;
    for (size_t i = 0; collapse && i < tree->node_count; i++)
        collapse[i] = alphas[i] <= alpha * ALPHA_TOLERANCE;
    const bool ok =
        collapse ? dt_collapse_nodes(tree, collapse, error) : dt_fail_out_of_memory(error);
    free(alphas);
    free(collapse);
    return ok;
}
