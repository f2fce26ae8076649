#include "results/parts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "input/args/run_options.h"
#include "results/field.h"
#include "results/history.h"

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

bool parts_group(struct part *parts, int count, struct error *error) {
    bool ok = true;
    find_recurring(parts, count);
    for (int i = 0; ok && i < count; i++)
        ok = find_group(parts, i, error);
    return ok;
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

void parts_find_gaps(const struct part *parts, int count, struct words *gaps) {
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
