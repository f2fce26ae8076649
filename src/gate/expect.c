#include "gate/expect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "input/args/run_options.h"
#include "results/field.h"

struct judgement {
    json_t *entry;
    const struct case_expectation *expected;
    enum status status;
    bool is_unchecked; // the command line chose a mode that cannot pass or fail a result
    bool may_be_untimed;
    struct text unmet;
};

static struct text *add_unmet(struct judgement *judgement) {
    text_add(&judgement->unmet, judgement->unmet.length ? "; expected " : "expected ");
    return &judgement->unmet;
}

static bool allows(const struct case_expectation *expected, enum status status) {
    return expected->statuses >> status & 1;
}

static void judge_status(struct judgement *judgement) {
    const struct case_expectation *expected = judgement->expected;
    const bool needs_check = allows(expected, STATUS_PASSED) ||
                             allows(expected, STATUS_MISTRUSTED) ||
                             expected->statuses >> STATUS_FAILED;
    if (!expected->statuses || allows(expected, judgement->status) ||
        (judgement->is_unchecked && needs_check))
        return;
    struct text *text = add_unmet(judgement);
    const char *separator = "";
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (allows(expected, status)) {
            text_printf(text, "%s%s", separator, outcome_status_name(status));
            separator = " or ";
        }
    }
    text_printf(text, ", got %s", outcome_status_name(judgement->status));
}

static void judge_diagnosis(struct judgement *judgement) {
    const struct words *diagnoses = &judgement->expected->diagnoses;
    const char *diagnosis = field_text(judgement->entry, "check.diagnosis");
    // A status that is expected as well, such as a skip on some machines, needs no diagnosis.
    if (!diagnoses->count || words_contain(diagnoses, diagnosis) || judgement->is_unchecked ||
        (judgement->status != STATUS_FAILED && allows(judgement->expected, judgement->status)))
        return;
    struct text *text = add_unmet(judgement);
    text_add(text, "the diagnosis ");
    words_join(text, diagnoses, " or ");
    text_printf(text, ", got %s", *diagnosis ? diagnosis : "none");
}

static const char *find_part(const struct words *parts, const char *kernel) {
    for (int i = 0; i < parts->count; i++) {
        if (strcasestr(kernel, parts->items[i].text))
            return parts->items[i].text;
    }
    return NULL;
}

static void judge_kernel(struct judgement *judgement) {
    const struct case_expectation *expected = judgement->expected;
    const char *kernel = field_text(judgement->entry, "kernel");
    const char *unwanted = find_part(&expected->not_kernels, kernel);
    if (unwanted)
        text_printf(add_unmet(judgement), "no '%s' kernel, got %s", unwanted, kernel);
    if (!expected->kernels.count || find_part(&expected->kernels, kernel) ||
        (!*kernel && allows(expected, judgement->status)))
        return;
    struct text *text = add_unmet(judgement);
    text_add(text, "a kernel with '");
    words_join(text, &expected->kernels, "' or '");
    text_printf(text, "' in its name, got %s", *kernel ? kernel : "none");
}

static void judge_throughput(struct judgement *judgement, const char *key, const char *unit,
                             double least) {
    const double rate = field_number(judgement->entry, key);
    const bool is_timed = field_get(judgement->entry, "time");
    if (least <= 0 || rate >= least || outcome_is_failure(judgement->status))
        return;
    if (entry_is_disturbed(judgement->entry))
        field_set_text(judgement->entry, "unclear",
                       "the throughput is below what is expected, but the machine was busy");
    else if (!isnan(rate))
        text_printf(add_unmet(judgement), "at least %g %s, got %.4g", least, unit, rate);
    else if (is_timed)
        text_printf(add_unmet(judgement),
                    "at least %g %s, but this op counts no operations; use min-gbps", least, unit);
    else if (judgement->status == STATUS_SKIPPED ? !allows(judgement->expected, STATUS_SKIPPED)
                                                 : !judgement->may_be_untimed)
        text_printf(add_unmet(judgement), "at least %g %s, but the case was not timed", least,
                    unit);
}

void expect_apply_fail_on(json_t *entry, unsigned fail_on) {
    struct text allowed = {0};
    unsigned exempt = 0;
    field_join(&allowed, entry, "allowed", ",");
    if (annotation_parse_fail_on(allowed.data, &exempt, &(struct error){""}))
        fail_on &= ~exempt;
    text_free(&allowed);

    const enum status status = entry_status(entry);
    const enum gate gate = entry_gate(entry);
    const char *cause = fail_on & FAIL_ON_SKIPPED && status == STATUS_SKIPPED         ? "skipped"
                        : fail_on & FAIL_ON_MISTRUSTED && status == STATUS_MISTRUSTED ? "mistrusted"
                        : fail_on & FAIL_ON_REF && field_get(entry, "reference_kernel") ? "ref"
                        : fail_on & FAIL_ON_FIXED && gate == GATE_FIXED                 ? "fixed"
                                                                                        : NULL;
    char reason[64];
    if (!cause || gate == GATE_FAILED || gate == GATE_KNOWN_BUG)
        return;
    text_format(reason, sizeof reason, "--fail-on=%s makes this fatal", cause);
    entry_set_gate(entry, GATE_FAILED, reason);
}

void expect_apply_unclear(json_t *entry, unsigned fail_on) {
    if (fail_on & FAIL_ON_UNCLEAR && (field_get(entry, "unclear") || entry_is_disturbed(entry)) &&
        entry_gate(entry) != GATE_KNOWN_BUG && entry_gate(entry) < GATE_SLOWER)
        entry_set_gate(entry, GATE_FAILED, "--fail-on=unclear makes this fatal");
}

static void judge_result(struct judgement *judgement) {
    judge_status(judgement);
    judge_diagnosis(judgement);
}

static void judge_partitions(struct judgement *judgement) {
    const int expected = judgement->expected->partitions;
    const int partitions = (int)json_array_size(field_get(judgement->entry, "partitions"));
    const bool is_allowed = allows(judgement->expected, judgement->status);
    if (!expected || outcome_is_failure(judgement->status) || judgement->status == STATUS_LISTED ||
        (!partitions && is_allowed))
        return;
    if (judgement->status == STATUS_SKIPPED && !is_allowed)
        text_printf(add_unmet(judgement), "%d partition(s) that run, but the case was skipped",
                    expected);
    else if (partitions != expected)
        text_printf(add_unmet(judgement), "%d partition(s), got %d", expected, partitions);
}

static void judge_speed(struct judgement *judgement) {
    judge_partitions(judgement);
    judge_kernel(judgement);
    judge_throughput(judgement, "gflops", "GFLOP/s", judgement->expected->least_gflops);
    judge_throughput(judgement, "gbps", "GB/s", judgement->expected->least_gbps);
}

static void settle_plainly(struct judgement *judgement, bool states_failure) {
    const bool fails = outcome_is_failure(judgement->status);
    entry_set_gate(judgement->entry,
                   judgement->unmet.length || (fails && !states_failure) ? GATE_FAILED
                   : fails                                               ? GATE_KNOWN_BUG
                                                                         : GATE_OK,
                   text_string(&judgement->unmet));
}

// The case must still be right.
static void settle_bug_in_speed(struct judgement *judgement) {
    const struct case_expectation *expected = judgement->expected;
    judge_result(judgement);
    settle_plainly(judgement, false);
    if (entry_gate(judgement->entry) != GATE_OK || judgement->status == STATUS_SKIPPED)
        return;
    judge_speed(judgement);
    if (judgement->unmet.length)
        entry_set_gate(judgement->entry, GATE_KNOWN_BUG, judgement->unmet.data);
    else if ((field_get(judgement->entry, "time") && !field_get(judgement->entry, "unclear")) ||
             (expected->least_gflops == 0 && expected->least_gbps == 0))
        entry_set_gate(judgement->entry, GATE_FIXED, "it is marked as a known bug, but passes");
}

// It covers a failure of the kind that `expect` states, or else of any kind.
static void settle_bug_in_result(struct judgement *judgement, bool states_failure) {
    const bool fails = outcome_is_failure(judgement->status);
    if (fails && states_failure)
        judge_result(judgement);
    if (!fails && judgement->status != STATUS_SKIPPED)
        judge_speed(judgement);
    settle_plainly(judgement, true);
    if (judgement->status == STATUS_PASSED && !judgement->unmet.length)
        entry_set_gate(judgement->entry, GATE_FIXED, "it is marked as a known bug, but passes");
}

// What a case states for itself is no surprise, so --fail-on lets it be.
static void list_allowed(json_t *entry, const struct case_expectation *expected,
                         enum status status) {
    struct words allowed = {0};
    if (allows(expected, status) && (status == STATUS_SKIPPED || status == STATUS_MISTRUSTED))
        words_add(&allowed, status == STATUS_SKIPPED ? "skipped" : "mistrusted", 0);
    for (int i = 0; i < expected->kernels.count && field_get(entry, "reference_kernel"); i++) {
        if (strstr(expected->kernels.items[i].text, "ref") && !words_contain(&allowed, "ref"))
            words_add(&allowed, "ref", 0);
    }
    field_set_words(entry, "allowed", &allowed);
    words_free(&allowed);
}

static bool is_too_old(const json_t *entry, const struct case_expectation *expected) {
    const char *version = field_text(entry, "library.version");
    return strcmp(field_text(entry, "library.name"), "oneDNN") == 0 &&
           text_starts_with(version, "3.") && strtol(version + 2, NULL, 10) < expected->since_minor;
}

void expect_judge(json_t *entry, const struct annotation *annotation, const struct suite *suite) {
    static const struct case_expectation nothing;
    const struct case_expectation *expected =
        annotation && !is_too_old(entry, &annotation->expectation) ? &annotation->expectation
                                                                   : &nothing;
    const enum status status = entry_status(entry);
    struct judgement judgement = {entry, expected, status,
                                  suite->given[OPTION_MODE] && status < STATUS_PASSED,
                                  suite->given[OPTION_MODE]};

    const bool states_failure =
        expected->statuses >> STATUS_UNIMPLEMENTED || expected->diagnoses.count;
    field_set_text(entry, "known_bug", expected->known_bug ? expected->known_bug : "");
    if (!expected->known_bug) {
        judge_result(&judgement);
        judge_speed(&judgement);
        settle_plainly(&judgement, states_failure);
    } else if (expected->bug_is_in_speed) {
        settle_bug_in_speed(&judgement);
    } else {
        settle_bug_in_result(&judgement, states_failure);
    }
    text_free(&judgement.unmet);

    list_allowed(entry, expected, status);
    expect_apply_fail_on(entry, run_options_fail_on(suite, annotation));
}

bool expect_is_too_slow(const struct annotation *annotation, const struct result *result) {
    return annotation && result->timing.samples &&
           ((result->operations > 0 &&
             result_gflops(result) < annotation->expectation.least_gflops) ||
            result_gbps(result) < annotation->expectation.least_gbps);
}
