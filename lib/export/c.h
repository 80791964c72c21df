/*
 * A model as C: tables and a fixed traversal, which unlike nested `if`s compile quickly at any size
 * and depth. Text from the data appears only in string literals, never in a name or a comment.
 */
#ifndef DT_EXPORT_C_H
#define DT_EXPORT_C_H

#include "export/export.h"

dt_exporter dt_export_c;

/* A prefix must pass this check before it is given to dt_export_c(). */
bool dt_check_c_prefix(const char *prefix, dt_error *error);

/* runtime/model.c, which the Makefile embeds: each line with its newline, and then NULL. */
extern const char *const dt_c_runtime_lines[];

#endif
