/*
 * The optional header lines that follow the `target` lines. One row of dt_optional_lines defines
 * how a line is read, written and joined, and which format version it needs.
 */
#ifndef DT_TREEFILE_OPTIONAL_LINES_H
#define DT_TREEFILE_OPTIONAL_LINES_H

#include "model/model.h"

/* The type of the dt_model member that a line stores. The line is omitted if that is zero. */
typedef enum dt_line_type {
    DT_LINE_OUTPUTS, /* double *, with one element per output */
    DT_LINE_NUMBER,  /* double */
    DT_LINE_LIST,    /* dt_number_list; not with DT_JOIN_MATCH */
    DT_LINE_NAME,    /* char * */
    DT_LINE_CHOICE,  /* an enum, which indexes `choices`; omitted if its choice is NULL */
    DT_LINE_RESULT   /* dt_result */
} dt_line_type;

typedef enum dt_join_rule {
    DT_JOIN_DROP,  /* the joined model lacks the line */
    DT_JOIN_MATCH, /* the parts must agree, and the joined model has their line */
    DT_JOIN_REFUSE /* a model with the line cannot be joined */
} dt_join_rule;

enum {
    DT_MAX_CHOICES = 4
};

typedef struct dt_optional_line {
    const char *keyword; /* NULL after the last row */
    dt_line_type type;
    size_t offset; /* of the member in dt_model */
    unsigned version;
    dt_join_rule join_rule;
    const char *choices[DT_MAX_CHOICES]; /* also for a result that is not a number */
} dt_optional_line;

/* In file order. */
extern const dt_optional_line dt_optional_lines[];

static inline const void *dt_get_line_value(const dt_model *model, const dt_optional_line *line)
{
    return (const char *)model + line->offset;
}

static inline void *dt_get_line_member(dt_model *model, const dt_optional_line *line)
{
    return (char *)model + line->offset;
}

bool dt_has_line(const dt_model *model, const dt_optional_line *line);

/* Returns the lowest format version that can represent the header of `model`. */
unsigned dt_get_required_version(const dt_model *model);

#endif
