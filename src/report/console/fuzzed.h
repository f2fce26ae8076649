// The closing report of `fuzz`: each distinct failure, and what the run has reached.
#pragma once

#include "results/document.h"

void fuzzed_print(FILE *stream, struct document *document);

// Adds one sentence on the cases that ran, for results whose head has the key "fuzz".
void fuzzed_describe_run(struct text *text, const json_t *head);
