// A run of `fuzz` as results: an entry for each finding, and the key "fuzz" of the head.
#pragma once

#include "fuzz/fuzz.h"
#include "results/document.h"

// The caller releases it.
json_t *fuzz_finding_to_json(const struct finding *finding, int index);

// Adds the findings, with those that are no known bugs first, and the figures of the run.
void fuzz_to_json(const struct fuzz *fuzz, unsigned fail_on, struct document *document);
