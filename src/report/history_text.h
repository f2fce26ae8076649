// A case's history in words.
#pragma once

#include "results/document.h"

// Adds a line for each of the entry's last runs, after `indent`.
void history_text_print(struct text *text, const json_t *entry, const char *indent);

// Adds its last times, or statuses where it failed or has no time, on one line.
void history_text_print_brief(struct text *text, const json_t *entry);

// Adds the histories of at most `limit` cases for a terminal: first those whose status has changed,
// and then by how far the time has moved. Adds nothing if no case has one.
void history_text_print_all(struct text *text, struct document *document, int limit);
