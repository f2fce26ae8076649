#include "results/model_times.h"

#include <inttypes.h>
#include <string.h>

#include "results/field.h"

struct tally {
    json_t *times;
    struct lookup places;  // in `times`, from 1, by pass, contender and round
    struct lookup rounds;  // how often each case of a pass and a contender has come
    struct lookup counted; // the last group that gave such a case
    int group;             // counts the cases of `compare`, and all entries of other runs
};

// Of the kernels that `compare` sets beside a case, an application gets only the first choice, and
// gets attention fused.
static bool is_alternative(const json_t *entry, const char *contender) {
    static const char unfused[] = "--fuse=false";
    return field_get(entry, "time.estimated") || field_integer(entry, "choice") > 1 ||
           (strcmp(field_text(entry, "contender"), unfused) == 0 && !strstr(contender, unfused));
}

static json_t *start_total(const json_t *entry, const char *contender, int round) {
    json_t *total = json_object();
    field_set_text(total, "model", field_text(entry, "model.id"));
    field_set_text(total, "file", field_text(entry, "file"));
    field_set_integer(total, "tokens", field_integer(entry, "model.tokens"));
    field_set_integer(total, "context", field_integer(entry, "model.context"));
    json_object_set_new(total, "contender", json_string(contender));
    if (round > 1)
        field_set_integer(total, "round", round);
    field_set_integer(total, "cases", field_integer(entry, "model.cases"));
    field_set_integer(total, "timed", 0);
    return total;
}

// A case that comes again, as from a second run, starts another total. NULL if it does not count.
static json_t *find_total(struct tally *tally, const json_t *entry, const char *contender) {
    struct text pass = {0};
    struct text step = {0};
    json_t *total = NULL;
    text_printf(&pass, "%s %" PRId64 " %" PRId64 " %s\n", field_text(entry, "model.id"),
                field_integer(entry, "model.tokens"), field_integer(entry, "model.context"),
                contender);
    text_printf(&step, "%s%" PRId64, pass.data, field_integer(entry, "model.number"));
    if (!is_alternative(entry, contender) &&
        lookup_get(&tally->counted, step.data) != tally->group) {
        const int round = ++*lookup_at(&tally->rounds, step.data);
        *lookup_at(&tally->counted, step.data) = tally->group;
        text_printf(&pass, "%d", round);
        int *place = lookup_at(&tally->places, pass.data);
        if (!*place) {
            json_array_append_new(tally->times, start_total(entry, contender, round));
            *place = (int)json_array_size(tally->times);
        }
        total = json_array_get(tally->times, (size_t)*place - 1);
    }
    text_free(&pass);
    text_free(&step);
    return total;
}

static void add_real(json_t *object, const char *key, double more) {
    field_set_real(object, key, (field_get(object, key) ? field_number(object, key) : 0) + more);
}

static void mark(json_t *total, const char *key, bool applies) {
    if (applies)
        json_object_set_new(total, key, json_true());
}

static void add_case(json_t *total, const json_t *entry) {
    const enum status status = entry_status(entry);
    const double ms = field_number(entry, "calls") * field_number(entry, "time.median_ms");
    const char *name = field_text(entry, "name");
    if (outcome_is_failure(status) || !(ms > 0)) {
        json_array_append_new(
            field_list(total, "lacks"),
            json_pack("{s:s,s:s}", "name", name, "status", field_text(entry, "status")));
        return;
    }
    field_set_text(total, "library", field_text(entry, "library.name"));
    field_set_integer(total, "timed", field_integer(total, "timed") + 1);
    add_real(total, "ms", ms);
    add_real(field_object(total, "parts"), field_text(entry, "model.part"), ms);
    mark(total, "cold", field_get(entry, "settings.cold-cache"));
    mark(total, "disturbed", entry_is_disturbed(entry));
    mark(total, "unchecked", status != STATUS_PASSED);
    if (field_get(entry, "reference_kernel"))
        field_append_text(field_list(total, "reference_kernels"), name);
}

// Whether a case has no time though nothing kept it from one, as under --mode=C.
static bool is_untimed_by_choice(const json_t *total) {
    const json_t *lacks = field_get(total, "lacks");
    for (size_t i = 0; i < json_array_size(lacks); i++) {
        const enum status status = entry_status(json_array_get(lacks, i));
        if (status != STATUS_SKIPPED && !outcome_is_failure(status))
            return true;
    }
    return false;
}

static void finish_total(json_t *total) {
    const double ms_per_token = field_number(total, "ms") / field_number(total, "tokens");
    json_object_set_new(
        total, "complete",
        json_boolean(field_integer(total, "timed") == field_integer(total, "cases")));
    if (!field_integer(total, "timed"))
        return;
    field_set_real(total, "ms_per_token", ms_per_token);
    field_set_real(total, "tokens_per_s", 1000 / ms_per_token);
}

static bool are_variants(const json_t *entry, const json_t *previous) {
    return field_get(entry, "contest") &&
           field_integer(entry, "index") == field_integer(previous, "index") &&
           strcmp(field_text(entry, "contest"), field_text(previous, "contest")) == 0;
}

static void add_entries(struct tally *tally, struct document *document) {
    json_t *previous = NULL;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        const json_t *contenders = field_get(entry, "model.contenders");
        tally->group += !previous || !are_variants(entry, previous);
        for (size_t j = 0; j < json_array_size(contenders); j++) {
            const char *contender = json_string_value(json_array_get(contenders, j));
            json_t *total = find_total(tally, entry, contender ? contender : "");
            if (total)
                add_case(total, entry);
        }
        json_decref(previous);
        previous = entry;
    }
    json_decref(previous);
}

void model_times_conclude(struct document *document) {
    json_object_del(document->head, "model_times");
    if (!field_get(document->head, "models"))
        return;
    struct tally tally = {json_array()};
    add_entries(&tally, document);
    for (size_t i = 0; i < json_array_size(tally.times); i++) {
        json_t *total = json_array_get(tally.times, i);
        finish_total(total);
        if (field_integer(total, "timed") || !is_untimed_by_choice(total))
            json_array_append(field_list(document->head, "model_times"), total);
    }
    json_decref(tally.times);
    lookup_free(&tally.places);
    lookup_free(&tally.rounds);
    lookup_free(&tally.counted);
}
