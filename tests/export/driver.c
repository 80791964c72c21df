/*
 * Runs an exported model on rows as sqlite3's `.mode ascii` writes them, under their header, and
 * writes the predictions and then the outputs in the same way. TARGETS counts targets with classes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef TARGETS
#define TARGETS 1
#endif

extern const char *const model_features[];
extern const char *const model_outputs[];
int model_predict_checked(const char *const *cells, double *outputs);
const char *model_class(const double *outputs, int target);

enum {
    MOST = 1024
};

static int read_row(char **line, size_t *size, const char **cells)
{
    const ssize_t length = getdelim(line, size, '\036', stdin);
    if (length <= 0)
        return 0;
    (*line)[length - 1] = '\0';
    int count = 0;
    for (char *rest = *line; rest && count < MOST;)
        cells[count++] = strsep(&rest, "\037");
    return count;
}

int main(void)
{
    static const char *cells[MOST], *row[MOST];
    static int place[MOST];
    static double outputs[MOST];
    char *line = NULL;
    size_t size = 0;
    const int columns = read_row(&line, &size, cells);
    for (int feature = 0; model_features[feature]; feature++)
        while (place[feature] < columns &&
               strcmp(cells[place[feature]], model_features[feature]) != 0)
            place[feature]++;
    while (read_row(&line, &size, cells)) {
        for (int feature = 0; model_features[feature]; feature++)
            row[feature] = cells[place[feature]];
        const int unreadable = model_predict_checked(row, outputs);
        if (unreadable >= 0) {
            (void)fprintf(stderr, "unreadable: %s\n", model_features[unreadable]);
            free(line);
            return 1;
        }
#if TARGETS > 0
        for (int target = 0; target < TARGETS; target++)
            printf("%s\037", model_class(outputs, target));
#endif
        for (int i = 0; model_outputs[i]; i++)
            printf("%.17g%c", outputs[i], model_outputs[i + 1] ? '\037' : '\036');
    }
    free(line);
    return 0;
}
