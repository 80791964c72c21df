#include "cmd/eval/figure.h"

#include "cmd/common/plot.h"
#include "cmd/eval/curves.h"

#include <stdlib.h>

/* These bound the size of the script and of the SVG, whatever the row count. */
#define MAX_SCATTER_POINTS 5000
#define MIN_CURVE_STEP 0.001

static const struct figure_kind {
    const char *title, *x_label, *y_label;
    plot_style style;
    plot_reference reference;
    size_t x_index, y_index; /* among a point's values */
} KINDS[] = {
    [EVAL_ROC] = {"ROC curve", "False positive rate", "True positive rate", PLOT_LINES,
                  PLOT_DIAGONAL, 1, 2},
    [EVAL_PR] = {"Precision-recall curve", "Recall", "Precision", PLOT_LINES, PLOT_NO_REFERENCE, 2,
                 1},
    [EVAL_CALIBRATION] = {"Calibration curve", "Mean predicted probability", "Observed frequency",
                          PLOT_LINES_POINTS, PLOT_DIAGONAL, 3, 4},
    [EVAL_CUTOFFS] = {"Cost by cutoff", "Cutoff", "Total cost", PLOT_LINES, PLOT_NO_REFERENCE, 0,
                      5},
    [EVAL_RESIDUALS] = {"Residuals", "Estimated value", "Actual minus estimated", PLOT_POINTS,
                        PLOT_ZERO, 1, 2},
};

typedef struct figure_writer {
    plot figure;
    const struct figure_kind *kind;
    dt_buffer name; /* the file, group and target of the next series */
    double last_x, last_y;
    uint64_t point_count, scatter_stride;
} figure_writer;

static void append_part(dt_buffer *name, const char *key, const char *value)
{
    dt_append_format(name, "%s%s%s%s", name->length > 0 ? ", " : "", key, *key ? " " : "", value);
}

static void begin_series(void *state, const char *label)
{
    figure_writer *writer = state;
    const size_t length = writer->name.length;
    if (label)
        append_part(&writer->name, "", label);
    dt_append_char(&writer->name, '\0');
    plot_add_series(&writer->figure, writer->name.failed ? NULL : writer->name.bytes);
    writer->name.length = length;
    writer->last_x = writer->last_y = INFINITY;
}

static void add_point(void *state, const double *values)
{
    figure_writer *writer = state;
    const double x = values[writer->kind->x_index], y = values[writer->kind->y_index];
    const double distance =
        fmax(fabs(x - writer->last_x), fabs(y - writer->last_y) / fmax(1, fabs(y)));
    if (writer->kind->style == PLOT_LINES && distance < MIN_CURVE_STEP)
        return;
    if (writer->kind->style == PLOT_POINTS && writer->point_count++ % writer->scatter_stride != 0)
        return;
    plot_add_point(&writer->figure, writer->last_x = x, writer->last_y = y);
}

static void add_source(figure_writer *writer, const eval_request *request,
                       const eval_input_result *source)
{
    const eval_result *result = &source->scores;
    for (size_t group = 0; group < result->groups.count; group++) {
        for (size_t i = 0; i < result->target_count; i++) {
            writer->name.length = 0;
            if (request->is_per_file)
                append_part(&writer->name, "", source->file);
            if (result->group_column)
                append_part(&writer->name, result->group_column, result->groups.names[group]);
            if (result->target_count > 1)
                append_part(&writer->name, "", result->targets[i].name);
            if (result->targets[i].groups[group].row_count > 0)
                eval_list_points(request, &result->targets[i], group,
                                 &(eval_point_sink){begin_series, add_point, writer});
        }
    }
}

bool eval_write_figure(command *cmd, const eval_request *request, const eval_input_result *sources,
                       size_t count, dt_error *error)
{
    const struct figure_kind *kind = &KINDS[request->output];
    const char *target = sources[0].scores.targets[0].name;
    uint64_t row_count = 0;
    for (const eval_input_result *source = sources; source < sources + count; source++) {
        for (size_t i = 0; i < source->scores.target_count; i++) {
            target = target && !strcmp(target, source->scores.targets[i].name) ? target : NULL;
            for (size_t group = 0; group < source->scores.groups.count; group++)
                row_count += source->scores.targets[i].groups[group].row_count;
        }
    }
    /* An odd stride avoids aliasing with rows that alternate. */
    figure_writer writer = {{NULL, kind->x_label, kind->y_label, kind->style, kind->reference,
                             .is_unit_square = request->output < EVAL_CUTOFFS},
                            kind,
                            .scatter_stride =
                                (row_count + MAX_SCATTER_POINTS - 1) / MAX_SCATTER_POINTS | 1};
    dt_buffer title = {0};
    dt_append_format(&title, "%s%s%s", kind->title, target ? " of " : "", target ? target : "");
    if (request->output == EVAL_RESIDUALS && writer.scatter_stride > 1)
        dt_append_format(&title, " (1 row in %zu)", (size_t)writer.scatter_stride);
    char *text = dt_buffer_release(&title);
    writer.figure.title = text;
    for (size_t i = 0; i < count; i++)
        add_source(&writer, request, &sources[i]);
    const bool ok = text && !writer.name.failed ? plot_write(&writer.figure, cmd, error)
                                                : dt_fail_out_of_memory(error);
    plot_free(&writer.figure);
    dt_buffer_free(&writer.name);
    free(text);
    return ok;
}
