#include "check/run_judge.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "check/error_share.h"
#include "tensor/floats.h"

enum {
    AUDIT_PERIOD = 128, // of so many runs that a shortcut accepts, one is judged in full too
    FIRST_AUDIT = 8,
    MOST_MISSES = 16 // in a row, after which a prediction is made for only one run in as many
};

static bool can_predict(const struct run_judge *judge, const struct tensor *source) {
    return judge->quick_rule.kind && prediction_is_possible(&judge->reference->epilogue, source);
}

struct run_judge run_judge_start(const struct reference *reference, enum dtype dtype, double zero,
                                 enum reference_path path) {
    // At an edge, the last bit of a function may decide which rule applies.
    struct run_judge judge = {reference, dtype,
                              path == REFERENCE_FAST && !reference->judges_specials,
                              tally_rule_of(reference, dtype, zero)};
    if (!judge.is_fast || dtype != reference->epilogue.dtype)
        return judge;
    judge.quick_rule = quick_rule_of(&reference->epilogue, &judge.rule);
    const struct tensor *source =
        reference->type->source ? reference->type->source(reference->core) : NULL;
    if (source && can_predict(&judge, source)) {
        judge.source = source;
    } else if (source && precedents_apply(&reference->epilogue, source)) {
        judge.source = source;
        judge.precedents = precedents_new(source);
    }
    return judge;
}

// Where a NaN or an infinity has to come through, all of them are taken as plus infinity.
static void require_non_finite(const double *values, struct intervals *run, double *got) {
    for (int64_t i = 0; i < run->count; i++) {
        if (isfinite(values[i]))
            continue;
        run->low[i] = run->high[i] = (double)INFINITY;
        run->unjudged[i] = 0;
        got[i] = isfinite(got[i]) ? got[i] : (double)INFINITY;
    }
}

// Where a special value may be in play, the scalar code decides. The output then stands as 0 or 1,
// for right or wrong, in an interval that holds only 0.
static void judge_specials(const struct reference *reference, const double *values,
                           const double *errors, struct intervals *run, double *got) {
    for (int64_t i = 0; i < run->count; i++) {
        if (run->unjudged[i] == 0 &&
            !(reference->type->is_copy && fabs(got[i]) <= 2 * (double)FLT_MIN))
            continue;
        const struct allowed_range allowed =
            reference_finish(reference, run->start + i, values[i], errors[i]);
        got[i] = !reference_allows(&allowed, got[i]);
        run->low[i] = run->high[i] = 0;
        run->unjudged[i] = !allowed.judged;
    }
}

// Consecutive outputs, and the core's results for them.
struct run {
    int64_t start, count;
    const double *values, *errors;
    const void *outputs;
};

static void find_intervals(struct run_judge *judge, const struct run *run,
                           struct intervals *intervals) {
    const struct epilogue *epilogue = &judge->reference->epilogue;
    if (!judge->is_fast)
        interval_run(epilogue, run->start, run->count, run->values, run->errors, intervals);
    else if (!interval_run_fast(epilogue, run->start, run->count, run->values, run->errors,
                                intervals))
        judge->is_contradicted = true;
}

// Also loads `got`.
static void raise_error_share(struct run_judge *judge, const struct run *run,
                              const struct intervals *intervals, double *got) {
    dtype_load(judge->dtype, run->outputs, 0, 1, run->count, got);
    judge->tally.error_share = error_share_of_run(&judge->reference->epilogue, intervals,
                                                  run->values, got, judge->tally.error_share);
}

VECTORIZED static void mark_wrong(const struct intervals *intervals, const double *got,
                                  uint8_t *restrict wrong) {
    for (int64_t i = 0; i < intervals->count; i++)
        wrong[i] = (intervals->unjudged[i] == 0) &
                   !((got[i] >= intervals->low[i]) & (got[i] <= intervals->high[i]));
}

// The specification. `claim` is the tally of a shortcut that has accepted the run, or NULL.
static bool judge_in_full(struct run_judge *judge, const struct run *run,
                          struct intervals *intervals, const struct tally *claim, uint8_t *wrong) {
    const struct reference *reference = judge->reference;
    LINE_ALIGNED double got[RUN_LENGTH];
    raise_error_share(judge, run, intervals, got);
    interval_convert(&reference->epilogue, intervals);
    if (reference->judges_specials)
        judge_specials(reference, run->values, run->errors, intervals, got);
    struct tally tally = tally_run(&judge->rule, intervals, got);
    if (tally.unjudged && !reference->judges_specials &&
        epilogue_keeps_non_finite(&reference->epilogue)) {
        require_non_finite(run->values, intervals, got);
        tally = tally_run(&judge->rule, intervals, got);
    }
    tally_join(&judge->tally, &tally);
    if (claim && (tally.errors || tally.trivial != claim->trivial))
        judge->is_contradicted = true;
    if (judge->precedents && !tally.errors)
        precedents_add(judge->precedents, judge->source, judge->dtype, run->outputs, &judge->rule,
                       intervals, got);
    if (tally.errors)
        mark_wrong(intervals, got, wrong);
    return !tally.errors;
}

// Counts a run that a shortcut has accepted, unless it is its turn to be judged in full.
static bool takes_claim(struct run_judge *judge, const struct tally *claim) {
    if (++judge->accepted % AUDIT_PERIOD == FIRST_AUDIT)
        return false;
    tally_join(&judge->tally, claim);
    return true;
}

static const float *view_outputs(const struct run_judge *judge, const void *outputs, int64_t count,
                                 float *room) {
    struct tensor tensor;
    tensor.dtype = judge->dtype;
    tensor.data = (void *)outputs;
    return floats_view(&tensor, 0, count, room);
}

bool run_judge_by_core(struct run_judge *judge, int64_t start, int64_t count, const double *values,
                       const double *errors, const void *outputs, uint8_t *wrong) {
    const struct run run = {start, count, values, errors, outputs};
    const struct quick_rule *rule = &judge->quick_rule;
    const bool has_steps = judge->reference->epilogue.count > 0;
    struct intervals intervals;
    struct tally claim;
    enum quick_verdict verdict = QUICK_DECLINED;
    if (has_steps)
        find_intervals(judge, &run, &intervals);
    if (rule->kind) {
        LINE_ALIGNED float room[RUN_LENGTH];
        const float *got = view_outputs(judge, outputs, count, room);
        const double share = judge->tally.error_share;
        verdict = has_steps ? quick_accept_intervals(rule, &intervals, got, share, &claim)
                            : quick_accept_values(rule, count, values, errors, got, share, &claim);
    }
    const bool is_counted = verdict != QUICK_DECLINED && takes_claim(judge, &claim);
    if (is_counted && verdict == QUICK_ACCEPTED)
        return true;
    if (!has_steps)
        find_intervals(judge, &run, &intervals);
    if (!is_counted)
        return judge_in_full(judge, &run, &intervals, verdict ? &claim : NULL, wrong);
    LINE_ALIGNED double got[RUN_LENGTH];
    raise_error_share(judge, &run, &intervals, got);
    return true;
}

static bool is_as_predicted(struct run_judge *judge, int64_t start, int64_t count,
                            const void *outputs, struct tally *claim) {
    if (judge->misses++ >= MOST_MISSES && judge->misses % MOST_MISSES != 0)
        return false;
    struct prediction prediction;
    LINE_ALIGNED float room[RUN_LENGTH];
    if (!prediction_make(&judge->reference->epilogue, judge->source, start, count, &prediction) ||
        !quick_accept_prediction(&judge->quick_rule, count, &prediction,
                                 view_outputs(judge, outputs, count, room), claim))
        return false;
    judge->misses = 0;
    return true;
}

bool run_judge_by_source(struct run_judge *judge, int64_t start, int64_t count, const void *outputs,
                         uint8_t *wrong) {
    static const double no_errors[RUN_LENGTH];
    const struct tensor *source = judge->source;
    struct tally claim;
    const bool is_accepted = judge->precedents
                                 ? precedents_accept(judge->precedents, source, start, count,
                                                     judge->dtype, outputs, &claim)
                                 : is_as_predicted(judge, start, count, outputs, &claim);
    if (is_accepted && takes_claim(judge, &claim))
        return true;
    LINE_ALIGNED double values[RUN_LENGTH];
    dtype_load(source->dtype, source->data, start, 1, count, values);
    if (!is_accepted && !judge->precedents)
        return run_judge_by_core(judge, start, count, values, no_errors, outputs, wrong);
    const struct run run = {start, count, values, no_errors, outputs};
    struct intervals intervals;
    find_intervals(judge, &run, &intervals);
    return judge_in_full(judge, &run, &intervals, is_accepted ? &claim : NULL, wrong);
}

void run_judge_free(struct run_judge *judge) {
    free(judge->precedents);
}
