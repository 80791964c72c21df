/* A node's prediction for one target, and its formatting for the exports and reports. */
#ifndef DT_EXPORT_NODE_SUMMARY_H
#define DT_EXPORT_NODE_SUMMARY_H

#include "export/export.h"
#include "model/preorder.h"

typedef struct dt_node_summary {
    uint32_t level; /* the predicted class, or the one whose logit is updated */
    double value;   /* its probability, the regression value or the update */
    double purity;  /* the node's weight fraction in that class; or NaN */
} dt_node_summary;

dt_node_summary dt_summarize_node(const dt_preorder *preorder, uint32_t index, uint32_t target);

/* The same, but for options->shown_class if it is set. */
dt_node_summary dt_summarize_displayed(const dt_preorder *preorder, uint32_t index, uint32_t target,
                                       const dt_export_options *options);

/* The node's row count if the tree stores it, and otherwise its weight. */
double dt_get_node_size(const dt_preorder *preorder, uint32_t index);

double dt_get_node_output(const dt_preorder *preorder, uint32_t index, uint32_t output);

/* The node's prediction for a target's classes. A level is its output minus `first_output`. */
typedef struct dt_node_class_weights {
    const dt_output_value *values;
    uint32_t count;
    uint32_t first_output;
} dt_node_class_weights;

dt_node_class_weights dt_get_node_class_weights(const dt_preorder *preorder, uint32_t index,
                                                uint32_t target);

/* The minimum and maximum value over the displayed nodes. */
typedef struct dt_value_range {
    double low, high;
} dt_value_range;

dt_value_range dt_find_value_range(const dt_preorder *preorder, uint32_t target);

/*
 * Rounds to `digits` significant digits or, if that is 0, so that the values in `range` align and
 * differ. A summed model's values are signed.
 */
void dt_append_rounded_value(dt_buffer *buffer, const dt_model *model, double value,
                             dt_value_range range, unsigned digits);

void dt_append_weight(dt_buffer *buffer, double weight);

/* Rounds to `digits`, or to an integer if that is 0. `0%` and `100%` are always exact. */
void dt_append_percent(dt_buffer *buffer, double fraction, unsigned digits);

/* `species = Adelie`, `mass = 3700.5` or `logit(Adelie) += 0.1`; commas between targets. */
void dt_append_node_prediction(dt_buffer *buffer, const dt_preorder *preorder, uint32_t index,
                               unsigned digits);

/* Whether dt_get_node_size() counts rows. Takes time linear in the node count. */
bool dt_weights_are_row_counts(const dt_preorder *preorder);

enum {
    DT_PALETTE_SIZE = 8
};

typedef struct dt_colour {
    uint8_t rgb[3];
    const char *terminal; /* escape sequence for the nearest xterm colour */
} dt_colour;

/* The Okabe-Ito palette, which suits colour-blind readers. It repeats after DT_PALETTE_SIZE. */
static inline const dt_colour *dt_get_class_colour(uint32_t level)
{
    static const dt_colour palette[DT_PALETTE_SIZE] = {
        {{0xe6, 0x9f, 0x00}, "\033[38;5;214m"}, /* orange */
        {{0x56, 0xb4, 0xe9}, "\033[38;5;74m"},  /* sky blue */
        {{0x00, 0x9e, 0x73}, "\033[38;5;36m"},  /* bluish green */
        {{0xcc, 0x79, 0xa7}, "\033[38;5;175m"}, /* reddish purple */
        {{0xf0, 0xe4, 0x42}, "\033[38;5;185m"}, /* yellow */
        {{0x00, 0x72, 0xb2}, "\033[38;5;25m"},  /* blue */
        {{0xd5, 0x5e, 0x00}, "\033[38;5;166m"}, /* vermilion */
        {{0x99, 0x99, 0x99}, "\033[38;5;246m"}, /* grey, replacing black */
    };
    return &palette[level % DT_PALETTE_SIZE];
}

/* For regression values: blue below a reference value, and orange otherwise. */
static inline const dt_colour *dt_get_sign_colour(bool below)
{
    return dt_get_class_colour(below ? 1 : 0);
}

/* Divides `length` among the classes by weight. Levels must be below DT_PALETTE_SIZE. */
static inline void dt_divide_bar(dt_node_class_weights weights, unsigned length,
                                 unsigned lengths[DT_PALETTE_SIZE])
{
    double total = 0, cumulative = 0;
    for (uint32_t i = 0; i < weights.count; i++)
        total += weights.values[i].value;
    unsigned filled = 0;
    memset(lengths, 0, DT_PALETTE_SIZE * sizeof *lengths);
    for (uint32_t i = 0; total > 0 && i < weights.count; i++) {
        cumulative += weights.values[i].value;
        const unsigned end =
            (unsigned)fmin(fmax(round(cumulative / total * length), filled), length);
        lengths[weights.values[i].output - weights.first_output] = end - filled;
        filled = end;
    }
}

#endif
