/* Recognizes compressed and UTF-16 input, which no reader decodes, by its magic number. */
#ifndef DT_BASE_FILE_SIGNATURE_H
#define DT_BASE_FILE_SIGNATURE_H

#include "base/string_view.h"

/* Returns "FORMAT; REMEDY" for a file that starts with `prefix`, or NULL if nothing matches. */
const char *dt_detect_file_encoding(dt_string_view prefix);

#endif
