// Findings on data that moves: reorders, and weights that come from memory.
#include <string.h>

#include "base/number.h"
#include "report/replay/coverage.h"
#include "report/replay/finding.h"
#include "results/field.h"

// Cold weights explain nothing unless they cost at least this factor.
#define LEAST_COLD_COST 1.5

struct cold_group {
    struct group group;
    // At the medians, of the calls that were timed with cold weights.
    int64_t calls;
    double logged_ms, cold_ms, warm_ms;
    bool is_disturbed;
};

struct weights {
    struct group repacking, recurring, unclear, once;
    struct cold_group too_large, slower;
};

static void take_cold(struct cold_group *cold, const json_t *entry) {
    const bool is_all_cold = field_get(entry, "settings.cold-cache");
    const double cold_ms = field_number(entry, is_all_cold ? "time.median_ms" : "time.cold_ms");
    const double warm_ms = is_all_cold ? 0 : field_number(entry, "time.median_ms");
    const double logged_ms = field_number(entry, "logged.median_ms");
    const int64_t calls = number_min(field_integer(entry, "calls"), INT32_MAX);
    json_t *example = group_add_case(&cold->group, entry, NULL);
    struct text note = {0};
    if (!(cold_ms > 0))
        return;
    if (logged_ms >= 0)
        phrases_add_time(&note, "", logged_ms, " in the log; ");
    phrases_add_time(&note, "here ", cold_ms, " cold");
    if (warm_ms > 0)
        phrases_add_time(&note, " and ", warm_ms, " warm");
    finding_add_note(example, &note);
    cold->calls += number_max(calls, 0);
    cold->logged_ms += (double)calls * logged_ms;
    cold->cold_ms += (double)calls * cold_ms;
    cold->warm_ms += (double)calls * warm_ms;
    cold->is_disturbed |= json_is_true(field_get(entry, "time.cold_disturbed"));
}

static void take(const json_t *entry, void *context) {
    struct weights *weights = context;
    if (field_get(entry, "logged.cold_weights"))
        take_cold(&weights->too_large, entry);
    else if (field_number(entry, "time.cold_ms") >
             LEAST_COLD_COST * field_number(entry, "time.median_ms"))
        take_cold(&weights->slower, entry);
    // Creations say nothing of how often a primitive runs.
    if (strcmp(field_text(entry, "logged.primitive"), "reorder") != 0 ||
        field_get(entry, "logged.creation") || field_get(entry, "logged.never_ran"))
        return;
    if (field_get(entry, "logged.may_recur"))
        group_add_case(&weights->unclear, entry, NULL);
    else if (!field_get(entry, "logged.recurs"))
        phrases_count(&weights->once.portion, entry);
    else
        group_add_case(field_get(entry, "logged.packs_weights") ? &weights->repacking
                                                                : &weights->recurring,
                       entry, NULL);
}

static void add_cold_times(struct text *advice, const struct cold_group *cold) {
    if (!cold->calls) {
        text_add(advice, " --cold-cache=wei times them as they are in the model.");
        return;
    }
    text_add(advice, cold->warm_ms > 0 ? " With cold weights (--cold-cache=wei), " : " Cold, ");
    phrases_add_count(advice, cold->calls, "call");
    phrases_add_time(advice, cold->calls == 1 ? " takes " : " take ", cold->cold_ms, " here");
    if (cold->warm_ms > 0)
        phrases_add_time(advice, ", against ", cold->warm_ms, " with warm ones");
    if (cold->logged_ms > 0)
        phrases_add_time(advice, cold->warm_ms > 0 ? " and " : ", against ", cold->logged_ms,
                         " in the log");
    text_add(advice, cold->is_disturbed ? "; some cold times were disturbed." : ".");
}

static void report_cold(json_t *findings, struct weights *weights, const json_t *sizes) {
    const double pass_bytes = field_number(sizes, "pass_bytes");
    const double shared_bytes = field_number(sizes, "shared_bytes");
    const double cache_bytes = field_number(sizes, "cache_bytes");
    struct text advice = {0};
    if (sizes)
        text_printf(&advice, " A pass reads %s of them.", number_size_text(pass_bytes).text);
    if (cache_bytes > 0)
        text_printf(&advice, " This machine's largest cache has %s.",
                    number_size_text(cache_bytes).text);
    if (shared_bytes < pass_bytes)
        text_printf(&advice,
                    " Equal calls are taken for different layers; if they share their "
                    "weights, a pass reads %s%s.",
                    number_size_text(shared_bytes).text,
                    shared_bytes <= cache_bytes ? ", which would fit" : "");
    add_cold_times(&advice, &weights->too_large);
    group_report(findings, "cold-weights", "Weights that cannot stay in the cache",
                 &weights->too_large.group, advice.data);
    text_clear(&advice);
    text_add(&advice, " Their weights may not have been in the cache.");
    add_cold_times(&advice, &weights->slower);
    group_report(findings, "slower-in-log", "Calls that take over twice as long in the log as here",
                 &weights->slower.group, advice.data);
    text_free(&advice);
}

void finding_of_weights(json_t *findings, struct document *document) {
    struct weights weights = {0};
    coverage_visit(document, take, &weights);
    const bool repacks = weights.repacking.portion.cases;
    const struct portion once = weights.once.portion;
    report_cold(findings, &weights, field_get(document->head, "log.weights"));
    group_report(findings, "repacked-weights", "Weights that are repacked on every call",
                 &weights.repacking,
                 field_get(document->head, "log.trains")
                     ? " The log has backward passes: weights that are trained change with each "
                       "step, and cannot be packed just once."
                     : " Constant weights need that only once: freeze the model, or prepack them "
                       "in the layout that the kernel takes.");
    group_report(findings, "recurring-reorders",
                 repacks ? "Other reorders that recur" : "Reorders that recur", &weights.recurring,
                 "");
    group_report(findings, "equal-reorders", "Equal reorders", &weights.unclear,
                 " They may be different layers of one shape, each done once, or be done on every "
                 "pass. A log with the ops of three passes or more would tell.");
    group_report(findings, "single-reorders", "Reorders that are done once", &weights.once,
                 once.calls > once.cases
                     ? " Equal ones are taken for different layers of one shape, each packed once."
                     : "");
}
