// The journal beside a JSON report: a line of JSON for the head, and one for each case as it ends.
// It outlives a run that is killed, and is removed once the report has been written.
#pragma once

#include "results/document.h"

// Zero-initialise it, and release it with journal_close.
struct journal {
    struct text path;
    FILE *stream; // NULL if none is kept, or after a failure
};

// Replaces the journal of `report` in one step, by one with `head` and the entries of `earlier`.
bool journal_start(struct journal *journal, const char *report, const json_t *head,
                   struct document *earlier, struct error *error);

// Adds the document's last entry, if a journal is kept. After a failure it takes no more.
bool journal_add(struct journal *journal, struct document *document, struct error *error);

// Call it once the report holds all that the journal does.
void journal_remove(const char *report);

void journal_close(struct journal *journal);
