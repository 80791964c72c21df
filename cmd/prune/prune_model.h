/* Prunes a saved model, without the rows that it was trained on. */
#ifndef CMD_PRUNE_PRUNE_MODEL_H
#define CMD_PRUNE_PRUNE_MODEL_H

#include "csv/reader.h"
#include "model/model.h"

typedef struct prune_options {
    /* Validated CART settings. Only max_depth, max_leaves and the pruning apply, in that order. */
    dt_settings settings;
    bool merge;              /* -P merge, in place of a pruning method */
    dt_csv_input validation; /* for DT_PRUNE_REDUCED */
} prune_options;

/* Prunes each tree, and records the method in the model's settings line. */
bool prune_model(dt_model *model, const prune_options *options, const dt_context *context,
                 dt_error *error);

#endif
