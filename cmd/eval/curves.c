#include "cmd/eval/curves.h"

#include "cmd/eval/roc.h"

const char *const *eval_get_point_columns(eval_output output)
{
    static const char *const columns[][EVAL_MAX_POINT_VALUES + 1] = {
        [EVAL_ROC] = {"threshold", "fpr", "tpr"},
        [EVAL_PR] = {"threshold", "precision", "recall"},
        [EVAL_CALIBRATION] = {"lower", "upper", "n", "predicted", "observed"},
        [EVAL_CUTOFFS] = {"threshold", "tp", "fp", "fn", "tn", "cost", "lift"},
        [EVAL_RESIDUALS] = {"actual", "estimated", "residual"}};
    return columns[output];
}

typedef struct error_costs {
    double false_negative;
    double false_positive;
} error_costs;

static void list_thresholds(eval_output output, eval_roc roc, error_costs costs,
                            const eval_point_sink *sink)
{
    const double positives = roc.positive_weight, negatives = roc.negative_weight;
    do {
        const double tp = roc.true_positives, fp = roc.false_positives;
        const double precision = tp + fp > 0 ? tp / (tp + fp) : NAN;
        const double cost = costs.false_negative * (positives - tp) + costs.false_positive * fp;
        if (output == EVAL_ROC)
            sink->add_point(
                sink->state,
                (double[]){roc.threshold, negatives > 0 ? fp / negatives : NAN, tp / positives});
        else if (output == EVAL_PR)
            sink->add_point(sink->state, (double[]){roc.threshold, isnan(precision) ? 1 : precision,
                                                    tp / positives});
        else
            sink->add_point(sink->state,
                            (double[]){roc.threshold, tp, fp, positives - tp, negatives - fp, cost,
                                       precision * (positives + negatives) / positives});
    } while (eval_roc_advance(&roc));
}

/* As in scikit-learn's calibration_curve, a bin includes its upper edge. */
static uint32_t find_bin(double probability, uint32_t bin_count)
{
    const double width = 1.0 / bin_count;
    uint32_t bin = DT_MIN((uint32_t)(probability * bin_count), bin_count - 1);
    bin += bin + 1 < bin_count && probability > (bin + 1) * width;
    return bin - (bin > 0 && probability <= bin * width);
}

static void list_bins(const eval_scores *scores, size_t class_index, uint32_t bin_count,
                      const eval_point_sink *sink)
{
    struct {
        double weight, probability_sum, positive_weight;
    } bins[EVAL_MAX_BINS];
    memset(bins, 0, bin_count * sizeof *bins);
    const eval_ranking *ranking = &scores->rankings[class_index];
    double ranked_weight = 0, ranked_positive_weight = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        const double probability = eval_get_probability(ranking, i);
        const double weight = ranking->weights ? ranking->weights[i] : 1;
        const uint32_t bin = find_bin(probability, bin_count);
        bins[bin].weight += weight;
        bins[bin].probability_sum += weight * probability;
        bins[bin].positive_weight += weight * eval_is_positive(ranking, i);
        ranked_weight += weight;
        ranked_positive_weight += weight * eval_is_positive(ranking, i);
    }
    if (ranking->count < scores->row_count) { /* the omitted rows have probability 0 */
        bins[0].weight += scores->weight - ranked_weight;
        bins[0].positive_weight += scores->classes[class_index].actual - ranked_positive_weight;
    }
    for (uint32_t i = 0; i < bin_count; i++) {
        const double weight = bins[i].weight;
        if (weight > 0)
            sink->add_point(sink->state, (double[]){(double)i / bin_count, (i + 1.0) / bin_count,
                                                    weight, bins[i].probability_sum / weight,
                                                    bins[i].positive_weight / weight});
    }
}

static void list_residuals(const eval_scores *scores, const eval_point_sink *sink)
{
    sink->begin_series(sink->state, NULL);
    for (size_t i = 0; i < scores->row_count; i++) {
        const eval_estimate row = scores->estimates[i];
        sink->add_point(sink->state,
                        (double[]){row.actual, row.estimated, row.actual - row.estimated});
    }
}

void eval_list_points(const eval_request *request, const eval_target *target, size_t group,
                      const eval_point_sink *sink)
{
    const eval_scores *scores = &target->groups[group];
    if (request->output == EVAL_RESIDUALS) {
        list_residuals(scores, sink);
        return;
    }
    const char *name = request->options.curve_label;
    const uint32_t selected = name ? eval_find_label(target, name) : target->positive;
    const bool lists_all = !name && selected == DT_NO_ID;
    const bool is_costly =
        request->cost_label && eval_find_label(target, request->cost_label) == selected;
    const error_costs costs = {is_costly ? request->cost : 1, is_costly ? 1 : request->cost};
    for (size_t i = 0; i < scores->class_count; i++) {
        const dt_class_counts *counts = &scores->classes[i];
        if (counts->actual == 0 || !(lists_all || counts->label == selected))
            continue;
        sink->begin_series(sink->state, target->labels.names[counts->label]);
        if (request->output == EVAL_CALIBRATION)
            list_bins(scores, i, request->bin_count, sink);
        else
            list_thresholds(request->output, eval_roc_start(scores, counts), costs, sink);
    }
}
