#include "gate/overlap.h"

#include <stdlib.h>

#include "results/field.h"

// Counts of the cases that both sides have.
struct overlap {
    int matched;
    int ran_before, ran_in_both;
    int timed_in_both;
    int timed_only_now; // although nothing kept the baseline from timing them
};

static bool has_run(enum status status) {
    return status != STATUS_LISTED && status != STATUS_SKIPPED;
}

static void count(struct overlap *overlap, enum status earlier, bool was_timed, int plan) {
    overlap->matched++;
    overlap->ran_before += has_run(earlier);
    overlap->ran_in_both += has_run(earlier) && plan & CASE_RUNS;
    overlap->timed_in_both += was_timed && plan & CASE_IS_TIMED;
    overlap->timed_only_now += !was_timed && earlier < STATUS_SKIPPED && plan & CASE_IS_TIMED;
}

static const char *fault_of_baseline(const struct overlap *overlap) {
    if (!overlap->matched)
        return "no case of this run is in the baseline";
    if (overlap->timed_only_now && !overlap->timed_in_both)
        return "the baseline has no times for the cases that this run times";
    return overlap->ran_before ? NULL : "the baseline only listed or skipped this run's cases";
}

bool overlap_check_list(const struct baseline *baseline, const struct suite *suite,
                        struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct lookup unsharded = {0};
    struct text id = {0};
    struct overlap overlap = {0};
    for (int i = 0; !suite->shard.count && i < suite->count; i++) {
        suite_get(suite, i, problem);
        text_clear(&id);
        suite_print_id(&id, problem, suite->cases[i].repeat);
        *lookup_at(&unsharded, id.data) = suite_plan_of(problem);
    }
    for (int i = 0; i < baseline->count; i++) {
        const struct earlier_case *earlier = &baseline->cases[i];
        const int plan = lookup_get(suite->shard.count ? &suite->sharded : &unsharded, earlier->id);
        if (plan)
            count(&overlap, earlier->status, earlier->median_ms > 0, plan);
    }
    const char *fault = fault_of_baseline(&overlap);
    if (!fault && !overlap.ran_in_both)
        fault = "this run only lists the baseline's cases";
    if (fault)
        error_set(error, "--baseline=%s: nothing could be compared, since %s", baseline->path,
                  fault);
    if (!overlap.matched && baseline->count && id.length)
        text_append(error->message, sizeof error->message,
                    "; it has ids such as '%.200s', and this run '%.200s'",
                    baseline->cases[baseline->count - 1].id, id.data);
    text_free(&id);
    lookup_free(&unsharded);
    free(problem);
    return !fault;
}

bool overlap_conclude(struct document *document) {
    struct overlap overlap = {0};
    json_t *summary = field_get(document->head, "baseline");
    if (!summary || field_integer(document->head, "shard.count") > 1 ||
        json_is_true(field_get(document->head, "partial")))
        return true;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        enum status earlier = STATUS_COUNT;
        if (outcome_parse_status(field_text(entry, "baseline.status"), &earlier,
                                 &(struct error){""}))
            count(&overlap, earlier, field_get(entry, "baseline.median_ms"),
                  (has_run(entry_status(entry)) ? CASE_RUNS : 0) |
                      (field_get(entry, "time.median_ms") ? CASE_IS_TIMED : 0));
        json_decref(entry);
    }
    const char *fault = fault_of_baseline(&overlap);
    char failure[160];
    text_format(failure, sizeof failure, "nothing was compared, since %s",
                fault ? fault : "no case that ran in the baseline ran now");
    if (fault || !overlap.ran_in_both)
        field_set_text(summary, "failure", failure);
    return !fault;
}
