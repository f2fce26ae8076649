#include "compare/contest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "problem/line.h"

#define TURN_MS 4.0
#define SUSPICIOUS 2.5
// Of a case's --max-ms-per-prb, for each contender: its turns, and starting its processes.
#define CONTEST_SHARE 1.25

// A contender's own worker, which is stopped whenever it is not its turn.
struct lane {
    struct supervisor supervisor;
    bool is_timed, is_held;
    bool is_wanted; // in the next session
    double spent_ms;
    int64_t samples;
    double min_ms;
};

struct contest {
    struct contender *contenders;
    struct lane *lanes;
    int count;
    struct arithmetic limits; // of all kernels together, so that all get the same data
    struct error *error;
};

static bool goes_on(enum status status) {
    return status >= STATUS_EXECUTED && status <= STATUS_MISTRUSTED;
}

static void cut(struct contender *contender, struct result *result) {
    contender->is_cut = true;
    result->deviation[0] = '\0';
    result->is_reference_kernel = true;
    outcome_skip(
        &result->outcome, SKIP_UNBUILT,
        "one call of this reference kernel takes more than %.3g s; set --timeout to wait for it",
        contender->patience_s);
}

// `is_again` leaves out the check.
static bool ask(struct contest *contest, struct contender *contender, struct supervisor *supervisor,
                struct request request, bool is_again, struct result *result) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text line = {0};
    *problem = contender->problem;
    const bool is_impatient = contender->patience_s > 0 && problem->settings.timeout_s == 0;
    if (is_again && problem->settings.mode == MODE_CHECK_TIME)
        problem->settings.mode = MODE_TIME;
    if (request.kind != REQUEST_TURN)
        line_print(&line, problem, LINE_WHOLE);
    if (is_impatient)
        problem->settings.timeout_s = (float)contender->patience_s;
    const struct device_info *device =
        supervisor_ask(supervisor, problem, text_string(&line), request, result, contest->error);
    if (device)
        contender->device = *device;
    if (device && is_impatient && result->outcome.status == STATUS_TIMEOUT)
        cut(contender, result);
    supervisor_freeze(supervisor);
    text_free(&line);
    free(problem);
    return device;
}

// What goes wrong after the check replaces its verdict.
static void note_ending(struct contender *contender, struct lane *lane,
                        const struct result *later) {
    if (goes_on(later->outcome.status))
        return;
    contender->result.outcome = later->outcome;
    text_copy(contender->result.deviation, sizeof contender->result.deviation, later->deviation);
    memset(contender->turns_ms, 0, sizeof contender->turns_ms);
    memset(contender->clean_turns_ms, 0, sizeof contender->clean_turns_ms);
    lane->is_timed = lane->is_held = false;
}

static bool hold(struct contest *contest, int index, bool is_again) {
    struct contender *contender = &contest->contenders[index];
    struct lane *lane = &contest->lanes[index];
    struct result result;
    const struct request request = {contender->is_scalar ? REQUEST_HOLD_SCALAR : REQUEST_HOLD};
    if (!ask(contest, contender, &lane->supervisor, request, is_again, &result))
        return false;
    if (!is_again)
        contender->result = result;
    lane->is_timed = lane->is_held = true;
    note_ending(contender, lane, &result);
    contest->limits.sums_pairs_in_16_bits |= result.limits.sums_pairs_in_16_bits;
    contest->limits.halves_weights |= result.limits.halves_weights;
    return true;
}

static bool has_time_left(const struct contest *contest, int index) {
    const struct lane *lane = &contest->lanes[index];
    const struct settings *settings = &contest->contenders[index].problem.settings;
    return lane->is_timed && (!lane->samples || lane->spent_ms < (double)settings->budget_ms);
}

static bool take_turn(struct contest *contest, int index, int round) {
    struct contender *contender = &contest->contenders[index];
    struct lane *lane = &contest->lanes[index];
    struct result result;
    const struct request request = {REQUEST_TURN, 0, TURN_MS, contest->limits};
    // A turn that was disturbed, or far slower than the contender's best call, gets one more try.
    for (int tries = 0; tries < 2; tries++) {
        if (!ask(contest, contender, &lane->supervisor, request, true, &result))
            return false;
        note_ending(contender, lane, &result);
        if (!lane->is_held)
            return true;
        lane->min_ms =
            lane->min_ms > 0 ? fmin(lane->min_ms, result.timing.min_ms) : result.timing.min_ms;
        lane->spent_ms += contender->is_scalar ? result.elapsed_ms
                                               : fmax(result.elapsed_ms, result.timing.median_ms);
        if ((!result.timing.is_disturbed && result.timing.median_ms < SUSPICIOUS * lane->min_ms) ||
            !has_time_left(contest, index))
            break;
    }
    contender->turns_ms[round] = result.timing.median_ms;
    contender->clean_turns_ms[round] = result.timing.is_disturbed ? 0 : result.timing.median_ms;
    contender->result.timing.calls_per_sample = result.timing.calls_per_sample;
    lane->samples += result.timing.samples;
    return true;
}

static bool run_round(struct contest *contest, int round, uint64_t key) {
    int *order = memory_new((size_t)contest->count, sizeof *order);
    for (int i = 0; i < contest->count; i++) {
        const int64_t place = random_below(random_key(key, (uint64_t)round), (uint64_t)i, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    bool ok = true;
    for (int i = 0; ok && i < contest->count; i++) {
        if (contest->lanes[order[i]].is_held && has_time_left(contest, order[i]))
            ok = take_turn(contest, order[i], round);
    }
    free(order);
    return ok;
}

// Disturbed turns are left out, unless they are most. Then no verdict is safe, except against a
// kernel that was cut off after many seconds.
static struct comparison compare_turns(const struct contender *own, const struct contender *base) {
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

// Returns whether any contender could still gain from another session.
static bool compare_with_bases(struct contest *contest) {
    struct contender *contenders = contest->contenders;
    int first = -1;
    bool is_open = false;
    for (int i = 0; i < contest->count; i++) {
        struct contender *contender = &contenders[i];
        struct lane *lane = &contest->lanes[i];
        if (contender->is_cut)
            contender->turns_ms[0] = 1000 * contender->patience_s;
        // Where a base has no time, the first that has one stands in.
        if (first >= 0 && contenders[contender->base].turns_ms[0] == 0 && !contender->keeps_base)
            contender->base = first;
        first = first < 0 && contender->turns_ms[0] > 0 ? i : first;
        if (i != contender->base)
            contender->comparison = compare_turns(contender, &contenders[contender->base]);
        lane->is_wanted = i != contender->base && !contender->is_scalar &&
                          !contender->comparison.is_settled && has_time_left(contest, i) &&
                          has_time_left(contest, contender->base);
        contest->lanes[contender->base].is_wanted |= lane->is_wanted;
        is_open = is_open || lane->is_wanted;
    }
    return is_open;
}

static bool run_session(struct contest *contest, int session) {
    const uint64_t key = (uint64_t)clock_now_ns();
    bool ok = true;
    for (int i = 0; ok && i < contest->count; i++) {
        if (contest->lanes[i].is_timed && (session == 0 || contest->lanes[i].is_wanted))
            ok = hold(contest, i, session > 0);
    }
    for (int round = 0; ok && round < SESSION_ROUNDS; round++)
        ok = run_round(contest, session * SESSION_ROUNDS + round, key);
    for (int i = 0; i < contest->count; i++) {
        supervisor_stop(&contest->lanes[i].supervisor);
        contest->lanes[i].is_held = false;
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
static void sum_up(struct contender *contender, const struct lane *lane) {
    double turns_ms[MOST_ROUNDS];
    double clean_ms[MOST_ROUNDS];
    const int count = gather_turns(contender->turns_ms, turns_ms);
    const int clean = gather_turns(contender->clean_turns_ms, clean_ms);
    if (contender->is_done)
        return;
    struct timing *timing = &contender->result.timing;
    const int64_t calls_per_sample = timing->calls_per_sample;
    *timing = (struct timing){0};
    if (!count || contender->is_cut)
        return;
    const bool is_disturbed = 2 * clean < count;
    *timing =
        statistics_summarize(is_disturbed ? turns_ms : clean_ms, is_disturbed ? count : clean);
    timing->is_disturbed = is_disturbed;
    timing->samples = lane->samples;
    timing->calls_per_sample = calls_per_sample;
    timing->min_ms = lane->min_ms;
}

bool contest_run(struct contender *contenders, int count, struct supervisor *supervisor,
                 struct error *error) {
    struct contest contest = {contenders, memory_new((size_t)count, sizeof(struct lane)), count,
                              .error = error};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        contest.lanes[i].is_timed = !contenders[i].is_done && problem_times(&contenders[i].problem);
        if (!contenders[i].is_done && !contest.lanes[i].is_timed)
            ok = ask(&contest, &contenders[i], supervisor, (struct request){REQUEST_RUN}, false,
                     &contenders[i].result);
    }
    supervisor_freeze(supervisor);

    const double budget_ms = CONTEST_SHARE * count * (double)contenders->problem.settings.budget_ms;
    int64_t start = clock_now_ns();
    for (int session = 0; ok && session < MOST_SESSIONS; session++) {
        const int64_t session_start = clock_now_ns();
        ok = run_session(&contest, session);
        // The first session has the checks in it, and may be long without leaving too few.
        if (session == 0 && clock_ms_since(start) > budget_ms / 3)
            start = clock_now_ns() - (int64_t)(budget_ms / 3 * 1e6);
        const double next_ms = session ? clock_ms_since(session_start) : 0;
        if (!compare_with_bases(&contest) || clock_ms_since(start) + next_ms > budget_ms)
            break;
    }
    for (int i = 0; i < count; i++)
        sum_up(&contenders[i], &contest.lanes[i]);
    free(contest.lanes);
    return ok;
}
