#include "export/dot.h"

#include "base/escape.h"
#include "explain/rules.h"
#include "export/node_summary.h"
#include "number/format.h"

enum {
    BAR_POINTS = 80,
    LIST_WIDTH = 40,
    WRAP_WIDTH = 16,
    MAX_LABEL_WIDTH = 120
};

/* The strongest fill colour on which black text stays legible. */
#define MAX_TINT 0.62

typedef struct dot_writer {
    const dt_model *model;
    const dt_export_options *options;
    FILE *out;
    dt_buffer text;
    dt_buffer label; /* label text, not yet escaped */
    const dt_preorder *preorder;
    dt_value_range range;
    bool has_row_counts;
} dot_writer;

static void append_html(dt_buffer *buffer, dt_string_view text)
{
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.bytes[i];
        /* Graphviz expands escapes such as \N even here, and XML has no U+FFFE or U+FFFF. */
        if (c == '\\') {
            dt_append_string(buffer, "\\\\");
        } else if (c == '&' || c == '<' || c == '>' || c == '"' || c == ']') {
            dt_append_format(buffer, "&#%d;", c);
        } else if (text.length - i >= 3 && memcmp(&text.bytes[i], "\xef\xbf", 2) == 0 &&
                   (uint8_t)text.bytes[i + 2] >= 0xbe) {
            dt_append_string(buffer, "\xef\xbf\xbd");
            i += 2;
        } else {
            dt_append_char(buffer, c);
        }
    }
}

/* Breaks before an `or`, or at the first space after WRAP_WIDTH unless the rest is very short. */
static size_t find_line_break(dt_string_view text)
{
    size_t end = dt_truncate_to_width(text, WRAP_WIDTH).length;
    while (end < text.length && text.bytes[end] != ' ')
        end++;
    const char *alternative = memmem(text.bytes + 1, text.length - 1, " or ", strlen(" or "));
    if (alternative && alternative < text.bytes + end)
        return (size_t)(alternative - text.bytes);
    return text.length - end < WRAP_WIDTH / 3 ? text.length : end;
}

/* Moves graph->label to graph->text: truncated, wrapped and escaped. */
static void flush_label(dot_writer *dot)
{
    const dt_string_view all = {dot->label.bytes, dot->label.length};
    dt_string_view rest = dt_truncate_to_width(all, MAX_LABEL_WIDTH);
    const bool shortened = rest.length < all.length;
    while (rest.length > 0) {
        const size_t end = find_line_break(rest);
        append_html(&dot->text, (dt_string_view){rest.bytes, end});
        if (end == rest.length)
            break;
        dt_append_string(&dot->text, "<br/>");
        rest = (dt_string_view){rest.bytes + end + 1, rest.length - end - 1};
    }
    dt_append_string(&dot->text, shortened ? "…" : all.length == 0 ? " " : "");
    dot->text.failed |= dot->label.failed;
    dot->label.length = 0;
}

static void append_name(dot_writer *dot, const char *name, const char *after)
{
    dt_append_printable(&dot->label, dt_view_string(name));
    flush_label(dot);
    dt_append_string(&dot->text, after);
}

/* Appends a quoted "#rrggbb". A tint of 0 is white. */
static void append_colour(dot_writer *dot, const char *before, const dt_colour *colour, double tint)
{
    dt_append_string(&dot->text, before);
    dt_append_string(&dot->text, "\"#");
    for (size_t i = 0; i < DT_COUNT(colour->rgb); i++) {
        const long channel = lround(255 - fmin(fmax(tint, 0), 1) * (255 - colour->rgb[i]));
        dt_append_char(&dot->text, "0123456789abcdef"[channel / 16]);
        dt_append_char(&dot->text, "0123456789abcdef"[channel % 16]);
    }
    dt_append_char(&dot->text, '"');
}

typedef struct shade {
    const dt_colour *colour;
    double strength; /* from 0, for an uninformative node, to 1 */
} shade;

/* The fill colour, from the first target. */
static shade compute_shade(const dot_writer *dot, uint32_t index)
{
    const dt_node_summary summary = dt_summarize_displayed(dot->preorder, index, 0, dot->options);
    if (dot->options->has_class)
        return (shade){dt_get_class_colour(summary.level), summary.value};
    if (dt_stores_class_weights(dot->model)) {
        const double chance = 1.0 / dt_get_target_column(dot->model->schema, 0)->level_count;
        return (shade){dt_get_class_colour(summary.level),
                       chance < 1 ? (summary.value - chance) / (1 - chance) : 1};
    }
    const double root = dt_summarize_node(dot->preorder, 0, 0).value;
    const bool below = summary.value < root;
    const double farthest = below ? dot->range.low : dot->range.high;
    return (shade){dt_get_sign_colour(below),
                   farthest == root ? 0 : (summary.value - root) / (farthest - root)};
}

static bool has_legend(const dt_model *model)
{
    return dt_stores_class_weights(model) &&
           dt_get_target_column(model->schema, 0)->level_count <= DT_PALETTE_SIZE;
}

static void append_class_bar(dot_writer *dot, uint32_t index)
{
    const dt_node_class_weights weights = dt_get_node_class_weights(dot->preorder, index, 0);
    unsigned lengths[DT_PALETTE_SIZE];
    dt_divide_bar(weights, BAR_POINTS, lengths);
    /* Without a fixed size, Graphviz pads the segments equally, which distorts proportions. */
    dt_append_string(&dot->text,
                     "<tr><td><table color=\"white\" cellborder=\"0\" cellspacing=\"0\" "
                     "cellpadding=\"0\" fixedsize=\"true\" height=\"8\" width=\"");
    dt_append_uint(&dot->text, BAR_POINTS + 2); /* with the border */
    dt_append_string(&dot->text, "\"><tr>");
    for (uint32_t level = 0; level < DT_PALETTE_SIZE; level++) {
        if (lengths[level] == 0)
            continue;
        dt_append_string(&dot->text, "<td height=\"6\" width=\"");
        dt_append_uint(&dot->text, lengths[level]);
        append_colour(dot, "\" bgcolor=", dt_get_class_colour(level), 1);
        dt_append_string(&dot->text, "></td>");
    }
    dt_append_string(&dot->text, "</tr></table></td></tr>");
}

static void append_prediction(dot_writer *dot, dt_node_summary summary, uint32_t target)
{
    const dt_model *model = dot->model;
    const dt_column *column = dt_get_target_column(model->schema, target);
    /* Without the column name, a class such as `1` would look like a statistic. */
    const bool is_numeric_class =
        dt_stores_class_weights(model) && dt_is_digit(column->levels[summary.level][0]);
    if (model->schema->target_count > 1 || is_numeric_class)
        append_name(dot, column->name, " = ");
    if (column->type == DT_CATEGORY)
        append_name(dot, column->levels[summary.level], dt_stores_class_weights(model) ? "" : " ");
    if (dt_stores_class_weights(model))
        return;
    dt_append_rounded_value(&dot->text, model, summary.value,
                            target == 0 ? dot->range : (dt_value_range){0}, dot->options->digits);
}

static void append_title(dot_writer *dot, uint32_t index)
{
    const dt_schema *schema = dot->model->schema;
    dt_append_string(&dot->text, "<tr><td><b>");
    if (dt_is_displayed_leaf(dot->preorder, index)) {
        for (uint32_t target = 0; target < schema->target_count; target++) {
            dt_append_string(&dot->text, target > 0 ? "<br/>" : "");
            append_prediction(dot, dt_summarize_node(dot->preorder, index, target), target);
        }
    } else {
        append_name(dot, schema->columns[dt_get_preorder_node(dot->preorder, index)->feature].name,
                    "?");
    }
    dt_append_string(&dot->text, "</b></td></tr>");
}

static void append_statistics(dot_writer *dot, uint32_t index)
{
    const dt_preorder *preorder = dot->preorder;
    const double weight = dt_get_node_size(preorder, index);
    const dt_node_summary summary = dt_summarize_displayed(preorder, index, 0, dot->options);
    const bool has_classes = dt_stores_class_weights(dot->model);
    const bool is_leaf = dt_is_displayed_leaf(preorder, index);
    dt_append_string(&dot->text, "<tr><td><font point-size=\"10\">");
    dt_append_string(&dot->text, dot->has_row_counts ? "" : "weight ");
    dt_append_weight(&dot->text, weight);
    if (dot->has_row_counts)
        dt_append_string(&dot->text, weight == 1 ? " row" : " rows");
    if (has_classes) {
        dt_append_string(&dot->text, " · ");
        dt_append_percent(&dot->text, summary.value, dot->options->digits);
    }
    if (!is_leaf || dot->options->has_class) {
        dt_append_string(&dot->text, has_classes ? " " : " · value ");
        append_prediction(dot, summary, 0);
    }
    if (is_leaf && preorder->entries[index].subtree_size > 1) {
        dt_append_format(&dot->text, "<br/>… %u leaves", dt_count_subtree_leaves(preorder, index));
    }
    dt_append_string(&dot->text, "</font></td></tr>");
}

static void append_id(dot_writer *dot, const char *before, uint32_t index)
{
    dt_append_string(&dot->text, before);
    dt_append_char(&dot->text, 't');
    dt_append_uint(&dot->text, (uint64_t)(dot->preorder->tree - dot->model->trees));
    dt_append_char(&dot->text, 'n');
    dt_append_uint(&dot->text, index);
}

static void append_node(dot_writer *dot, uint32_t index)
{
    const shade fill = compute_shade(dot, index);
    append_id(dot, "  ", index);
    append_colour(dot, " [fillcolor=", fill.colour, MAX_TINT * fill.strength);
    if (dt_is_displayed_leaf(dot->preorder, index)) {
        append_colour(dot, ", penwidth=2, color=", fill.colour, 1);
        dt_append_string(&dot->text, dot->preorder->entries[index].subtree_size > 1
                                         ? ", style=\"filled,dashed\""
                                         : ", style=filled");
    }
    dt_append_string(&dot->text,
                     ", label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">");
    append_title(dot, index);
    append_statistics(dot, index);
    if (has_legend(dot->model) && dt_summarize_node(dot->preorder, index, 0).value < 1)
        append_class_bar(dot, index);
    dt_append_string(&dot->text, "</table>>];\n");
}

static void append_edge(dot_writer *dot, uint32_t index)
{
    const dt_preorder *preorder = dot->preorder;
    const double fraction = dt_get_node_size(preorder, index) / dt_get_node_size(preorder, 0);
    const dt_rule_style style = {true, true, LIST_WIDTH, preorder->by_branch};
    append_id(dot, "  ", preorder->entries[index].parent);
    append_id(dot, " -> ", index);
    dt_append_string(&dot->text, " [penwidth=");
    dt_append_fixed(&dot->text, 1 + 13 * fmin(fmax(fraction, 0), 1), 1);
    dt_append_string(&dot->text, ", label=<<table border=\"0\" cellspacing=\"0\" cellpadding=\"6\">"
                                 "<tr><td balign=\"left\">");
    dt_append_branch_condition(&dot->label, preorder->model->schema, preorder->tree,
                               dt_get_preorder_parent(preorder, index),
                               preorder->entries[index].branch, &style);
    flush_label(dot);
    /* Graphviz puts a label right of its edge; the empty cell keeps the next edge clear of it. */
    dt_append_string(&dot->text, "</td><td width=\"14\"></td></tr></table>>];\n");
}

static bool append_tree(void *argument, const dt_preorder *preorder, dt_error *error)
{
    dot_writer *dot = argument;
    dot->preorder = preorder;
    dot->has_row_counts = dt_weights_are_row_counts(preorder);
    dot->range = dt_find_value_range(preorder, 0);
    const bool is_cluster = dt_is_ensemble(preorder->model->algorithm);
    if (is_cluster)
        dt_append_format(&dot->text,
                         "  subgraph cluster_%td { label=\"tree %u\"; color=\"#cccccc\";\n",
                         preorder->tree - preorder->model->trees, preorder->tree->index);
    for (uint32_t i = 0; i < preorder->count; i = dt_get_next_displayed(preorder, i)) {
        append_node(dot, i);
        if (i > 0)
            append_edge(dot, i);
        if (!dt_buffer_flush_if_full(&dot->text, dot->out, error))
            return false;
    }
    dt_append_string(&dot->text, is_cluster ? "  }\n" : "");
    return true;
}

static void append_legend_entry(dot_writer *dot, const dt_colour *colour, const char *name)
{
    append_colour(dot, "<td cellpadding=\"4\" bgcolor=", colour, MAX_TINT);
    dt_append_string(&dot->text, ">");
    append_name(dot, name, "</td>");
}

static void append_legend(dot_writer *dot, const dt_model *model)
{
    const dt_column *target = dt_get_target_column(model->schema, 0);
    dt_append_string(&dot->text, "  label=<<table border=\"0\" cellspacing=\"6\"><tr><td><b>");
    append_name(dot, target->name, "</b></td>");
    for (uint32_t level = 0; has_legend(model) && level < target->level_count; level++)
        append_legend_entry(dot, dt_get_class_colour(level), target->levels[level]);
    if (!dt_stores_class_weights(model)) {
        append_legend_entry(dot, dt_get_sign_colour(true), "lower");
        append_legend_entry(dot, dt_get_sign_colour(false), "higher");
    }
    if (dot->options->caption) {
        dt_append_string(&dot->text, "<td>");
        append_html(&dot->text, dt_view_string(dot->options->caption));
        dt_append_string(&dot->text, "</td>");
    }
    dt_append_string(&dot->text, "</tr></table>>;\n");
}

bool dt_export_dot(const dt_model *model, const dt_export_options *options, FILE *out,
                   dt_error *error)
{
    dot_writer dot = {.model = model, .options = options, .out = out};
    dt_append_string(&dot.text,
                     "digraph model {\n"
                     "  graph [fontname=Helvetica, fontsize=12, labelloc=t, ordering=out,"
                     "\n         outputorder=edgesfirst, nodesep=0.2, ranksep=0.3, pad=0.15];\n"
                     "  node [fontname=Helvetica, fontsize=13, shape=box, style=\"filled,rounded\","
                     " color=\"#8c8c8c\", margin=\"0.1,0.05\"];\n"
                     "  edge [fontname=Helvetica, fontsize=11, color=\"#bfbfbf\", dir=none];\n");
    append_legend(&dot, model);
    bool ok = dt_for_each_preorder(model, options->max_depth, append_tree, &dot, error);
    dt_append_string(&dot.text, "}\n");
    ok = ok && dt_buffer_flush(&dot.text, out, error);
    dt_buffer_free(&dot.label);
    dt_buffer_free(&dot.text);
    return ok;
}
