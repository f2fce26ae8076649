#include "results/merge_fuzz.h"

#include "results/field.h"

static void add_count(json_t *into, const json_t *from, const char *key) {
    const json_t *more = json_object_get(from, key);
    if (json_is_integer(more))
        field_set_integer(into, key,
                          (json_integer_value(json_object_get(into, key)) & INT64_MAX / 2) +
                              (json_integer_value(more) & INT64_MAX / 2));
}

static void add_counts(json_t *into, json_t *from) {
    for (void *at = json_object_iter(from); at; at = json_object_iter_next(from, at))
        add_count(into, from, json_object_iter_key(at));
}

void merge_fuzz_heads(json_t *head, const json_t *other) {
    json_t *fuzz = field_get(head, "fuzz");
    json_t *more = field_get(other, "fuzz");
    if (!json_is_object(fuzz) || !json_is_object(more))
        return;
    add_counts(fuzz, more);
    add_counts(field_object(fuzz, "statuses"), field_get(more, "statuses"));
    json_t *ops = field_get(more, "ops");
    for (void *at = json_object_iter(ops); at; at = json_object_iter_next(ops, at)) {
        json_t *op = field_object(field_object(fuzz, "ops"), json_object_iter_key(at));
        add_count(op, json_object_iter_value(at), "cases");
        add_counts(field_object(op, "kernels"), field_get(json_object_iter_value(at), "kernels"));
    }
    int64_t kernels = 0;
    ops = field_get(fuzz, "ops");
    for (void *at = json_object_iter(ops); at; at = json_object_iter_next(ops, at))
        kernels += (int64_t)json_object_size(field_get(json_object_iter_value(at), "kernels"));
    field_set_integer(fuzz, "kernels", kernels);
    // The runs do not say which pairs they met, and no one command repeats both.
    json_object_del(fuzz, "pairs");
    json_object_del(fuzz, "repeat");
}

void merge_fuzz_entries(struct document *document) {
    struct lookup places = {0}; // from 1
    int kept = 0;
    for (int i = 0; i < document->count; i++) {
        json_t *entry = document_get(document, i);
        const char *signature = field_text(entry, "signature");
        const int place = *signature ? lookup_get(&places, signature) : 0;
        if (place) {
            json_t *first = document_get(document, place - 1);
            add_count(first, entry, "occurrences");
            document_replace(document, place - 1, first);
            json_decref(first);
        } else {
            document->entries[kept++] = document->entries[i];
            *lookup_at(&places, signature) = kept;
        }
        json_decref(entry);
    }
    document->count = kept;
    lookup_free(&places);
}
