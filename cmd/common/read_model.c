#include "cmd/common/read_model.h"

#include "treefile/read.h"
#include "treefile/syntax.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stdin(const char *path)
{
    return !strcmp(path, "-");
}

static bool is_data_on_stdin(const arguments *args)
{
    for (size_t i = 0; i < args->operand_count; i++)
        if (is_stdin(args->operands[i]))
            return true;
    return args->operand_count == 0;
}

bool is_model_file(const char *path)
{
    char start[sizeof DT_TREE_MAGIC] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return false;
    const bool found = fgets(start, sizeof start, file) && !strcmp(start, DT_TREE_MAGIC);
    (void)fclose(file);
    return found;
}

dt_model *read_model_alone(const command *cmd, dt_error *error)
{
    const arguments *args = &cmd->args;
    const char *path = get_option(args, "-m");
    if (args->operand_count == 0)
        return dt_model_read(path ? path : "-", &cmd->context, error);
    if (path) {
        dt_error_set(error, DT_BAD_USAGE,
                     "only a model is read here; name it with -m or as an operand, not both");
        return NULL;
    }
    return dt_read_model_files(args->operands, args->operand_count, &cmd->context, error);
}

static bool check_piped_model(const arguments *args, dt_error *error)
{
    if (is_data_on_stdin(args))
        return DT_FAIL(error, DT_BAD_USAGE,
                       "the model and the CSV cannot both come from standard input; "
                       "name the model with -m, or the CSV as an operand");
    if (is_model_file(args->operands[0]))
        return DT_FAIL(error, DT_BAD_USAGE,
                       "%s is a model, and the operands here are CSV; put -m before it",
                       args->operands[0]);
    if (isatty(STDIN_FILENO))
        return DT_FAIL(error, DT_BAD_USAGE, "no model; name one with -m, or pipe one in");
    return true;
}

dt_model *read_model_for_data(const command *cmd, dt_error *error)
{
    const arguments *args = &cmd->args;
    const char *path = has_option(args, "-m") ? get_option(args, "-m") : "-";
    if (is_stdin(path) && !check_piped_model(args, error))
        return NULL;
    if (args->operand_count == 0 && isatty(STDIN_FILENO)) {
        dt_error_set(error, DT_BAD_USAGE, "no rows; name a CSV file, or pipe one in");
        return NULL;
    }
    return dt_model_read(path, &cmd->context, error);
}
