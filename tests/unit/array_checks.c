/* Prints the result of dt_table_from_arrays() for invalid columns and edge cases. */
#include "data/table.h"

static void print_load_result(dt_array x, dt_array y, size_t row_count, const dt_roles *roles)
{
    dt_error error;
    dt_table *table = dt_table_from_arrays((dt_array[]){x, y}, 2, row_count, roles, NULL, &error);
    if (!table) {
        puts(error.message);
        return;
    }
    const dt_column *target = dt_get_target_column(table->schema, 0);
    printf("%u rows of", table->row_count);
    for (uint32_t level = 0; level < target->level_count; level++)
        printf(" %s", target->levels[level]);
    puts("");
    dt_table_free(table);
}

int main(void)
{
    const dt_array x = {"x", .numbers = (const double[]){1, 2, -3, 4}};
    const dt_array y = {"y", .numbers = (const double[]){NAN, 10, 2, 10}};
    const dt_array words = {"y", .texts = (const char *const[]){NULL, "b", "NA", "\xff"}};
    print_load_result(x, y, 4, NULL);
    print_load_result(x, words, 3, NULL);
    print_load_result(x, y, 4, &(dt_roles){.weight = "x"});
    print_load_result(x, words, 4, NULL);
    print_load_result(x, words, 3, &(dt_roles){.task = DT_REGRESS});
    print_load_result(x, y, 1, NULL);
    print_load_result(x, y, 0, NULL);
    print_load_result(x, x, 4, NULL);
    print_load_result(x, (dt_array){.name = "y"}, 4, NULL);
    print_load_result(x, (dt_array){.numbers = y.numbers}, 4, NULL);
    return 0;
}
