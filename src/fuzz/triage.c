#include "fuzz/triage.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "problem/line.h"
#include "run/isolation.h"
#include "run/shrink.h"

// In the units of shrink_effort_of. Shrinking may spend the first sum at once, and then one unit
// for every two cases, which is under a third of the time.
enum { FIRST_EFFORT = 4000, CASES_FOR_A_UNIT = 2 };

// For one stage of one failure: within that budget, and beyond it.
enum { WHOLE_EFFORT = 900, LEAST_EFFORT = 150 };

// A known bug has a reproducer already, so it gets this part of either, and of the budget.
enum { KNOWN_DIVISOR = 3 };

enum { RECURRENCE_TRIES = 3 };

struct triage {
    struct fuzz *fuzz;
    struct finding *finding;
    int library; // that fails it
    bool is_stopped;
    struct error *error;
    const struct words *history; // of the job's worker that it failed in, or NULL
};

static int64_t budget_of(const struct fuzz *fuzz) {
    return FIRST_EFFORT + fuzz->cases / CASES_FOR_A_UNIT;
}

static int64_t most_effort_for(const struct fuzz *fuzz, const struct finding *finding) {
    const int divisor = *finding->result.deviation ? KNOWN_DIVISOR : 1;
    return (fuzz->shrink_effort < budget_of(fuzz) / divisor ? WHOLE_EFFORT : LEAST_EFFORT) /
           divisor;
}

// STATUS_COUNT if the run has to stop.
static enum status run_in(struct triage *triage, int library, const struct problem *problem,
                          struct result *result) {
    struct fuzz *fuzz = triage->fuzz;
    struct problem *copy = memory_new(1, sizeof *copy);
    struct text line = {0};
    *copy = *problem;
    fuzz_request_use_library(fuzz->request, library, copy);
    line_print(&line, copy, LINE_WHOLE);
    triage->is_stopped = triage->is_stopped ||
                         !supervisor_run(&fuzz->supervisor, copy, line.data, result, triage->error);
    text_free(&line);
    free(copy);
    if (triage->is_stopped)
        return STATUS_COUNT;
    fuzz->shrink_runs++;
    fuzz->shrink_effort += shrink_effort_of(result->outcome.status);
    return result->outcome.status;
}

// A failure that is new or fixed must stay so while it shrinks.
static bool keeps_change(void *context, const struct problem *candidate) {
    struct triage *triage = context;
    struct result result;
    const enum status status = run_in(triage, 1 - triage->library, candidate, &result);
    const enum status before = triage->finding->other_status;
    // A tiny case may have too few outputs to be trusted.
    return status == before || (status == STATUS_MISTRUSTED && before == STATUS_PASSED);
}

static void refresh_triggers(struct finding *finding) {
    triggers_free(&finding->triggers);
    triggers_find(&finding->triggers, &finding->problem, &finding->result);
}

static void shrink(struct triage *triage, bool keeps_sizes) {
    struct fuzz *fuzz = triage->fuzz;
    struct finding *finding = triage->finding;
    struct shrinking *shrinking = memory_new(1, sizeof *shrinking);
    *shrinking = (struct shrinking){
        .supervisor = &fuzz->supervisor,
        .problem = finding->problem,
        .result = finding->result,
        .most_effort = most_effort_for(fuzz, finding),
        .fixed_options = fuzz->request->fixed,
        .keeps_sizes = keeps_sizes,
        .mixes_crashes = true,
        .varies_environment = finding->problem.settings.environment.engine.kind == ENGINE_CPU,
        .accepts = finding->change ? keeps_change : NULL,
        .context = triage,
    };
    if (!triage->is_stopped && !shrink_case(shrinking, triage->error))
        triage->is_stopped = true;
    fuzz->shrink_runs += shrinking->attempts;
    fuzz->shrink_effort += shrinking->effort;
    finding->problem = shrinking->problem;
    finding->result = shrinking->result;
    refresh_triggers(finding);
    free(shrinking);
}

static void find_whether_it_recurs(struct triage *triage) {
    struct finding *finding = triage->finding;
    struct result annotated = finding->result;
    struct result alone;
    struct supervisor *supervisor = &triage->fuzz->supervisor;
    const struct words *history =
        triage->history ? triage->history
                        : supervisor_history(supervisor, &finding->problem.settings.environment);
    isolation_find_among(history, supervisor, &finding->problem, &annotated, &finding->causes);
    finding->recurs = false;
    for (int i = 0; i < RECURRENCE_TRIES && !finding->recurs && !triage->is_stopped; i++) {
        const enum status status = run_in(triage, triage->library, &finding->problem, &alone);
        finding->recurs = !triage->is_stopped && outcome_is_failure(status);
    }
    finding->result = finding->recurs ? alone : annotated;
    if (finding->recurs)
        words_free(&finding->causes);
}

// Options go first, since they often show that the failure is no new one, and cost few runs.
static struct finding *shrink_and_match(struct triage *triage) {
    const struct findings *findings = &triage->fuzz->findings;
    struct finding *finding = triage->finding;
    if (!*finding->result.deviation)
        find_whether_it_recurs(triage);
    if (finding->recurs && !(*finding->result.deviation && findings_find_same(findings, finding)))
        shrink(triage, true);
    struct finding *same = findings_find_same(findings, finding);
    if (same || !finding->recurs)
        return same;
    shrink(triage, false);
    return findings_find_same(findings, finding);
}

// Another bug may hide behind a finding whose triggers it shares. So such failures are shrunk too,
// but less and less often.
static struct finding *match_at_once(const struct fuzz *fuzz, const struct finding *finding) {
    if (*finding->result.deviation)
        return findings_find_same(&fuzz->findings, finding);
    struct finding *likely = findings_find_likely(&fuzz->findings, finding);
    const bool deserves_look = likely && fuzz->shrink_effort < budget_of(fuzz) &&
                               fuzz->cases % (1 + likely->occurrences / 8) == 0;
    return deserves_look ? NULL : likely;
}

// The first failure of a plug-in's bug may have been too small for a diagnosis, as with K = 1.
static bool says_more(const struct finding *finding, const struct finding *earlier) {
    return finding->problem.settings.environment.plugin[0] && finding->recurs &&
           *finding->result.check.diagnosis && !*earlier->result.check.diagnosis &&
           earlier->result.outcome.status == STATUS_FAILED;
}

static void replace_case(struct triage *triage, struct finding *earlier) {
    shrink(triage, false);
    earlier->problem = triage->finding->problem;
    earlier->result = triage->finding->result;
    refresh_triggers(earlier);
}

static bool record(struct triage *triage) {
    struct fuzz *fuzz = triage->fuzz;
    struct finding *finding = triage->finding;
    refresh_triggers(finding);
    struct finding *same = match_at_once(fuzz, finding);
    same = same ? same : shrink_and_match(triage);
    if (same) {
        if (says_more(finding, same))
            replace_case(triage, same);
        same->occurrences++;
        finding_free(finding);
        return !triage->is_stopped;
    }
    const struct device_info *device =
        triage->is_stopped
            ? NULL
            : supervisor_prepare(&fuzz->supervisor, &finding->problem.settings.environment,
                                 triage->error);
    finding->device = device ? *device : fuzz->devices[triage->library];
    findings_add(&fuzz->findings, finding);
    return device;
}

// A library may decline any odd mix of options, and no caller gets a wrong result from that. But a
// newer one should take what an older one runs.
static bool fails(const struct fuzz *fuzz, const struct result *results, int library) {
    const enum status status = results[library].outcome.status;
    if (outcome_is_refusal(status) && !fuzz->request->reports_refusals)
        return library == 1 && results[0].outcome.status == STATUS_PASSED;
    return outcome_is_failure(status);
}

bool triage_case(struct fuzz *fuzz, const struct problem *problem, const struct result *results,
                 const struct words *histories, struct error *error) {
    const int last = fuzz->request->libraries.count - 1;
    const bool first_fails = fails(fuzz, results, 0);
    const bool last_fails = fails(fuzz, results, last);
    if (!first_fails && !last_fails)
        return true;
    const int library = last_fails ? last : 0;
    struct finding *finding = memory_new(1, sizeof *finding);
    finding->problem = *problem;
    fuzz_request_use_library(fuzz->request, library, &finding->problem);
    finding->result = results[library];
    finding->change = last == 0      ? CHANGE_NONE
                      : !first_fails ? CHANGE_NEW
                      : !last_fails  ? CHANGE_FIXED
                                     : CHANGE_BOTH;
    finding->other_status = results[last - library].outcome.status;
    finding->recurs = true;
    finding->first_case = fuzz->cases;
    finding->occurrences = 1;
    return record(&(struct triage){fuzz, finding, library, false, error,
                                   histories ? &histories[library] : NULL});
}
