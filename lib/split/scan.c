#include "split/scan.h"

#include "split/candidate.h"

/* The boundaries whose estimates are within `tolerance` of the highest so far, and perhaps more. */
typedef struct shortlist {
    uint32_t *positions;
    uint32_t count;
    double tolerance;
    double min_estimate; /* lower estimates are excluded */
} shortlist;

static shortlist make_shortlist(const dt_search_state *state)
{
    /* A running sum can drift by one rounding per entry. */
    const double tolerance =
        state->node.criterion->tolerance * (16 + state->scan.known_count / 16.0);
    return (shortlist){state->scratch.positions, 0, tolerance, state->scan.min_gain - tolerance};
}

DT_INLINE void add_candidate(shortlist *list, size_t position, double estimate)
{
    if (!(estimate > list->min_estimate))
        return;
    list->count = estimate > list->min_estimate + 2 * list->tolerance ? 0 : list->count;
    list->positions[list->count++] = (uint32_t)position;
    list->min_estimate = DT_MAX(list->min_estimate, estimate - list->tolerance);
}

uint32_t dt_list_boundaries(dt_search_state *state)
{
    uint32_t count = 0;
    for (uint32_t position = 1; position < state->scan.known_count; position++) {
        state->scratch.positions[count] = position;
        count += dt_is_boundary(state->scan.sorted.entries, position);
    }
    return count;
}

/* ---- A numeric target, or two classes under gini or entropy: one sum per sample ---- */

/*
 * If the left side has weight w, of W, and its target sum exceeds its expected value by d, the
 * squared error falls by d^2 W / (w (W - w)). Times `factor`, that is the gain under gini and mse.
 * Under entropy and poisson it is chi-square, and the gain is at most that over 2 - u, where u <= 1
 * is the largest fraction by which a count is below its expected value.
 */
typedef struct gain_formula {
    dt_sum weight;
    double mean;
    double factor;          /* includes W */
    double deviation_scale; /* u <= deviation_scale * d / (a side's weight); 0 under gini and mse */
    bool is_upper_bound;
} gain_formula;

/* Two classes count as the numbers stats->class_values. */
static double get_target_sum(const dt_node_stats *stats, const dt_sum *sums)
{
    if (!stats->samples.labels)
        return (double)sums[DT_TARGET_INDEX];
    return (double)sums[DT_FIRST_CLASS_INDEX] * stats->class_values[0] +
           (double)sums[DT_SECOND_CLASS_INDEX] * stats->class_values[1];
}

static gain_formula make_gain_formula(const dt_search_state *state)
{
    const dt_node_stats *stats = state->node.stats;
    const dt_sum *total = state->scan.total;
    const dt_criterion kind = state->node.criterion->kind;
    const double weight = (double)total[DT_WEIGHT_INDEX];
    const double class_distance = stats->class_values[1] - stats->class_values[0];
    gain_formula formula = {total[DT_WEIGHT_INDEX], get_target_sum(stats, total) / weight, weight,
                            0, state->problem->policy.monotone_constraints};
    if (kind == DT_GINI) {
        formula.factor *= 2 / (class_distance * class_distance);
    } else if (kind == DT_ENTROPY) {
        formula.factor *= weight * weight /
                          (class_distance * class_distance * (double)total[DT_FIRST_CLASS_INDEX] *
                           (double)total[DT_SECOND_CLASS_INDEX]);
        formula.deviation_scale =
            weight / (class_distance *
                      (double)DT_MIN(total[DT_FIRST_CLASS_INDEX], total[DT_SECOND_CLASS_INDEX]));
    } else if (kind == DT_POISSON) {
        formula.factor /= state->node.criterion->centers[0];
        formula.deviation_scale = 1 / state->node.criterion->centers[0];
    }
    formula.is_upper_bound |= formula.deviation_scale > 0;
    return formula;
}

static DT_NOINLINE double compute_exact_gain(dt_search_state *state, dt_sum weight,
                                             dt_sum target_sum)
{
    const dt_node_stats *stats = state->node.stats;
    dt_sum *left = state->scratch.scan_sums;
    left[DT_WEIGHT_INDEX] = weight;
    left[DT_TARGET_INDEX] = target_sum;
    if (stats->samples.labels) {
        const double second_weight =
            ((double)target_sum - (double)weight * stats->class_values[0]) /
            (stats->class_values[1] - stats->class_values[0]);
        const dt_sum min_second_weight =
            DT_MAX(0, weight - state->scan.total[DT_FIRST_CLASS_INDEX]);
        left[DT_SECOND_CLASS_INDEX] = DT_MAX(
            min_second_weight, DT_MIN((dt_sum)(second_weight + 0.5),
                                      DT_MIN(weight, state->scan.total[DT_SECOND_CLASS_INDEX])));
        left[DT_FIRST_CLASS_INDEX] = weight - left[DT_SECOND_CLASS_INDEX];
    }
    return dt_compute_binary_gain(state, left);
}

DT_INLINE double multiply_side_weights(const gain_formula *formula, dt_sum weight)
{
    return (double)weight * (double)(formula->weight - weight);
}

/* Whether a boundary could exceed min_estimate, given bounds on its d and its left weight. */
DT_INLINE bool could_exceed(const gain_formula *formula, double min_estimate, double deviation,
                            dt_sum min_left, dt_sum max_left)
{
    const double scaled = deviation * deviation * formula->factor;
    const double min_scaled = min_estimate * DT_MIN(multiply_side_weights(formula, min_left),
                                                    multiply_side_weights(formula, max_left));
    if (!DT_UNLIKELY(scaled > min_scaled))
        return false;
    const double min_side_weight = (double)DT_MIN(min_left, formula->weight - max_left);
    return formula->deviation_scale == 0 || min_estimate <= 0 ||
           scaled * min_side_weight >
               min_scaled * (1.999 * min_side_weight - fabs(deviation) * formula->deviation_scale);
}

DT_INLINE bool is_allowed_boundary(const dt_search_state *state, size_t position, dt_sum weight)
{
    return dt_is_boundary(state->scan.sorted.entries, position) &
           (DT_MIN(weight, state->scan.total[DT_WEIGHT_INDEX] - weight) >= state->scan.min_weight);
}

DT_INLINE double estimate_gain(dt_search_state *state, const gain_formula *formula, dt_sum weight,
                               dt_sum target_sum)
{
    if (formula->is_upper_bound)
        return compute_exact_gain(state, weight, target_sum);
    const double deviation = (double)target_sum - formula->mean * (double)weight;
    return deviation * deviation * formula->factor / multiply_side_weights(formula, weight);
}

/* Computes the blocks' prefix sums. Returns the block with the best starting boundary, or 0. */
DT_INLINE size_t sum_blocks(dt_search_state *state, const gain_formula *formula, size_t count,
                            const dt_sum *weights)
{
    const dt_entry *entries = state->scan.sorted.entries;
    const dt_sum *target_sums = state->scan.sorted.samples.target_sums;
    dt_scan_block *restrict blocks = state->scratch.blocks;
    dt_sum weight = blocks[0].weight;
    dt_sum target_sum = blocks[0].target_sum;
    const size_t prefetch_count = dt_count_prefetching_entries(state->scan.known_count);
    size_t best_block = 0;
    double highest_score = 0;
    for (size_t next = 1; next <= count; next++, entries += DT_SCAN_BLOCK_SIZE) {
        if (next * DT_SCAN_BLOCK_SIZE <= prefetch_count) {
#pragma GCC unroll 16
            for (size_t offset = 0; offset < DT_SCAN_BLOCK_SIZE; offset++)
                dt_prefetch_sample(&entries[offset], target_sums, sizeof *target_sums);
        }
        dt_sum lowest = target_sum;
        dt_sum highest = target_sum;
#pragma GCC unroll 16
        for (size_t offset = 0; offset < DT_SCAN_BLOCK_SIZE; offset++) {
            const size_t sample = dt_get_entry_sample(entries[offset]);
            weight += dt_get_weight(weights, sample);
            target_sum += target_sums[sample];
            lowest = DT_MIN(lowest, target_sum);
            highest = DT_MAX(highest, target_sum);
        }
        blocks[next - 1].max_magnitude = DT_MAX(highest, -lowest);
        blocks[next] = (dt_scan_block){weight, target_sum, 0};
        const double deviation = (double)target_sum - formula->mean * (double)weight;
        const double score = deviation * deviation / multiply_side_weights(formula, weight) *
                             is_allowed_boundary(state, next * DT_SCAN_BLOCK_SIZE, weight);
        best_block = score > highest_score ? next : best_block;
        highest_score = DT_MAX(highest_score, score);
    }
    return best_block;
}

DT_INLINE uint32_t scan_target_sums(dt_search_state *state, const dt_sum *start,
                                    const dt_sum *weights)
{
    const dt_entry *entries = state->scan.sorted.entries;
    const dt_sum *target_sums = state->scan.sorted.samples.target_sums;
    const size_t boundary_count = state->scan.known_count - 1;
    const size_t full_blocks = boundary_count / DT_SCAN_BLOCK_SIZE;
    const gain_formula formula = make_gain_formula(state);
    const double max_expected_sum = fabs(formula.mean) * (double)formula.weight;
    shortlist list = make_shortlist(state);
    dt_scan_block *blocks = state->scratch.blocks;
    blocks[0] = (dt_scan_block){start[DT_WEIGHT_INDEX],
                                (dt_sum)get_target_sum(state->node.stats, start), 0};
    const dt_scan_block *best_block = &blocks[sum_blocks(state, &formula, full_blocks, weights)];
    if (best_block > blocks) {
        const double estimate =
            estimate_gain(state, &formula, best_block->weight, best_block->target_sum);
        list.min_estimate = DT_MAX(list.min_estimate, estimate - 2 * list.tolerance);
    }

    for (size_t block = 0; block <= full_blocks; block++) {
        dt_sum weight = blocks[block].weight;
        dt_sum target_sum = blocks[block].target_sum;
        if (block < full_blocks &&
            !could_exceed(&formula, list.min_estimate,
                          (double)blocks[block].max_magnitude + max_expected_sum, weight + 1,
                          blocks[block + 1].weight))
            continue;
        for (size_t i = block * DT_SCAN_BLOCK_SIZE,
                    end = DT_MIN(i + DT_SCAN_BLOCK_SIZE, boundary_count);
             i < end; i++) {
            const size_t sample = dt_get_entry_sample(entries[i]);
            weight += dt_get_weight(weights, sample);
            target_sum += target_sums[sample];
            const double deviation = (double)target_sum - formula.mean * (double)weight;
            if (could_exceed(&formula, list.min_estimate, deviation, weight, weight) &&
                is_allowed_boundary(state, i + 1, weight))
                add_candidate(&list, i + 1, estimate_gain(state, &formula, weight, target_sum));
        }
    }
    return list.count;
}

/* ---- Three or more classes: a sample changes one term of each side's score ---- */

DT_INLINE uint32_t scan_multiclass_gini(dt_search_state *state, const dt_sum *start,
                                        const dt_sum *weights, size_t target_count,
                                        bool needs_128_bits)
{
    const dt_entry *entries = state->scan.sorted.entries;
    const uint32_t *labels = state->scan.sorted.samples.labels;
    const dt_sum *total = state->scan.total;
    dt_sum *restrict left = state->scratch.scan_sums;
    dt_uint128 left_squares = 0;
    dt_uint128 right_squares = 0;
    for (uint32_t i = 1; i < state->node.criterion->sum_count; i++) {
        left[i] = start[i];
        left_squares += (dt_uint128)((dt_int128)start[i] * start[i]);
        right_squares += (dt_uint128)((dt_int128)(total[i] - start[i]) * (total[i] - start[i]));
    }
    shortlist list = make_shortlist(state);
    const double total_score = state->scan.total_score;
    dt_sum weight = start[DT_WEIGHT_INDEX];
    for (size_t i = 0, boundary_count = state->scan.known_count - 1; i < boundary_count; i++) {
        const size_t sample = dt_get_entry_sample(entries[i]);
        const dt_sum sample_weight = dt_get_weight(weights, sample);
        weight += sample_weight;
        for (size_t target = 0; target < target_count; target++) {
            const uint32_t label = labels[sample * target_count + target];
            const dt_sum square_factor = 2 * left[label] + sample_weight;
            left[label] += sample_weight;
            left_squares += (dt_uint128)((dt_int128)sample_weight * square_factor);
            right_squares -=
                (dt_uint128)((dt_int128)sample_weight * (2 * total[label] - square_factor));
        }
        const double left_term =
            needs_128_bits ? dt_uint128_to_double(left_squares) : (double)(dt_sum)left_squares;
        const double right_term =
            needs_128_bits ? dt_uint128_to_double(right_squares) : (double)(dt_sum)right_squares;
        const double left_weight = (double)weight;
        const double right_weight = (double)(total[DT_WEIGHT_INDEX] - weight);
        const double scaled = left_term * right_weight + right_term * left_weight;
        const double weight_product = left_weight * right_weight;
        if (DT_UNLIKELY(scaled > (list.min_estimate + total_score) * weight_product) &&
            is_allowed_boundary(state, i + 1, weight))
            add_candidate(&list, i + 1, scaled / weight_product - total_score);
    }
    return list.count;
}

static uint32_t scan_multiclass_entropy(dt_search_state *state, const dt_sum *start)
{
    const dt_criterion_state criterion = *state->node.criterion;
    const dt_entry *entries = state->scan.sorted.entries;
    const dt_node_samples samples = state->scan.sorted.samples;
    const dt_sum *total = state->scan.total;
    dt_sum *restrict left = state->scratch.scan_sums;
    double *restrict terms = state->scratch.vectors; /* of each class, on both sides together */
    double sum = -state->scan.total_score;
    for (uint32_t i = 1; i < criterion.sum_count; i++) {
        left[i] = start[i];
        terms[i] = dt_xlogx(&criterion, start[i]) + dt_xlogx(&criterion, total[i] - start[i]);
        sum += terms[i];
    }
    shortlist list = make_shortlist(state);
    dt_sum weight = start[DT_WEIGHT_INDEX];
    for (size_t i = 0, boundary_count = state->scan.known_count - 1; i < boundary_count; i++) {
        const size_t sample = dt_get_entry_sample(entries[i]);
        const dt_sum sample_weight = dt_get_weight(samples.weights, sample);
        weight += sample_weight;
        for (size_t target = 0; target < criterion.target_count; target++) {
            const uint32_t label = samples.labels[sample * criterion.target_count + target];
            const dt_sum count = left[label] += sample_weight;
            const double term =
                dt_xlogx(&criterion, count) + dt_xlogx(&criterion, total[label] - count);
            sum += term - terms[label];
            terms[label] = term;
        }
        const double branch_terms =
            dt_xlogx(&criterion, weight) + dt_xlogx(&criterion, total[DT_WEIGHT_INDEX] - weight);
        const double estimate = sum - criterion.target_count * branch_terms;
        if (DT_UNLIKELY(estimate > list.min_estimate) && is_allowed_boundary(state, i + 1, weight))
            add_candidate(&list, i + 1, estimate);
    }
    return list.count;
}

uint32_t dt_scan_thresholds(dt_search_state *state, const dt_sum *start)
{
    dt_feature_scan *scan = &state->scan;
    const dt_node_samples *samples = &scan->sorted.samples;
    const dt_criterion_state *criterion = state->node.criterion;
    const bool has_both_classes = !samples->labels || (scan->total[DT_FIRST_CLASS_INDEX] > 0 &&
                                                       scan->total[DT_SECOND_CLASS_INDEX] > 0);
    if (samples->target_sums && criterion->target_count == 1 && has_both_classes)
        return samples->weights ? scan_target_sums(state, start, samples->weights)
                                : scan_target_sums(state, start, NULL);
    if (!samples->labels || state->problem->policy.monotone_constraints)
        return dt_list_boundaries(state);
    if (criterion->kind == DT_ENTROPY)
        return scan_multiclass_entropy(state, start);
    if (criterion->target_count > 1 || scan->total[DT_WEIGHT_INDEX] > INT32_MAX)
        return scan_multiclass_gini(state, start, samples->weights, criterion->target_count, true);
    return samples->weights ? scan_multiclass_gini(state, start, samples->weights, 1, false)
                            : scan_multiclass_gini(state, start, NULL, 1, false);
}
