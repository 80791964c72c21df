#include "cmd/common/plot.h"

#include "base/escape.h"
#include "number/format.h"

#include <math.h>

enum {
    MAX_LABEL_WIDTH = 40,
    MAX_TITLE_WIDTH = 90,
    BAR_PIXELS = 22
};

/* Okabe and Ito's palette, for readers with colour blindness, without its yellow. */
static const char *const COLORS[] = {"0072b2", "d55e00", "009e73", "cc79a7",
                                     "e69f00", "56b4e9", "000000"};

bool is_plot_requested(const arguments *args)
{
    const char *format = get_option(args, "-T");
    return format && !strcmp(format, "gnuplot");
}

bool parse_plot_or_format_option(const arguments *args, report_format *format, dt_error *error)
{
    static const char *const names[] = {"table", "csv", "json", "gnuplot"};
    size_t index = 0;
    return parse_choice_option(args, "-T", names, DT_COUNT(names), &index, error) &&
           (is_plot_requested(args) || parse_format_option(args, format, error));
}

/*
 * gnuplot expands backquotes and @ macros before octal escapes, so escaped ones stay text. A tic
 * label is a format string, and the SVG terminal copies "&#x" without escaping it.
 */
static void append_quoted(dt_buffer *script, const char *string, size_t max_width, bool is_tic)
{
    const dt_string_view full = dt_view_string(string ? string : "");
    const dt_string_view shown = dt_truncate_to_width(full, max_width);
    dt_buffer text = {0};
    dt_append_printable(&text, shown);
    dt_append_char(script, '"');
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.bytes[i];
        if (strchr("\"'`@\\$", byte))
            dt_append_format(script, "\\%04o", (unsigned)byte);
        else if (byte == '&' && i + 1 < text.length && text.bytes[i + 1] == '#')
            dt_append_string(script, "&#x26;");
        else if (byte == '%' && is_tic)
            dt_append_string(script, "%%");
        else
            dt_append_char(script, byte);
    }
    dt_append_string(script, shown.length < full.length ? "...\"" : "\"");
    script->failed |= text.failed;
    dt_buffer_free(&text);
}

void plot_add_series(plot *figure, const char *name)
{
    static const char *const styles[] = {
        [PLOT_LINES] = "with lines linewidth 2",
        [PLOT_LINES_POINTS] = "with linespoints linewidth 2 pointtype 7 pointsize 0.6",
        [PLOT_STEPS] = "with steps linewidth 2",
        [PLOT_POINTS] = "with circles fillstyle solid 0.7 noborder",
        [PLOT_BARS] = "with boxxyerror fillstyle solid noborder"};
    const size_t index = figure->series_count++;
    figure->point_count = 0;
    dt_append_format(&figure->data, "%s$series%zu << END\n", index > 0 ? "END\n" : "", index);
    dt_append_format(&figure->series, "%s$series%zu using ", index > 0 ? ", \\\n    " : "", index);
    if (figure->style == PLOT_BARS)
        dt_append_format(&figure->series,
                         "($1 / 2):($2 + (%zu + 0.5) * bar - 0.4):(abs($1) / 2):(bar / 2)", index);
    else
        dt_append_string(&figure->series, "1:2");
    dt_append_format(&figure->series, " %s linecolor rgb \"#%s\" dashtype %zu title ",
                     styles[figure->style], COLORS[index % DT_COUNT(COLORS)],
                     figure->style == PLOT_BARS ? 1 : index / DT_COUNT(COLORS) + 1);
    append_quoted(&figure->series, name, MAX_LABEL_WIDTH, false);
}

void plot_add_point(plot *figure, double x, double y)
{
    if (figure->series_count == 0)
        plot_add_series(figure, NULL);
    figure->point_count++;
    if (!isfinite(x) || !isfinite(y))
        return;
    const double point[2] = {x, y};
    if (!figure->has_point)
        memcpy(figure->first_point, point, sizeof point);
    figure->has_point = true;
    for (size_t axis = 0; axis < 2; axis++)
        figure->is_varying[axis] |= point[axis] != figure->first_point[axis];
    dt_append_number(&figure->data, x);
    dt_append_char(&figure->data, ' ');
    dt_append_number(&figure->data, y);
    dt_append_char(&figure->data, '\n');
}

void plot_add_bar(plot *figure, const char *label, double value)
{
    const size_t index = figure->point_count;
    plot_add_point(figure, value, (double)index);
    if (index < figure->bar_count)
        return;
    dt_append_string(&figure->bar_labels, figure->bar_count++ > 0 ? ", \\\n    " : "");
    append_quoted(&figure->bar_labels, label, MAX_LABEL_WIDTH, true);
    dt_append_format(&figure->bar_labels, " %zu", index);
}

static void append_buffer(dt_buffer *script, const dt_buffer *part)
{
    script->failed |= part->failed;
    dt_append_view(script, (dt_string_view){part->bytes, part->length});
}

static void append_label(dt_buffer *script, const char *name, const char *text)
{
    dt_append_format(script, "set %s ", name);
    append_quoted(script, text, MAX_TITLE_WIDTH, false);
    dt_append_char(script, '\n');
}

/* gnuplot warns of an axis whose values are all equal, unless its range is given. */
static void append_constant_ranges(dt_buffer *script, const plot *figure)
{
    for (size_t axis = 0; figure->style != PLOT_BARS && axis < 2; axis++) {
        if (figure->is_varying[axis])
            continue;
        const double value = figure->first_point[axis], margin = value != 0 ? fabs(value) / 10 : 1;
        dt_append_format(script, "set %crange [", "xy"[axis]);
        dt_append_number(script, value - margin);
        dt_append_char(script, ':');
        dt_append_number(script, value + margin);
        dt_append_string(script, "]\n");
    }
}

static void append_axes(dt_buffer *script, const plot *figure)
{
    append_constant_ranges(script, figure);
    if (figure->style == PLOT_BARS) {
        dt_append_format(script,
                         "bar = 0.8 / %zu\nset yrange [%zu - 0.4:-0.6]\nset xrange [*<0:0<*]\n"
                         "set grid noytics\nset ytics scale 0 (",
                         figure->series_count, figure->bar_count);
        append_buffer(script, &figure->bar_labels);
        dt_append_string(script, ")\n");
    }
    if (figure->is_unit_square)
        dt_append_string(script, "set xrange [0:1]\nset yrange [0:1]\nset size square\n");
    /* Some SVG renderers drop gnuplot's point symbols, but all draw circles. */
    if (figure->style == PLOT_POINTS)
        dt_append_string(script, "set style circle radius graph 0.004\n");
    if (figure->is_x_logarithmic)
        dt_append_string(script, "set logscale x\nset format x \"%g\"\n");
    if (figure->is_x_date)
        dt_append_string(script, "set xtics time format \"%Y-%m-%d\" rotate by 30 right\n");
    if (figure->reference == PLOT_DIAGONAL)
        dt_append_string(script, "set arrow from graph 0, 0 to graph 1, 1");
    if (figure->reference == PLOT_ZERO)
        dt_append_string(script, "set arrow from graph 0, first 0 to graph 1, first 0");
    if (figure->reference != PLOT_NO_REFERENCE)
        dt_append_string(script, " nohead dashtype 2 linecolor rgb \"#666666\" front\n");
}

bool plot_write(plot *figure, command *cmd, dt_error *error)
{
    if (figure->data.length == 0 && !figure->data.failed)
        return DT_FAIL(error, DT_BAD_DATA, "there is nothing to plot; leave out -T gnuplot");
    const size_t bar_height = 140 + BAR_PIXELS * figure->bar_count * figure->series_count;
    dt_buffer script = {0};
    dt_append_format(&script,
                     "set encoding utf8\n"
                     "set terminal svg size 800,%zu noenhanced font \"sans-serif,13\" "
                     "background \"white\"\n"
                     "set border 3\nset tics nomirror out\nset grid linecolor rgb \"#bbbbbb\"\n"
                     "set key outside right top Left reverse\n",
                     figure->style == PLOT_BARS ? bar_height : 560);
    append_label(&script, "title", figure->title);
    append_label(&script, "xlabel", figure->x_label);
    append_label(&script, "ylabel", figure->y_label);
    append_axes(&script, figure);
    append_buffer(&script, &figure->data);
    dt_append_string(&script, "END\nplot ");
    append_buffer(&script, &figure->series);
    dt_append_char(&script, '\n');
    messages_clear_progress(&cmd->messages);
    const bool ok = dt_buffer_flush(&script, stdout, error);
    dt_buffer_free(&script);
    plot_free(figure);
    return ok;
}

void plot_free(plot *figure)
{
    dt_buffer_free(&figure->data);
    dt_buffer_free(&figure->series);
    dt_buffer_free(&figure->bar_labels);
}
