/*
 * The kernels of lanes.c, which includes this once for each counter type. It defines COUNTER, the
 * integer MASK of the same width, NAME() to add a suffix, GET_WEIGHT(), and REGRESSION as 0 or 1.
 */
#define LANE_COUNT (DT_OPTIMAL_VECTOR_BYTES / sizeof(COUNTER))
#define VECTOR NAME(vector)
#define MASKS NAME(masks)

typedef COUNTER VECTOR __attribute__((vector_size(DT_OPTIMAL_VECTOR_BYTES)));
typedef MASK MASKS __attribute__((vector_size(DT_OPTIMAL_VECTOR_BYTES)));

/*
 * Vectors pass by address, as their calling convention differs between the dispatched targets.
 * Below -O2, gcc vectorizes these two loops only with the pragma; clang would warn about it.
 */
DT_INLINE void NAME(raise_to)(VECTOR *maximum, const VECTOR *value)
{
    const VECTOR a = *maximum, b = *value;
    VECTOR result;
#ifndef __clang__
#pragma omp simd
#endif
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        result[lane] = DT_MAX(a[lane], b[lane]);
    *maximum = result;
}

DT_INLINE void NAME(lower_to)(VECTOR *minimum, const VECTOR *value)
{
    const VECTOR a = *minimum, b = *value;
    VECTOR result;
#ifndef __clang__
#pragma omp simd
#endif
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        result[lane] = DT_MIN(a[lane], b[lane]);
    *minimum = result;
}

static const union {
    MASK lanes[LANE_COUNT];
    MASKS vector;
} NAME(lane_bits) = {{LANE_BITS}};

#define BROADCAST(value) ((COUNTER)(value) - (VECTOR){0})
#define KEEP(values, mask) ((VECTOR)((MASKS)(values) & (mask)))
#define GET_LEFT_LANES(row) (((MASK)masks[row] & NAME(lane_bits).vector) == NAME(lane_bits).vector)

/* Adds a row to `sums`, which has a left and a right vector for each statistic. */
DT_INLINE void NAME(add_row)(const dt_optimal_dataset *data, const uint16_t *masks, uint32_t row,
                             VECTOR *sums)
{
    const MASKS left = GET_LEFT_LANES(row);
    const VECTOR weight = BROADCAST(GET_WEIGHT(row));
    VECTOR *pair = sums + (data->classes ? 2 * (size_t)data->classes[row] : 0);
    pair[0] += KEEP(weight, left);
    pair[1] += KEEP(weight, ~left);
#if REGRESSION
    if (!data->classes) {
        sums[2] += KEEP(weight * data->targets[row], left);
        sums[3] += KEEP(weight * data->targets[row], ~left);
    }
#endif
}

/* Sets the batch's totals, its offsets and the leaves' losses. */
DT_VECTORIZED static void NAME(sum_sides)(lane_batch *batch, dt_optimal_losses *losses)
{
    const dt_optimal_dataset copy = *batch->data, *data = &copy;
    const uint16_t *masks = batch->workspaces->masks;
    VECTOR *totals = batch->workspaces->vectors, squares[2] = {{0}};
    memset(totals, 0, 2 * sizeof *totals * data->statistic_count);
    for (uint32_t i = 0; i < batch->subset->row_count; i++) {
        const uint32_t row = batch->subset->entries[i] >> 1;
        NAME(add_row)(data, masks, row, totals);
#if REGRESSION
        if (!data->classes) {
            const double target = data->targets[row];
            const VECTOR square = BROADCAST(GET_WEIGHT(row) * target * target);
            squares[0] += KEEP(square, GET_LEFT_LANES(row));
            squares[1] += KEEP(square, ~GET_LEFT_LANES(row));
        }
#endif
    }
    for (size_t side = 0; side < 2; side++) {
        VECTOR offset = squares[side], score = {0};
        for (size_t i = 0; data->classes && i < data->statistic_count; i++) {
            offset += totals[2 * i + side];
            NAME(raise_to)(&score, &totals[2 * i + side]);
        }
        for (size_t lane = 0; lane < LANE_COUNT; lane++) {
            const double weight = totals[side][lane], sum = totals[2 + side][lane];
            batch->offsets[side][lane] = offset[lane];
            losses->leaf[side][lane] =
                offset[lane] - (data->classes || weight <= 0 ? score[lane] : sum * sum / weight);
        }
    }
}

/* With two classes, a stump's score follows from an extreme of a running signed sum. */
DT_INLINE void NAME(scan_two_classes)(const lane_batch *batch, const dt_optimal_entry *entries,
                                      VECTOR *scores)
{
    const dt_optimal_dataset *data = batch->data;
    const uint16_t *masks = batch->workspaces->masks;
    const VECTOR *totals = batch->workspaces->vectors;
    const VECTOR signs[2] = {BROADCAST(-1), BROADCAST(1)};
    const MASKS run_end_masks[2] = {{0}, ~(MASKS){0}};
    VECTOR left = {0}, both = {0}, left_max = {0}, left_min = {0}, right_max = {0}, right_min = {0};
    for (size_t i = 0; i < batch->subset->row_count; i++) {
        const uint32_t row = entries[i] >> 1;
        const VECTOR step = signs[data->classes[row]] * (COUNTER)GET_WEIGHT(row);
        left += KEEP(step, GET_LEFT_LANES(row));
        both += step;
        /* Inside a run the sums read as 0, which is the empty prefix. */
        const MASKS run_end = run_end_masks[entries[i] & 1];
        const VECTOR left_sum = KEEP(left, run_end), right_sum = KEEP(both - left, run_end);
        NAME(raise_to)(&left_max, &left_sum);
        NAME(lower_to)(&left_min, &left_sum);
        NAME(raise_to)(&right_max, &right_sum);
        NAME(lower_to)(&right_min, &right_sum);
    }
    const VECTOR reversed[2] = {totals[2] - left_min, totals[3] - right_min};
    scores[0] = totals[0] + left_max;
    scores[1] = totals[1] + right_max;
    NAME(raise_to)(&scores[0], &reversed[0]);
    NAME(raise_to)(&scores[1], &reversed[1]);
}

typedef struct NAME(class_state) {
    VECTOR prefix; /* the class's weight so far */
    VECTOR score;  /* the best score so far of a stump whose right leaf has the class */
} NAME(class_state);

/* `boundary` is the largest prefix at the last run end, and `majority` the largest prefix now. */
DT_INLINE void NAME(advance_class)(NAME(class_state) * state, const VECTOR *weight,
                                   const MASKS *run_end, VECTOR *majority, VECTOR *boundary)
{
    const VECTOR prefix = state->prefix + *weight;
    VECTOR score = state->score;
    NAME(raise_to)(&score, boundary);
    state->score = score + *weight;
    state->prefix = prefix;
    NAME(raise_to)(majority, &prefix);
    const VECTOR candidate = KEEP(*majority, *run_end);
    NAME(raise_to)(boundary, &candidate);
}

DT_INLINE void NAME(scan_classes)(const lane_batch *batch, const dt_optimal_entry *entries,
                                  void *scratch, VECTOR *scores)
{
    const dt_optimal_dataset copy = *batch->data, *data = &copy;
    const uint16_t *masks = batch->workspaces->masks;
    const MASKS run_end_masks[2] = {{0}, ~(MASKS){0}};
    NAME(class_state) *states = scratch;
    memset(states, 0, 2 * sizeof *states * data->statistic_count);
    VECTOR left_majority = {0}, right_majority = {0}, left_boundary = {0}, right_boundary = {0};
    for (size_t i = 0, count = batch->subset->row_count; i < count; i++) {
        const uint32_t row = entries[i] >> 1;
        const VECTOR weight = BROADCAST(GET_WEIGHT(row));
        const VECTOR left = KEEP(weight, GET_LEFT_LANES(row)), right = weight - left;
        const MASKS run_end = run_end_masks[entries[i] & 1];
        NAME(class_state) *pair = states + 2 * (size_t)data->classes[row];
        NAME(advance_class)(&pair[0], &left, &run_end, &left_majority, &left_boundary);
        NAME(advance_class)(&pair[1], &right, &run_end, &right_majority, &right_boundary);
    }
    for (size_t i = 0; i < 2 * (size_t)data->statistic_count; i++)
        NAME(raise_to)(&scores[i % 2], &states[i].score);
}

#if REGRESSION
/*
 * A prefix of weight w whose deviations from the side's mean sum to d gains d^2 W / (w (W - w)),
 * where W is the side's weight. `floor` keeps the divisor positive at the two ends.
 */
DT_INLINE void NAME(update_gain)(VECTOR *best, const VECTOR *weight, const VECTOR *sum,
                                 const VECTOR *total, const VECTOR *mean, const VECTOR *floor)
{
    const VECTOR deviation = *sum - *weight * *mean;
    VECTOR divisor = *weight * (*total - *weight);
    NAME(raise_to)(&divisor, floor);
    const VECTOR gain = deviation * deviation / divisor;
    NAME(raise_to)(best, &gain);
}

DT_INLINE void NAME(scan_targets)(const lane_batch *batch, const dt_optimal_entry *entries,
                                  VECTOR *scores)
{
    const dt_optimal_dataset *data = batch->data;
    const uint16_t *masks = batch->workspaces->masks;
    const VECTOR *totals = batch->workspaces->vectors;
    VECTOR means[2], floors[2];
    for (size_t side = 0; side < 2; side++) {
        means[side] = totals[2 + side] / (totals[side] + DBL_MIN);
        floors[side] = totals[side] * totals[side] * DBL_EPSILON + DBL_MIN;
    }
    VECTOR left_weight = {0}, left_sum = {0}, left_gain = {0};
    VECTOR right_weight = {0}, right_sum = {0}, right_gain = {0};
    for (size_t i = 0; i + 1 < batch->subset->row_count; i++) {
        const uint32_t row = entries[i] >> 1;
        const MASKS left = GET_LEFT_LANES(row);
        const VECTOR weight = BROADCAST(GET_WEIGHT(row)), product = weight * data->targets[row];
        left_weight += KEEP(weight, left);
        left_sum += KEEP(product, left);
        right_weight += KEEP(weight, ~left);
        right_sum += KEEP(product, ~left);
        if (entries[i] & 1) {
            NAME(update_gain)(&left_gain, &left_weight, &left_sum, totals, means, floors);
            NAME(update_gain)
            (&right_gain, &right_weight, &right_sum, totals + 1, means + 1, floors + 1);
        }
    }
    scores[0] = totals[2] * means[0] + left_gain * totals[0];
    scores[1] = totals[3] * means[1] + right_gain * totals[1];
}
#endif

DT_INLINE void NAME(scan_levels)(const lane_batch *batch, size_t column,
                                 dt_optimal_workspace *workspace, VECTOR *sums, VECTOR *scores)
{
    const dt_optimal_dataset copy = *batch->data, *data = &copy;
    const dt_optimal_entry *entries = dt_optimal_get_entries(batch->subset, column);
    const size_t stride = 2 * (size_t)data->statistic_count;
    memset(sums, 0, data->columns[column].level_count * stride * sizeof *sums);
    uint32_t level_count = 0;
    for (size_t i = 0; i < batch->subset->row_count; i++) {
        NAME(add_row)(data, batch->workspaces->masks, entries[i] >> 1, sums + level_count * stride);
        level_count += entries[i] & 1;
    }
    for (size_t side = 0; side < 2; side++)
        for (size_t lane = 0; lane < batch->lane_count; lane++) {
            for (size_t i = 0; i < level_count * stride / 2; i++)
                workspace->histogram[i] = sums[2 * i + side][lane];
            scores[side][lane] = (COUNTER)dt_optimal_partition_levels(
                batch->data, workspace->histogram, level_count, workspace->order, NULL);
        }
}

DT_VECTORIZED static void NAME(scan_column)(void *job, size_t column, unsigned worker)
{
    const lane_batch *batch = job;
    const dt_optimal_dataset *data = batch->data;
    const dt_optimal_entry *entries = dt_optimal_get_entries(batch->subset, column);
    dt_optimal_workspace *workspace = &batch->workspaces[worker];
    VECTOR *scratch = (VECTOR *)workspace->vectors + 2 * (size_t)data->statistic_count;
    VECTOR scores[2] = {{0}};
    if (data->columns[column].unordered)
        NAME(scan_levels)(batch, column, workspace, scratch, scores);
#if REGRESSION
    else if (!data->classes)
        NAME(scan_targets)(batch, entries, scores);
#endif
    else if (data->statistic_count == 2)
        NAME(scan_two_classes)(batch, entries, scores);
    else
        NAME(scan_classes)(batch, entries, scratch, scores);
    for (size_t side = 0; side < 2; side++)
        for (size_t lane = 0; lane < LANE_COUNT; lane++)
            workspace->scores[side][lane] =
                DT_MAX(workspace->scores[side][lane], scores[side][lane]);
}

static const lane_kernel NAME(kernel) = {LANE_COUNT, NAME(sum_sides), NAME(scan_column)};

#undef LANE_COUNT
#undef VECTOR
#undef MASKS
#undef BROADCAST
#undef KEEP
#undef GET_LEFT_LANES
#undef COUNTER
#undef MASK
#undef NAME
#undef GET_WEIGHT
#undef LANE_BITS
#undef REGRESSION
