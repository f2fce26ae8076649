// What merging adds for the results of `fuzz`, whose shards and seeds find the same failures.
#pragma once

#include "results/document.h"

// Adds up the cases of two runs, if both heads have the key "fuzz".
void merge_fuzz_heads(json_t *head, const json_t *other);

// Keeps the first of the entries that have one "signature", with the occurrences of them all.
void merge_fuzz_entries(struct document *document);
