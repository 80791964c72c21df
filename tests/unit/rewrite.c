/* Reads a model from standard input, and writes it again. Usage: rewrite [THREADS] */
#include "dt.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    const unsigned threads = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    const dt_context context = {.pool = dt_pool_new(threads)};
    dt_error error;
    dt_model *model = dt_model_read("-", &context, &error);
    const bool ok = model && dt_model_write(model, stdout, &context, &error);
    if (!ok)
        (void)fprintf(stderr, "%s\n", error.message);
    dt_model_free(model);
    dt_pool_free(context.pool);
    return !ok;
}
