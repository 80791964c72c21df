/* dt_predict_arrays(): prediction from named columns in memory. */
#include "dt.h"

#include "base/error.h"
#include "base/memory.h"
#include "parallel/pool.h"
#include "predict/model_binding.h"
#include "predict/predictor.h"

typedef struct array_job {
    const dt_array *columns;
    size_t row_count;
    dt_predictor *predictor;
    dt_binding binding;
    dt_unseen_levels *unseen;
    dt_format_evidence *evidence; /* by feature */
    dt_format_evidence shared_evidence;
} array_job;

static bool collect_evidence(array_job *job, dt_error *error)
{
    const dt_binding *binding = &job->binding;
    job->evidence = dt_alloc_zero(binding->schema->feature_count, sizeof *job->evidence);
    if (!job->evidence)
        return dt_fail_out_of_memory(error);
    for (uint32_t feature = 0; feature < binding->schema->feature_count; feature++) {
        if (binding->input_columns[feature] == DT_NO_COLUMN ||
            binding->schema->columns[feature].type == DT_CATEGORY)
            continue;
        const char *const *texts = job->columns[binding->input_columns[feature]].texts;
        for (size_t row = 0; texts && row < job->row_count; row++)
            if (texts[row])
                job->evidence[feature] |=
                    dt_get_cell_evidence(&binding->missing, dt_view_string(texts[row]));
        job->shared_evidence |= dt_get_shared_evidence(job->evidence[feature]);
    }
    return true;
}

/* String arrays are parsed like the columns of a comma-separated file. */
static dt_parse_status parse_text(const array_job *job, uint32_t feature, dt_string_view text,
                                  double *value, dt_error *error)
{
    const dt_cell_parser *parser = &job->binding.parsers[feature];
    if (parser->column->type == DT_CATEGORY)
        return dt_parse_cell(parser, text, ',', value, error);
    const dt_format_context context = {job->evidence[feature], .file = job->shared_evidence,
                                       .trained = &parser->column->format, .separator = ','};
    dt_parsed_cell parsed;
    return dt_parse_interpretations(parser, text, false, &parsed, error)
               ? dt_resolve_interpretation(parser, text, &parsed, &context, value, error)
               : DT_PARSE_FAILED;
}

/* A number in a categorical feature matches the level whose text is that number. */
static bool read_value(const array_job *job, uint32_t feature, size_t row, double *value,
                       dt_buffer *buffer, dt_error *error)
{
    const dt_array *column = &job->columns[job->binding.input_columns[feature]];
    dt_string_view text;
    if (column->texts ? !column->texts[row] : isnan(column->numbers[row])) {
        *value = NAN;
        job->unseen[feature].missing_count++;
        return true;
    }
    if (column->texts) {
        text = dt_view_string(column->texts[row]);
    } else if (job->binding.schema->columns[feature].type == DT_CATEGORY) {
        buffer->length = 0;
        dt_append_number(buffer, column->numbers[row]);
        if (buffer->failed)
            return dt_fail_out_of_memory(error);
        text = (dt_string_view){buffer->bytes, buffer->length};
    } else {
        *value = column->numbers[row];
        return true;
    }
    dt_error cause;
    const dt_parse_status status = parse_text(job, feature, text, value, &cause);
    job->unseen[feature].missing_count += status == DT_PARSE_OK && isnan(*value);
    if (status == DT_PARSE_UNSEEN_LEVEL)
        dt_record_unseen_level(&job->unseen[feature], text);
    return status != DT_PARSE_FAILED ||
           DT_FAIL(error, cause.status, "row %zu: %s", row + 1, cause.message);
}

/* Converts one batch per thread at a time, to avoid a second copy of all rows. */
static bool predict_rows(const array_job *job, double *outputs, const dt_context *context,
                         dt_error *error)
{
    const dt_binding *binding = &job->binding;
    const size_t feature_count = dt_count_inputs(binding->schema);
    const size_t output_count = dt_count_outputs(binding->schema);
    const size_t batch_size = DT_MIN(dt_get_batch_size(job->predictor, SIZE_MAX) *
                                         dt_get_worker_count(dt_get_pool(context)),
                                     job->row_count);
    double *values = dt_alloc_zero(batch_size * feature_count, sizeof *values);
    dt_buffer buffer = {0};
    bool ok = values || dt_fail_out_of_memory(error);
    for (size_t first = 0; ok && first < job->row_count; first += batch_size) {
        const size_t count = DT_MIN(batch_size, job->row_count - first);
        for (size_t row = 0; row < count; row++)
            for (uint32_t i = 0; ok && i < binding->bound_feature_count; i++)
                ok = read_value(job, binding->bound_columns[i], first + row,
                                &values[row * feature_count + binding->bound_columns[i]], &buffer,
                                error);
        ok = ok && dt_predict(job->predictor, values, count, &outputs[first * output_count],
                              context, error);
    }
    dt_buffer_free(&buffer);
    free(values);
    return ok;
}

static bool bind_arrays(array_job *job, const dt_model *model, size_t column_count, dt_error *error)
{
    if (column_count > DT_MAX_COLUMNS)
        return DT_FAIL(error, DT_BAD_USAGE, "more than %d columns", DT_MAX_COLUMNS);
    const char **names = dt_alloc(column_count, sizeof *names);
    bool *is_used = dt_find_used_features(model);
    bool ok = (names && is_used) || dt_fail_out_of_memory(error);
    for (size_t i = 0; ok && i < column_count; i++) {
        const dt_array *column = &job->columns[i];
        names[i] = column->name;
        if (!column->name || !column->numbers == !column->texts)
            ok = DT_FAIL(error, DT_BAD_USAGE, "array %zu needs a name, and either numbers or texts",
                         i + 1);
    }
    const dt_csv_header header = {
        .file = "arrays", .column_count = (uint32_t)column_count, .names = names};
    ok = ok &&
         dt_bind_columns(&job->binding, model->schema, &header, is_used, false, NULL, error) &&
         dt_bind_trees(&job->binding, model, error);
    free(is_used);
    free(names);
    return ok;
}

bool dt_predict_arrays(const dt_model *model, const dt_array *columns, size_t column_count,
                       size_t rows, double *outputs, const dt_context *context, dt_error *error)
{
    array_job job = {.columns = columns, .row_count = rows};
    job.predictor = dt_predictor_new(model, context, error);
    job.unseen = dt_alloc_zero(model->schema->feature_count, sizeof *job.unseen);
    const bool ok = job.predictor && (job.unseen || dt_fail_out_of_memory(error)) &&
                    bind_arrays(&job, model, column_count, error) &&
                    collect_evidence(&job, error) && predict_rows(&job, outputs, context, error);
    if (ok)
        dt_note_unseen_levels(&job.binding, job.unseen, context);
    dt_binding_free(&job.binding);
    dt_predictor_free(job.predictor);
    free(job.unseen);
    free(job.evidence);
    return ok;
}
