#include "export/text.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/memory.h"
#include "explain/rules.h"
#include "export/node_summary.h"
#include "number/format.h"

enum {
    MAX_BAR_WIDTH = 16,
    MIN_BAR_WIDTH = 8,
    INDENT_WIDTH = 3,
    MAX_INDENTS = 32, /* deeper nodes restart at the margin, to bound line length */
    LIST_WIDTH = 44,
    MAX_SPLIT_WIDTH = 160,
    SHADE_COUNT = 4
};

#define FAINT "\033[2m"
#define BOLD "\033[1m"
#define PLAIN "\033[0m"

typedef struct glyphs {
    const char *tee, *corner, *vertical, *leader, *ellipsis, *block, *track;
    const char *shades[SHADE_COUNT];
} glyphs;

static const glyphs UNICODE = {"├─ ", "└─ ", "│  ", "·", "…", "■", "·", {"█", "░", "▒", "▓"}};
static const glyphs ASCII = {"|- ", "`- ", "|  ", ".", "...", "#", ".", {"#", "=", ":", "o"}};

typedef struct target_layout {
    size_t class_width, value_width;
    dt_value_range range;
} target_layout;

typedef struct text_view {
    const dt_model *model;
    const dt_export_options *options;
    const glyphs *glyphs;
    const dt_preorder *preorder;
    FILE *out;
    dt_buffer text;
    dt_buffer cell;
    size_t split_width, weight_width;
    unsigned bar_width;
    bool fractional; /* some weight is not an integer, so all get one decimal */
    target_layout *targets;
    bool *has_sibling; /* per depth: whether a later sibling follows */
    const char *weight_heading;
} text_view;

static void set_style(text_view *view, const char *style)
{
    if (view->options->colour)
        dt_append_string(&view->text, style);
}

static void draw_repeated(text_view *view, const char *style, const char *glyph, size_t count)
{
    if (count == 0)
        return;
    set_style(view, style);
    for (const dt_string_view text = dt_view_string(glyph); count > 0; count--)
        dt_append_view(&view->text, text);
    set_style(view, PLAIN);
}

static dt_string_view take_cell(text_view *view)
{
    const dt_string_view cell = {view->cell.bytes ? view->cell.bytes : "", view->cell.length};
    view->text.failed |= view->cell.failed;
    view->cell.length = 0;
    return cell;
}

static size_t get_padding(dt_string_view text, size_t width)
{
    return width - DT_MIN(width, dt_get_display_width(text));
}

/* ---- Cells. Each returned view is valid until the next cell is formatted. ---- */

static uint32_t get_omitted_depth(uint32_t depth)
{
    return depth > 0 ? (depth - 1) / MAX_INDENTS * MAX_INDENTS : 0;
}

/* The `+N` marker for omitted levels of indentation. */
static dt_string_view format_margin(text_view *view, uint32_t depth)
{
    if (get_omitted_depth(depth) > 0)
        dt_append_format(&view->cell, "+%u ", get_omitted_depth(depth));
    return take_cell(view);
}

static size_t measure_indent(text_view *view, uint32_t depth)
{
    return format_margin(view, depth).length +
           (size_t)INDENT_WIDTH * (depth - get_omitted_depth(depth));
}

/* The width left for a list of levels, so that its condition fits the terminal. */
static size_t get_list_width(text_view *view, uint32_t index)
{
    const size_t columns = view->options->terminal_width;
    const dt_node *parent = dt_get_preorder_parent(view->preorder, index);
    if (columns == 0 || parent->kind != DT_CATEGORICAL_SPLIT)
        return LIST_WIDTH;
    const char *name = view->model->schema->columns[parent->feature].name;
    const size_t overhead = measure_indent(view, view->preorder->entries[index].depth) +
                            dt_get_display_width(dt_view_string(name)) +
                            strlen(" in {... 99 more} or missing");
    return columns > overhead ? DT_MIN(columns - overhead, LIST_WIDTH) : 1;
}

static dt_string_view format_split(text_view *view, uint32_t index)
{
    const dt_preorder *preorder = view->preorder;
    const dt_rule_style style = {.unicode = view->options->unicode,
                                 .max_width = get_list_width(view, index),
                                 .by_branch = preorder->by_branch};
    if (index > 0)
        dt_append_branch_condition(&view->cell, preorder->model->schema, preorder->tree,
                                   dt_get_preorder_parent(preorder, index),
                                   preorder->entries[index].branch, &style);
    else if (!dt_is_ensemble(preorder->model->algorithm))
        dt_append_string(&view->cell, "all rows");
    else
        dt_append_format(&view->cell, "tree %u", preorder->tree->index);
    if (dt_is_displayed_leaf(preorder, index) && preorder->entries[index].subtree_size > 1)
        dt_append_format(&view->cell, " %s %u leaves", view->glyphs->ellipsis,
                         dt_count_subtree_leaves(preorder, index));
    return take_cell(view);
}

static dt_string_view format_weight(text_view *view, uint32_t index)
{
    const double weight = dt_get_node_size(view->preorder, index);
    if (view->fractional && weight >= 0.1 && weight < 1e15)
        dt_append_fixed(&view->cell, weight, 1);
    else
        dt_append_weight(&view->cell, weight);
    return take_cell(view);
}

static dt_string_view get_class_name(const text_view *view, uint32_t target,
                                     dt_node_summary summary)
{
    const dt_column *column = dt_get_target_column(view->model->schema, target);
    return dt_view_string(column->type == DT_CATEGORY ? column->levels[summary.level] : "");
}

static dt_string_view format_value(text_view *view, uint32_t target, dt_node_summary summary)
{
    if (!dt_stores_class_weights(view->model)) {
        dt_append_rounded_value(&view->cell, view->model, summary.value,
                                view->targets[target].range, view->options->digits);
    } else {
        dt_append_percent(&view->cell, summary.value, view->options->digits);
    }
    return take_cell(view);
}

/* ---- Measuring ---- */

static void grow_width(size_t *width, dt_string_view text)
{
    const size_t needed = dt_get_display_width(text);
    *width = DT_MAX(*width, needed);
}

static void measure_statistics(text_view *view)
{
    const dt_preorder *preorder = view->preorder;
    view->fractional = false;
    for (uint32_t i = 0; i < preorder->count; i = dt_get_next_displayed(preorder, i)) {
        const double weight = dt_get_node_size(preorder, i);
        view->fractional |= weight != floor(weight);
    }
    view->weight_heading = dt_weights_are_row_counts(preorder) ? "rows" : "weight";
    view->weight_width = strlen(view->weight_heading);
    for (uint32_t i = 0; i < preorder->count; i = dt_get_next_displayed(preorder, i))
        grow_width(&view->weight_width, format_weight(view, i));
    for (uint32_t target = 0; target < preorder->model->schema->target_count; target++) {
        target_layout *layout = &view->targets[target];
        *layout = (target_layout){.range = dt_find_value_range(preorder, target)};
        for (uint32_t i = 0; i < preorder->count; i = dt_get_next_displayed(preorder, i)) {
            const dt_node_summary summary =
                dt_summarize_displayed(preorder, i, target, view->options);
            grow_width(&layout->class_width, get_class_name(view, target, summary));
            grow_width(&layout->value_width, format_value(view, target, summary));
        }
    }
}

static size_t get_target_width(const text_view *view, uint32_t target)
{
    const target_layout *layout = &view->targets[target];
    return view->bar_width + 2 + layout->class_width + (layout->class_width > 0) +
           layout->value_width;
}

/* The width after the conditions. The last target's name may be wider than its values. */
static size_t get_statistics_width(const text_view *view)
{
    const dt_schema *schema = view->model->schema;
    const uint32_t last = schema->target_count - 1;
    size_t total = 2 + view->weight_width;
    for (uint32_t target = 0; target < last; target++)
        total += 2 + get_target_width(view, target);
    size_t width = get_target_width(view, last);
    grow_width(&width, dt_view_string(dt_get_target_column(schema, last)->name));
    return total + 2 + width;
}

/* On a narrow terminal the bars shrink first, and then the condition column. */
static void measure_tree(text_view *view)
{
    const size_t columns = view->options->terminal_width;
    measure_statistics(view);
    size_t widest = 0;
    for (uint32_t i = 0; i < view->preorder->count; i = dt_get_next_displayed(view->preorder, i)) {
        const size_t indent = measure_indent(view, view->preorder->entries[i].depth);
        const size_t width = indent + dt_get_display_width(format_split(view, i));
        widest = DT_MAX(widest, width);
    }
    view->bar_width = MAX_BAR_WIDTH;
    while (columns > 0 && view->bar_width > MIN_BAR_WIDTH &&
           widest + get_statistics_width(view) > columns)
        view->bar_width--;
    const size_t taken = get_statistics_width(view);
    view->split_width = DT_MIN(widest, columns > taken ? columns - taken : MAX_SPLIT_WIDTH);
}

/* ---- Drawing ---- */

/* With more classes than colours or shades, a bar shows only the predicted class. */
static bool has_stacked_bars(const text_view *view, const dt_column *target)
{
    return dt_stores_class_weights(view->model) && !view->options->has_class &&
           target->level_count <= (view->options->colour ? DT_PALETTE_SIZE : SHADE_COUNT);
}

static void draw_class_blocks(text_view *view, uint32_t level, size_t count)
{
    draw_repeated(view, dt_get_class_colour(level)->terminal,
                  view->options->colour ? view->glyphs->block : view->glyphs->shades[level], count);
}

static void draw_bar_range(text_view *view, const dt_colour *colour, double from, double to)
{
    const size_t start = (size_t)lround(fmin(fmax(from, 0), 1) * view->bar_width);
    const size_t end = (size_t)lround(fmin(fmax(to, fmax(from, 0)), 1) * view->bar_width);
    draw_repeated(view, FAINT, view->glyphs->track, start);
    draw_repeated(view, colour->terminal, view->glyphs->block, end - start);
    draw_repeated(view, FAINT, view->glyphs->track, view->bar_width - end);
}

/* The bar extends from the root's value to `value`. */
static void draw_value_bar(text_view *view, uint32_t target, double value)
{
    const dt_value_range range = view->targets[target].range;
    const double root = dt_summarize_node(view->preorder, 0, target).value;
    const double width = range.high > range.low ? range.high - range.low : 1;
    draw_bar_range(view, dt_get_sign_colour(value < root), (fmin(value, root) - range.low) / width,
                   (fmax(value, root) - range.low) / width);
}

static void draw_bar(text_view *view, uint32_t index, uint32_t target, dt_node_summary summary)
{
    const dt_column *column = dt_get_target_column(view->model->schema, target);
    if (!dt_stores_class_weights(view->model)) {
        draw_value_bar(view, target, summary.value);
    } else if (!has_stacked_bars(view, column)) {
        draw_bar_range(view, dt_get_class_colour(summary.level), 0, summary.value);
    } else {
        unsigned lengths[DT_PALETTE_SIZE], unfilled = view->bar_width;
        dt_divide_bar(dt_get_node_class_weights(view->preorder, index, target), view->bar_width,
                      lengths);
        for (uint32_t level = 0; level < column->level_count; level++) {
            draw_class_blocks(view, level, lengths[level]);
            unfilled -= lengths[level];
        }
        draw_repeated(view, FAINT, view->glyphs->track, unfilled);
    }
}

static void draw_prediction(text_view *view, uint32_t index, uint32_t target)
{
    const bool is_leaf = dt_is_displayed_leaf(view->preorder, index);
    const dt_node_summary summary =
        dt_summarize_displayed(view->preorder, index, target, view->options);
    const dt_string_view class = get_class_name(view, target, summary);
    const target_layout *layout = &view->targets[target];
    dt_append_string(&view->text, "  ");
    draw_bar(view, index, target, summary);
    dt_append_string(&view->text, "  ");
    set_style(view, is_leaf ? BOLD : FAINT);
    if (layout->class_width > 0) {
        set_style(view, is_leaf ? dt_get_class_colour(summary.level)->terminal : "");
        dt_append_printable(&view->text, class);
        dt_append_spaces(&view->text, 1 + get_padding(class, layout->class_width));
    }
    const dt_string_view value = format_value(view, target, summary);
    dt_append_spaces(&view->text, get_padding(value, layout->value_width));
    dt_append_view(&view->text, value);
    set_style(view, PLAIN);
}

/* The vertical lines of the ancestors of a node at `depth`. */
static void draw_verticals(text_view *view, uint32_t depth)
{
    dt_append_view(&view->text, format_margin(view, depth));
    for (uint32_t above = get_omitted_depth(depth) + 1; above < depth; above++)
        dt_append_string(&view->text, view->has_sibling[above] ? view->glyphs->vertical : "   ");
}

static void draw_indent(text_view *view, uint32_t index)
{
    const dt_preorder_entry *entry = &view->preorder->entries[index];
    view->has_sibling[entry->depth] =
        entry->branch + 1 < dt_get_preorder_parent(view->preorder, index)->branch_count;
    set_style(view, FAINT);
    draw_verticals(view, entry->depth);
    dt_append_string(&view->text,
                     view->has_sibling[entry->depth] ? view->glyphs->tee : view->glyphs->corner);
    set_style(view, PLAIN);
}

/* Continues on the next line, with the vertical line to the children. Returns the width used. */
static size_t break_line(text_view *view, uint32_t index)
{
    const uint32_t depth = view->preorder->entries[index].depth;
    const bool is_leaf = dt_is_displayed_leaf(view->preorder, index);
    dt_append_char(&view->text, '\n');
    set_style(view, FAINT);
    draw_verticals(view, depth + 1);
    dt_append_string(&view->text, is_leaf ? "" : view->glyphs->vertical);
    set_style(view, PLAIN);
    return measure_indent(view, depth + 1) - (is_leaf ? INDENT_WIDTH : 0);
}

/* A condition wider than its column gets its own line. Returns the remaining width. */
static size_t draw_split(text_view *view, uint32_t index)
{
    const uint32_t depth = view->preorder->entries[index].depth;
    if (index > 0)
        draw_indent(view, index);
    size_t filled = measure_indent(view, depth);
    const bool fits_below = measure_indent(view, depth + 1) <= view->split_width;
    const dt_string_view condition = format_split(view, index);
    filled += dt_get_display_width(condition);
    dt_append_view(&view->text, condition);
    if (filled > view->split_width && fits_below)
        filled = break_line(view, index);
    return view->split_width - DT_MIN(filled, view->split_width);
}

/* A dotted leader connects a leaf's condition to its statistics. */
static void draw_line(text_view *view, uint32_t index)
{
    size_t gap = draw_split(view, index);
    const dt_string_view rows = format_weight(view, index);
    gap += get_padding(rows, view->weight_width);
    dt_append_char(&view->text, ' ');
    if (dt_is_displayed_leaf(view->preorder, index) && gap > 1)
        draw_repeated(view, FAINT, view->glyphs->leader, gap);
    else
        dt_append_spaces(&view->text, gap);
    dt_append_char(&view->text, ' ');
    dt_append_view(&view->text, rows);
    for (uint32_t target = 0; target < view->model->schema->target_count; target++)
        draw_prediction(view, index, target);
    dt_append_char(&view->text, '\n');
}

static void draw_header(text_view *view)
{
    const dt_schema *schema = view->model->schema;
    dt_append_spaces(&view->text,
                     view->split_width + 2 + view->weight_width - strlen(view->weight_heading));
    set_style(view, BOLD);
    dt_append_string(&view->text, view->weight_heading);
    for (uint32_t target = 0; target < schema->target_count; target++) {
        const dt_string_view name = dt_view_string(dt_get_target_column(schema, target)->name);
        dt_append_string(&view->text, "  ");
        dt_append_printable(&view->text, name);
        if (target + 1 < schema->target_count)
            dt_append_spaces(&view->text, get_padding(name, get_target_width(view, target)));
    }
    set_style(view, PLAIN);
    dt_append_char(&view->text, '\n');
}

static void draw_legend(text_view *view)
{
    const dt_schema *schema = view->model->schema;
    const char *gap = "\n";
    for (uint32_t target = 0; target < schema->target_count; target++) {
        const dt_column *column = dt_get_target_column(schema, target);
        if (!has_stacked_bars(view, column))
            continue;
        dt_append_string(&view->text, gap);
        dt_append_printable(&view->text, dt_view_string(column->name));
        dt_append_char(&view->text, ':');
        for (uint32_t level = 0; level < column->level_count; level++) {
            dt_append_string(&view->text, "  ");
            draw_class_blocks(view, level, 2);
            dt_append_char(&view->text, ' ');
            dt_append_printable(&view->text, dt_view_string(column->levels[level]));
        }
        dt_append_char(&view->text, '\n');
        gap = "";
    }
}

static bool draw_tree(void *argument, const dt_preorder *preorder, dt_error *error)
{
    text_view *view = argument;
    const dt_model *model = preorder->model;
    view->preorder = preorder;
    view->has_sibling = dt_alloc(preorder->count, sizeof *view->has_sibling);
    bool ok = view->has_sibling || dt_fail_out_of_memory(error);
    measure_tree(view);
    dt_append_string(&view->text, preorder->tree > model->trees ? "\n" : "");
    draw_header(view);
    for (uint32_t i = 0; ok && i < preorder->count; i = dt_get_next_displayed(preorder, i)) {
        draw_line(view, i);
        ok = dt_buffer_flush_if_full(&view->text, view->out, error);
    }
    if (preorder->tree == &model->trees[model->tree_count - 1])
        draw_legend(view);
    free(view->has_sibling);
    return ok;
}

bool dt_export_text(const dt_model *model, const dt_export_options *options, FILE *out,
                    dt_error *error)
{
    text_view view = {model, options, options->unicode ? &UNICODE : &ASCII, .out = out};
    if (options->caption) {
        dt_append_printable(&view.text, dt_view_string(options->caption));
        dt_append_string(&view.text, "\n\n");
    }
    view.targets = dt_alloc(model->schema->target_count, sizeof *view.targets);
    const bool ok = (view.targets || dt_fail_out_of_memory(error)) &&
                    dt_for_each_preorder(model, options->max_depth, draw_tree, &view, error) &&
                    dt_buffer_flush(&view.text, out, error);
    free(view.targets);
    dt_buffer_free(&view.cell);
    dt_buffer_free(&view.text);
    return ok;
}
