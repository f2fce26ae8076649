#include "results/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "input/args/run_options.h"
#include "results/field.h"
#include "results/merge_fuzz.h"
#include "results/params.h"
#include "results/stored.h"

struct part {
    const char *path;
    struct stored_file file;
    int first, end; // its entries
    int group;      // the first part of the same sharded run
    bool recurs;    // its list of cases was run in the same shards on several dates
    int place;      // among the files as they were given
    double start;   // of its run, for put_latest_first
};

static void take(json_t *entry, void *context) {
    struct document *document = context;
    if (!field_get(entry, "key"))
        entry_set_id(entry, field_text(entry, "id"));
    params_restore(entry);
    if (document_add(document, entry))
        document->entries[document->count - 1].order = field_integer(entry, "index") & INT32_MAX;
}

static int64_t shard_of(const struct part *part, const char *key) {
    return field_integer(field_get(part->file.head, "shard"), key);
}

static bool are_of_one_list(const struct part *a, const struct part *b) {
    return shard_of(a, "count") && shard_of(a, "count") == shard_of(b, "count") &&
           strcmp(field_text(a->file.head, "shard.digest"),
                  field_text(b->file.head, "shard.digest")) == 0;
}

static bool are_of_other_dates(const struct part *a, const struct part *b) {
    return history_are_of_other_dates(history_start(a->file.head), history_start(b->file.head));
}

// A shard may be resumed days after the others, so dates part runs only where a shard recurs.
static void find_recurring(struct part *parts, int count) {
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < i && !parts[i].recurs; j++) {
            if (shard_of(&parts[i], "index") != shard_of(&parts[j], "index") ||
                !are_of_one_list(&parts[i], &parts[j]) || !are_of_other_dates(&parts[i], &parts[j]))
                continue;
            for (int k = 0; k < count; k++)
                parts[k].recurs = parts[k].recurs || are_of_one_list(&parts[i], &parts[k]);
        }
    }
}

static bool are_of_one_run(const struct part *a, const struct part *b) {
    return are_of_one_list(a, b) && !(a->recurs && are_of_other_dates(a, b));
}

static bool find_group(struct part *parts, int at, struct error *error) {
    struct part *part = &parts[at];
    const int64_t index = shard_of(part, "index");
    const int64_t count = shard_of(part, "count");
    if (field_get(part->file.head, "shard") && (index < 1 || index > count || count > MOST_SHARDS))
        return FAIL(error, "%s has a \"shard\" that no run could have", part->path);
    part->group = at;
    for (const struct part *other = parts; other < part; other++) {
        if (are_of_one_run(part, other) && index == shard_of(other, "index"))
            return FAIL(error, "shard %d/%d is repeated, in %s and %s", (int)index, (int)count,
                        other->path, part->path);
        if (part->file.digest == other->file.digest)
            return FAIL(error, "the same results are repeated, in %s and %s", other->path,
                        part->path);
        if (are_of_one_run(part, other))
            part->group = other->group;
    }
    return true;
}

static void list_missing_shards(const struct part *parts, int count, int group, struct text *list) {
    const int shards = (int)shard_of(&parts[group], "count");
    bool *present = memory_new((size_t)shards + 1, sizeof *present);
    for (int i = 0; i < count; i++) {
        if (parts[i].group == group)
            present[shard_of(&parts[i], "index")] = true;
    }
    for (int index = 1; index <= shards && list->length < 200; index++) {
        if (!present[index])
            text_printf(list, "%s%d/%d", list->length ? ", " : "", index, shards);
    }
    if (list->length >= 200)
        text_add(list, " and perhaps more");
    free(present);
}

static void find_gaps(const struct part *parts, int count, struct words *gaps) {
    int sharded_runs = 0;
    for (int i = 0; i < count; i++)
        sharded_runs += parts[i].group == i && shard_of(&parts[i], "count");
    for (int i = 0; i < count; i++) {
        struct text list = {0};
        struct text gap = {0};
        const json_t *earlier = field_get(parts[i].file.head, "gaps");
        for (size_t j = 0; j < json_array_size(earlier); j++) {
            if (json_is_string(json_array_get(earlier, j)))
                words_add(gaps, json_string_value(json_array_get(earlier, j)), 0);
        }
        if (parts[i].group == i)
            list_missing_shards(parts, count, i, &list);
        if (list.length) {
            const bool several = strchr(list.data, ',');
            text_printf(&gap, "shard%s %s of the run in %s %s missing%s", several ? "s" : "",
                        list.data, parts[i].path, several ? "are" : "is",
                        sharded_runs > 1
                            ? "; shards fit together only if they had the same cases and --mode"
                            : "");
            words_add(gaps, gap.data, 0);
        }
        if (!earlier && json_is_true(field_get(parts[i].file.head, "partial"))) {
            text_clear(&gap);
            text_printf(&gap, "the run in %s was interrupted, so cases are missing", parts[i].path);
            words_add(gaps, gap.data, 0);
        }
        text_clear(&list);
        text_printf(&list, "%s" JOURNAL_SUFFIX, parts[i].path);
        if (access(list.data, F_OK) == 0) {
            text_clear(&gap);
            text_printf(&gap, "%s is out of date: a later run has not finished, and has left %s",
                        parts[i].path, list.data);
            words_add(gaps, gap.data, 0);
        }
        text_free(&list);
        text_free(&gap);
    }
}

static void unite_lists(json_t *into, const json_t *from, const char *key) {
    const json_t *more = field_get(from, key);
    struct lookup seen = {0};
    json_t *list = field_list(into, key);
    json_array_extend(list, (json_t *)more);
    json_t *united = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (text && !(*lookup_at(&seen, text))++)
            field_append_text(united, text);
    }
    json_object_set_new(into, key, united);
    if (!json_array_size(united))
        json_object_del(into, key);
    lookup_free(&seen);
}

static void warn_of_differences(json_t *head, const json_t *other) {
    static const char *const facts[][2] = {{"library.version", "library"},
                                           {"machine.cpu", "CPU"},
                                           {"machine.isa", "ISA"},
                                           {"machine.threads", "number of threads"},
                                           {"machine.runtime", "threading runtime"},
                                           {"seed", "seed"}};
    for (int i = 0; i < COUNT_OF(facts); i++) {
        const json_t *own = field_get(head, facts[i][0]);
        const json_t *theirs = field_get(other, facts[i][0]);
        char warning[128];
        text_format(warning, sizeof warning,
                    "the merged runs differ in their %s; each case in the JSON has its own",
                    facts[i][1]);
        if (own && theirs && !json_equal(own, theirs))
            field_append_text(field_list(head, "warnings"), warning);
    }
    unite_lists(head, other, "warnings");
}

static void unite_objects(json_t *head, const json_t *other, const char *key) {
    const json_t *more = field_get(other, key);
    for (size_t i = 0; i < json_array_size(more); i++) {
        json_t *files = field_list(head, key);
        bool is_listed = false;
        for (size_t j = 0; j < json_array_size(files); j++)
            is_listed = is_listed || json_equal(json_array_get(files, j), json_array_get(more, i));
        if (!is_listed)
            json_array_append(files, json_array_get(more, i));
    }
}

static void merge_head(json_t *head, const json_t *other) {
    const double elapsed_s = field_number(head, "elapsed_s") + field_number(other, "elapsed_s");
    warn_of_differences(head, other);
    // --resume has to see every build of a library that a merged case ran on.
    unite_objects(head, other, "library_files");
    unite_objects(head, other, "models");
    merge_fuzz_heads(head, other);
    if (field_get(other, "resumed"))
        field_set_integer(head, "resumed",
                          (field_integer(head, "resumed") & INT32_MAX) +
                              (field_integer(other, "resumed") & INT32_MAX));
    if (field_get(other, "baseline") && field_get(head, "baseline")) {
        unite_lists(field_object(head, "baseline"), field_get(other, "baseline"), "missing");
        unite_lists(field_object(head, "baseline"), field_get(other, "baseline"), "warnings");
    }
    if (json_is_true(field_get(other, "partial")))
        json_object_set_new(head, "partial", json_true());
    json_object_update_missing(head, (json_t *)other);
    json_object_del(head, "shard");
    if (isfinite(elapsed_s))
        field_set_real(head, "elapsed_s", elapsed_s);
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
        const int64_t place = shard_of(part, "count") ? document->entries[i].order : i;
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
    if (ok)
        find_recurring(parts, paths->count);
    for (int i = 0; ok && i < paths->count; i++)
        ok = find_group(parts, i, error);
    return ok;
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
    find_gaps(parts, count, gaps);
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
