// The results of a run. Entries wait in a scratch file, so that memory stays flat however many
// there are, and a report can go over them as often as it needs.
#pragma once

#include <stdio.h>

#include "results/entry.h"

enum { RESULTS_SCHEMA = 1 };

struct case_counts {
    int cases;
    int by_status[STATUS_COUNT + 1]; // the last counts those that this version does not know
    int by_gate[GATE_COUNT];
    // Only document_counts fills these two.
    int disturbed;
    bool compared_nothing;
};

// Zero-initialise it, and release it with document_free.
struct document {
    json_t *head; // every key but "cases"
    FILE *scratch;
    struct stored_entry {
        int64_t offset;
        int64_t order; // for document_sort
        uint32_t length;
        uint8_t status, gate;
        bool is_disturbed;
    } * entries;
    int count;
    int64_t size;                // of the scratch file
    int write_cause, read_cause; // the error number of the first such failure, or 0
};

// Fails if TMPDIR has no room at all.
bool document_open(struct document *document, struct error *error);
void document_free(struct document *document);

// Both copy the entry. A failure leaves the entries as they were, and shows in document_check.
bool document_add(struct document *document, const json_t *entry);
void document_replace(struct document *document, int index, const json_t *entry);

// The caller releases it. After a failure it is empty.
json_t *document_get(struct document *document, int index);

// The entry as one line of JSON.
void document_get_text(struct document *document, int index, struct text *text);

// Fails if an entry was lost.
bool document_check(const struct document *document, struct error *error);

// Fails only if an entry that was stored could not be read back.
bool document_check_reads(const struct document *document, struct error *error);

// Puts the entries in the order of their `order`.
void document_sort(struct document *document);

struct case_counts document_counts(const struct document *document);
void document_count(struct case_counts *counts, enum status status, enum gate gate);

// Fills the head of a run that starts now. `device` may be NULL.
void document_describe_run(struct document *document, const struct suite *suite,
                           const struct device_info *device);

// Completes the head, once all entries are there.
void document_summarize(struct document *document);
