#include "results/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "input/args/run_options.h"
#include "results/field.h"
#include "results/merge_fuzz.h"
#include "results/merge_head.h"
#include "results/params.h"
#include "results/parts.h"

static void take(json_t *entry, void *context) {
    struct document *document = context;
    if (!field_get(entry, "key"))
        entry_set_id(entry, field_text(entry, "id"));
    params_restore(entry);
    if (document_add(document, entry))
        document->entries[document->count - 1].order = field_integer(entry, "index") & INT32_MAX;
}

// Keeps ids unique, and lets a case from another machine say so.
static void settle_entries(struct document *document, const struct part *part, struct lookup *ids) {
    const char *cpu = field_text(part->file.head, "machine.cpu");
    const bool is_foreign = strcmp(cpu, field_text(document->head, "machine.cpu")) != 0;
    for (int i = part->first; i < part->end; i++) {
        if (document->entries[i].order == HISTORY_SUPERSEDED)
            continue;
        json_t *entry = document_get(document, i);
        const char *own = field_text(entry, "id");
        const char *mark = strrchr(own, ' ');
        const size_t stem = mark && mark[1] == '#' ? (size_t)(mark - own) : strlen(own);
        struct text id = {0};
        text_add(&id, own);
        // An id keeps the last number that was tried for it, so that none is tried twice.
        while (lookup_get(ids, id.data)) {
            text_clear(&id);
            text_printf(&id, "%.*s #%d", (int)stem, own, ++*lookup_at(ids, own));
        }
        *lookup_at(ids, id.data) = 1;
        const bool is_renamed = strcmp(id.data, own) != 0;
        entry_set_id(entry, id.data);
        if (is_foreign && !field_get(entry, "cpu"))
            field_set_text(entry, "cpu", cpu);
        if (is_renamed || is_foreign)
            document_replace(document, i, entry);
        const int64_t place = field_get(part->file.head, "shard") ? document->entries[i].order : i;
        document->entries[i].order = ((int64_t)part->group << 32) + place;
        text_free(&id);
        json_decref(entry);
    }
}

// A run that was killed has left only its journal.
static bool check_has_ended(const char *path, struct error *error) {
    const bool is_journal = text_ends_with(path, JOURNAL_SUFFIX);
    const int length = (int)(strlen(path) - (is_journal ? strlen(JOURNAL_SUFFIX) : 0));
    struct text journal = {0};
    text_printf(&journal, "%.*s" JOURNAL_SUFFIX, length, path);
    const bool ok = access(journal.data, F_OK) != 0 || (!is_journal && access(path, F_OK) == 0) ||
                    FAIL(error,
                         "%s is the journal of a run that has not ended; if it was killed, run it "
                         "again with --resume=%.*s",
                         journal.data, length, path);
    text_free(&journal);
    return ok;
}

static bool read_parts(const struct words *paths, struct part *parts, struct document *document,
                       struct error *error) {
    bool ok = true;
    for (int i = 0; ok && i < paths->count; i++) {
        parts[i] = (struct part){paths->items[i].text, .first = document->count};
        ok = check_has_ended(parts[i].path, error) &&
             stored_read(parts[i].path, take, document, &parts[i].file, error);
        parts[i].end = document->count;
        if (json_is_true(field_get(parts[i].file.head, "shard.whole"))) {
            json_object_del(parts[i].file.head, "partial");
            json_object_del(parts[i].file.head, "gaps");
        }
    }
    return ok && parts_group(parts, paths->count, error);
}

static bool gather_histories(const struct part *parts, int count, struct document *document,
                             struct history_judge judge) {
    struct history_source *sources = memory_new((size_t)count, sizeof *sources);
    bool has_several_runs = false;
    for (int i = 0; i < count; i++) {
        sources[i] = (struct history_source){parts[i].file.head, parts[i].first, parts[i].end};
        has_several_runs = has_several_runs || parts[i].group;
    }
    const bool has_histories = has_several_runs && history_gather(document, sources, count, judge);
    free(sources);
    return has_histories;
}

static int latest_first(const void *a, const void *b) {
    const struct part *first = a;
    const struct part *second = b;
    if (first->start != second->start)
        return first->start > second->start ? -1 : 1;
    return first->group != second->group ? first->group - second->group
                                         : first->place - second->place;
}

// Puts the latest run first, so that it gives the head, the ids and the order. A run whose cases
// have all been run again says nothing of the present, and goes last. Returns how many parts stand.
static int put_latest_first(struct part *parts, int count, const struct document *document) {
    struct tally {
        int entries, standing;
    } *runs = memory_new((size_t)count, sizeof *runs);
    for (const struct part *part = parts; part < parts + count; part++) {
        runs[part->group].entries += part->end - part->first;
        for (int i = part->first; i < part->end; i++)
            runs[part->group].standing += document->entries[i].order != HISTORY_SUPERSEDED;
    }
    int standing = 0;
    for (int i = 0; i < count; i++) {
        const struct tally *run = &runs[parts[i].group];
        const bool stands = run->standing || !run->entries;
        parts[i].place = i;
        parts[i].start = stands ? fmax(history_start(parts[parts[i].group].file.head), 0) : -1;
        standing += stands;
    }
    free(runs);
    qsort(parts, (size_t)count, sizeof *parts, latest_first);
    for (int i = 0, first = 0, old_group = -1; i < count; i++) {
        first = parts[i].group == old_group ? first : i;
        old_group = parts[i].group;
        parts[i].group = first;
    }
    return standing;
}

static void drop_superseded(struct document *document) {
    int kept = 0;
    for (int i = 0; i < document->count; i++) {
        if (document->entries[i].order != HISTORY_SUPERSEDED)
            document->entries[kept++] = document->entries[i];
    }
    document->count = kept;
}

static void merge_parts(struct part *parts, int count, struct document *document,
                        struct words *gaps, struct history_judge judge) {
    struct lookup ids = {0};
    parts_find_gaps(parts, count, gaps);
    const bool has_histories = gather_histories(parts, count, document, judge);
    if (has_histories)
        count = put_latest_first(parts, count, document);
    json_object_update(document->head, parts[0].file.head);
    for (int i = 0; i < count; i++) {
        if (i)
            merge_head(document->head, parts[i].file.head);
        settle_entries(document, &parts[i], &ids);
    }
    if (has_histories)
        json_object_set_new(document->head, "has_history", json_true());
    drop_superseded(document);
    document_sort(document);
    if (field_get(document->head, "fuzz"))
        merge_fuzz_entries(document);
    lookup_free(&ids);
}

bool merge_files(const struct words *paths, struct document *document, struct words *gaps,
                 struct history_judge judge, struct error *error) {
    struct part *parts = memory_new((size_t)paths->count, sizeof *parts);
    const bool ok = read_parts(paths, parts, document, error);
    if (ok)
        merge_parts(parts, paths->count, document, gaps, judge);
    if (gaps->count) {
        // A lone shard is partial as a run, but whole as a shard, and may still be merged.
        if (field_get(document->head, "shard") && !field_get(document->head, "partial"))
            json_object_set_new(field_get(document->head, "shard"), "whole", json_true());
        json_object_set_new(document->head, "partial", json_true());
        field_set_words(document->head, "gaps", gaps);
    }
    for (int i = 0; i < paths->count; i++)
        json_decref(parts[i].file.head);
    free(parts);
    return ok;
}
