// Reading JSON results back, one case at a time, so that a long run takes little more memory than
// its text.
#pragma once

#include "results/entry.h"

struct stored_file {
    json_t *head;    // every key but "cases"; the caller releases it
    uint64_t digest; // of the text
};

// Calls `take` with each case, which it may change but does not own. If the file proves to be bad,
// some cases may have been taken.
bool stored_read(const char *path, void (*take)(json_t *entry, void *context), void *context,
                 struct stored_file *file, struct error *error);

// The same for a journal. A last line without its end was cut by a kill, and is passed over.
bool stored_read_journal(const char *path, void (*take)(json_t *entry, void *context),
                         void *context, struct stored_file *file, struct error *error);
