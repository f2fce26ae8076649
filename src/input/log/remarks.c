#include "input/log/remarks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

static char *copy_start(const char *text) {
    char kept[240];
    text_copy(kept, sizeof kept, text);
    return memory_copy_string(kept);
}

struct remark *remarks_add(struct remarks *remarks, const struct log_record *record,
                           const char *file, int64_t line) {
    const char *subject =
        record->kind == RECORD_REFUSAL ? record->fields[FIELD_KERNEL] : record->component;
    const uint64_t digest = lookup_quick_digest(
        lookup_quick_digest(lookup_quick_digest(record->remark, subject), record->reason),
        record->source);
    int alike = 0;
    for (int i = 0; i < remarks->count; i++) {
        if (remarks->at[i].digest == digest) {
            remarks->at[i].count++;
            return &remarks->at[i];
        }
        alike += (remarks->at[i].kind == REMARK_DISPATCH) == (record->remark == REMARK_DISPATCH);
    }
    if (alike == MOST_REMARKS)
        return NULL;
    remarks->at = memory_make_room(remarks->at, remarks->count, sizeof *remarks->at);
    remarks->at[remarks->count] = (struct remark){.kind = record->remark,
                                                  .subject = copy_start(subject),
                                                  .reason = copy_start(record->reason),
                                                  .source = copy_start(record->source),
                                                  .file = file,
                                                  .line = line,
                                                  .count = 1,
                                                  .digest = digest};
    return &remarks->at[remarks->count++];
}

void remarks_free(struct remarks *remarks) {
    for (int i = 0; i < remarks->count; i++) {
        free(remarks->at[i].subject);
        free(remarks->at[i].reason);
        free(remarks->at[i].source);
    }
    free(remarks->at);
    *remarks = (struct remarks){0};
}

const char *remarks_kind_name(enum remark_kind kind) {
    static const char *const names[] = {"dispatch", "check", "error", "warning"};
    return names[kind];
}
