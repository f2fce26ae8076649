#include "gate/remeasure.h"

#include <poll.h>
#include <stdlib.h>

#include "gate/baseline.h"
#include "gate/expect.h"
#include "input/args/run_options.h"
#include "problem/line.h"
#include "run/interrupt.h"

// A shared machine stays in a slow or a fast state for seconds, so rounds are spread over several.
enum { ROUNDS = 9, ROUND_MS = 1300 };

bool remeasure_case(struct supervisor *supervisor, const struct problem *problem,
                    struct result *result, struct error *error) {
    struct problem *timed = memory_new(1, sizeof *timed);
    struct text line = {0};
    *timed = *problem;
    timed->settings.save_packed[0] = '\0';
    if (timed->settings.mode == MODE_CHECK_TIME)
        timed->settings.mode = MODE_TIME;
    line_print(&line, timed, LINE_WHOLE);
    const struct request request = {REQUEST_RUN, .only_median = true};
    const bool ok = supervisor_ask(supervisor, timed, line.data, request, result, error);
    text_free(&line);
    free(timed);
    return ok;
}

static void wait_out_round(int64_t start_ns) {
    const int left_ms = ROUND_MS - (int)clock_ms_since(start_ns);
    if (left_ms > 0)
        poll(&(struct pollfd){interrupt_descriptor(), POLLIN, 0}, 1, left_ms);
}

// Measures each of `left` once, and keeps there those that are still in doubt.
static bool run_round(const struct remeasurement *job, int *left, int *count, int *done,
                      struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result result;
    bool ok = true;
    int kept = 0;
    for (int i = 0; ok && i < *count; i++) {
        suite_get(job->suite, left[i], problem);
        if (job->announce)
            job->announce((*done)++, job->suite->cases[left[i]].line);
        ok = remeasure_case(job->supervisor, problem, &result, error);
        json_t *entry = document_get(job->document, left[i]);
        if (ok && outcome_is_failure(result.outcome.status))
            baseline_add_failure(entry, &result.outcome);
        else if (ok && result.timing.samples)
            baseline_add_measurement(entry, &result);
        document_replace(job->document, left[i], entry);
        if (baseline_suspects(entry) && !baseline_needs_no_more(entry))
            left[kept++] = left[i];
        json_decref(entry);
    }
    *count = kept;
    free(problem);
    return ok;
}

bool remeasure_suspects(const struct remeasurement *job, struct error *error) {
    int *left = memory_new((size_t)job->count + 1, sizeof *left);
    int count = job->count;
    int done = 0;
    for (int i = 0; i < count; i++)
        left[i] = job->suspects[i];
    bool ok = true;
    for (int round = 0; ok && count && round < ROUNDS; round++) {
        const int64_t start = clock_now_ns();
        // A new worker has its memory in other places, which can matter as much as the moment.
        supervisor_stop(job->supervisor);
        ok = run_round(job, left, &count, &done, error);
        if (ok && count && round + 1 < ROUNDS)
            wait_out_round(start);
    }
    for (int i = 0; ok && i < job->count; i++) {
        json_t *entry = document_get(job->document, job->suspects[i]);
        baseline_settle(entry);
        expect_apply_unclear(
            entry, run_options_fail_on(job->suite, job->suite->cases[job->suspects[i]].annotation));
        document_replace(job->document, job->suspects[i], entry);
        json_decref(entry);
    }
    free(left);
    return ok;
}
