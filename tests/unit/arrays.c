/*
 * Inspecting a model and predicting from arrays, through the public header alone. In the table on
 * stdin, the price is 10 in zone 1 and 20 in zone 2, and 5 more from February 2024 on.
 */
#include "dt.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : report_failure(#condition, __LINE__))

static dt_error error;

static void report_failure(const char *condition, int line)
{
    printf("line %d: %s (%s)\n", line, condition, error.message);
    exit(1);
}

static void append_note(void *listener, const char *text)
{
    char *notes = listener;
    const size_t length = strlen(notes);
    (void)snprintf(notes + length, sizeof error.message - length, "%s\n", text);
}

static dt_model *train_model(const char *path)
{
    const dt_roles roles = {.categories = "zone", .task = DT_REGRESS};
    const dt_settings settings = dt_settings_default(DT_CART);
    dt_table *table = dt_table_read(&path, 1, &(dt_csv_options){0}, &roles, NULL, &error);
    CHECK(table);
    dt_model *model = dt_train(table, &settings, NULL, &error);
    CHECK(model);
    dt_table_free(table);
    return model;
}

static void check_description(const dt_model *model)
{
    const dt_model_info info = dt_model_describe(model);
    CHECK(info.algorithm == DT_CART && info.task == DT_REGRESS && info.trees == 1);
    CHECK(info.features == 3 && info.targets == 1 && info.outputs == 1);
    const dt_column_info zone = dt_model_feature(model, 0);
    CHECK(!strcmp(zone.name, "zone") && zone.level_count == 2 && !strcmp(zone.levels[1], "2"));
    CHECK(!zone.is_date && dt_model_feature(model, 1).is_date);
    CHECK(!strcmp(dt_model_target(model, 0).name, "price"));
    CHECK(!dt_model_feature(model, 3).name && !dt_model_target(model, 1).name);
    CHECK(dt_model_level(model, 0, "2") == 1 && isnan(dt_model_level(model, 0, "3")));
    CHECK(isnan(dt_model_level(model, 1, "2")) && isnan(dt_model_level(model, 9, "2")));
    CHECK(!dt_model_class(model, 0, &(double){1}));
}

static void check_many_rows(const dt_model *model)
{
    enum {
        ROW_COUNT = 30000
    };
    static double zone[ROW_COUNT];
    static const char *day[ROW_COUNT];
    static double price[ROW_COUNT];
    for (int i = 0; i < ROW_COUNT; i++) {
        zone[i] = 1 + i % 2;
        day[i] = i % 3 ? "2023-12-24" : "2024-03-01";
    }
    const dt_array columns[] = {{"DAY", NULL, day}, {"zone", zone, NULL}};
    const dt_context context = {.pool = dt_pool_new(3)};
    CHECK(dt_predict_arrays(model, columns, 2, ROW_COUNT, price, &context, &error));
    for (int i = 0; i < ROW_COUNT; i++)
        CHECK(price[i] == 10 * zone[i] + (i % 3 ? 0 : 5));
    CHECK(dt_predict_arrays(model, columns, 2, 0, price, &context, &error));
    dt_pool_free(context.pool);
}

static void check_invalid_values(const dt_model *model)
{
    const double zone[] = {9, NAN};
    const double seconds[] = {0, 0};
    const char *day[] = {NULL, "soon"};
    char note[sizeof error.message] = "";
    const dt_context context = {.note = append_note, .listener = note};
    double price[2];

    dt_array columns[] = {{"zone", zone, NULL}, {"day", seconds, NULL}};
    CHECK(dt_predict_arrays(model, columns, 2, 2, price, &context, &error));
    CHECK(price[0] == price[1] && (price[0] == 10 || price[0] == 20));
    CHECK(strstr(note, "'zone': 1 row") && strstr(note, "'9'"));

    CHECK(!dt_predict_arrays(model, columns, 1, 2, price, NULL, &error));
    CHECK(error.status == DT_BAD_DATA && strstr(error.message, "'day'"));
    columns[1] = (dt_array){"day", NULL, day};
    CHECK(!dt_predict_arrays(model, columns, 2, 2, price, NULL, &error));
    CHECK(error.status == DT_BAD_DATA && strstr(error.message, "row 2: column 'day'"));
    columns[1].texts = NULL;
    CHECK(!dt_predict_arrays(model, columns, 2, 2, price, NULL, &error));
    CHECK(error.status == DT_BAD_USAGE);
}

int main(void)
{
    dt_model *model = train_model("-");
    check_description(model);
    check_many_rows(model);
    check_invalid_values(model);
    dt_model_free(model);
    return 0;
}
