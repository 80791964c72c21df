#include "data/table.h"

#include <stdlib.h>

bool dt_is_integer_column(const dt_encoded_column *column)
{
    for (uint32_t code = 0; code < column->value_count; code++) {
        const double value = dt_decode_value(column, code);
        if (isinf(value) || value != floor(value))
            return false;
    }
    return true;
}

void dt_encoded_column_free(dt_encoded_column *column)
{
    free(column->codes);
    free(column->values);
    *column = (dt_encoded_column){0};
}

void dt_table_free(dt_table *table)
{
    if (!table)
        return;
    const dt_schema *schema = table->schema;
    for (uint32_t i = 0; schema && i < schema->feature_count + schema->target_count; i++)
        dt_encoded_column_free(&table->columns[i]);
    dt_schema_free(table->schema);
    free(table->columns);
    free(table->weights);
    free(table->minimum_locations);
    free(table->groups);
    free(table);
}
