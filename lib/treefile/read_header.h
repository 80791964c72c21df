/* Parses a model's header: the lines of tree text before its first tree. */
#ifndef DT_TREEFILE_READ_HEADER_H
#define DT_TREEFILE_READ_HEADER_H

#include "treefile/lexer.h"

/* Zero-initialize it. The caller must free `model` and `symbols`, also after a failure. */
typedef struct dt_model_header {
    dt_model *model;
    dt_symbol_table symbols;
    size_t column_capacity;
    unsigned version;
    size_t next_optional; /* the index in dt_optional_lines after the last one read */
    unsigned next_kind;   /* the index after the last line kind read; their order is fixed */
} dt_model_header;

/* Parses one nonblank line after the version line. */
bool dt_read_header_line(dt_model_header *header, dt_lexer *lexer);

/* Call at the first tree. Fails if a required line is absent. */
bool dt_check_header_complete(const dt_model_header *header, dt_lexer *lexer);

#endif
