#include "report/run_summary.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/threading/threading.h"
#include "report/console/compare_summary.h"
#include "report/console/fuzzed.h"
#include "report/details.h"
#include "report/duration.h"
#include "report/model_summary.h"
#include "report/replay/coverage.h"
#include "report/replay/hints.h"
#include "results/field.h"

static void remark_on_failure(struct text *text, const json_t *entry) {
    text_printf(text, "%s: %s", details_status(entry), details_headline(entry));
}

static void remark_with_headline(struct text *text, const json_t *entry) {
    text_add(text, details_headline(entry));
}

static void remark_on_status(struct text *text, const json_t *entry) {
    const char *reason = details_headline(entry);
    text_printf(text, "was %s, is %s%s%s", field_text(entry, "baseline.status"),
                details_status(entry), *reason ? ": " : "", reason);
}

static void print_times(struct text *text, const json_t *entry) {
    duration_print(text, field_number(entry, "baseline.median_ms"), false);
    text_add(text, " to ");
    duration_print(text, field_number(entry, "time.median_ms"), false);
    text_printf(text, " (%+.0f%%)", 100 * (field_number(entry, "versus.ratio") - 1));
}

static void remark_on_kernel(struct text *text, const json_t *entry) {
    text_printf(text, "%s to %s", field_text(entry, "baseline.kernel"),
                field_text(entry, "kernel"));
    if (field_get(entry, "baseline.median_ms") && field_get(entry, "time")) {
        text_add(text, ", ");
        print_times(text, entry);
    }
}

static void remark_on_time(struct text *text, const json_t *entry) {
    const size_t measurements = json_array_size(field_get(entry, "baseline.medians_ms"));
    if (!field_get(entry, "baseline.median_ms")) {
        remark_with_headline(text, entry);
        return;
    }
    print_times(text, entry);
    if (measurements)
        text_printf(text, ", the best of %zu measurements", measurements);
}

static void remark_on_doubt(struct text *text, const json_t *entry) {
    print_times(text, entry);
    text_add(text, field_get(entry, "baseline.disturbed") ? ", with a disturbed baseline" : "");
}

// A case is in a section by its gate, or by a change against the baseline.
static const struct section_kind {
    const char *title;
    enum gate gate;
    const char *change;
    void (*remark)(struct text *text, const json_t *entry);
} kinds[RUN_SUMMARY_SECTIONS] = {
    {"Failures", GATE_FAILED, NULL, remark_on_failure},
    {"New failures", 0, "new-failure", remark_on_status},
    {"Slower", GATE_SLOWER, NULL, remark_on_time},
    {"Known bugs that now pass", GATE_FIXED, NULL, remark_with_headline},
    {"New skips", 0, "new-skip", remark_on_status},
    {"Newly mistrusted", 0, "new-mistrust", remark_on_status},
    {"Changed kernels", 0, "kernel", remark_on_kernel},
    {"Slower, but not measured again", 0, "slower-once", remark_on_time},
    {"Perhaps slower, but too noisy to tell", 0, "maybe-slower", remark_on_time},
    {"Cannot tell, since the machine was busy", 0, "disturbed", remark_on_doubt},
    {"No longer failing", 0, "repaired", remark_on_status},
    {"Known bugs", GATE_KNOWN_BUG, NULL, remark_with_headline},
    {"Missing from the baseline", 0, "added", NULL},
    {"Missing from this run", 0, "", NULL},
};
enum { MISSING = RUN_SUMMARY_SECTIONS - 1 };

static bool belongs(const struct section_kind *kind, const json_t *entry) {
    const json_t *changes = field_get(entry, "baseline.changes");
    for (size_t i = 0; kind->change && i < json_array_size(changes); i++) {
        const char *change = json_string_value(json_array_get(changes, i));
        if (change && strcmp(change, kind->change) == 0)
            return true;
    }
    return !kind->change && entry_gate(entry) == kind->gate;
}

static char *take_visible(struct text *text) {
    struct text visible = {0};
    text_add_visible(&visible, text_string(text));
    text_free(text);
    return visible.data;
}

static void add_item(struct run_summary_section *section, const struct section_kind *kind,
                     const json_t *entry, int limit) {
    if (section->total++ >= limit)
        return;
    struct text title = {0};
    struct text remark = {0};
    struct text details = {0};
    entry_print_title(&title, entry);
    if (kind->remark)
        kind->remark(&remark, entry);
    text_add(&details, "");
    if (!kind->change && kind->gate >= GATE_SLOWER)
        details_print_all(&details, entry);
    section->items = memory_make_room(section->items, section->count, sizeof *section->items);
    section->items[section->count++] =
        (struct run_summary_item){take_visible(&title), take_visible(&remark), details.data};
}

struct speed {
    int compared, timed, unclear;
    double log_ratios;
};

static void gather(struct run_summary *summary, struct document *document, int limit,
                   struct speed *speed) {
    const json_t *missing = field_get(document->head, "baseline.missing");
    for (int i = 0; i < document->count; i++) {
        if (document->entries[i].gate == GATE_OK && !field_get(document->head, "baseline"))
            continue;
        json_t *entry = document_get(document, i);
        for (int j = 0; j < MISSING; j++) {
            if (belongs(&kinds[j], entry))
                add_item(&summary->sections[j], &kinds[j], entry, limit);
        }
        speed->unclear += field_get(entry, "baseline.median_ms") && field_get(entry, "unclear");
        speed->compared += field_get(entry, "baseline.status") != NULL;
        if (field_get(entry, "baseline.median_ms") && field_number(entry, "versus.ratio") > 0 &&
            !entry_is_disturbed(entry) && !field_get(entry, "baseline.disturbed")) {
            speed->timed++;
            speed->log_ratios += log(field_number(entry, "versus.ratio"));
        }
        json_decref(entry);
    }
    for (size_t i = 0; i < json_array_size(missing); i++) {
        json_t *entry = json_pack("{sO}", "id", json_array_get(missing, i));
        add_item(&summary->sections[MISSING], &kinds[MISSING], entry, limit);
        json_decref(entry);
    }
    for (int i = 0; i < RUN_SUMMARY_SECTIONS; i++) {
        summary->sections[i].title = kinds[i].title;
        if (summary->sections[i].total)
            summary->sections[summary->section_count++] = summary->sections[i];
    }
}

static void print_counts(struct text *text, const struct case_counts *counts, double elapsed_s) {
    int failures = 0;
    text_printf(text, "%d case%s", counts->cases, counts->cases == 1 ? "" : "s");
    if (!isnan(elapsed_s))
        text_printf(text, " in %.1f s", elapsed_s);
    const char *separator = ": ";
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (!counts->by_status[status])
            continue;
        failures += outcome_is_failure(status) ? counts->by_status[status] : 0;
        text_printf(text, "%s%d ", separator, counts->by_status[status]);
        for (const char *at = outcome_status_name(status); *at; at++)
            text_printf(text, "%c", *at == '_' ? ' ' : tolower((unsigned char)*at));
        separator = ", ";
    }
    text_add(text, ".");
    const int *gates = counts->by_gate;
    if (gates[GATE_KNOWN_BUG])
        text_printf(text, " Known bugs: %d.", gates[GATE_KNOWN_BUG]);
    if (gates[GATE_FIXED])
        text_printf(text, " Fixed: %d.", gates[GATE_FIXED]);
    if (gates[GATE_SLOWER])
        text_printf(text, " Slower: %d.", gates[GATE_SLOWER]);
    if (gates[GATE_FAILED] && (gates[GATE_FAILED] != failures || gates[GATE_KNOWN_BUG]))
        text_printf(text, " Failing the run: %d.", gates[GATE_FAILED]);
}

static void add_fact(struct text *text, const char *value) {
    if (!*value)
        return;
    text_add(text, text->length ? ", " : "");
    text_add_visible(text, value);
}

static void describe_machine(struct text *text, const json_t *head) {
    const long long threads = field_integer(head, "machine.threads");
    const char *runtime = field_text(head, "machine.runtime");
    text_add(text, "");
    if (*field_text(head, "library.version"))
        details_print_library(text, head);
    add_fact(text, field_text(head, "machine.gpu"));
    add_fact(text, field_text(head, "machine.cpu"));
    add_fact(text, field_text(head, "machine.isa"));
    if (threads)
        text_printf(text, ", %lld thread%s", threads, threads == 1 ? "" : "s");
    else if (json_is_null(field_get(head, "machine.threads")))
        text_add(text, ", an unknown number of threads");
    if (strcmp(runtime, USUAL_RUNTIME) != 0)
        add_fact(text, runtime);
    if (field_get(head, "seed"))
        text_printf(text, ", seed %lld", (long long)field_integer(head, "seed"));
}

static void describe_baseline(struct text *text, const json_t *head, const struct speed *speed) {
    text_add(text, "");
    if (!field_get(head, "baseline"))
        return;
    text_printf(text, "%d case%s compared with the baseline ", speed->compared,
                speed->compared == 1 ? " was" : "s were");
    text_add_visible(text, field_text(head, "baseline.path"));
    if (speed->timed)
        text_printf(text, "; %d timed in both took %.2f times as long, as a geometric mean",
                    speed->timed, exp(speed->log_ratios / speed->timed));
    if (speed->unclear)
        text_printf(text, "; the gate cannot tell for %d", speed->unclear);
    text_add(text, ".");
    if (field_get(head, "baseline.failure")) {
        text_add(text, " The gate fails: ");
        text_add_visible(text, field_text(head, "baseline.failure"));
        text_add(text, ".");
    }
}

static void add_warnings(struct words *warnings, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct text visible = {0};
        const char *warning = json_string_value(json_array_get(list, i));
        text_add_visible(&visible, warning ? warning : "");
        words_add(warnings, visible.data, 0);
        text_free(&visible);
    }
}

void run_summary_describe_disturbance(struct text *text, int count) {
    text_printf(text,
                "other work took the cores while %d case%s timed, so the time%s marked [busy] may "
                "be far too long",
                count, count == 1 ? " was" : "s were", count == 1 ? "" : "s");
}

void run_summary_list_warnings(struct words *warnings, const struct document *document) {
    const json_t *head = document->head;
    const int disturbed = document_counts(document).disturbed;
    struct text text = {0};
    if (json_is_true(field_get(head, "partial")))
        words_add(warnings, "these results are partial: not every case was run", 0);
    add_warnings(warnings, field_get(head, "gaps"));
    add_warnings(warnings, field_get(head, "warnings"));
    add_warnings(warnings, field_get(head, "baseline.warnings"));
    if (disturbed) {
        run_summary_describe_disturbance(&text, disturbed);
        words_add(warnings, text.data, 0);
    }
    text_free(&text);
}

// "passed" is only for a run in which every case was checked and found right.
static const char *choose_verdict(const struct case_counts *counts, bool is_partial, int unclear) {
    const int *statuses = counts->by_status;
    if (counts->by_gate[GATE_FAILED] || counts->compared_nothing)
        return "failed";
    if (counts->by_gate[GATE_SLOWER])
        return "slower";
    if (is_partial)
        return "incomplete";
    if (counts->cases == statuses[STATUS_LISTED] + statuses[STATUS_SKIPPED])
        return "nothing ran";
    if (!statuses[STATUS_PASSED])
        return counts->by_gate[GATE_KNOWN_BUG] ? "only known bugs" : "unchecked";
    if (unclear)
        return "unclear";
    return statuses[STATUS_PASSED] == counts->cases ? "passed" : "passed in part";
}

// The entries of `fuzz` are only its failures, so the cases that passed are counted in the head.
static void describe_fuzzing(struct run_summary *summary, const json_t *head,
                             const struct case_counts *counts, bool is_partial) {
    fuzzed_describe_run(&summary->counts, head);
    text_printf(&summary->counts, " Distinct failures: %d. Known bugs: %d.", counts->cases,
                counts->by_gate[GATE_KNOWN_BUG]);
    const bool has_idle_kernel = details_is_plugin(head) && field_get(head, "warnings");
    if (!counts->by_gate[GATE_FAILED] && !is_partial && field_integer(head, "fuzz.cases"))
        summary->verdict = !field_integer(head, "fuzz.statuses.PASSED")         ? "unchecked"
                           : counts->by_gate[GATE_KNOWN_BUG] || has_idle_kernel ? "passed in part"
                                                                                : "passed";
}

void run_summary_make(struct run_summary *summary, struct document *document, int limit) {
    const json_t *head = document->head;
    const struct case_counts counts = document_counts(document);
    const bool is_partial = json_is_true(field_get(head, "partial"));
    struct speed speed = {0};
    *summary = (struct run_summary){0};
    gather(summary, document, limit, &speed);
    summary->verdict = choose_verdict(&counts, is_partial, speed.unclear);
    if (field_get(head, "fuzz"))
        describe_fuzzing(summary, head, &counts, is_partial);
    else
        print_counts(&summary->counts, &counts, field_number(head, "elapsed_s"));
    if (field_integer(head, "resumed") > 0)
        text_printf(&summary->counts, " --resume kept %lld of them from an earlier run.",
                    (long long)field_integer(head, "resumed"));
    if (field_get(head, "shard"))
        text_printf(&summary->counts, " This is shard %lld/%lld of %lld cases.",
                    (long long)field_integer(head, "shard.index"),
                    (long long)field_integer(head, "shard.count"),
                    (long long)field_integer(head, "shard.cases"));
    describe_machine(&summary->machine, head);
    describe_baseline(&summary->baseline, head, &speed);
    compare_summary_print(&summary->conclusions, document);
    coverage_print(&summary->conclusions, document);
    hints_print(&summary->conclusions, head);
    compare_summary_print_totals(&summary->conclusions, head);
    model_summary_print(&summary->conclusions, head);
    run_summary_list_warnings(&summary->warnings, document);
}

void run_summary_free(struct run_summary *summary) {
    for (int i = 0; i < summary->section_count; i++) {
        const struct run_summary_section *section = &summary->sections[i];
        for (int j = 0; j < section->count; j++) {
            free(section->items[j].title);
            free(section->items[j].remark);
            free(section->items[j].details);
        }
        free(section->items);
    }
    text_free(&summary->counts);
    text_free(&summary->machine);
    text_free(&summary->baseline);
    text_free(&summary->conclusions);
    words_free(&summary->warnings);
}

void run_summary_print(struct text *text, const struct run_summary *summary, bool with_details) {
    for (int i = 0; i < summary->section_count; i++) {
        const struct run_summary_section *section = &summary->sections[i];
        text_printf(text, "\n%s (%d):\n", section->title, section->total);
        for (const struct run_summary_item *item = section->items;
             item < section->items + section->count; item++) {
            text_printf(text, "  %s\n", item->title);
            if (*item->remark && !(with_details && *item->details))
                text_printf(text, "    %s\n", item->remark);
            for (const char *line = item->details; with_details && *line;
                 line += strcspn(line, "\n") + 1)
                text_printf(text, "    %.*s\n", (int)strcspn(line, "\n"), line);
        }
        if (section->total > section->count)
            text_printf(text, "  and %d more, which --json has\n", section->total - section->count);
    }
    if (summary->conclusions.length)
        text_printf(text, "\n%s", summary->conclusions.data);
    if (summary->baseline.length || summary->warnings.count)
        text_add(text, "\n");
    for (int i = 0; i < summary->warnings.count; i++)
        text_printf(text, "warning: %s\n", summary->warnings.items[i].text);
    if (summary->baseline.length)
        text_printf(text, "%s\n", summary->baseline.data);
}
