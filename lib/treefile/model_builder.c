#include "treefile/model_builder.h"

#include "model/subtree.h"

#include <inttypes.h>

enum {
    MAX_UNVERIFIED_NODES = 1 << 21,
    SHORT_LINE_BYTES = 32
};

/* ---- Per chunk, on any thread ---- */

static dt_fragment begin_fragment(dt_node_linker *linker, size_t first_value)
{
    linker->open_count = linker->pending.threshold_count = linker->pending.category_count = 0;
    dt_tree_offsets begin = dt_get_tree_end(&linker->tree);
    begin.values = (uint32_t)first_value;
    return (dt_fragment){.first_pending = linker->pending.node_count, .begin = begin};
}

static void discard_fragment(dt_node_linker *linker, const dt_fragment *fragment)
{
    linker->pending.node_count = fragment->first_pending;
    linker->tree.node_count = fragment->begin.nodes;
    linker->tree.threshold_count = fragment->begin.thresholds;
    linker->tree.category_count = fragment->begin.category_branches;
}

/* Returns false for an invalid run; serial linking finds the error again, with its line. */
static bool link_run(dt_linked_chunk *chunk, const dt_line_run *run, bool leave_pending)
{
    const dt_parsed_chunk *parsed = &chunk->parsed;
    dt_node_linker *linker = &chunk->linker;
    dt_error ignored;
    size_t value = run->first_value;
    for (size_t i = run->first_line, level = run->first_level; i < run[1].first_line; i++) {
        const dt_node_line *line = &parsed->lines[i];
        *dt_linker_get_next(linker) = (dt_node){.weight = line->weight,
                                                .impurity = line->impurity,
                                                .first_value = (uint32_t)value,
                                                .value_count = line->value_count,
                                                .adjusted_count = line->adjusted_count,
                                                .branch_count = line->branch_count};
        chunk->pending_lines[linker->pending.node_count] = (dt_pending_line){i, level};
        if (leave_pending)
            linker->pending.node_count++;
        else if (!dt_linker_add(linker, line, dt_get_parsed_levels(parsed, level), &ignored) ||
                 (line->branch_count == 0 && !dt_linker_close(linker, &ignored)))
            return false;
        value += (size_t)line->value_count + line->adjusted_count;
        level += line->level_count;
    }
    return true;
}

bool dt_link_chunk(dt_linked_chunk *chunk, dt_error *error)
{
    const dt_parsed_chunk *parsed = &chunk->parsed;
    const size_t lines = parsed->line_count;
    dt_node_linker *linker = &chunk->linker;
    discard_fragment(linker, &(dt_fragment){0});
    if (!DT_RESERVE(chunk->pending_lines, chunk->pending_capacity, lines) ||
        !DT_RESERVE(chunk->fragments, chunk->fragment_capacity, parsed->run_count + 1))
        return dt_fail_out_of_memory(error);
    if (!dt_tree_reserve(&linker->tree, lines + 1, 0, lines, parsed->level_count, error) ||
        !dt_linker_reserve(linker, lines, parsed->level_count, error))
        return false;
    linker->end = (uint32_t)linker->tree.node_capacity;
    for (size_t i = 0; i < parsed->run_count; i++) {
        chunk->fragments[i] = begin_fragment(linker, parsed->runs[i].first_value);
        if (!link_run(chunk, &parsed->runs[i], false)) {
            discard_fragment(linker, &chunk->fragments[i]);
            link_run(chunk, &parsed->runs[i], true);
        }
    }
    chunk->fragments[parsed->run_count] = begin_fragment(linker, parsed->values.count);
    return true;
}

static void copy_fragment(const dt_linked_chunk *chunk, size_t index)
{
    const dt_fragment *fragment = &chunk->fragments[index];
    const dt_tree *destination = &fragment->destination;
    dt_tree source = chunk->linker.tree;
    source.values = chunk->parsed.values.items;
    dt_tree_offsets begin = fragment->begin, end = fragment[1].begin;
    begin.nodes = (uint32_t)source.node_capacity - fragment[1].begin.nodes;
    end.nodes = (uint32_t)source.node_capacity - fragment->begin.nodes;
    if (end.nodes > begin.nodes)
        dt_prefault_pages(destination->nodes + fragment->start.nodes,
                          (end.nodes - begin.nodes) * sizeof(dt_node));
    if (end.values > begin.values)
        dt_prefault_pages(destination->values + fragment->start.values,
                          (end.values - begin.values) * sizeof(dt_output_value));
    dt_copy_tree_range(destination, fragment->start, &source, begin, end, fragment->offsets.nodes);
}

void dt_copy_fragments(dt_linked_chunk *chunk)
{
    pthread_mutex_lock(&chunk->lock);
    for (size_t i = 0; chunk->needs_copy && i < chunk->parsed.run_count; i++)
        copy_fragment(chunk, i);
    chunk->needs_copy = false;
    pthread_mutex_unlock(&chunk->lock);
}

/* ---- Serial ---- */

bool dt_model_builder_init(dt_model_builder *builder, dt_model *model, uint64_t text_bytes,
                           size_t slot_count)
{
    dt_linked_chunk *chunks = dt_alloc(slot_count, sizeof *chunks);
    *builder = (dt_model_builder){model, text_bytes, chunks, chunks ? slot_count : 0,
                                  .linker.algorithm = model->algorithm};
    for (size_t slot = 0; chunks && slot < slot_count; slot++)
        chunks[slot] = (dt_linked_chunk){.linker.algorithm = model->algorithm,
                                         .lock = PTHREAD_MUTEX_INITIALIZER};
    return chunks != NULL;
}

void dt_model_builder_free(dt_model_builder *builder)
{
    for (size_t slot = 0; slot < builder->slot_count; slot++) {
        dt_linked_chunk *chunk = &builder->chunks[slot];
        dt_parsed_chunk_free(&chunk->parsed);
        dt_linker_free(&chunk->linker);
        free(chunk->pending_lines);
        free(chunk->fragments);
    }
    free(builder->chunks);
    dt_linker_free(&builder->linker);
}

/* No copy may be outstanding when the tree's arrays are reallocated. */
static void finish_copies(dt_model_builder *builder)
{
    for (size_t slot = 0; slot < builder->slot_count; slot++)
        dt_copy_fragments(&builder->chunks[slot]);
}

/* Nodes fill the array from its end, so its capacity must not exceed the declared node count. */
static bool reserve_nodes(dt_model_builder *builder, size_t count)
{
    dt_tree *tree = &builder->linker.tree;
    const size_t old_capacity = tree->node_capacity;
    if (count <= old_capacity)
        return true;
    const size_t capacity = DT_MAX(count, DT_MIN(2 * old_capacity, builder->declared_node_count));
    dt_node *nodes = dt_resize(tree->nodes, capacity, sizeof *nodes);
    if (!nodes)
        return false;
    memmove(nodes + capacity - tree->node_count, nodes + old_capacity - tree->node_count,
            tree->node_count * sizeof *nodes);
    tree->nodes = nodes;
    tree->node_capacity = capacity;
    return true;
}

/* Reserves all that `run` can need, so that adding its nodes needs no checks. */
static bool reserve_run(dt_model_builder *builder, const dt_line_run *run, dt_error *error)
{
    dt_tree *tree = &builder->linker.tree;
    const dt_tree *pending = &builder->linker.pending;
    const size_t line_count = run[1].first_line - run->first_line;
    const size_t level_count = run[1].first_level - run->first_level;
    const size_t node_count = tree->node_count + pending->node_count + line_count;
    const size_t value_count = run[1].first_value - run->first_value;
    const size_t threshold_count = pending->threshold_count + line_count;
    const size_t category_count = pending->category_count + level_count;
    if (node_count > tree->node_capacity ||
        tree->value_count + value_count > tree->value_capacity ||
        tree->threshold_count + threshold_count > tree->threshold_capacity ||
        tree->category_count + category_count > tree->category_capacity)
        finish_copies(builder);
    return (reserve_nodes(builder, node_count) || dt_fail_out_of_memory(error)) &&
           dt_tree_reserve(tree, 0, value_count, threshold_count, category_count, error) &&
           dt_linker_reserve(&builder->linker, line_count, level_count, error);
}

static void allocate_fragment(dt_node_linker *linker, const dt_linked_chunk *chunk, size_t index)
{
    dt_fragment *fragment = &chunk->fragments[index];
    dt_tree *tree = &linker->tree;
    const dt_tree_offsets begin = fragment->begin, end = fragment[1].begin;
    dt_linker_prepend(linker, end.nodes - begin.nodes);
    dt_tree_offsets start = dt_get_tree_end(tree);
    start.nodes = (uint32_t)(tree->node_capacity - tree->node_count);
    fragment->destination = *tree;
    fragment->start = start;
    fragment->offsets = (dt_tree_offsets){
        dt_linker_get_front(linker) - (chunk->linker.end - end.nodes), start.values - begin.values,
        start.thresholds - begin.thresholds, start.category_branches - begin.category_branches};
    tree->value_count += end.values - begin.values;
    tree->threshold_count += end.thresholds - begin.thresholds;
    tree->category_count += end.category_branches - begin.category_branches;
}

static bool finish_tree(dt_model_builder *builder, size_t node_count, dt_error *error)
{
    dt_node_linker *linker = &builder->linker;
    if (node_count != builder->declared_node_count)
        return DT_FAIL(error, DT_BAD_DATA,
                       "tree %" PRIu32 " ends after %zu nodes, but claims %" PRIu64,
                       linker->tree.index, node_count, builder->declared_node_count);
    *dt_linker_prepend(linker, 1) = linker->pending.nodes[--linker->pending.node_count];
    builder->declared_node_count = 0;
    return dt_model_add_tree(builder->model, &linker->tree, error);
}

static bool add_pending_node(dt_model_builder *builder, const dt_linked_chunk *chunk, size_t index,
                             dt_tree_offsets offsets, dt_error *error)
{
    const dt_pending_line pending = chunk->pending_lines[index];
    const dt_node_line *line = &chunk->parsed.lines[pending.line];
    if (builder->declared_node_count == 0)
        return DT_FAIL(error, DT_BAD_DATA, "the node belongs to no tree");
    if (builder->linker.open_count == 0 && line->condition != DT_CONDITION_NONE)
        return dt_fail_condition(error);
    *dt_linker_get_next(&builder->linker) =
        dt_relocate_node(chunk->linker.pending.nodes[index], offsets);
    return dt_linker_add(&builder->linker, line,
                         dt_get_parsed_levels(&chunk->parsed, pending.first_level), error);
}

static bool add_run(dt_model_builder *builder, const dt_linked_chunk *chunk, size_t index,
                    uint32_t *error_line, dt_error *error)
{
    dt_node_linker *linker = &builder->linker;
    const dt_node_line *lines = chunk->parsed.lines;
    const dt_line_run *run = &chunk->parsed.runs[index];
    const dt_fragment *fragment = &chunk->fragments[index];
    const size_t earlier_nodes = linker->tree.node_count + linker->pending.node_count;
    if (run->first_line == run[1].first_line)
        return true;
    if (!reserve_run(builder, run, error))
        return false;
    allocate_fragment(linker, chunk, index);
    for (size_t pending = fragment->first_pending; pending < fragment[1].first_pending; pending++) {
        *error_line = lines[chunk->pending_lines[pending].line].line_index;
        if (!add_pending_node(builder, chunk, pending, fragment->offsets, error))
            return false;
        const size_t end = pending + 1 < fragment[1].first_pending
                               ? chunk->pending_lines[pending + 1].line
                               : run[1].first_line;
        *error_line = lines[end - 1].line_index;
        if (!dt_linker_close(linker, error) ||
            (linker->open_count == 0 &&
             !finish_tree(builder, earlier_nodes + end - run->first_line, error)))
            return false;
    }
    return true;
}

/* Reallocation stalls the parallel copies, so the arrays start at a likely final size. */
static bool reserve_tree(dt_model_builder *builder, dt_error *error)
{
    const dt_model *model = builder->model;
    const dt_tree last = model->tree_count > 0 ? model->trees[model->tree_count - 1] : (dt_tree){0};
    const uint64_t max_node_count =
        DT_MAX(MAX_UNVERIFIED_NODES, builder->text_bytes / SHORT_LINE_BYTES);
    const size_t node_count = (size_t)DT_MIN(builder->declared_node_count, max_node_count);
    return reserve_nodes(builder, node_count) &&
           dt_tree_reserve(&builder->linker.tree, 0, 2 * DT_MAX(node_count, last.value_count),
                           node_count, 2 * last.category_count, error);
}

static bool begin_tree(dt_model_builder *builder, const dt_line_run *run, dt_error *error)
{
    dt_model *model = builder->model;
    if (!dt_check_tree_complete(builder, error))
        return false;
    /* Reserved now: a failure in dt_model_add_tree() would free the tree during a copy. */
    if (!DT_RESERVE(model->trees, model->tree_capacity, model->tree_count + 1))
        return dt_fail_out_of_memory(error);
    builder->declared_node_count = run->declared_node_count;
    /* The declared size may be wrong, so a failure to reserve it is not yet an error. */
    if (!reserve_tree(builder, error))
        dt_tree_free(&builder->linker.tree);
    builder->linker.tree.index = (uint32_t)run->tree_index;
    builder->linker.end = (uint32_t)run->declared_node_count;
    return true;
}

bool dt_model_builder_add(dt_model_builder *builder, size_t slot, uint32_t *line, dt_error *error)
{
    dt_linked_chunk *chunk = &builder->chunks[slot];
    for (size_t i = 0; i < chunk->parsed.run_count; i++) {
        const dt_line_run *run = &chunk->parsed.runs[i];
        *line = run->tree_line_index;
        if ((i > 0 && !begin_tree(builder, run, error)) || !add_run(builder, chunk, i, line, error))
            return false;
    }
    chunk->needs_copy = true;
    return true;
}

bool dt_check_tree_complete(const dt_model_builder *builder, dt_error *error)
{
    return builder->declared_node_count == 0 ||
           DT_FAIL(error, DT_BAD_DATA, "tree %" PRIu32 " lacks some of its nodes",
                   builder->linker.tree.index);
}
