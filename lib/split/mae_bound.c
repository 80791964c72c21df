#include "split/mae_bound.h"

#include "base/simd.h"

enum {
    QUANTILES_PER_SIDE = DT_MAE_QUANTILES / 2,
    VECTOR_COUNT = DT_MAE_QUANTILES / DT_LANE_COUNT,
    MIN_SKIP_ROWS = 16 /* rows */
};

/* Covers the rounding of a few dozen floats. */
static const float ROUNDING_ERROR = 0x1p-16F;

/*
 * The ranks between the median and each quantile on one side. Chance moves a median by about
 * sqrt(rank_count), so the offsets begin below that, and grow geometrically.
 */
static void compute_rank_offsets(uint32_t rank_count, uint32_t offsets[QUANTILES_PER_SIDE])
{
    double offset = rank_count > QUANTILES_PER_SIDE ? sqrt(rank_count) / 4 : 0;
    const double growth =
        rank_count > QUANTILES_PER_SIDE ? pow(rank_count / offset, 1.0 / QUANTILES_PER_SIDE) : 0;
    offsets[0] = 0;
    for (size_t i = 1; i < QUANTILES_PER_SIDE; i++) {
        offset *= growth;
        offsets[i] = DT_MIN(DT_MAX(offsets[i - 1] + 1, (uint32_t)offset), rank_count);
    }
}

static double get_rank_value(const dt_ranked_samples *samples, uint32_t rank)
{
    return samples->values[DT_MAX(1, DT_MIN(rank, samples->highest_rank))];
}

void dt_compute_mae_quantiles(dt_mae_quantiles *quantiles, const dt_ranked_samples *samples)
{
    uint32_t down[QUANTILES_PER_SIDE], up[QUANTILES_PER_SIDE];
    compute_rank_offsets(samples->median_rank - 1, down);
    compute_rank_offsets(samples->highest_rank - samples->median_rank, up);
    uint32_t ends[DT_MAE_QUANTILES + 2] = {[DT_MAE_QUANTILES + 1] = samples->highest_rank};
    uint32_t *last_below = ends + 1; /* by quantile: the highest rank below it */
    for (size_t i = 0; i < QUANTILES_PER_SIDE; i++) {
        last_below[QUANTILES_PER_SIDE - 1 - i] = samples->median_rank - 1 - down[i];
        last_below[QUANTILES_PER_SIDE + i] = samples->median_rank + up[i];
    }

    quantiles->inverse_range =
        (1 - ROUNDING_ERROR) / (samples->values[samples->highest_rank] - samples->values[1]);
    int32_t below = 0;
    const dt_entry *entry = samples->sorted;
    for (size_t bin = 0; bin <= DT_MAE_QUANTILES; bin++) {
        for (; entry < samples->sorted + samples->count; entry++) {
            const uint32_t sample = dt_get_entry_sample(*entry);
            if (samples->ranks[sample] > last_below[bin])
                break;
            quantiles->sample_bins[sample] = (uint8_t)bin;
            below += (int32_t)dt_get_weight(samples->weights, sample);
        }
        if (bin < DT_MAE_QUANTILES)
            quantiles->imbalances[bin] = -2 * below;
    }
    for (size_t i = 0; i < DT_MAE_QUANTILES; i++) {
        const double lower =
            get_rank_value(samples, ends[i + 1] + 1) - get_rank_value(samples, ends[i] + 1);
        const double higher =
            get_rank_value(samples, ends[i + 2]) - get_rank_value(samples, ends[i + 1]);
        quantiles->imbalances[i] += below;
        quantiles->outward[i] = (float)(i < QUANTILES_PER_SIDE ? lower : higher);
        quantiles->inward[i] = (float)(i < QUANTILES_PER_SIDE ? higher : lower);
    }
}

/* Returns the sample's weight. */
DT_INLINE int32_t move_left(const dt_mae_quantiles *quantiles, const dt_sum *weights,
                            dt_entry entry, dt_i32x8 imbalances[VECTOR_COUNT])
{
    const int32_t weight = (int32_t)dt_get_weight(weights, dt_get_entry_sample(entry));
    const int32_t bin = quantiles->sample_bins[dt_get_entry_sample(entry)];
#pragma GCC unroll 4
    for (int32_t i = 0; i < VECTOR_COUNT; i++) {
        const dt_i32x8 indices = (dt_i32x8){0, 1, 2, 3, 4, 5, 6, 7} + i * DT_LANE_COUNT;
        imbalances[i] += ((indices - bin) >> 31 & 2 * weight) - weight;
    }
    return weight;
}

/*
 * The node's imbalance is positive below its median and negative above. Integrates the imbalance of
 * opposite sign on either side. Moving rows of weight `slack` adds at most that to it.
 */
DT_INLINE float integrate_imbalance(const dt_mae_quantiles *quantiles,
                                    const dt_i32x8 imbalances[VECTOR_COUNT], const float *distances,
                                    int32_t slack)
{
    dt_f32x8 sums = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTOR_COUNT; i++) {
        const dt_i32x8 total = ((const dt_i32x8 *)quantiles->imbalances)[i];
        const dt_i32x8 left = i < VECTOR_COUNT / 2 ? -imbalances[i] : imbalances[i];
        const dt_i32x8 right = i < VECTOR_COUNT / 2 ? imbalances[i] - total : total - imbalances[i];
        const dt_i32x8 difference = right - left;
        const dt_i32x8 larger = left + (difference & ~(difference >> 31)) + slack;
        const dt_i32x8 opposing = larger & ~(larger >> 31);
        sums += __builtin_convertvector(opposing, dt_f32x8) * ((const dt_f32x8 *)distances)[i];
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* A sweep in progress. */
typedef struct sweep_state {
    dt_i32x8 imbalances[VECTOR_COUNT];
    dt_sum left;
    dt_sum min_left; /* the left weight from which min_gain may be reached */
    double min_gain;
} sweep_state;

/* Moves [first, end) left at once, if no boundary in or after them could reach min_gain. */
DT_INLINE bool skip_block(const dt_mae_quantiles *quantiles, const dt_mae_sweep *sweep,
                          size_t first, size_t end, sweep_state *state)
{
    const dt_sum *weights = sweep->weights;
    const dt_entry *entries = sweep->entries;
    dt_sum weight = weights ? 0 : (dt_sum)(end - first);
    for (size_t i = first; weights && i < end; i++)
        weight += weights[dt_get_entry_sample(entries[i])];
    if (!(integrate_imbalance(quantiles, state->imbalances, quantiles->outward, (int32_t)weight) *
              (1 + ROUNDING_ERROR) <
          state->min_gain))
        return false;
    int32_t bin_weights[DT_MAE_QUANTILES + 1] = {0};
    for (size_t i = first; i < end; i++) {
        if (i < dt_count_prefetching_entries(sweep->known_count))
            dt_prefetch_sample(&entries[i], quantiles->sample_bins, sizeof *quantiles->sample_bins);
        const uint32_t sample = dt_get_entry_sample(entries[i]);
        bin_weights[quantiles->sample_bins[sample]] += (int32_t)dt_get_weight(weights, sample);
    }
    int32_t imbalance = (int32_t)weight;
    for (size_t i = 0; i < DT_MAE_QUANTILES; i++)
        bin_weights[i] = imbalance -= 2 * bin_weights[i];
#pragma GCC unroll 4
    for (size_t i = 0; i < VECTOR_COUNT; i++)
        state->imbalances[i] += ((const dt_i32x8 *)bin_weights)[i];
    state->left += weight;
    return true;
}

/* Moves one entry left. Returns the next boundary's upper bound, or -1 if it cannot win. */
DT_INLINE float bound_next_boundary(const dt_mae_quantiles *quantiles, const dt_mae_sweep *sweep,
                                    uint32_t position, sweep_state *state)
{
    if (position < dt_count_prefetching_entries(sweep->known_count))
        dt_prefetch_sample(&sweep->entries[position], quantiles->sample_bins,
                           sizeof *quantiles->sample_bins);
    state->left +=
        move_left(quantiles, sweep->weights, sweep->entries[position - 1], state->imbalances);
    if (state->left < state->min_left || state->left > sweep->max_weight ||
        !dt_is_boundary(sweep->entries, position))
        return -1;
    const float upper_bound =
        integrate_imbalance(quantiles, state->imbalances, quantiles->outward, 0) *
        (1 + ROUNDING_ERROR);
    if (upper_bound < state->min_gain) {
        /* A row adds at most its weight times the target's range to a bound. */
        state->min_left =
            state->left +
            (dt_sum)DT_MIN((state->min_gain - upper_bound) * quantiles->inverse_range, 0x1p31);
        return -1;
    }
    const float lower_bound =
        integrate_imbalance(quantiles, state->imbalances, quantiles->inward, 0) *
        (1 - ROUNDING_ERROR);
    state->min_gain = DT_MAX(state->min_gain, lower_bound - 4 * sweep->tolerance);
    return upper_bound;
}

/* Blocks grow while they can be skipped. If the smallest cannot, each boundary is bounded. */
static DT_VECTORIZED dt_mae_shortlist run_sweep(const dt_mae_quantiles *quantiles,
                                                dt_mae_sweep sweep, uint32_t *restrict positions,
                                                float *restrict upper_bounds)
{
    sweep_state state = {.min_left = sweep.min_weight,
                         .min_gain = sweep.min_gain - 4 * sweep.tolerance};
    for (size_t i = sweep.known_count; i < sweep.left_end; i++)
        state.left += move_left(quantiles, sweep.weights, sweep.entries[i], state.imbalances);
    uint32_t count = 0;
    for (uint32_t moved = 0, span = MIN_SKIP_ROWS; moved + 1 < sweep.known_count;) {
        const uint32_t end = moved + DT_MIN(span, sweep.known_count - 1 - moved);
        if (end - moved >= MIN_SKIP_ROWS && skip_block(quantiles, &sweep, moved, end, &state)) {
            span += span / 2;
            moved = end;
        } else if (span > MIN_SKIP_ROWS) {
            span = DT_MAX(span / 4, MIN_SKIP_ROWS);
        } else {
            while (moved < end) {
                positions[count] = ++moved;
                upper_bounds[count] = bound_next_boundary(quantiles, &sweep, moved, &state);
                count += upper_bounds[count] >= 0;
            }
        }
    }
    const double min_gain = state.min_gain;
    dt_mae_shortlist shortlist = {0, min_gain + 4 * sweep.tolerance, min_gain};
    for (uint32_t i = 0; i < count; i++) {
        positions[shortlist.count] = positions[i];
        shortlist.count += upper_bounds[i] >= min_gain;
        shortlist.upper_bound = DT_MAX(shortlist.upper_bound, upper_bounds[i]);
    }
    return shortlist;
}

dt_mae_shortlist dt_shortlist_mae_thresholds(const dt_mae_quantiles *quantiles,
                                             const dt_mae_sweep *sweep, uint32_t *positions,
                                             float *upper_bounds)
{
    return run_sweep(quantiles, *sweep, positions, upper_bounds);
}
