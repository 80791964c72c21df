/*
 * Plots on stdout, as self-contained gnuplot scripts that write SVG. All strings are quoted, so
 * gnuplot neither runs nor formats them.
 */
#ifndef CMD_COMMON_PLOT_H
#define CMD_COMMON_PLOT_H

#include "base/buffer.h"
#include "cmd/common/report.h"

typedef enum plot_style {
    PLOT_LINES,
    PLOT_LINES_POINTS,
    PLOT_STEPS, /* y holds until the next x */
    PLOT_POINTS,
    PLOT_BARS /* horizontal, from the top down, so values are on the x axis */
} plot_style;

typedef enum plot_reference {
    PLOT_NO_REFERENCE,
    PLOT_DIAGONAL, /* y = x */
    PLOT_ZERO      /* y = 0 */
} plot_reference;

/* Set the first group of members and zero the rest. Strings may be NULL, and are borrowed. */
typedef struct plot {
    const char *title;
    const char *x_label;
    const char *y_label;
    plot_style style;
    plot_reference reference; /* a dashed line */
    bool is_unit_square;      /* both axes run from 0 to 1 */
    bool is_x_logarithmic;
    bool is_x_date; /* x is in seconds since 1970-01-01 UTC */

    dt_buffer data, series, bar_labels;
    size_t series_count, point_count, bar_count;
    double first_point[2]; /* x and y */
    bool has_point, is_varying[2];
} plot;

/* Whether -T gnuplot was given. */
bool is_plot_requested(const arguments *args);

/* Like parse_format_option(), but also accepts gnuplot, which leaves `format` unchanged. */
bool parse_plot_or_format_option(const arguments *args, report_format *format, dt_error *error);

/* Starts a series. `name` is copied to the legend, unless it is NULL or empty. */
void plot_add_series(plot *figure, const char *name);

/* Appends to the last series, or starts an unnamed one. Skips a point that is not finite. */
void plot_add_point(plot *figure, double x, double y);

/* For PLOT_BARS. Each series lists the same labels in the same order; `label` is copied. */
void plot_add_bar(plot *figure, const char *label, double value);

/* Writes the script, and frees the plot's buffers. Also reports an earlier allocation failure. */
bool plot_write(plot *figure, command *cmd, dt_error *error);
void plot_free(plot *figure);

#endif
