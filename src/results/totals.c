#include "results/totals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "measure/pairs.h"
#include "results/field.h"
#include "results/model_times.h"

struct total {
    char *label;
    int64_t cases, calls;
    double ms, base_ms;
    bool is_disturbed;
    double below, above; // squares of how far the interval reaches, since cases err independently
};

struct totals {
    struct total *at;
    int count;
    struct lookup places; // by label, from 1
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

// Each pass of a model has totals of its own.
static const json_t *find_total_comparison(struct text *label, const json_t *entry,
                                           const json_t *head) {
    const json_t *figures = totals_find_comparison(label, entry);
    const int64_t tokens = field_integer(entry, "model.tokens");
    if (figures && tokens && json_array_size(field_get(head, "models")) > 1)
        text_printf(label, " for %s", field_text(entry, "file"));
    if (figures && tokens)
        text_printf(label, " at %" PRId64 " token%s", tokens, tokens == 1 ? "" : "s");
    return figures;
}

static void add(struct totals *totals, const char *label, const json_t *entry,
                const json_t *figures) {
    int *place = lookup_at(&totals->places, label);
    if (!*place) {
        totals->at = memory_make_room(totals->at, totals->count, sizeof *totals->at);
        totals->at[totals->count++] = (struct total){memory_copy_string(label)};
        *place = totals->count;
    }
    struct total *total = &totals->at[*place - 1];
    const int64_t calls = field_integer(entry, "calls");
    const double ms = (double)calls * field_number(entry, "time.median_ms");
    total->cases++;
    total->calls = calls > INT64_MAX - total->calls ? INT64_MAX : total->calls + calls;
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

static json_t *total_json(const struct total *total) {
    json_t *object = json_object();
    field_set_text(object, "label", total->label);
    field_set_integer(object, "cases", total->cases);
    field_set_integer(object, "calls", total->calls);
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

static void settle_gate(struct document *document, int index, const struct totals *totals) {
    json_t *entry = document_get(document, index);
    struct text label = {0};
    const double most = 1 + field_number(entry, "versus.threshold") / 100;
    const double ratio =
        field_number(find_total_comparison(&label, entry, document->head), "ratio");
    const json_t *total =
        json_array_get(field_get(document->head, "totals"),
                       (size_t)lookup_get(&totals->places, text_string(&label)) - 1);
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

void totals_conclude(struct document *document) {
    struct totals totals = {0};
    struct text label = {0};
    bool has_gates = false;
    json_object_del(document->head, "totals");
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        text_clear(&label);
        if (field_integer(entry, "calls") > 0 && field_number(entry, "time.median_ms") > 0) {
            const json_t *figures = find_total_comparison(&label, entry, document->head);
            if (!field_get(entry, "contest") && !field_get(entry, "model"))
                add(&totals, "This run", entry, NULL);
            if (figures)
                add(&totals, label.data, entry, figures);
            has_gates = has_gates || field_get(entry, "versus.threshold");
        }
        json_decref(entry);
    }
    for (int i = 0; i < totals.count; i++) {
        json_array_append_new(field_list(document->head, "totals"), total_json(&totals.at[i]));
        free(totals.at[i].label);
    }
    for (int i = 0; has_gates && i < document->count; i++)
        settle_gate(document, i, &totals);
    model_times_conclude(document);
    text_free(&label);
    lookup_free(&totals.places);
    free(totals.at);
}
