// A finding as JSON: its kind, its text, the calls that it is about, and examples of them.
#pragma once

#include "report/replay/phrases.h"
#include "results/document.h"

enum { MOST_EXAMPLES = 5 };

// Cases that a finding is about. Entries come with most time first, so the examples are the worst.
// Zero-initialise it. group_report releases it.
struct group {
    struct portion portion;
    json_t *examples;
    bool has_more;
};

// Whatever takes a `struct text` here releases it.

// Returns the example, or NULL if the group has enough of them.
json_t *group_add_example(struct group *group, struct text *line);

// Counts the entry, and adds an example of its figures and `line`, or of its id if that is NULL.
json_t *group_add_case(struct group *group, const json_t *entry, struct text *line);

// Adds a finding, unless the group is empty. Sentences in `advice` each start with a space.
void group_report(json_t *findings, const char *kind, const char *title, struct group *group,
                  const char *advice);

json_t *finding_add(json_t *findings, const char *kind, struct text *sentence);

// Adds the entry's id, without what every call has.
void finding_add_id(struct text *text, const json_t *entry);

// The example may be NULL.
void finding_add_note(json_t *example, struct text *note);

// Adds notes with the logged reasons for which kernels declined the entry's call.
void finding_add_refusals(json_t *example, const json_t *entry);

// Each of these adds the findings on one subject.
void finding_of_refusals(json_t *findings, struct document *document);
void finding_of_coverage(json_t *findings, const json_t *head);
void finding_of_weights(json_t *findings, struct document *document);
void finding_of_kernels(json_t *findings, struct document *document);
void finding_of_headroom(json_t *findings, struct document *document);
void finding_of_times(json_t *findings, struct document *document);
