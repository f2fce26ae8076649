#include "measure/pairs.h"

#include <math.h>

#include "measure/statistics.h"

#define OBVIOUS 10.0      // no more precision is worth another session
#define SURELY_SAME 1.035 // an interval that reaches further may yet turn out slower or faster

const char *pairs_verdict_name(enum verdict verdict) {
    static const char *const names[] = {"", "same", "faster", "slower", "unclear"};
    return names[verdict];
}

// How much wider than its data an interval must be, where there is too little data to hold one.
static double allowance(int pairs, int sessions) {
    static const double by_pairs[] = {0, 1.5, 1.3, 1.2, 1.15, 1.15};
    static const double by_sessions[] = {0, 1.15, 1.03};
    return pairs < 6 ? by_pairs[pairs] : sessions < 3 ? by_sessions[sessions] : 1;
}

// The smaller a difference is, the more easily a few lucky processes could feign it.
static int sessions_for_difference(double least_ratio) {
    return least_ratio > OBVIOUS ? 1 : least_ratio > 1.5 ? 3 : least_ratio > SURELY_SAME ? 4 : 6;
}

struct comparison pairs_compare(const double times[MOST_ROUNDS], const double base[MOST_ROUNDS]) {
    double ratios[MOST_ROUNDS];
    double medians[MOST_SESSIONS];
    int pairs = 0;
    int sessions = 0;
    for (int start = 0; start < MOST_ROUNDS; start += SESSION_ROUNDS) {
        const int first = pairs;
        for (int round = start; round < start + SESSION_ROUNDS; round++) {
            if (times[round] > 0 && base[round] > 0)
                ratios[pairs++] = times[round] / base[round];
        }
        if (pairs > first)
            medians[sessions++] = statistics_summarize(ratios + first, pairs - first).median_ms;
    }
    if (!pairs)
        return (struct comparison){VERDICT_NONE, .is_settled = true};

    // The interval holds that of the median over rounds, and that over sessions.
    const struct timing by_round = statistics_summarize(ratios, pairs);
    const struct timing by_session = statistics_summarize(medians, sessions);
    const double wider = allowance(pairs, sessions);
    struct comparison result = {VERDICT_UNCLEAR, by_round.median_ms,
                                fmin(by_round.low_ms, by_session.low_ms) / wider,
                                fmax(by_round.high_ms, by_session.high_ms) * wider, pairs};
    if (result.low > LEAST_DIFFERENCE)
        result.verdict = VERDICT_SLOWER;
    else if (result.high < 1 / LEAST_DIFFERENCE)
        result.verdict = VERDICT_FASTER;
    else if (result.high < SAME_WITHIN && result.low > 1 / SAME_WITHIN)
        result.verdict = VERDICT_SAME;
    const bool differs = result.verdict == VERDICT_SLOWER || result.verdict == VERDICT_FASTER;
    const double nearest = fmax(result.low, 1 / result.high); // the end that is closer to 1
    const bool is_surely_same = result.high < SURELY_SAME && result.low > 1 / SURELY_SAME;
    result.is_settled = (differs && sessions >= sessions_for_difference(nearest)) ||
                        (!differs && is_surely_same && sessions >= 2);
    return result;
}
