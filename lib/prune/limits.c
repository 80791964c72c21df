#include "prune/limits.h"

#include "base/error.h"
#include "base/heap.h"
#include "base/memory.h"
#include "model/decision.h"
#include "prune/cost_complexity.h"

/* Collapses the marked nodes and frees `collapse`, which is NULL after a failed allocation. */
static bool collapse_marked(dt_tree *tree, bool *collapse, dt_error *error)
{
    const bool ok =
        collapse ? dt_collapse_nodes(tree, collapse, error) : dt_fail_out_of_memory(error);
    free(collapse);
    return ok;
}

bool dt_prune_depth(dt_tree *tree, uint32_t max_depth, dt_error *error)
{
    uint32_t *depths = dt_alloc_zero(tree->node_count, sizeof *depths);
    bool *collapse = depths ? dt_alloc(tree->node_count, sizeof *collapse) : NULL;
    for (size_t i = 0; collapse && i < tree->node_count; i++) {
        collapse[i] = depths[i] >= max_depth;
        for (uint32_t branch = 0; branch < tree->nodes[i].branch_count; branch++)
            depths[tree->nodes[i].first_child + branch] = depths[i] + 1;
    }
    free(depths);
    return collapse_marked(tree, collapse, error);
}

/* ---- Best first ---- */

typedef struct queued_split {
    double gain;
    uint32_t sequence; /* the lower one wins a tie */
    uint32_t node;
} queued_split;

typedef struct candidate_queue {
    queued_split *heap;
    size_t count;
    uint32_t next_sequence;
} candidate_queue;

static bool has_priority(const void *first, const void *second)
{
    const queued_split *a = first;
    const queued_split *b = second;
    return a->gain != b->gain ? a->gain > b->gain : a->sequence < b->sequence;
}

static void push_candidate(candidate_queue *queue, const dt_tree *tree, uint32_t node)
{
    if (tree->nodes[node].kind == DT_LEAF)
        return;
    const queued_split added = {dt_compute_impurity_decrease(tree, &tree->nodes[node]),
                                queue->next_sequence++, node};
    dt_heap_push(queue->heap, queue->count++, &added, sizeof added, has_priority);
}

static uint32_t pop_best_node(candidate_queue *queue)
{
    const uint32_t best = queue->heap[0].node;
    dt_heap_pop(queue->heap, queue->count--, sizeof *queue->heap, has_priority);
    return best;
}

bool dt_prune_leaves(dt_tree *tree, uint32_t max_leaves, dt_error *error)
{
    candidate_queue queue = {.heap = dt_alloc(tree->node_count, sizeof *queue.heap)};
    bool *collapse = queue.heap ? dt_alloc(tree->node_count, sizeof *collapse) : NULL;
    if (collapse) {
        memset(collapse, true, tree->node_count * sizeof *collapse);
        push_candidate(&queue, tree, 0);
    }
    for (uint32_t leaf_count = 1; queue.count > 0;) {
        const uint32_t best = pop_best_node(&queue);
        const dt_node *node = &tree->nodes[best];
        if (node->branch_count - 1 > max_leaves - leaf_count)
            continue;
        leaf_count += node->branch_count - 1;
        collapse[best] = false;
        for (uint32_t branch = 0; branch < node->branch_count; branch++)
            push_candidate(&queue, tree, node->first_child + branch);
    }
    free(queue.heap);
    return collapse_marked(tree, collapse, error);
}

/* ---- Merging ---- */

static bool predict_same_classes(const dt_model *model, dt_node_prediction a, dt_node_prediction b)
{
    for (uint32_t target = 0; target < model->schema->target_count; target++)
        if (dt_decide_node_class(model, a, target) != dt_decide_node_class(model, b, target))
            return false;
    return true;
}

bool dt_merge_same_class_leaves(const dt_model *model, dt_tree *tree, dt_error *error)
{
    bool *collapse = dt_alloc(tree->node_count, sizeof *collapse);
    for (size_t i = tree->node_count; collapse && i-- > 0;) {
        const dt_node *node = &tree->nodes[i];
        const dt_node_prediction prediction = dt_get_node_prediction(model, tree, node);
        collapse[i] = true;
        for (uint32_t branch = 0; collapse[i] && branch < node->branch_count; branch++) {
            const uint32_t child = node->first_child + branch;
            collapse[i] =
                collapse[child] &&
                predict_same_classes(model, prediction,
                                     dt_get_node_prediction(model, tree, &tree->nodes[child]));
        }
    }
    return collapse_marked(tree, collapse, error);
}
