// Runs of one case on several dates, as one entry with a `history`.
#pragma once

#include "results/document.h"

// The `order` of an entry that has gone into the history of a later one.
enum { HISTORY_SUPERSEDED = -1 };

// The entries that one file has given to a document.
struct history_source {
    const json_t *head;
    int first, end;
};

// Settles the gate of an entry before it becomes a point of a later one's history.
struct history_judge {
    void (*judge)(json_t *entry, void *context); // may be NULL
    void *context;
};

// When a run or an entry started, in seconds; NaN if it does not say.
double history_start(const json_t *object);

// Whether two starts are too far apart to be of one day's jobs.
bool history_are_of_other_dates(double start, double other_start);

// Makes the latest entry of each case the one that stands, and marks the earlier ones. If there are
// such, all entries get their `started`. Returns whether there are.
bool history_gather(struct document *document, const struct history_source *sources, int count,
                    struct history_judge judge);

// Gives each entry the gate of its worst run, so that a later pass hides no failure or slowdown.
void history_carry_gates(struct document *document);
