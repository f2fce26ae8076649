#include "results/totals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "measure/pairs.h"
#include "results/field.h"
#include "results/model_times.h"

struct total {
    char *label, *scope;
    int64_t cases, calls;
    double ms, base_ms;
    bool is_disturbed;
    double below, above; // squares of how far the interval reaches, since cases err independently
};

struct totals {
    struct total *at;
    int count;
    struct lookup places; // by the key of their label, from 1
    bool has_several_models, sweeps_precision;
    json_t *all_calls; // of each scope, timed or not
};

// Among kernels, what counts is how the first choice does against the fastest.
const json_t *totals_find_comparison(struct text *label, const json_t *entry) {
    const bool is_first_choice = field_get(entry, "fastest");
    const json_t *figures = field_get(entry, is_first_choice ? "fastest" : "versus");
    if (!(field_number(figures, "ratio") > 0) || (!is_first_choice && field_get(entry, "choice")) ||
        field_get(entry, "time.estimated"))
        return NULL;
    if (is_first_choice)
        text_add(label, "The first choice against the fastest kernel");
    else if (field_get(entry, "contest"))
        text_printf(label, "%s against %s", field_text(entry, "contender"),
                    field_text(figures, "contender"));
    else
        text_add(label, "This run against the baseline");
    return figures;
}

// A total is of one pass of a model, and of one of the swept precisions unless it compares them.
static void print_scope(struct text *scope, const struct totals *totals, const json_t *entry) {
    const int64_t tokens = field_integer(entry, "model.tokens");
    if (tokens && totals->has_several_models)
        text_printf(scope, " for %s", field_text(entry, "file"));
    if (tokens)
        text_printf(scope, " at %" PRId64 " token%s", tokens, tokens == 1 ? "" : "s");
    if (totals->sweeps_precision && field_get(entry, "params.precision") &&
        !strstr(field_text(entry, "contender"), "--precision="))
        text_printf(scope, " with --precision=%s", field_text(entry, "params.precision"));
}

void totals_print_key(struct text *key, const char *label) {
    static const char option[] = "--dt=";
    for (const char *at = strstr(label, option); at; at = strstr(label, option)) {
        const char *types = at + strlen(option);
        const size_t length = strcspn(types, ": ");
        const char *end = types + length;
        while (*end == ':' && strcspn(end + 1, ": ") == length &&
               strncmp(end + 1, types, length) == 0)
            end += 1 + length;
        text_add_bytes(key, label, (size_t)(types + length - label));
        label = *end == ':' ? types + length : end;
    }
    text_add(key, label);
}

static int64_t add_calls(int64_t sum, int64_t calls) {
    return calls > INT64_MAX - sum ? INT64_MAX : sum + calls;
}

static struct total *find_total(struct totals *totals, const char *subject, const json_t *entry) {
    struct text scope = {0};
    struct text label = {0};
    struct text key = {0};
    print_scope(&scope, totals, entry);
    text_printf(&label, "%s%s", subject, text_string(&scope));
    totals_print_key(&key, label.data);
    int *place = lookup_at(&totals->places, key.data);
    if (!*place) {
        totals->at = memory_make_room(totals->at, totals->count, sizeof *totals->at);
        totals->at[totals->count++] =
            (struct total){memory_copy_string(label.data), memory_copy_string(text_string(&scope))};
        *place = totals->count;
    }
    struct total *total = &totals->at[*place - 1];
    if (strcmp(total->label, label.data) != 0) {
        free(total->label);
        total->label = memory_copy_string(key.data);
    }
    text_free(&scope);
    text_free(&label);
    text_free(&key);
    return total;
}

static void add(struct total *total, const json_t *entry, const json_t *figures) {
    const int64_t calls = field_integer(entry, "calls");
    const double ms = (double)calls * field_number(entry, "time.median_ms");
    total->cases++;
    total->calls = add_calls(total->calls, calls);
    total->ms += ms;
    total->is_disturbed = total->is_disturbed || entry_is_disturbed(entry) ||
                          field_get(entry, "baseline.disturbed") || field_get(figures, "disturbed");
    if (!figures)
        return;
    const double base_ms = ms / field_number(figures, "ratio");
    total->base_ms += base_ms;
    total->below += pow(ms - base_ms * field_number(figures, "low"), 2);
    total->above += pow(base_ms * field_number(figures, "high") - ms, 2);
}

static json_t *total_json(const struct total *total, int64_t all_calls) {
    json_t *object = json_object();
    field_set_text(object, "label", total->label);
    field_set_integer(object, "cases", total->cases);
    field_set_integer(object, "calls", total->calls);
    if (all_calls > total->calls)
        field_set_integer(object, "all_calls", all_calls);
    field_set_real(object, "ms", total->ms);
    if (total->is_disturbed)
        json_object_set_new(object, "disturbed", json_true());
    if (!(total->base_ms > 0))
        return object;
    const double low = (total->ms - sqrt(total->below)) / total->base_ms;
    const double high = (total->ms + sqrt(total->above)) / total->base_ms;
    field_set_real(object, "base_ms", total->base_ms);
    field_set_real(object, "ratio", total->ms / total->base_ms);
    if (isnan(low) || isnan(high))
        return object;
    field_set_real(object, "low", low);
    field_set_real(object, "high", high);
    field_set_text(object, "verdict",
                   pairs_verdict_name(total->is_disturbed           ? VERDICT_UNCLEAR
                                      : low > LEAST_DIFFERENCE      ? VERDICT_SLOWER
                                      : high < 1 / LEAST_DIFFERENCE ? VERDICT_FASTER
                                      : high < SAME_WITHIN && low > 1 / SAME_WITHIN
                                          ? VERDICT_SAME
                                          : VERDICT_UNCLEAR));
    return object;
}

static bool is_weighted(const json_t *entry) {
    return field_integer(entry, "calls") > 0 && field_number(entry, "time.median_ms") > 0;
}

static void settle_gate(struct document *document, int index, struct totals *totals) {
    json_t *entry = document_get(document, index);
    struct text label = {0};
    const double most = 1 + field_number(entry, "versus.threshold") / 100;
    const double ratio = field_number(totals_find_comparison(&label, entry), "ratio");
    const json_t *total = NULL;
    if (label.length && is_weighted(entry)) {
        const struct total *own = find_total(totals, label.data, entry);
        total = json_array_get(field_get(document->head, "totals"), (size_t)(own - totals->at));
    }
    if (ratio > most && field_number(total, "ratio") > most && entry_gate(entry) != GATE_FAILED &&
        strcmp(field_text(total, "verdict"), pairs_verdict_name(VERDICT_SLOWER)) == 0) {
        char reason[128];
        text_format(reason, sizeof reason,
                    "%.0f%% slower than with the first library, and all calls together %.0f%%",
                    100 * (ratio - 1), 100 * (field_number(total, "ratio") - 1));
        entry_set_gate(entry, GATE_SLOWER, reason);
        document_replace(document, index, entry);
    }
    text_free(&label);
    json_decref(entry);
}

// Whether one line of a file has made cases of several precisions. A file may also mix precisions
// among its lines, and those cases belong in one total.
static bool sweeps_precision(struct document *document) {
    struct lookup lines = {0};
    struct lookup cases = {0};
    struct text key = {0};
    bool sweeps = false;
    for (int i = 0; !sweeps && i < document->count; i++) {
        json_t *entry = document_get(document, i);
        if (field_get(entry, "calls") && field_get(entry, "params.precision")) {
            text_clear(&key);
            text_printf(&key, "%s %" PRId64, field_text(entry, "file"),
                        field_integer(entry, "line"));
            const bool is_known_line = (*lookup_at(&lines, key.data))++;
            text_printf(&key, " %s", field_text(entry, "params.precision"));
            sweeps = !(*lookup_at(&cases, key.data))++ && is_known_line;
        }
        json_decref(entry);
    }
    text_free(&key);
    lookup_free(&lines);
    lookup_free(&cases);
    return sweeps;
}

// The contenders for a case share its calls.
static void count_calls(struct totals *totals, const json_t *entry, struct lookup *contests) {
    struct text scope = {0};
    struct text contest = {0};
    print_scope(&scope, totals, entry);
    text_printf(&contest, "%" PRId64 " %s", field_integer(entry, "index"),
                field_text(entry, "contest"));
    if (!field_get(entry, "contest") || !(*lookup_at(contests, contest.data))++) {
        const int64_t sum =
            json_integer_value(json_object_get(totals->all_calls, text_string(&scope)));
        json_object_set_new(totals->all_calls, text_string(&scope),
                            json_integer(add_calls(sum, field_integer(entry, "calls"))));
    }
    text_free(&scope);
    text_free(&contest);
}

// Returns whether some entry has a gate that waits for the totals.
static bool add_entries(struct totals *totals, struct document *document) {
    struct lookup contests = {0};
    struct text label = {0};
    bool has_gates = false;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        text_clear(&label);
        if (field_integer(entry, "calls") > 0)
            count_calls(totals, entry, &contests);
        if (is_weighted(entry)) {
            const json_t *figures = totals_find_comparison(&label, entry);
            if (!field_get(entry, "contest") && !field_get(entry, "model"))
                add(find_total(totals, "This run", entry), entry, NULL);
            if (figures)
                add(find_total(totals, label.data, entry), entry, figures);
            has_gates = has_gates || field_get(entry, "versus.threshold");
        }
        json_decref(entry);
    }
    text_free(&label);
    lookup_free(&contests);
    return has_gates;
}

void totals_conclude(struct document *document) {
    struct totals totals = {.has_several_models =
                                json_array_size(field_get(document->head, "models")) > 1,
                            .sweeps_precision = sweeps_precision(document),
                            .all_calls = json_object()};
    json_object_del(document->head, "totals");
    const bool has_gates = add_entries(&totals, document);
    for (int i = 0; i < totals.count; i++) {
        const json_t *all_calls = json_object_get(totals.all_calls, totals.at[i].scope);
        json_array_append_new(field_list(document->head, "totals"),
                              total_json(&totals.at[i], json_integer_value(all_calls)));
    }
    for (int i = 0; has_gates && i < document->count; i++)
        settle_gate(document, i, &totals);
    model_times_conclude(document);
    for (int i = 0; i < totals.count; i++) {
        free(totals.at[i].label);
        free(totals.at[i].scope);
    }
    json_decref(totals.all_calls);
    lookup_free(&totals.places);
    free(totals.at);
}
