// How the errors of a softmax's inputs reach its results, inside a graph.
#include "base/number.h"
#include "ops/softmax/softmax.h"
#include "ref/propagation.h"
#include "tensor/rows.h"

struct carrying {
    const struct propagation *propagation;
    const struct bounded *data; // src, or dst in a backward pass
    const struct bounded *incoming;
    struct rows rows;
    bool is_log;
};

// The exponentials of a row's logits at their middles and their two ends, and the logits' errors
// weighted by the probabilities.
struct totals {
    double middle, high, low;
    double lesser_highs; // those below 1, which the largest would swallow in the whole sum
    double radius, variance;
    double largest_deviation; // of a logit that has any weight
};

// A probability is largest with its own logit at the top of its range and all others at the bottom.
// Its deviation is that of the first order, bent as much as the exponential is at half the radius.
// Where a few logits hold the weight, one's gain is another's loss, which may double the variance
// of a later sum. Large errors take a probability much of the way at once. That also holds for one
// near 1, which has no error of the first order, but drops as soon as another logit catches up.
static inline __attribute__((always_inline)) struct uncertain
probability(const struct totals *totals, struct uncertain x, double p, double high, double low) {
    const double most = high / (high + greater(totals->low - low, 0));
    const double rivals = greater(totals->high - high, high < 1 ? 0 : totals->lesser_highs);
    const double least = low / (low + rivals);
    const double reach = high > 0 ? greater(most - p, p - least) : 0;
    const double radius = (1 - 2 * p) * x.radius + totals->radius;
    const double variance = (1 - 2 * p) * x.deviation * x.deviation + totals->variance;
    const double rivalry = 1 + lesser(2 / totals->middle, 1);
    const double swing = sqrt(p > 0.5 ? x.deviation * x.deviation +
                                            totals->largest_deviation * totals->largest_deviation
                                      : variance);
    const double bent = p * sqrt(rivalry * variance * greater(reach / (p * radius), 1));
    const double share = greater(sqrt(rivalry * variance) / radius, swing / 2);
    const bool is_small = (swing * swing < 0.1) & (p > 0);
    const bool has_first_order = (radius > 0) & (variance > 0);
    const double deviation = is_small ? bent : reach * lesser(share, 1);
    return (struct uncertain){p, reach, has_first_order ? deviation : reach};
}

static struct uncertain logarithm(const struct totals *totals, struct uncertain x) {
    const struct uncertain shared = {0, totals->radius, sqrt(totals->variance)};
    const double reach = log(greater(totals->high / totals->middle, totals->middle / totals->low));
    return uncertain_add(x, uncertain_image(shared, 0, reach));
}

VECTORIZED static void widen_probabilities(struct totals totals, const struct uncertain_run *logits,
                                           const double *highs, const double *lows, int64_t count,
                                           struct uncertain_run *restrict results) {
    for (int64_t i = 0; i < count; i++) {
        const double p = sqrt(highs[i]) * sqrt(lows[i]) / totals.middle;
        uncertain_put(
            results, i,
            uncertain_widened(uncertain_at(results, i),
                              probability(&totals, uncertain_at(logits, i), p, highs[i], lows[i])));
    }
}

static void carry_forward(const void *context, int64_t row, double *scratch) {
    const struct carrying *carrying = context;
    const int64_t start = rows_start(&carrying->rows, row);
    const int64_t stride = carrying->rows.stride;
    const int64_t length = carrying->rows.length;
    double *highs = scratch;
    double *lows = scratch + length;
    double top = -(double)INFINITY;
    for (int64_t i = 0; i < length; i++) {
        const struct uncertain x = bounded_get(carrying->data, start + i * stride);
        top = greater(x.middle + x.radius, top);
    }
    if (top == -(double)INFINITY)
        return;
    struct totals totals = {0};
    for (int64_t i = 0; i < length; i++) {
        const struct uncertain x = bounded_get(carrying->data, start + i * stride);
        highs[i] = exp(x.middle + x.radius - top);
        lows[i] = exp(x.middle - x.radius - top);
        const double weight = sqrt(highs[i]) * sqrt(lows[i]);
        totals.middle += weight;
        totals.high += highs[i];
        totals.lesser_highs += highs[i] < 1 ? highs[i] : 0;
        totals.low += lows[i];
        totals.radius += weight * x.radius;
        totals.variance += weight * x.deviation * weight * x.deviation;
        if (highs[i] > 0)
            totals.largest_deviation = greater(x.deviation, totals.largest_deviation);
    }
    totals.radius /= totals.middle;
    totals.variance /= totals.middle * totals.middle;
    if (carrying->is_log || !(totals.low > 0)) {
        for (int64_t i = start; i < start + length * stride; i += stride)
            propagation_widen(carrying->propagation, i,
                              totals.low > 0 ? logarithm(&totals, bounded_get(carrying->data, i))
                                             : uncertain_unknown());
        return;
    }
    for (int64_t done = 0; done < length; done += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, length - done);
        const int64_t first = start + done * stride;
        struct uncertain_run logits;
        struct uncertain_run results;
        bounded_load(carrying->data, first, stride, count, &logits);
        bounded_load(carrying->propagation->result, first, stride, count, &results);
        widen_probabilities(totals, &logits, highs + done, lows + done, count, &results);
        bounded_store(carrying->propagation->result, first, stride, count, &results);
    }
}

static void carry_backward(const void *context, int64_t row, UNUSED double *scratch) {
    static const struct function exponential = {ALG_EXP};
    const struct carrying *carrying = context;
    const int64_t start = rows_start(&carrying->rows, row);
    const int64_t stride = carrying->rows.stride;
    const int64_t end = start + carrying->rows.length * stride;
    struct uncertain sum = {0};
    for (int64_t i = start; i < end; i += stride) {
        const struct uncertain dy = bounded_get(carrying->incoming, i);
        sum = uncertain_add(
            sum, carrying->is_log ? dy : uncertain_multiply(bounded_get(carrying->data, i), dy));
    }
    for (int64_t i = start; i < end; i += stride) {
        const struct uncertain y = bounded_get(carrying->data, i);
        const struct uncertain dy = bounded_get(carrying->incoming, i);
        propagation_widen(
            carrying->propagation, i,
            carrying->is_log
                ? uncertain_subtract(dy, uncertain_multiply(uncertain_apply(&exponential, y), sum))
                : uncertain_multiply(y, uncertain_subtract(dy, sum)));
    }
}

bool softmax_propagate(const struct propagation *propagation) {
    const struct problem *problem = propagation->operands->problem;
    const struct softmax_params *params = softmax_params(problem);
    const bool is_forward = problem_is_forward(problem);
    const struct carrying carrying = {
        propagation, propagation_input(propagation, is_forward ? PORT_SRC : PORT_DST, 0),
        propagation_input(propagation, PORT_DIFF_DST, 0),
        rows_along(&problem->shapes[0], params->axis), params->algorithm == SOFTMAX_LOG};
    if (!propagation_is_exact(propagation))
        rows_visit(&carrying.rows, is_forward ? carry_forward : carry_backward, &carrying);
    return true;
}
