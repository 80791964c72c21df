/* The tables of dt-show -e. */
#ifndef CMD_SHOW_REPORTS_H
#define CMD_SHOW_REPORTS_H

#include "cmd/common/report.h"
#include "export/export.h"

typedef struct show_request {
    command *cmd;
    const dt_model *model;
    report_format format;
    bool is_plot;              /* -T gnuplot */
    dt_export_options display; /* -d, -o digits and -o class apply to reports too */
    uint32_t tree;
    bool has_data;    /* a CSV input besides the model */
    uint32_t repeats; /* shuffles per feature */
} show_request;

typedef bool show_function(const show_request *request, dt_error *error);

show_function show_summary;
show_function show_nodes;
show_function show_rules;

/* report_number(), rounded to -o digits if that was given. */
void report_rounded(report *out, const show_request *request, double number);

#endif
