#include "gate/baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "input/normalize.h"
#include "measure/contention.h"
#include "results/field.h"
#include "results/settings.h"
#include "results/stored.h"

// On a shared host, waking and joining threads costs up to this much more at one time than at
// another, and stays so for many seconds. An interval from one moment does not show that.
#define JITTER_MS 0.02

// The end of an interval, or the median where there is none.
static double end_of(const json_t *entry, const char *path) {
    const double end = field_number(entry, path);
    return isnan(end) ? field_number(entry, "time.median_ms") : end;
}

// A release that lacked a driver or an option made an id of the options as they were typed. With
// it, the same case has a canonical id.
static char *todays_id(const json_t *entry) {
    char *id = memory_copy_string(field_text(entry, "id"));
    const char *repeat = strstr(id, " #");
    if (!strstr(field_text(entry, "reason"), "there is no --") &&
        !text_ends_with(field_text(entry, "reason"), " is not supported"))
        return id;
    struct text line = {0};
    struct problem problem;
    text_printf(&line, "%.*s", (int)(repeat ? (size_t)(repeat - id) : strlen(id)), id);
    if (suite_parse_line(line.data, &problem, &(struct error){0})) {
        struct suite warnings = {0};
        normalize_case(&problem, &warnings);
        suite_free(&warnings);
        text_clear(&line);
        suite_print_id(&line, &problem, 1);
    }
    text_add(&line, repeat ? repeat : "");
    free(id);
    return line.data;
}

static void take(json_t *entry, void *context) {
    struct baseline *baseline = context;
    const double median_ms = field_number(entry, "time.median_ms");
    char *id = todays_id(entry);
    struct text settings = {0};
    if (median_ms > 0)
        settings_print(&settings, entry);
    baseline->cases = memory_make_room(baseline->cases, baseline->count, sizeof *baseline->cases);
    baseline->cases[baseline->count++] = (struct earlier_case){
        .id = id,
        .kernel = memory_copy_string(field_text(entry, "kernel")),
        .isa = memory_copy_string(field_text(entry, "isa")),
        .settings = settings.data,
        .is_disturbed = entry_is_disturbed(entry),
        .is_on_plugin = strcmp(field_text(entry, "library.name"), PLUGIN_LIBRARY_NAME) == 0,
        .status = entry_status(entry),
        .gate = entry_gate(entry),
        .threads = (int)field_integer(entry, "threads"),
        .median_ms = median_ms,
        .contention = field_number(entry, "time.contention"),
        .low_ms = fmin(end_of(entry, "time.low_ms"), median_ms),
        .high_ms = fmax(end_of(entry, "time.high_ms"), median_ms),
    };
    *lookup_at(&baseline->places, id) = baseline->count;
}

bool baseline_load(struct baseline *baseline, const char *path, struct error *error) {
    struct stored_file file;
    baseline->path = path;
    const bool ok = stored_read(path, take, baseline, &file, error) || FAIL_IN(error, "--baseline");
    baseline->head = file.head;
    return ok;
}

void baseline_free(struct baseline *baseline) {
    for (int i = 0; i < baseline->count; i++) {
        free(baseline->cases[i].id);
        free(baseline->cases[i].kernel);
        free(baseline->cases[i].isa);
        free(baseline->cases[i].settings);
    }
    free(baseline->cases);
    json_decref(baseline->head);
    lookup_free(&baseline->places);
    words_free(&baseline->warnings);
    *baseline = (struct baseline){0};
}

static void warn(struct baseline *baseline, const char *warning) {
    if (!words_contain(&baseline->warnings, warning))
        words_add(&baseline->warnings, warning, 0);
}

static void warn_if_different(struct baseline *baseline, const char *what, const char *earlier,
                              const char *now) {
    char warning[512];
    if (!*earlier || !*now || strcmp(earlier, now) == 0)
        return;
    text_format(warning, sizeof warning,
                "the %s was %.150s in the baseline and is %.150s now, so times may not compare",
                what, earlier, now);
    warn(baseline, warning);
}

static void warn_of_threads(struct baseline *baseline, int64_t earlier, int64_t now) {
    char counts[2][24];
    text_format(counts[0], sizeof counts[0], "%lld", (long long)earlier);
    text_format(counts[1], sizeof counts[1], "%lld", (long long)now);
    if (earlier && now)
        warn_if_different(baseline, "number of threads", counts[0], counts[1]);
}

void baseline_check_machine(struct baseline *baseline, const json_t *head) {
    baseline->is_other_cpu =
        strcmp(field_text(baseline->head, "machine.cpu"), field_text(head, "machine.cpu")) != 0;
    warn_if_different(baseline, "machine's CPU", field_text(baseline->head, "machine.cpu"),
                      field_text(head, "machine.cpu"));
    warn_if_different(baseline, "machine's GPU", field_text(baseline->head, "machine.gpu"),
                      field_text(head, "machine.gpu"));
    warn_if_different(baseline, "machine's ISA", field_text(baseline->head, "machine.isa"),
                      field_text(head, "machine.isa"));
    warn_if_different(baseline, "threading runtime", field_text(baseline->head, "machine.runtime"),
                      field_text(head, "machine.runtime"));
    warn_if_different(baseline, "OpenMP setting",
                      field_text(baseline->head, "machine.openmp_settings"),
                      field_text(head, "machine.openmp_settings"));
    warn_of_threads(baseline, field_integer(baseline->head, "machine.threads"),
                    field_integer(head, "machine.threads"));
    if (json_is_true(field_get(baseline->head, "partial")))
        warn(baseline, "the baseline is partial: its run did not finish");
}

static void add_change(json_t *entry, const char *change) {
    field_append_text(field_list(field_object(entry, "baseline"), "changes"), change);
}

static bool has_change(const json_t *entry, const char *change) {
    const json_t *changes = field_get(entry, "baseline.changes");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const char *text = json_string_value(json_array_get(changes, i));
        if (text && strcmp(text, change) == 0)
            return true;
    }
    return false;
}

static bool is_either_disturbed(const json_t *entry) {
    return entry_is_disturbed(entry) || json_is_true(field_get(entry, "baseline.disturbed"));
}

// The least time that counts as slower than the baseline.
static double limit_of(const json_t *entry) {
    return field_number(entry, "baseline.high_ms") *
           (1 + field_number(entry, "baseline.threshold") / 100);
}

// Whether busy hyperthreads may be all that makes the time longer than the baseline's.
static bool may_be_contention(const json_t *entry) {
    return contention_exceeds(field_number(entry, "time.contention"),
                              field_number(entry, "baseline.contention")) &&
           field_number(entry, "time.median_ms") < CONTENTION_MOST_SLOWDOWN * limit_of(entry);
}

// Whether busy hyperthreads may have lengthened the baseline's time enough to hide a slowdown.
static bool may_hide_in_contention(const json_t *entry) {
    return contention_exceeds(field_number(entry, "baseline.contention"),
                              field_number(entry, "time.contention")) &&
           CONTENTION_MOST_SLOWDOWN * field_number(entry, "time.median_ms") > limit_of(entry);
}

// A suspect is `unclear` until it is settled.
static void set_versus(json_t *entry) {
    const double median_ms = field_number(entry, "baseline.median_ms");
    const double low = end_of(entry, "time.low_ms") / field_number(entry, "baseline.high_ms");
    const double high = end_of(entry, "time.high_ms") / field_number(entry, "baseline.low_ms");
    const double allowed = 1 + field_number(entry, "baseline.threshold") / 100;
    const double ratio = field_number(entry, "time.median_ms") / median_ms;
    json_t *versus = field_object(entry, "versus");
    field_set_text(versus, "id", field_text(entry, "id"));
    field_set_real(versus, "ratio", ratio);
    field_set_real(versus, "low", low);
    field_set_real(versus, "high", high);
    field_set_text(versus, "verdict",
                   is_either_disturbed(entry)                 ? "unclear"
                   : high * allowed < 1                       ? "faster"
                   : ratio <= allowed && ratio * allowed >= 1 ? "same"
                                                              : "unclear");
}

// A refusal that the rules explain is still a loss, if the library once ran the case here. So is a
// case that a plug-in no longer takes.
static void fail_if_lost(const struct baseline *baseline, const struct earlier_case *earlier,
                         json_t *entry) {
    const char *isa = *earlier->isa ? earlier->isa : field_text(baseline->head, "machine.isa");
    const enum skip limit = earlier->is_on_plugin ? SKIP_PLUGIN_LIMIT : SKIP_LIBRARY_LIMIT;
    if (earlier->status == STATUS_LISTED || earlier->status >= STATUS_SKIPPED ||
        strcmp(field_text(entry, "limit"), outcome_skip_owner(limit)) != 0 ||
        strcmp(isa, field_text(entry, "isa")) != 0 || entry_gate(entry) == GATE_FAILED)
        return;
    add_change(entry, "lost");
    entry_set_gate(
        entry, GATE_FAILED,
        earlier->is_on_plugin
            ? "the plug-in ran this in the baseline, and now declines it"
            : "the library ran this in the baseline, on the same ISA, and now refuses it");
}

static void compare_outcomes(const struct earlier_case *earlier, json_t *entry) {
    const enum status status = entry_status(entry);
    const bool failed = outcome_is_failure(earlier->status);
    const bool fails = outcome_is_failure(status);
    const char *kernel = field_text(entry, "kernel");
    if (fails ? !failed
              : entry_gate(entry) == GATE_FAILED && earlier->gate != GATE_FAILED &&
                    status != STATUS_SKIPPED)
        add_change(entry, "new-failure");
    else if (status == STATUS_SKIPPED && earlier->status != STATUS_SKIPPED &&
             earlier->status != STATUS_LISTED)
        add_change(entry, "new-skip");
    else if (status == STATUS_MISTRUSTED && earlier->status == STATUS_PASSED)
        add_change(entry, "new-mistrust");
    else if (failed && status == STATUS_PASSED)
        add_change(entry, "repaired");
    if (*kernel && *earlier->kernel && strcmp(kernel, earlier->kernel) != 0)
        add_change(entry, "kernel");
}

// Takes back what a comparison with another baseline has said of a stored entry. How often the case
// was measured belongs to its own run, and stays.
static void forget_comparison(json_t *entry) {
    static const char *const kept[] = {"medians_ms", "disturbed_measurements"};
    const json_t *old = field_get(entry, "baseline");
    if (!old)
        return;
    const bool was_unclear = field_get(entry, "unclear");
    if (entry_gate(entry) == GATE_SLOWER || has_change(entry, "lost") ||
        (was_unclear && strstr(field_text(entry, "gate_reason"), "--fail-on=unclear")))
        entry_set_gate(entry, GATE_OK, "");
    json_t *fresh = json_object();
    for (int i = 0; i < COUNT_OF(kept); i++) {
        if (field_get(old, kept[i]))
            json_object_set(fresh, kept[i], field_get(old, kept[i]));
    }
    json_object_set_new(entry, "baseline", fresh);
    json_object_del(entry, "versus");
    json_object_del(entry, "unclear");
}

static void warn_of_settings(struct baseline *baseline, const struct earlier_case *earlier,
                             json_t *entry) {
    struct text settings = {0};
    settings_print(&settings, entry);
    warn_if_different(baseline, "timing's setting", earlier->settings, settings.data);
    warn_if_different(baseline, "machine's ISA", earlier->isa, field_text(entry, "isa"));
    warn_of_threads(baseline, earlier->threads, field_integer(entry, "threads"));
    text_free(&settings);
}

void baseline_compare(struct baseline *baseline, json_t *entry, double threshold) {
    const int place = lookup_get(&baseline->places, field_text(entry, "id"));
    forget_comparison(entry);
    if (!place) {
        add_change(entry, "added");
        return;
    }
    struct earlier_case *earlier = &baseline->cases[place - 1];
    json_t *known = field_object(entry, "baseline");
    earlier->is_matched = true;
    field_set_text(known, "status", outcome_status_name(earlier->status));
    field_set_text(known, "kernel", earlier->kernel);
    compare_outcomes(earlier, entry);
    fail_if_lost(baseline, earlier, entry);
    if (!field_get(entry, "time.median_ms")) {
        if (earlier->median_ms > 0 && entry_status(entry) <= STATUS_PASSED)
            warn(baseline,
                 "some cases were timed in the baseline but not now, so a slowdown would not show");
        return;
    }
    if (!(earlier->median_ms > 0)) {
        if (earlier->status == STATUS_PASSED)
            warn(baseline,
                 "some cases of the baseline were not timed, so a slowdown would not show");
        return;
    }
    warn_of_settings(baseline, earlier, entry);
    if (earlier->is_disturbed)
        json_object_set_new(known, "disturbed", json_true());
    if (earlier->contention > 0 && !baseline->is_other_cpu &&
        earlier->threads == field_integer(entry, "threads"))
        field_set_real(known, "contention", earlier->contention);
    field_set_real(known, "median_ms", earlier->median_ms);
    field_set_real(known, "low_ms", earlier->low_ms);
    field_set_real(known, "high_ms", earlier->high_ms);
    field_set_real(known, "threshold", 100 * threshold);
    set_versus(entry);
}

bool baseline_suspects(const json_t *entry) {
    return field_get(entry, "baseline.median_ms") && !field_get(entry, "baseline.disturbed") &&
           (entry_is_disturbed(entry) || field_number(entry, "time.median_ms") > limit_of(entry)) &&
           entry_gate(entry) != GATE_KNOWN_BUG;
}

void baseline_add_measurement(json_t *entry, const struct result *result) {
    json_t *known = field_object(entry, "baseline");
    json_t *medians = field_list(known, "medians_ms");
    const struct timing best = {.median_ms = field_number(entry, "time.median_ms"),
                                .is_disturbed = entry_is_disturbed(entry)};
    if (!json_array_size(medians) && !best.is_disturbed)
        json_array_append_new(medians, json_real(best.median_ms));
    if (result->timing.is_disturbed)
        field_set_integer(known, "disturbed_measurements",
                          field_integer(known, "disturbed_measurements") + 1);
    else
        json_array_append_new(medians, json_real(result->timing.median_ms));
    if (statistics_is_better(&result->timing, &best)) {
        entry_set_time(entry, result);
        set_versus(entry);
    }
}

void baseline_add_failure(json_t *entry, const struct outcome *outcome) {
    static const char *const figures[] = {"time", "gflops", "gbps", "roof", "versus"};
    for (int i = 0; i < COUNT_OF(figures); i++)
        json_object_del(entry, figures[i]);
    field_set_text(entry, "status", outcome_status_name(outcome->status));
    field_set_text(entry, "reason", outcome->reason);
    entry_set_gate(entry, GATE_FAILED, "");
    add_change(entry, "new-failure");
}

// On a busy machine even a measurement that had its cores shares their caches, and so may be slow.
static bool is_often_disturbed(const json_t *entry) {
    return field_integer(entry, "baseline.disturbed_measurements") >= 3;
}

bool baseline_needs_no_more(const json_t *entry) {
    return is_often_disturbed(entry) ||
           (json_array_size(field_get(entry, "baseline.medians_ms")) >= 3 &&
            field_number(entry, "time.median_ms") > 4 * limit_of(entry) + JITTER_MS);
}

// The baseline may have caught a lucky moment. That is allowed for as far as this run's own
// measurements scatter, so a quiet machine keeps the whole sensitivity.
static bool is_beyond_noise(const json_t *entry) {
    const json_t *medians = field_get(entry, "baseline.medians_ms");
    const bool is_stored = !json_array_size(medians);
    const double best_ms = end_of(entry, is_stored ? "time.low_ms" : "time.median_ms");
    double scatter = 0;
    for (size_t i = 0; i < json_array_size(medians); i++)
        scatter = fmax(scatter, json_number_value(json_array_get(medians, i)) / best_ms - 1);
    return best_ms >
           limit_of(entry) + (is_stored ? JITTER_MS : fmin(JITTER_MS, 3 * scatter * best_ms));
}

static void cannot_tell(json_t *entry, const char *change, const char *reason) {
    add_change(entry, change);
    field_set_text(entry, "unclear", reason);
}

void baseline_settle(json_t *entry) {
    const size_t count = json_array_size(field_get(entry, "baseline.medians_ms"));
    if (!baseline_suspects(entry) && may_hide_in_contention(entry))
        json_object_set_new(field_object(entry, "baseline"), "disturbed", json_true());
    if (field_get(entry, "baseline.disturbed")) {
        field_set_text(field_object(entry, "versus"), "verdict", "unclear");
        cannot_tell(entry, "disturbed", "the machine was busy when the baseline was timed");
        return;
    }
    if (!baseline_suspects(entry))
        return;
    if (entry_is_disturbed(entry) || is_often_disturbed(entry) || may_be_contention(entry)) {
        cannot_tell(entry, "disturbed", "the machine was too busy to compare with the baseline");
        return;
    }
    if (!is_beyond_noise(entry)) {
        cannot_tell(entry, "maybe-slower", "it is slower than the baseline, but within the noise");
        return;
    }
    field_set_text(field_object(entry, "versus"), "verdict", "slower");
    if (count)
        add_change(entry, "slower");
    else
        cannot_tell(entry, "slower-once",
                    "it is slower than the baseline, but was timed only once");
    char reason[160];
    text_format(reason, sizeof reason,
                "%.0f%% slower than the baseline, in the best of %d measurements",
                100 * (field_number(entry, "versus.ratio") - 1), (int)count);
    if (count && entry_gate(entry) != GATE_FAILED)
        entry_set_gate(entry, GATE_SLOWER, reason);
}

void baseline_conclude(struct baseline *baseline, const struct lookup *elsewhere,
                       struct document *document) {
    json_object_del(document->head, "baseline");
    json_t *summary = field_object(document->head, "baseline");
    field_set_text(summary, "path", baseline->path);
    if (field_get(baseline->head, "library"))
        json_object_set(summary, "library", field_get(baseline->head, "library"));
    for (const struct earlier_case *at = baseline->cases; at < baseline->cases + baseline->count;
         at++) {
        if (!at->is_matched && !lookup_get(elsewhere, at->id))
            field_append_text(field_list(summary, "missing"), at->id);
    }
    field_set_words(summary, "warnings", &baseline->warnings);
}
