#include "compare/paired_timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "problem/line.h"

#define TURN_MS 4.0
#define SUSPICIOUS 2.5
// Of a case's --max-ms-per-prb, for each variant: its turns, and starting its processes.
#define PAIRED_TIMING_SHARE 1.25
#define VERIFY_SHARE 0.02

// A variant's own worker, which is stopped whenever it is not its turn.
struct lane {
    struct supervisor supervisor;
    bool is_timed, is_held;
    bool is_wanted; // in the next session
    double spent_ms, verify_ms;
    int64_t samples;
    double min_ms;
};

struct paired_timing {
    struct variant *variants;
    struct lane *lanes;
    int count;
    struct arithmetic limits; // of all kernels together, so that all get the same data
    struct error *error;
};

static bool goes_on(enum status status) {
    return status >= STATUS_EXECUTED && status <= STATUS_MISTRUSTED;
}

static void cut(struct variant *variant, struct result *result) {
    variant->is_cut = true;
    result->deviation[0] = '\0';
    result->is_reference_kernel = true;
    outcome_skip(
        &result->outcome, SKIP_OWN_LIMIT,
        "one call of this reference kernel takes more than %.3g s; set --timeout to wait for it",
        variant->patience_s);
}

// `is_again` leaves out the check.
static bool ask(struct paired_timing *pairing, struct variant *variant,
                struct supervisor *supervisor, struct request request, bool is_again,
                struct result *result) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text line = {0};
    *problem = variant->problem;
    const bool is_impatient = variant->patience_s > 0 && problem->settings.timeout_s == 0;
    if (is_again && problem->settings.mode == MODE_CHECK_TIME)
        problem->settings.mode = MODE_TIME;
    if (request.kind != REQUEST_TURN)
        line_print(&line, problem, LINE_WHOLE);
    if (is_impatient)
        problem->settings.timeout_s = (float)variant->patience_s;
    const struct device_info *device =
        supervisor_ask(supervisor, problem, text_string(&line), request, result, pairing->error);
    if (device)
        variant->device = *device;
    if (device && is_impatient && result->outcome.status == STATUS_TIMEOUT)
        cut(variant, result);
    supervisor_freeze(supervisor);
    text_free(&line);
    free(problem);
    return device;
}

// What goes wrong after the check replaces its verdict.
static void note_ending(struct variant *variant, struct lane *lane, const struct result *later) {
    if (goes_on(later->outcome.status))
        return;
    variant->result.outcome = later->outcome;
    text_copy(variant->result.deviation, sizeof variant->result.deviation, later->deviation);
    memset(variant->turns_ms, 0, sizeof variant->turns_ms);
    memset(variant->clean_turns_ms, 0, sizeof variant->clean_turns_ms);
    lane->is_timed = lane->is_held = false;
}

static bool hold(struct paired_timing *pairing, int index, bool is_again) {
    struct variant *variant = &pairing->variants[index];
    struct lane *lane = &pairing->lanes[index];
    struct result result;
    const struct request request = {variant->is_scalar ? REQUEST_HOLD_SCALAR : REQUEST_HOLD};
    if (!ask(pairing, variant, &lane->supervisor, request, is_again, &result))
        return false;
    if (!is_again)
        variant->result = result;
    lane->is_timed = lane->is_held = true;
    note_ending(variant, lane, &result);
    pairing->limits.sums_pairs_in_16_bits |= result.limits.sums_pairs_in_16_bits;
    pairing->limits.halves_weights |= result.limits.halves_weights;
    return true;
}

static bool has_time_left(const struct paired_timing *pairing, int index) {
    const struct lane *lane = &pairing->lanes[index];
    const struct settings *settings = &pairing->variants[index].problem.settings;
    return lane->is_timed && (!lane->samples || lane->spent_ms < (double)settings->budget_ms);
}

static bool take_turn(struct paired_timing *pairing, int index, int round) {
    struct variant *variant = &pairing->variants[index];
    struct lane *lane = &pairing->lanes[index];
    struct result result;
    const struct request request = {REQUEST_TURN, 0, TURN_MS, pairing->limits};
    // A turn that was disturbed, or far slower than the variant's best call, gets one more try.
    for (int tries = 0; tries < 2; tries++) {
        if (!ask(pairing, variant, &lane->supervisor, request, true, &result))
            return false;
        note_ending(variant, lane, &result);
        if (!lane->is_held)
            return true;
        lane->min_ms =
            lane->min_ms > 0 ? fmin(lane->min_ms, result.timing.min_ms) : result.timing.min_ms;
        lane->spent_ms += variant->is_scalar ? result.elapsed_ms
                                             : fmax(result.elapsed_ms, result.timing.median_ms);
        if ((!result.timing.is_disturbed && result.timing.median_ms < SUSPICIOUS * lane->min_ms) ||
            !has_time_left(pairing, index))
            break;
    }
    variant->turns_ms[round] = result.timing.median_ms;
    variant->clean_turns_ms[round] = result.timing.is_disturbed ? 0 : result.timing.median_ms;
    variant->result.timing.calls_per_sample = result.timing.calls_per_sample;
    variant->result.busy_cores = fmax(variant->result.busy_cores, result.busy_cores);
    lane->samples += result.timing.samples;
    return true;
}

// A plug-in is checked again after each session's turns, or only after the first if that is slow.
static bool verify(struct paired_timing *pairing, int index) {
    struct variant *variant = &pairing->variants[index];
    struct lane *lane = &pairing->lanes[index];
    const struct settings *settings = &variant->problem.settings;
    struct check_result *check = &variant->result.check;
    struct result result;
    if (!lane->is_held || variant->is_scalar || !settings->environment.plugin[0] ||
        lane->verify_ms > VERIFY_SHARE * (double)settings->budget_ms)
        return true;
    if (!ask(pairing, variant, &lane->supervisor, (struct request){REQUEST_TURN, .verifies = true},
             true, &result))
        return false;
    lane->verify_ms = result.elapsed_ms;
    note_ending(variant, lane, &result);
    if (result.check.errors || !check->passes)
        *check = result.check;
    else if (*result.check.note)
        text_copy(check->note, sizeof check->note, result.check.note);
    return true;
}

static bool run_round(struct paired_timing *pairing, int round, uint64_t key) {
    int *order = memory_new((size_t)pairing->count, sizeof *order);
    for (int i = 0; i < pairing->count; i++) {
        const int64_t place = random_below(random_key(key, (uint64_t)round), (uint64_t)i, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    bool ok = true;
    for (int i = 0; ok && i < pairing->count; i++) {
        if (pairing->lanes[order[i]].is_held && has_time_left(pairing, order[i]))
            ok = take_turn(pairing, order[i], round);
    }
    free(order);
    return ok;
}

// Disturbed turns are left out, unless they are most. Then no verdict is safe, except against a
// kernel that was cut off after many seconds.
static struct comparison compare_turns(const struct variant *own, const struct variant *base) {
    const struct comparison clean = pairs_compare(own->clean_turns_ms, base->clean_turns_ms);
    struct comparison all = pairs_compare(own->turns_ms, base->turns_ms);
    if (own->is_cut || base->is_cut)
        return all;
    if (2 * clean.pairs >= all.pairs)
        return clean;
    all.verdict = VERDICT_UNCLEAR;
    all.is_disturbed = true;
    all.is_settled = false;
    return all;
}

// Returns whether any variant could still gain from another session.
static bool compare_with_bases(struct paired_timing *pairing) {
    struct variant *variants = pairing->variants;
    int first = -1;
    bool is_open = false;
    for (int i = 0; i < pairing->count; i++) {
        struct variant *variant = &variants[i];
        struct lane *lane = &pairing->lanes[i];
        if (variant->is_cut)
            variant->turns_ms[0] = 1000 * variant->patience_s;
        // Where a base has no time, the first that has one stands in.
        if (first >= 0 && variants[variant->base].turns_ms[0] == 0 && !variant->keeps_base)
            variant->base = first;
        first = first < 0 && variant->turns_ms[0] > 0 ? i : first;
        if (i != variant->base)
            variant->comparison = compare_turns(variant, &variants[variant->base]);
        lane->is_wanted = i != variant->base && !variant->is_scalar &&
                          !variant->comparison.is_settled && has_time_left(pairing, i) &&
                          has_time_left(pairing, variant->base);
        pairing->lanes[variant->base].is_wanted |= lane->is_wanted;
        is_open = is_open || lane->is_wanted;
    }
    return is_open;
}

static bool run_session(struct paired_timing *pairing, int session) {
    const uint64_t key = (uint64_t)clock_now_ns();
    bool ok = true;
    for (int i = 0; ok && i < pairing->count; i++) {
        if (pairing->lanes[i].is_timed && (session == 0 || pairing->lanes[i].is_wanted))
            ok = hold(pairing, i, session > 0);
    }
    for (int round = 0; ok && round < SESSION_ROUNDS; round++)
        ok = run_round(pairing, session * SESSION_ROUNDS + round, key);
    for (int i = 0; i < pairing->count; i++) {
        ok = ok && verify(pairing, i);
        supervisor_stop(&pairing->lanes[i].supervisor);
        pairing->lanes[i].is_held = false;
    }
    return ok;
}

static int gather_turns(const double rounds_ms[MOST_ROUNDS], double turns_ms[MOST_ROUNDS]) {
    int count = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (rounds_ms[round] > 0)
            turns_ms[count++] = rounds_ms[round];
    }
    return count;
}

// The median and its interval are those of the turns.
static void sum_up(struct variant *variant, const struct lane *lane) {
    double turns_ms[MOST_ROUNDS];
    double clean_ms[MOST_ROUNDS];
    const int count = gather_turns(variant->turns_ms, turns_ms);
    const int clean = gather_turns(variant->clean_turns_ms, clean_ms);
    if (variant->is_done)
        return;
    struct timing *timing = &variant->result.timing;
    const int64_t calls_per_sample = timing->calls_per_sample;
    *timing = (struct timing){0};
    if (!count || variant->is_cut)
        return;
    const bool is_disturbed = 2 * clean < count;
    *timing =
        statistics_summarize(is_disturbed ? turns_ms : clean_ms, is_disturbed ? count : clean);
    timing->is_disturbed = is_disturbed;
    timing->samples = lane->samples;
    timing->calls_per_sample = calls_per_sample;
    timing->min_ms = lane->min_ms;
}

bool paired_timing_run(struct variant *variants, int count, struct supervisor *supervisor,
                       struct error *error) {
    struct paired_timing pairing = {variants, memory_new((size_t)count, sizeof(struct lane)), count,
                                    .error = error};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        pairing.lanes[i].is_timed = !variants[i].is_done && problem_times(&variants[i].problem);
        if (!variants[i].is_done && !pairing.lanes[i].is_timed)
            ok = ask(&pairing, &variants[i], supervisor, (struct request){REQUEST_RUN}, false,
                     &variants[i].result);
    }
    supervisor_freeze(supervisor);

    const double budget_ms =
        PAIRED_TIMING_SHARE * count * (double)variants->problem.settings.budget_ms;
    int64_t start = clock_now_ns();
    for (int session = 0; ok && session < MOST_SESSIONS; session++) {
        const int64_t session_start = clock_now_ns();
        ok = run_session(&pairing, session);
        // The first session has the checks in it, and may be long without leaving too few.
        if (session == 0 && clock_ms_since(start) > budget_ms / 3)
            start = clock_now_ns() - (int64_t)(budget_ms / 3 * 1e6);
        const double next_ms = session ? clock_ms_since(session_start) : 0;
        if (!compare_with_bases(&pairing) || clock_ms_since(start) + next_ms > budget_ms)
            break;
    }
    for (int i = 0; i < count; i++)
        sum_up(&variants[i], &pairing.lanes[i]);
    free(pairing.lanes);
    return ok;
}
