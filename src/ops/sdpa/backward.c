// Which backward cases there are, and their test data. The dst and stats that a kernel gets are the
// exact ones, rounded once, so no forward kernel has a part in its result.
#include "ops/sdpa/backward.h"

#include <float.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/row_fill.h"
#include "ops/sdpa/forward.h"

bool sdpa_backward_is_unsupported(const struct problem *problem, struct outcome *outcome) {
    const struct sdpa_params *params = sdpa_params(problem);
    const char *part = sdpa_is_quantized(params, SDPA_KEY) || sdpa_is_quantized(params, SDPA_VALUE)
                           ? "quantised keys or values"
                       : params->scores_dtype != DTYPE_F32 ? "scores in another type than f32"
                                                           : NULL;
    return part && !problem_is_forward(problem) &&
           !outcome_skip(outcome, SKIP_OWN_LIMIT,
                         "attention's backward pass with %s is not supported", part);
}

double sdpa_backward_live_share(const struct problem *problem,
                                UNUSED const struct signature *signature,
                                const struct argument *output) {
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    if (problem_is_forward(problem))
        return 1;
    if (!geometry.queries || !geometry.value_size ||
        (!argument_is(output, PORT_DIFF_VALUE) && sdpa_backward_has_one_key(&geometry)))
        return 0;
    // A causal mask leaves the first queries without a key, or the last keys without a query.
    const double seen = (double)(geometry.queries + geometry.diagonal);
    const int64_t all = argument_is(output, PORT_DIFF_QUERY) ? geometry.queries : geometry.keys;
    return geometry.is_causal ? lesser(seen / (double)all, 1) : 1;
}

// A query that sees no key gets zeros, and a statistic of 0 as oneDNN's forward pass writes it.
static void store_row(void *context, int64_t row, const struct row_summary *summary,
                      const double *values, UNUSED const double *errors) {
    const struct row_fill *fill = context;
    double run[RUN_LENGTH];
    for (int64_t first = 0; first < fill->rows.length; first += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, fill->rows.length - first);
        memcpy(run, values ? values + first : &summary->stats, (size_t)count * sizeof *run);
        dtype_store(fill->tensor->dtype, fill->tensor->data, row * fill->rows.length + first, count,
                    run);
    }
}

static void write_forward_result(const struct row_fill *given) {
    struct row_fill fill = *given;
    const struct forward forward = {attention_of(&fill.operands),
                                    {.largest_score = (double)FLT_MAX}};
    const bool is_dst = fill.tensor == operands_require(&fill.operands, PORT_DST);
    if (forward_all_rows(&forward, is_dst, store_row, &fill))
        return;
    const size_t size = (size_t)forward.attention.geometry.value_size;
#pragma omp parallel
    {
        double *values = memory_new(2 * size + 1, sizeof *values);
#pragma omp for schedule(dynamic)
        for (int64_t row = 0; row < fill.rows.count; row++) {
            const struct row_summary summary = forward_row(&forward, row, values, values + size);
            store_row(&fill, row, &summary, is_dst ? values : NULL, NULL);
        }
        free(values);
    }
}

static void choose_forward_result(const struct datagen *datagen, const char *port) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    row_fill_choose(datagen, rule, SDPA_RANK - 1, NULL);
    rule->write_tensor = write_forward_result;
}

// The random signs of diff_dst make the errors of different queries independent.
void sdpa_backward_choose_data(const struct datagen *datagen) {
    struct fill_rule *incoming = datagen_rule(datagen, PORT_DIFF_DST, 0);
    const uint64_t key = datagen_key(datagen, datagen_argument(datagen, incoming), datagen->pass);
    incoming->kind = FILL_OCTAVE;
    incoming->unit = 1 / datagen_rms(incoming);
    incoming->key = random_key(key, (uint64_t)datagen->recipe->round);
    choose_forward_result(datagen, PORT_DST);
    choose_forward_result(datagen, PORT_STATS);
}
